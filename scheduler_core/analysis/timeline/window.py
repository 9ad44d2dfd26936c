"""A stretch of time at the resolution of a screen."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass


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

    def buckets(self, times: Sequence[float], pixels: float) -> Iterator[range]:
        """The indexes of the sorted `times` in the window, in runs that span at most `pixels` each."""
        first, stop = bisect_left(times, self.start), bisect_right(times, self.end)
        width = self.seconds(pixels)
        while first < stop:
            after = bisect_right(times, times[first] + width, first, stop)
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
