"""Which lanes a page shows, in what order, and what is on them.

Lanes are grouped under their queue, and the queues of a cohort stay together. At every level,
those where most happened come first. A large replay is thinned in two ways: only the
workloads that exist during the window count, and each queue shows the first few that
change in it, with a row that leads to the rest.
"""

import math
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from operator import attrgetter

from scheduler_core.analysis.indexes.index import ALWAYS, Lane, Ranked, Timeline, plain_name
from scheduler_core.analysis.indexes.repeats import in_view, lane_with
from scheduler_core.analysis.indexes.strokes import ENDED, Mark, Span, happening, marks, spans
from scheduler_core.analysis.indexes.window import Window
from scheduler_core.trace.frames import Record

FEW_LANES = 200  # Up to here, every lane shows.
LANES_PER_QUEUE = 6

_time = attrgetter("at")


@dataclass(frozen=True, slots=True)
class LaneFilter:
    """What the user asked to see."""

    text: str = ""
    show: str = ""  # waiting, evicted or changed.
    scope: str = ""  # A branch.
    selected: str = ""  # A workload, which shows even in a thinned queue.
    margin: float = 0  # The part of the window, on each side, that is fetched ahead and not yet in sight.
    reveal: bool = False  # The rows around the selected one are wanted, if it is not among those asked for.


class LaneRow(Record, frozen=True):
    id: str
    label: str
    depth: int
    note: str = ""
    group: bool = False
    scope: str = ""  # On a row that stands for the rest of a queue's lanes.
    spans: list[Span] = []
    marks: list[Mark] = []


class LanePage(Record, frozen=True, omit_defaults=False):
    total: int
    offset: int
    rows: list[LaneRow]
    arrows: list[dict[str, float]]
    selected: int | None  # The row of the selected workload.


def lane_page(timeline: Timeline, window: Window, choice: LaneFilter, offset: int, limit: int) -> LanePage:
    outline = list(_Outline(timeline, window.trimmed(choice.margin), choice).rows())
    places = {row: place for place, row in enumerate(outline) if isinstance(row, str)}
    selected = places.get(choice.selected)
    if choice.reveal and selected is not None and not offset <= selected < offset + limit:
        offset = selected - limit // 2
    offset = max(min(offset, len(outline) - limit), 0)
    rows, repeats = [], in_view(timeline, window)
    arrows: set[tuple[float, str, str]] = set()
    for row in outline[offset : offset + limit]:
        if isinstance(row, LaneRow):
            rows.append(row)
            continue
        lane = lane_with(timeline.lanes[row], repeats)
        shown = marks(timeline, lane, window)
        note = f"\N{MULTIPLICATION X} {lane.evictions:,}" if lane.evictions > 1 else ""
        rows.append(LaneRow(f"workload:{row}", lane.name, 1, note, spans=spans(lane, window), marks=shown))
        for at in (at for at, shape, _, _ in shown if shape in ("evicted", "preempting")):
            arrows.update((at, step.by, row) for step in happening(lane.steps, at))
            arrows.update((at, row, strike.victim) for strike in happening(lane.strikes, at))
    drawn = [
        {"at": at, "from": places[preemptor], "to": places[victim]}
        for at, preemptor, victim in sorted(arrows)
        if preemptor in places and victim in places
    ]
    return LanePage(len(outline), offset, rows, drawn, selected)


def search(timeline: Timeline, text: str) -> list[str]:
    """The workloads whose own or Job's name contains the text: exact names first, then those that start with it."""
    text = text.strip().lower()
    found = [
        (lane.name.lower() != text, not lane.name.lower().startswith(text), interest(lane), key)
        for key, lane in timeline.lanes.items()
        if _named(key, lane, text)
    ]
    return [match[-1] for match in sorted(found)]


def interest(lane: Lane) -> int:
    """Lower for a lane where more happened."""
    if lane.evictions or lane.strikes:
        return 0
    if lane.steps[-1].at != ALWAYS:
        return 1
    return 2 if lane.steps[-1].phase == "waiting" else 3


def _named(key: str, lane: Lane, text: str) -> bool:
    return text in key.lower() or text in f"{key.partition('/')[0]}/{lane.name}".lower()


