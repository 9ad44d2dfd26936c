"""What Dynamic Resource Allocation (DRA) adds to a pod's charge, and the claims that Kueue refuses.

A device is asked for through a claim template, or as an extended resource that a
DeviceClass backs. Either way the configuration maps the class to a quota resource.
"""

from fractions import Fraction

from scheduler_core import causes
from scheduler_core.causes import Cause
from scheduler_core.kueue.charging import device_selectors
from scheduler_core.kueue.charging.limits import containers_of, pod_path
from scheduler_core.kueue.charging.requests import Exact, exact, highest, summed
from scheduler_core.kueue.settings import Settings
from scheduler_core.objects.configuration import DeviceClassMapping
from scheduler_core.objects.devices import (
    DeviceClass,
    DeviceRequest,
    DeviceSelector,
    ExactRequest,
    ResourceClaimTemplate,
    ResourceSlice,
)
from scheduler_core.objects.pods import Container, PodSpec
from scheduler_core.objects.quantity import spell
from scheduler_core.objects.workloads import PodSet

NO_SLICES = "the input has no ResourceSlices to match device selectors against"


class RefusedClaim(Exception):
    """The workload controller keeps the workload out of its queue."""

    def __init__(self, cause: Cause) -> None:
        self.cause = cause


class DeviceCharge:
    """What one pod's devices cost."""

    def __init__(self) -> None:
        self.added: Exact = {}
        self.replaced: list[str] = []  # Extended resources that `added` now stands for.
        self.gaps: list[str] = []  # What could not be worked out.


