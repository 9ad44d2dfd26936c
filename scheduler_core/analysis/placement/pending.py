"""Findings about pods that never get a node."""

from scheduler_core.analysis.facts import GangFacts, LabelValueFacts, UnschedulableFacts
from scheduler_core.analysis.findings.ranking import MOST_ALIKE
from scheduler_core.analysis.placement.history import PodHistory, PodLifecycle, grouped
from scheduler_core.analysis.placement.own_spec import SpecCause, causes_in_spec
from scheduler_core.analysis.placement.preempting import Preemptions, preempting_pods, preemptions
from scheduler_core.analysis.placement.table import node_table
from scheduler_core.analysis.placement.words import needs, obstacle, pods_of
from scheduler_core.analysis.report import Finding
from scheduler_core.nodes.autoscaler.scale_up import AT_MAXIMUM
from scheduler_core.nodes.kube.filters import invalid_values
from scheduler_core.nodes.state.shapes import Shape
from scheduler_core.text.wording import counted, exact_duration, first_few, listed, times, verb
from scheduler_core.trace.nodes import ScaleOption


def pods_without_nodes(history: PodHistory) -> list[Finding]:
    found = preemptions(history)
    return [*preempting_pods(history, found), *_unplaceable_gangs(history, found), *_unschedulable_pods(history, found)]


def _unschedulable_pods(history: PodHistory, preempting: Preemptions) -> list[Finding]:
    stuck = (life for life in history.unschedulable() if not life.pod.gang and life.key not in preempting.evictions)
    findings: list[Finding] = []
    groups = sorted(grouped(stuck, lambda life: life.pod.shape), key=lambda lives: -len(lives))
    ledger = history.ledger() if groups else None
    has_grown = any(scan.chosen for _, scan in history.scans)
    for lives in groups:
        assert ledger is not None
        cycle, attempt = lives[0].attempts[-1]
        # A pod is retried only if it might fit, so its last message may be from before nodes were added.
        message = (has_grown and node_table(ledger, lives[0], attempt).message) or attempt.message
        causes = causes_in_spec(history.cluster, ledger, lives[0]) if len(findings) < MOST_ALIKE else []
        summary = (
            f"{pods_of(lives)} {verb([life.key for life in lives], 'fits', 'fit')} no node"
            f"{' when the replay stops' if history.cut_short else ''}. "
            f"{'It needs' if len(lives) == 1 else 'Each needs'} {needs(lives[0])}: {message}"
            + "".join(f" {each.sentence}" for each in causes[:1])
        )
        findings.append(
            Finding(
                "unschedulable-pods",
                cycle,
                sorted(life.key for life in lives),
                summary,
                title=f"{counted(len(lives), 'pod')} cannot be scheduled",
                severity="critical",
                evidence=_evidence(history, lives[0], causes[1:], preempting),
                facts=UnschedulableFacts(
                    cause="no-node",
                    unplaced=len(lives),
                    at_maximum=_at_maximum(history, lives[0]),
                    message=message,
                    agent=attempt.worker is not None,
                    spec_changes=[each.change for each in causes if each.change],
                    owner=lives[0].pod.group if lives[0].pod.template else "",
                    template=lives[0].pod.template,
                ),
            )
        )
    return findings


def _unplaceable_gangs(history: PodHistory, preempting: Preemptions) -> list[Finding]:
    """A gang counts if it still lacks nodes at the end, or ran into the pods-ready timeout for lack of them."""
    members = (life for lives in history.lifecycles.values() for life in lives if life.pod.gang)
    findings: dict[str, Finding] = {}
    for lives in grouped(members, lambda life: (life.pod.group, life.created)):
        workload, start = lives[0].pod.group, lives[0].created
        missing = [life for life in lives if life.bound is None and life.failure]
        if all(life.pending and life.key in preempting.evictions for life in missing) or workload in findings:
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
        is_told = len(findings) < MOST_ALIKE
        causes = causes_in_spec(history.cluster, history.ledger(cycle, attempt), missing[0]) if is_told else []
        facts = GangFacts(
            cause="no-node",
            unplaced=len(missing),
            at_maximum=_at_maximum(history, missing[0]),
            placed=placed,
            pods=len(lives),
            timeouts=len(timeouts),
            spec_changes=[each.change for each in causes if each.change],
            owner=workload,
            template=missing[0].pod.step,
        )
        title = "Quota is reserved, but the pods do not fit"
        evidence = _evidence(history, missing[-1], causes, preempting)
        findings[workload] = Finding("unplaceable-gang", cycle, [workload], summary, title, "critical", evidence, facts)
    return list(findings.values())


def _skipped_groups(history: PodHistory, life: PodLifecycle) -> list[ScaleOption]:
    scan = next((scan for _, scan in reversed(history.scans) if life.key in scan.pods), None)
    return [option for option in scan.options if option.skipped] if scan else []


def _evidence(history: PodHistory, life: PodLifecycle, causes: list[SpecCause], preempting: Preemptions) -> list[str]:
    groups = [f"The autoscaler cannot use {each.group}: {obstacle(each)}." for each in _skipped_groups(history, life)]
    return [*(each.sentence for each in causes), *filter(None, [preempting.why_not.get(life.key)]), *first_few(groups)]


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
