"""`head-of-line-blocking`: quota stands idle behind a StrictFIFO head that cannot be admitted.

Such a head holds up the rest of its own queue. If it could have preempted but for its
policy, Kueue also sets quota aside for it in every cycle, which stops other queues from
borrowing. Who is held up is not guessed: the scheduler decides each of them again, as
the only head of the same moment.
"""

from collections.abc import Iterator
from typing import NamedTuple

from scheduler_core.analysis.facts import BlockingFacts
from scheduler_core.analysis.quotas import totals
from scheduler_core.analysis.replayed import Decision, Replayed
from scheduler_core.analysis.report import Finding
from scheduler_core.kueue.rerun import Situation
from scheduler_core.objects.queues import ClusterQueue
from scheduler_core.text.wording import amounts, duration, first_few, verb
from scheduler_core.trace.frames import Entry
from scheduler_core.trace.playhead import Playhead

LONG_BLOCK = 60  # Seconds. A block that lasts to the end needs no minimum.
MOST_MOMENTS = 8  # Each moment that is looked into rebuilds the scheduler's state.
MOST_BEHIND = 200  # Workloads tried behind one head.


class BlockedStretch(NamedTuple):
    first: Decision
    last: Decision
    seconds: float
    has_ended: bool


def find(replayed: Replayed) -> Iterator[Finding]:
    versions = replayed.objects.versions(ClusterQueue)
    strict = {queue.key for queue in versions if queue.spec.queueing_strategy == "StrictFIFO"}
    by_moment: dict[int, list[BlockedStretch]] = {}
    for block in sorted(_blocks(replayed, strict), key=lambda each: (each.has_ended, -each.seconds)) if strict else ():
        if block.last.frame in by_moment or len(by_moment) < MOST_MOMENTS:
            by_moment.setdefault(block.last.frame, []).append(block)
        else:
            _note_limit(replayed)
    for index, playhead in replayed.playheads(by_moment):
        suspects = _held_up(replayed, playhead, by_moment[index])
        if not any(suspects):
            continue
        situation = Situation(replayed.cluster, playhead)
        entries = [situation.alone(key) for key in sorted({key for keys in suspects for key in keys})]
        fitting = {entry.workload: entry for entry in entries if entry and entry.outcome == "admitted"}
        for block, keys in zip(by_moment[index], suspects, strict=True):
            if blocked := [fitting[key] for key in keys if key in fitting]:
                yield _finding(replayed, block, blocked)


def _note_limit(replayed: Replayed) -> None:
    text = (
        f"Head-of-line blocking was looked for only at {MOST_MOMENTS} moments, "
        f"and among the first {MOST_BEHIND} workloads behind each head."
    )
    replayed.assumptions["blocks-not-checked"] = text


def _blocks(replayed: Replayed, strict: set[str]) -> Iterator[BlockedStretch]:
    """The long stretches in which a queue's head stayed the same, and was turned down in every cycle."""
    stuck: dict[str, tuple[Decision, Decision]] = {}
    for index, frame in enumerate(replayed.frames):
        if frame.cycle is None:
            continue
        heads = {
            entry.cluster_queue: Decision(index, frame.cycle.cycle, entry)
            for entry in frame.cycle.entries
            if entry.cluster_queue in strict and entry.outcome in ("no-fit", "no-candidates")
        }
        for queue, (first, last) in list(stuck.items()):
            if queue not in heads or heads[queue].entry.workload != first.entry.workload:
                del stuck[queue]
                if (since := frame.at - replayed.frames[first.frame].at) >= LONG_BLOCK and last is not first:
                    yield BlockedStretch(first, last, since, True)
        for queue, head in heads.items():
            stuck[queue] = stuck.get(queue, (head, head))[0], head
    for first, last in stuck.values():
        if last is not first and last.entry.workload in replayed.waiting:
            yield BlockedStretch(first, last, replayed.frames[-1].at - replayed.frames[first.frame].at, False)


