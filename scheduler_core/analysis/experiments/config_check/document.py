"""The impact of a folder of configuration, as a document. Its Markdown is a comment for a pull request."""

from collections.abc import Iterator

from msgspec.structs import replace

from scheduler_core.analysis.experiments.config_check.applying import ObjectChange
from scheduler_core.analysis.experiments.config_check.impact import Impact
from scheduler_core.analysis.findings.documents import finding_document
from scheduler_core.text.document import Block, Caution, Document, Items, Section, Text, Tone
from scheduler_core.text.wording import counted, first_few, listed, printable, verb

MOST_FINDINGS = 8
MOST_LINES = 20
_BADGES: dict[str, tuple[str, Tone]] = {
    "passes": ("Passes", "good"),
    "fails": ("Fails", "bad"),
    "not-shown": ("Not shown", "warn"),
}
_METHOD = "This is simulated: the dump was replayed without and with the change. Jobs that come later are not in it."


def impact_document(impact: Impact) -> Document:
    blocks: list[Block] = [*map(Caution, impact.notes), *([Text(_METHOD, quiet=True)] if impact.changes else [])]
    parts = [finding_document(each) for each in impact.new_findings[:MOST_FINDINGS]]
    parts = [replace(each, badge=f"New {each.badge.lower()}") for each in parts]
    sections = [Section(title, [Items(first_few(lines, MOST_LINES))]) for title, lines in _lists(impact) if lines]
    badge, tone = _BADGES[impact.verdict]
    return Document(_headline(impact), blocks, parts, sections, "Check of the configuration", badge, tone)


def _headline(impact: Impact) -> str:
    if not impact.changes:
        return "The folder is what the cluster already runs, so nothing changes."
    if impact.verdict == "not-shown":
        return "The replay found no harm in this change, but cannot rule it out."
    if impact.verdict == "passes":
        admits = f" It admits {counted(len(impact.admitted), 'waiting workload')}." if impact.admitted else ""
        return f"This change evicts nobody, strands nobody and brings no new warning.{admits}"
    used = [name.replace("/", " ", 1) for name in impact.users]
    problems = [each.title for each in impact.new_findings if each.severity != "note" and each.kind != "not-modelled"]
    harms = [
        used and f"delete {listed(used, 2)}, which workloads use",
        impact.evicted and f"evict {counted(len(impact.evicted), 'workload')}",
        impact.stranded and f"strand {counted(len(impact.stranded), 'waiting workload')}",
        problems and f"bring {counted(len(problems), 'new problem')}",
    ]
    *others, last = [each for each in harms if isinstance(each, str)]
    worst = f"{':' if len(problems) == 1 else '. The worst:'} {problems[0]}" if problems else ""
    return printable(f"This change would {', '.join([*others, f'and {last}' if others else last])}{worst}.")


def _lists(impact: Impact) -> Iterator[tuple[str, list[str]]]:
    def names(keys: list[str]) -> list[str]:
        return sorted(impact.workloads[key].name for key in keys)

    yield "More new findings", [each.title for each in impact.new_findings[MOST_FINDINGS:]]
    yield "Evicted", [f"{each.name} {each.note}." for each in map(impact.workloads.__getitem__, impact.evicted)]
    yield "Stranded: these can no longer be admitted", names(impact.stranded)
    yield "Delayed: these wait, and would have been admitted", names(impact.delayed)
    yield "Admitted: these would have waited", names(impact.admitted)
    yield "Findings that are gone", [each.title for each in impact.gone_findings]
    yield "What the replay cannot tell", impact.doubts
    changed = [(each, names(impact.users.get(each.object, []))) for each in impact.changes]
    yield "What changes", [line for change, users in changed for line in change_lines(change, users)]


def change_lines(change: ObjectChange, users: list[str]) -> list[str]:
    subject = change.object.replace("/", " ", 1)
    if change.action == "edited":
        return [f"{subject}, {field}" for field in change.fields]
    used = f" {counted(len(users), 'workload')} {verb(users, 'uses', 'use')} it: {listed(users)}." if users else ""
    return [f"{subject} is {change.action}.{used}"]
