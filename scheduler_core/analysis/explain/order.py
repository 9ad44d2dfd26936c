"""The order of a cycle's heads, and what was compared to settle it."""

from scheduler_core.analysis.explain.case import Case
from scheduler_core.analysis.quotas import by_slot
from scheduler_core.text.document import Block, Section, Table, Text
from scheduler_core.text.links import node_link, node_title
from scheduler_core.text.outcomes import OUTCOMES
from scheduler_core.text.wording import counted, share
from scheduler_core.trace.evidence import Contender, Round
from scheduler_core.trace.frames import Entry

MOST_ROWS = 10


def rivals(case: Case) -> list[Entry]:
    """The heads of its own tree that took a turn, in order."""
    queues = {queue.name for queue in case.queue.tree.queues}
    return sorted(
        (each for each in case.entries if each.order and each.cluster_queue in queues), key=lambda each: each.order or 0
    )


def takers(case: Case, slots: set[tuple[str, str]]) -> list[Entry]:
    """The earlier heads that took some of these flavors and resources, or had them set aside."""
    earlier = [
        each for each in rivals(case) if (each.order or 0) < (case.entry.order or 0) and each.outcome != "skipped"
    ]
    found = [each for each in earlier if not slots.isdisjoint(by_slot(each.pod_sets or ()))]
    return [each for each in found if each.outcome != "no-candidates"] or found


def why_earlier(case: Case, winner: str) -> str:
    """What put another head before this one, or nothing if the two were never compared."""
    rounds = [case.recorder.classic] if case.recorder.classic else case.recorder.head(winner).rounds
    for each in rounds:
        by_key = {contender.workload: contender for contender in each.contenders}
        if winner in by_key and case.entry.workload in by_key:
            return _edge(by_key[winner], by_key[case.entry.workload], case)
    return ""


def _edge(first: Contender, second: Contender, case: Case) -> str:
    settings = case.scene.situation.kueue.model.settings
    if settings.preemptors_first and first.preemptor and not second.preemptor:
        return "as a preemptor that waits for its victims"
    if first.borrowing != second.borrowing:
        return "it borrows less" if first.borrowing else "it does not borrow"
    if first.share is not None and second.share is not None and first.share != second.share:
        return f"with a share of {share(first.share)} against {share(second.share)}"
    if settings.priority_across_queues and first.priority != second.priority:
        return f"with priority {first.priority:,} against {second.priority:,}"
    return "it has waited longer" if first.queued_at < second.queued_at else "on a tie"


def order_section(case: Case, folded: bool) -> list[Section]:
    heads = rivals(case)
    if len(heads) < 2 or case.entry.order is None:
        return []
    title = f"Order in the cycle: {case.entry.order} of {len(heads)}"
    mine = heads.index(case.entry)
    shown = heads[max(0, mine + 2 - MOST_ROWS) :][:MOST_ROWS]
    if case.is_fair:
        rule = "Each cohort sends up the head whose side would have the lowest share with that head admitted"
        if case.scene.situation.kueue.model.settings.non_borrowers_first:
            rule += ", after any whose side would borrow nothing"
    else:
        rule = "Heads that borrow least go first, then the highest priority, then the oldest"
    rows = [
        [
            f"{each.order}. {case.names(each.workload)}",
            OUTCOMES[each.outcome].label.lower(),
            "yes" if each.borrowing else "no",
            f"{case.scene.workload(each.workload).priority:,}",
        ]
        for each in shown
    ]
    blocks: list[Block] = [
        Text(f"{rule}.", quiet=True),
        Table(["Head", "Outcome", "Borrows", "Priority"], rows, text_columns=3, marked=[shown.index(case.entry)]),
    ]
    for each in _first_rounds(case):
        blocks += _round_blocks(case, each)
    return [Section(title, blocks, folded)]


def _first_rounds(case: Case) -> list[Round]:
    """In each cohort, the first recorded comparison in which it met another head."""
    rounds: dict[str, Round] = {}
    for key in case.recorder.order:
        for each in case.recorder.head(key).rounds:
            if len(each.contenders) > 1 and any(one.workload == case.entry.workload for one in each.contenders):
                rounds.setdefault(each.cohort, each)
    return list(rounds.values())


def _round_blocks(case: Case, comparison: Round) -> list[Block]:
    contenders = comparison.contenders
    shown = [each for index, each in enumerate(contenders) if index < MOST_ROWS or each.workload == case.entry.workload]
    rows = [[case.names(each.workload), node_link(each.node), share(each.share or 0)] for each in shown]
    marked = [index for index, each in enumerate(shown) if each.workload == case.entry.workload]
    return [
        Text(
            f"The shares of the {counted(len(contenders), 'head')} compared in {node_title(comparison.cohort)}:",
            quiet=True,
        ),
        Table(["Head", "Side", "Share if admitted"], rows, text_columns=2, marked=marked),
    ]
