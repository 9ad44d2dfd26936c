"""What to run on the real cluster to make a change. It follows from how each object differs from its original.

Names come from the user's files, so none may pass for an option or reach the shell: arguments
are quoted, an object is always TYPE/NAME, and a comment cannot hold a line break.
"""

import json
import shlex
from collections.abc import Iterable, Iterator
from functools import reduce
from itertools import takewhile
from operator import getitem
from typing import Any

import msgspec

from scheduler_core.analysis.experiments.edits import Path
from scheduler_core.analysis.inventory import job_name
from scheduler_core.cluster import Cluster
from scheduler_core.intake.commands import WORKLOADS
from scheduler_core.intake.writing import manifest, to_yaml
from scheduler_core.objects import Object
from scheduler_core.objects.argo import ArgoResource
from scheduler_core.objects.configuration import Configuration
from scheduler_core.objects.devices import ResourceClaimTemplate
from scheduler_core.objects.meta import Metadata
from scheduler_core.objects.nodes import ConfigMap, Deployment
from scheduler_core.objects.owners import manifest_of
from scheduler_core.objects.pods import Namespace, Pod
from scheduler_core.objects.queues import KueueResource
from scheduler_core.objects.workloads import Workload
from scheduler_core.text.wording import first_few, printable

Differences = dict[Path, Any]  # The new value of each field, by its path in the manifest. None removes it.
_LABELS = {"queueName": "kueue.x-k8s.io/queue-name", "priorityClassRef": "kueue.x-k8s.io/priority-class"}


def commands(cluster: Cluster, pairs: Iterable[tuple[Object | None, Object]]) -> str:
    """For each changed object, after its original if it has one."""
    return "\n".join(dict.fromkeys(line for old, new in pairs for line in _commands(cluster, old, new)))


def upgrade_steps(cluster: Cluster, release: str) -> str:
    """No one command is safe for every way of installing Kueue, so these are only named."""
    installation = cluster.installation
    how = {
        "helm": f"Upgrade Kueue's Helm release to chart version {release.removeprefix('v')}, with the same values.",
        "openshift": f"Upgrade the OpenShift operator to a version that ships Kueue {release} or later.",
        "": f"Apply the manifests of Kueue {release}. They overwrite the ConfigMap {installation.config_map} and the "
        "manager's flags, so carry your settings over.",
    }[installation.installer]
    return _comment(f"Read https://github.com/kubernetes-sigs/kueue/releases/tag/{release} first.", how)


def _commands(cluster: Cluster, old: Object | None, new: Object) -> Iterator[str]:
    if isinstance(new, Deployment):
        yield from _flags(old, new)
    elif isinstance(new, ConfigMap):
        yield from _priorities(new)
    elif old is None and isinstance(new, Workload):
        yield _comment(f"Make this change, and submit {job_name(new)} again.")
    elif old is None and not isinstance(new, Namespace):
        version = {"apiVersion": cluster.installation.api_version} if isinstance(new, KueueResource) else {}
        yield _applied(manifest(new) | version)
    else:
        changed = dict(_differences(old or Namespace(metadata=Metadata(name=new.key)), new, ()))
        if isinstance(new, Configuration):
            yield from _configuration(cluster, _whole_lists(new, changed))
        elif isinstance(new, Workload):
            yield from _workload(new, changed)
        elif isinstance(new, Pod):
            yield from _by_hand(manifest_of(new), new, changed, "spec.template." * bool(new.metadata.owner_references))
        elif isinstance(new, ArgoResource | ResourceClaimTemplate):
            yield from _by_hand(f"{new.kind} {new.key}", new, changed)
        else:
            yield from _patches(new.kind, new, changed)


