"""Replays a dump without and with a folder of configuration, and keeps what only the change brings about."""

from collections.abc import Iterator
from typing import Literal

from scheduler_core.analysis.experiments.config_check.applying import Applied, ObjectChange, apply_folder
from scheduler_core.analysis.facts import ObjectFacts
from scheduler_core.analysis.findings import notices
from scheduler_core.analysis.findings.absences import LEFT_OUT, needs_of
from scheduler_core.analysis.findings.doubts import OF_KUEUE, doubts
from scheduler_core.analysis.findings.ranking import SEVERITIES, ranked, same_problem, shortened
from scheduler_core.analysis.inventory import local_queue_of
from scheduler_core.analysis.replayed import Replayed
from scheduler_core.analysis.report import Finding
from scheduler_core.analysis.run import Watcher, simulate
from scheduler_core.cluster import Cluster
from scheduler_core.kueue.controller.arrivals import is_finished
from scheduler_core.objects.queues import ClusterQueue
from scheduler_core.objects.workloads import Workload
from scheduler_core.text.outcomes import eviction
from scheduler_core.trace.frames import Record

# A folder of configuration has no workloads, and need not have queues.
_EXPECTED_OF_A_FOLDER = ("no-queues", "nothing-to-replay", "missing-workloads")
# By kind: the field that the API server lets nobody edit.
_IMMUTABLE = {"LocalQueue": "spec.clusterQueue", "AdmissionCheck": "spec.controllerName", "PriorityClass": "value"}


class Affected(Record, frozen=True, omit_defaults=False):
    name: str  # As its owner calls it.
    note: str


class Impact(Record, frozen=True, omit_defaults=False):
    """Workloads are given by key."""

    verdict: Literal["passes", "fails", "not-shown"]
    changes: list[ObjectChange]
    new_findings: list[Finding] = []
    gone_findings: list[Finding] = []
    evicted: list[str] = []
    stranded: list[str] = []  # They can no longer be admitted at all.
    delayed: list[str] = []  # They wait, and would have been admitted.
    admitted: list[str] = []  # They would have waited.
    deleted: list[str] = []  # As `Kind/key`.
    users: dict[str, list[str]] = {}  # Of the deleted objects that have any.
    workloads: dict[str, Affected] = {}  # All of those above.
    doubts: list[str] = []  # Why finding nothing would not settle it.
    notes: list[str] = []


def impact_of(dump: Cluster, folder: Cluster, watch: Watcher | None = None) -> Impact:
    applied = apply_folder(dump, folder)
    if not applied.changes:
        return Impact("passes", [], notes=applied.notes)
    before, after = simulate(applied.before, watch), simulate(applied.after, watch)
    old, new = before.ungathered, after.ungathered
    stranded = sorted(_stuck(new).intersection(after.waiting) - _stuck(old))
    of_folder = [each for each in notices.find(Replayed(folder, [])) if each.topic not in _EXPECTED_OF_A_FOLDER]
    fresh = [each for each in (*new, *of_folder) if _is_new(each, old, set(stranded))] + list(_refused_edits(applied))
    gone = [each for each in old if each.kind != "not-reproduced" and not any(same_problem(each, b) for b in new)]
    evicted = _evicted(before, after)
    deleted = [each.object for each in applied.changes if each.action == "deleted"]
    users = _users(before, after, set(deleted))
    delayed = sorted(after.waiting.keys() - before.waiting.keys() - evicted.keys() - set(stranded))
    admitted = sorted(before.waiting.keys() & set(after.report.final.running))
    unsure = [*doubts(before.report, OF_KUEUE), *doubts(after.report, OF_KUEUE)]
    unsure += [each.summary for each in of_folder if each.kind == "not-modelled"]
    fails = evicted or users or any(each.severity != "note" and each.kind != "not-modelled" for each in fresh)
    named = [*evicted, *stranded, *delayed, *admitted, *(key for keys in users.values() for key in keys)]
    return Impact(
        "fails" if fails else "not-shown" if unsure else "passes",
        applied.changes,
        sorted(shortened(ranked(fresh)), key=_causes_first),
        shortened(ranked(gone)) if after.is_complete else [],
        list(evicted),
        stranded,
        delayed,
        admitted,
        deleted,
        users,
        {key: Affected(before.name(key), evicted.get(key, "")) for key in named},
        list(dict.fromkeys(unsure)),
        applied.notes,
    )


