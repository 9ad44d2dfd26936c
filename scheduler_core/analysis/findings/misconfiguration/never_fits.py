"""Workloads that would wait even if nothing else ran.

The scheduler itself is asked: each waiting workload is decided as the only head of an
empty cluster. The cause that it records then says why.
"""

from collections.abc import Iterator

from msgspec.structs import replace

from scheduler_core.analysis.facts import NeverFitsFacts
from scheduler_core.analysis.findings.absences import Absences
from scheduler_core.analysis.findings.misconfiguration.fault import first_refusal
from scheduler_core.analysis.replayed import Replayed
from scheduler_core.analysis.report import Finding
from scheduler_core.causes import NamespaceMismatch, NotCovered, parts_of
from scheduler_core.intake.logs.statuses import resolved
from scheduler_core.intake.schema.spelling import did_you_mean
from scheduler_core.kueue.rerun import Situation
from scheduler_core.objects.queues import ClusterQueue
from scheduler_core.text.causes import clause, topic
from scheduler_core.text.wording import first_few, verb
from scheduler_core.trace.frames import Entry


def find(replayed: Replayed, absences: Absences, explained: set[str]) -> Iterator[Finding]:
    """`explained` are the workloads whose wait another finding accounts for."""
    explained = explained | absences.excused
    if not replayed.waiting.keys() - explained:
        return
    standings = replayed.end.workloads
    waiting = {key: standings[key] for key in sorted(replayed.waiting.keys() - explained) if key in standings}
    refused = {
        key: cause for key in waiting if (cause := resolved(replayed.objects.charge(replayed.waiting[key]).refusal))
    }
    yield from _findings(
        replayed,
        "refused-claim",
        [Entry(key, "", "rejected", message=cause.message(), cause=cause) for key, cause in refused.items()],
    )
    suspects = [key for key in waiting if key not in refused and not _came_close(replayed, key)]
    if suspects:
        empty = replace(replayed.end, workloads={key: waiting[key] for key in suspects}, balances={})
        entries = filter(None, map(Situation(replayed.cluster, empty).alone, suspects))
        unfit = [each for each in entries if each.outcome in ("no-fit", "rejected")]
        yield from _findings(
            replayed, "never-fits", [each for each in unfit if not absences.excuses(each.workload, each.cause)]
        )


def _came_close(replayed: Replayed, key: str) -> bool:
    """Whether it was given flavors when last a head, and no queue or other setting has changed since."""
    last = replayed.last_decisions.get(key)
    return last is not None and last.entry.pod_sets is not None and last.frame > replayed.last_edit


def _reason(replayed: Replayed, entry: Entry) -> str:
    """What follows "it" or "each", to the end of the summary."""
    queue = replayed.objects.of(ClusterQueue).get(entry.cluster_queue)
    if queue is not None and isinstance(entry.cause, NamespaceMismatch):
        if queue.spec.namespace_selector is None:
            return "is turned away, since a queue with no namespaceSelector admits no namespace. Use {} for all."
        return f"is in namespace {entry.workload.partition('/')[0]}, which the queue's namespaceSelector rules out."
    if queue is not None and (uncovered := parts_of(entry.cause, NotCovered)):
        covered = [name for group in queue.spec.resource_groups for name in group.covered_resources]
        return f"{clause(uncovered[0])}.{did_you_mean(uncovered[0].resource, covered)}"
    return f"{clause(entry.cause, lasting=True)}."


def _findings(replayed: Replayed, cause: str, entries: list[Entry]) -> Iterator[Finding]:
    alike: dict[tuple[str, str], list[Entry]] = {}
    for entry in entries:
        alike.setdefault((entry.cluster_queue, _reason(replayed, entry)), []).append(entry)
    for (queue, reason), group in alike.items():
        keys = [entry.workload for entry in group]
        place = f" in ClusterQueue {queue}" if queue else ""
        yield Finding(
            "misconfiguration",
            first_refusal(replayed, keys),
            keys,
            f"{replayed.names(keys)} can never be admitted{place}: {verb(keys, 'it', 'each')} {reason}",
            title=f"{replayed.names(keys)} can never run",
            evidence=first_few([f"Kueue says: {message}" for message in dict.fromkeys(each.message for each in group)]),
            facts=NeverFitsFacts(cause=cause, cluster_queue=queue, topic=topic(group[0].cause)),
            source="input",
        )
