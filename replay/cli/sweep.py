"""`cyclescope sweep`: the sweeper, as a process of its own."""

import argparse

from replay.cli.service import boot, keep_pulse


def configure(parser: argparse.ArgumentParser) -> None:
    """The sweeper is configured by environment variables."""


def run(args: argparse.Namespace) -> int:
    boot()
    keep_pulse()
    from replay.work.sweeper import sweep_for_ever

    sweep_for_ever()
    return 0
