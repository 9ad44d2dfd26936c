"""A usage in words and tables, and as CSV."""

from collections.abc import Iterator
from typing import get_args

from scheduler_core.analysis.usage.figures import UNKNOWN, Grouping, GroupUsage, Usage
from scheduler_core.objects.times import parse_time
from scheduler_core.text import spreadsheet
from scheduler_core.text.document import Block, Document, Items, Section, Table, Text
from scheduler_core.text.wording import counted, devices_first, duration, listed, printable, unit_of

GROUPINGS: dict[Grouping, str] = dict(
    zip(get_args(Grouping), ("ClusterQueue", "LocalQueue", "Cohort", "Priority"), strict=True)
)
MOST_ROWS = 200
MOST_PAIRS = 10
_AMOUNTS = ("held", "lost", "nominal", "borrowed", "lent")


def hours(resource: str, amounts: dict[str, int]) -> float:
    return amounts.get(resource, 0) / unit_of(resource)[1] / 3600


def hours_unit(resource: str) -> str:
    """`GPU-hours`, `core-hours` or `GiB-hours`."""
    name = unit_of(resource)[0]
    return printable(f"{name.removesuffix('s') if name in ('GPUs', 'cores', 'pods') else name}-hours")


def in_hours(resource: str, amounts: dict[str, int]) -> str:
    size = hours(resource, amounts)
    return f"{size:,.0f}" if size >= 100 or not size else f"{size:.3g}" if size >= 0.001 else "<0.001"


def wait(group: GroupUsage, seconds: float) -> str:
    return duration(seconds) if group.workloads else "-"


def period(usage: Usage) -> str:
    return f"{usage.first} to {usage.last} ({duration(parse_time(usage.last) - parse_time(usage.first))})"


def largest(groups: dict[str, GroupUsage], resource: str) -> list[str]:
    """The names that a table has room for, in their order."""
    kept = set(
        sorted(groups, key=lambda name: (-groups[name].held.get(resource, 0), -groups[name].workloads))[:MOST_ROWS]
    )
    return [name for name in groups if name in kept]


def usage_document(usage: Usage, grouping: Grouping, with_charts: bool = False) -> Document:
    """`with_charts` adds a section that only a page can fill."""
    groups, label = usage.by(grouping), GROUPINGS[grouping]
    rows = [(printable(name), groups[name]) for name in largest(groups, usage.resource)] + [("All", usage.total)]
    left_out = len(groups) - len(rows) + 1
    more = [Text(f"{left_out:,} smaller ones are only in the JSON and the CSV.", quiet=True)] if left_out else []
    sections = [
        Section(f"Reserved quota, in {hours_unit(usage.resource)}", [*_held(usage, label, rows), *more], id="held"),
        Section("Waits for the first admission", _waits(label, rows), id="waits"),
        Section("Who preempted whom", list(_preemptions(usage, label, groups)), id="preemptions"),
    ]
    if _lacks_sizes(usage):
        del sections[0]
    if with_charts and usage.over_time and usage.over_time.held:
        kind, step = "cohorts" if grouping == "cohort" else "ClusterQueues", duration(usage.over_time.step_seconds)
        note = f"The {kind} that held most, sampled every {step}. Times are in UTC. An infinite share is a gap."
        sections.append(Section("Over the window", [Text(note, quiet=True)], id="over-time"))
    if usage.limits:
        sections.append(Section("What the input cannot show", [Items(usage.limits)], id="limits"))
    return Document(_headline(usage), sections=sections, title="Usage", subtitle=f"Recorded, from {period(usage)}")


def _lacks_sizes(usage: Usage) -> bool:
    return bool(usage.total.admissions) and not (usage.total.held or usage.total.nominal)


