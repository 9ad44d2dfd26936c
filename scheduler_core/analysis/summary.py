"""Where a replay ended up.

The page shows `end_state` and `input_sections` in tabs of their own, beside the findings and the
timeline. `summary` is all of it in one document, for the terminal and a notebook. A big cluster gets
its overview in the place of a list of workloads.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

from msgspec.structs import replace

from scheduler_core.analysis.findings.absences import LEFT_OUT
from scheduler_core.analysis.findings.documents import finding_document
from scheduler_core.analysis.in_force import settings_in_force
from scheduler_core.analysis.indexes.cycles import cycle_count, cycle_from, next_decision, telling_cycle
from scheduler_core.analysis.indexes.index import ALWAYS, Lane, Timeline
from scheduler_core.analysis.indexes.strokes import eviction_in_words
from scheduler_core.analysis.overview.document import overview_document
from scheduler_core.analysis.overview.figures import Overview, is_big, overview_of
from scheduler_core.analysis.replayed import Replayed
from scheduler_core.analysis.report import Report
from scheduler_core.cluster import Cluster
from scheduler_core.intake.logs.statuses import pending_message
from scheduler_core.kueue.controller.arrivals import is_finished
from scheduler_core.kueue.releases import followed
from scheduler_core.objects.queues import ClusterQueue
from scheduler_core.objects.workloads import Workload
from scheduler_core.text import outcomes
from scheduler_core.text.document import Block, Counts, Document, Items, Section, Text, WorkloadList, WorkloadRow
from scheduler_core.text.wording import counted, duration, first_few, listed, printable, times

MOST_WAITING = 20
MOST_EVICTED = 8
MOST_DECISIONS = 12
MOST_FILES = 12
MOST_TEAMS = 20
MOST_FINDINGS = 5
MOST_OF_A_CAUSE = 5


def summary(replayed: Replayed, report: Report, details: bool = True) -> Document:
    """`report` is the replay's own, with whatever the probes and the fix search have added.

    Without `details`, that of a big cluster fits on one screen.
    """
    opening = _with_details(replayed)
    if is_big(replayed.input):
        overview = overview_of(replayed)
        if not details:
            return _one_screen(overview, opening, replayed, report)
        opening = _with_overview(opening, overview_document(overview, len(overview.teams), MOST_OF_A_CAUSE))
    parts = [finding_document(finding) for finding in report.findings] or [Document("No findings.")]
    sections = opening.sections
    if report.recorded is not None:
        from scheduler_core.analysis.recorded.summary import record_sections  # Slow to import.

        sections = [*record_sections(report.recorded, replayed.timeline), *sections]
    if replayed.forward is not None:
        forward = _with_details(replayed.forward)
        sections.append(Section("Replayed forward from the dump", [Text(forward.headline), *forward.blocks]))
        sections += [Section(f"{each.title} (simulated)", each.blocks, each.folded) for each in forward.sections]
    sections += input_sections(replayed.input, report.assumptions)
    return Document(opening.headline, opening.blocks, parts, sections)


def _with_overview(ending: Document, overview: Document) -> Document:
    others = [each for each in ending.sections if each.id != "waiting"]
    ended = Section("The replay", [Text(ending.headline), *ending.blocks])
    return replace(overview, sections=[*overview.sections, ended, *others])


def _one_screen(overview: Overview, ending: Document, replayed: Replayed, report: Report) -> Document:
    """Findings take a line each, unless they are critical or have fixes to show."""
    document = overview_document(overview, MOST_TEAMS, 0)
    parts = [finding_document(each) for each in report.findings if each.fixes or each.severity == "critical"]
    lines = [
        printable(f"{each.severity.capitalize()}: {each.title or each.kind}")
        for each in report.findings
        if not (each.fixes or each.severity == "critical")
    ]
    if lines or not parts:
        listing = Items(first_few(lines, MOST_FINDINGS)) if lines else Text("None.")
        document.sections.append(Section("More findings" if parts else "Findings", [listing], id="findings"))
    evictions = sum(lane.evictions for lane in replayed.timeline.lanes.values())
    closing = (
        f"{ending.headline} It has {counted(evictions, 'eviction')}, follows {followed(replayed.input).label}, "
        f"and rests on {counted(len(report.assumptions), 'assumption')}."
    )
    return replace(document, parts=parts, sections=[*document.sections, Section("", [Text(closing, quiet=True)])])


def end_state(cluster: Cluster, timeline: Timeline, messages: Mapping[str, str] | None = None) -> Document:
    """So far, if the replay is still running. `messages` are Kueue's, by workload."""
    lanes = timeline.lanes
    waiting = [key for key, lane in lanes.items() if lane.steps[-1].phase in ("waiting", "reserved")]
    # Those that never got in come first, since an evicted workload is listed again below. Then those with a reason.
    waiting.sort(key=lambda key: (lanes[key].evictions > 0, not lanes[key].tries, key))
    evicted = sorted((key for key, lane in lanes.items() if lane.evictions), key=lambda key: -lanes[key].evictions)
    sections = []
    if waiting:
        inactive = {each.key for each in cluster.all(Workload) if not each.spec.active}
        rows = [
            _waiting(timeline, key, (messages or {}).get(key, ""), key in inactive) for key in waiting[:MOST_WAITING]
        ]
        title = "Still waiting at the end" if timeline.ending else "Waiting"
        sections.append(Section(title, [WorkloadList(rows, len(waiting) - len(rows))], id="waiting"))
    if evicted:
        rows = [_evicted(timeline, key) for key in evicted[:MOST_EVICTED]]
        sections.append(Section("Evicted", [WorkloadList(rows, len(evicted) - len(rows))], id="evicted"))
    return Document(_headline(cluster, timeline), list(_counts(cluster, timeline)), sections=sections)


