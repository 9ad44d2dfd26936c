"""Reading Argo's objects so that nothing which they run is kept.

Commands, sources and env values have no field in the structs. But parameters and items
feed them, and may be secrets too. So a value is kept only if it flows, through any
number of templates, into something that is kept: a fan-out, a placement field or the
length of a `sleep`. Of a `when`, only the outcomes are kept.
"""

import json
import re
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec.structs import replace

from scheduler_core.intake.files import yaml_reader
from scheduler_core.intake.schema.mismatches import in_our_words
from scheduler_core.nodes.argo.expressions import REFERENCE, as_text, condition_number, holds, step_path
from scheduler_core.nodes.argo.library import Library, as_workflow
from scheduler_core.nodes.argo.plan import plan
from scheduler_core.nodes.argo.sleeps import sleeps_of
from scheduler_core.objects.argo import CONDITIONS, POD_IDS, RUN_SECONDS, ArgoResource

Raw = dict[str, Any]

_PARAMETER = re.compile(r"""parameters(?:\.([\w-]+)|\[['"]([\w-]+)['"]\])|\b(item(?:\.[\w-]+)?)\b""")
# What is kept of a podSpecPatch. It is pruned as plain data, because any value in it may be a `{{parameter}}`.
_CONTAINER = {"name": None, "restartPolicy": None, "resources": None, "ports": None}
_PLACEMENT = "nodeSelector affinity tolerations topologySpreadConstraints schedulerName priorityClassName priority"
_PATCH = {
    **dict.fromkeys([*_PLACEMENT.split(), "runtimeClassName", "resources", "overhead"]),
    "containers": _CONTAINER,
    "initContainers": _CONTAINER,
}
_UNKNOWN = "{{unknown}}"


def read_argo(document: Raw, kind: type[ArgoResource]) -> ArgoResource:
    """The object with all its parameters, for `without_secrets`. Raises ValueError."""
    tidy = _tidied(document)
    tidy["kind"] = kind.__name__
    status = tidy.get("status")
    if isinstance(status, dict) and isinstance(nodes := status.get("nodes"), dict):
        # Of a step that was retried, the Retry node has the last word, and its name is the shorter.
        steps = [
            n for n in nodes.values() if isinstance(n, dict) and n.get("type", "Pod") in ("Pod", "Retry", "Suspend")
        ]
        steps.sort(key=lambda node: -len(str(node.get("name"))))
        phases = {step_path(str(node.get("name"))): node.get("phase", "") for node in steps}
        status["nodes"] = {name: {"name": name, "phase": phases[name]} for name in sorted(phases)}
    try:
        return msgspec.convert(tidy, kind)
    except msgspec.ValidationError as error:
        raise ValueError(in_our_words(error)) from None


def without_secrets(items: list[ArgoResource], existing: list[ArgoResource]) -> list[ArgoResource]:
    """Takes all the objects of an input at once, because one may pass a parameter to another."""
    library = Library([*existing, *items])
    documents: list[Raw] = [msgspec.json.decode(msgspec.json.encode(item)) for item in (*items, *existing)]
    uses = _Uses([document.get("spec", {}) for document in documents])
    kept = [msgspec.convert(document, type(item)) for item, document in zip(items, documents, strict=False)]
    submitted = library.submitted() if uses.lost_items or uses.lost_conditions else []
    return [
        _with_plan_noted(lean, item, library, uses.lost_items) if item in submitted else lean
        for item, lean in zip(items, kept, strict=True)
    ]


def _with_plan_noted(lean: ArgoResource, whole: ArgoResource, library: Library, lost_items: bool) -> ArgoResource:
    """With what can no longer be worked out from it."""
    planned = plan(as_workflow(whole), library)
    ids = " ".join(str(step.pod_id) for step in planned.pods) if lost_items else ""
    noted = {key: value for key, value in ((POD_IDS, ids), (CONDITIONS, planned.conditions)) if value}
    return replace(lean, metadata=replace(lean.metadata, annotations=lean.metadata.annotations | noted))


