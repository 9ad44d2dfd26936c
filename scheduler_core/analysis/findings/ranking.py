"""The order of findings, how a long list is cut short, and when two findings are one problem."""

from collections.abc import Iterable

from scheduler_core.analysis.facts import GatheredFacts, NeverFitsFacts
from scheduler_core.analysis.report import Finding, with_unique_ids
from scheduler_core.text.wording import counted, first_few

SEVERITIES = ("critical", "warning", "note")
KINDS = (
    "panic",
    "preemption-loop",
    "stale-requests",
    "undercharged",
    "illegal-preemption",
    "head-of-line-blocking",
    "starvation",
    "idle-nodes",
    "held",
    "unplaceable-gang",
    "stuck-bind",
    "missed-deadline",
    "preference-ignored",
    "unschedulable-pods",
    "pod-preemption",
    "serialized-binds",
    "misconfiguration",
    "refused-edit",
    "release-dependent",
    "timing-dependent",
    "tie",
    "not-modelled",
    "not-reproduced",
)
# One of these that goes on for another cause is not cured.
_SYMPTOMS = (
    "preemption-loop",
    "illegal-preemption",
    "unplaceable-gang",
    "stuck-bind",
    "missed-deadline",
    "preference-ignored",
    "unschedulable-pods",
    "serialized-binds",
)

MOST_ALIKE = 5  # Findings of one kind and cause.


def ranked(findings: Iterable[Finding]) -> list[Finding]:
    """Worst first: by severity and kind, then what really happened, then the number of workloads that it touches."""

    def harm(finding: Finding) -> tuple[int, int, bool, bool, bool, int, int, str]:
        severity, kind = _place(finding.severity, SEVERITIES), _place(finding.kind, KINDS)
        return (
            severity,
            kind,
            finding.source != "recorded",
            finding.facts.cause not in ("input", "left-out"),  # A gap in the input casts doubt on the others.
            isinstance(finding.facts, GatheredFacts),
            -len(finding.workloads),
            finding.cycle or 0,
            finding.id,
        )

    return with_unique_ids(sorted(findings, key=harm))


def _place(name: str, order: tuple[str, ...]) -> int:
    return order.index(name) if name in order else len(order)


def shortened(findings: list[Finding]) -> list[Finding]:
    """Ranked findings, with the tail of each long run of alike ones gathered into one."""
    alike: dict[tuple[str, str, str], list[Finding]] = {}
    for finding in findings:
        alike.setdefault(_sort_of(finding), []).append(finding)
    short: list[Finding] = []
    for finding in findings:
        group = alike[_sort_of(finding)]
        if len(group) <= MOST_ALIKE or any(finding is each for each in group[: MOST_ALIKE - 1]):
            short.append(finding)
        elif finding is group[MOST_ALIKE - 1]:
            short.append(_gathered(group[MOST_ALIKE - 1 :]))
    return with_unique_ids(short)


def _sort_of(finding: Finding) -> tuple[str, str, str]:
    facts = finding.facts
    return finding.kind, facts.cause, facts.topic if isinstance(facts, NeverFitsFacts) else ""


def _gathered(rest: list[Finding]) -> Finding:
    first = rest[0]
    objects = sorted({name for each in rest for name in each.facts.objects})
    return Finding(
        first.kind,
        first.cycle,
        sorted({key for each in rest for key in each.workloads}),
        f"There are {counted(len(rest), 'more finding')} of this sort. The first: {first.summary}",
        title=f"{len(rest):,} more like: {first.title}",
        severity=first.severity,
        evidence=first_few([each.summary for each in rest[1:]], 50),
        facts=GatheredFacts(cause=first.facts.cause, objects=objects, gathered=len(rest)),
        source=first.source,
    )


def same_problem(one: Finding, other: Finding) -> bool:
    """Whether findings from two replays of much the same cluster are about one problem."""
    if one.kind != other.kind:
        return False
    if one.kind not in _SYMPTOMS and one.facts.cause != other.facts.cause:
        return False
    if one.facts.objects and other.facts.objects:
        return not set(one.facts.objects).isdisjoint(other.facts.objects)
    if one.workloads or other.workloads:
        return not set(one.workloads).isdisjoint(other.workloads)
    return one.topic == other.topic if one.topic and other.topic else one.id == other.id
