"""An explanation as plain text."""

import textwrap

from scheduler_core.text.document import Block, Explanation, Heading, Items, Quote, Table, Text, plain

INDENT = "  "


def lines(explanation: Explanation, width: int = 100) -> list[str]:
    facts = [explanation.workload]
    if explanation.cluster_queue:
        facts.append(f"ClusterQueue {explanation.cluster_queue}")
    if explanation.priority is not None:
        facts.append(f"priority {explanation.priority:,}")
    when = "at the end" if explanation.cycle is None else f"in cycle {explanation.cycle:,}"
    found = _wrapped(explanation.lead, width)
    for note in [*explanation.notes, *(f"Warning: {each}" for each in explanation.warnings)]:
        found += _wrapped(note, width, "- ")
    found += ["", *_wrapped(f"{explanation.state} {when}: {', '.join(facts)}", width)]
    for section in explanation.sections:
        found += ["", plain(section.title)]
        found += [INDENT + line for block in section.blocks for line in _block(block, width - len(INDENT))]
    return found


def _block(block: Block, width: int) -> list[str]:
    if isinstance(block, Heading):
        return [f"{plain(block.text)} ({block.verdict.lower()})" if block.verdict else plain(block.text)]
    if isinstance(block, Items):
        bullets = [f"{number}. " if block.ordered else "- " for number in range(1, len(block.items) + 1)]
        return [
            line for item, bullet in zip(block.items, bullets, strict=True) for line in _wrapped(item, width, bullet)
        ]
    if isinstance(block, Table):
        return _table(block)
    assert isinstance(block, Text | Quote)
    return _wrapped(block.text, width)


def _table(table: Table) -> list[str]:
    rows = [[plain(cell) for cell in row] for row in [table.heads, *table.rows]]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    found = []
    for index, row in enumerate(rows, -1):
        cells = [
            cell.ljust(widths[at]) if at < table.text_columns else cell.rjust(widths[at]) for at, cell in enumerate(row)
        ]
        found.append(f"{'>' if index in table.marked else ' '} {'  '.join(cells)}".rstrip())
    return found


def _wrapped(text: str, width: int, bullet: str = "") -> list[str]:
    return textwrap.wrap(
        plain(text),
        width,
        initial_indent=bullet,
        subsequent_indent=" " * len(bullet),
        break_long_words=False,
        break_on_hyphens=False,
    )
