"""`cyclescope window`: a stretch of a recorded cluster, as one file."""

import argparse
import gzip
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from django.db import Error

from replay.cli.options import add_window_options
from replay.cli.output import add_force_option, new_file, refuse_to_overwrite
from replay.cli.service import add_data_option, open_store
from scheduler_core.analysis.recorded.caveats import gaps_of
from scheduler_core.intake import Refused
from scheduler_core.text.wording import printable

if TYPE_CHECKING:
    from replay.models import RecordedCluster


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("-o", "--output", type=Path, metavar="FILE", required=True, help="it is compressed if its name ends in .gz")
    add_window_options(parser)
    add("--cluster", metavar="NAME", help="its name or id, if several are recorded")
    add_data_option(parser)
    add_force_option(parser)


def run(args: argparse.Namespace) -> int:
    refuse_to_overwrite(args.output, args.force)
    open_store(args.data, must_exist=True)
    from replay.storage import history, window

    try:
        cluster = _chosen(args.cluster)
        span = window.stretch(cluster, args.start, args.end)
        with (
            new_file(args.output, args.force, private=True) as file,
            gzip.GzipFile("", "wb", 6, file, mtime=0) if args.output.suffix == ".gz" else nullcontext(file) as stream,
        ):
            stream.writelines(window.lines(cluster, span))
        warnings = [*gaps_of(history.gaps(cluster, span.first, span.last)), window.excess(cluster, span)]
    except Error as error:
        raise Refused(f"The history cannot be read: {str(error).strip()}") from None
    for warning in filter(None, warnings):
        print(f"Warning: {warning}", file=sys.stderr)
    print(printable(f"Wrote {args.output}: {cluster.name} from {window.in_words(span)}."), file=sys.stderr)
    return 0


def _chosen(wanted: str | None) -> "RecordedCluster":
    from replay.models import RecordedCluster

    every = list(RecordedCluster.objects.all())
    if not every:
        raise Refused("No cluster is recorded here. Start `cyclescope record`, or name its folder with --data.")
    found = [each for each in every if wanted in (None, each.name, each.id)]
    if len(found) != 1:
        known = ", ".join(f"{each.name} (id {each.id})" for each in every)
        raise Refused(printable(f"Give --cluster the name or id of one of these: {known}."))
    return found[0]
