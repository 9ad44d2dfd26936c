"""Redacting Argo's objects, whose strings hold references, conditions and patches.

A parameter is a name like any other, even if it is a number, unless its value flows into a place
that takes a number or one of the API's words: a quantity, a count, a sleep or an operator.
"""

import json
import re
from collections import defaultdict
from typing import Any

from msgspec.structs import replace

from scheduler_core.cluster import Cluster
from scheduler_core.intake.redaction.renaming import AMOUNT, Exceptions, Memory, Renamer
from scheduler_core.intake.schema.annotations import ANY, FieldType, fields_of, shape_of
from scheduler_core.nodes.argo.expressions import CONDITION_TAG, as_text
from scheduler_core.nodes.argo.library import Library, as_workflow
from scheduler_core.nodes.argo.plan import plan
from scheduler_core.objects import argo
from scheduler_core.objects.meta import Metadata
from scheduler_core.objects.pods import Container, PodSpec

_REFERENCES = re.compile(r"(\{\{.*?\}\})")
_SCOPE = re.compile(r"(?:workflow|inputs)\.parameters\.|item\.|(?:item|unknown|workflow\.(?:name|namespace|status))$")
_RESULTS = re.compile(r"(\.(?:Succeeded|Failed|Errored|Skipped|Omitted|Daemoned|AnySucceeded|AllFailed)\b)")
_VERBS = re.compile(r"(%0?[0-9]{0,2}[dxXo])")
_TERMS = re.compile(r"([^+]+)")
_UNIT = re.compile(r"[numkKMGTPE]i?|[shd]|infinity|(?:[0-9]{1,9}(?:h|ms|m|s))+")
_OUTCOMES = re.compile(r"(?:[0-9]{1,3}=[TF?]+ ?)*")
_ARGOS_CONTAINERS = ("main", "wait", "init")


