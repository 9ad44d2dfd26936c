"""`cyclescope upgrade FILE... --to VERSION`: say what another release of Kueue changes."""

import argparse

from replay.cli.options import add_kueue_option
from replay.cli.printing import add_format_options, print_result
from replay.cli.progress import progress_line
from replay.local.upgrade import upgrade


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="a dump, manifests or a folder; - for standard input")
    parser.add_argument("--to", required=True, metavar="VERSION", help="the other release, such as v0.19.2 or main")
    add_kueue_option(parser)
    add_format_options(parser, "comparison")


def run(args: argparse.Namespace) -> int:
    with progress_line() as progress:
        result = upgrade(*args.files, to=args.to, kueue=args.kueue, progress=progress)
    print_result(result, args)
    return 0