def _held_up(replayed: Replayed, playhead: Playhead, blocks: list[BlockedStretch]) -> list[list[str]]:
    """For each block of one moment: those behind the head, and other queues' heads that lost to its reservation."""
    in_line: dict[str, list[str]] = {}
    for key, standing in playhead.workloads.items():
        workload = replayed.workload(key) if standing.phase == "waiting" else None
        if workload is not None and standing.reason not in ("Backoff", "Deactivated", "Inadmissible"):
            in_line.setdefault(standing.cluster_queue, []).append(key)
    cycle, tree_of = replayed.frames[blocks[0].last.frame].cycle, replayed.objects.tree_of
    entries = cycle.entries if cycle else []
    # Where an entry of the tree was admitted or preempted, it may be that one that the others lost to.
    busy = {tree_of(entry.cluster_queue) for entry in entries if entry.outcome in ("admitted", "preempting")}
    skipped = [entry for entry in entries if entry.outcome == "skipped" and tree_of(entry.cluster_queue) not in busy]
    held_up = []
    for block in blocks:
        head = block.last.entry
        behind = [key for key in in_line.get(head.cluster_queue, []) if key != head.workload]
        if len(behind) > MOST_BEHIND:
            _note_limit(replayed)
        rivals = [entry for entry in skipped if tree_of(entry.cluster_queue) == tree_of(head.cluster_queue)]
        held_up.append(behind[:MOST_BEHIND] + [entry.workload for entry in rivals if _loses_to(entry, head)])
    return held_up


def _loses_to(entry: Entry, head: Entry) -> bool:
    if head.outcome != "no-candidates" or (head.order or 0) > (entry.order or 0):
        return False
    reserved = {slot for grant in head.pod_sets or () for slot in grant.flavors.items()}
    return any(slot in reserved for grant in entry.pod_sets or () for slot in grant.flavors.items())


def _needs(entry: Entry) -> dict[str, int]:
    return totals(grant.requests for grant in entry.pod_sets or ())


def _finding(replayed: Replayed, block: BlockedStretch, blocked: list[Entry]) -> Finding:
    head, keys = block.last.entry, [entry.workload for entry in blocked]
    name, queue = replayed.name(head.workload), head.cluster_queue
    workload = replayed.workload(head.workload)
    needs = _needs(head) or totals(
        each.requests for each in (replayed.objects.charge(workload).pod_sets if workload else ())
    )
    idle = {
        resource: max(_needs(entry).get(resource, 0) for entry in blocked) for resource in totals(map(_needs, blocked))
    }
    own = [entry.workload for entry in blocked if entry.cluster_queue == queue]
    others = [key for key in keys if key not in own]
    lasting = f"for {duration(block.seconds)}" if block.has_ended else "to the end of the replay"
    summary = f"{name} needs {amounts(needs)} and cannot be admitted."
    summary += f" It stays the head of StrictFIFO queue {queue} {lasting}."
    if own:
        summary += f" {replayed.names(own)} would fit, but {verb(own, 'waits', 'wait')} behind it."
    if others:
        summary += f" Kueue sets quota aside for it, so {replayed.names(others)} cannot use what is free."
    return Finding(
        "head-of-line-blocking",
        block.last.cycle,
        [head.workload, *keys],
        f"{summary} Standing idle: at least {amounts(idle)}.",
        title=f"{name} holds up idle quota",
        evidence=[
            *([f"Kueue says of the head: {head.message}"] if head.message else []),
            *first_few(
                [f"{replayed.name(each.workload)} needs {amounts(_needs(each))}, and fits." for each in blocked]
            ),
            f"It has been the head since cycle {block.first.cycle}.",
        ],
        facts=BlockingFacts(
            cause="strict-fifo",
            objects=[f"ClusterQueue/{queue}"],
            head=head.workload,
            cluster_queue=queue,
            blocked=keys,
            idle=idle,
            seconds=block.seconds,
        ),
    )
