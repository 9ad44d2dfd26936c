"""An upgrade as a document."""

from scheduler_core.analysis.experiments.compare.document import MOST_ROWS, fate_in_words
from scheduler_core.analysis.experiments.upgrade.causes import BehaviourChange
from scheduler_core.analysis.experiments.upgrade.comparing import Upgrade, what_differs
from scheduler_core.text.document import Block, Caution, Document, Heading, Items, Section, Table, Text
from scheduler_core.text.wording import capitalised, counted, duration, listed, printable

_SCOPE = (
    "Both replays are simulated from the same state. Only scheduling is compared, "
    "so read Kueue's release notes for the rest."
)


def upgrade_document(upgrade: Upgrade) -> Document:
    blocks: list[Block] = [Caution(printable(each)) for each in upgrade.cautions]
    if not upgrade.is_complete:
        blocks.append(Caution(f"A replay was cut short, so nothing is known after {duration(upgrade.seconds)}."))
    blocks.append(Text(_SCOPE, quiet=True))
    builders = (_dropped, _causes, _findings, _workloads, _first_difference, _figures)
    return Document(
        _headline(upgrade), blocks, sections=[each for build in builders if (each := build(upgrade)).blocks]
    )


def _headline(upgrade: Upgrade) -> str:
    move = f"Going from Kueue {upgrade.own} to {upgrade.to}"
    effects = []
    for status, verb in (("new", "brings"), ("gone", "ends")):
        found = [each for each in upgrade.findings if each.status == status and each.severity != "note"]
        if len(found) == 1:
            effects.append(f'{verb} the finding "{printable(found[0].title)}"')
        elif found:
            effects.append(f"{verb} {len(found)} findings")
    others = [each for each in upgrade.workloads if what_differs(each) != "waited"]
    if others:
        is_all = len(others) < len(upgrade.workloads) or not upgrade.more_workloads
        who = counted(len(others), "workload") if is_all else f"at least {len(others)} workloads"
        effects.append(f"changes whether {who} {'runs or is' if len(others) == 1 else 'run or are'} evicted")
    elif upgrade.workloads:
        most = max(abs(each.a.waited - each.b.waited) for each in upgrade.workloads)
        who = counted(len(upgrade.workloads) + upgrade.more_workloads, "workload")
        effects.append(f"changes the wait of {who} by up to {duration(most)}")
    elif upgrade.first_difference:
        effects.append("changes some decisions, but not who runs, waits or is evicted")
    answer = f"{move} {listed(effects) or 'changes no decision in this replay'}."
    if stopping := [each.name for each in upgrade.dropped if each.stops_kueue]:
        return f"Kueue {upgrade.to} would not start, because of {listed(stopping)}. Apart from that, g{answer[1:]}"
    if lost := [each.name for each in upgrade.dropped if each.kind != "gate"]:
        return f"{answer} But {upgrade.to} no longer supports {listed(lost)}."
    return answer


def _dropped(upgrade: Upgrade) -> Section:
    blocks: list[Block] = [Caution(each.summary) for each in upgrade.dropped if each.stops_kueue]
    if rest := [each.summary for each in upgrade.dropped if not each.stops_kueue]:
        blocks.append(Items(rest))
    return Section(f"Settings that {upgrade.to} does not have", blocks, id="dropped")


def _causes(upgrade: Upgrade) -> Section:
    lists = [each.causes for each in upgrade.findings] + [each.causes for each in upgrade.workloads]
    lists += [upgrade.first_difference.causes] if upgrade.first_difference else []
    lines = [
        f"{capitalised(each.reference)}, which only {upgrade.to if each.is_on else upgrade.own} has: {each.summary}"
        for each in dict.fromkeys(cause for causes in lists for cause in causes)
    ]
    return Section("The behaviours of Kueue that cause this", [Items(lines)] if lines else [], id="causes")


def _references(causes: list[BehaviourChange]) -> str:
    return listed(dict.fromkeys(each.reference for each in causes), len(causes))


def _because(causes: list[BehaviourChange]) -> list[Block]:
    return [Text(f"Caused by {_references(causes)}.")] if causes else []


def _findings(upgrade: Upgrade) -> Section:
    blocks: list[Block] = []
    for each in upgrade.findings:
        verdict = f"{each.status.capitalize()} in {upgrade.to}"
        blocks.append(Heading(printable(each.title), verdict, "good" if each.status == "gone" else "bad"))
        blocks += [Text(printable(each.summary), quiet=True), *_because(each.causes)]
    return Section("Findings that differ", blocks, id="findings")


def _workloads(upgrade: Upgrade) -> Section:
    rows = [
        [each.name, fate_in_words(each.a), fate_in_words(each.b), _references(each.causes) or "not found"]
        for each in upgrade.workloads[:MOST_ROWS]
    ]
    blocks: list[Block] = (
        [Table(["Workload", f"On {upgrade.own}", f"On {upgrade.to}", "Cause"], rows, 4)] if rows else []
    )
    if more := len(upgrade.workloads) - len(rows) + upgrade.more_workloads:
        blocks.append(Text(f"And {more:,} more, which differ less.", quiet=True))
    return Section(f"Workloads that fare differently in the first {duration(upgrade.seconds)}", blocks, id="workloads")


def _first_difference(upgrade: Upgrade) -> Section:
    if (first := upgrade.first_difference) is None:
        return Section("", [])
    rows = [[each.subject, each.a, each.b] for each in first.decisions]
    blocks = [Table(["Who", f"On {upgrade.own}", f"On {upgrade.to}"], rows, 3), *_because(first.causes)]
    return Section(f"The first decision that differs: cycle {first.cycle:,}", blocks, id="divergence")


def _figures(upgrade: Upgrade) -> Section:
    rows = [[each.label, each.a, each.b] for each in upgrade.figures if each.a != each.b]
    blocks: list[Block] = [Table(["Measure", upgrade.own, upgrade.to], rows, 3)] if rows else []
    return Section("Totals that differ", blocks, id="figures")
