"""What to run on the real cluster to make a change, and objects written out for people."""

import json
import shlex
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from scheduler_core.analysis.experiments.edits import Identity, Path, Proposal, SetGate, SetQuota, Setting, value_at
from scheduler_core.analysis.experiments.forking import display_name
from scheduler_core.objects import to_document
from scheduler_core.objects.configuration import Configuration
from scheduler_core.objects.meta import Resource
from scheduler_core.objects.queues import ClusterQueue, Cohort
from scheduler_core.objects.workloads import Workload
from scheduler_core.text.wording import listed

_EDIT_CONFIGURATION = "kubectl -n kueue-system edit configmap kueue-manager-config"
_RESTART = "kubectl -n kueue-system rollout restart deployment/kueue-controller-manager"
_GATE_FLAG = "# If the Deployment passes --feature-gates, add it there instead: Kueue refuses to have both."


def summary_of(proposals: Sequence[Proposal], objects: Mapping[Identity, Resource]) -> str:
    """One sentence. A proposal with no summary of its own is worded from its settings."""
    clauses = []
    for proposal in proposals:
        settings = [(item, each) for item, group in _by_object(proposal, objects) for each in group]
        clauses += (
            [proposal.summary]
            if proposal.summary
            else [each.describe(item, display_name(item)) for item, each in settings]
        )
    first, *rest = (clause.removesuffix(".") for clause in clauses)
    return listed([first, *(clause[0].lower() + clause[1:] for clause in rest)]) + "."


def commands_for(proposals: Sequence[Proposal], objects: Mapping[Identity, Resource]) -> str:
    return "\n".join(
        each.command or "\n".join(command_for(item, group) for item, group in _by_object(each, objects))
        for each in proposals
    )


def _by_object(proposal: Proposal, objects: Mapping[Identity, Resource]) -> list[tuple[Resource, list[Setting]]]:
    groups: dict[Identity, list[Setting]] = {}
    for edit in proposal.edits:
        if isinstance(edit, Setting):
            groups.setdefault(edit.target, []).append(edit)
    return [(objects[target], group) for target, group in groups.items()]


def command_for(item: Resource, settings: Sequence[Setting]) -> str:
    """Settings of one object, as a single command. They must all be quotas, or all be something else."""
    if isinstance(item, Configuration):
        return _configuration_change(item, settings)
    if isinstance(settings[0], SetQuota):
        return _patch(item, "json", [step for each in settings for step in _quota_steps(item, each)])
    return _patch(item, "merge", _merged(item, settings))


def kubectl(verb: str, resource: str, name: str, namespace: str, *arguments: str) -> str:
    # As TYPE/NAME and --namespace=NAME, no name from a dump can pass for an option.
    scope = [f"--namespace={namespace}"] if namespace else []
    return shlex.join(["kubectl", verb, f"{resource}/{name}", *scope, *arguments])


def manifest(item: Resource) -> dict[str, Any]:
    """The object's document, without defaults but for the few that the API or a reader expects to see."""
    document = to_document(_with_shared_defaults(item))
    spec = document.get("spec", {})
    if isinstance(item, ClusterQueue | Cohort):
        for group in spec.get("resourceGroups", ()):
            for quota in (each for flavor in group.get("flavors", ()) for each in flavor.get("resources", ())):
                quota.setdefault("nominalQuota", 0)
    elif isinstance(item, Workload):
        if "podSets" in spec:
            spec["podSets"] = [{"name": "main", "count": 1, **each} for each in spec["podSets"]]
        admission = document.get("status", {}).get("admission", {})
        if "podSetAssignments" in admission:
            admission["podSetAssignments"] = [{"name": "main", **each} for each in admission["podSetAssignments"]]
    return document


def _with_shared_defaults(value: Any) -> Any:
    """The encoder leaves a field out only if it holds the very object that is its default."""
    if isinstance(value, tuple):
        return tuple(map(_with_shared_defaults, value))
    if not isinstance(value, msgspec.Struct):
        return value
    parts = {}
    for field in msgspec.structs.fields(value):
        part = getattr(value, field.name)
        parts[field.name] = field.default if part == field.default else _with_shared_defaults(part)
    return msgspec.structs.replace(value, **parts)


def _patch(item: Resource, style: str, patch: object) -> str:
    # Kubernetes has a Workload of its own, so that kind needs its group.
    resource = "workloads.kueue.x-k8s.io" if isinstance(item, Workload) else item.kind.lower()
    text = json.dumps(patch, separators=(",", ":"))
    return kubectl("patch", resource, item.metadata.name, item.metadata.namespace, f"--type={style}", "-p", text)


def _quota_steps(item: Resource, setting: Setting) -> list[dict[str, Any]]:
    """A JSON patch goes by position, so it first tests that the flavor and the resource are still there."""
    path, value = setting.path(item), setting.new_value(item)
    names: list[Path] = [(*path[:-3], "name"), (*path[:-1], "name")]
    tests = [{"op": "test", "path": _pointer(each), "value": value_at(item, each)} for each in names]
    change = {"op": "remove"} if value is None else {"op": "add", "value": value}
    return [*tests, {"op": change["op"], "path": _pointer(path)} | change]


def _merged(item: Resource, settings: Sequence[Setting]) -> dict[str, Any]:
    patch: dict[str, Any] = {}
    for setting in settings:
        *parents, leaf = map(_camel, setting.path(item))
        section = patch
        for name in parents:
            section = section.setdefault(name, {})
        section[leaf] = msgspec.json.decode(msgspec.json.encode(setting.new_value(item)))
    return patch


def _configuration_change(configuration: Configuration, settings: Sequence[Setting]) -> str:
    from scheduler_core.intake.writing import to_yaml  # Slow to import.

    lines = [_EDIT_CONFIGURATION]
    for section, value in _merged(configuration, settings).items():
        if value is None:
            lines.append(f"# In controller_manager_config.yaml, remove {section}.")
        else:
            lines.append("# In controller_manager_config.yaml, set:")
            lines += [f"#   {line}" for line in to_yaml([{section: value}]).splitlines()]
    if any(isinstance(each, SetGate) for each in settings):
        lines.append(_GATE_FLAG)
    return "\n".join([*lines, _RESTART])


def _pointer(path: Path) -> str:
    return "".join(f"/{_camel(step)}" for step in path)


def _camel(step: str | int) -> str:
    first, *rest = str(step).split("_")
    return first + "".join(word.capitalize() for word in rest)