def _differences(old: Any, new: Any, path: Path) -> Iterator[tuple[Path, Any]]:
    if old == new or path == ("status",):
        return
    if isinstance(old, msgspec.Struct) and type(new) is type(old):
        for field in msgspec.structs.fields(old):
            yield from _differences(getattr(old, field.name), getattr(new, field.name), (*path, field.encode_name))
    elif isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            yield from _differences(old.get(key), new.get(key), (*path, key))
    elif isinstance(old, tuple) and isinstance(new, tuple) and len(old) == len(new) and not isinstance(old[0], str):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from _differences(*pair, (*path, index))
    else:
        yield path, msgspec.json.decode(msgspec.json.encode(new))


def _whole_lists(item: Object, changed: Differences) -> Differences:
    """For a file that is edited by hand, where a list that changes is best shown whole."""
    whole, data = {}, msgspec.json.decode(msgspec.json.encode(item))
    for path, value in changed.items():
        to_list = tuple(takewhile(lambda step: not isinstance(step, int), path))
        whole[to_list] = value if to_list == path else reduce(getitem, to_list, data)
    return whole


def _patches(resource: str, item: Object, changed: Differences) -> Iterator[str]:
    """A JSON patch goes by position, so it first tests that each flavor and resource is still in its place."""
    in_lists = {path: value for path, value in changed.items() if any(isinstance(step, int) for step in path)}
    steps: list[dict[str, Any]] = []
    for path, value in in_lists.items():
        tests = ({"op": "test", "path": _pointer((*at, "name")), "value": name} for at, name in _names(item, path))
        steps += [each for each in tests if each not in steps]
        steps.append({"op": "remove" if value is None else "add", "path": _pointer(path)})
        steps[-1] |= {} if value is None else {"value": value}
    merged = _nested({path: value for path, value in changed.items() if path not in in_lists})
    for style, patch in (("merge", merged), ("json", steps)):
        if patch:
            yield _patch(resource, item.metadata.name, item.metadata.namespace, style, patch)


def _workload(workload: Workload, changed: Differences) -> Iterator[str]:
    """Kueue derives a Workload from its job and would undo an edit, so the job is changed wherever it is the source."""
    meta, spec = workload.metadata, workload.spec
    owner = " and ".join(f"{each.kind} {meta.namespace}/{each.name}" for each in meta.owner_references[:1])
    of_pods = {path: value for path, value in changed.items() if path[1] in ("podSets", "annotations")}
    yield from _by_hand(owner or f"Workload {workload.key}", workload, of_pods)
    values = {
        "queueName": spec.queue_name,
        "priorityClassRef": spec.priority_class_ref and spec.priority_class_ref.name,
    }
    derived = {path[1] for path in changed} & _LABELS.keys() if owner else set()
    for each in meta.owner_references if derived else ():
        resource = f"{each.kind}.{each.api_version.rpartition('/')[0]}".removesuffix(".")
        labels = {label: values[field] for field, label in _LABELS.items() if field in derived}
        yield _patch(resource, each.name, meta.namespace, "merge", {"metadata": {"labels": labels}})
    done = {"podSets", "annotations", *derived, *(["priority"] if "priorityClassRef" in derived else [])}
    rest = {path: value for path, value in changed.items() if path[1] not in done}
    yield from _patches(WORKLOADS, workload, rest)


def _by_hand(subject: str, item: Object, changed: Differences, within: str = "") -> Iterator[str]:
    """For what cannot be patched. The input lacks most of the manifest, so the fields are only named."""
    lines = []
    for path, value in changed.items():
        names = dict(_names(item, path))
        steps = (
            f"[{names.get(path[:end], step)}]" if isinstance(step, int) else f".{step}"
            for end, step in enumerate(path, 1)
        )
        field = "".join(steps)[1:].replace("spec.podSets", "podSet").replace(".template.spec.", ": ")
        lines.append(f"  {within}{field}: {'(remove it)' if value is None else json.dumps(value)}")
    if lines:
        yield _comment(f"Change this in the manifest of {subject}, and submit it again:", *first_few(lines))


