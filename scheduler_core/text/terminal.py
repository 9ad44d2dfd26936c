"""A document as text for a terminal.

rich is slow to import, so it is loaded only for a table or for colour.
"""

import textwrap
from collections.abc import Iterable, Iterator
from io import StringIO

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

WIDTH = 110
_INDENT = "  "
_COLOURS = {"": "bold", "good": "bold green", "warn": "bold yellow", "bad": "bold red"}


def render(document: Document, width: int = WIDTH, colour: bool = False) -> str:
    return "\n\n".join(_Writer(max(width, 30), colour).paragraphs(document))


def _text(sentence: str) -> str:
    return printable(plain(sentence))


class _Writer:
    def __init__(self, width: int, colour: bool) -> None:
        self._width, self._colour = width, colour

    def paragraphs(self, document: Document, indent: str = "") -> Iterator[str]:
        opening = [*self._wrapped(document.headline, indent), *self._blocks(document.blocks, indent)]
        if document.title and plain(document.headline).startswith(document.title):
            # The answer comes first, where a title would only repeat its first word.
            labels = f"{document.badge}: {document.subtitle}"
            opening += ["", *self._wrapped(labels, indent, style=_COLOURS[document.tone])]
        else:
            opening[:0] = self._title(document)
        if opening:
            yield "\n".join(opening).rstrip()
        for part in document.parts:
            yield from self.paragraphs(part, _INDENT if part.title and document.headline else indent)
        for section in document.sections:
            title = self._wrapped(section.title, indent, style="bold")
            yield "\n".join([*title, *self._blocks(section.blocks, indent + _INDENT if title else indent)]).rstrip()

    def _title(self, document: Document) -> list[str]:
        title = ": ".join(filter(None, [document.badge.upper(), document.title]))
        title += f" ({document.subtitle})" if document.subtitle else ""
        return self._wrapped(title, "", style=_COLOURS[document.tone])

    def _blocks(self, blocks: Iterable[Block], indent: str) -> list[str]:
        return [line for block in blocks for line in self._block(block, indent)]

    def _block(self, block: Block, indent: str) -> Iterator[str]:
        match block:
            case Text():
                yield from self._wrapped(block.text, indent, style="dim" if block.quiet else "")
            case Caution():
                yield from self._wrapped(f"Warning: {block.text}", indent, style="yellow")
            case Heading():
                verdict = f" ({block.verdict[0].lower()}{block.verdict[1:]})" if block.verdict else ""
                yield from self._wrapped(block.text + verdict, indent, style=_COLOURS[block.tone])
            case Items():
                for number, item in enumerate(block.items, 1):
                    yield from self._wrapped(item, indent, f"{number}. " if block.ordered else "- ")
            case Quote():
                for line in block.text.splitlines():
                    yield from self._wrapped(printable(line), indent)
            case Command():
                yield from _command(block.text, indent + _INDENT)
            case Counts():
                yield from self._wrapped(counts_in_words(block.counts), indent)
            case WorkloadList():
                for row in block.rows:
                    yield from self._wrapped(f"{row.name}, {row.note}", indent, "- ")
                    if row.message:
                        said = printable(f"Kueue says of {row.workload}: {row.message}")
                        yield from self._wrapped(said, indent + _INDENT, style="dim")
                if block.more:
                    yield f"{indent}And {block.more:,} more."
            case Table():
                yield from (f"{indent}{line}".rstrip() for line in self._table(block, self._width - len(indent)))
            case _:
                raise TypeError(f"The terminal cannot show a {block.block}.")

    def _wrapped(self, sentence: str, indent: str, bullet: str = "", style: str = "") -> list[str]:
        words, command = split_command(_text(sentence))
        hanging = indent + " " * len(bullet)
        lines = textwrap.wrap(
            words,
            self._width,
            initial_indent=indent + bullet,
            subsequent_indent=hanging,
            break_long_words=False,
            break_on_hyphens=False,
        )
        if style and self._colour:
            from rich.style import Style

            lines = list(map(Style.parse(style).render, lines))
        return [*lines, *(_command(command, hanging + _INDENT) if command else ())]

    def _table(self, table: Table, width: int) -> list[str]:
        import rich.console
        import rich.table
        import rich.text

        grid = rich.table.Table(box=None, pad_edge=False, header_style="dim")
        for place, head in enumerate(table.heads):
            is_text = place < table.text_columns
            grid.add_column(rich.text.Text(_text(head)), justify="left" if is_text else "right", overflow="fold")
        if table.marked:
            grid.add_column()
        for place, (row, depth, _) in enumerate(table.nested):
            is_marked = place in table.marked
            # As Text, or rich would read `[bold]` and `:smile:` in a name as markup.
            cells = [rich.text.Text(_INDENT * depth * (not at) + _text(cell)) for at, cell in enumerate(row)]
            grid.add_row(*cells, *["<"] * is_marked, style="bold" if is_marked else None)
        console = rich.console.Console(
            file=(written := StringIO()),
            width=width,
            force_terminal=self._colour,
            force_jupyter=False,
            color_system="standard" if self._colour else None,
        )
        console.print(grid)
        return written.getvalue().splitlines()


def _command(text: str, indent: str) -> list[str]:
    """Several lines stay at the margin, since an indent would break a here-document or the YAML that it joins."""
    lines = printable_lines(text).rstrip("\n").split("\n")
    return [indent + lines[0]] if len(lines) == 1 else ["", *lines, ""]
