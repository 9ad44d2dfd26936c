"""The schedulers that Cyclescope replays. Values in, values out: no Django, network or wall clock."""
