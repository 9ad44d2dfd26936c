"""One cycle of the node layer, as sections of a document."""

from collections import Counter
from collections.abc import Iterator

from scheduler_core.analysis.placement.history import PodHistory, PodLifecycle, grouped
from scheduler_core.analysis.placement.preferences import shared_preference
from scheduler_core.analysis.placement.words import needs, obstacle, pod_link, tally, why_chosen
from scheduler_core.text.document import Block, Items, Quote, Section, Table, Text
from scheduler_core.text.wording import counted, exact_duration, first_few, listed
from scheduler_core.trace.nodes import (
    AutoscalerScan,
    Configured,
    NodeAdded,
    NodeRemoved,
    NodeStep,
    Placement,
    PodCreated,
    PodEnded,
    WorkflowEnded,
)

_MOST_GROUPS = 12


def headline(step: NodeStep) -> str:
    """What the cycle came to, in a sentence."""
    outcomes = Counter(placement.failure for placement in step.placements)
    changes = Counter(type(change) for change in step.changes)
    parts = [
        (changes[NodeAdded], "{} node{} ready"),
        (changes[PodEnded], "{} pod{} ended"),
        (outcomes[""], "{} pod{} bound"),
        (outcomes["unschedulable"], "{} pod{} unschedulable"),
        (outcomes["error"], "{} SchedulerError{}"),
        (outcomes["conflict"], "{} conflict{}"),
        (outcomes["already-on-node"], "{} failed bind{}"),
        (changes[WorkflowEnded], "{} workflow{} over"),
        (step.scan.added if step.scan else 0, "{} node{} ordered"),
    ]
    said = [text.format(f"{count:,}", "s" * (count > 1)) for count, text in parts if count]
    return f"{listed(said, 9)}." if said else "No node group can help." if step.scan else ""


def step_sections(history: PodHistory, cycle: int) -> list[Section]:
    step = history.steps[cycle][1]
    sections = [
        Section("Pods and nodes", [Items(first_few(lines))] if (lines := list(_changes(history, cycle, step))) else []),
        Section("Workers and binder", _round(history, cycle, [p for p in step.placements if p.worker is not None])),
        Section("kube-scheduler", _attempts(history, cycle, [p for p in step.placements if p.worker is None])),
        Section("Cluster autoscaler", scan_blocks(history, step.scan) if step.scan else []),
    ]
    return [section for section in sections if section.blocks]


def _changes(history: PodHistory, cycle: int, step: NodeStep) -> Iterator[str]:
    ended = Counter(change.reason for change in step.changes if isinstance(change, PodEnded))
    yield from (f"{counted(count, 'pod')} {reason}." for reason, count in ended.items())
    grown = Counter(change.group for change in step.changes if isinstance(change, NodeAdded) and change.group)
    yield from (f"{counted(count, 'new node')} ready in {group}." for group, count in grown.items())
    created = dict.fromkeys(change.pod for change in step.changes if isinstance(change, PodCreated))
    for lives in grouped((history.life_at(key, cycle) for key in created), lambda life: (life.kin, life.pod.shape)):
        each = " each" if len(lives) > 1 else ""
        yield f"{counted(len(lives), 'new pod')} of {lives[0].kin}, asking for {needs(lives[0])}{each}."
    for change in step.changes:
        if isinstance(change, NodeAdded) and not change.group:
            yield f"Node {change.node.key} is applied."
        elif isinstance(change, NodeRemoved):
            yield f"Node {change.name} is deleted."
        elif isinstance(change, Configured):
            yield f"{change.object.kind} {change.object.key} is applied."
        elif isinstance(change, WorkflowEnded):
            yield f"Workflow {change.workflow} {'succeeds' if change.succeeded else 'fails'}."


