"""`cyclescope replay`: replay without a server."""

import argparse
import gc
import sys

import msgspec
from msgspec.structs import replace

from scheduler_core.analysis import run as runs
from scheduler_core.analysis.findings.ranking import KINDS
from scheduler_core.analysis.report import Report
from scheduler_core.clock.step import DEFAULT_CYCLE_CAP
from scheduler_core.cluster import Cluster
from scheduler_core.intake import Refused, read_json
from scheduler_core.intake.files.encoding import as_text
from scheduler_core.trace.frames import Options

_CYCLES_PER_WRITE = 100


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="*", metavar="FILE", help="dumps, manifests, logs, archives or folders; - is standard input")
    add("--json", action="store_true", help="print the report as JSON")
    add("--suggest", action="store_true", help="search for fixes, and prove each by a replay")
    add("--full", action="store_true", help="list every cycle and every node tried, with nothing folded")
    add("--batch", action="store_true", help="read one JSON dump a line from standard input; print one report a line")
    add(
        "--fail-on",
        action="append",
        default=[],
        choices=KINDS,
        metavar="KIND",
        help=f"exit with 1 on a finding of this kind; may be repeated. One of: {', '.join(KINDS)}",
    )
    add("--cap", type=_positive, metavar="CYCLES", help=f"stop after this many cycles (default {DEFAULT_CYCLE_CAP:,})")
    add(
        "--rewind",
        metavar="TO",
        help="start in the past: at 'start', a recorded cycle, an RFC 3339 time, or a span such as 10m before the end",
    )
    parser.set_defaults(refuse=parser.error)


def run(args: argparse.Namespace) -> int:
    if args.batch == bool(args.files):
        args.refuse("--batch reads standard input, and takes no FILE" if args.batch else "give at least one FILE")
    # A replay makes millions of records that live to its end, so looking for garbage often is waste.
    gc.set_threshold(2_000_000)
    if args.batch:
        return _run_batch(args)
    from replay.cli.files import read_paths  # Like the other late imports, it spares --batch the time.
    from replay.cli.progress import Progress
    from replay.cli.summary import summarise

    with Progress() as progress:
        progress.say("Reading")
        cluster = _prepare(read_paths(args.files), args)
        replayed = runs.run(
            cluster,
            Options(full=args.full),
            lambda frame: frame.cycle and progress.count("Replaying: cycle", frame.cycle.cycle),
        )
        progress.say("Trying other ties and delays")
        report = runs.probed(replayed)
        if args.suggest:
            progress.say("Searching for fixes")
            report = _with_fixes(cluster, report)
    if args.json:
        _print_report(report)
    else:
        print(summarise(cluster, report, args.suggest))
    return _status(report, args)


def _run_batch(args: argparse.Namespace) -> int:
    status = 0
    for number, line in enumerate(as_text(sys.stdin.buffer), 1):
        if line.isspace():
            continue
        try:
            cluster = _prepare(read_json(line.encode(), f"line {number}"), args)
        except Refused as refusal:
            sys.stdout.buffer.write(msgspec.json.encode({"error": str(refusal)}) + b"\n")
        else:
            status = max(status, _replay_quietly(cluster, args))
        sys.stdout.buffer.flush()
    return status


def _replay_quietly(cluster: Cluster, args: argparse.Namespace) -> int:
    report = runs.replay(cluster, Options(full=args.full))
    if args.suggest:
        report = _with_fixes(cluster, report)
    _print_report(report)
    return _status(report, args)


def _prepare(cluster: Cluster, args: argparse.Namespace) -> Cluster:
    if args.rewind is not None:
        from scheduler_core.analysis import recorded

        try:
            cluster = recorded.rewind(cluster, args.rewind)
        except recorded.CannotRewind as error:
            raise Refused(f"--rewind {args.rewind}: {error}") from None
    return cluster if args.cap is None else replace(cluster, scenario=replace(cluster.scenario, cycle_cap=args.cap))


def _with_fixes(cluster: Cluster, report: Report) -> Report:
    from scheduler_core.analysis.experiments.fixes.suggest import suggest

    return suggest(cluster, report)


def _status(report: Report, args: argparse.Namespace) -> int:
    return int(any(finding.kind in args.fail_on for finding in report.findings))


def _print_report(report: Report) -> None:
    """In pieces: the cycles of a big cluster come to a hundred megabytes."""
    encoder, write = msgspec.json.Encoder(), sys.stdout.buffer.write
    before, marker, after = encoder.encode(replace(report, cycles=[])).partition(b'"cycles":[')
    write(before + marker)
    buffer = bytearray()
    for first in range(0, len(report.cycles), _CYCLES_PER_WRITE):
        encoder.encode_into(report.cycles[first : first + _CYCLES_PER_WRITE], buffer)
        write(b"," if first else b"")
        write(memoryview(buffer)[1:-1])
    write(after + b"\n")


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)
