"""A report in a few lines, for a person at a terminal."""

import shutil
import textwrap
from collections.abc import Iterator

from scheduler_core import nodes
from scheduler_core.analysis import placement, recorded
from scheduler_core.analysis.experiments.fixes.goals import is_fixable
from scheduler_core.analysis.experiments.fixes.suggest import fix_lines
from scheduler_core.analysis.report import Finding, Report
from scheduler_core.cluster import Cluster
from scheduler_core.text.wording import counted, duration, listed, printable_lines
from scheduler_core.trace.frames import Cycle, Fold

_ENDINGS = {
    "settled": "Then nothing more could happen.",
    "repeats": "From there it would repeat for ever.",
    "max-cycles": "The Scenario asked for no more.",
    "cap": "It was stopped at the cap, with more to come: raise it with --cap.",
}
_MOST_LINES = 12
_MOST_FIXES = 3


def summarise(cluster: Cluster, report: Report, searched_for_fixes: bool) -> str:
    sections = [
        [*_what_was_read(cluster), *recorded.summary_lines(report), *_what_happened(cluster, report)],
        *([list(_finding(finding, searched_for_fixes)) for finding in report.findings] or [["No findings."]]),
        _titled("Decisions (simulated)", list(_decisions(report))),
        _titled("Waiting at the end (simulated)", list(_waiting(report))),
        _titled("Assumptions", [f"- {line}" for line in report.assumptions], len(report.assumptions)),
        list(_next_steps(report, searched_for_fixes)),
    ]
    return "\n\n".join("\n".join(_fit(line) for line in section) for section in sections if section)


def _fit(line: str) -> str:
    """Wrap prose. A deeply indented line is a command or a patch, which has to stay as it is."""
    line = printable_lines(line)
    depth = len(line) - len(line.lstrip())
    if depth >= 6:
        return line
    indent = " " * (depth + 2 if line.lstrip().startswith("- ") else depth)
    width = min(shutil.get_terminal_size((120, 0)).columns, 120)
    return textwrap.fill(line, width, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False)


def _titled(title: str, lines: list[str], most: int = _MOST_LINES) -> list[str]:
    rest = [f"… and {len(lines) - most:,} more"] if len(lines) > most else []
    return [title, *(f"  {line}" for line in lines[:most] + rest)] if lines else []


def _what_was_read(cluster: Cluster) -> Iterator[str]:
    for verb, counts in (("Read", cluster.reading.read), ("Ignored", cluster.reading.ignored)):
        if counts:
            by_size = sorted(counts.items(), key=lambda pair: (-pair[1], pair[0]))
            yield f"{verb}: {', '.join(f'{count:,} {kind}' for kind, count in by_size)}."


def _what_happened(cluster: Cluster, report: Report) -> Iterator[str]:
    if report.ending not in _ENDINGS:
        return
    last = report.cycles[-1] if report.cycles else None
    total = 0 if last is None else last.through if isinstance(last, Fold) else last.cycle
    span = f" in {duration(last.at + 1)}" if isinstance(last, Cycle) and last.entries else ""
    yield f"Simulated: {counted(total, 'cycle')}{span}. {_ENDINGS[report.ending]}"
    final = report.final
    if final.running or final.waiting or final.finished:
        yield (
            f"Workloads at the end: {len(final.running):,} with quota, {len(final.waiting):,} waiting, "
            f"{len(final.finished):,} finished."
        )
    if nodes.wanted(cluster):
        yield from placement.summary_lines(report)


def _finding(finding: Finding, searched_for_fixes: bool) -> Iterator[str]:
    where = "" if finding.cycle is None else f", cycle {finding.cycle:,}"
    yield f"{finding.severity.upper()}: {finding.title or finding.kind} ({finding.kind}, {finding.source}{where})"
    yield f"  {finding.summary}"
    yield from (f"  - {line}" for line in finding.evidence)
    yield from (f"  {line}" for line in fix_lines(finding.fixes[:_MOST_FIXES]))
    for number, fix in enumerate(finding.fixes[_MOST_FIXES:], _MOST_FIXES + 1):
        yield f"  Fix {number}: {fix.summary} (--json has the details.)"
    if searched_for_fixes and is_fixable(finding) and not finding.fixes:
        yield "  None of the changes that were tried cured it."


def _decisions(report: Report) -> Iterator[str]:
    evicted: set[str] = set()
    for cycle in report.cycles:
        if isinstance(cycle, Fold):
            yield f"cycles {cycle.cycle:,} to {cycle.through:,}: the same"
        for entry in cycle.entries:
            # A preemptor names its victims in every cycle until they are gone.
            victims = [key for key in entry.targets or {} if key not in evicted]
            evicted.update(victims)
            if victims:
                yield f"cycle {cycle.cycle:,}: {entry.workload} preempts {listed(victims)}"
            elif entry.outcome == "admitted":
                evicted.discard(entry.workload)
                flavors = sorted({name for grant in entry.pod_sets or () for name in grant.flavors.values()})
                on = f" on {listed(flavors)}" if flavors else ""
                yield f"cycle {cycle.cycle:,}: {entry.workload} is admitted{on}"


def _waiting(report: Report) -> Iterator[str]:
    last = {entry.workload: entry for cycle in report.cycles for entry in cycle.entries}
    record = report.recorded["cycles"] if report.recorded else ()
    logged = {entry.workload: entry.message for cycle in record for entry in cycle.entries if entry.message}
    for key in report.final.waiting:
        entry = last.get(key)
        if entry is None and key in logged:
            yield f"- {key}: not tried again. Recorded: {logged[key]}"
        elif entry is None:
            yield f"- {key}" + (": not tried in this replay" if report.cycles else "")
        else:
            yield f"- {key}: {entry.message or 'evicted'}"


def _next_steps(report: Report, searched_for_fixes: bool) -> Iterator[str]:
    if report.final.waiting and report.cycles:
        yield "To see why one waits: cyclescope explain NAME FILE..."
    if not searched_for_fixes and any(map(is_fixable, report.findings)):
        yield "To search for a fix: add --suggest."
