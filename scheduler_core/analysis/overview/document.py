"""The overview in words. The page shows `teams_document` in the timeline's place, and `waiting_section` beside it."""

from scheduler_core.analysis.overview.figures import FlavorUse, Overview, Team, Waiter, WaitGroup
from scheduler_core.text.document import (
    Block,
    Counts,
    Document,
    Heading,
    Section,
    Table,
    Text,
    WorkloadList,
    WorkloadRow,
)
from scheduler_core.text.links import link, node_link
from scheduler_core.text.wording import counted, duration, figure, in_words, listed, unit, unit_of, verb

MOST_FLAVORS = 6

# By cause. `{}` stands for the resource that decides.
CAUSES = {
    "nothing-to-borrow": "Their queue has too few {} of its own left, and cannot borrow enough",
    "borrowing-limit": "Their queue may not borrow that many more {}",
    "quota-lent": "Their queue has the {}, but has lent them out and cannot take them back",
    "cohort-quota-lent": "Their cohort has the {}, but has lent them out and cannot take them back",
    "quota-used": "Their queue has too few {} left",
    "topology": "No part of the topology has room for their pods",
    "never-fits": "They cannot run in their queue, even if it is empty",
    "blocked": "They would fit, but wait behind a StrictFIFO head that does not",
    "next": "They fit, or can preempt, and wait for their turn",
    "checks": "They hold quota, and wait for admission checks",
    "loop": "They are caught in a preemption loop",
    "not-known": "Not known: something that is not modelled bears on them",
    "not-examined": "Not examined: select one to see why it waits",
    "deactivated": "They are deactivated",
    "gated": "They are held back by a gate",
    "inadmissible": "Kueue refuses their requests",
    "backing-off": "They wait out a backoff after an eviction",
    "no-queue": "Their queue does not exist",
    "queue-stopped": "Their LocalQueue is stopped",
    "queue-inactive": "Their ClusterQueue is inactive",
}


def overview_document(overview: Overview, most_teams: int, most_waiters: int) -> Document:
    document = teams_document(overview, most_teams)
    if overview.waiting:
        document.sections.append(waiting_section(overview, most_waiters))
    return document


def teams_document(overview: Overview, most_teams: int) -> Document:
    moment = "the recording" if overview.source == "recorded" else "the simulated replay"
    idle = "is quota that no workload holds" if overview.total.down is None else "is the rest of the nodes that are up"
    blocks: list[Block] = [Counts(_counts(overview), prominent=True)]
    if len(overview.flavors) > 1:
        blocks.append(_flavors(overview))
    blocks.append(
        Text(f"At the end of {moment}, {overview.at}. In use is reserved quota, and idle {idle}.", quiet=True)
    )
    title = f"{_capitalised_unit(overview.resource)} by cohort and ClusterQueue"
    return Document(_headline(overview), blocks, sections=[Section(title, _teams(overview, most_teams), id="teams")])


def _capitalised_unit(resource: str) -> str:
    name = unit(resource)
    return name if "/" in name else name[:1].upper() + name[1:]


def _waiters(overview: Overview) -> list[Waiter]:
    return [each for group in overview.waiting for each in group.workloads]


def _headline(overview: Overview) -> str:
    waiters, total, resource = _waiters(overview), overview.total, overview.resource
    running = f"{overview.running:,} {'runs' if overview.running == 1 else 'run'}"
    if not waiters:
        said = f"No workload waits, and {running}."
    else:
        oldest, wanted = max(each.age for each in waiters), sum(each.wanted for each in waiters)
        said = (
            f"{counted(len(waiters), 'workload')} {'waits' if len(waiters) == 1 else 'wait'} for "
            f"{in_words(resource, wanted)}, while {running}. The oldest is {duration(oldest)} old."
        )
    if down := total.nodes_down:
        said += f" {counted(len(down), 'node')} {verb(down, 'is', 'are')} down or cordoned: {listed(down, 2)}."
    return said


def _counts(overview: Overview) -> dict[str, int]:
    (name, one), total = unit_of(overview.resource), overview.total
    counts = {f"{name} in use": total.used, "idle": total.idle, "down": total.down}
    counts["waited for"] = sum(each.wanted for each in _waiters(overview))
    return {label: round(size / one) for label, size in counts.items() if size is not None}


