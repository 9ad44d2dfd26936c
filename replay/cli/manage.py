"""`cyclescope manage`: Django's commands, for an installation with no `manage.py`."""

import argparse

from django.conf import settings
from django.core.management import execute_from_command_line
from django.db import connection

from replay.cli.service import boot


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("words", nargs=argparse.REMAINDER, help="for example: migrate, or adduser NAME")


def run(args: argparse.Namespace) -> int:
    boot()
    if args.words[:1] == ["migrate"] and connection.vendor == "sqlite":
        settings.DATA_DIR.mkdir(mode=0o700, parents=True, exist_ok=True)
    execute_from_command_line(["cyclescope manage", *args.words])
    return 0
