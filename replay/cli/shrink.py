"""`cyclescope shrink`: the least of a dump that still shows one finding."""

import argparse
import sys
from pathlib import Path

from replay.cli.files import read_paths
from replay.cli.output import add_force_option, new_file, refuse_to_overwrite
from scheduler_core.analysis.experiments.shrink.attachment import FILE_NAME, attachment_for
from scheduler_core.analysis.experiments.shrink.shrinking import CannotShrink, is_shrinkable
from scheduler_core.analysis.report import Finding
from scheduler_core.analysis.run import replay
from scheduler_core.intake import Refused
from scheduler_core.text.wording import printable_lines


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
    add_force_option(parser)


def run(args: argparse.Namespace) -> int:
    refuse_to_overwrite(args.output, args.force)
    cluster = read_paths(args.files)
    findings = [each for each in replay(cluster).findings if is_shrinkable(each)]
    file_name = args.output.name if args.output else FILE_NAME
    try:
        attachment = attachment_for(cluster, _chosen(findings, args.finding), args.redact, file_name)
    except CannotShrink as reason:
        raise Refused(str(reason)) from None
    if args.output is None:
        print(attachment.dump, end="")
    else:
        with new_file(args.output, args.force) as file:
            file.write(attachment.dump.encode())
    print(printable_lines(attachment.summary), end="", file=sys.stdout if args.output else sys.stderr)
    return 0


def _chosen(findings: list[Finding], wanted: str | None) -> Finding:
    if not findings:
        raise CannotShrink("The replay has no finding to keep, so there is nothing to shrink it to.")
    for place, finding in enumerate(findings, 1):
        if wanted in (None, finding.kind, str(place)):
            return finding
    choices = [f"  {place}  {each.kind}: {each.title}" for place, each in enumerate(findings, 1)]
    raise CannotShrink("\n".join([f"There is no finding {wanted!r} to keep. These can be kept:", *choices]))