def _attempts(history: PodHistory, cycle: int, placements: list[Placement]) -> list[Block]:
    alike: dict[tuple[str, str], list[tuple[PodLifecycle, Placement]]] = {}
    for placement in placements:
        life = history.life_at(placement.pod, cycle)
        alike.setdefault((life.kin, placement.message), []).append((life, placement))
    blocks: list[Block] = []
    for (kin, message), found in list(alike.items())[:_MOST_GROUPS]:
        who = f"{counted(len(found), 'pod')} of {kin} ({listed((pod_link(life) for life, _ in found), 2)})"
        who = who if len(found) > 1 else pod_link(found[0][0])
        if message:
            blocks += [Text(f"{who}: not placed."), Quote(message)]
        elif len(found) == 1:
            blocks.append(Text(f"{who}: bound to {found[0][1].node}."))
        else:
            blocks.append(Text(f"{who}: {tally(placement.node or '' for _, placement in found)}."))
    if len(alike) > _MOST_GROUPS:
        blocks.append(Text(f"And the pods of {len(alike) - _MOST_GROUPS:,} more.", quiet=True))
    return blocks


def binder_verdict(attempt: Placement) -> str:
    if attempt.node:
        generation = next(each.generation for each in attempt.candidates if each.node == attempt.node)
        return f"Bound to {attempt.node}, whose BindGeneration goes from {generation} to {generation + 1}"
    if attempt.failure == "conflict":
        return f"Conflict: generation {attempt.candidates[0].generation} has had its bind, so it is retried as urgent"
    return attempt.message.rstrip(".") if attempt.failure == "unschedulable" else f"The bind fails: {attempt.message}"


def _round(history: PodHistory, cycle: int, placements: list[Placement]) -> list[Block]:
    lines = []
    for each in placements:
        pod = pod_link(history.life_at(each.pod, cycle))
        found = listed(f"{candidate.node} (generation {candidate.generation})" for candidate in each.candidates)
        took = f"Worker {(each.worker or 0) + 1} {'retries' if each.urgent else 'takes'} {pod}"
        lines.append(f"{took} and offers {found or 'no node'}. {binder_verdict(each)}.")
    return [Items(first_few(lines, 20), ordered=True)] if lines else []


def scan_blocks(history: PodHistory, scan: AutoscalerScan) -> list[Block]:
    """All the options of a scale-up, and why one won."""
    preference = shared_preference(history, scan)
    weights = preference.weights if preference else {}
    options = sorted(scan.options, key=lambda option: -weights.get(option.group, 0))
    possible = [option for option in options if not option.skipped]
    pods = counted(len(scan.pods), "unschedulable pod")
    if not possible:
        blocks: list[Block] = [Text(f"No node group can help the {pods}.")]
    else:
        columns = {
            "Group": [option.group for option in possible],
            "Weight": [str(weights[option.group] or "none") for option in possible] if preference else None,
            "Priority": [str(o.priority or "none") for o in possible] if "priority" in scan.expanders else None,
            "Pods": [f"{sum(o.pods.values()):,}" for o in possible]
            if len({str(o.pods) for o in possible}) > 1
            else None,
            "Per node": [f"{option.pods_per_node:,}" for option in possible],
            "Nodes": [f"{option.nodes:,}" for option in possible],
            "Waste": [f"{option.waste:.3f}" for option in possible],
        }
        shown = {head: column for head, column in columns.items() if column}
        winner = [index for index, option in enumerate(possible) if option.group == scan.chosen]
        blocks = [
            Text(
                f"For {pods}, {scan.chosen} grows by {counted(scan.added, 'node')}, because {why_chosen(scan)}. "
                f"The expander is {', then '.join(scan.expanders)}. "
                f"The nodes are ready at {exact_duration(scan.ready_at or 0)}."
            ),
            Table(list(shown), [list(row) for row in zip(*shown.values(), strict=True)], 1, winner),
        ]
    if preference:
        blocks.append(Text("Weight is the pods' preferred affinity, which the autoscaler never reads.", quiet=True))
    skipped = [
        f"{option.group}{f' (weight {weights[option.group]})' if weights.get(option.group) else ''} is no option: "
        f"{obstacle(option)}."
        for option in options
        if option.skipped
    ]
    return [*blocks, Items(first_few(skipped, 20))] if skipped else blocks
