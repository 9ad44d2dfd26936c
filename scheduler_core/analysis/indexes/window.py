"""A stretch of time at the resolution of a screen."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, slots=True)
class Window:
    start: float
    end: float
    pixels: int

    def seconds(self, pixels: float) -> float:
        return (self.end - self.start) * pixels / self.pixels

    def trimmed(self, fraction: float) -> "Window":
        """Without this fraction of it at each end."""
        cut = (self.end - self.start) * fraction
        return Window(self.start + cut, self.end - cut, round(self.pixels * (1 - 2 * fraction)))

    def buckets(self, items: Sequence[Any], pixels: float, key: Callable[[Any], float] = float) -> Iterator[range]:
        """The indexes of the items in the window, in runs that span at most `pixels`. `key` gives an item's time."""
        first, stop = bisect_left(items, self.start, key=key), bisect_right(items, self.end, key=key)
        width = self.seconds(pixels)
        while first < stop:
            after = bisect_right(items, key(items[first]) + width, first, stop, key=key)
            yield range(first, after)
            first = after


def extremes(times: Sequence[float], values: Sequence[float], window: Window) -> tuple[list[int], bool]:
    """The indexes of the points that draw a step line in the window, and whether any were left out.

    The first is the point in force when the window starts. Each bucket keeps its lowest,
    highest and last point, so no spike is lost and every flat stretch has its true height.
    """
    first, stop = bisect_left(times, window.start), bisect_right(times, window.end)
    kept = [first - 1] if first else []
    if stop - first <= window.pixels:
        return [*kept, *range(first, stop)], False
    for bucket in window.buckets(times, pixels=4):
        lowest, highest = min(bucket, key=values.__getitem__), max(bucket, key=values.__getitem__)
        kept += sorted({lowest, highest, bucket[-1]})
    return kept, True
