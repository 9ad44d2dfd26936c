"""Explaining a job, workload or pod by the name that a person knows."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from replay.local.files import PathName, read_paths
from replay.local.replay import run_with_progress
from replay.local.result import Result, plain_data
from scheduler_core import nodes
from scheduler_core.analysis.explain import Explanation
from scheduler_core.analysis.explain import explain as explain_workload
from scheduler_core.analysis.explain.doubted import unless_not_known
from scheduler_core.analysis.explain.lookup import find
from scheduler_core.analysis.explain.waiting import REMEDIES
from scheduler_core.analysis.findings.documents import fix_section
from scheduler_core.analysis.indexes.cycles import cursor
from scheduler_core.analysis.inventory import has_record
from scheduler_core.analysis.quotas import totals
from scheduler_core.analysis.replayed import Replayed
from scheduler_core.intake import Refused
from scheduler_core.intake.schema.spelling import did_you_mean
from scheduler_core.kueue.controller.arrivals import is_finished
from scheduler_core.objects.argo import ArgoResource
from scheduler_core.objects.pods import Pod
from scheduler_core.objects.workloads import Workload
from scheduler_core.text.document import Document, Section, Text
from scheduler_core.text.links import plain
from scheduler_core.text.progress import Progress, silent
from scheduler_core.text.wording import first_few

if TYPE_CHECKING:
    from scheduler_core.analysis.experiments.fixes.suggest import Remedies
    from scheduler_core.analysis.forecast.waiting import StartTimes

MOST_EXPLAINED = 4
MOST_LISTED = 20


class ExplainResult(Result):
    """Why a workload or pod is where it is. A name that several workloads share explains each of them."""

    def __init__(
        self, replayed: Replayed, explanations: list[Explanation], search_longer: bool, progress: Progress
    ) -> None:
        self._replayed, self._explanations = replayed, explanations
        self._search_longer = search_longer
        self._searches: dict[str, Remedies] = {}
        self._progress = progress

    @cached_property
    def data(self) -> dict[str, Any]:
        first, *others = map(self._as_data, self._explanations)
        return plain_data(first | {"others": others})

    @cached_property
    def document(self) -> Document:
        first, *others = (each for explanation in self._explanations for each in self._documents(explanation))
        return Document("", parts=[first, *others]) if others else first

    def as_it_comes(self) -> Iterator[Document]:
        """`document` in pieces: each headline at once, and each remedy as soon as it is proven."""
        for explanation in self._explanations:
            document, (before, after) = explanation.document, _around_remedies(explanation)
            yield replace(document, sections=[*before, REMEDIES] if REMEDIES in explanation.sections else before)
            remedies = self._remedies(explanation)
            for number, fix in enumerate(remedies or (), 1):
                yield Document("", sections=[fix_section(f"Remedy {number}", fix)])
            if remedies is not None:
                yield Document("", sections=[Section("", [Text(remedies.found.note)])])
                if rest := [*self._start_sections(explanation), *after]:
                    yield Document("", sections=rest)
            yield from self._documents(explanation)[1:]

    @cached_property
    def _starts(self) -> "StartTimes | None":
        """For those that wait at the end, if the input records a past."""
        keys = [each.workload for each in self._explanations if each.cycle is None and REMEDIES in each.sections]
        if not keys or not has_record(self._replayed.input):
            return None
        from scheduler_core.analysis.forecast.present import can_look_ahead  # These are slow to import.
        from scheduler_core.analysis.forecast.waiting import start_times

        return start_times(self._replayed, keys, self._progress) if can_look_ahead(self._replayed.input) else None

    def _start_sections(self, explanation: Explanation) -> list[Section]:
        if self._starts is None or explanation.workload not in self._starts.workloads:
            return []
        from scheduler_core.analysis.forecast.waiting import start_section

        return [start_section(self._starts, explanation.workload)]

    def _remedies(self, explanation: Explanation) -> "Remedies | None":
        """None unless the workload waits."""
        if REMEDIES not in explanation.sections:
            return None
        from scheduler_core.analysis.experiments.fixes.search import BUDGET, QUICK_BUDGET  # These are slow to import.
        from scheduler_core.analysis.experiments.fixes.suggest import Remedies

        key, budget = explanation.workload, BUDGET if self._search_longer else QUICK_BUDGET
        return self._searches.setdefault(key, Remedies(self._replayed.input, key, budget))

    def _documents(self, explanation: Explanation) -> list[Document]:
        """There is no link to follow here, so an earlier preemption is explained too."""
        document, (before, after) = explanation.document, _around_remedies(explanation)
        if (remedies := self._remedies(explanation)) is not None:
            found = remedies.every()
            fixes = [fix_section(f"Remedy {number}", fix) for number, fix in enumerate(found.fixes, 1)]
            note = Section("", [Text(found.note)])
            document = replace(
                document, sections=[*before, REMEDIES, *fixes, note, *self._start_sections(explanation), *after]
            )
        if explanation.preempted_in is None or explanation.cycle is not None:
            return [document]
        earlier = explain_workload(self._replayed, explanation.workload, explanation.preempted_in)
        earlier.sections = [section for section in earlier.sections if section not in explanation.sections]
        earlier.notes = [note for note in earlier.notes if note not in explanation.notes]
        return [document, earlier.document]

    def _as_data(self, explanation: Explanation) -> dict[str, Any]:
        key, objects = explanation.workload, self._replayed.objects
        workload = objects.of(Workload).get(key) if key in self._replayed.timeline.lanes else None
        remedies, start = self._remedies(explanation), self._starts and self._starts.workloads.get(key)
        return {
            "workload": key,
            "name": explanation.name,
            "clusterQueue": explanation.cluster_queue,
            "cycle": explanation.cycle,
            "state": explanation.state,
            "headline": plain(explanation.lead),
            "needs": workload and totals(each.requests for each in objects.charge(workload).pod_sets),
            "remedies": remedies.every().fixes if remedies else [],
            "remediesNote": remedies.every().note if remedies else "",
            "startsIn": start and start.starts_in,
            "startsInHorizon": start and start.horizon,
            "document": self._documents(explanation)[0].as_data(),
        }


def _around_remedies(explanation: Explanation) -> tuple[list[Section], list[Section]]:
    sections = explanation.sections
    place = sections.index(REMEDIES) if REMEDIES in sections else len(sections)
    return sections[:place], sections[place + 1 :]


def explain(
    name: str,
    *paths: PathName,
    cycle: int | None = None,
    suggest: bool = False,
    kueue: str | None = None,
    progress: Progress = silent,
) -> ExplainResult:
    """Say why a job is pending, was preempted or got its flavor.

    Args:
        name: A Job, Workload or pod, with or without "NAMESPACE/" before it.
        paths: As for `replay`.
        cycle: Explain it as of this cycle, and not at the end.
        suggest: Search longer for what would admit it.
        kueue: Follow this release of Kueue, such as "v0.17.8" or "main", whatever the input says.
        progress: Called with a few words about what is being done.

    Raises:
        Refused: The input cannot be used, or has no such name or cycle.
    """
    return explain_in(run_with_progress(read_paths(paths, kueue, progress), progress), name, cycle, suggest, progress)


def explain_in(
    replayed: Replayed, name: str, cycle: int | None, suggest: bool, progress: Progress = silent
) -> ExplainResult:
    timeline = replayed.timeline
    if cycle is not None and cursor(timeline, cycle) is None:
        has = f"cycles {timeline.first_cycle:,} to {timeline.last_cycle:,}" if timeline.last_cycle else "no cycles"
        raise Refused(f"There is no cycle {cycle}: the replay has {has}.")
    keys = find(replayed.input, timeline, name)
    if len(keys) > MOST_EXPLAINED:
        choices = "".join(f"\n  {line}" for line in first_few(keys, MOST_LISTED))
        raise Refused(f"{len(keys):,} workloads match {name}. Name one of them:{choices}")
    progress("Explaining")
    explanations = [explain_workload(replayed, key, cycle) for key in keys]
    if nodes.wanted(replayed.input):
        explanations = _with_pods(replayed, name, cycle, explanations)
    if not explanations:
        raise Refused(_not_found(replayed, name))
    return ExplainResult(replayed, explanations, suggest, progress)


def _with_pods(replayed: Replayed, name: str, cycle: int | None, explanations: list[Explanation]) -> list[Explanation]:
    from scheduler_core.analysis.placement.explaining import explain_pod, gang_section, gang_warning  # Slow to import.
    from scheduler_core.analysis.placement.history import history_of

    history = history_of(replayed)
    for each in explanations:
        if section := gang_section(history, each.workload, each.cycle):
            each.sections.insert(0, section)
        if warning := gang_warning(history, each.workload, each.cycle):
            each.warnings.append(warning)
    pods = history.find(name)[:1]
    return explanations or [unless_not_known(replayed, explain_pod(history, key, cycle)) for key in pods]


def _not_found(replayed: Replayed, name: str) -> str:
    cluster, wanted = replayed.input, name.rpartition("/")[2]
    for item in cluster.all(Workload):
        names = item.metadata.name, *(owner.name for owner in item.metadata.owner_references)
        if wanted in names and is_finished(item):
            return f"{item.key} had finished when the dump was taken, so the replay decides nothing about it."
    about_it = re.compile(rf"/{re.escape(wanted)}(?![\w-])")
    remarks = [*(each.summary for each in cluster.reading.notices), *map(str, cluster.reading.assumptions)]
    if said := list(filter(about_it.search, remarks)):
        return " ".join([f"{name} has no workload in the replay.", *said])
    for each in cluster.objects:
        if isinstance(each, Pod | ArgoResource) and name in (each.key, each.metadata.name):
            advice = "" if nodes.wanted(cluster) else " To place pods, add a Scenario with placePods: true."
            return f"The input has {each.kind} {each.key}, but the replay does not schedule it.{advice}"
    known = {lane.name for lane in replayed.timeline.lanes.values()}
    return f"The input has no job, workload or pod named {name}.{did_you_mean(wanted, known)}"
