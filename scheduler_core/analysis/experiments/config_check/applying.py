"""Applies a folder of configuration to a dump, as a GitOps tool that prunes would apply it to the cluster."""

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from msgspec.structs import replace

from scheduler_core.analysis.experiments.config_check.fields import differences
from scheduler_core.analysis.experiments.edits import Identity, identity
from scheduler_core.analysis.findings.absences import CONFIGURATION_APPLIED
from scheduler_core.clock.agenda import start_of
from scheduler_core.cluster import Cluster
from scheduler_core.kueue.controller.arrivals import is_finished
from scheduler_core.kueue.releases import followed, with_detected_version, with_given_version
from scheduler_core.objects import Object
from scheduler_core.objects.configuration import Configuration
from scheduler_core.objects.meta import STAND_IN
from scheduler_core.objects.pods import Namespace, PriorityClass
from scheduler_core.objects.queues import ClusterQueue, ResourceFlavor, WorkloadPriorityClass
from scheduler_core.objects.scenario import Event, ScenarioSpec
from scheduler_core.objects.times import format_time
from scheduler_core.objects.workloads import Workload
from scheduler_core.text.wording import counted, listed
from scheduler_core.trace.assumptions import Assumption
from scheduler_core.trace.frames import Record

# What runs in a cluster, or is reported by it, and so is no part of its configuration.
_STATE = ("Workload", "Pod", "Node", "ResourceSlice", "ResourceClaim", "Workflow", "PersistentVolume")
# These kinds hold much else than scheduling, so a folder that has some of them is not the list of all.
_NEVER_PRUNED = ("Configuration", "ConfigMap", "Deployment", "DaemonSet", "PersistentVolumeClaim")
_NAME_LABEL = "kubernetes.io/metadata.name"


class ObjectChange(Record, frozen=True, omit_defaults=False):
    object: str  # As `Kind/key`. The Configuration and the release of `Kueue` have no key.
    action: Literal["created", "edited", "deleted"]
    fields: list[str] = []


class Applied(NamedTuple):
    before: Cluster
    after: Cluster
    changes: list[ObjectChange]
    notes: list[str]


def apply_folder(dump: Cluster, folder: Cluster, is_whole: bool = True) -> Applied:
    """A release that was given for the dump holds on both sides.

    Unless it `is_whole`, the folder holds only changes: nothing is deleted, and it may bring nodes.
    """
    before, skipped = replace(dump, history=None), _STATE if is_whole else ("Workload",)
    if folder.installation.release and (is_whole or followed(before).source == "assumed"):
        before = with_detected_version(before, folder.installation.release)
    live = {identity(item): item for item in before.objects}
    wanted = {identity(item): item for item in _wanted(before, folder, skipped)}
    selected = _selected_labels([*live.values(), *wanted.values()])
    changes, edited = list[ObjectChange](), dict[Identity, Object]()
    for name, item in wanted.items():
        old = live.get(name)
        fields = [] if old is None else _edited_fields(old, item, selected)
        if old is None and isinstance(item, Configuration):
            fields = differences(Configuration(), item)
        if fields or (old is None and not isinstance(item, Configuration)):
            changes.append(ObjectChange(_label(name), "edited" if fields else "created", fields))
            edited[name] = item if old is None else _as_edit_of(old, item)
    kinds = {kind for kind, _ in wanted}.difference(_NEVER_PRUNED) if is_whole else set()
    gone = [
        name for name, item in live.items() if name[0] in kinds and name not in wanted and _is_kept_in_git(item, dump)
    ]
    changes += [ObjectChange(_label(name), "deleted") for name in gone]
    after = _changed(before, live, edited, gone)
    release = followed(before)
    if folder.installation.release and release.source == "detected":
        upgraded = with_given_version(after, folder.installation.release)
        if (version := followed(upgraded).version.name) != release.version.name:
            changes.append(ObjectChange("Kueue", "edited", [f"release: {release.version.name} to {version}"]))
            after = upgraded
    changes.sort(key=lambda change: (change.action != "deleted", change.object))
    return Applied(
        before, after, changes, [*(_strangers(folder, live) if is_whole else ()), *_notes(dump, folder, skipped)]
    )


def _label(name: Identity) -> str:
    return "/".join(filter(None, name))


def _wanted(dump: Cluster, folder: Cluster, skipped: tuple[str, ...]) -> Iterator[Object]:
    for item in folder.objects:
        if isinstance(item, Configuration):
            yield _configuration(dump, folder)
        elif item.kind not in skipped and STAND_IN not in item.metadata.annotations:
            yield item


def _configuration(dump: Cluster, folder: Cluster) -> Configuration:
    """Gates on the manager's command line stay, unless the folder has what sets them."""
    old, new = dump.configuration, folder.configuration
    if folder.reading.configuration == "assumed":
        return replace(old, feature_gates=new.feature_gates) if new.feature_gates_from else old
    if old.feature_gates_from and not (new.feature_gates_from or folder.installation.installer == "helm"):
        return replace(new, feature_gates=old.feature_gates | new.feature_gates)
    return new


