"""`cyclescope replay`: replay without a server."""

import argparse
import gc
import sys
from typing import Any

import msgspec
from msgspec.structs import replace

from replay.cli.options import add_kueue_option
from replay.cli.printing import add_format_options, print_result
from replay.cli.progress import progress_line
from replay.local.replay import ReplayResult, replay, replay_cluster
from replay.processes import hardly_collect
from scheduler_core.analysis.findings.doubts import PROBED, doubts
from scheduler_core.analysis.findings.ranking import KINDS
from scheduler_core.analysis.report import Report
from scheduler_core.clock.cap import IDLE_CYCLES
from scheduler_core.intake import Refused, read_json
from scheduler_core.intake.files.encoding import as_text
from scheduler_core.text.wording import listed, printable_lines

FOUND, UNSETTLED = 1, 3  # Exit statuses.
_CYCLES_PER_WRITE = 100


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="*", metavar="FILE", help="dumps, manifests, logs, archives or folders; - is standard input")
    add_format_options(parser, "report")
    add("--suggest", action="store_true", help="search for fixes, and prove each by a replay")
    add("--details", action="store_true", help="for a big cluster, print every finding and assumption in full")
    add("--full", action="store_true", help="list every cycle and every node tried, with nothing folded")
    add("--batch", action="store_true", help="read one JSON dump a line from standard input; print one report a line")
    add(
        "--fail-on",
        action="append",
        default=[],
        choices=KINDS,
        metavar="KIND",
        help="exit with 1 on a finding of this kind, and with 3 if one cannot be ruled out; may be repeated. "
        f"One of: {', '.join(KINDS)}",
    )
    add_kueue_option(parser)
    add(
        "--cap",
        type=_positive,
        metavar="CYCLES",
        help=f"stop after this many cycles (default: only after about {IDLE_CYCLES:,} in a row without progress)",
    )
    add(
        "--rewind",
        metavar="TO",
        help="start in the past: at 'start', a recorded cycle, an RFC 3339 time, or a span such as 10m before the end",
    )
    add("--estimate", action="store_true", help="carry on past the first finish, with run times estimated from history")
    parser.set_defaults(refuse=parser.error)


def run(args: argparse.Namespace) -> int:
    if args.batch == bool(args.files):
        args.refuse("--batch reads standard input, and takes no FILE" if args.batch else "give at least one FILE")
    if args.batch and args.markdown:
        args.refuse("--batch prints JSON, and takes no --markdown")
    hardly_collect()
    if args.batch:
        return _run_batch(args)

    with progress_line() as progress:
        result = replay(*args.files, **_options(args), kueue=args.kueue, progress=progress)
    _keep_until_exit(result)
    if args.json:
        _print_report(result.typed_report)
    else:
        print_result(result, args)
        if not args.markdown:
            _print_next_steps(result, args.suggest)
    return _status(result.typed_report, args.fail_on, "")


def _keep_until_exit(result: object) -> None:
    """Freeing a big replay record by record takes a tenth of its time. A frozen cycle is never freed."""
    cycle: list[object] = [result]
    cycle.append(cycle)
    gc.freeze()


def _options(args: argparse.Namespace) -> dict[str, Any]:
    return {name: getattr(args, name) for name in ("suggest", "details", "full", "cap", "rewind", "estimate")}


def _run_batch(args: argparse.Namespace) -> int:
    statuses: set[int] = set()
    result: ReplayResult | None = None
    probes = not set(args.fail_on).isdisjoint(PROBED)
    for number, line in enumerate(map(str.encode, as_text(sys.stdin.buffer)), 1):
        if line.isspace():
            continue
        result = None
        try:
            cluster = read_json(line, f"line {number}", args.kueue)
            result = replay_cluster(cluster, **_options(args), probes=probes)
        except Refused as refusal:
            sys.stdout.buffer.write(msgspec.json.encode({"error": str(refusal)}) + b"\n")
            statuses.add(_unsettled(args.fail_on, [str(refusal)], f"line {number}: "))
        else:
            _print_report(result.typed_report)
            statuses.add(_status(result.typed_report, args.fail_on, f"line {number}: "))
        sys.stdout.buffer.flush()
    _keep_until_exit(result)
    if not statuses:
        return _unsettled(args.fail_on, ["Standard input holds no dump."], "")
    return FOUND if FOUND in statuses else max(statuses)


def _print_next_steps(result: ReplayResult, searched_for_fixes: bool) -> None:
    report = result.typed_report
    steps = ["To see why one waits: cyclescope explain NAME FILE..."] if report.final.waiting and report.cycles else []
    if result.has_record:
        steps.append("To see what each team used, and how long it waited: cyclescope usage FILE...")
    if result.can_estimate:
        steps.append("To carry on with estimated run times: add --estimate.")
    if result.leaves_out_details:
        steps.append("To see the findings and the assumptions in full: add --details.")
    if report.ending == "cap":
        steps.append("To replay further: raise --cap.")
    if report.findings and not searched_for_fixes:
        from scheduler_core.analysis.experiments.fixes.goals import is_fixable  # Slow to import.

        steps += ["To search for a fix: add --suggest."] * any(map(is_fixable, report.findings))
    if steps:
        print("", *steps, sep="\n")


def _status(report: Report, kinds: list[str], place: str) -> int:
    if any(
        finding.kind in kinds and (finding.kind == "not-modelled" or not finding.not_known)
        for finding in report.findings
    ):
        return FOUND
    return _unsettled(kinds, doubts(report, kinds), place)


def _unsettled(kinds: list[str], reasons: list[str], place: str) -> int:
    if not (kinds and reasons):
        return 0
    opening = f"{place}--fail-on found nothing, but cannot rule out {listed(dict.fromkeys(kinds), len(KINDS))}:"
    print(printable_lines("\n- ".join([opening, *reasons])), file=sys.stderr)
    return UNSETTLED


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
