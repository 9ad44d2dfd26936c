"""`cyclescope diff A B`: replay two inputs, and say how they differ."""

import argparse

from replay.cli.options import add_kueue_option
from replay.cli.printing import add_format_options, print_result
from replay.cli.progress import progress_line
from replay.local.diff import diff


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("a", metavar="A", help="a file or folder")
    parser.add_argument("b", metavar="B", help="another")
    parser.add_argument("--apply", action="store_true", help="B holds only changed objects, to be applied to A")
    add_kueue_option(parser)
    add_format_options(parser, "comparison")


def run(args: argparse.Namespace) -> int:
    with progress_line() as progress:
        result = diff(args.a, args.b, apply=args.apply, kueue=args.kueue, progress=progress)
    print_result(result, args)
    return 0
