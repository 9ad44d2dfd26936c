"""The pod that Argo's controller builds for a template (`workflowpod.go`)."""

from typing import Any

import msgspec
from msgspec.structs import replace

from scheduler_core.objects.argo import WORKFLOW_LABEL, Template, Workflow
from scheduler_core.objects.meta import Metadata
from scheduler_core.objects.nodes import ConfigData
from scheduler_core.objects.pods import Container, PodSpec, PodTemplate, Resources


def makes_pod(template: Template) -> bool:
    kinds = (template.container, template.script, template.container_set, template.resource, template.data)
    return any(kind is not None for kind in kinds)


def build_pod(workflow: Workflow, enclosing: Template, template: Template, config: ConfigData) -> PodTemplate:
    """A template's placement fields replace those of the dag or steps around it, and those the workflow's."""
    spec = workflow.spec
    executor = Container(resources=(config.executor or Container()).resources)
    if template.container_set is not None:
        containers = [replace(executor, name="wait"), *template.container_set.containers]
    elif main := template.container or template.script:
        defaults = (config.main_container or Container()).resources
        own = main.resources
        resources = Resources(requests=defaults.requests | own.requests, limits=defaults.limits | own.limits)
        containers = [replace(executor, name="wait"), replace(main, name="main", resources=resources)]
    else:
        containers = [replace(executor, name="main")]
    labels = spec.pod_metadata.labels | template.metadata.labels | {WORKFLOW_LABEL: workflow.metadata.name}
    return PodTemplate(
        metadata=Metadata(namespace=workflow.metadata.namespace, labels=labels),
        spec=PodSpec(
            init_containers=(replace(executor, name="init"), *template.init_containers),
            containers=(*containers, *template.sidecars),
            node_selector=template.node_selector or enclosing.node_selector or spec.node_selector,
            affinity=template.affinity or enclosing.affinity or spec.affinity,
            tolerations=template.tolerations or enclosing.tolerations or spec.tolerations,
            scheduler_name=template.scheduler_name or spec.scheduler_name,
            priority_class_name=template.priority_class_name or spec.pod_priority_class_name,
        ),
    )


def patched(spec: PodSpec, patch: str) -> PodSpec:
    """Apply a `podSpecPatch`, which reading has turned into JSON. Raises ValueError if it gives no pod."""
    try:
        merged = _merge(msgspec.json.decode(msgspec.json.encode(spec)), msgspec.json.decode(patch))
        return msgspec.convert(merged, PodSpec, strict=False)
    except msgspec.MsgspecError as error:
        raise ValueError(str(error)) from None


def _merge(base: Any, patch: Any, key: str = "") -> Any:
    """A strategic merge: maps by key, containers by name, and all else replaced."""
    if isinstance(base, dict) and isinstance(patch, dict):
        return base | {name: _merge(base.get(name), value, name) for name, value in patch.items()}
    if key in ("containers", "initContainers") and isinstance(patch, list):
        by_name = {container.get("name"): container for container in base or ()}
        for container in patch:
            name = container.get("name") if isinstance(container, dict) else None
            by_name[name] = _merge(by_name.get(name), container)
        return list(by_name.values())
    return patch
