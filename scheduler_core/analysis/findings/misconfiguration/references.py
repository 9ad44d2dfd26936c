"""The chain from a workload to its quota, and where it breaks: missing objects, stopped queues, cohort cycles."""

from collections.abc import Iterator

from msgspec.structs import replace

from scheduler_core.analysis.findings.absences import Absences, needs_of
from scheduler_core.analysis.findings.misconfiguration.fault import fault
from scheduler_core.analysis.inventory import local_queue_of
from scheduler_core.analysis.replayed import Replayed
from scheduler_core.analysis.report import Finding
from scheduler_core.intake.schema.spelling import did_you_mean, mistyped
from scheduler_core.kueue.rerun import Situation
from scheduler_core.objects.meta import Resource
from scheduler_core.objects.queues import AdmissionCheck, ClusterQueue, Cohort, LocalQueue
from scheduler_core.text.causes import inactivity
from scheduler_core.text.wording import listed, verb

MOST_COHORTS = 500  # Each is compared with every other.
_OF_CHECKS = ("inactive-check", "multikueue-checks", "multikueue-and-provisioning")


class Waiters:
    """The waiting workloads of each queue."""

    def __init__(self, replayed: Replayed, absences: Absences) -> None:
        self.absences = absences
        self.by_local_queue: dict[str, list[str]] = {}
        self._by_cluster_queue: dict[str, list[str]] = {}
        for key, workload in replayed.waiting.items():
            self.by_local_queue.setdefault(local_queue_of(workload), []).append(key)
            self._by_cluster_queue.setdefault(replayed.objects.queue_of(workload), []).append(key)

    def of(self, cluster_queues: list[str]) -> list[str]:
        return [key for name in cluster_queues for key in self._by_cluster_queue.get(name, [])]


def find(replayed: Replayed, absences: Absences) -> Iterator[Finding]:
    waiters = Waiters(replayed, absences)
    for check in (_local_queues, _cluster_queues, _needs_of_queues, _unusable_checks, _stopped, _cohort_cycles):
        yield from check(replayed, waiters)
    yield from _misspelt_cohorts(replayed)


def _local_queues(replayed: Replayed, waiters: Waiters) -> Iterator[Finding]:
    known = replayed.objects.of(LocalQueue)
    for key in sorted(waiters.by_local_queue.keys() - known.keys()):
        if waiters.absences.covers(f"LocalQueue/{key}", waiters.by_local_queue[key]):
            continue
        namespace, _, name = key.partition("/")
        neighbours = [each.metadata.name for each in known.values() if each.metadata.namespace == namespace]
        elsewhere = sorted(each.metadata.namespace for each in known.values() if each.metadata.name == name)
        hint = did_you_mean(name, neighbours) or (f" There is one in {listed(elsewhere)}." if elsewhere else "")
        title = f"LocalQueue {key} does not exist" if name else f"Workloads in {namespace} name no queue"
        summary = f"Namespace {namespace} has no LocalQueue {name}.{hint}" if name else f"{title}."
        stuck = waiters.by_local_queue[key]
        yield fault(replayed, "missing-reference", title, summary, objects=[f"LocalQueue/{key}"], stuck=stuck)


def _cluster_queues(replayed: Replayed, waiters: Waiters) -> Iterator[Finding]:
    known, pointers = replayed.objects.of(ClusterQueue), dict[str, list[str]]()
    for key, local in sorted(replayed.objects.of(LocalQueue).items()):
        if local.spec.cluster_queue not in known:
            pointers.setdefault(local.spec.cluster_queue, []).append(key)
    for name, keys in pointers.items():
        stuck = [each for key in keys for each in waiters.by_local_queue.get(key, [])]
        if waiters.absences.covers(
            f"ClusterQueue/{name}", stuck, [replayed.objects.of(LocalQueue)[key] for key in keys]
        ):
            continue
        yield fault(
            replayed,
            "missing-reference",
            f"ClusterQueue {name} does not exist" if name else "A LocalQueue names no ClusterQueue",
            f"LocalQueue {listed(keys)} {verb(keys, 'points', 'point')} to "
            + (
                f"ClusterQueue {name}, which does not exist.{did_you_mean(name, known)}" if name else "no ClusterQueue."
            ),
            objects=[f"LocalQueue/{key}" for key in keys],
            stuck=stuck,
        )


def _needs_of_queues(replayed: Replayed, waiters: Waiters) -> Iterator[Finding]:
    objects = replayed.objects
    users: dict[tuple[type[Resource], str], list[str]] = {}
    for name, queue in sorted(objects.of(ClusterQueue).items()):
        for need in dict.fromkeys(needs_of(replayed, queue)):
            users.setdefault(need, []).append(name)
    for (kind, name), queues in users.items():
        needers = [objects.of(ClusterQueue)[each] for each in queues]
        if name not in objects.of(kind) and not waiters.absences.covers(
            f"{kind.__name__}/{name}", waiters.of(queues), needers
        ):
            missing = f"{kind.__name__} {name} does not exist"
            yield fault(
                replayed,
                "missing-reference",
                missing,
                f"{_inactive(queues)}, since {missing}.{did_you_mean(name, objects.of(kind))}",
                objects=[f"{kind.__name__}/{name}", *(f"ClusterQueue/{each}" for each in queues)],
                stuck=waiters.of(queues),
            )


