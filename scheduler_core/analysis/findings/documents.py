"""A finding, and the fixes that cure it, as documents."""

from scheduler_core.analysis.report import Finding, Fix
from scheduler_core.text.document import Block, Command, Document, Items, Section, Text, Tone, split_command
from scheduler_core.text.wording import printable

MOST_FIXES = 3  # With their details.
_TONES: dict[str, Tone] = {"critical": "bad", "warning": "warn"}


def finding_document(finding: Finding) -> Document:
    headline, command = split_command(finding.summary)
    blocks: list[Block] = [Command(command)] if command else []
    if finding.later_releases is not None:
        blocks.append(Text(printable(finding.later_releases.summary)))
    if finding.evidence:
        blocks.append(Items(list(map(printable, finding.evidence))))
    sections = fix_sections(finding.fixes[:MOST_FIXES])
    if others := [f"Fix {n}: {fix.summary}" for n, fix in enumerate(finding.fixes[MOST_FIXES:], MOST_FIXES + 1)]:
        sections.append(Section("More fixes, whose details are in the report", [Items(others)], folded=True))
    where = "" if finding.cycle is None else f", cycle {finding.cycle:,}"
    return Document(
        printable(headline),
        blocks,
        sections=sections,
        title=printable(finding.title or finding.kind.replace("-", " ")),
        badge=finding.severity.capitalize(),
        tone=_TONES.get(finding.severity, ""),
        subtitle=f"{finding.kind}, {finding.source}{where}",
    )


def fix_sections(fixes: list[Fix]) -> list[Section]:
    return [fix_section(f"Fix {number}", fix) for number, fix in enumerate(fixes, 1)]


def fix_section(label: str, fix: Fix) -> Section:
    blocks: list[Block] = [Text(fix.result)] if fix.result else []
    if fix.side_effects:
        blocks.append(Items(fix.side_effects))
    if fix.command:
        blocks.append(Command(fix.command))
    return Section(f"{label}: {fix.summary}", blocks)