def _headline(usage: Usage) -> str:
    total, resource = usage.total, usage.resource
    said = f"{counted(total.workloads, 'workload')} arrived"
    if total.workloads:
        said += f", and waited {duration(total.wait_mean)} on average"
    if _lacks_sizes(usage):
        said += f". The input shows {counted(total.admissions, 'admission')} of unknown size"
    else:
        said += f". Workloads held {in_hours(resource, total.held)} {hours_unit(resource)}"
    if nominal := total.nominal.get(resource):
        said += f", which is {total.held.get(resource, 0) / nominal:.0%} of the nominal quota"
    if total.lost.get(resource):
        said += f", and {counted(total.evictions, 'eviction')} cost {in_hours(resource, total.lost)} of them"
    elif total.evictions:
        said += f", with {counted(total.evictions, 'eviction')}"
    known = {name: each for name, each in usage.queues.items() if name != UNKNOWN}
    name, worst = max(known.items(), key=lambda item: item[1].wait_mean, default=("", total))
    if len(known) > 1 and worst.wait_mean >= 1:
        said += f". The mean wait was longest in {printable(name)}: {duration(worst.wait_mean)}"
    return f"{said}."


def _held(usage: Usage, label: str, rows: list[tuple[str, GroupUsage]]) -> list[Block]:
    resource = usage.resource
    has_quota = any(each.nominal for _, each in rows[:-1])
    columns = {"Held": "held", "Lost": "lost"}
    if has_quota:
        columns = {"Nominal": "nominal", "Held": "held", "Borrowed": "borrowed", "Lent": "lent", "Lost": "lost"}
    cells = [
        [name, *(in_hours(resource, getattr(each, field)) for field in columns.values()), f"{each.evictions:,}"]
        for name, each in rows
    ]
    note = "Lost is what was held in runs that ended in an eviction. A job that saves checkpoints loses less."
    if has_quota:
        note += " Kueue names no lender, so each loan is shared out among those who had quota to spare."
    return [Table([label, *columns, "Evictions"], cells), Text(note, quiet=True)]


def _waits(label: str, rows: list[tuple[str, GroupUsage]]) -> list[Block]:
    cells = [
        [
            name,
            f"{each.workloads:,}",
            f"{each.unstarted:,}",
            *(wait(each, seconds) for seconds in (each.wait_mean, each.wait_p50, each.wait_p95)),
        ]
        for name, each in rows
    ]
    note = Text("A workload that had not started by the end counts with its wait so far.", quiet=True)
    return [Table([label, "Workloads", "Not started", "Mean", "Median", "95th percentile"], cells), note]


def _preemptions(usage: Usage, label: str, groups: dict[str, GroupUsage]) -> Iterator[Block]:
    pairs = sorted((-count, by, name) for name, each in groups.items() for by, count in each.preempted_by.items())
    if pairs:
        rows = [[printable(by), printable(name), f"{-count:,}"] for count, by, name in pairs[:MOST_PAIRS]]
        yield Table([f"Preemptor's {label}", f"Victim's {label}", "Preemptions"], rows, text_columns=2)
    else:
        yield Text("The input shows no preemption in this window.")
    if rest := pairs[MOST_PAIRS:]:
        yield Text(f"And {-sum(each[0] for each in rest):,} among {counted(len(rest), 'other pair')}.", quiet=True)
    if any(by == UNKNOWN for _, by, _ in pairs):
        yield Text(f"{UNKNOWN} is a preemptor that the input does not name, or has lost.", quiet=True)
    others = [f"{count:,} for {printable(why)}" for why, count in usage.total.evicted_for.items() if why != "Preempted"]
    if others:
        yield Text(f"Other evictions: {listed(others, 8)}.".replace("for Evicted", "for a reason that is not recorded"))


def usage_csv(usage: Usage, grouping: Grouping) -> str:
    """Waits are in seconds, and amounts in the units of a report's `requests` times seconds."""
    groups = usage.by(grouping)
    resources = devices_first({name for each in groups.values() for name in (*each.held, *each.nominal)})
    heads = [grouping, "from", "to", "workloads", "admissions", "evictions", "waitMean", "waitP50", "waitP95"]
    rows: list[list[str | float]] = [[*heads, *(f"{field} {name}" for name in resources for field in _AMOUNTS)]]
    for name, each in groups.items():
        rows.append(
            [
                int(name) if grouping == "priority" and name != UNKNOWN else name,
                usage.first,
                usage.last,
                *(each.workloads, each.admissions, each.evictions, each.wait_mean, each.wait_p50, each.wait_p95),
                *(getattr(each, field).get(resource, 0) for resource in resources for field in _AMOUNTS),
            ]
        )
    return spreadsheet.as_csv(rows)
