"""The kinds of object that need more than decoding."""
