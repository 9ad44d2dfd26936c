"""Checks each recorded decision against the engine's."""
