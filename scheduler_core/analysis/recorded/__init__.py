"""What really happened: the recorded timeline, rewinding, and recorded against replayed."""

from scheduler_core.analysis.recorded.reconstruct.staging import has_dump, stage
from scheduler_core.analysis.recorded.recording import Recording, scene_of
from scheduler_core.analysis.recorded.rewinding import MOMENTS, CannotRewind, forward, rewind

__all__ = [
    "MOMENTS",
    "CannotRewind",
    "Recording",
    "forward",
    "has_dump",
    "rewind",
    "scene_of",
    "stage",
]
