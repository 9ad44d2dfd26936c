"""`cyclescope check`: apply a folder of configuration to a dump, for CI."""

import argparse

from replay.cli.options import add_kueue_option
from replay.cli.printing import add_format_options, print_result
from replay.cli.progress import progress_line
from replay.local.check import check

_STATUSES = {"passes": 0, "fails": 1, "not-shown": 3}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="a dump of the cluster")
    parser.add_argument("--config", required=True, metavar="FOLDER", help="all of its manifests and Helm values")
    add_kueue_option(parser)
    add_format_options(parser, "result")
    parser.epilog = "It exits with 1 if the change does harm, and with 3 if harm cannot be ruled out."


def run(args: argparse.Namespace) -> int:
    with progress_line() as progress:
        result = check(*args.files, config=args.config, kueue=args.kueue, progress=progress)
    print_result(result, args)
    return _STATUSES[result.verdict]
