"""How a recorded cluster stands, in words and tables."""

from typing import NamedTuple

from msgspec.structs import replace

from scheduler_core.analysis.findings.documents import finding_document
from scheduler_core.analysis.live.checking import ClusterCheck
from scheduler_core.analysis.live.tally import ClusterNow
from scheduler_core.analysis.live.telling import clock
from scheduler_core.analysis.report import Finding
from scheduler_core.text.document import Document, Table
from scheduler_core.text.wording import counted, duration, figure, scarce_first, share, unit

_SOURCES = {"recorded": "Recorded", "simulated": "Simulated forward", "input": "From the objects"}


class FindingCard(NamedTuple):
    finding: Finding
    source: str
    document: Document
    jobs: list[tuple[str, str]]  # The UID and the name of each.


def finding_cards(check: ClusterCheck) -> list[FindingCard]:
    return [
        FindingCard(
            each,
            f"Recorded at {clock(check.began[each.id])[11:]}" if each.id in check.began else _SOURCES[each.source],
            replace(finding_document(each), title="", subtitle=""),
            [check.uids[key] for key in each.workloads[:3] if key in check.uids],
        )
        for each in check.findings
    ]


def queue_table(now: ClusterNow, at: float) -> Table:
    """Each queue is measured in its scarcest resource."""
    rows = []
    for queue in sorted(now.queues, key=lambda each: (-each.waiting, -each.running, each.name)):
        resource = min({*queue.used, *queue.nominal}, key=scarce_first, default="")
        used, nominal = (
            figure(resource, each.get(resource, 0)) if resource else "" for each in (queue.used, queue.nominal)
        )
        rows.append(
            [
                queue.name or "No ClusterQueue",
                f"{queue.running:,}",
                f"{queue.waiting:,}",
                "" if queue.waiting_since is None else duration(max(at - queue.waiting_since, 0) // 1),
                resource and f"{used} of {nominal} {unit(resource)}".strip(),
                share(queue.share),
            ]
        )
    return Table(["ClusterQueue", "Running", "Waiting", "Longest wait", "Held, of nominal quota", "DRS"], rows)


def agreement_in_words(check: ClusterCheck) -> list[str]:
    total = check.agreement
    admissions, preemptions, covered = total.admissions, total.preemptions, duration(total.seconds // 1)
    said = [
        f"The engine reproduced {admissions.reproduced:,} of {counted(admissions.compared, 'admission')} and "
        f"{preemptions.reproduced:,} of {counted(preemptions.compared, 'preemption')} that Kueue made in the "
        f"{covered} checked so far."
        if admissions.compared or preemptions.compared
        else f"There was no admission or preemption to compare in the {covered} checked so far."
    ]
    if total.left_out:
        said.append(f"{counted(total.left_out, 'more decision')} could not be compared.")
    if check.kueue is not None and check.kueue.source == "assumed":
        said.append(f"The recorder could not tell which release of Kueue runs, so {check.kueue.version} is assumed.")
    elif check.kueue is not None:
        said.append(f"It follows Kueue {check.kueue.version}.")
    return said
