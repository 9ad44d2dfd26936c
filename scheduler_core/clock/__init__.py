"""The clock that drives both layers. `step.frames` is the way in."""
