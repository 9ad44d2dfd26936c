import os
import pty
import select
import sys

from replay.cli.progress import progress_line
from replay.local.result import silent


def test_a_long_command_says_what_it_is_doing_on_a_terminal(monkeypatch):
    reader, writer = pty.openpty()
    monkeypatch.setenv("TERM", "xterm")
    shown = b""
    with os.fdopen(writer, "w") as terminal, os.fdopen(reader, "rb", 0) as screen:
        monkeypatch.setattr(sys, "stderr", terminal)
        with progress_line() as progress:
            progress("Reading [bold]dump")
            while b"dump" not in shown and select.select([screen], [], [], 30)[0]:
                shown += screen.read(4096)

    assert b"Reading [bold]dump" in shown


def test_a_pipe_gets_no_progress(capsys):
    with progress_line() as progress:
        assert progress is silent
