"""Which lanes a page shows, in what order, and what is on them.

Lanes are grouped under their queue, and queues under their cohorts. At every level,
those where most happened come first. A large replay is thinned in two ways: only the
workloads that exist during the window count, and each queue shows its first few, with
a row that leads to the rest.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from scheduler_core.analysis.timeline.index import ALWAYS, Lane, Timeline, plain_name
from scheduler_core.analysis.timeline.strokes import ENDED, Mark, Span, marks, spans
from scheduler_core.analysis.timeline.window import Window
from scheduler_core.trace import Record

FEW_LANES = 200  # Up to here, every lane shows.
LANES_PER_QUEUE = 6

_Ranked = tuple[int, float, str]  # A workload after what it is sorted by.


@dataclass(frozen=True, slots=True)
class Choice:
    """What the user asked to see."""

    text: str = ""
    show: str = ""  # waiting, evicted or changed.
    scope: str = ""  # A branch.
    selected: str = ""  # A workload, which shows even in a thinned queue.


class Row(Record, frozen=True):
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
    rows: list[Row]
    arrows: list[dict[str, float]]
    selected: int | None  # The row of the selected workload.


def lane_page(timeline: Timeline, window: Window, choice: Choice, offset: int, limit: int) -> LanePage:
    outline = list(_Outline(timeline, window, choice).rows())
    places = {row: place for place, row in enumerate(outline) if isinstance(row, str)}
    offset = max(min(offset, len(outline) - limit), 0)
    rows = []
    arrows: set[tuple[float, str, str]] = set()
    for row in outline[offset : offset + limit]:
        if isinstance(row, Row):
            rows.append(row)
            continue
        lane = timeline.lanes[row]
        shown = marks(timeline, lane, window)
        note = f"\N{MULTIPLICATION X} {lane.evictions:,}" if lane.evictions > 1 else ""
        rows.append(Row(f"workload:{row}", lane.name, 1, note, spans=spans(lane, window), marks=shown))
        times = {at for at, shape, _, _ in shown if shape in ("evicted", "preempting")}
        arrows.update((step.at, step.by, row) for step in lane.steps if step.by and step.at in times)
        arrows.update((strike.at, row, strike.victim) for strike in lane.strikes if strike.at in times)
    drawn = [
        {"at": at, "from": places[preemptor], "to": places[victim]}
        for at, preemptor, victim in sorted(arrows)
        if preemptor in places and victim in places
    ]
    return LanePage(len(outline), offset, rows, drawn, places.get(choice.selected))


def search(timeline: Timeline, text: str, limit: int) -> list[str]:
    """The workloads whose own or Job's name contains the text: exact names first, then those that start with it."""
    text = text.strip().lower()
    found = [
        (lane.name.lower() != text, not lane.name.lower().startswith(text), interest(lane), key)
        for key, lane in timeline.lanes.items()
        if _named(key, lane, text)
    ]
    return [match[-1] for match in sorted(found)[:limit]]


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

    def __init__(self, timeline: Timeline, window: Window, choice: Choice) -> None:
        self._timeline, self._choice = timeline, choice
        self._lanes = self._chosen(window)
        self._thin = sum(map(len, self._lanes.values())) > FEW_LANES and len(self._lanes) > 1
        self._children: dict[str | None, set[str]] = {}
        self._interest: dict[str, int] = {}
        for queue, lanes in self._lanes.items():
            lanes.sort()
            line = timeline.lineage(queue)
            for branch, parent in zip(line, [*line[1:], None], strict=True):
                self._children.setdefault(parent, set()).add(branch)
                self._interest[branch] = min(self._interest.get(branch, lanes[0][0]), lanes[0][0])

    def rows(self, parent: str | None = None) -> Iterator[Row | str]:
        for branch in sorted(self._children.get(parent, ()), key=lambda name: (self._interest[name], name)):
            if branch not in self._lanes:
                yield from self.rows(branch)
                continue
            name = plain_name(branch)
            cohorts = " / ".join(plain_name(cohort) for cohort in self._timeline.lineage(branch)[:0:-1])
            yield Row(f"queue:{name}", name or "No ClusterQueue", 0, cohorts and f"in cohort {cohorts}", group=True)
            keys = self._shown(self._lanes[branch])
            yield from keys
            if hidden := len(self._lanes[branch]) - len(keys):
                yield Row(f"more:{name}", f"{hidden:,} more", 1, scope=branch)

    def _shown(self, lanes: list[_Ranked]) -> list[str]:
        keys = [key for _, _, key in lanes]
        if not self._thin or len(keys) <= LANES_PER_QUEUE + 1:
            return keys
        pinned = {self._choice.selected}
        if lane := self._timeline.lanes.get(self._choice.selected):
            pinned |= {step.by for step in lane.steps} | {strike.victim for strike in lane.strikes}
        return keys[:LANES_PER_QUEUE] + [key for key in keys[LANES_PER_QUEUE:] if key in pinned]

    def _chosen(self, window: Window) -> dict[str, list[_Ranked]]:
        """The lanes that pass the choice, by queue."""
        timeline, choice = self._timeline, self._choice
        lanes = timeline.lanes
        if text := choice.text.strip().lower():
            lanes = {key: lane for key, lane in lanes.items() if _named(key, lane, text) or text in lane.queue}
        if choice.show:
            lanes = {key: lane for key, lane in lanes.items() if _is(lane, choice.show)}
        many = len(lanes) > FEW_LANES
        start, end = window.start, window.end
        by_queue: dict[str, list[_Ranked]] = {}
        for key, lane in lanes.items():
            steps = lane.steps
            absent = many and (steps[0].at > end or (steps[-1].at < start and steps[-1].phase in ENDED))
            if not absent or key == choice.selected:
                first_move = steps[1].at if steps[0].at == ALWAYS and len(steps) > 1 else steps[0].at
                by_queue.setdefault(lane.queue, []).append((interest(lane), first_move, key))
        return {
            f"queue/{queue}": found
            for queue, found in by_queue.items()
            if not choice.scope or choice.scope in timeline.lineage(f"queue/{queue}")
        }


def _is(lane: Lane, sort: str) -> bool:
    if sort == "waiting":
        return lane.steps[-1].phase == "waiting"
    return interest(lane) <= (0 if sort == "evicted" else 1)
