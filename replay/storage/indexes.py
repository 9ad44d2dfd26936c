"""Data that is derived from a replay's frames while it runs, and stored with its report."""

from collections.abc import Callable
from typing import Protocol

from scheduler_core.analysis.indexes.builder import TimelineBuilder
from scheduler_core.cluster import Cluster
from scheduler_core.trace.frames import Frame


class Builder(Protocol):
    def see(self, frame: Frame) -> None: ...

    def encode(self) -> bytes: ...


# The name of each blob, and what builds it.
INDEXES: dict[str, Callable[[Cluster], Builder]] = {"timeline": TimelineBuilder}