class _Uses:
    """Finds the parameters and items that matter, by name, and blanks the others in place."""

    def __init__(self, specs: list[Raw]) -> None:
        holders = [each for spec in specs for each in _mappings(spec)]
        parameters = [each for holder in holders for each in holder.get("parameters", ())]
        values = [(p, key, p.pop(key)) for p in parameters for key in ("value", "default") if key in p]
        lists = [(task, key, task.pop(key)) for task in holders for key in ("withItems", "withParam") if key in task]
        self.lost_conditions = False
        for task in (each for each in holders if "when" in each):
            self._blank_condition(task)
        self.needed = _names(json.dumps(specs))
        self.counted = _names(" ".join(value for _, key, value in lists if key == "withParam"))
        self.lost_items = False
        sizes = None
        while sizes != (sizes := (len(self.needed), len(self.counted))):
            self.needed |= _names(" ".join(as_text(self._list(value)) for _, _, value in lists)) - self.counted
            for names in (self.needed, self.counted):
                names |= _names(" ".join(as_text(value) for each, _, value in values if each["name"] in names))
            self.needed |= {name for name in self.counted if name.partition(".")[0] == "item"}
        self.lost_items = False
        for parameter, key, value in values:
            if parameter["name"] in self.needed:
                parameter[key] = value
            elif parameter["name"] in self.counted and (kept := self._list(value)) != _UNKNOWN:
                parameter[key] = kept
        for task, key, value in lists:
            task[key] = self._list(value)

    def _blank_condition(self, task: Raw) -> None:
        when = as_text(task["when"])
        self.lost_conditions = True
        verdict = holds(when)
        task["when"] = "{{when." + condition_number(when) + "}}" if verdict is None and when else verdict is not False

    def _list(self, value: Any) -> Any:
        """A list to fan out over, or its JSON, with only the fields of its items that matter."""
        if isinstance(value, list):
            kept = value if "item" in self.needed else [self._item(item) for item in value]
            self.lost_items |= kept != value
            return kept
        try:
            parsed = json.loads(value)
        except (ValueError, TypeError, RecursionError):
            parsed = None
        if isinstance(parsed, list):
            return as_text(self._list(parsed))
        plain = re.fullmatch(r"\s*\{\{[\w\s.-]*\}\}\s*", as_text(value))
        return value if plain else _UNKNOWN

    def _item(self, item: Any) -> Any:
        return {k: v for k, v in item.items() if f"item.{k}" in self.needed} if isinstance(item, dict) else ""


def _names(text: str) -> set[str]:
    references = REFERENCE.findall(text)
    return {"".join(found) for reference in references for found in _PARAMETER.findall(reference)}


def _mappings(value: Any) -> Iterator[Raw]:
    """The structs within a spec, leaving out the free-form data in it."""
    if isinstance(value, dict):
        yield value
        free = ("withItems", "parameters", "labels", "annotations", "nodeSelector", "matchLabels", "resources")
        yield from (each for key, inner in value.items() if key not in free for each in _mappings(inner))
    elif isinstance(value, list):
        yield from (each for inner in value for each in _mappings(inner))


def _tidied(value: Any, key: str = "") -> Any:
    """A copy without nulls and others' annotations, with patches pruned and sleeps noted."""
    if isinstance(value, list):
        return value if key == "withItems" else [_tidied(item) for item in value if item is not None]
    if key == "podSpecPatch":
        return _pruned_patch(value)
    if not isinstance(value, dict) or key in ("value", "default"):
        return value
    if key == "annotations":
        return {name: str(text) for name, text in value.items() if name in (RUN_SECONDS, POD_IDS, CONDITIONS)}
    tidy = {name: _tidied(inner, name) for name, inner in value.items() if inner is not None}
    if (seconds := sleeps_of(value.get("container") or value.get("script"))) and key != "templateDefaults":
        metadata = tidy.setdefault("metadata", {})
        if isinstance(metadata, dict) and isinstance(metadata.setdefault("annotations", {}), dict):
            metadata["annotations"].setdefault(RUN_SECONDS, seconds)
    return tidy


def _pruned_patch(patch: Any) -> str:
    """As JSON, with its references in strings."""
    references: list[str] = []

    def hide(found: re.Match[str]) -> str:
        references.append(found[0])
        return f"__reference{len(references) - 1}__"

    try:
        parsed = yaml_reader.load(REFERENCE.sub(hide, patch)) if isinstance(patch, str) else patch
    except ValueError:
        return _UNKNOWN
    if not isinstance(parsed, dict):
        return _UNKNOWN if parsed else ""
    text = as_text(_pruned(parsed, _PATCH))
    for index, reference in enumerate(references):
        text = text.replace(f"__reference{index}__", reference)
    return text


def _pruned(value: Any, fields: dict[str, Any] | None) -> Any:
    if fields is None:
        return value
    if isinstance(value, list):
        return [_pruned(item, fields) for item in value]
    return {k: _pruned(v, fields[k]) for k, v in value.items() if k in fields} if isinstance(value, dict) else {}