def _flavors(overview: Overview) -> Table:
    def row(pool: FlavorUse) -> list[str]:
        sizes = [pool.quota, pool.used, pool.idle, *([pool.down] if overview.total.down is not None else [])]
        return [pool.flavor, *("no nodes" if size is None else figure(overview.resource, size) for size in sizes)]

    rows = [row(each) for each in overview.flavors[:MOST_FLAVORS]]
    if rest := overview.flavors[MOST_FLAVORS:]:
        rows.append([f"And {len(rest):,} smaller", *[""] * (len(rows[0]) - 1)])
    return Table(["Flavor", "Quota", "In use", "Idle", "Down"][: len(rows[0])], rows)


def _teams(overview: Overview, most: int) -> list[Block]:
    teams = _busiest(overview.teams, most)
    scale = max((each.nominal + each.borrowed for each in teams if each.id.startswith("queue/")), default=0) or 1

    def size(value: int) -> str:
        return figure(overview.resource, value)

    rows = [
        [
            node_link(each.id) + " (cohort)" * each.id.startswith("cohort/"),
            *map(size, (each.nominal, each.used, each.borrowed)),
            f"{each.waiting:,}",
            size(each.wanted),
            duration(each.longest_wait) if each.waiting else "",
        ]
        for each in teams
    ]
    bars = [
        [100 * part / scale for part in (own, each.borrowed, each.nominal - own)]
        if each.id.startswith("queue/")
        else []
        for each in teams
        for own in [each.used - each.borrowed]
    ]
    heads = ["Name", "Nominal", "In use", "Borrowed", "Workloads waiting", "They want", "Oldest"]
    table = Table(heads, rows, depths=[each.depth for each in teams], bars=bars)
    if hidden := len(overview.teams) - len(teams):
        return [table, Text(f"{hidden:,} more, where less waits, are left out.", quiet=True)]
    return [table]


def _busiest(teams: list[Team], most: int) -> list[Team]:
    """In the tree's order. A cohort wants no less than its members, so it is never left out before them."""
    shown = {each.id for each in sorted(teams, key=lambda each: (-each.wanted, -each.used, each.depth))[:most]}
    return [each for each in teams if each.id in shown]


def waiting_section(overview: Overview, most_waiters: int, last_cycle: int | None = None) -> Section:
    """With `most_waiters` at 0, each cause takes a line or two, which name its largest and oldest workload."""
    blocks: list[Block] = []
    for group in overview.waiting:
        waiters, title = group.workloads, _cause(group)
        size = f"{counted(len(waiters), 'workload')}, {in_words(overview.resource, sum(a.wanted for a in waiters))}"
        oldest = max(waiters, key=lambda each: each.age)
        if not most_waiters:
            largest = f"{_named(waiters[0])} ({in_words(overview.resource, waiters[0].wanted)})"
            examples = f"Largest: {largest}. Oldest: {_named(oldest)} ({duration(oldest.age)})."
            blocks.append(Text(f"{title}: {size}. {examples if len(waiters) > 1 else f'{largest}.'}"))
            continue
        shown = waiters[:most_waiters] if oldest in waiters[:most_waiters] else [*waiters[: most_waiters - 1], oldest]
        rows = [WorkloadRow(each.workload, each.name, _note(overview, each), last_cycle) for each in shown]
        blocks += [Heading(title), Text(f"{size}.", quiet=True), WorkloadList(rows, len(waiters) - len(rows))]
    return Section("Why workloads wait", blocks, id="waiting")


def _cause(group: WaitGroup) -> str:
    text = CAUSES.get(group.cause, "They are held back before the scheduler sees them").format(unit(group.resource))
    if unit_of(group.resource)[0] == "GiB":  # It is not counted.
        return text.replace("too few", "too little").replace("that many", "that much").replace("them", "it")
    return text


def _named(waiter: Waiter) -> str:
    return link("workload", waiter.workload, waiter.name)


def _note(overview: Overview, waiter: Waiter) -> str:
    place = f"in {waiter.cluster_queue or 'no ClusterQueue'}"
    return f"{place}, wants {in_words(overview.resource, waiter.wanted)}, {duration(waiter.age)} old"