class Devices:
    def __init__(self, mappings: tuple[DeviceClassMapping, ...], settings: Settings) -> None:
        self.enabled = settings.dra
        self._rejects_when_off = settings.dra_rejected_when_off
        self._reads_extended = settings.dra_extended_resources
        self._mappings = {name: each for each in reversed(mappings) for name in each.device_class_names}
        self.classes: dict[str, DeviceClass] = {}
        self.templates: dict[str, ResourceClaimTemplate] = {}
        self.slices: dict[str, ResourceSlice] = {}

    def are_used_by(self, pod_sets: tuple[PodSet, ...]) -> bool:
        pods = [pod_set.template.spec for pod_set in pod_sets]
        claims = [claim for pod in pods for claim in pod.resource_claims]
        if any(
            each.resource_claim_name is not None or each.resource_claim_template_name is not None for each in claims
        ):
            return self.enabled or self._rejects_when_off
        if not (self.enabled and self._reads_extended and self.classes):
            return False
        containers = [each for pod in pods for each in pod.init_containers + pod.containers]
        return any(self._backed_requests(container) for container in containers)

    def charge(self, namespace: str, pod_sets: tuple[PodSet, ...]) -> list[DeviceCharge]:
        """One charge for each pod set. Raises RefusedClaim."""
        if not self.enabled:
            raise RefusedClaim(causes.DraDisabled())
        pods = [pod_set.template.spec for pod_set in pod_sets]
        if any(claim.resource_claim_name is not None for pod in pods for claim in pod.resource_claims):
            raise RefusedClaim(causes.DirectClaim())
        charges = [self._claimed(namespace, pod_set, pod_path(index)) for index, pod_set in enumerate(pod_sets)]
        if self._reads_extended:
            errors: list[Cause] = []
            for index, pod in enumerate(pods):
                errors += self._add_extended(pod, pod_path(index), charges[index])
            if errors:
                raise RefusedClaim(causes.FieldErrors("", tuple(errors)))
        return charges

    def _claimed(self, namespace: str, pod_set: PodSet, path: str) -> DeviceCharge:
        charge = DeviceCharge()
        for index, claim in enumerate(pod_set.template.spec.resource_claims):
            name, place = claim.resource_claim_template_name, f"{path}.resourceClaims[{index}]"
            if name is None:
                continue
            template = self.templates.get(f"{namespace}/{name}")
            if template is None:
                raise RefusedClaim(causes.MissingClaimTemplate(place, name, pod_set.name))
            requests = [
                _exact_count(request, f"{place}.devices.requests[{number}]", name)
                for number, request in enumerate(template.spec.spec.devices.requests)
            ]
            try:
                self._check_selectors(requests, place, name)
            except device_selectors.Unsupported as gap:
                charge.gaps.append(str(gap))
            for request in requests:
                self._add_request(request, place, pod_set.name, charge)
        return charge

    def _add_request(self, request: ExactRequest, place: str, pod_set: str, charge: DeviceCharge) -> None:
        name = request.device_class_name
        if not name:
            return
        mapping = self._mappings.get(name)
        if mapping is None:
            raise RefusedClaim(causes.UnmappedDeviceClass(f"{place}.resourceClaimTemplateName", name, pod_set))
        if mapping.sources:
            charge.gaps.append(f"DeviceClass {name} is charged by counters or capacity, which are left out")
        else:
            charge.added = summed(charge.added, {mapping.name: Fraction(request.count)})

    def _check_selectors(self, requests: list[ExactRequest], place: str, template: str) -> None:
        """Each request with a selector needs enough matching devices, of its own, in the cluster."""
        selective = [(number, each) for number, each in enumerate(requests) if _expressions(each.selectors)]
        if not selective:
            return
        if not self.slices:
            raise device_selectors.Unsupported(NO_SLICES)
        free = [(each.spec.driver, device) for _, each in sorted(self.slices.items()) for device in each.spec.devices]
        errors: list[Cause] = []
        for number, request in selective:
            name, path = request.device_class_name, f"{place}.devices.requests[{number}]"
            device_class = self.classes.get(name)
            if device_class is None:
                errors.append(causes.MissingDeviceClass(path, template, name))
                continue
            expressions = _expressions(device_class.spec.selectors + request.selectors)
            try:
                found, free = device_selectors.take_matching(free, expressions, request.count)
            except device_selectors.Failed as failure:
                errors.append(causes.SelectorFailed(f"{path}.exactly.selectors", template, name, str(failure)))
                continue
            if found < request.count:
                errors.append(causes.TooFewDevices(f"{path}.exactly.selectors", template, name, found, request.count))
        if errors:
            raise RefusedClaim(causes.FieldErrors("", tuple(errors)))

    def _add_extended(self, pod: PodSpec, path: str, charge: DeviceCharge) -> list[Cause]:
        errors: list[Cause] = []
        for place, container in containers_of(pod, path):
            for name, value in self._backed_requests(container).items():
                if value.denominator != 1:
                    field, spelling = f"{place}.resources.requests.{name}", spell("cpu", int(value * 1000))
                    errors.append(causes.FractionalDevices(field, spelling))
        # Kueue counts a sidecar as any other init container here.
        total: Exact = {}
        for container in pod.containers:
            total = summed(total, self._backed_requests(container))
        for container in pod.init_containers:
            total = highest(total, self._backed_requests(container))
        for name, value in total.items():
            class_name = self._class_behind(name)
            mapping = self._mappings.get(class_name)
            if mapping is not None and mapping.sources:
                charge.gaps.append(f"DeviceClass {class_name} is charged by counters or capacity, which are left out")
            charge.replaced.append(name)
            charge.added = summed(charge.added, {name if mapping is None else mapping.name: value})
        return errors

    def _backed_requests(self, container: Container) -> Exact:
        requests = exact(container.resources.requests)
        return {name: value for name, value in requests.items() if value > 0 and self._class_behind(name)}

    def _class_behind(self, resource: str) -> str:
        """The DeviceClass that serves an extended resource: the newest, and then the first by name."""
        if "/" not in resource or resource.startswith(("kubernetes.io/", "hugepages-")):
            return ""
        names = sorted(name for name, each in self.classes.items() if each.spec.extended_resource_name == resource)
        return max(names, key=lambda name: self.classes[name].metadata.creation_timestamp or "") if names else ""


def _exact_count(request: DeviceRequest, path: str, template: str) -> ExactRequest:
    """The request, if it is of the one form that Kueue can count."""
    exactly = request.exactly
    if request.first_available:
        raise RefusedClaim(causes.FirstAvailableClaim(path, template))
    if exactly is None:
        raise RefusedClaim(causes.EmptyClaim(path, template))
    if exactly.admin_access:
        raise RefusedClaim(causes.AdminAccessClaim(f"{path}.exactly.adminAccess", template))
    mode, field = exactly.allocation_mode, f"{path}.exactly.allocationMode"
    if mode == "All":
        raise RefusedClaim(causes.AllDevicesClaim(field, template))
    if mode != "ExactCount":
        raise RefusedClaim(causes.UnknownAllocationMode(field, template, mode))
    return exactly


def _expressions(selectors: tuple[DeviceSelector, ...]) -> list[str]:
    return [selector.cel.expression for selector in selectors if selector.cel is not None]
