"""Options that every command which replays has."""

import argparse

from scheduler_core.kueue.versions import ASSUMED, UnreadableVersion, parse_version


def add_kueue_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--kueue",
        type=_version,
        metavar="VERSION",
        help=f"follow this release of Kueue, such as v0.17.8 or main (default: the input's, or else {ASSUMED.name})",
    )


def _version(text: str) -> str:
    try:
        return parse_version(text).name
    except UnreadableVersion as error:
        raise argparse.ArgumentTypeError(str(error)) from None
