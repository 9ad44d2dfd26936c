"""CSV that is safe to open in a spreadsheet."""

import csv
from collections.abc import Iterable
from io import StringIO

from scheduler_core.text.wording import printable


def as_csv(rows: Iterable[Iterable[str | float]]) -> str:
    written = StringIO()
    writer = csv.writer(written, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerows([cell(each) if isinstance(each, str) else each for each in row] for row in rows)
    return written.getvalue()


def cell(text: str) -> str:
    """A spreadsheet runs a cell that starts like a formula, even inside quotes, unless an apostrophe comes first."""
    text = printable(text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@", '"', "'")) else text
