"""A job of any kind, as far as Kueue looks at it, and the pod sets of its Workload."""

from typing import Any
from zlib import crc32

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from scheduler_core.intake.documents import RawDocument, dig
from scheduler_core.intake.jobs.builtin import POD_INDEX, CronJobSpec
from scheduler_core.intake.jobs.kinds import JOB_KINDS
from scheduler_core.intake.jobs.spec import KindSpec, Role
from scheduler_core.intake.problems import Place, Remarks
from scheduler_core.intake.schema.checking import check
from scheduler_core.intake.schema.decoding import directly, group_of, identified, is_dumped, place_of
from scheduler_core.intake.schema.mismatches import in_our_words
from scheduler_core.objects.meta import Metadata
from scheduler_core.objects.pods import Container, Pod, PodSpec, PodTemplate
from scheduler_core.objects.workloads import ACTIVE_DEADLINE, IS_GROUP, PodSet, SliceConstraint, TopologyRequest
from scheduler_core.text.wording import clipped

PREFIX = "kueue.x-k8s.io/"
QUEUE_NAME = f"{PREFIX}queue-name"
POD_GROUP = f"{PREFIX}pod-group-name"
_MOST_PODS = 2**31 - 1
_ENDINGS = ("Complete", "Completed", "Succeeded", "Failed")


class GenericJob(Struct, kw_only=True, frozen=True):
    kind: str
    api_version: str
    metadata: Metadata
    roles: list[Role]
    spec: KindSpec = KindSpec()
    copies: int = 1  # How many Workloads it has, each with all the roles.
    name_suffix: str = ""  # Set where this stands for some pods of a job, which Kueue queues without the job.
    cron_queue: str = ""  # A queue name among a CronJob's own labels. `metadata` has those of its Jobs.
    suspended: bool = False
    finished: bool = False
    started: bool = False  # By its status, it has pods that run.
    unqueued: Any = None  # Its RawDocument, while it is open whether Kueue or the node layer takes it.

    @property
    def key(self) -> str:
        return f"{self.metadata.namespace}/{self.metadata.name}"

    @property
    def subject(self) -> str:
        """`Job team/train`, for messages."""
        return f"{self.kind} {self.metadata.namespace}/{self.metadata.name or self.metadata.generate_name}"

    @property
    def is_pod_by_pod(self) -> bool:
        """Whether each of its pods is a Workload."""
        return self.kind == "Deployment" or (bool(self.name_suffix) and self.roles[0].pods == 1)

    @property
    def is_pod_group(self) -> bool:
        return self.kind == "Pod" and bool(
            self.metadata.labels.get(POD_GROUP) or self.metadata.annotations.get(POD_GROUP)
        )

    @property
    def marks(self) -> dict[str, str]:
        """The annotations that tell a replay how its Workload can end."""
        if self.is_pod_group:
            return {IS_GROUP: "true"}
        is_pod = self.kind == "Pod" and self.roles
        seconds = self.roles[0].template.spec.active_deadline_seconds if is_pod else self.spec.deadline()
        return {ACTIVE_DEADLINE: str(seconds)} if seconds and 0 < seconds <= 10**9 else {}

    @property
    def labels(self) -> dict[str, str]:
        """Those that Kueue reads."""
        return (
            self.roles[0].template.metadata.labels | self.metadata.labels
            if self.is_pod_by_pod
            else self.metadata.labels
        )


def job_spec(document: RawDocument) -> type[KindSpec] | None:
    if group := group_of(document.api_version):
        return JOB_KINDS.get((group, document.kind))
    return next((spec for (_, kind), spec in JOB_KINDS.items() if kind == document.kind), None)


def decode_job(document: RawDocument, struct: type[KindSpec], remarks: Remarks) -> GenericJob | None:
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
    cron_queue, own_spec = "", body.get("spec")
    if isinstance(spec, CronJobSpec):
        of_jobs, cron_queue = spec.job_template.metadata, metadata.labels.get(QUEUE_NAME, "")
        metadata = replace(metadata, labels=of_jobs.labels, annotations=of_jobs.annotations)
        own_spec = dig(own_spec, "jobTemplate", "spec")
    status = body.get("status")
    suspension = [dig(own_spec, "suspend"), dig(own_spec, "runPolicy", "suspend")]
    is_running = bool(dig(status, "active") or dig(status, "readyReplicas")) or False in suspension
    return GenericJob(
        kind=document.kind,
        api_version=document.api_version,
        metadata=metadata,
        roles=roles,
        spec=spec,
        copies=spec.copies(),
        cron_queue=cron_queue,
        suspended=True in suspension,
        finished=_has_ended(status),
        started=is_running and is_dumped(metadata),
    )


def _has_ended(status: Any) -> bool:
    conditions = dig(status, "conditions")
    states = [dig(status, "jobDeploymentStatus"), dig(status, "phase"), dig(status, "applicationState", "state")]
    return any(str(state).capitalize() in _ENDINGS for state in states) or any(
        dig(each, "type") in _ENDINGS and dig(each, "status") == "True"
        for each in (conditions if isinstance(conditions, list) else ())
    )


def pods_of(job: GenericJob) -> list[GenericJob]:
    """The job's pods that name a queue, as Kueue's pod integration sees them: one by one, or as a pod group."""
    roles = [role for role in job.roles if QUEUE_NAME in role.template.metadata.labels]
    grouped = [role for role in roles if POD_GROUP in role.template.metadata.labels]
    parts = [(grouped, job.copies, "pods")] if grouped else []
    for role in roles:
        if role not in grouped:
            suffix = "pod" if role.name == "main" else role.name.lower()
            parts.append(([Role("main", role.template, 1, POD_INDEX)], role.pods * job.copies, suffix))
    return [
        replace(
            job,
            metadata=replace(job.metadata, labels=roles[0].template.metadata.labels, annotations={}),
            roles=roles,
            copies=copies,
            name_suffix=suffix,
        )
        for roles, copies, suffix in parts
    ]


def job_of_pods(pods: list[Pod], name: str, size: int) -> GenericJob:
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
    return GenericJob(
        kind="Pod",
        api_version="v1",
        metadata=replace(first.metadata, name=name),
        roles=[roles[shape] for shape in sorted(roles)],
        finished=all(pod.status.phase in _ENDINGS for pod in pods),
        started=any(pod.spec.node_name and is_dumped(pod.metadata) for pod in pods),
    )


def group_name(pod: Pod) -> str:
    return pod.metadata.labels.get(POD_GROUP) or pod.metadata.annotations.get(POD_GROUP, "")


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


def pod_sets(job: GenericJob, place: Place, remarks: Remarks) -> tuple[PodSet, ...]:
    sets, is_batch = [], job.kind in ("Job", "CronJob")
    for role in job.roles:
        template = role.template
        if job.kind in ("Pod", "Deployment") or job.name_suffix:
            template = replace(template, spec=with_default_requests(template.spec))
        try:
            if role.pods > _MOST_PODS:
                raise ValueError(f"it has more than {_MOST_PODS:,} pods.")
            least = whole_number(job.metadata.annotations, "job-min-parallelism") if is_batch else None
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
        raise ValueError(f"{name} must be JSON such as {example} ({in_our_words(error).removesuffix('.')}).") from None
