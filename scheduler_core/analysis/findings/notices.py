"""What reading the input found."""

from collections.abc import Iterator

from scheduler_core.analysis.facts import Facts, MistakeFacts
from scheduler_core.analysis.findings.absences import LEFT_OUT
from scheduler_core.analysis.replayed import Replayed
from scheduler_core.analysis.report import Finding
from scheduler_core.intake.left_out import STATUSES_ONLY


def find(replayed: Replayed) -> Iterator[Finding]:
    for notice in replayed.cluster.reading.notices:
        usual = "Part of the input is not modelled" if notice.kind == "not-modelled" else "A problem in the input"
        facts = Facts(
            cause=LEFT_OUT if notice.topic == STATUSES_ONLY else "input",
            objects=tuple(f"LocalQueue/{key}" for key in notice.local_queues),
        )
        yield Finding(
            notice.kind,
            None,
            list(notice.workloads),
            notice.summary,
            notice.title or usual,
            facts=MistakeFacts(cause="input", corrections=len(notice.corrections)) if notice.corrections else facts,
            source="input",
            topic=notice.topic,
        )
