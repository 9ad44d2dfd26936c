"""What the commands that need Django have in common."""

import argparse
import fcntl
import os
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import django
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command
from django.db import Error, connection
from django.db.migrations.executor import MigrationExecutor

from replay.cli import health
from scheduler_core.intake import Refused


def add_data_option(parser: argparse.ArgumentParser) -> None:
    help_text = "where replays and recorded clusters are kept (default: ~/.local/share/cyclescope)"
    parser.add_argument("--data", metavar="DIR", help=help_text)


def boot(data: str | None = None) -> None:
    if data:
        os.environ["CYCLESCOPE_DATA"] = str(Path(data).expanduser().absolute())
    os.environ["DJANGO_SETTINGS_MODULE"] = "dashboard.settings"
    os.umask(0o077)  # What we store is for no other user of the machine.
    try:
        django.setup()
        _make_private()
    except ImproperlyConfigured as error:
        print(f"cyclescope: {error}", file=sys.stderr)
        raise SystemExit(2) from None


def open_store(data: str | None, must_exist: bool = False) -> None:
    """Boot, for a command that needs no running server. A team's database is left to `manage migrate`."""
    boot(data)
    try:
        if connection.vendor != "sqlite":
            executor = MigrationExecutor(connection)
            if executor.migration_plan(executor.loader.graph.leaf_nodes()):
                raise Refused("The database is not ready for this release. Run `cyclescope manage migrate`.")
        elif must_exist and not connection.settings_dict["NAME"].exists():
            raise Refused(f"Nothing is stored in {settings.DATA_DIR}. Name the recorder's folder with --data.")
        else:
            migrate()
    except (OSError, Error) as error:
        where = settings.DATA_DIR if connection.vendor == "sqlite" else "DATABASE_URL"
        raise Refused(f"The store at {where} cannot be opened: {str(error).strip()}") from None


def migrate() -> None:
    """One process of this machine at a time."""
    settings.DATA_DIR.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder = os.open(settings.DATA_DIR, os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        call_command("migrate", verbosity=0, skip_checks=True)
    finally:
        os.close(folder)


def _make_private() -> None:
    """Release 0.1.0 left its files readable. The folder keeps its mode, as it may hold other things."""
    try:
        for pattern in ("cyclescope.sqlite3*", "broker.sqlite3*", "lock"):
            for path in settings.DATA_DIR.glob(pattern):
                with suppress(FileNotFoundError):  # SQLite's side files come and go.
                    if path.is_file() and path.stat().st_mode & 0o077:
                        path.chmod(0o600)
    except OSError as error:
        raise ImproperlyConfigured(f"cannot make {error.filename} private: {error.strerror}.") from None


def keep_pulse() -> None:
    """For `cyclescope health`."""

    def beat_for_ever() -> None:
        while True:
            with suppress(Error):
                connection.ensure_connection()
                health.beat()
            connection.close()
            time.sleep(health.PULSE_SECONDS / 4)

    if settings.ACCOUNTS:
        threading.Thread(target=beat_for_ever, daemon=True).start()
