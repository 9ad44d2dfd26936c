"""Turns the engine's state into the records of the trace."""
