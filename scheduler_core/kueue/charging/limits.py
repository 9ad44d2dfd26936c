"""A namespace's LimitRanges: the defaults that they fill in, and the bounds that they set."""

from msgspec.structs import replace

from scheduler_core.causes import AboveLimitRange, BelowLimitRange, Cause, FieldErrors, OverOwnLimit
from scheduler_core.kueue.charging.requests import Exact, exact, highest, lowest, pod_requests, rounded
from scheduler_core.objects.meta import ResourceList
from scheduler_core.objects.pods import Container, LimitRange, PodSpec, Resources
from scheduler_core.objects.workloads import PodSet


class Bounds:
    """All the limits of one type (Container or Pod): the tightest bounds, and the first default."""

    def __init__(self, ranges: list[LimitRange], of_type: str) -> None:
        self.least: Exact = {}
        self.most: Exact = {}
        self.default_limits: ResourceList = {}
        self.default_requests: ResourceList = {}
        for limit_range in ranges:
            for limit in limit_range.spec.limits:
                if limit.type == of_type:
                    self.least = highest(self.least, exact(limit.min))
                    self.most = lowest(self.most, exact(limit.max))
                    self.default_limits = limit.default | self.default_limits
                    self.default_requests = limit.default_request | self.default_requests

    def fill(self, resources: Resources) -> Resources:
        """Follows `handlePodLimitRange` and `handleLimitsToRequests`."""
        # A default request wins over the container's own limit, unlike in the API server.
        limits = self.default_limits | resources.limits
        return replace(resources, limits=limits, requests=limits | self.default_requests | resources.requests)

    def breaches(self, path: str, smallest: Exact, largest: Exact) -> list[Cause]:
        """Follows `ValidatePodSpec`."""
        above = _exceeding(path, largest, self.most, AboveLimitRange)
        return above + _exceeding(path, self.least, smallest, BelowLimitRange)


class Limits:
    def __init__(self, ranges: list[LimitRange]) -> None:
        self.container = Bounds(ranges, "Container")
        self.pod = Bounds(ranges, "Pod")

    def fill(self, pod: PodSpec) -> PodSpec:
        """The pod with the defaults in place, and limits standing in for missing requests.

        Follows `handlePodLimitRange` and `handleLimitsToRequests`.
        """
        return replace(
            pod,
            init_containers=self._fill_each(pod.init_containers),
            containers=self._fill_each(pod.containers),
            resources=None if pod.resources is None else self.pod.fill(pod.resources),
        )

    def _fill_each(self, containers: tuple[Container, ...]) -> tuple[Container, ...]:
        return tuple(replace(each, resources=self.container.fill(each.resources)) for each in containers)

    def rejection(self, pod_sets: tuple[PodSet, ...]) -> Cause | None:
        """Why the scheduler would reject these pod sets, if it would.

        Follows `ValidateResources` and `ValidateLimitRange`.
        """
        over_limits: list[Cause] = []
        out_of_range: list[Cause] = []
        for index, pod_set in enumerate(pod_sets):
            pod, path = pod_set.template.spec, pod_path(index)
            for place, container in containers_of(pod, path):
                requests, limits = exact(container.resources.requests), exact(container.resources.limits)
                over_limits += _over_limits(place, container.resources)
                out_of_range += self.container.breaches(place, lowest(requests, limits), highest(requests, limits))
            if pod.resources is not None:
                over_limits += _over_limits(f"{path}.resources", pod.resources)
            if self.pod.least or self.pod.most:
                total = pod_requests(pod)
                out_of_range += self.pod.breaches(path, total, total)
        if over_limits:
            return FieldErrors(FieldErrors.INVALID, tuple(over_limits))
        if out_of_range:
            return FieldErrors(FieldErrors.OUT_OF_RANGE, tuple(out_of_range))
        return None


def pod_path(index: int) -> str:
    return f"spec.podSets[{index}].template.spec"


def containers_of(pod: PodSpec, path: str) -> list[tuple[str, Container]]:
    """Every container with its field path, init containers first."""
    first = [(f"{path}.initContainers[{index}]", each) for index, each in enumerate(pod.init_containers)]
    return first + [(f"{path}.containers[{index}]", each) for index, each in enumerate(pod.containers)]


def _over_limits(path: str, resources: Resources) -> list[Cause]:
    return _exceeding(path, exact(resources.requests), exact(resources.limits), OverOwnLimit)


def _exceeding(
    path: str, values: Exact, ceilings: Exact, kind: type[AboveLimitRange | BelowLimitRange | OverOwnLimit]
) -> list[Cause]:
    if not values or not ceilings:
        return []
    ceiling = rounded(ceilings)
    names = [name for name, value in rounded(values).items() if value > ceiling.get(name, value)]
    return [kind(path, tuple(names))] if names else []
