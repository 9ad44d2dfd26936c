"""`cyclescope manage`: Django's commands, for an installation with no `manage.py`."""

import argparse

from django.core.management import execute_from_command_line

from replay.cli.service import boot


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("words", nargs=argparse.REMAINDER, help="for example: migrate, or adduser NAME")


def run(args: argparse.Namespace) -> int:
    boot()
    execute_from_command_line(["cyclescope manage", *args.words])
    return 0
