"""The cycle inspector: the heads in order, what became of each, and the shares before and after."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from dashboard.viewer import query
from dashboard.viewer.timelines import timeline_view
from replay.models import Replay
from replay.storage import store
from scheduler_core.analysis.folds import original
from scheduler_core.analysis.indexes.builder import is_eviction
from scheduler_core.analysis.indexes.cycles import fold_of
from scheduler_core.analysis.indexes.index import Timeline, plain_name
from scheduler_core.text import wording
from scheduler_core.text.outcomes import OUTCOMES, phase_change, why_preempted
from scheduler_core.text.wording import counted, in_words, listed
from scheduler_core.trace.frames import Change, Entry, Frame, PodSetGrant
from scheduler_core.trace.playhead import Playhead

MOST_HEADS = 30
MOST_CHANGES = 30
MOST_SHARES = 24


@dataclass(frozen=True, slots=True)
class Mention:
    """A workload, and what there is to say about it."""

    key: str
    name: str
    words: str = ""


@dataclass(frozen=True, slots=True)
class HeadRow:
    entry: Entry
    name: str
    tree: str
    label: str
    tone: str
    meaning: str
    grants: list[str]
    stale: str  # What it really asks for, if it was charged something else.
    victims: list[Mention]
    spared: list[Mention]
    local_usage: str  # With admission fair sharing: what made it the head.


@dataclass(frozen=True, slots=True)
class ShareRow:
    kind: str
    name: str
    before: str
    after: str
    dominant: str


@timeline_view
def inspect(request: HttpRequest, replay: Replay, timeline: Timeline, number: int) -> HttpResponse:
    try:
        playhead, frame = store.moment(replay, number)
    except store.NoSuchCycle as missing:
        return render(request, "viewer/panels/missing.html", {"message": str(missing)})
    assert frame.cycle is not None
    selected = query.selected(request, "workload")
    entries = frame.cycle.entries
    shown = entries if "all" in request.GET else _most_telling(entries, selected)
    shown = sorted(shown, key=lambda entry: _turn(timeline, entry))
    before = [change for change in frame.before if change.reason != "Initial"]
    shares = _shares(playhead, frame)
    fold = fold_of(timeline, number)
    context = {
        "replay": replay,
        "cycle": frame.cycle,
        "recorded": timeline.recorded,
        "at": wording.exact_duration(frame.at),
        "clock": _clock(playhead.start, frame.at),
        "fold": fold,
        "original": fold and original(fold, number),
        "headline": _headline(timeline, frame),
        "selected": selected,
        "heads": [_head(timeline, entry) for entry in shown],
        "head_count": len(entries),
        "before": [_mention(timeline, change) for change in before[:MOST_CHANGES]],
        "before_count": len(before),
        "edits": [timeline.edits[event] for event in frame.applied if event in timeline.edits],
        "edits_in_flight": [timeline.edits.get(event, "A Workload") for event in frame.applied_inflight],
        "shares": shares[:MOST_SHARES],
        "more_shares": len(shares[MOST_SHARES:]),
    }
    return render(request, "viewer/panels/cycle.html", context)


def _most_telling(entries: list[Entry], selected: str) -> list[Entry]:
    ranks = list(OUTCOMES)
    return sorted(entries, key=lambda entry: (entry.workload != selected, ranks.index(entry.outcome)))[:MOST_HEADS]


def _turn(timeline: Timeline, entry: Entry) -> tuple[str, bool, int]:
    """Each cohort tree has an order of its own. Heads that cannot fit have no place in it."""
    return _root(timeline, entry), entry.order is None, entry.order or 0


def _root(timeline: Timeline, entry: Entry) -> str:
    root = timeline.lineage(f"queue/{entry.cluster_queue}")[-1]
    return f"Cohort {plain_name(root)}" if root.startswith("cohort/") else "In no cohort"


def _headline(timeline: Timeline, frame: Frame) -> str:
    entries = frame.cycle.entries if frame.cycle else []
    admitted = [timeline.name_of(entry.workload) for entry in entries if entry.outcome == "admitted"]
    victims: dict[str, list[str]] = {}
    for change in frame.after:
        if is_eviction(change) and change.by:
            victims.setdefault(change.by, []).append(timeline.name_of(change.workload))
    sentences = [f"{timeline.name_of(key)} preempts {listed(names)}." for key, names in victims.items()]
    if len(sentences) > 2:
        sentences = [f"{len(victims):,} heads preempt {counted(sum(map(len, victims.values())), 'workload')}."]
    if admitted:
        sentences.append(f"{listed(admitted)} {'is' if len(admitted) == 1 else 'are'} admitted.")
    if sentences or not entries:
        return " ".join(sentences)
    preemptors = [timeline.name_of(entry.workload) for entry in entries if entry.outcome == "preempting"]
    if preemptors:
        return f"{listed(preemptors)} {'waits for its' if len(preemptors) == 1 else 'wait for their'} victims to stop."
    return f"Nothing is decided: {listed([timeline.name_of(entry.workload) for entry in entries])} must wait."


def _head(timeline: Timeline, entry: Entry) -> HeadRow:
    victims = [
        Mention(key, timeline.name_of(key), why_preempted(reason)) for key, reason in (entry.targets or {}).items()
    ]
    pod_sets, outcome = entry.pod_sets or (), OUTCOMES[entry.outcome]
    return HeadRow(
        entry,
        timeline.name_of(entry.workload).rpartition("/")[2],  # Its queue follows.
        _root(timeline, entry),
        outcome.label,
        outcome.tone,
        "" if entry.outcome in ("admitted", "preempting") else f"It {outcome.clause}.",
        [_grant(pod_set, named=len(pod_sets) > 1) for pod_set in pod_sets],
        listed(map(wording.amounts, entry.memory.current_requests or ())) if entry.memory else "",
        victims,
        [Mention(key, timeline.name_of(key)) for key in entry.spared or []],
        _local_usage(entry),
    )


def _local_usage(entry: Entry) -> str:
    usage = (entry.memory.local_usage if entry.memory else None) or {}
    ordered = sorted(usage, key=usage.__getitem__)
    return listed(f"{key} ({wording.usage_figure(usage[key])})" for key in ordered) if len(usage) > 1 else ""


def _grant(pod_set: PodSetGrant, named: bool) -> str:
    """`workers, 4 pods: 8 GPUs on h100; 16 cores on spot`."""
    by_flavor: dict[str, list[str]] = {}
    for resource in wording.devices_first(pod_set.flavors):
        flavor = pod_set.flavors[resource]
        amount = pod_set.requests.get(resource)
        by_flavor.setdefault(flavor, []).append(resource if amount is None else in_words(resource, amount))
    flavors = "; ".join(f"{', '.join(amounts)} on {flavor}" for flavor, amounts in by_flavor.items())
    pods = counted(pod_set.count, "pod")
    return f"{f'{pod_set.name}, {pods}' if named else pods}: {flavors or 'no quota'}"


def _mention(timeline: Timeline, change: Change) -> Mention:
    words = phase_change(change.phase, change.reason, change.by and timeline.name_of(change.by))
    return Mention(change.workload, timeline.name_of(change.workload), words)


def _shares(playhead: Playhead, frame: Frame) -> list[ShareRow]:
    """The shares that are or become other than zero, with those that change first."""
    after = playhead.balances | {balance.id: balance for balance in frame.balances}
    rows = []
    for name, balance in sorted(after.items()):
        before = playhead.balances.get(name)
        was = before.share if before else 0.0
        if was or balance.share:
            dominant = balance.dominant if balance.share or before is None else before.dominant
            kind = name.partition("/")[0]
            rows.append(ShareRow(kind, plain_name(name), wording.share(was), wording.share(balance.share), dominant))
    return sorted(rows, key=lambda row: row.before == row.after)


def _clock(start: str, at: float) -> datetime | None:
    try:
        return datetime.fromisoformat(start) + timedelta(seconds=at)
    except (ValueError, OverflowError):
        return None
