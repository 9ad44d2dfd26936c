"""Why a pod is where it is, or is nowhere."""

from scheduler_core.analysis.explain.explanation import Explanation
from scheduler_core.analysis.placement.gaps import BARRING, stated_unschedulable, unknowns
from scheduler_core.analysis.placement.history import PodHistory, PodLifecycle
from scheduler_core.analysis.placement.inspecting import binder_verdict, scan_blocks
from scheduler_core.analysis.placement.own_spec import causes_in_spec
from scheduler_core.analysis.placement.pending import bad_values
from scheduler_core.analysis.placement.preempting import NOT_REPLAYED, preemptions, what_it_evicts
from scheduler_core.analysis.placement.spreading import spread_sections
from scheduler_core.analysis.placement.table import NodeRow, NodeTable, attempt_by, node_table, table_of_attempt
from scheduler_core.analysis.placement.words import PLUGINS, needs, pod_link, tally
from scheduler_core.nodes.kube.ledger import NodeLedger
from scheduler_core.text.document import Block, Items, Quote, Section, Table, Text
from scheduler_core.text.links import cycle_link
from scheduler_core.text.outcomes import POD_OUTCOMES
from scheduler_core.text.wording import counted, exact_duration, first_few, listed
from scheduler_core.trace.nodes import Placement

_ROWS = 10


def explain_pod(history: PodHistory, key: str, cycle: int | None = None) -> Explanation:
    """As things stand when the cycle ends, or when the replay does."""
    life = history.life_at(key, cycle)
    told = Explanation(key, life.name, "", cycle, "Pending", "warn", "", priority=life.shape.priority or None)
    if found := attempt_by(life, cycle):
        _explain_attempt(told, history, life, *found)
        _add_unknowns(told, history, life, found[1])
    elif cycle is not None and life.created.cycle > cycle:
        told.state, told.tone = "Not created yet", ""
        told.lead = f"{life.name} is created in {cycle_link(life.created.cycle)}, at {exact_duration(life.created.at)}."
    elif life.pod.node:
        told.state, told.tone = POD_OUTCOMES[""][:2]
        told.lead = f"{life.name} is already on {life.node} in the input."
    else:
        told.lead = f"{life.name} is not tried: {life.pod.held or 'it is still in the queue'}."
    if life.ended and (cycle is None or life.ended.cycle <= cycle):
        told.state, told.tone = life.ending.capitalize(), ""
        told.lead = told.lead.replace(" is Pending", f" was Pending until it was {life.ending}", 1)
    told.sections.append(Section("Its story", [Items(first_few(_story(history, life), 30), ordered=True)]))
    return told


def _explain_attempt(
    told: Explanation, history: PodHistory, life: PodLifecycle, cycle: int, attempt: Placement
) -> None:
    table = table_of_attempt(history, life, cycle, attempt)
    told.state, told.tone = POD_OUTCOMES[attempt.failure][:2]
    told.lead = _lead(life, attempt, table)
    if not table.agrees_with(attempt):
        told.warnings.append("This release decides the attempt differently. The table is its own, the outcome stored.")
    blocks: list[Block] = [Quote(attempt.message)] if attempt.message else []
    if attempt.failure == "unschedulable":
        ledger = history.ledger(told.cycle)
        now = node_table(ledger, life, attempt)
        is_outdated = now.message not in ("", attempt.message)
        told.lead = _lead(life, attempt, now if is_outdated else table)
        told.notes += _closest(now if is_outdated else table)
        told.notes += [f"By now a retry would read: {now.message}"] if is_outdated else []
        _add_causes(told, history, ledger, life)
        told.sections += spread_sections(ledger, life)
    elif attempt.node and attempt.worker is None:
        told.notes += _margin(table) + _untouched(history, life, cycle, attempt, table)
    heads = ["Node", "Result", "Total"] if table.tie else ["Node", "Result"]
    if shown := [_row(row)[: len(heads)] for row in table.rows[:_ROWS]]:
        blocks.append(Table(heads, shown, 2, _marked(table, attempt)))
    if len(table.rows) > _ROWS:
        blocks.append(Text(f"And {counted(len(table.rows) - _ROWS, 'more node')}.", quiet=True))
    told.sections.append(Section(f"The attempt in cycle {cycle:,}", blocks))
    if plugins := [name for name in table.plugins if any(row.result.scores.get(name) for row in table.rows)]:
        rows = [[row.node, *(str(row.result.scores[name]) for name in plugins)] for row in table.fitting[:_ROWS]]
        scores = Table(["Node", *(PLUGINS[name] for name in plugins)], rows, 1, _marked(table, attempt))
        told.sections.append(Section("Scores by plugin, weighted", [scores], folded=True))
    for moment, scan in reversed(history.scans):
        if life.key in scan.pods and life.created.cycle <= moment.cycle <= (told.cycle or moment.cycle):
            title = f"The autoscaler in cycle {moment.cycle:,}"
            told.sections.append(Section(title, scan_blocks(history, scan), folded=attempt.failure != "unschedulable"))
            break