def _inactive(queues: list[str]) -> str:
    return f"ClusterQueue {listed(queues)} {verb(queues, 'is', 'are')} inactive and can admit nothing"


def _unusable_checks(replayed: Replayed, waiters: Waiters) -> Iterator[Finding]:
    """Admission checks that exist, and that still leave a queue inactive. The engine knows the rules."""
    if not replayed.objects.versions(AdmissionCheck):
        return
    model = Situation(replayed.cluster, replace(replayed.end, workloads={})).kueue.model
    by_reason: dict[str, list[str]] = {}
    for queue in model.ordered:
        if any(each.reason in _OF_CHECKS for each in queue.faults):
            by_reason.setdefault(inactivity(queue.faults), []).append(queue.name)
    for reason, queues in by_reason.items():
        yield fault(
            replayed,
            "inactive-queue",
            f"ClusterQueue {listed(queues)} {verb(queues, 'is', 'are')} inactive",
            f"{_inactive(queues)}: {verb(queues, 'it', 'each')} {reason}.",
            objects=[f"ClusterQueue/{each}" for each in queues],
            stuck=waiters.of(queues),
        )


def _stopped(replayed: Replayed, waiters: Waiters) -> Iterator[Finding]:
    """A stop is deliberate, so it is a finding only while workloads wait behind it."""
    queues: list[tuple[ClusterQueue | LocalQueue, list[str]]] = [
        *((queue, waiters.of([key])) for key, queue in replayed.objects.of(ClusterQueue).items()),
        *((queue, waiters.by_local_queue.get(key, [])) for key, queue in replayed.objects.of(LocalQueue).items()),
    ]
    for queue, stuck in queues:
        is_deleted = isinstance(queue, ClusterQueue) and queue.metadata.deletion_timestamp is not None
        if stuck and (is_deleted or queue.spec.stop_policy in ("Hold", "HoldAndDrain")):
            state = "is being deleted" if is_deleted else f"has stopPolicy: {queue.spec.stop_policy}"
            yield fault(
                replayed,
                "stopped-queue",
                f"{queue.kind} {queue.key} is stopped",
                f"{queue.kind} {queue.key} {state}, so it admits nothing.",
                objects=[f"{queue.kind}/{queue.key}"],
                stuck=stuck,
            )


def _cohort_cycles(replayed: Replayed, waiters: Waiters) -> Iterator[Finding]:
    objects, reported = replayed.objects, set[str]()
    for name, cohort in sorted(objects.of(Cohort).items()):
        if name in reported or name not in objects.ancestry(cohort.spec.parent_name):
            continue
        ring = objects.ancestry(name)
        reported.update(ring)
        below = [
            key for key, queue in objects.of(ClusterQueue).items() if name in objects.ancestry(queue.spec.cohort_name)
        ]
        yield fault(
            replayed,
            "cohort-cycle",
            f"Cohort {name} is its own ancestor",
            f"The parents of cohorts form a cycle ({' > '.join([*ring, name])}), so no ClusterQueue under them admits.",
            objects=[f"Cohort/{each}" for each in ring],
            stuck=waiters.of(below),
            evidence=[f"Under them: {listed(sorted(below), 20)}."] if below else [],
        )


def _misspelt_cohorts(replayed: Replayed) -> Iterator[Finding]:
    """A cohort needs no object, so a misspelt name quietly makes a new one, which shares no quota with the real one."""
    cohorts, members = replayed.objects.of(Cohort), dict[str, list[str]]()
    for key, queue in sorted(replayed.objects.of(ClusterQueue).items()):
        members.setdefault(queue.spec.cohort_name, []).append(f"ClusterQueue/{key}")
    for key, cohort in sorted(cohorts.items()):
        members.setdefault(cohort.spec.parent_name, []).append(f"Cohort/{key}")
    members.pop("", None)
    shared = [name for name, inside in members.items() if len(inside) > 1]
    for name in sorted(members.keys() - cohorts.keys())[:MOST_COHORTS]:
        inside = members[name]
        meant = mistyped(name, [*cohorts, *(shared if len(inside) == 1 else ())])
        if meant is None:
            continue
        who = listed(each.replace("/", " ", 1) for each in inside)
        summary = (
            f"{who} {verb(inside, 'is', 'are')} in cohort {name}, which no Cohort object defines. Kueue makes a new "
            f"cohort of it, which shares no quota with cohort {meant}. Is {name} a misspelling of {meant}?"
        )
        title = f"Cohort {name} may be a misspelling of {meant}"
        finding = fault(replayed, "misspelt-cohort", title, summary, objects=[f"Cohort/{name}", *inside])
        yield replace(finding, severity="warning")
