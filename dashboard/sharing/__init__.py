"""Sharing a replay or a recorded cluster, and exporting a replay."""
