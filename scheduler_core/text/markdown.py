"""A document as GitHub's Markdown, for an issue, a pull request or a notebook."""

import re
from collections.abc import Iterator

from scheduler_core.text.document import (
    Block,
    Caution,
    Command,
    Counts,
    Document,
    Heading,
    Items,
    Quote,
    Table,
    Text,
    WorkloadList,
    split_command,
)
from scheduler_core.text.links import plain
from scheduler_core.text.wording import counts_in_words, printable, printable_lines

# Inline markup, what would start a list or a rule, and what would make an address or an emoji.
_MARKUP = re.compile(r"[\\`*_\[\]<>|#&@~!$]|^[-+=]|:(?=//|[\w+-]+:)|(?<=www)\.", re.IGNORECASE)
_LIST_NUMBER = re.compile(r"^(\d+)([.)])(?= |$)")
# GitHub looks for mentions and issue numbers after it has dropped the backslashes.
_MENTION = re.compile(r"(?<=[@#])(?=\w)")


def render(document: Document, level: int = 2) -> str:
    """`level` is that of the title's heading."""
    return "\n\n".join(filter(None, _paragraphs(document, level))) + "\n"


def _paragraphs(document: Document, level: int) -> Iterator[str]:
    yield _heading(": ".join(filter(None, [document.badge, document.title])), level)
    yield document.subtitle and f"*{_text(document.subtitle)}*"
    yield _sentence(document.headline)
    yield from (_block(block, level + 1) for block in document.blocks)
    for part in document.parts:
        yield from _paragraphs(part, level + 1)
    for section in document.sections:
        yield _heading(section.title, level + 1)
        yield from (_block(block, level + 2) for block in section.blocks)


def _block(block: Block, level: int) -> str:
    match block:
        case Text():
            return _sentence(block.text)
        case Caution():
            return f"**Warning:** {_sentence(block.text)}"
        case Heading():
            return _heading(f"{block.text} ({block.verdict})" if block.verdict else block.text, level)
        case Items():
            numbered = enumerate(block.items, 1)
            return "\n".join(f"{f'{number}.' if block.ordered else '-'} {_sentence(item)}" for number, item in numbered)
        case Quote() | Command():
            fence = _backticks(block.text, 3)
            return f"{fence}\n{printable_lines(block.text).rstrip()}\n{fence}"
        case Counts():
            return _text(counts_in_words(block.counts))
        case WorkloadList():
            rows = [
                f"- {_text(row.name)}, {_text(row.note)}" + (row.message and f". Kueue says: {_code(row.message)}")
                for row in block.rows
            ]
            return "\n".join([*rows, f"- And {block.more:,} more."] if block.more else rows)
        case Table():
            return _table(block)
    raise TypeError(f"Markdown cannot show a {block.block}.")


def _table(table: Table) -> str:
    rule = ["---" if place < table.text_columns else "---:" for place in range(len(table.heads))]
    rows = [
        [f"**{cell}**" if cell and place in table.marked else cell for cell in map(_text, row)]
        for place, row in enumerate(table.rows)
    ]
    rows = [["\N{EM SPACE}" * depth + row[0], *row[1:]] for row, (_, depth, _) in zip(rows, table.nested, strict=True)]
    return "\n".join(f"| {' | '.join(row)} |" for row in [list(map(_text, table.heads)), rule, *rows])


def _heading(title: str, level: int) -> str:
    return title and f"{'#' * min(level, 6)} {_text(title)}"


def _sentence(sentence: str) -> str:
    words, command = split_command(plain(sentence))
    return f"{_text(words)} {_code(command)}" if command else _text(words)


def _text(text: str) -> str:
    """Names from a dump stay text: no link, image, mention or new line."""
    escaped = _LIST_NUMBER.sub(r"\1\\\2", _MARKUP.sub(r"\\\g<0>", printable(" ".join(plain(text).split()))))
    return _MENTION.sub("\N{WORD JOINER}", escaped)


def _code(text: str) -> str:
    ticks, space = _backticks(text, 1), " " * ("`" in text)
    return f"{ticks}{space}{printable(text)}{space}{ticks}"


def _backticks(text: str, least: int) -> str:
    """More than any run in the text, so that it cannot close its own block."""
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
