"""`cyclescope shrink`: the least of a dump that still shows one finding."""

import argparse
import sys
from pathlib import Path

from replay.cli.options import add_kueue_option
from replay.cli.output import add_force_option, new_file, refuse_to_overwrite
from replay.cli.progress import progress_line
from replay.local.files import read_paths
from replay.local.replay import run_with_progress
from scheduler_core.analysis.experiments.shrink.attachment import FILE_NAME, attachment_for, sizes
from scheduler_core.analysis.experiments.shrink.shrinking import CannotShrink, is_shrinkable
from scheduler_core.analysis.report import Finding
from scheduler_core.intake import Refused


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE")
    parser.add_argument("--finding", metavar="KIND|N", help="the finding to keep, by kind or place; default: the worst")
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        metavar="FILE",
        help="write the dump here and print the summary; default: print the dump, and the summary on standard error",
    )
    parser.add_argument("--redact", action="store_true", help="replace the names in both")
    add_kueue_option(parser)
    add_force_option(parser)


def run(args: argparse.Namespace) -> int:
    refuse_to_overwrite(args.output, args.force)
    file_name = args.output.name if args.output else FILE_NAME
    with progress_line() as progress:
        progress("Reading")
        cluster = read_paths(args.files, args.kueue)
        findings = [each for each in run_with_progress(cluster, progress).findings if is_shrinkable(each)]
        progress("Shrinking")
        try:
            finding = _chosen(findings, args.finding)
            attachment = attachment_for(
                cluster, finding, args.redact, file_name, lambda smaller: progress(f"Down to {sizes(smaller)}")
            )
        except CannotShrink as reason:
            raise Refused(str(reason)) from None
    if args.output is None:
        print(attachment.dump, end="")
    else:
        with new_file(args.output, args.force) as file:
            file.write(attachment.dump.encode())
    print(attachment.summary, end="", file=sys.stdout if args.output else sys.stderr)
    return 0


def _chosen(findings: list[Finding], wanted: str | None) -> Finding:
    if not findings:
        raise CannotShrink("The replay has no finding to keep, so there is nothing to shrink it to.")
    for place, finding in enumerate(findings, 1):
        if wanted in (None, finding.kind, str(place)):
            return finding
    choices = [f"  {place}  {each.kind}: {each.title}" for place, each in enumerate(findings, 1)]
    raise CannotShrink("\n".join([f"There is no finding {wanted!r} to keep. These can be kept:", *choices]))