def _add_causes(told: Explanation, history: PodHistory, ledger: NodeLedger, life: PodLifecycle) -> None:
    found = preemptions(history, told.cycle)
    if eviction := found.evictions.get(life.key):
        told.state = "Would preempt"
        told.lead = (
            f"{life.name} needs {needs(life)} and fits no node as things stand, so it {what_it_evicts(eviction)}."
        )
        told.notes += [
            f"Evicting pods of lower priority can make room on {listed(found.nodes[life.key], 5)}.",
            NOT_REPLAYED,
        ]
    else:
        told.notes[:0] = [each.sentence for each in causes_in_spec(history.cluster, ledger, life)]
        told.notes += filter(None, [found.why_not.get(life.key)])


def _add_unknowns(told: Explanation, history: PodHistory, life: PodLifecycle, attempt: Placement) -> None:
    facts = {cause: fact for cause, (applies, fact) in unknowns(history).items() if applies(life)}
    told.warnings += [f"Not modelled: {fact}" for fact in facts.values()]
    if attempt.node and facts.keys() & set(BARRING) and life.key in stated_unschedulable(history):
        told.notes.insert(0, f"Apart from that, {told.lead}")
        told.state, told.tone = "Not known", "warn"
        told.lead = f"The dump says that {life.name} cannot be scheduled, and the replay cannot tell why."


def _lead(life: PodLifecycle, attempt: Placement, table: NodeTable) -> str:
    name, fit = life.name, f"{attempt.feasible:,} of {counted(len(table.rows), 'node')}"
    if attempt.failure == "unschedulable":
        return f"{name} is Pending: it needs {needs(life)}, and none of {counted(len(table.rows), 'node')} fits."
    if attempt.failure == "error":
        values = listed(f'"{value}"' for value in bad_values(life.shape)[0])
        return f"{name} is Pending although {fit} fit: scoring fails on {values} in its preferred node affinity."
    if attempt.worker is not None:
        candidates = listed(each.node for each in attempt.candidates)
        why = ", because of the shard" if attempt.sharded_out else ""
        offered = (
            f"one candidate, {candidates}{why}" if len(attempt.candidates) == 1 else f"the candidates {candidates}"
        )
        return f"{name} has {offered}. {binder_verdict(attempt)}."
    if attempt.feasible == 1 or not table.tie:
        return f"{name} goes to {attempt.node}, the only node that fits."
    total = table.rows[0].result.total
    if len(table.tie) > 1:
        return (
            f"{name} goes to {attempt.node}, one of {len(table.tie):,} nodes that tie with {total} points: "
            f"{listed(table.tie, 5)}. The real scheduler picks any of them."
        )
    second = table.rows[1]
    return f"{name} goes to {attempt.node}, which beats {second.node} by {total} to {second.result.total}. {fit} fit."


def _closest(table: NodeTable) -> list[str]:
    return [f"Closest is {row.node}, with {row.detail}." for row in table.rows[:1] if 0 < row.missing < 1]


