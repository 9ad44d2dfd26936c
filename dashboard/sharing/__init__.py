"""Sharing and exporting a replay."""
