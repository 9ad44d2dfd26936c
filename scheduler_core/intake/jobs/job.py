"""A job of any kind, as far as Kueue looks at it, and the pod sets of its Workload."""

from typing import Any
from zlib import crc32

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from scheduler_core.intake.documents import Document, dig
from scheduler_core.intake.jobs.kinds import JOB_KINDS, POD_INDEX, Role, Spec
from scheduler_core.intake.problems import Place, Remarks
from scheduler_core.intake.schema.checking import check
from scheduler_core.intake.schema.decoding import directly, group_of, identified, place_of
from scheduler_core.objects.meta import Metadata
from scheduler_core.objects.pods import Container, Pod, PodSpec, PodTemplate
from scheduler_core.objects.workloads import PodSet, SliceConstraint, TopologyRequest
from scheduler_core.text.wording import clipped

PREFIX = "kueue.x-k8s.io/"
QUEUE_NAME = f"{PREFIX}queue-name"
_MOST_PODS = 2**31 - 1
_ENDINGS = ("Complete", "Completed", "Succeeded", "Failed")


class Job(Struct, kw_only=True, frozen=True):
    kind: str
    api_version: str
    metadata: Metadata
    roles: list[Role]
    priority_class: str = ""
    finished: bool = False
    started: bool = False  # By its status, it has pods that run.
    unqueued: Any = None  # Its Document, while it is open whether Kueue or the node layer takes it.

    @property
    def key(self) -> str:
        return f"{self.metadata.namespace}/{self.metadata.name}"

    @property
    def subject(self) -> str:
        """`Job team/train`, for messages."""
        return f"{self.kind} {self.metadata.namespace}/{self.metadata.name or self.metadata.generate_name}"


def job_spec(document: Document) -> type[Spec] | None:
    if group := group_of(document.api_version):
        return JOB_KINDS.get((group, document.kind))
    return next((spec for (_, kind), spec in JOB_KINDS.items() if kind == document.kind), None)


def decode_job(document: Document, struct: type[Spec], remarks: Remarks) -> Job | None:
    body = document.values()
    place = place_of(document)
    metadata = check(body.get("metadata") or {}, Metadata, place, remarks, "metadata")
    spec = directly(body.get("spec"), struct) if metadata and metadata.uid else None
    spec = spec or check(body.get("spec") or {}, struct, place, remarks, "spec")
    metadata = metadata and identified(metadata, document.namespace or "default", place, remarks)
    if metadata is None or spec is None:
        return None
    try:
        roles = spec.roles(metadata)
    except ValueError as error:
        remarks.problem(place, str(error))
        return None
    status = body.get("status")
    return Job(
        kind=document.kind,
        api_version=document.api_version,
        metadata=metadata,
        roles=roles,
        priority_class=spec.priority_class(),
        finished=_has_ended(status),
        started=bool(dig(status, "active") or dig(status, "readyReplicas")) or _is_resumed(body),
    )


def _has_ended(status: Any) -> bool:
    conditions = dig(status, "conditions")
    return dig(status, "jobDeploymentStatus") in _ENDINGS or any(
        dig(each, "type") in _ENDINGS and dig(each, "status") == "True"
        for each in (conditions if isinstance(conditions, list) else ())
    )


def _is_resumed(body: dict[str, Any]) -> bool:
    return dig(body, "spec", "suspend") is False or dig(body, "spec", "runPolicy", "suspend") is False


def job_of_pods(pods: list[Pod], name: str, size: int) -> Job:
    """One pod, or a pod group of that size. Pods of the same shape share a pod set."""
    first = pods[0]
    roles: dict[str, Role] = {}
    for pod in pods[:size]:
        shape = _shape(pod) if group_name(pod) else "main"
        template = PodTemplate(metadata=Metadata(annotations=pod.metadata.annotations), spec=pod.spec)
        role = roles.get(shape) or Role(shape, template, 0, POD_INDEX)
        roles[shape] = role._replace(pods=role.pods + 1)
        if len(pods) < size:
            roles[shape] = role._replace(pods=size)
            break
    return Job(
        kind="Pod",
        api_version="v1",
        metadata=replace(first.metadata, name=name),
        roles=[roles[shape] for shape in sorted(roles)],
        finished=all(pod.status.phase in _ENDINGS for pod in pods),
        started=any(pod.spec.node_name for pod in pods),
    )