def _margin(table: NodeTable) -> list[str]:
    """Where the winner gained and lost against the best node outside the tie."""
    rival = next((row for row in table.fitting if not row.first), None)
    if rival is None or not table.tie:
        return []
    gaps = {name: table.rows[0].result.scores[name] - rival.result.scores[name] for name in table.plugins}
    ordered = sorted((name for name in gaps if gaps[name]), key=lambda name: -gaps[name])
    return [f"Against {rival.node}: {listed((f'{PLUGINS[name].lower()} {gaps[name]:+}' for name in ordered), 7)}."]


def _untouched(history: PodHistory, life: PodLifecycle, cycle: int, attempt: Placement, table: NodeTable) -> list[str]:
    if cycle != next(iter(history.steps)):
        return []
    ranked = node_table(history.ledger(0), life, attempt).fitting[:2]
    if [row.result for row in ranked] == [row.result for row in table.fitting[:2]]:
        return []
    totals = listed(f"{row.node} scores {row.result.total}" for row in ranked)
    return [f"On the untouched dump, before the replay placed any pod, {totals}."] if len(ranked) == 2 else []


def _row(row: NodeRow) -> list[str]:
    rejection, total = row.result.filter, row.result.total
    result = ", ".join(rejection.reasons) if rejection else "fits"
    return [
        row.node,
        f"{result} ({row.detail.replace(' of memory', '')})" if row.detail else result,
        "" if total is None else str(total),
    ]


def _marked(table: NodeTable, attempt: Placement) -> list[int]:
    return [index for index, row in enumerate(table.rows[:_ROWS]) if row.first or row.node == attempt.node]


def _story(history: PodHistory, life: PodLifecycle) -> list[str]:
    events = [(life.created.cycle, life.created.at, f"created, asking for {needs(life)}")]
    for cycle, attempt in life.attempts:
        events.append(
            (cycle, attempt.at, f"bound to {attempt.node}" if attempt.node else POD_OUTCOMES[attempt.failure].label)
        )
    for moment, scan in history.scans:
        if life.key in scan.pods and life.created.cycle <= moment.cycle <= (life.ended or history.last).cycle:
            grown = f"adds {counted(scan.added, 'node')} to {scan.chosen}" if scan.chosen else "finds no group to grow"
            events.append((moment.cycle, moment.at, f"the autoscaler {grown}"))
    if life.ended:
        events.append((life.ended.cycle, life.ended.at, life.ending))
    return [
        f"At {exact_duration(at)}, in {cycle_link(cycle)}: {what}."
        for cycle, at, what in sorted(events, key=lambda e: e[0])
    ]


def _gang(history: PodHistory, workload: str, cycle: int | None) -> tuple[list[PodLifecycle], list[PodLifecycle]]:
    """The pods of a workload's latest start up to a cycle, and those of them that have been placed by then."""
    until = history.last.cycle if cycle is None else cycle
    members = [
        life for lives in history.lifecycles.values() for life in lives if life.pod.gang and life.pod.group == workload
    ]
    start = max((life.created.cycle for life in members if life.created.cycle <= until), default=None)
    lives = [life for life in members if life.created.cycle == start]
    return lives, [life for life in lives if life.bound and life.bound.cycle <= until]


def gang_warning(history: PodHistory, workload: str, cycle: int | None = None) -> str:
    lives, placed = _gang(history, workload, cycle)
    waiting = [
        life for life in set(lives) - set(placed) if not life.ended or life.ended.cycle > (cycle or life.ended.cycle)
    ]
    return (
        f"It holds quota, but has no node for {len(waiting):,} of its {counted(len(lives), 'pod')}." if waiting else ""
    )


def gang_section(history: PodHistory, workload: str, cycle: int | None = None) -> Section | None:
    """Where the pods of an admitted workload stand."""
    lives, placed = _gang(history, workload, cycle)
    if not lives:
        return None
    where = f": {tally(life.node for life in placed)}" if placed else ""
    since = cycle_link(lives[0].created.cycle)
    blocks: list[Block] = [
        Text(f"{len(placed):,} of the {counted(len(lives), 'pod')} made in {since} got a node{where}.")
    ]
    for life in lives:
        if (found := attempt_by(life, cycle)) and found[1].message:
            blocks += [Text(f"{pod_link(life)} needs {needs(life)}."), Quote(found[1].message)]
            break
    return Section("Its pods", blocks)
