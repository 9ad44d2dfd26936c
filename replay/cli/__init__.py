"""The `cyclescope` command.

Each command is a module with `configure(parser)` and `run(args) -> int`. Only the one
that is asked for is imported, so a replay in the terminal never boots Django.
"""

import argparse
import importlib
import os
import sys

from replay import __version__

# Command: its module in this package, and what it does.
COMMANDS = {
    "up": ("up", "start the web server and a worker on this machine"),
    "replay": ("replay", "replay a dump, manifests or logs in the terminal"),
    "explain": ("explain", "say why a job is pending, was preempted or got its flavor"),
    "usage": ("usage", "say what each team used, and how long it waited"),
    "plan": ("plan", "say who would gain and who would pay with other quotas"),
    "diff": ("diff", "compare the replays of two inputs"),
    "upgrade": ("upgrade", "say what another release of Kueue changes"),
    "check": ("check", "say what a folder of configuration would do to a cluster, for CI"),
    "shrink": ("shrink", "reduce a dump to a minimal one with the same finding"),
    "redact": ("redact", "strip a dump and replace its names"),
    "capture": ("capture", "save a cluster's state, log and Events, read-only"),
    "record": ("record", "keep a cluster's history, read-only, until it is stopped"),
    "window": ("window", "write a stretch of that history as one file"),
    "compile": ("compile", "build the engine with mypyc, which makes replays faster"),
    "web": ("web", "for a team: run one web process"),
    "worker": ("worker", "for a team: run one Celery worker"),
    "sweep": ("sweep", "for a team: run the sweeper, which resumes interrupted work"),
    "health": ("health", "for a team: check a process, as a container's health check"),
    "manage": ("manage", "for a team: migrate, add users and make tokens"),
}


def main(argv: list[str] | None = None) -> int:
    words = sys.argv[1:] if argv is None else argv
    parser = argparse.ArgumentParser(
        prog="cyclescope", description="A replay debugger for Kubernetes batch scheduling."
    )
    parser.add_argument("--version", action="version", version=f"cyclescope {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, (module_name, summary) in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        if words[:1] == [name]:
            module = importlib.import_module(f"{__name__}.{module_name}")
            module.configure(command)
            command.set_defaults(run=module.run)
    args = parser.parse_args(words)
    try:
        status: int = args.run(args)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        # The reader, such as `head`, has had enough. Python flushes again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except Exception as error:
        from scheduler_core.intake import Refused
        from scheduler_core.text.wording import printable_lines

        if not isinstance(error, Refused):
            raise
        print(printable_lines(str(error)), file=sys.stderr)
        return 2
    return status