def _selected_labels(objects: list[Object]) -> set[str]:
    """The labels of a Namespace that Kueue looks at."""
    selectors = [item.spec.namespace_selector for item in objects if isinstance(item, ClusterQueue)]
    selectors += [item.managed_jobs_namespace_selector for item in objects if isinstance(item, Configuration)]
    keys = [(*each.match_labels, *(rule.key for rule in each.match_expressions)) for each in selectors if each]
    return {key for some in keys for key in some} - {_NAME_LABEL}


def _edited_fields(old: Object, new: Object, selected: set[str]) -> list[str]:
    if not isinstance(new, Namespace):
        return differences(old, new)
    labels = ({key: value for key, value in side.metadata.labels.items() if key in selected} for side in (old, new))
    return [f"metadata.labels.{each}" for each in differences(*labels)]


def _as_edit_of(old: Object, new: Object) -> Object:
    """An edit leaves the object's status, and what the API server wrote in its metadata."""
    kept: dict[str, Any] = {"metadata": replace(old.metadata, labels=new.metadata.labels)}
    if old.kind not in _STATE and (status := getattr(old, "status", None)) is not None:
        kept["status"] = status
    return replace(new, **kept)


def _is_kept_in_git(item: Object, dump: Cluster) -> bool:
    name = item.metadata.name
    if isinstance(item, Namespace):
        return name not in ("default", dump.installation.namespace) and not name.startswith(("kube-", "openshift"))
    is_built_in = isinstance(item, PriorityClass) and name.startswith("system-")
    return not is_built_in and item.metadata.deletion_timestamp is None


def _changed(
    before: Cluster, live: dict[Identity, Object], edited: dict[Identity, Object], gone: list[Identity]
) -> Cluster:
    start = format_time(start_of(before))
    # Kueue passes a class's new value on to its workloads when it sees the edit.
    events = [Event(apply=item) for name, item in edited.items() if isinstance(item, WorkloadPriorityClass)]
    objects = live | {name: item for name, item in edited.items() if not isinstance(item, WorkloadPriorityClass)}
    # Each kind is held back by those before it.
    for kind in ("ClusterQueue", "ResourceFlavor", "AdmissionCheck", "Topology"):
        in_use = set(_in_use(list(objects.values())))
        for name in (name for name in gone if name[0] == kind):
            item = objects.pop(name)
            if name in in_use:
                objects[name] = replace(item, metadata=replace(item.metadata, deletion_timestamp=start))
    dropped = {name for name in gone if name in objects and objects[name].metadata.deletion_timestamp is None}
    emptied = {key for kind, key in dropped if kind == "Namespace"}
    kept = [item for name, item in objects.items() if name not in dropped and item.metadata.namespace not in emptied]
    said = Assumption(CONFIGURATION_APPLIED, "The folder's objects replace the dump's at the start.")
    return replace(
        before,
        objects=tuple(kept),
        scenario=replace(before.scenario, start=start, events=(*events, *before.scenario.events)),
        reading=replace(before.reading, assumptions=(*before.reading.assumptions, said)),
    )


def _in_use(objects: list[Object]) -> Iterator[Identity]:
    """What Kueue's finalizer, resource-in-use, keeps from being deleted."""
    for item in objects:
        if isinstance(item, Workload) and item.status.admission and not is_finished(item):
            yield "ClusterQueue", item.status.admission.cluster_queue
        elif isinstance(item, ClusterQueue):
            yield from (("ResourceFlavor", name) for name in item.spec.flavor_names)
            yield from (("AdmissionCheck", each.name) for each in item.spec.admission_checks_strategy.admission_checks)
        elif isinstance(item, ResourceFlavor) and item.spec.topology_name:
            yield "Topology", item.spec.topology_name


def _strangers(folder: Cluster, live: dict[Identity, Object]) -> Iterator[str]:
    if folder.all(ClusterQueue) and not any(identity(each) in live for each in folder.all(ClusterQueue)):
        yield "None of the folder's ClusterQueues is in the dump. Is the dump redacted, or of another cluster?"


def _notes(dump: Cluster, folder: Cluster, skipped: tuple[str, ...]) -> Iterator[str]:
    if dump.reading.configuration == "assumed" and folder.reading.configuration != "assumed":
        yield "The dump lacks Kueue's Configuration, so the folder's is compared with an assumed one."
    state = [kind for kind in skipped if any(item.kind == kind for item in folder.objects)]
    left_out = [counted(sum(item.kind == kind for item in folder.objects), kind) for kind in state]
    if replace(folder.scenario, submit_at={}, kueue_version=None) != ScenarioSpec():
        left_out.append("its Scenario")
    if left_out:
        yield f"Only the folder's configuration is applied. That leaves out {listed(left_out)}."
