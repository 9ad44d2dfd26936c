"""Workloads by the names that people know them by."""

from collections.abc import Iterable

from scheduler_core.analysis.indexes.index import Timeline
from scheduler_core.text.links import link
from scheduler_core.text.wording import counted, listed


class Names:
    """Workloads, as links that show their Jobs' names."""

    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline

    def __call__(self, key: str) -> str:
        return link("workload", key, self._timeline.name_of(key))

    def plain(self, key: str) -> str:
        return self._timeline.name_of(key)

    def listed(self, keys: Iterable[str], most: int = 3) -> str:
        return listed(map(self, keys), most)

    def one_or_count(self, keys: list[str]) -> str:
        """For a sentence that a list of names would drown."""
        return self(keys[0]) if len(keys) == 1 else counted(len(keys), "workload")