def _configuration(cluster: Cluster, changed: Differences) -> Iterator[str]:
    installation, sections = cluster.installation, _nested(changed)
    if installation.installer == "openshift":
        yield _comment(
            "OpenShift's operator overwrites Kueue's ConfigMap, so this holds only if its Kueue object can say it too."
        )
    if installation.api_version.endswith("/v1beta1"):
        # In that version, these sections do nothing until they are enabled.
        for name in sections.keys() & {"fairSharing", "waitForPodsReady"}:
            sections[name] = {"enable": sections[name] is not None, **(sections[name] or {})}
    scope, deployment = f"--namespace={installation.namespace}", f"deployment/{installation.deployment}"
    source = cluster.configuration.feature_gates_from
    if source in ("flag", "helm") and (gates := sections.pop("featureGates", None)):
        # Kueue refuses to start with gates in both places.
        pairs = ",".join(f"{name}={json.dumps(on)}" for name, on in gates.items())
        yield shlex.join(["kubectl", "edit", deployment, scope])
        yield _comment(f"Add {pairs} to the --feature-gates argument of the manager.")
    if sections:
        yield shlex.join(["kubectl", "edit", f"configmap/{installation.config_map}", scope])
        text = to_yaml([sections]).splitlines()
        yield _comment("In controller_manager_config.yaml, set:", *(f"  {line}" for line in text))
        if "featureGates" in sections and not cluster.configuration.feature_gates:
            yield _comment(
                "If the Deployment passes --feature-gates, add it there instead: Kueue refuses to have both."
            )
        yield shlex.join(["kubectl", "rollout", "restart", deployment, scope])
    if installation.installer == "helm":
        yield _comment("Make the same change in the Helm release's values, or the next upgrade undoes it.")


def _flags(old: Object | None, new: Deployment) -> Iterator[str]:
    for program in new.spec.template.spec.containers:
        before = (old.flags(program.name) if isinstance(old, Deployment) else None) or {}
        flags = [
            f"--{name}={value}" for name, value in (new.flags(program.name) or {}).items() if before.get(name) != value
        ]
        yield _comment(f"Run {program.name} with {' '.join(flags)}")


def _priorities(config: ConfigMap) -> Iterator[str]:
    levels = {int(level): list(patterns) for level, patterns in (config.data.priorities or {}).items()}
    yield _comment(
        "The autoscaler reads this only with --expander=priority.",
        "The patterns are anchored, because a bare name also matches every group whose name contains it.",
    )
    metadata = {"name": config.metadata.name, "namespace": config.metadata.namespace}
    data = {"priorities": "".join(f"{level}: {json.dumps(patterns)}\n" for level, patterns in levels.items())}
    yield _applied({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data})


def _patch(resource: str, name: str, namespace: str, style: str, patch: object) -> str:
    scope = [f"--namespace={namespace}"] if namespace else []
    text = json.dumps(patch, separators=(",", ":"))
    return shlex.join(
        ["kubectl", "patch", f"{resource.lower().lstrip('-')}/{name}", *scope, f"--type={style}", "-p", text]
    )


def _applied(document: dict[str, Any]) -> str:
    """Every value is nested under a key, so no line of it can be the bare EOF."""
    return f"kubectl apply -f - <<'EOF'\n{to_yaml([document])}EOF"


def _comment(*lines: str) -> str:
    return "\n".join(f"# {printable(line)}" for line in lines)


def _names(item: Object, path: Path) -> Iterator[tuple[Path, str]]:
    """The named elements of lists on the way to a field."""
    value: Any = msgspec.to_builtins(item)
    for end, step in enumerate(path[:-1], 1):
        value = value[step] if isinstance(step, int) else value.get(step, {})
        if isinstance(step, int) and "name" in value:
            yield path[:end], value["name"]


def _nested(changed: Differences) -> dict[Any, Any]:
    whole: dict[Any, Any] = {}
    for (*parents, leaf), value in changed.items():
        section = whole
        for name in parents:
            section = section.setdefault(name, {})
        section[leaf] = value
    return whole


def _pointer(path: Path) -> str:
    return "".join(f"/{step}" for step in path)
