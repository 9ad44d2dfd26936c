"""`cyclescope explain`."""

import argparse
import sys
from collections.abc import Iterator

from replay.cli.options import add_kueue_option
from replay.cli.printing import add_format_options, print_document, print_result
from replay.cli.progress import progress_line
from replay.local.explain import explain
from replay.processes import hardly_collect
from scheduler_core.text.document import Document


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="a Job, Workload or pod, with or without NAMESPACE/ before it")
    parser.add_argument(
        "files", nargs="+", metavar="FILE", help="a dump, manifests or logs; a folder; or - for standard input"
    )
    parser.add_argument("--cycle", type=int, metavar="N", help="explain it as of this cycle, and not at the end")
    parser.add_argument("--suggest", action="store_true", help="search longer for what would admit it")
    add_kueue_option(parser)
    add_format_options(parser, "answer")


def run(args: argparse.Namespace) -> int:
    hardly_collect()
    with progress_line() as progress:
        result = explain(
            args.name, *args.files, cycle=args.cycle, suggest=args.suggest, kueue=args.kueue, progress=progress
        )
    if args.json or args.markdown:
        print_result(result, args)
        return 0
    for place, piece in enumerate(_with_progress(result.as_it_comes())):
        print(end="\n" if place else "")
        print_document(piece)
        sys.stdout.flush()
    return 0


def _with_progress(pieces: Iterator[Document]) -> Iterator[Document]:
    """Remedies and a start time take further replays. The line is gone before each piece is printed."""
    while True:
        with progress_line() as progress:
            progress("Replaying further")
            piece = next(pieces, None)
        if piece is None:
            return
        yield piece
