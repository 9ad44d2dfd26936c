"""`preference-ignored`: the autoscaler's options, set against weights that it never reads."""

from collections import Counter
from dataclasses import dataclass

from msgspec.structs import replace

from scheduler_core.analysis.facts import PreferenceFacts
from scheduler_core.analysis.placement.history import CycleTime, PodHistory
from scheduler_core.analysis.placement.words import obstacle, why_chosen
from scheduler_core.analysis.report import Finding
from scheduler_core.nodes.autoscaler.groups import NodeGroup
from scheduler_core.objects.pods import NodeAffinity, NodeSelectorTerm
from scheduler_core.objects.selectors import term_matches
from scheduler_core.text.wording import counted, listed
from scheduler_core.trace.nodes import AutoscalerScan


@dataclass(frozen=True)
class SharedPreference:
    """What most of the pods of a scale-up preferred."""

    shape: int
    weights: dict[str, int]  # By node group.
    possible: list[str]  # The groups that could have grown for them, the most preferred first.


def trimmed_term(term: NodeSelectorTerm) -> NodeSelectorTerm:
    rules = tuple(replace(rule, values=tuple(v.strip() for v in rule.values)) for rule in term.match_expressions)
    return replace(term, match_expressions=rules)


def preferences_of(affinity: NodeAffinity) -> list[str]:
    """`99: nodepool In a`, for each preferred term."""
    return [
        f"{each.weight}: "
        + ", ".join(f"{r.key} {r.operator} {'|'.join(r.values)}" for r in each.preference.match_expressions)
        for each in affinity.preferred
    ]


def weight_of(affinity: NodeAffinity, group: NodeGroup) -> int:
    """As its author meant it: a stray space in a value is overlooked."""
    node = group.new_node("")
    labels = node.metadata.labels if node else dict([group.label] if group.label else [])
    return sum(each.weight for each in affinity.preferred if term_matches(trimmed_term(each.preference), "", labels))


def shared_preference(history: PodHistory, scan: AutoscalerScan) -> SharedPreference | None:
    chosen = next((option for option in scan.options if option.group == scan.chosen), None)
    held = Counter(chosen.pods if chosen else {}).most_common()
    shape = next((shape for shape, _ in held if history.shapes[shape].node_affinity.preferred), None)
    if shape is None:
        return None
    affinity = history.shapes[shape].node_affinity
    weights = {o.group: weight_of(affinity, g) if (g := history.groups.get(o.group)) else 0 for o in scan.options}
    possible = [option.group for option in scan.options if shape in option.pods]
    return SharedPreference(shape, weights, sorted(possible, key=lambda group: -weights[group]))


def ignored_preferences(history: PodHistory) -> list[Finding]:
    """One for each kind of pod whose best possible group lost, or won only by luck."""
    cases: dict[int, list[tuple[CycleTime, AutoscalerScan, SharedPreference]]] = {}
    for moment, scan in history.scans:
        if (preference := shared_preference(history, scan)) and scan.chosen:
            best = preference.weights[preference.possible[0]]
            if any(preference.weights[group] < best for group in scan.drawn_from or [scan.chosen]):
                cases.setdefault(preference.shape, []).append((moment, scan, preference))
    return [_finding(history, found) for found in cases.values()]


def _finding(history: PodHistory, cases: list[tuple[CycleTime, AutoscalerScan, SharedPreference]]) -> Finding:
    moment, scan, preference = cases[0]
    best, chosen, weights = preference.possible[0], scan.chosen or "", preference.weights
    lives = [life for key in scan.pods if (life := history.life_at(key, moment.cycle)).pod.shape == preference.shape]
    summary = (
        f"The autoscaler added {counted(scan.added, 'node')} to {chosen} ({_weight(weights[chosen])}) for "
        f"{counted(len(lives), 'pod')} of {lives[0].kin}, because {why_chosen(scan)}. Their preferred affinity played "
        "no part: the autoscaler runs the scheduler's filters and never its scores. "
    )
    if weights[chosen] < weights[best]:
        summary += f"Of the groups that could grow, they prefer {best} ({_weight(weights[best])})"
    else:
        summary += "That it is the group that they prefer is luck"
    if best in scan.drawn_from:
        summary += f", which loses {len(scan.drawn_from) - 1} in {len(scan.drawn_from)} draws"
    evidence = [
        f"{option.group} ({_weight(weights[option.group])}): "
        + (obstacle(option) or f"{counted(option.nodes, 'new node')}, waste {option.waste:.3f}")
        for option in sorted(scan.options, key=lambda option: -weights[option.group])
    ]
    if later := [f"{other.chosen} in cycle {then.cycle}" for then, other, _ in cases[1:]]:
        evidence.append(f"Later scale-ups chose anew: {listed(later)}.")
    return Finding(
        "preference-ignored",
        moment.cycle,
        sorted(life.key for life in lives),
        f"{summary}.",
        title="The autoscaler ignores preferred affinity",
        severity="critical" if weights[chosen] < weights[best] else "warning",
        evidence=evidence,
        facts=PreferenceFacts(
            cause="filters-only",
            chosen=chosen,
            preferred=best,
            options=preference.possible,
            weights=weights,
            preferences=preferences_of(history.shapes[preference.shape].node_affinity),
            expanders=list(scan.expanders),
            of=lives[0].kin,
        ),
    )


def _weight(weight: int) -> str:
    return f"weight {weight}" if weight else "not preferred"
