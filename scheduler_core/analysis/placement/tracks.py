"""The node layer on the timeline: lanes for pods, lanes for Volcano's workers and binder, and charts."""

from collections import Counter
from collections.abc import Hashable, Iterator

from scheduler_core.analysis.indexes.charts import COLOURS, Chart, ChartLine
from scheduler_core.analysis.indexes.strokes import Mark, thinned
from scheduler_core.analysis.indexes.window import Window, extremes
from scheduler_core.analysis.placement.history import CycleTime, PodHistory, PodLifecycle, grouped
from scheduler_core.analysis.placement.inspecting import binder_verdict
from scheduler_core.nodes.volcano.scheduler import ROUND_SECONDS
from scheduler_core.text.wording import counted
from scheduler_core.trace.frames import Record
from scheduler_core.trace.nodes import NodeAdded, NodeRemoved

Span = tuple[float, float | None, str, str]  # From, to (None if it lasts), style, text.

_SHARED_FROM = 5
_FEW_GROUPS = 4


class TrackRow(Record, frozen=True):
    id: str
    label: str
    depth: int = 0
    note: str = ""
    group: bool = False
    spans: list[Span] = []
    marks: list[Mark] = []


class Lanes(Record, frozen=True, omit_defaults=False):
    total: int
    offset: int
    rows: list[TrackRow]
    selected: int | None = None
    arrows: tuple[()] = ()


def pod_lanes(history: PodHistory, window: Window, text: str, selected: str, offset: int, limit: int) -> Lanes:
    """Pods under their template or owner, groups with pending pods first. Many with one fate share a lane."""
    kinds = grouped(history.matching(text), lambda life: life.kin)
    outline: list[list[PodLifecycle] | TrackRow] = []
    for lives in sorted(kinds, key=lambda lives: not any(life.pending for life in lives)):
        pending = sum(life.pending for life in lives)
        note = counted(len(lives), "pod") + (f", {pending:,} pending" if pending else "")
        outline.append(TrackRow("", lives[0].kin, note=note, group=True))
        for alike in grouped(lives, lambda life: life.key if text else _fate(life)):
            led = sorted(alike, key=lambda life: life.key != selected)
            outline += [led] if len(alike) >= _SHARED_FROM else [[life] for life in alike]
    offset = max(min(offset, len(outline) - limit), 0)
    rows = [
        each if isinstance(each, TrackRow) else _pod_row(history, each, window) for each in outline[offset:][:limit]
    ]
    place = next((row for row, each in enumerate(outline) if isinstance(each, list) and each[0].key == selected), None)
    return Lanes(len(outline), offset, rows, place)


def _fate(life: PodLifecycle) -> Hashable:
    return life.created, life.bound, life.ended, *((cycle, attempt.failure) for cycle, attempt in life.attempts)


def _pod_row(history: PodHistory, alike: list[PodLifecycle], window: Window) -> TrackRow:
    latest, nodes = alike[0], {life.node for life in alike}
    spans: list[Span] = []
    marks: list[Mark] = []
    for life in history.lifecycles[latest.key]:
        end = life.ended.at if life.ended else None
        if life.created.at > window.end or (end is not None and end < window.start):
            continue
        if life.bound is None or life.bound.at > life.created.at:
            spans.append((life.created.at, life.bound.at if life.bound else end, "waiting", ""))
        if life.bound:
            spans.append((life.bound.at, end, "running", life.node if len(nodes) == 1 else f"{len(nodes):,} nodes"))
        for cycle, attempt in life.attempts:
            words = (
                binder_verdict(attempt) if attempt.worker is not None else attempt.message or f"Bound to {attempt.node}"
            )
            marks.append((attempt.at, _shape(attempt.failure), cycle, words))
        if life.ended:
            marks.append((life.ended.at, "finished", life.ended.cycle, life.ending.capitalize()))
    others = f"and {len(alike) - 1:,} alike" if len(alike) > 1 else ""
    return TrackRow(f"pod:{latest.key}", latest.name, 1, others, spans=spans, marks=thinned(marks, window))


def _shape(failure: str) -> str:
    return {"": "admitted", "conflict": "requeued"}.get(failure, "evicted")


