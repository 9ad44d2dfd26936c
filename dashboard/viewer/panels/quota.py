"""The cohort tree at the end of one cycle: who uses what, and who borrows from whom."""

from dataclasses import dataclass

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from dashboard.viewer import query
from dashboard.viewer.labels import resource_label
from dashboard.viewer.panels.cycle import Mention
from dashboard.viewer.timelines import timeline_view
from replay.models import Replay
from replay.storage import store
from scheduler_core.analysis.indexes import charts, index
from scheduler_core.analysis.indexes.index import Timeline, plain_name
from scheduler_core.analysis.indexes.loans import LoanAccount, borrowers, holders, holdings, lenders
from scheduler_core.analysis.quotas import by_slot, short_slots
from scheduler_core.text.wording import in_words, listed, scarce_first, share, unit_of
from scheduler_core.trace.playhead import Playhead

MOST_ROWS = 120
MOST_HOLDERS = 12
FEWEST_MEMBERS = 4  # Shown of each cohort, however large the tree.


@dataclass(frozen=True, slots=True)
class QuotaRow:
    holding: LoanAccount
    kind: str
    name: str
    depth: int
    used: str
    nominal: str
    widths: tuple[str, str, str]  # Of the bar: its own quota in use, what it borrows, its quota left idle.
    loan: str
    limits: str
    hidden: int  # Members that are not shown.


@timeline_view
def quota(request: HttpRequest, replay: Replay, timeline: Timeline) -> HttpResponse:
    root = charts.busiest_root(timeline)
    if root is None:
        message = "A log alone tells no quotas, usage or shares. Upload a dump with it."
        why = {"message": message if timeline.recorded else "The input has no ClusterQueue with quota."}
        return render(request, "viewer/panels/missing.html", why)
    cycle = int(query.number(request, "cycle", 0))
    try:
        playhead = store.playhead_after(replay, cycle)
    except store.NoSuchCycle as missing:
        return render(request, "viewer/panels/missing.html", {"message": str(missing)})
    accounts = {name: account for branch in timeline.branches.values() for name, account in branch.accounts.items()}
    asked = request.GET.get("resource", "")
    selected = request.GET.get("selected", "").replace(":", "/", 1)
    lane = timeline.lanes.get(key := query.selected(request, "workload"))
    if lane is not None:
        selected, asked = f"queue/{lane.queue}", asked or _slot_of(replay, timeline, playhead, key)
    subject = selected if selected in timeline.branches and timeline.branches[selected].accounts else root
    slot = asked if asked in accounts else charts.slots_by_pressure(timeline, subject)[0]
    lineage = timeline.lineage(selected)
    roots = sorted(holdings(playhead, timeline, slot), key=lambda root: root.id not in lineage)
    tree = _Tree(unit_of(accounts[slot].resource), _room(timeline), lineage)
    flavor, resource = accounts[slot].flavor, accounts[slot].resource
    held = holders(playhead, timeline, selected, flavor, resource) if selected in timeline.branches else []
    context = {
        "holders": [Mention(key, timeline.name_of(key), in_words(resource, size)) for key, size in held[:MOST_HOLDERS]],
        "more_holders": len(held[MOST_HOLDERS:]),
        "cycle": cycle,
        "slot": slot,
        "resources": [(name, resource_label(account)) for name, account in accounts.items()],
        "rows": [row for holding in roots for row in tree.rows(holding, [])],
        "selected": selected,
    }
    return render(request, "viewer/panels/quota.html", context)


def _slot_of(replay: Replay, timeline: Timeline, playhead: Playhead, key: str) -> str:
    """The scarcest thing that the workload holds, or was last short of."""
    standing, tries = playhead.workloads.get(key), timeline.lanes[key].tries
    slots = list(by_slot(standing.pod_sets or ())) if standing else []
    if not slots and tries and (cycle := store.moment(replay, tries[-1].last)[1].cycle):
        for entry in (each for each in cycle.entries if each.workload == key):
            slots = short_slots(entry) or list(by_slot(entry.pod_sets or ()))
    return index.slot(*min(slots, key=lambda each: scarce_first(each[1]))) if slots else ""


def _room(timeline: Timeline) -> int:
    """How many members of each cohort show."""
    cohorts = sum(name.startswith("cohort/") for name in timeline.branches)
    return MOST_ROWS if len(timeline.branches) <= MOST_ROWS else max(MOST_ROWS // max(cohorts, 1), FEWEST_MEMBERS)


class _Tree:
    def __init__(self, unit: tuple[str, int], room: int, pinned: list[str]) -> None:
        self._unit, self._size = unit
        self._room, self._pinned = room, pinned

    def rows(self, holding: LoanAccount, above: list[LoanAccount]) -> list[QuotaRow]:
        """`above` holds its parent, then the parent's, up to the root."""
        members = holding.members
        if len(members) > self._room:
            members = sorted(members, key=lambda member: (member.id not in self._pinned, -member.used))[: self._room]
        own = holding.used - holding.borrowed
        # Bars share their root's scale, unless so many members would each get a sliver of it.
        ruler = [holding] if not above else above[0].members if len(above[0].members) > 12 else above[-1:]
        scale = max(max(each.used, each.nominal, 1) for each in ruler)
        own_width, borrowed_width, idle_width = (
            f"{100 * amount / scale:.1f}%" for amount in (own, holding.borrowed, max(holding.nominal - own, 0))
        )
        row = QuotaRow(
            holding,
            holding.id.partition("/")[0],
            plain_name(holding.id),
            len(above),
            self._number(holding.used),
            f"{self._number(holding.nominal)} {self._unit}",
            (own_width, borrowed_width, idle_width),
            self._loan(holding, above),
            self._limits(holding),
            len(holding.members) - len(members),
        )
        return [row, *(below for member in members for below in self.rows(member, [holding, *above]))]

    def _loan(self, holding: LoanAccount, above: list[LoanAccount]) -> str:
        if holding.borrowed:
            source = listed(lenders(above)) or "a cohort with nothing to lend"
            return f"Borrows {self._number(holding.borrowed)} from {source}"
        if holding.spare and (names := borrowers(above)):
            return f"Offers {self._number(holding.spare)} to {listed(names)}"
        return ""

    def _limits(self, holding: LoanAccount) -> str:
        parts = []
        if holding.share:
            parts.append(f"share {share(holding.share)}")
        if holding.weight != 1:
            parts.append(f"weight {holding.weight:g}")
        if holding.members and holding.own:
            parts.append(f"{self._number(holding.own)} of its own")
        if holding.borrowing_limit is not None:
            parts.append(f"may borrow {self._number(holding.borrowing_limit)}")
        if holding.lending_limit is not None:
            parts.append(f"may lend {self._number(holding.lending_limit)}")
        return " · ".join(parts)

    def _number(self, amount: int) -> str:
        return f"{amount / self._size:,.3f}".rstrip("0").rstrip(".")
