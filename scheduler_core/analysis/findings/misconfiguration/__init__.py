"""`misconfiguration`: objects that are invalid, point at nothing, or ask for what can never be."""

from collections.abc import Iterator

from scheduler_core.analysis.findings.misconfiguration import never_fits, references, topology, validation
from scheduler_core.analysis.replayed import Replayed
from scheduler_core.analysis.report import Finding
from scheduler_core.objects.queues import ClusterQueue, LocalQueue


def find(replayed: Replayed) -> Iterator[Finding]:
    if replayed.is_recorded and not replayed.objects.versions(ClusterQueue):
        return  # A log alone says nothing about the objects.
    yield from validation.find(replayed)
    if not replayed.objects.versions(ClusterQueue) and not replayed.objects.versions(LocalQueue):
        return  # The queues were left out of the dump, which reading has reported.
    causes = [*references.find(replayed), *topology.find(replayed)]
    yield from causes
    yield from never_fits.find(replayed, explained={key for cause in causes for key in cause.workloads})
