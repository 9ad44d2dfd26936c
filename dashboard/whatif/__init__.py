"""The what-if form, the fix search, shrinking, and the page that compares two replays."""
