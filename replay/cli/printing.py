"""Printing an answer in the form that was asked for."""

import argparse
import os
import shutil
import sys
from typing import TYPE_CHECKING

import msgspec

from replay.cli.progress import progress_line
from replay.local.result import Result

if TYPE_CHECKING:
    from scheduler_core.text.document import Document


def add_format_options(parser: argparse.ArgumentParser, what: str) -> "argparse._MutuallyExclusiveGroup":
    formats = parser.add_mutually_exclusive_group()
    formats.add_argument("--json", action="store_true", help=f"print the {what} as JSON")
    formats.add_argument("--markdown", action="store_true", help="print the answer as Markdown, for an issue or a chat")
    return formats


def print_result(result: Result, args: argparse.Namespace) -> None:
    if args.json:
        sys.stdout.buffer.write(msgspec.json.encode(result.data) + b"\n")
    elif args.markdown:
        print(result.markdown(), end="")
    else:
        with progress_line() as progress:
            progress("Summing up")
            document = result.document
        print_document(document)


def print_document(document: "Document") -> None:
    from scheduler_core.text import terminal  # `--json` and `--batch` do without.

    width = min(shutil.get_terminal_size((terminal.WIDTH, 0)).columns, terminal.WIDTH)
    colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    encoding = sys.stdout.encoding or "utf-8"
    print(terminal.render(document, width, colour).encode(encoding, "backslashreplace").decode(encoding))