class ArgoRenamer(Renamer):
    def __init__(self, memory: Memory, cluster: Cluster) -> None:
        super().__init__(memory)
        self._amounts: set[str] = set()  # The parameters, and the fields of items, whose numbers and words are kept.
        self._sources: dict[str, set[str]] = defaultdict(set)  # For each, those that its value refers to.
        self._pod_ids = _pod_ids(cluster)
        self._has_workflows = bool(cluster.all(argo.Workflow))

    def settle(self) -> None:
        waiting = list(self._amounts)
        while waiting:
            found = self._sources[waiting.pop()] - self._amounts
            self._amounts |= found
            waiting += found

    def exceptions(self, value: Any) -> Exceptions:
        yield from super().exceptions(value)
        if isinstance(value, argo.SchedulingFields):
            yield "pod_spec_patch", self._patch(value.pod_spec_patch)
            yield "scheduler_name", self._amount(value.scheduler_name)
            yield "active_deadline_seconds", self._amount(value.active_deadline_seconds)
        elif isinstance(value, argo.ArgoResource):
            yield "metadata", self._own_metadata(value)
        elif isinstance(value, Metadata):
            yield "annotations", self._annotations(value.annotations)
        elif isinstance(value, argo.Parameter):
            yield "value", self._data(value.value, value.name)
            yield "default", self._data(value.default, value.name)
        elif isinstance(value, argo.Task):
            yield "depends", self._around(_RESULTS, value.depends)
            yield "with_param", self._data(value.with_param, "item")
            yield "with_items", value.with_items and tuple(self._data(each, "item") for each in value.with_items)
        elif isinstance(value, argo.Sequence):
            yield from ((each, self._amount(getattr(value, each))) for each in ("count", "start", "end"))
            yield "format", self._around(_VERBS, value.format)
        elif isinstance(value, argo.Suspend):
            yield "duration", self._amount(value.duration)
        elif isinstance(value, argo.WorkflowStatus):
            steps = [argo.StepStatus(name=self.step(s.name), phase=self.word(s.phase)) for s in value.nodes.values()]
            yield "nodes", {step.name: step for step in steps}
            yield "phase", self.word(value.phase)
        elif isinstance(value, Container) and value.name in _ARGOS_CONTAINERS:
            yield "name", value.name

    def string(self, text: str, shape: FieldType) -> str:
        return self._amount(text) if "{{" in text and shape.role == "word" else super().string(text, shape)

    def name(self, text: str) -> str:
        parts = enumerate(_REFERENCES.split(text))
        return "".join(self._reference(part) if place % 2 else Renamer.name(self, part) for place, part in parts)

    def _reference(self, text: str) -> str:
        if CONDITION_TAG.fullmatch(text):
            return text
        path = text[2:-2].strip()
        scope = found[0] if (found := _SCOPE.match(path)) else ""
        return "{{" + scope + super().name(path.removeprefix(scope)) + "}}"

    def _around(self, kept: re.Pattern[str], text: str) -> str:
        return "".join(part if place % 2 else self.name(part) for place, part in enumerate(kept.split(text)))

    def _amount(self, value: Any) -> Any:
        """For a place that takes a number, a sum of durations or one of the API's words."""
        if not isinstance(value, str):
            return value
        self._amounts |= _referred_to(value)
        parts = enumerate(_REFERENCES.split(value))
        return "".join(self._reference(part) if place % 2 else _TERMS.sub(self._term, part) for place, part in parts)

    def _term(self, term: re.Match[str]) -> str:
        return term[0] if AMOUNT.fullmatch(term[0]) or _UNIT.fullmatch(term[0]) else self.word(term[0])

    def _data(self, value: Any, name: str) -> Any:
        """The value of that parameter or item. A list is one to fan out over, even as JSON in a string."""
        if isinstance(value, str) and value.lstrip().startswith("[") and isinstance(items := _parsed(value), list):
            return as_text(self._data(items, name))
        if isinstance(value, list):
            return [self._data(each, "item") for each in value]
        if isinstance(value, dict):
            return {self.name(key): self._data(each, f"item.{key}") for key, each in value.items()}
        if value is None:
            return None
        text = as_text(value)
        self._sources[name] |= _referred_to(text)
        alias = self.name(text)  # The first walk must learn its words, as it cannot yet tell whether they are kept.
        if name not in self._amounts:
            return alias
        self.memory.names.pop(text, None)
        return self._amount(text)

    def _patch(self, text: str) -> str:
        patch = _parsed(text)
        return as_text(self._raw(patch, shape_of(PodSpec))) if isinstance(patch, dict) else text and "{{unknown}}"

    def _raw(self, value: Any, shape: FieldType) -> Any:
        """Plain data in the form of a struct. What does not have that form is dropped."""
        if isinstance(value, dict) and shape.form == "struct":
            fields = fields_of(shape.annotation)
            kept = {key: self._raw(each, fields[key].shape) for key, each in value.items() if key in fields}
            is_argos = shape.annotation is Container and value.get("name") in _ARGOS_CONTAINERS
            return kept | {"name": value["name"]} if is_argos else kept
        if isinstance(value, dict) and shape.key and shape.key.role == "label":
            return self.value({key: as_text(each) for key, each in value.items()}, shape)
        if isinstance(value, dict) and shape.key:
            return {self.string(key, shape.key): self._raw(each, shape.item or ANY) for key, each in value.items()}
        if isinstance(value, list) and shape.form == "list":
            return [self._raw(each, shape.item or ANY) for each in value]
        if value is None or isinstance(value, dict | list):
            return None
        return (
            self._amount(value)
            if shape.form in ("quantity", "integer", "number", "flag")
            else self.string(as_text(value), shape)
        )

    def _own_metadata(self, item: argo.ArgoResource) -> Metadata:
        metadata: Metadata = self.struct(item.metadata)
        ids = self._pod_ids.get(id(item))
        # A template in `default` can be found from every namespace.
        is_shared = self._has_workflows and item.kind == "WorkflowTemplate" and item.metadata.namespace == "default"
        return replace(
            metadata,
            namespace="default" if is_shared else metadata.namespace,
            annotations=metadata.annotations | ({argo.POD_IDS: ids} if ids else {}),
        )

    def _annotations(self, given: dict[str, str]) -> dict[str, str]:
        kept = {argo.RUN_SECONDS: self._amount(given[argo.RUN_SECONDS])} if argo.RUN_SECONDS in given else {}
        outcomes = given.get(argo.CONDITIONS, "")
        return kept | {argo.CONDITIONS: outcomes} if outcomes and _OUTCOMES.fullmatch(outcomes) else kept


def _pod_ids(cluster: Cluster) -> dict[int, str]:
    """For each workflow, numbers that sort as its pods' own do. Those are hashes, which can confirm a guess."""
    applied = [event.apply for event in cluster.scenario.events if isinstance(event.apply, argo.ArgoResource)]
    library = Library([*applied, *cluster.objects])
    ranks = {}
    for item in library.submitted():
        ids = [str(step.pod_id) for step in plan(as_workflow(item), library).pods]
        places = {each: str(100_000 + place) for place, each in enumerate(sorted(ids))}
        ranks[id(item)] = " ".join(places[each] for each in ids)
    return ranks


def _referred_to(text: str) -> set[str]:
    return {each[2:-2].strip().rpartition("parameters.")[2] for each in _REFERENCES.findall(text)}


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None
