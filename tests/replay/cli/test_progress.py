import json
import os
import pty
import select
import sys

import cyclescope
from replay.cli.progress import progress_line
from scheduler_core.text.progress import silent
from tests.kit.files import ITEMS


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


def test_reading_tells_how_far_it_has_come(tmp_path):
    namespaces = [{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": f"n{n}"}} for n in range(1000)]
    (tmp_path / "dump.json").write_text(json.dumps([*ITEMS, *namespaces]))
    said = []

    cyclescope.replay(tmp_path / "dump.json", progress=said.append)

    assert said[:3] == ["Reading", "Reading: 500 objects so far", "Reading: 1,000 objects so far"]
