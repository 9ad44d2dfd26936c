"""`cyclescope redact`: a dump that is safe to attach to a public report."""

import argparse
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import msgspec
from msgspec.structs import replace

from replay.cli.output import add_force_option, new_file, refuse_to_overwrite
from replay.cli.progress import progress_line
from replay.local.files import read_paths
from scheduler_core.cluster import Cluster
from scheduler_core.intake import Refused, read_json
from scheduler_core.intake.redaction.decisions import refuse_other_decisions
from scheduler_core.intake.redaction.redactor import Redaction
from scheduler_core.intake.writing import documents, to_yaml
from scheduler_core.objects.configuration import Configuration
from scheduler_core.text.spreadsheet import cell
from scheduler_core.text.wording import printable, some_names


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="dumps, manifests or folders; - is standard input")
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="write here, not to standard output")
    parser.add_argument("--key", type=Path, metavar="FILE", help="also write each alias with its real name, to keep")
    add_force_option(parser)


def run(args: argparse.Namespace) -> int:
    if args.key and args.output and args.key.resolve() == args.output.resolve():
        raise Refused(f"--key and --output both name {args.key}. The key must be a file of its own.")
    for path in (args.output, args.key):
        refuse_to_overwrite(path, args.force)
    with progress_line() as progress:
        given = read_paths(args.files, None, progress)
    if given.history is not None and all(isinstance(each, Configuration) for each in given.objects):
        raise Refused("A log has no redacted form as a file. Upload it with the switch that replaces names.")
    for line in _losses(given):
        print(line, file=sys.stderr)
    cluster = replace(given, history=None)
    with progress_line() as progress:
        progress("Replacing names")
        redaction = Redaction(cluster)
        written = documents(redaction.cluster)
        progress("Checking that the decisions are the same")
        refuse_other_decisions(cluster, read_json(msgspec.json.encode(written), "the redacted dump"))
        progress("Writing")
        text = to_yaml(written)
    with ExitStack() as files:
        if args.key:
            pairs = sorted((alias, name) for name, alias in redaction.names.items() if alias != name)
            key = files.enter_context(new_file(args.key, args.force, private=True))
            key.write("".join(f"{cell(alias)}\t{cell(name)}\n" for alias, name in pairs).encode())
            key.flush()
        output = files.enter_context(new_file(args.output, args.force)) if args.output else sys.stdout.buffer
        output.write(text.encode())
    return 0


def _losses(given: Cluster) -> Iterator[str]:
    """What a reader of the redacted file will not see."""
    reading = given.reading
    if given.history is not None or "log lines" in reading.read:
        yield "Logs, Events and watched changes are left out: only objects can be written."
    if reading.ignored:
        kinds = some_names([f"{kind} ({count:,})" for kind, count in reading.ignored.items()], most=20)
        yield printable(f"Left out, as a replay does not read them: {kinds}.")
    for notice in reading.notices:
        yield f"Warning: {notice.summary}"