def input_sections(cluster: Cluster, assumptions: Iterable[object]) -> list[Section]:
    reading = cluster.reading
    read: list[Block] = [Counts(_most_first(reading.read))] if reading.read else []
    if reading.files:
        read.insert(0, Text(f"From {listed(map(printable, reading.files), MOST_FILES)}.", quiet=True))
    sections = [
        Section(
            "What is assumed", [Items([printable(str(each)) for each in assumptions] or ["Nothing."])], id="assumptions"
        ),
        Section("What was read", read, id="read"),
    ]
    if cluster.all(ClusterQueue):
        sections.insert(0, Section("Settings in force", [settings_in_force(cluster)], id="settings"))
    if reading.ignored:
        why = Text("These have no say in the replay, and were not kept.", quiet=True)
        sections.append(Section("What was ignored", [why, Counts(_most_first(reading.ignored))], id="ignored"))
    return sections


def _most_first(counts: dict[str, int]) -> dict[str, int]:
    return dict(sorted(counts.items(), key=lambda item: (-item[1], item[0])))


def _headline(cluster: Cluster, timeline: Timeline) -> str:
    cycles, span = cycle_count(timeline), duration(_seconds(timeline))
    if timeline.ending is None:
        return f"So far: {counted(cycles, 'cycle')} ({span})."
    if timeline.ending.reason == "settled" and not cycles:
        finished = sum(map(is_finished, cluster.all(Workload)))
        past = f" The input records {counted(finished, 'finished workload')}: see their usage." if finished else ""
        return f"Nothing is ready to be scheduled, so the simulated replay runs no cycle.{past}"
    is_stuck = timeline.endless is not None and next_decision(timeline, timeline.endless.cycle) is None
    ending = outcomes.ending("stuck" if is_stuck else timeline.ending.reason, cycles, span)
    if timeline.recorded:
        return f"The recording {ending}."
    phases = {lane.steps[-1].phase for lane in timeline.lanes.values()}
    awaits_a_finish = (is_stuck or timeline.ending.reason == "settled") and {"running", "waiting"} <= phases
    sequel = " It shows only what happens until a running job finishes." if awaits_a_finish else ""
    if cluster.scenario.estimated_run_seconds:
        return f"With estimated run times, the replay {ending}."
    if cluster.scenario.has_run_times and sequel:
        sequel = " The jobs that still run have no run time, so it shows nothing of what follows their finish."
    return f"The simulated replay {ending}.{sequel}"


def _seconds(timeline: Timeline) -> float:
    """A simulated cycle of Kueue takes a second, the last one too."""
    end = timeline.end
    if timeline.ticks and timeline.lanes and not timeline.recorded and not timeline.has_nodes:
        end = max(end, timeline.ticks[-1].at + 1, *(fold.end + 1 for fold in timeline.folds[-1:]))
    return end - timeline.begin


