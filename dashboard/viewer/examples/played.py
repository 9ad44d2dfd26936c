"""Lets the engine play made-up jobs, and writes what `kubectl` would have shown of them."""

from collections.abc import Iterator
from typing import Any

import msgspec

from scheduler_core.analysis.forecast.present import frames_until
from scheduler_core.intake import read_json
from scheduler_core.objects.quantity import spell
from scheduler_core.objects.times import format_time, parse_time
from scheduler_core.trace.frames import Change

Manifest = dict[str, Any]
_CAUSES = {
    "InClusterQueue": "prioritization in the ClusterQueue",
    "InCohortReclamation": "reclamation within the cohort",
}


def watch_stream(
    objects: list[Manifest], jobs: list[tuple[Manifest, int]], start: float, seconds: float
) -> list[tuple[float, Manifest]]:
    """Each version of each Workload, with its time. `jobs` are dated Workloads, each with its run time."""
    workloads = {_key(workload): workload for workload, _ in jobs}
    spec = {
        "start": format_time(start),
        "runSeconds": {_key(workload): run for workload, run in jobs},
        "submitAt": {
            key: int(parse_time(each["metadata"]["creationTimestamp"]) - start) for key, each in workloads.items()
        },
    }
    scenario = {"apiVersion": "cyclescope/v1", "kind": "Scenario", "spec": spec}
    cluster = read_json(msgspec.json.encode([*objects, *workloads.values(), scenario]), "the made-up cluster")
    stream, statuses = [], dict[str, Manifest]()
    for frame in frames_until(cluster, start + seconds):
        for change in frame.before + frame.after:
            key, at = change.workload, start + frame.at
            preemptor = workloads[change.by]["metadata"]["uid"] if change.by else ""
            statuses[key] = _status(statuses.get(key, {}), change, format_time(at), preemptor)
            stream.append((at, workloads[key] | {"status": statuses[key]}))
    return stream


def files_of(objects: list[Manifest], stream: list[tuple[float, Manifest]]) -> dict[str, bytes]:
    latest, lines = dict[str, Manifest](), []
    for _, workload in stream:
        uid = workload["metadata"]["uid"]
        lines.append({"type": "MODIFIED" if uid in latest else "ADDED", "object": workload})
        latest[uid] = workload
    dump = {"apiVersion": "v1", "kind": "List", "items": [*objects, *latest.values()]}
    return {"dump.json": msgspec.json.encode(dump), "watch.json": msgspec.json.Encoder().encode_lines(lines)}


def _key(workload: Manifest) -> str:
    return "{namespace}/{name}".format(**workload["metadata"])


def _status(old: Manifest, change: Change, at: str, preemptor: str) -> Manifest:
    conditions = {each["type"]: each for each in old.get("conditions", ())}
    for kind, holds, reason, message in _conditions(change, preemptor):
        if holds or kind in conditions:
            condition = {"type": kind, "status": str(holds), "reason": reason, "message": message}
            is_same = conditions.get(kind, {}).get("status") == str(holds)
            conditions[kind] = conditions[kind] if is_same else condition | {"lastTransitionTime": at}
    status = old | {"conditions": list(conditions.values())}
    if change.phase == "waiting":
        status.pop("admission", None)
    elif change.pod_sets:
        given = [
            {"name": each.name, "count": each.count, "flavors": each.flavors}
            | {"resourceUsage": {name: spell(name, size) for name, size in each.requests.items()}}
            for each in change.pod_sets
        ]
        status["admission"] = {"clusterQueue": change.cluster_queue, "podSetAssignments": given}
    return status


def _conditions(change: Change, preemptor: str) -> Iterator[tuple[str, bool, str, str]]:
    if change.phase == "running":
        yield from ((kind, True, kind, "") for kind in ("QuotaReserved", "Admitted"))
        yield "Evicted", False, "QuotaReserved", ""
    elif change.phase == "evicting":
        cause = f" due to {_CAUSES[change.message]}" if change.message in _CAUSES else ""
        yield "Evicted", True, change.reason, f"Preempted to accommodate a workload (UID: {preemptor}){cause}"
    elif change.phase == "waiting":
        yield from ((kind, False, "Pending", "") for kind in ("QuotaReserved", "Admitted"))
    elif change.phase == "finished":
        yield "Finished", True, "Succeeded", ""
