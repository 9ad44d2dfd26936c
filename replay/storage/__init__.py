"""Writes and reads what is stored of a replay."""
