"""A comparison as a document."""

from scheduler_core.analysis.experiments.compare.comparison import Comparison, Fate
from scheduler_core.text.document import Block, Document, Heading, Section, Table, Text, Tone
from scheduler_core.text.outcomes import PHASES
from scheduler_core.text.wording import duration, printable, times

MOST_ROWS = 40
_STATUSES: dict[str, tuple[str, Tone]] = {
    "gone": ("Gone in B", "good"),
    "new": ("New in B", "bad"),
    "not-shown": ("Not shown, since B is cut short", "warn"),
    "stays": ("In both", ""),
}


def comparison_document(comparison: Comparison) -> Document:
    sections = []
    if divergence := comparison.divergence:
        table = Table(["Who", "In A", "In B"], [[each.subject, each.a, each.b] for each in divergence.decisions], 3)
        title = f"The first decision that differs: cycle {divergence.cycle:,}"
        sections.append(Section(title, [table], id="divergence"))
    figures = comparison.figures
    differing = [place for place, each in enumerate(figures) if each.a != each.b]
    table = Table(["Measure", "A", "B"], [[each.label, each.a, each.b] for each in figures], 3, differing)
    sections.append(Section(f"Over the first {duration(comparison.seconds)}", [table], id="figures"))
    findings: list[Block] = []
    for each in comparison.findings:
        findings += [Heading(printable(each.title), *_STATUSES[each.status]), Text(printable(each.summary), quiet=True)]
    sections.append(Section("Findings", findings or [Text("Neither run has any.", quiet=True)], id="findings"))
    if shown := comparison.workloads[:MOST_ROWS]:
        rows = [[each.name, fate_in_words(each.a), fate_in_words(each.b)] for each in shown]
        blocks: list[Block] = [Table(["Workload", "In A", "In B"], rows, 3)]
        if more := len(comparison.workloads) - len(shown) + comparison.more_workloads:
            blocks.append(Text(f"And {more:,} more, which differ less.", quiet=True))
        sections.append(Section("Workloads that fare differently", blocks, id="workloads"))
    return Document(comparison.headline, [Text(comparison.detail)], sections=sections)


def fate_in_words(fate: Fate) -> str:
    waited = f", waited {duration(fate.waited)}" if fate.waited else ""
    return PHASES[fate.phase].label.lower() + waited + (f", evicted {times(fate.evictions)}" if fate.evictions else "")
