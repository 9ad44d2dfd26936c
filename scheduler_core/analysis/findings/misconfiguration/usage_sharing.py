"""Admission fair sharing that a ClusterQueue asks for, and that the Configuration leaves without effect."""

from collections.abc import Iterator

from scheduler_core.analysis.facts import ObjectFacts
from scheduler_core.analysis.replayed import Replayed
from scheduler_core.analysis.report import Finding
from scheduler_core.objects.queues import ClusterQueue
from scheduler_core.objects.times import parse_duration
from scheduler_core.text.wording import listed, verb


def find(replayed: Replayed) -> Iterator[Finding]:
    """Follows `reconcileConsumedUsage`, which resets every usage while the half-life is 0."""
    objects = replayed.objects
    queues = sorted(
        key
        for key, queue in objects.of(ClusterQueue).items()
        if (scope := queue.spec.admission_scope) and scope.admission_mode == "UsageBasedAdmissionFairSharing"
    )
    section = objects.configuration.admission_fair_sharing
    if not queues or (section is None and replayed.cluster.reading.configuration == "assumed"):
        return
    if section is None:
        lack = "Kueue's Configuration has no admissionFairSharing, with its usageHalfLifeTime"
    elif not objects.settings.usage_based_admission:
        lack = "the feature gate AdmissionFairSharing is off"
    elif not parse_duration(section.usage_half_life_time):
        lack = "admissionFairSharing has no usageHalfLifeTime, so Kueue keeps the usage of every LocalQueue at 0"
    else:
        return
    yield Finding(
        "misconfiguration",
        None,
        [],
        f"ClusterQueue {listed(queues)} {verb(queues, 'asks', 'ask')} for admission by usage, but {lack}. "
        "Workloads are ordered by priority and age alone.",
        title="Admission fair sharing is off",
        facts=ObjectFacts(cause="usage-not-counted", objects=[f"ClusterQueue/{name}" for name in queues]),
        source="input",
    )
