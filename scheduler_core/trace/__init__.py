"""What happened, as typed records: a replay's frames, and the history that a cluster recorded."""
