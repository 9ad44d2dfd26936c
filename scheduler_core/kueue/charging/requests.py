"""What one pod requests, and how the configuration turns that into quota.

Values stay exact fractions until the end, since Kubernetes rounds only a pod's total.
"""

import math
from fractions import Fraction

from scheduler_core.kueue.settings import Settings
from scheduler_core.objects.configuration import ResourcesConfig
from scheduler_core.objects.meta import ResourceList
from scheduler_core.objects.pods import PodSpec
from scheduler_core.objects.quantity import parse_quantity, to_amount

Exact = dict[str, Fraction]


def exact(resources: ResourceList) -> Exact:
    return {name: parse_quantity(spelling) for name, spelling in resources.items()}


def rounded(values: Exact) -> dict[str, int]:
    return {name: to_amount(name, values[name]) for name in sorted(values)}


def summed(first: Exact, second: Exact) -> Exact:
    return first | {name: first[name] + value if name in first else value for name, value in second.items()}


def highest(first: Exact, second: Exact) -> Exact:
    return first | {name: max(first.get(name, value), value) for name, value in second.items()}


def lowest(first: Exact, second: Exact) -> Exact:
    return first | {name: min(first.get(name, value), value) for name, value in second.items()}


def pod_requests(pod: PodSpec) -> Exact:
    """The most that the pod needs at any moment, as Kubernetes' `PodRequests` counts it."""
    sidecars: Exact = {}
    peak: Exact = {}
    for container in pod.init_containers:
        at_once = summed(sidecars, exact(container.resources.requests))
        peak = highest(peak, at_once)
        if container.restart_policy == "Always":
            sidecars = at_once
    running = sidecars
    for container in pod.containers:
        running = summed(running, exact(container.resources.requests))
    total = highest(running, peak)
    if pod.resources is not None:
        for name, value in exact(pod.resources.requests).items():
            if name in ("cpu", "memory") or name.startswith("hugepages-"):
                total[name] = value
    return summed(total, exact(pod.overhead))


def pod_amounts(pod: PodSpec) -> dict[str, int]:
    """One pod's requests, in millicores for cpu and whole units otherwise."""
    return rounded(pod_requests(pod))


def as_quota(requests: Exact, config: ResourcesConfig, settings: Settings) -> tuple[Exact, bool]:
    """`dropExcludedResources`, then `applyResourceTransformations`. Also whether map order decides the result."""
    counted = {name: value for name, value in requests.items() if not name.startswith(config.exclude_resource_prefixes)}
    kept = dict(counted)
    made: Exact = {}
    for name, rule in {rule.input: rule for rule in config.transformations}.items():
        if name not in counted:
            continue
        size = counted[name] * _as_factor(counted.get(rule.multiply_by, Fraction(1)), settings)
        outputs = {output: _as_factor(size, settings) * factor for output, factor in exact(rule.outputs).items()}
        if rule.strategy != "Retain":
            del kept[name]
        elif not settings.transformations_add:
            kept[name] = size
            outputs.pop(name, None)
        made = summed(made, outputs)
    if not settings.transformations_add:
        # A request overwrites the outputs that were made before its turn.
        is_tied = any(made.get(name) for name in kept)
        return made | kept if settings.tie_order % 2 else summed(kept, made), is_tied
    # A negative factor offsets other outputs, but never a request that the pod made itself.
    return summed(kept, {name: max(value, Fraction(0)) for name, value in made.items()}), False


def _as_factor(value: Fraction, settings: Settings) -> Fraction:
    return value if settings.transformations_keep_fractions else Fraction(math.ceil(value))
