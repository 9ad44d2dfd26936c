"""Turning the raw documents of the node layer's kinds into stripped objects."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import replace

from scheduler_core.cluster import Notice
from scheduler_core.intake.documents import dig
from scheduler_core.intake.files import yaml_reader
from scheduler_core.intake.kinds import priority_expander
from scheduler_core.intake.kinds.manager import flag
from scheduler_core.intake.kinds.node_settings import (
    config_data,
    config_keys,
    containers_by_program,
    programs,
    scheduler_config_in,
)
from scheduler_core.intake.schema.checking import decode
from scheduler_core.objects import nodes
from scheduler_core.objects.argo import ArgoResource, ClusterWorkflowTemplate, Workflow, WorkflowTemplate
from scheduler_core.objects.meta import Resource
from scheduler_core.objects.nodes import CAPI_CAPACITY, CAPI_SIZE, MachineGroup
from scheduler_core.objects.quantity import parse_quantity
from scheduler_core.objects.volumes import PersistentVolume, PersistentVolumeClaim, StorageClass
from scheduler_core.trace.assumptions import Assumption

Raw = dict[str, Any]

_STRUCTS: dict[str, type[Resource]] = {
    struct.__name__: struct
    for struct in (
        *(nodes.KubeSchedulerConfiguration, nodes.ConfigMap, nodes.Deployment, nodes.DaemonSet, nodes.NodeShard),
        *(nodes.NodePool, nodes.MachineDeployment, nodes.MachineSet, nodes.MachinePool),
        *(Workflow, WorkflowTemplate, ClusterWorkflowTemplate),
        *(PersistentVolume, PersistentVolumeClaim, StorageClass),
    )
}
_VOLCANO_BATCH = ("Queue", "PodGroup", "Job")
_CLUSTER_SCOPED = (
    "KubeSchedulerConfiguration",
    "NodeShard",
    "NodePool",
    "ClusterWorkflowTemplate",
    "PersistentVolume",
    "StorageClass",
)
KINDS = frozenset([*_STRUCTS, *_VOLCANO_BATCH])


@dataclass
class Read:
    objects: list[Resource] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)
    assumptions: list[Assumption] = field(default_factory=list)
    problems: list[tuple[int, str]] = field(default_factory=list)  # A document's index, and what is wrong with it.


def claims(document: Raw) -> bool:
    kind, group = document.get("kind"), str(document.get("apiVersion") or "").rpartition("/")[0]
    if kind is None:
        return bool(dig(document, "spec", "templates") and dig(document, "spec", "entrypoint"))
    if kind in _VOLCANO_BATCH:
        return group.endswith("volcano.sh")
    if kind == "CronWorkflow":  # In a cluster, its runs are Workflows of their own.
        return not dig(document, "metadata", "uid") and isinstance(dig(document, "spec", "workflowSpec"), dict)
    if kind == "ConfigMap":
        return bool(
            priority_expander.is_meant_as_one(document) or config_keys(document) or scheduler_config_in(document)
        )
    if kind == "Deployment":
        return bool(programs(document))
    # Other vendors have kinds of the same names.
    return kind in KINDS and group in ("", _STRUCTS[kind].API_VERSION.rpartition("/")[0])


def read_documents(documents: list[Raw], existing: Iterable[Resource] = ()) -> Read:
    """Takes all the claimed documents at once, and the objects that they join, because Argo's refer to each other."""
    read = Read()
    batch: Counter[str] = Counter()
    for index, document in enumerate(documents):
        if document.get("kind") in _VOLCANO_BATCH:
            batch[document["kind"]] += 1
            continue
        try:
            if not priority_expander.is_meant_as_one(document):
                read.objects.append(_named(_read(document, read), read))
            elif config_map := _priorities(document, documents, read):
                read.objects.append(_named(config_map, read))
        except ValueError as error:
            read.problems.append((index, str(error)))
    if batch:
        counts = ", ".join(f"{count} {kind}{'s' * (count > 1)}" for kind, count in sorted(batch.items()))
        summary = f"Volcano's batch scheduler is not modelled, so its objects play no part in the replay: {counts}."
        read.notices.append(Notice(kind="not-modelled", topic="volcano-batch", summary=summary))
    if workflows := [item for item in read.objects if isinstance(item, ArgoResource)]:
        from scheduler_core.intake.kinds.argo import without_secrets

        lean = iter(without_secrets(workflows, [item for item in existing if isinstance(item, ArgoResource)]))
        read.objects = [next(lean) if isinstance(item, ArgoResource) else item for item in read.objects]
    return read