class _Outline:
    """The rows in order. A workload is only its key until it is drawn."""

    def __init__(self, timeline: Timeline, window: Window, choice: LaneFilter) -> None:
        self._timeline, self._window, self._choice = timeline, window, choice
        self._lanes = self._chosen()
        self._thin = sum(map(len, self._lanes.values())) > FEW_LANES and len(self._lanes) > 1
        self._children: dict[str | None, set[str]] = {}
        self._interest: dict[str, int] = {}
        for queue, lanes in self._lanes.items():
            line = timeline.lineage(queue)
            for branch, parent in zip(line, [*line[1:], None], strict=True):
                self._children.setdefault(parent, set()).add(branch)
                self._interest[branch] = min(self._interest.get(branch, lanes[0][0]), lanes[0][0])

    def rows(self, parent: str | None = None) -> Iterator[LaneRow | str]:
        for branch in sorted(self._children.get(parent, ()), key=lambda name: (self._interest[name], name)):
            if branch not in self._lanes:
                yield from self.rows(branch)
                continue
            name = plain_name(branch)
            cohorts = " / ".join(plain_name(cohort) for cohort in self._timeline.lineage(branch)[:0:-1])
            yield LaneRow(f"queue:{name}", name or "No ClusterQueue", 0, cohorts and f"in cohort {cohorts}", group=True)
            keys = self._shown(self._lanes[branch])
            yield from keys
            if hidden := len(self._lanes[branch]) - len(keys):
                yield LaneRow(f"more:{name}", f"{hidden:,} more", 1, scope=branch)

    def _shown(self, lanes: list[Ranked]) -> list[str]:
        keys = [each[2] for each in lanes]
        if not self._thin or len(keys) <= LANES_PER_QUEUE + 1:
            return keys
        pinned = {self._choice.selected}
        if lane := self._timeline.lanes.get(self._choice.selected):
            pinned |= {step.by for step in lane.steps} | {strike.victim for strike in lane.strikes}
        moving = list(islice(filter(self._moves, keys), LANES_PER_QUEUE))
        pinned.update(moving, islice((key for key in keys if key not in moving), LANES_PER_QUEUE - len(moving)))
        return [key for key in keys if key in pinned]

    def _moves(self, key: str) -> bool:
        """Whether anything but its arrival happens to a workload in the window."""
        steps = self._timeline.lanes[key].steps
        index = bisect_left(steps, self._window.start, 1, key=_time)
        return index < len(steps) and steps[index].at <= self._window.end

    def _chosen(self) -> dict[str, list[Ranked]]:
        """The lanes that pass the choice, by queue."""
        timeline, choice = self._timeline, self._choice
        text, start, end = choice.text.strip().lower(), self._window.start, self._window.end
        chosen = {}
        for queue, lanes in _ranking(timeline).items():
            if choice.scope and choice.scope not in timeline.lineage(queue):
                continue
            if text not in plain_name(queue):
                lanes = [each for each in lanes if _named(each[2], timeline.lanes[each[2]], text)]
            chosen[queue] = (
                [each for each in lanes if _is(timeline.lanes[each[2]], choice.show)] if choice.show else lanes
            )
        if sum(map(len, chosen.values())) > FEW_LANES:
            for queue, lanes in chosen.items():
                chosen[queue] = [
                    each for each in lanes if (each[3] <= end and each[4] >= start) or each[2] == choice.selected
                ]
        return {queue: lanes for queue, lanes in chosen.items() if lanes}


def _ranking(timeline: Timeline) -> dict[str, list[Ranked]]:
    if timeline.ranking is None:
        by_queue: dict[str, list[Ranked]] = {}
        for key, lane in timeline.lanes.items():
            first, last = lane.steps[0], lane.steps[-1]
            moved = lane.steps[1].at if first.at == ALWAYS and last is not first else first.at
            gone = last.at if last.phase in ENDED else math.inf
            by_queue.setdefault(lane.queue, []).append((interest(lane), moved, key, first.at, gone))
        timeline.ranking = {f"queue/{queue}": sorted(lanes) for queue, lanes in by_queue.items()}
    return timeline.ranking


def _is(lane: Lane, sort: str) -> bool:
    if sort == "waiting":
        return lane.steps[-1].phase == "waiting"
    return interest(lane) <= (0 if sort == "evicted" else 1)
