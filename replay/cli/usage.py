"""`cyclescope usage`: what each team used and waited."""

import argparse
import sys

from replay.cli.options import add_window_options
from replay.cli.printing import add_format_options, print_result
from replay.cli.progress import progress_line
from replay.local.usage import usage
from scheduler_core.analysis.usage.document import GROUPINGS


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="+", metavar="FILE", help="a dump with finished Workloads, a watch stream or a log"
    )
    add_window_options(parser)
    parser.add_argument("--by", choices=GROUPINGS, default="queue", help="what each row is (default: queue)")
    add_format_options(parser, "usage").add_argument("--csv", action="store_true", help="print the rows as CSV")


def run(args: argparse.Namespace) -> int:
    with progress_line() as progress:
        result = usage(*args.files, start=args.start, end=args.end, by=args.by, progress=progress)
    if args.csv:
        sys.stdout.buffer.write(result.csv().encode())
        print(*result.data["limits"], sep="\n", end="\n" if result.data["limits"] else "", file=sys.stderr)
    else:
        print_result(result, args)
    return 0