def _read(document: Raw, read: Read) -> Resource:
    if document.get("kind") == "CronWorkflow":
        read.assumptions.append(
            Assumption("cron-workflow", "A CronWorkflow was read as one run of its workflow, submitted at the start.")
        )
        document = document | {"kind": "Workflow", "spec": document["spec"]["workflowSpec"]}
    struct = _STRUCTS[document.get("kind") or "Workflow"]
    if issubclass(struct, ArgoResource):
        from scheduler_core.intake.kinds.argo import read_argo

        if not document.get("kind"):
            read.assumptions.append(
                Assumption(
                    "kindless-workflow", "A manifest without a kind was read as an Argo Workflow, submitted once."
                )
            )
        return read_argo(document, struct)
    if struct is nodes.Deployment:
        document = document | {"spec": {"template": {"spec": {"containers": programs(document)}}}}
    elif struct is nodes.ConfigMap and (text := scheduler_config_in(document)):
        return decode(yaml_reader.load(text), nodes.KubeSchedulerConfiguration)
    elif struct is nodes.ConfigMap:
        document = document | {"data": config_data(document)}
    item = decode(document, struct)
    if isinstance(item, MachineGroup):
        return replace(item, metadata=replace(item.metadata, annotations=_machine_annotations(document)))
    return item


def _priorities(document: Raw, beside: list[Raw], read: Read) -> Resource | None:
    """The priority expander's ConfigMap, unless the autoscaler would never find it."""
    deployments = (each for each in beside if each.get("kind") == "Deployment")
    running = ((each, containers_by_program(each).get(nodes.AUTOSCALER)) for each in deployments)
    autoscaler = next(((each, container) for each, container in running if container), None)
    config_map, levels = None, {}
    if not (reason := priority_expander.why_not_found(document, autoscaler)):
        try:
            levels = priority_expander.priorities_in(dig(document, "data", "priorities"))
        except ValueError as error:
            reason = str(error)
        config_map = decode(document | {"data": {"priorities": levels}}, nodes.ConfigMap)
    if autoscaler and not reason:
        reason = priority_expander.why_not_used(flag(autoscaler[1], "expander") or "")
    if reason:
        name = "/".join(str(part) for key in ("namespace", "name") if (part := dig(document, "metadata", key)))
        summary = f"The autoscaler ignores the ConfigMap {name}, because {reason}. The replay ignores it too."
        title = "The autoscaler ignores its priorities"
        read.notices.append(Notice(kind="misconfiguration", topic="priority-expander", summary=summary, title=title))
    return config_map


def _machine_annotations(document: Raw) -> dict[str, str]:
    given = dig(document, "metadata", "annotations") or {}
    kept = {key: str(value) for key, value in given.items() if key.startswith((CAPI_SIZE, CAPI_CAPACITY))}
    for key, value in kept.items():
        if not key.endswith(("/labels", "/taints", "/gpu-type", "/csi-driver", "/dra-driver")):
            try:
                parse_quantity(value)
            except ValueError as error:
                raise ValueError(f"the annotation {key}: {error}") from None
    return kept


def _named(item: Resource, read: Read) -> Resource:
    """With the namespace and name that the API server would have given it."""
    meta = item.metadata
    name = meta.name
    if not name and isinstance(item, ArgoResource):
        stem = meta.generate_name or "workflow-"
        name = f"{stem}{1 + sum(each.metadata.name.startswith(stem) for each in read.objects)}"
    elif not name and not isinstance(item, nodes.KubeSchedulerConfiguration):
        raise ValueError("metadata.name is missing.")
    namespace = "" if item.kind in _CLUSTER_SCOPED else meta.namespace or "default"
    return replace(item, metadata=replace(meta, name=name, namespace=namespace))
