"""How two replays differ."""
