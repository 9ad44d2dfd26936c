"""Applies edits to a cluster, from its start or from one cycle.

A fork is an ordinary input. From the start, its objects are replaced. From a cycle, the same
objects are applied by Scenario events at that cycle's time, so the replay is the same up to
there, and Kueue's controllers react to the edit as they would in a live cluster.
"""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from scheduler_core.analysis.experiments.corrections import corrected
from scheduler_core.analysis.experiments.edits import (
    CONFIGURATION,
    ApplyYaml,
    CannotEdit,
    Edit,
    Fail,
    Finish,
    Identity,
    Replace,
    SetEvent,
    SetField,
    SetGate,
    SetRemedy,
    SetScenario,
    SetStrategies,
    SetTime,
    Setting,
    Submit,
    identity,
)
from scheduler_core.analysis.inventory import first_workloads, job_name
from scheduler_core.clock.agenda import start_of
from scheduler_core.cluster import Cluster
from scheduler_core.intake import read_edits, read_object
from scheduler_core.intake.schema import checking
from scheduler_core.intake.schema.spelling import did_you_mean
from scheduler_core.kueue.controller.arrivals import is_finished
from scheduler_core.kueue.gates import can_set_gate
from scheduler_core.kueue.releases import followed, with_release_of
from scheduler_core.kueue.settings import REMEDIES
from scheduler_core.kueue.versions import parse_version
from scheduler_core.objects import Object
from scheduler_core.objects.configuration import Configuration
from scheduler_core.objects.failures import node_failure
from scheduler_core.objects.meta import Resource
from scheduler_core.objects.pods import Node
from scheduler_core.objects.quantity import amount
from scheduler_core.objects.scenario import Event, ScenarioSpec
from scheduler_core.objects.times import format_time
from scheduler_core.objects.workloads import Workload
from scheduler_core.text.wording import amounts, counted, duration, listed
from scheduler_core.trace.assumptions import Assumption
from scheduler_core.trace.playhead import Playhead

NOT_KUEUE = "not Kueue's behaviour"
_NAME = re.compile(r"[a-z0-9]([-a-z0-9.]*[a-z0-9])?")
# Events hold whole objects, and remedies must be marked as such, so each has an edit of its own.
SCENARIO_FIELDS = {each.encode_name: each.name for each in msgspec.structs.fields(ScenarioSpec)}
del SCENARIO_FIELDS["events"], SCENARIO_FIELDS["remedies"]


class Fork(NamedTuple):
    cluster: Cluster
    changes: list[str]  # A sentence for each edit.


def fork(cluster: Cluster, edits: tuple[Edit, ...], playhead: Playhead | None = None) -> Fork:
    """`playhead` is the state in which the first cycle to change begins. Raises CannotEdit or intake's Refused."""
    if playhead is None:
        cluster = corrected(cluster, (item for edit in edits if isinstance(edit, Replace) for item in edit.objects))
    draft = _Draft(cluster, playhead)
    changes = [draft.apply(edit) for edit in edits]
    return Fork(draft.cluster(), changes)


def with_objects(cluster: Cluster, objects: Iterable[Object]) -> Cluster:
    """What replacing these objects in the dump gives."""
    cluster = corrected(cluster, given := list(objects))
    return replace(cluster, objects=tuple({identity(each): each for each in (*cluster.objects, *given)}.values()))


def as_edited(cluster: Cluster) -> Cluster:
    """With the edits of forks from a cycle among its objects, as the form shows it. It is not for replaying."""
    edited = [each.apply for each in cluster.scenario.events if each.what_if and each.apply is not None]
    rest = tuple(each for each in cluster.scenario.events if not (each.what_if and each.apply is not None))
    return replace(with_objects(cluster, edited), scenario=replace(cluster.scenario, events=rest))


def display_name(item: Resource) -> str:
    return job_name(item) if isinstance(item, Workload) else f"{item.kind} {item.key}".strip()


def find_workload(cluster: Cluster, name: str) -> Workload:
    """By its key or its Job's name, with or without the namespace."""
    workloads = first_workloads(cluster)
    if name in workloads:
        return workloads[name]
    names = {key: job_name(item) for key, item in workloads.items()}
    found = sorted(key for key, job in names.items() if name in (job, job.partition("/")[2], key.partition("/")[2]))
    if len(found) > 1:
        raise CannotEdit(f"{name} could be {listed(found)}. Name one of them.")
    if not found:
        raise CannotEdit(f"There is no workload named {name!r}.{did_you_mean(name, list(names.values()))}")
    return workloads[found[0]]


