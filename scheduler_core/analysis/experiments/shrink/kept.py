"""What a smaller cluster must still show: a finding, or the answer about one workload."""

import re
from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import NamedTuple

from scheduler_core.analysis.experiments.forking import find_workload
from scheduler_core.analysis.experiments.trials import Trial, try_out
from scheduler_core.analysis.explain import explain
from scheduler_core.analysis.explain.gist import Gist, gist_of_wait
from scheduler_core.analysis.facts import (
    InvalidObjectFacts,
    LoopFacts,
    NeverFitsFacts,
    PreferenceFacts,
    QuotaLentFacts,
    UnschedulableFacts,
)
from scheduler_core.analysis.findings.documents import finding_document
from scheduler_core.analysis.findings.ranking import same_problem
from scheduler_core.analysis.inventory import job_name
from scheduler_core.analysis.report import Finding
from scheduler_core.cluster import Cluster
from scheduler_core.text.document import Document

_UNSHRINKABLE = ("tie", "timing-dependent", "release-dependent", "not-reproduced")  # They compare two runs.


class CannotShrink(Exception):
    """Its text is the whole message for the user."""


class Telling(NamedTuple):
    document: Document
    cycle: int  # At which to look.


def is_shrinkable(finding: Finding) -> bool:
    return finding.kind not in _UNSHRINKABLE and finding.facts.cause != "input"


@dataclass(frozen=True)
class KeptFinding:
    finding: Finding

    @property
    def workloads(self) -> list[str]:
        return self.finding.workloads

    def is_shown(self, trial: Trial) -> bool:
        return any(same_problem(self.finding, each) for each in self._alike(trial))

    def told(self, trial: Trial, new_keys: dict[str, str]) -> Telling | None:
        """In a copy of the cluster, where everything may have another name."""
        alike = sorted(self._alike(trial), key=lambda each: not same_problem(self.finding, each))
        return Telling(finding_document(alike[0]), alike[0].cycle or 1) if alike else None

    def _alike(self, trial: Trial) -> list[Finding]:
        return [each for each in trial.report.findings if _nature(each) == _nature(self.finding)]


def _nature(finding: Finding) -> tuple[Hashable, ...]:
    """A smaller case must have the same cause, and must not be milder, as a loop that ends would be."""
    facts = finding.facts
    finer: Hashable = None
    if isinstance(facts, LoopFacts):
        finer = facts.proven, facts.endless
    elif isinstance(facts, PreferenceFacts):
        finer = tuple(facts.expanders), facts.chosen == facts.preferred
    elif isinstance(facts, UnschedulableFacts):
        # Redaction renames the taints in braces.
        finer = frozenset(re.sub(r"\d+ |\{.*?\}|\.$", "", facts.message.partition(": ")[2]).split(", "))
    elif isinstance(facts, NeverFitsFacts):
        finer = facts.topic
    elif isinstance(facts, QuotaLentFacts):
        finer = facts.reclaim_within_cohort, bool(facts.cohort)
    elif isinstance(facts, InvalidObjectFacts):
        finer = len(facts.problems)
    return finding.kind, facts.cause, finding.severity, finer


@dataclass(frozen=True)
class KeptWorkload:
    key: str
    wait: Gist  # Empty if it does not wait at the end.
    preemptor: str  # The last one, if it was preempted.
    rule: str  # That allowed it.

    @property
    def workloads(self) -> list[str]:
        return [self.key, *filter(None, [self.preemptor])]

    def is_shown(self, trial: Trial) -> bool:
        if self.preemptor and self._preempted_in(trial) is None:
            return False
        # Where a replay is cut short says nothing about a wait.
        return not self.wait or (trial.ending.reason != "cap" and gist_of_wait(trial.replayed, self.key) == self.wait)

    def told(self, trial: Trial, new_keys: dict[str, str]) -> Telling | None:
        copy = replace(self, key=new_keys.get(self.key, ""), preemptor=new_keys.get(self.preemptor, self.preemptor))
        if not copy.is_shown(trial):
            return None
        cycle = copy._preempted_in(trial) if self.preemptor else None
        return Telling(explain(trial.with_findings, copy.key, cycle).document, cycle or 1)

    def _preempted_in(self, trial: Trial) -> int | None:
        for frame, change in trial.replayed.evictions:
            if (change.workload, change.by, change.message) == (self.key, self.preemptor, self.rule):
                return trial.replayed.cycle_at(frame)
        return None


Kept = KeptFinding | KeptWorkload


def kept_workload(cluster: Cluster, name: str) -> KeptWorkload:
    """Raises CannotEdit for a name that the cluster lacks, and CannotShrink."""
    workload, trial = find_workload(cluster, name), try_out(cluster)
    preemptions = [each for _, each in trial.replayed.evictions if each.workload == workload.key and each.by]
    # A victim of a loop waits or runs, according to where the replay stops.
    wait = () if workload.key in trial.looping and preemptions else gist_of_wait(trial.replayed, workload.key)
    if preemptions:
        return KeptWorkload(workload.key, wait, preemptions[-1].by, preemptions[-1].message)
    if not wait:
        rewind = " To keep what the recording shows, rewind it first." if cluster.history else ""
        raise CannotShrink(
            f"In the simulated replay, {job_name(workload)} is not preempted and does not wait at the end.{rewind}"
        )
    return KeptWorkload(workload.key, wait, "", "")
