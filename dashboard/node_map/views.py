"""One screen of the node map: squares for a few hundred nodes, and a row for each group of more."""

import re
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from dashboard.placement.histories import history_view
from dashboard.viewer import query
from dashboard.viewer.timelines import timeline_view
from replay.models import Replay
from replay.storage import store
from scheduler_core.analysis.explain.case import scene_at
from scheduler_core.analysis.indexes.index import Timeline
from scheduler_core.analysis.inventory import Inventory
from scheduler_core.analysis.node_map.cells import MOST_CELLS, Cell, NodeMap, Run, domains, groups, trail
from scheduler_core.analysis.node_map.of_kueue import topology_map
from scheduler_core.analysis.node_map.of_pods import pod_map
from scheduler_core.analysis.placement.history import PodHistory
from scheduler_core.text.wording import counted, figure, in_words, listed, unit

MOST_ROWS = 32  # Nodes whose occupants are listed.
MOST_OCCUPANTS = 6


@timeline_view
def of_topology(request: HttpRequest, replay: Replay, timeline: Timeline) -> HttpResponse:
    replayed, playhead = (
        store.replayed(replay, timeline),
        store.playhead_after(replay, int(query.number(request, "cycle", 0))),
    )
    objects, chosen = Inventory(replayed.cluster, playhead.applied), query.selected(request, "workload")
    return _page(
        request, replay, topology_map(scene_at(replayed, playhead), objects, request.GET.get("flavor", ""), chosen)
    )


@history_view
def of_pods(request: HttpRequest, replay: Replay, history: PodHistory) -> HttpResponse:
    cycle = int(query.number(request, "cycle", 0)) or None
    return _page(request, replay, pod_map(history, cycle, query.selected(request, "pod")))


def _page(request: HttpRequest, replay: Replay, found: NodeMap | None) -> HttpResponse:
    if found is None:
        return render(request, "viewer/panels/missing.html", {"message": "There is no node to show at this cycle."})
    cells = found.cells
    asked = re.fullmatch(r"([0-9]{1,9})-([0-9]{1,9})", request.GET.get("nodes", ""))
    start, stop = (int(asked[1]), int(asked[2])) if asked else (0, 0)
    start, stop = (start, stop) if start < stop <= len(cells) else (0, len(cells))
    is_drawn = stop - start <= MOST_CELLS
    runs = domains(cells, start, stop, len(found.levels) - 1) if is_drawn else groups(cells, start, stop)
    if is_drawn and len(runs) == 1 and stop - start > MOST_ROWS:
        runs = [Run(runs[0].label, at, min(at + MOST_ROWS, stop)) for at in range(start, stop, MOST_ROWS)]
    context = {
        "replay": replay,
        "map": found,
        "cycle": int(query.number(request, "cycle", 0)),
        "unit": unit(found.resource),
        "trail": trail(cells, start, stop),
        "whole": _totals(found, cells[start:stop]),
        "groups": [
            {"run": run, "squares": [_square(found, each) for each in members] if is_drawn else []}
            | _totals(found, members)
            for run in runs
            for members in [cells[run.start : run.stop]]
        ],
        "rows": [_row(found, each) for each in cells[start:stop]] if stop - start <= MOST_ROWS else [],
    }
    return render(request, "node_map/map.html", context)


def _percent(used: int, capacity: int) -> int:
    return min(round(100 * used / capacity), 100) if capacity else 0


def _totals(found: NodeMap, cells: list[Cell]) -> dict[str, Any]:
    up, resource = [each for each in cells if not each.down], found.resource
    used, capacity = sum(each.used(resource) for each in up), sum(each.capacity.get(resource, 0) for each in up)
    given, room = sum(each.given for each in cells), sum(each.room for each in up)
    facts = [
        counted(len(cells), found.levels[-1]),
        f"{len(cells) - len(up):,} left out" if len(up) < len(cells) else "",
    ]
    return {
        "size": ", ".join(filter(None, facts)),
        "use": f"{figure(resource, used)} of {in_words(resource, capacity)}",
        "percent": _percent(used, capacity),
        "given": given,
        "room": room if found.is_surveyed else None,
    }


def _verdict(found: NodeMap, cell: Cell) -> str:
    if cell.given:
        return f"{'gets' if found.is_surveyed else 'has'} {counted(cell.given, 'pod')}"
    return cell.bar or (f"room for {counted(cell.room, 'pod')}" if cell.room else "")


def _use(found: NodeMap, cell: Cell) -> str:
    """The map's resource, and the one that binds if that is another."""
    names = [found.resource, *({cell.fullest} - {"", found.resource})]
    parts = (f"{figure(name, cell.used(name))} of {in_words(name, cell.capacity.get(name, 0))}" for name in names)
    return cell.down or ", ".join(parts)


def _square(found: NodeMap, cell: Cell) -> dict[str, Any]:
    words = [cell.path[-1], _use(found, cell), listed(each.name for each in cell.occupants), _verdict(found, cell)]
    return {
        "title": ". ".join(filter(None, words)),
        "percent": _percent(cell.used(found.resource), cell.capacity.get(found.resource, 0)),
        "style": "down" if cell.down else "given" if cell.given else "room" if cell.room else "",
    }


def _row(found: NodeMap, cell: Cell) -> dict[str, Any]:
    return {
        "cell": cell,
        "use": _use(found, cell),
        "occupants": [(each, figure(found.resource, each.amount)) for each in cell.occupants[:MOST_OCCUPANTS]],
        "more": len(cell.occupants[MOST_OCCUPANTS:]),
        "verdict": "" if cell.down else _verdict(found, cell),
    }
