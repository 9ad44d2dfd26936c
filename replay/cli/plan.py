"""`cyclescope plan`: replay the recorded arrivals without and with a change."""

import argparse

from replay.cli.options import add_kueue_option, add_window_options
from replay.cli.printing import add_format_options, print_result
from replay.cli.progress import progress_line
from replay.local.plan import plan
from replay.processes import hardly_collect


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="a dump, with whatever records its past")
    parser.add_argument("--apply", required=True, metavar="CHANGE", help="a file or folder of changed or new objects")
    add_window_options(parser)
    add_kueue_option(parser)
    add_format_options(parser, "plan")


def run(args: argparse.Namespace) -> int:
    hardly_collect()
    with progress_line() as progress:
        result = plan(
            *args.files, apply=args.apply, start=args.start, end=args.end, kueue=args.kueue, progress=progress
        )
    print_result(result, args)
    return 0
