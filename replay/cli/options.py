"""Options that several commands have."""

import argparse
from pathlib import Path

from scheduler_core.kueue.versions import ASSUMED, UnreadableVersion, parse_version


def add_kueue_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--kueue",
        type=_version,
        metavar="VERSION",
        help=f"follow this release of Kueue, such as v0.17.8 or main (default: the input's, or else {ASSUMED.name})",
    )


def add_window_options(parser: argparse.ArgumentParser) -> None:
    times = "a time such as 2026-01-01T03:00:00Z, a date, or a span such as 2d before the record's end"
    parser.add_argument("--from", dest="start", metavar="T", help=f"where the window begins: {times}")
    parser.add_argument("--to", dest="end", metavar="T", help="where it ends (default: the whole record)")


def add_cluster_options(parser: argparse._ActionsContainer) -> None:
    add = parser.add_argument
    add("--kubeconfig", type=Path, metavar="FILE", help="default: $KUBECONFIG, or ~/.kube/config")
    add("--context", metavar="NAME", help="the kubeconfig context; default: the current one")
    add("--kueue-namespace", metavar="NAME", help="default: wherever Kueue's manager runs")


def _version(text: str) -> str:
    try:
        return parse_version(text).name
    except UnreadableVersion as error:
        raise argparse.ArgumentTypeError(str(error)) from None
