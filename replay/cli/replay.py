"""`cyclescope replay`."""

import argparse
import gc
import sys

import msgspec

from scheduler_core.analysis.run import replay
from scheduler_core.intake import Refused, read_json
from scheduler_core.trace import Options


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="*", metavar="FILE")
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--full", action="store_true")
    parser.add_argument("--batch", action="store_true")


def run(args: argparse.Namespace) -> int:
    options = Options(full=args.full)
    if args.batch:
        gc.disable()
        for number, line in enumerate(sys.stdin.buffer, 1):
            try:
                _print_json(replay(read_json(line, f"line {number}"), options))
            except Refused as refusal:
                _print_json({"error": str(refusal)})
        return 0
    from replay.cli.files import read_paths

    _print_json(replay(read_paths(args.files), options, probes=True))
    return 0


def _print_json(value: object) -> None:
    sys.stdout.buffer.write(msgspec.json.encode(value))
    sys.stdout.buffer.write(b"\n")
