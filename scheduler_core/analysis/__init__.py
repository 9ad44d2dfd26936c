"""What can be learnt from a replay. Reads what the engines produce, never the reverse."""