class _Draft:
    def __init__(self, cluster: Cluster, playhead: Playhead | None) -> None:
        self._original = cluster
        self._playhead = playhead
        self._at = 0 if playhead is None else int(playhead.at) if playhead.at % 1 == 0 else playhead.at
        self._objects = {identity(item): item for item in cluster.objects}
        self._scenario = cluster.scenario
        self._events = list(cluster.scenario.events)
        self._landed = list(playhead.applied) if playhead else []
        self._added: list[Event] = []
        self._said = list(cluster.reading.assumptions)

    def cluster(self) -> Cluster:
        original = self._original
        forked = replace(
            original,
            objects=tuple(self._objects.values()),
            scenario=replace(self._scenario, events=(*self._events, *self._added)),
            reading=replace(original.reading, assumptions=tuple(self._said)),
        )
        if forked.scenario.start is None and start_of(forked) != (start := start_of(original)):
            # A newly dated object would otherwise move the whole clock.
            return replace(forked, scenario=replace(forked.scenario, start=format_time(start)))
        return forked

    def apply(self, edit: Edit) -> str:
        if isinstance(edit, Setting):
            return self._set(edit)
        if isinstance(edit, Replace):
            if edit.events is not None:
                self._set_events(edit.events)
            if edit.release is not None:
                self._scenario = replace(self._scenario, kueue_version=edit.release)
            return self._put_all(list(edit.objects), inflight=False, label=edit.label)
        if isinstance(edit, ApplyYaml):
            return self._apply_yaml(edit)
        if isinstance(edit, Submit):
            return self._submit(edit)
        if isinstance(edit, Finish):
            return self._finish(edit)
        if isinstance(edit, Fail):
            lasting = "" if edit.seconds is None else f" for {duration(edit.seconds)}"
            return (self._fail_node(edit) if edit.of == "node" else self._fail_pod(edit)) + lasting
        # The Scenario has no notion of time for the rest.
        throughout = "" if self._playhead is None else ", from the start"
        if isinstance(edit, SetScenario):
            return self._set_scenario(edit) + throughout
        if isinstance(edit, SetTime):
            return self._set_time(edit) + throughout
        if isinstance(edit, SetRemedy):
            return self._set_remedy(edit) + throughout
        return self._set_event(edit) + throughout

    def _current(self, target: Identity) -> Object | None:
        """The object as it stands at the fork."""
        for event in reversed([*(self._events[index] for index in self._landed), *self._added]):
            if event.apply is not None and identity(event.apply) == target:
                return event.apply
        return self._objects.get(target, Configuration() if target == CONFIGURATION else None)

    def _coming(self, target: Identity) -> dict[int, Object]:
        """The versions of it that the Scenario applies after the fork, by the event's index."""
        landed = set(self._landed)
        return {
            index: event.apply
            for index, event in enumerate(self._events)
            if index not in landed and event.apply is not None and identity(event.apply) == target
        }

    def _set(self, edit: Setting) -> str:
        if isinstance(edit, SetField) and edit.kind == "Workload":
            edit = replace(edit, key=find_workload(self.cluster(), edit.key).key)
        if isinstance(edit, SetGate) and not can_set_gate(release := followed(self.cluster()).release, edit.name):
            raise CannotEdit(f"Kueue {release.name} has no feature gate named {edit.name!r} that can be set.")
        item, coming = self._current(edit.target), self._coming(edit.target)
        first = item or next(iter(coming.values()), None)
        if first is None:
            kind, key = edit.target
            others = [name for each, name in self._objects if each == kind]
            raise CannotEdit(f"There is no {kind} named {key!r}.{did_you_mean(key, others)}")
        inherited = [version for index, version in coming.items() if self._events[index].what_if]
        shown = inherited[-1] if inherited else first  # The form showed this one.
        sentence, old = edit.describe(shown, display_name(shown)), edit.old_value(first)
        if isinstance(edit, SetStrategies) and bool(edit.value) != bool(old):
            self._note_fair_sharing(bool(edit.value))
        if item is not None:
            self._put(edit.applied_to(item), inflight=False)
        # A later event replaces the whole object. It must not undo the edit, unless it is the input's
        # own and about the same field.
        for index, version in coming.items():
            try:
                if self._events[index].what_if or edit.old_value(version) == old:
                    self._events[index] = replace(self._events[index], apply=edit.applied_to(version))
            except CannotEdit:
                continue  # That version has no such quota.
        return sentence

    def _note_fair_sharing(self, on: bool) -> None:
        text = f"Fair sharing was switched {'on' if on else 'off'} in a what-if."
        if self._original.reading.configuration == "assumed":
            self._assume(
                "no-configuration", f"The input has no Kueue Configuration, so the defaults were assumed. {text}"
            )
        else:
            self._assume("fair-sharing-switched", text)

    def _assume(self, kind: str, text: str) -> None:
        """In place of the assumption of that kind, which no longer holds."""
        self._said = [*(each for each in self._said if each.kind != kind), Assumption(kind, text)]

    def _put(self, item: Object, inflight: bool) -> None:
        known = self._current(identity(item))
        is_due_later = isinstance(item, Workload) and self._scenario.submit_at.get(item.key, -1) > self._at
        is_submission = isinstance(item, Workload) and known is None and item.metadata.creation_timestamp is None
        if is_due_later or not (self._playhead or inflight or is_submission):
            self._objects[identity(item)] = item
            return
        is_gone = self._playhead is not None and item.key not in self._playhead.workloads
        if isinstance(known, Workload) and is_gone and identity(item) in self._in_replay():
            raise CannotEdit(f"{job_name(known)} is over by then. Fork from an earlier cycle to change it.")
        # One event for each object, so that Kueue never sees half of a change.
        self._added = [each for each in self._added if each.apply is None or identity(each.apply) != identity(item)]
        self._added.append(Event(at=self._at, apply=item, inflight=inflight, what_if=True))

    def _in_replay(self) -> set[Identity]:
        applied = (self._events[index].apply for index in self._landed)
        return {*self._objects, *(identity(item) for item in applied if item is not None)}

    def _put_all(self, objects: list[Object], inflight: bool, label: str = "") -> str:
        edited = [display_name(item) for item in objects if self._current(identity(item)) is not None]
        added = [display_name(item) for item in objects if self._current(identity(item)) is None]
        for item in objects:
            self._put(item, inflight)
            for index in self._coming(identity(item)):
                if self._events[index].what_if:
                    self._events[index] = replace(self._events[index], apply=item)
        parts = [f"{verb} {listed(names)}" for verb, names in (("edit", edited), ("add", added)) if names]
        sentence = ", and ".join(parts) + (", in flight" if inflight else "")
        return label or sentence[:1].upper() + sentence[1:]

    def _apply_yaml(self, edit: ApplyYaml) -> str:
        read = read_edits(edit.text, self.cluster(), "The YAML")
        self._said += read.assumptions
        sentences = []
        if read.scenario is not None:
            self._set_events(read.scenario.events)
            submit_at = read.scenario.submit_at or self._scenario.submit_at
            self._scenario = with_release_of(self._scenario, replace(read.scenario, submit_at=submit_at))
            sentences.append("Edit the Scenario")
        if read.objects:
            sentences.append(self._put_all(read.objects, edit.inflight))
        return ". ".join(sentences)

    def _set_events(self, events: Iterable[Event]) -> None:
        if self._playhead is not None:
            raise CannotEdit("A Scenario covers the whole replay. Fork from the start to edit it.")
        self._events = list(events)

    def _submit(self, edit: Submit) -> str:
        namespace, _, queue = edit.queue.partition("/")
        key = f"{namespace}/{edit.name}"
        if not _NAME.fullmatch(edit.name):
            raise CannotEdit(f"The job's name must be lower-case letters, digits, - and ., not {edit.name!r}.")
        if self._current(("LocalQueue", edit.queue)) is None:
            raise CannotEdit(f"There is no LocalQueue named {edit.queue!r}. Give it as namespace/name.")
        if self._current(("Workload", key)) is not None or self._coming(("Workload", key)):
            raise CannotEdit(f"There is a workload named {key} already.")
        if not edit.requests or edit.pods < 1:
            raise CannotEdit("The job needs at least one pod, which requests something.")
        pod = {"containers": [{"name": "main", "resources": {"requests": edit.requests}}]}
        pod_set = {"name": "main", "count": edit.pods, "template": {"spec": pod}}
        document = {
            "apiVersion": Workload.API_VERSION,
            "kind": "Workload",
            "metadata": {"name": edit.name, "namespace": namespace},
            "spec": {"queueName": queue, "priority": edit.priority, "podSets": [pod_set]},
        }
        self._put(read_object(document, "The job"), inflight=False)
        if edit.run_seconds is not None:
            self._scenario = replace(self._scenario, run_seconds=self._scenario.run_seconds | {key: edit.run_seconds})
        needs = amounts({name: amount(name, size) * edit.pods for name, size in edit.requests.items()})
        return f"Submit {key}: {needs} in {counted(edit.pods, 'pod')}, priority {edit.priority}"

    def _finish(self, edit: Finish) -> str:
        workload, playhead = find_workload(self.cluster(), edit.workload), self._playhead
        if playhead is not None:
            exists = workload.key in playhead.workloads
        else:
            is_there = self._current(identity(workload)) is not None and not is_finished(workload)
            exists = is_there and not self._scenario.submit_at.get(workload.key)
        if not exists and edit.at is None:
            raise CannotEdit(f"{job_name(workload)} neither runs nor waits at that moment. Fork from another cycle.")
        self._added.append(Event(at=max(self._at, edit.at or 0), finish=workload.key))
        return f"Finish {job_name(workload)}"

    def _fail_node(self, edit: Fail) -> str:
        node = self._current(("Node", edit.name))
        if not isinstance(node, Node):
            others = [name for kind, name in self._objects if kind == "Node"]
            raise CannotEdit(f"There is no Node named {edit.name!r}.{did_you_mean(edit.name, others)}")
        self._added += node_failure(node, self._at, edit.seconds)
        return f"Fail the node {node.key}"

    def _fail_pod(self, edit: Fail) -> str:
        workload = find_workload(self.cluster(), edit.name)
        if self._playhead is None:
            is_running = workload.status.admission is not None and not is_finished(workload)
        else:
            is_running = getattr(self._playhead.workloads.get(workload.key), "phase", "") == "running"
        if not is_running:
            raise CannotEdit(f"{job_name(workload)} does not run at that moment. Fork from a cycle in which it does.")
        self._added.append(Event(at=self._at, fail_pod=workload.key, seconds=edit.seconds))
        return f"Fail a pod of {job_name(workload)}"

    def _set_scenario(self, edit: SetScenario) -> str:
        if unknown := sorted(edit.fields.keys() - SCENARIO_FIELDS.keys()):
            raise CannotEdit(f"{unknown[0]!r} is no Scenario field that can be set. Edit its YAML instead.")
        try:
            given = checking.decode(edit.fields, ScenarioSpec)
            if given.kueue_version is not None:
                given = replace(given, kueue_version=parse_version(given.kueue_version).name)
        except ValueError as error:
            raise CannotEdit(f"The Scenario: {error}") from None
        names = [SCENARIO_FIELDS[field] for field in edit.fields]
        self._scenario = replace(self._scenario, **{name: getattr(given, name) for name in names})
        return edit.label or "Set " + listed(f"{name} to {_spelt(value)}" for name, value in edit.fields.items())

    def _set_time(self, edit: SetTime) -> str:
        is_template = edit.field == "templateSeconds"
        workload = None if is_template else find_workload(self.cluster(), edit.key)
        key, name = (workload.key, job_name(workload)) if workload else (edit.key, f"the template {edit.key}")
        times = getattr(self._scenario, SCENARIO_FIELDS[edit.field]) | {key: edit.value}
        self._set_scenario(SetScenario({edit.field: {each: at for each, at in times.items() if at is not None}}))
        if edit.field != "submitAt":
            return f"Drop the run time of {name}" if edit.value is None else f"Run {name} for {edit.value:,} s"
        self._assume("submission-order", "Manifests were submitted at the times that a what-if set.")
        return f"Submit {name} at {edit.value or 0:,} s"

    def _set_remedy(self, edit: SetRemedy) -> str:
        if edit.name not in REMEDIES:
            raise CannotEdit(f"There is no engine fix named {edit.name!r}. There are {listed(REMEDIES)}.")
        others = tuple(name for name in self._scenario.remedies if name != edit.name)
        self._scenario = replace(self._scenario, remedies=(*others, edit.name) if edit.value else others)
        return f"{REMEDIES[edit.name]} ({NOT_KUEUE})" if edit.value else f"Turn off the engine fix {edit.name}"

    def _set_event(self, edit: SetEvent) -> str:
        if edit.index >= len(self._events):
            raise CannotEdit(f"The Scenario has no event {edit.index + 1}.")
        self._events[edit.index] = edit.event
        return edit.label or f"Replace event {edit.index + 1} of the Scenario"


def _spelt(value: Any) -> str:
    return "its default" if value is None else value if isinstance(value, str) else msgspec.json.encode(value).decode()
