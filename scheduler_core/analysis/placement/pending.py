"""Findings about pods that never get a node."""

from collections.abc import Callable, Hashable, Iterable

from scheduler_core.analysis.facts import GangFacts, LabelValueFacts, UnschedulableFacts
from scheduler_core.analysis.placement.history import PodHistory, PodLifecycle
from scheduler_core.analysis.placement.table import node_table
from scheduler_core.analysis.placement.words import needs, obstacle, pods_of
from scheduler_core.analysis.report import Finding
from scheduler_core.nodes.autoscaler.scale_up import AT_MAXIMUM
from scheduler_core.nodes.kube.filters import invalid_values
from scheduler_core.nodes.state.shapes import Shape
from scheduler_core.text.wording import counted, exact_duration, first_few, listed, times, verb
from scheduler_core.trace.nodes import ScaleOption


def grouped(lives: Iterable[PodLifecycle], key: Callable[[PodLifecycle], Hashable]) -> list[list[PodLifecycle]]:
    groups: dict[Hashable, list[PodLifecycle]] = {}
    for life in lives:
        groups.setdefault(key(life), []).append(life)
    return list(groups.values())


def unschedulable_pods(history: PodHistory) -> list[Finding]:
    stuck = (
        life for life in history.latest() if life.pending and life.failure == "unschedulable" and not life.pod.gang
    )
    findings = []
    groups = grouped(stuck, lambda life: life.pod.shape)
    # A pod is retried only if it might fit, so its last message may be from before nodes were added.
    ledger = history.ledger() if groups and any(scan.chosen for _, scan in history.scans) else None
    for lives in groups:
        cycle, attempt = lives[0].attempts[-1]
        message = (ledger and node_table(ledger, lives[0], attempt).message) or attempt.message
        summary = (
            f"{pods_of(lives)} {verb([life.key for life in lives], 'fits', 'fit')} no node"
            f"{' when the replay stops' if history.cut_short else ''}. "
            f"{'It needs' if len(lives) == 1 else 'Each needs'} {needs(lives[0])}: {message}"
        )
        findings.append(
            Finding(
                "unschedulable-pods",
                cycle,
                sorted(life.key for life in lives),
                summary,
                title=f"{counted(len(lives), 'pod')} cannot be scheduled",
                severity="critical",
                evidence=_no_scale_up(history, lives[0]),
                facts=UnschedulableFacts(
                    cause="no-node",
                    unplaced=len(lives),
                    at_maximum=_at_maximum(history, lives[0]),
                    message=message,
                    agent=attempt.worker is not None,
                ),
            )
        )
    return findings


def unplaceable_gangs(history: PodHistory) -> list[Finding]:
    """A gang counts if it still lacks nodes at the end, or ran into the pods-ready timeout for lack of them."""
    members = (life for lives in history.lives.values() for life in lives if life.pod.gang)
    findings: dict[str, Finding] = {}
    for lives in grouped(members, lambda life: (life.pod.group, life.created)):
        workload, start = lives[0].pod.group, lives[0].created
        missing = [life for life in lives if life.bound is None and life.failure]
        if not missing or workload in findings:
            continue
        timeouts, end = [each for each in history.timeouts.get(workload, ()) if each.at >= start.at], missing[0].ended
        if end is not None and not (timeouts and timeouts[0].at <= end.at):
            continue
        cycle, attempt = missing[0].attempts[-1]
        placed = sum(life.bound is not None for life in lives)
        summary = (
            f"{workload} holds quota, but only {placed:,} of its {counted(len(lives), 'pod')} can be placed. "
            f"The next needs {needs(missing[0])}: {attempt.message} "
        )
        if timeouts:
            summary += (
                f"It hits the pods-ready timeout {times(len(timeouts))}, first at {exact_duration(timeouts[0].at)}."
            )
        else:
            summary += "No pods-ready timeout takes the quota back" + (
                " before the replay stops." if history.cut_short else "."
            )
        facts = GangFacts(
            cause="no-node",
            unplaced=len(missing),
            at_maximum=_at_maximum(history, missing[0]),
            placed=placed,
            pods=len(lives),
            timeouts=len(timeouts),
        )
        title, evidence = "Quota is reserved, but the pods do not fit", _no_scale_up(history, missing[0])
        findings[workload] = Finding("unplaceable-gang", cycle, [workload], summary, title, "critical", evidence, facts)
    return list(findings.values())


def _skipped_groups(history: PodHistory, life: PodLifecycle) -> list[ScaleOption]:
    scan = next((scan for _, scan in reversed(history.scans) if life.key in scan.pods), None)
    return [option for option in scan.options if option.skipped] if scan else []


def _no_scale_up(history: PodHistory, life: PodLifecycle) -> list[str]:
    return first_few([f"The autoscaler cannot use {o.group}: {obstacle(o)}." for o in _skipped_groups(history, life)])


def _at_maximum(history: PodHistory, life: PodLifecycle) -> list[str]:
    return [option.group for option in _skipped_groups(history, life) if option.skipped == AT_MAXIMUM]


def bad_values(shape: Shape) -> tuple[list[str], list[str]]:
    """The invalid label values in its preferred and in its required node terms."""
    affinity = shape.node_affinity
    required = affinity.required.node_selector_terms if affinity.required else ()
    return (
        [value for term in affinity.preferred for value in invalid_values(term.preference)],
        [value for term in required for value in invalid_values(term)],
    )


def invalid_labels(history: PodHistory) -> list[Finding]:
    faults = {shape: found for shape in history.shapes if any(found := bad_values(shape))}
    findings = []
    for lives in grouped((each for each in history.latest() if each.shape in faults), lambda e: str(faults[e.shape])):
        preferred, required = faults[lives[0].shape]
        values = preferred + required
        errors = [(cycle, each) for life in lives for cycle, each in life.attempts if each.failure == "error"]
        stuck = sum(life.pending and life.failure == "error" for life in lives)
        spaces = ", because of a stray space" if all(value != value.strip() for value in values) else ""
        summary = (
            f"The node affinity of {listed(dict.fromkeys(life.kin for life in lives))} has "
            f"{listed(f'{chr(34)}{value}{chr(34)}' for value in values)}: "
            f"{verb(values, 'an invalid label value', 'invalid label values')}{spaces}. "
        )
        if required:
            summary += "A required term with such a value matches no node. "
        if preferred:
            summary += (
                "Once two or more nodes fit a pod, its attempt ends in SchedulerError from NodeAffinity's PreScore; "
                "it binds only while exactly one fits. "
            )
        if stuck:
            summary += f"That leaves {counted(stuck, 'pod')} Pending next to nodes with room, with no further scale-up."
        findings.append(
            Finding(
                "misconfiguration",
                min((cycle for cycle, _ in errors), default=lives[0].created.cycle),
                sorted(life.key for life in lives),
                summary.strip(),
                title="Invalid label values in a node affinity",
                severity="critical" if errors else "warning",
                evidence=[each.message for _, each in errors[:1]],
                facts=LabelValueFacts(cause="label-value", values=values),
            )
        )
    return findings
