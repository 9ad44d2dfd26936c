"""Volcano's agent scheduler."""
