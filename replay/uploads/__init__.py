"""Turns uploaded files into a replay."""