def _causes_first(finding: Finding) -> tuple[int, bool]:
    """A fault in an object goes before what it does to workloads."""
    return SEVERITIES.index(finding.severity), bool(finding.workloads)


def _stuck(findings: list[Finding]) -> set[str]:
    """The workloads that wait for a reason other than a busy cluster."""
    lasting = (each for each in findings if each.kind == "misconfiguration" or each.facts.cause == LEFT_OUT)
    return {key for each in lasting for key in each.workloads}


def _is_new(finding: Finding, old: list[Finding], stranded: set[str]) -> bool:
    if finding.kind == "not-reproduced":  # The dump's statuses are of the old configuration.
        return False
    if finding.kind == "misconfiguration":
        if not stranded.isdisjoint(finding.workloads):
            return True
        lacking = [each for each in old if each.facts.cause == LEFT_OUT]
        if any({*finding.facts.objects, *finding.workloads} & {*a.facts.objects, *a.workloads} for a in lacking):
            return False
    harm = SEVERITIES.index
    return not any(same_problem(each, finding) and harm(each.severity) <= harm(finding.severity) for each in old)


def _refused_edits(applied: Applied) -> Iterator[Finding]:
    for change in applied.changes:
        kind, _, key = change.object.partition("/")
        if (field := _IMMUTABLE.get(kind)) and any(each.startswith(f"{field}:") for each in change.fields):
            yield Finding(
                "misconfiguration",
                None,
                [],
                f"The API server refuses to change {field} of {kind} {key}. Delete the {kind} and create it again. "
                "The replay assumes that this was done.",
                f"{kind} {key} cannot be edited like this",
                facts=ObjectFacts(cause="immutable-field", objects=[change.object]),
                source="input",
            )


def _evicted(before: Replayed, after: Replayed) -> dict[str, str]:
    """With the words for each one's first eviction. Those that run today come first."""
    anyway = {each.change.workload for each in before.evictions}
    first = {each.change.workload: each.change for each in reversed(after.evictions)}
    running = {each.key for each in before.cluster.all(Workload) if each.status.admission}
    return {
        key: ("is " if key in running else "is admitted, and then ") + eviction(change.reason, after.name(change.by))
        for key, change in sorted(first.items(), key=lambda item: (item[0] not in running, item[0]))
        if key not in anyway
    }


def _users(before: Replayed, after: Replayed, deleted: set[str]) -> dict[str, list[str]]:
    users: dict[str, list[str]] = {}
    for workload in before.cluster.all(Workload) if deleted else ():
        for name in () if is_finished(workload) else sorted(deleted.intersection(_used_by(workload, before, after))):
            users.setdefault(name, []).append(workload.key)
    return {name: sorted(keys) for name, keys in sorted(users.items())}


def _used_by(workload: Workload, before: Replayed, after: Replayed) -> Iterator[str]:
    """Its queue is taken as the folder leaves it, since a change may move it off what it deletes."""
    namespace, admission = workload.metadata.namespace, workload.status.admission
    yield from (f"Namespace/{namespace}", f"LocalQueue/{local_queue_of(workload)}")
    if (priority := workload.spec.priority_class_ref) is not None:
        yield f"{priority.kind}/{priority.name}"
    for pod in (each.template.spec for each in workload.spec.pod_sets):
        yield from (f"RuntimeClass/{pod.runtime_class_name}", f"PriorityClass/{pod.priority_class_name}")
        yield from (
            f"ResourceClaimTemplate/{namespace}/{each.resource_claim_template_name}" for each in pod.resource_claims
        )
    for grant in admission.pod_set_assignments if admission else ():
        yield from (f"ResourceFlavor/{flavor}" for flavor in grant.flavors.values())
    name = (
        admission.cluster_queue if admission else after.objects.queue_of(workload) or before.objects.queue_of(workload)
    )
    yield f"ClusterQueue/{name}"
    if (queue := after.objects.of(ClusterQueue).get(name)) is not None:
        yield from (f"Cohort/{each}" for each in after.objects.ancestry(queue.spec.cohort_name))
        yield from (f"{kind.__name__}/{key}" for kind, key in needs_of(after, queue))