def _counts(cluster: Cluster, timeline: Timeline) -> Iterator[Block]:
    lanes = timeline.lanes
    phases = Counter(lane.steps[-1].phase for lane in lanes.values())
    # A workload that had finished before the start has no lane.
    earlier = sum(is_finished(each) and each.key not in lanes for each in cluster.all(Workload))
    phases["finished"] += earlier
    if not lanes and not earlier:
        return
    shown = ["running", *(each for each in ("reserved", "evicting") if phases[each]), "waiting", "finished"]
    counts = {outcomes.PHASES[phase].label.lower(): phases[phase] for phase in shown}
    evictions = sum(lane.evictions for lane in lanes.values())
    yield Counts(counts | {"eviction" if evictions == 1 else "evictions": evictions}, prominent=True)
    if earlier:
        yield Text(f"{counted(earlier, 'workload')} had finished before the start.", quiet=True)
    yield Text(f"The replay follows {followed(cluster).label}.", quiet=True)


def _waiting(timeline: Timeline, key: str, message: str, began_inactive: bool) -> WorkloadRow:
    lane = timeline.lanes[key]
    is_inactive = lane.steps[-1].reason == "Deactivated" or (began_inactive and lane.steps[-1].reason == "Initial")
    why = "is deactivated" if is_inactive else _why_it_waits(lane, timeline.recorded)
    note = f"in {lane.queue or 'no ClusterQueue'}, {why}"
    return WorkloadRow(key, timeline.name_of(key), note, telling_cycle(timeline, lane), message)


def _why_it_waits(lane: Lane, is_recorded: bool) -> str:
    last = lane.steps[-1]
    if last.phase == "reserved":
        return outcomes.PHASES[last.phase].clause
    if lane.tries and lane.tries[-1].outcome == "preempting":
        return "has preempted others, and waits for their quota"
    if lane.tries and lane.tries[-1].outcome != "admitted":
        return outcomes.OUTCOMES[lane.tries[-1].outcome].clause
    was_evicted = any(step.phase == "evicting" for step in lane.steps)
    if is_recorded:  # Only a log shows the heads that were turned down.
        return "was evicted, and has not been admitted again" if was_evicted else "has not been admitted"
    return "was evicted, and is not tried again" if was_evicted else "is not tried in this replay"


def _evicted(timeline: Timeline, key: str) -> WorkloadRow:
    lane = timeline.lanes[key]
    first = next(step for step in lane.steps if step.phase == "evicting" and step.at != ALWAYS)
    again = f", and evicted {times(lane.evictions)} in all" if lane.evictions > 1 else ""
    note = eviction_in_words(timeline, first.reason, first.by) + again
    return WorkloadRow(key, timeline.name_of(key), note, cycle_from(timeline, first.cycle) or None)


def _with_details(replayed: Replayed) -> Document:
    """The end state, with what the page shows in its timeline and in the node layer's panel."""
    cycles = (frame.cycle for frame in replayed.frames if frame.cycle)
    messages = {entry.workload: entry.message for cycle in cycles for entry in cycle.entries if entry.message}
    messages |= {key: each.message for key, each in replayed.end.workloads.items() if each.message}
    # Where the input is partial, the replay would blame the missing objects, and the status knows better.
    excused = {key for each in replayed.findings if each.facts.cause == LEFT_OUT for key in each.workloads}
    messages |= {each.key: pending_message(each) for each in replayed.input.all(Workload) if each.key in excused}
    document = end_state(replayed.input, replayed.timeline, messages)
    if not replayed.is_recorded and (decisions := _decisions(replayed)):
        document.sections.insert(0, Section("Decisions", [Items(decisions)], id="decisions"))
    if replayed.timeline.has_nodes:
        from scheduler_core.analysis.placement.history import history_of  # Slow to import.
        from scheduler_core.analysis.placement.summary import pod_sections

        document.sections[:0] = pod_sections(history_of(replayed))
    return document


def _decisions(replayed: Replayed) -> list[str]:
    """The first admissions and preemptions."""
    name, lines, more = replayed.timeline.name_of, list[str](), 0
    for frame in replayed.frames:
        if (fold := frame.fold) and not more:
            lines.append(
                f"Cycles {fold.cycle:,} to {fold.through:,} repeat the {counted(fold.period, 'cycle')} before."
            )
        if (cycle := frame.cycle) is None:
            continue
        preemptors = {change.by for change in frame.after}
        for entry in (each for each in cycle.entries if each.outcome == "admitted" or each.workload in preemptors):
            if len(lines) < MOST_DECISIONS:
                lines.append(f"Cycle {cycle.cycle:,}: {name(entry.workload)} {outcomes.decision(entry, name)}.")
            else:
                more += 1
    return [*lines, f"And {more:,} more."] if more else lines
