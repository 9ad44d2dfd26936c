"""Changes after which Kueue can count a device claim that it refuses."""

from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from scheduler_core import causes
from scheduler_core.analysis.experiments.edits import SetGate
from scheduler_core.analysis.experiments.fixes.baseline import Baseline
from scheduler_core.analysis.experiments.fixes.job_specs import with_pod, with_pod_sets
from scheduler_core.analysis.experiments.fixes.proposals import RESTART, Proposal, replacing
from scheduler_core.analysis.inventory import job_name
from scheduler_core.intake.logs.statuses import resolved
from scheduler_core.intake.schema.spelling import near
from scheduler_core.kueue.gates import can_set_gate
from scheduler_core.kueue.releases import followed
from scheduler_core.objects.configuration import DeviceClassMapping, ResourcesConfig
from scheduler_core.objects.devices import ClaimTemplateSpec, ResourceClaim, ResourceClaimTemplate
from scheduler_core.objects.meta import Metadata
from scheduler_core.objects.pods import PodResourceClaim
from scheduler_core.objects.queues import ClusterQueue
from scheduler_core.objects.workloads import Workload
from scheduler_core.text.wording import counted, is_device

_GATES = ("KueueDRAIntegration", "DynamicResourceAllocation")  # One gate, by its newer name and its older.


def countable_claims(base: Baseline, workload: Workload, queue: ClusterQueue) -> Iterator[Proposal]:
    namespace = workload.metadata.namespace
    for cause in causes.parts_of(resolved(base.objects.charge(workload).refusal), causes.Worded):
        if isinstance(cause, causes.DraDisabled):
            gates = [each for each in _GATES if can_set_gate(followed(base.cluster).release, each)]
            yield from (base.setting(SetGate(each, True), caveat=RESTART) for each in gates[:1])
        elif isinstance(cause, causes.UnmappedDeviceClass):
            yield from _mapped(base, queue, cause.device_class)
        elif isinstance(cause, causes.DirectClaim):
            yield from _from_templates(base, workload)
        elif isinstance(cause, causes.MissingClaimTemplate):
            templates = base.objects.of(ResourceClaimTemplate).values()
            if meant := near(
                cause.template, [each.metadata.name for each in templates if each.metadata.namespace == namespace]
            ):
                clause = f"Submit {job_name(workload)} with the ResourceClaimTemplate {meant}"
                yield replacing(clause, _claiming(workload, {cause.template: meant}))
        elif isinstance(cause, causes.ClaimError):
            yield from _exact(base.objects.of(ResourceClaimTemplate)[f"{namespace}/{cause.template}"], cause)


def _mapped(base: Baseline, queue: ClusterQueue, device_class: str) -> Iterator[Proposal]:
    """To a device for which the queue has quota: the one with the likest name, or else the first."""
    covered = [name for group in queue.spec.resource_groups for name in group.covered_resources if is_device(name)]
    if not covered:
        return
    name, configuration = near(device_class, covered) or covered[0], base.cluster.configuration
    resources = configuration.resources or ResourcesConfig()
    mappings = {each.name: each for each in resources.device_class_mappings}
    old = mappings.get(name, DeviceClassMapping(name=name))
    mappings[name] = replace(old, device_class_names=(*old.device_class_names, device_class))
    changed = replace(configuration, resources=replace(resources, device_class_mappings=tuple(mappings.values())))
    caveat = f"This supposes that a device of that class is one {name}. {RESTART}"
    yield replacing(f"Map DeviceClass {device_class} to {name} in deviceClassMappings", changed, caveat=caveat)


def _from_templates(base: Baseline, workload: Workload) -> Iterator[Proposal]:
    namespace, claims = workload.metadata.namespace, base.objects.of(ResourceClaim)
    pods = (each.template.spec for each in workload.spec.pod_sets)
    names = sorted({name for pod in pods for each in pod.resource_claims if (name := each.resource_claim_name)})
    if all(f"{namespace}/{name}" in claims for name in names):
        templates = (
            ResourceClaimTemplate(
                metadata=Metadata(name=name, namespace=namespace),
                spec=ClaimTemplateSpec(spec=claims[f"{namespace}/{name}"].spec),
            )
            for name in names
        )
        clause = f"Submit {job_name(workload)} with a ResourceClaimTemplate in place of each ResourceClaim"
        moved = _claiming(workload, {name: name for name in names})
        yield replacing(clause, *templates, moved, caveat="Each pod then gets devices of its own.")


def _claiming(workload: Workload, templates: dict[str, str]) -> Workload:
    """With these templates in place of the claims or templates that it names."""

    def edited(claim: PodResourceClaim) -> PodResourceClaim:
        new = templates.get(claim.resource_claim_name or claim.resource_claim_template_name or "")
        return replace(claim, resource_claim_name=None, resource_claim_template_name=new) if new else claim

    return with_pod_sets(
        workload, lambda each: with_pod(each, resource_claims=tuple(map(edited, each.template.spec.resource_claims)))
    )


def _exact(template: ResourceClaimTemplate, cause: causes.ClaimError) -> Iterator[Proposal]:
    """The template, with the request that is at fault in the one form that Kueue counts."""
    fields: dict[str, Any]
    if isinstance(cause, causes.AdminAccessClaim):
        words, fields = "without adminAccess", {"admin_access": None}
    elif isinstance(cause, causes.AllDevicesClaim | causes.UnknownAllocationMode):
        words, fields = "with allocationMode: ExactCount", {"allocation_mode": "ExactCount"}
    elif isinstance(cause, causes.TooFewDevices) and cause.found:
        words, fields = f"for {counted(cause.found, 'device')}", {"count": cause.found}
    else:
        return
    claim, place = template.spec.spec, int(cause.path.rpartition(".requests[")[2].partition("]")[0])
    requests = list(claim.devices.requests)
    if (exactly := requests[place].exactly) is not None:
        requests[place] = replace(requests[place], exactly=replace(exactly, **fields))
        spec = ClaimTemplateSpec(spec=replace(claim, devices=replace(claim.devices, requests=tuple(requests))))
        yield replacing(f"Make the ResourceClaimTemplate {template.key} again, {words}", replace(template, spec=spec))
