"""`misconfiguration`: objects that are invalid, point at nothing, or ask for what can never be.

Where a status in the dump refutes such a finding, a `not-reproduced` one takes its place or stands beside it.
"""

from collections.abc import Iterator

from scheduler_core.analysis.findings import disagreements
from scheduler_core.analysis.findings.absences import Absences, note_stand_ins
from scheduler_core.analysis.findings.misconfiguration import (
    never_fits,
    oversold,
    references,
    topology,
    usage_sharing,
    validation,
)
from scheduler_core.analysis.replayed import Replayed
from scheduler_core.analysis.report import Finding
from scheduler_core.intake.left_out import STATUSES_ONLY
from scheduler_core.objects.queues import ClusterQueue, LocalQueue


def find(replayed: Replayed) -> Iterator[Finding]:
    if replayed.is_recorded and not replayed.objects.versions(ClusterQueue):
        return  # A log alone says nothing about the objects.
    yield from validation.find(replayed)
    yield from usage_sharing.find(replayed)
    yield from oversold.find(replayed)
    if any(each.topic == STATUSES_ONLY for each in replayed.cluster.reading.notices):
        return
    note_stand_ins(replayed)
    absences = Absences(replayed)
    # With no queue at all, they were left out of the dump, which reading has reported.
    if any((replayed.objects.of(ClusterQueue), replayed.objects.of(LocalQueue))):
        causes = [*references.find(replayed, absences), *topology.find(replayed, absences)]
        yield from causes
        yield from never_fits.find(replayed, absences, explained={key for cause in causes for key in cause.workloads})
    yield from absences.findings()
    yield from disagreements.find(replayed, absences.refuted)