def agent_lanes(history: PodHistory, window: Window) -> Lanes:
    """The workers are drawn just before a round's moment, and the binder from it on, taking the results in turn."""
    workers: dict[int, list[Span]] = {}
    binder: list[Mark] = []
    busy = ROUND_SECONDS * 0.6
    for cycle, (at, step) in history.steps.items():
        attempts = [each for each in step.placements if each.worker is not None]
        load = Counter(each.worker for each in attempts)
        done: Counter[int] = Counter()
        for turn, each in enumerate(attempts):
            worker, name = each.worker or 0, each.pod.partition("/")[2]
            spans = workers.setdefault(worker, [])
            if window.start - ROUND_SECONDS <= at <= window.end + ROUND_SECONDS and len(spans) < window.pixels:
                length = busy / load[worker]
                begin = at - busy + done[worker] * length
                spans.append((begin, begin + length, "busy", name))
                done[worker] += 1
                handled = at + (ROUND_SECONDS - busy) * turn / len(attempts)
                binder.append((handled, _shape(each.failure), cycle, f"{name}: {binder_verdict(each)}"))
    rows = [TrackRow("", f"Worker {number + 1}", spans=spans) for number, spans in sorted(workers.items())]
    rows += [TrackRow("", "Binder", marks=thinned(binder, window))] if rows else []
    return Lanes(len(rows), 0, rows)


def pool_chart(history: PodHistory, window: Window) -> Chart:
    """Ready nodes by group, and dotted, the size that a growing group has been asked for."""
    group_of = {node.key: group.name for group in history.groups.values() for node in group.members}
    ready: dict[str, list[tuple[float, int]]] = {name: [(0, len(g.members))] for name, g in history.groups.items()}
    asked: dict[str, list[tuple[float, int]]] = {}
    for at, step in history.steps.values():
        for change in step.changes:
            if isinstance(change, NodeAdded) and change.group:
                group_of[change.node.key] = change.group
                ready.setdefault(change.group, [(0, 0)]).append((at, 1))
            elif isinstance(change, NodeRemoved) and change.name in group_of:
                ready[group_of.pop(change.name)].append((at, -1))
        if step.scan and (name := step.scan.chosen):
            size = next(option.size for option in step.scan.options if option.group == name)
            asked.setdefault(name, [(0, size)]).append((at, step.scan.added))
    lines = []
    changing = [name for name in ready if name in asked or len(ready[name]) > 1]
    shown = (changing if len(ready) > _FEW_GROUPS else list(ready))[:COLOURS]
    for colour, name in enumerate(shown):
        lines.append(_line(name, name, ready.pop(name), window, colour))
        if name in asked:
            lines.append(_line(f"{name} ordered", "with those ordered", asked[name], window, colour, "dot"))
    if ready:
        rest, title = (
            [step for steps in ready.values() for step in steps],
            counted(len(ready), "other group" if shown else "group"),
        )
        lines.append(_line("rest", title, rest, window, "muted", "dash"))
    return Chart(lines, "nodes")


def pod_chart(history: PodHistory, window: Window) -> Chart:
    lives = [life for found in history.lifecycles.values() for life in found]
    pending = [step for life in lives for step in _stay(life.created, life.bound or life.ended)]
    running = [step for life in lives for step in _stay(life.bound, life.ended)]
    lines = [
        _line("pending", "Pending", pending, window, "waiting"),
        _line("running", "Running", running, window, "good"),
    ]
    return Chart(lines if lives else [], "pods")


def _stay(start: CycleTime | None, end: CycleTime | None) -> Iterator[tuple[float, int]]:
    if start is not None:
        yield start.at, 1
        if end is not None:
            yield end.at, -1


def _line(
    key: str, name: str, steps: list[tuple[float, int]], window: Window, colour: int | str, dash: str = ""
) -> ChartLine:
    """The running total of the steps."""
    heights: dict[float, float] = {0: 0}
    total = 0
    for at, step in sorted(steps):
        heights[at] = total = total + step
    times, values = list(heights), list(heights.values())
    kept, coarse = extremes(times, values, window)
    return ChartLine(key, name, [times[i] for i in kept], [values[i] for i in kept], colour, dash, coarse=coarse)
