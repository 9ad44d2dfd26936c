"""`cyclescope capture`: one archive of a cluster, with nothing in it that an upload would drop."""

import argparse
import io
import math
import re
import sys
import tarfile
from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, Any

from replay.cli.options import add_cluster_options
from replay.cli.output import add_force_option, new_file, refuse_to_overwrite
from replay.cli.progress import progress_line
from replay.live.client import ApiError, ApiServer
from replay.live.snapshot import ClusterSnapshot
from scheduler_core.intake import Refused
from scheduler_core.intake.left_out import sentences
from scheduler_core.intake.writing import capture_document, to_yaml
from scheduler_core.objects.times import parse_duration
from scheduler_core.text.wording import printable


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("-o", "--output", type=Path, metavar="FILE", help="default: cyclescope-TIME.tar.gz")
    add_cluster_options(parser)
    add(
        "-n",
        "--namespace",
        action="append",
        default=[],
        metavar="NAME",
        help="where to read what you may not list across the cluster; may be repeated; default: the context's",
    )
    add("--since", type=_seconds, metavar="DURATION", help="only this much of the log, such as 2h; default: all")
    add_force_option(parser)


def run(args: argparse.Namespace) -> int:
    output = args.output or Path(f"cyclescope-{datetime.now(UTC):%Y%m%d-%H%M%S}.tar.gz")
    refuse_to_overwrite(output, args.force)
    with closing(ApiServer(args.kubeconfig, args.context)) as server, progress_line() as progress:
        try:
            snapshot = ClusterSnapshot(server, args.namespace, args.kueue_namespace, progress)
            kept, events = snapshot.documents(), snapshot.events()
        except ApiError as error:
            raise server.refusal(error) from None
        if all(each["kind"] == "Installation" for each in kept):
            raise Refused(_why_nothing(snapshot))
        logs = 0
        with new_file(output, args.force, private=True) as file, tarfile.open("", "w:gz", file) as archive:
            _add(archive, "dump.yaml", _as_file(kept))
            if events:
                _add(archive, "events.yaml", _as_file(events))
            for name, log in snapshot.logs(args.since):
                _add(archive, name, log)
                logs += 1
            if snapshot.left_out:
                _add(archive, "left-out.yaml", _as_file([capture_document(tuple(snapshot.left_out.values()))]))
    for warning in _warnings(snapshot):
        print(printable(f"Warning: {warning}"), file=sys.stderr)
    print(f"Wrote {output} (objects: {len(kept):,}, Events: {len(events):,}, logs: {logs}).")
    return 0


def _warnings(snapshot: ClusterSnapshot) -> Iterator[str]:
    left_out = snapshot.left_out.values()
    yield from sentences([each for each in left_out if each.reason == "forbidden"])
    for each in (each for each in left_out if each.reason != "forbidden"):
        yield f"{sentences([each])[0].rstrip('.')}: {snapshot.causes[each.kind]}"


def _why_nothing(snapshot: ClusterSnapshot) -> str:
    workloads = snapshot.left_out.get("Workload")
    if workloads and workloads.read_in:
        cause = f"Namespace {', '.join(workloads.read_in)} has no queue, workload or pod."
    else:
        cause = f"Nothing that a replay needs could be read: {snapshot.causes.get('Workload', 'there is no Kueue')}."
    advice = "Name your namespace with --namespace, or ask for the read-only role in deploy/cluster-role.yaml."
    return printable(f"{cause} {advice}")


def _as_file(written: list[dict[str, Any]]) -> IO[bytes]:
    return io.BytesIO(to_yaml(written).encode())


def _add(archive: tarfile.TarFile, name: str, content: IO[bytes]) -> None:
    member = tarfile.TarInfo(name)
    member.size, member.mtime = content.seek(0, io.SEEK_END), int(datetime.now(UTC).timestamp())
    content.seek(0)
    archive.addfile(member, content)


def _seconds(text: str) -> int:
    if not re.fullmatch(r"([0-9]{1,9}(\.[0-9]+)?(h|ms|m|s))+|0", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a duration such as 90s, 45m or 2h")
    return math.ceil(parse_duration(text))
