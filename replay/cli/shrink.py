"""`cyclescope shrink`: the least of a dump that still shows one finding, or one job's answer."""

import argparse
import sys
from pathlib import Path

from replay.cli.options import add_kueue_option
from replay.cli.output import add_force_option, new_file, refuse_to_overwrite
from replay.cli.progress import progress_line
from replay.local.files import read_paths
from replay.local.replay import run_with_progress
from scheduler_core.analysis.experiments.shrink.attachment import FILE_NAME, attachment_for
from scheduler_core.analysis.experiments.shrink.kept import CannotShrink, is_shrinkable
from scheduler_core.analysis.report import Finding
from scheduler_core.intake import Refused


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE")
    kept = parser.add_mutually_exclusive_group()
    kept.add_argument("--finding", metavar="KIND|N", help="the finding to keep, by kind or place; default: the worst")
    kept.add_argument("--keep", metavar="NAME", help="keep this job waiting or preempted, for the same cause")
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        metavar="FILE",
        help="write the dump here and print the summary; default: print the dump, and the summary on standard error",
    )
    parser.add_argument("--manifests", type=Path, metavar="FILE", help="also write it as Jobs for a test cluster")
    parser.add_argument("--redact", action="store_true", help="replace the names everywhere")
    add_kueue_option(parser)
    add_force_option(parser)


def run(args: argparse.Namespace) -> int:
    refuse_to_overwrite(args.output, args.force)
    refuse_to_overwrite(args.manifests, args.force)
    file_name = args.output.name if args.output else FILE_NAME
    with progress_line(is_slow=True) as progress:
        cluster = read_paths(args.files, args.kueue, progress)
        try:
            subject = args.keep or _chosen(run_with_progress(cluster, progress).findings, args.finding)
            progress("Shrinking")
            attachment = attachment_for(cluster, subject, args.redact, file_name, progress)
        except CannotShrink as reason:
            raise Refused(str(reason)) from None
    if args.manifests and not attachment.manifests:
        raise Refused("The shrunk case has no workload or pod to write manifests for. Leave out --manifests.")
    if args.manifests:
        with new_file(args.manifests, args.force) as file:
            file.write(attachment.manifests.encode())
    if args.output is None:
        print(attachment.dump, end="")
    else:
        with new_file(args.output, args.force) as file:
            file.write(attachment.dump.encode())
    print(attachment.summary, end="", file=sys.stdout if args.output else sys.stderr)
    return 0


def _chosen(every: list[Finding], wanted: str | None) -> Finding:
    findings = list(filter(is_shrinkable, every))
    if not findings:
        raise CannotShrink("The replay has no finding to keep. To keep a job waiting or preempted, add --keep NAME.")
    for place, finding in enumerate(findings, 1):
        if wanted in (None, finding.kind, str(place)):
            return finding
    choices = [f"  {place}  {each.kind}: {each.title}" for place, each in enumerate(findings, 1)]
    raise CannotShrink("\n".join([f"There is no finding {wanted!r} to keep. These can be kept:", *choices]))
