"""Explaining a job, workload or pod by the name that a person knows."""

import re
from functools import cached_property
from typing import Any

from msgspec.structs import replace

from replay.local.files import PathName, read_paths
from replay.local.replay import run_with_progress
from replay.local.result import Progress, Result, plain_data, silent
from scheduler_core import nodes
from scheduler_core.analysis.explain import Explanation
from scheduler_core.analysis.explain import explain as explain_workload
from scheduler_core.analysis.explain.lookup import find
from scheduler_core.analysis.findings.documents import fix_sections
from scheduler_core.analysis.indexes.cycles import cursor
from scheduler_core.analysis.quotas import totals
from scheduler_core.analysis.replayed import Replayed
from scheduler_core.analysis.report import Fix
from scheduler_core.intake import Refused
from scheduler_core.intake.schema.spelling import did_you_mean
from scheduler_core.kueue.controller.arrivals import is_finished
from scheduler_core.objects.workloads import Workload
from scheduler_core.text.document import Document, Section, Text
from scheduler_core.text.links import plain
from scheduler_core.text.wording import first_few

MOST_EXPLAINED = 4
MOST_LISTED = 20


class ExplainResult(Result):
    """Why a workload or pod is where it is. A name that several workloads share explains each of them."""

    def __init__(self, replayed: Replayed, explanations: list[Explanation]) -> None:
        self._replayed, self._explanations = replayed, explanations
        self._searches: dict[str, tuple[list[Fix], str]] = {}  # By workload: the fixes, and a note on the search.

    @cached_property
    def data(self) -> dict[str, Any]:
        first, *others = map(self._as_data, self._explanations)
        return plain_data(first | {"others": others})

    @cached_property
    def document(self) -> Document:
        first, *others = (each for explanation in self._explanations for each in self._documents(explanation))
        return Document("", parts=[first, *others]) if others else first

    def _search(self) -> None:
        from scheduler_core.analysis import recorded  # These are slow to import.
        from scheduler_core.analysis.experiments.fixes.suggest import NothingToFix, search_to_admit

        for key in (each.workload for each in self._explanations if each.workload in self._replayed.timeline.lanes):
            try:
                found = search_to_admit(recorded.forward(self._replayed.input), key).run()
            except NothingToFix as why:
                self._searches[key] = [], str(why)
            else:
                self._searches[key] = found.fixes, found.note if found.fixes else f"No fix was found. {found.note}"

    def _documents(self, explanation: Explanation) -> list[Document]:
        """There is no link to follow here, so an earlier preemption is explained too."""
        document = explanation.document
        if explanation.workload in self._searches:
            fixes, note = self._searches[explanation.workload]
            noted = [Section("The search for a fix", [Text(note)])] if note else []
            document = replace(document, sections=[*document.sections, *fix_sections(fixes), *noted])
        if explanation.preempted_in is None or explanation.cycle is not None:
            return [document]
        earlier = explain_workload(self._replayed, explanation.workload, explanation.preempted_in)
        earlier.sections = [section for section in earlier.sections if section not in explanation.sections]
        earlier.notes = [note for note in earlier.notes if note not in explanation.notes]
        return [document, earlier.document]

    def _as_data(self, explanation: Explanation) -> dict[str, Any]:
        key, objects = explanation.workload, self._replayed.objects
        workload = objects.of(Workload).get(key) if key in self._replayed.timeline.lanes else None
        data = {
            "workload": key,
            "name": explanation.name,
            "clusterQueue": explanation.cluster_queue,
            "cycle": explanation.cycle,
            "state": explanation.state,
            "headline": plain(explanation.lead),
            "needs": workload and totals(each.requests for each in objects.charge(workload).pod_sets),
            "document": self._documents(explanation)[0].as_data(),
        }
        return data | {"fixes": self._searches[key][0]} if key in self._searches else data


def explain(
    name: str, *paths: PathName, cycle: int | None = None, suggest: bool = False, progress: Progress = silent
) -> ExplainResult:
    """Say why a job is pending, was preempted or got its flavor.

    Args:
        name: A Job, Workload or pod, with or without "NAMESPACE/" before it.
        paths: As for `replay`.
        cycle: Explain it as of this cycle, and not at the end.
        suggest: Also search for changes that a whole replay proves to admit it.
        progress: Called with a few words about what is being done.

    Raises:
        Refused: The input cannot be used, or has no such name or cycle.
    """
    progress("Reading")
    return explain_in(run_with_progress(read_paths(paths), progress), name, cycle, suggest, progress)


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
    result = ExplainResult(replayed, explanations)
    if suggest:
        progress("Searching for fixes")
        result._search()
    return result


def _with_pods(replayed: Replayed, name: str, cycle: int | None, explanations: list[Explanation]) -> list[Explanation]:
    from scheduler_core.analysis.placement.explaining import explain_pod, gang_section, gang_warning  # Slow to import.
    from scheduler_core.analysis.placement.history import history_of

    history = history_of(replayed)
    for each in explanations:
        if section := gang_section(history, each.workload, each.cycle):
            each.sections.insert(0, section)
        if warning := gang_warning(history, each.workload, each.cycle):
            each.warnings.append(warning)
    return explanations or [explain_pod(history, key, cycle) for key in history.find(name)[:1]]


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
    known = {lane.name for lane in replayed.timeline.lanes.values()}
    return f"The input has no job, workload or pod named {name}.{did_you_mean(wanted, known)}"
