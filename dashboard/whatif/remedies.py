"""What would admit a workload: the quick search, which the Why tab follows one remedy at a time.

It is no job, so that a link's holder sees it too and nothing is stored. A search finds the same
in every process, so it does not matter which of them is asked next.
"""

from functools import lru_cache
from itertools import islice
from threading import Lock

from django.http import HttpRequest, HttpResponse

from dashboard.responses import json_response
from dashboard.security.access import replay_view
from dashboard.viewer import query
from replay.models import Replay
from replay.storage import store
from scheduler_core.analysis.experiments.fixes.search import MOST_FIXES, QUICK_BUDGET, Found
from scheduler_core.analysis.experiments.fixes.suggest import Remedies


@lru_cache(maxsize=16)
def _remedies(replay: Replay, workload: str) -> tuple[Remedies, Lock]:
    return Remedies(store.cluster(replay), workload, QUICK_BUDGET), Lock()


def proven(replay: Replay, workload: str, wanted: int | None = None) -> tuple[Found, bool]:
    """What is proven once there are `wanted` remedies or no more to come, and whether that is all."""
    remedies, lock = _remedies(replay, workload)
    with lock:
        list(islice(remedies, wanted))
        return remedies.found, remedies.is_done


@replay_view()
def follow(request: HttpRequest, replay: Replay) -> HttpResponse:
    """Answers as soon as there are more than `known`."""
    known = max(0, int(query.number(request, "known", MOST_FIXES)))
    found, is_done = proven(replay, request.GET.get("workload", ""), known + 1 if known < MOST_FIXES else None)
    return json_response({"fixes": found.fixes, "note": found.note, "done": is_done})