def group_name(pod: Pod) -> str:
    key = f"{PREFIX}pod-group-name"
    return pod.metadata.labels.get(key) or pod.metadata.annotations.get(key, "")


def _shape(pod: Pod) -> str:
    """Stands for Kueue's role hash. Pods agree in ours when they agree in Kueue's, but the digits differ."""
    spec = with_default_requests(pod.spec)
    needs = [(each.resources.requests, each.ports) for each in (*spec.init_containers, *spec.containers)]
    rest = replace(spec, containers=(), init_containers=(), volumes=(), node_name="", scheduling_gates=())
    digest = format(crc32(msgspec.json.encode([needs, rest], order="sorted")), "08x")
    return pod.metadata.annotations.get(f"{PREFIX}role-hash", digest)


def with_default_requests(spec: PodSpec) -> PodSpec:
    """The API server makes a pod's limits its missing requests, before any LimitRange has a say."""

    def defaulted(container: Container) -> Container:
        given = container.resources
        return replace(container, resources=replace(given, requests=given.limits | given.requests))

    return replace(
        spec,
        containers=tuple(map(defaulted, spec.containers)),
        init_containers=tuple(map(defaulted, spec.init_containers)),
    )


def pod_sets(job: Job, place: Place, remarks: Remarks) -> tuple[PodSet, ...]:
    sets = []
    for role in job.roles:
        template = role.template
        if job.kind in ("Pod", "Deployment"):
            template = replace(template, spec=with_default_requests(template.spec))
        try:
            if role.pods > _MOST_PODS:
                raise ValueError(f"it has more than {_MOST_PODS:,} pods.")
            least = whole_number(job.metadata.annotations, "job-min-parallelism") if job.kind == "Job" else None
            request = _topology_request(role)
        except ValueError as error:
            remarks.problem(place, str(error))
            continue
        name = role.name.lower()
        sets.append(PodSet(name=name, count=role.pods, min_count=least, template=template, topology_request=request))
    return tuple(sets)


def whole_number(marks: dict[str, str], name: str) -> int | None:
    """From one of Kueue's labels or annotations. Raises ValueError."""
    text = marks.get(PREFIX + name)
    if text is not None and not (text.isdecimal() and len(text) < 10 and int(text) > 0):
        raise ValueError(f"{PREFIX}{name} is {clipped(text)!r}, but must be a whole number above 0.")
    return None if text is None else int(text)


def _topology_request(role: Role) -> TopologyRequest | None:
    annotations = role.template.metadata.annotations

    def given(name: str) -> str | None:
        return annotations.get(f"{PREFIX}podset-{name}")

    request = TopologyRequest(
        pod_index_label=role.index_label,
        sub_group_index_label=None if role.replicas is None else "jobset.sigs.k8s.io/job-index",
        sub_group_count=role.replicas,
    )
    if (level := given("required-topology")) is not None:
        request = replace(request, required=level, pod_set_group_name=given("group-name"))
    elif (level := given("preferred-topology")) is not None:
        request = replace(request, preferred=level, pod_set_group_name=given("group-name"))
    elif (flag := given("unconstrained-topology")) is not None:
        if flag.lower() not in ("true", "t", "1", "false", "f", "0"):
            raise ValueError(f"{PREFIX}podset-unconstrained-topology is {clipped(flag)!r}, but must be true or false.")
        request = replace(request, unconstrained=flag.lower() in ("true", "t", "1"))
    level, size = given("slice-required-topology"), whole_number(annotations, "podset-slice-size")
    if (layers := given("slice-required-topology-constraints")) is not None:
        request = replace(request, podset_slice_required_topology_constraints=_slice_layers(layers))
    elif level is not None and size is not None:
        request = replace(request, pod_set_slice_required_topology=level, pod_set_slice_size=size)
    return None if request == TopologyRequest() else request


def _slice_layers(text: str) -> tuple[SliceConstraint, ...]:
    try:
        return msgspec.json.decode(text, type=tuple[SliceConstraint, ...])
    except msgspec.DecodeError as error:
        example = '[{"topology": "rack", "size": 4}]'
        name = f"{PREFIX}podset-slice-required-topology-constraints"
        raise ValueError(f"{name} must be JSON such as {example} ({error}).") from None
