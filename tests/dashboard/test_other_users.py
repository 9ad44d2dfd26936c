"""With no login, the port and the files are closed to the machine's other users."""

import gzip
import os
import socket
import subprocess
import sys
from contextlib import closing, contextmanager
from http.client import HTTPConnection

import psutil  # noqa: F401 (It must be imported before a test pretends to be on macOS.)
import pytest
from websockets.exceptions import InvalidStatus

from dashboard.security import peers
from tests.kit.runs import FIXTURES, busy
from tests.kit.servers import Up

NOBODY = 65534
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")


def connect_as(user, host, port):
    """A socket belongs to whoever made it."""
    ours = os.geteuid()
    os.seteuid(user)
    try:
        return socket.create_connection((host, port))
    finally:
        os.seteuid(ours)


@contextmanager
def connection(listen_on, connect_to, user):
    try:
        listener = socket.create_server((listen_on, 0), family=socket.AF_INET6 if ":" in listen_on else socket.AF_INET)
        client = connect_as(user, connect_to, listener.getsockname()[1])
    except OSError:
        pytest.skip("this machine has no IPv6")
    with listener, client, listener.accept()[0] as accepted:
        yield client, (accepted.getpeername()[:2], accepted.getsockname()[:2])


ADDRESSES = pytest.mark.parametrize(
    "hosts", [("127.0.0.1", "127.0.0.1"), ("::1", "::1"), ("127.0.0.1", "::ffff:127.0.0.1")], ids=["4", "6", "4 in 6"]
)


@as_root
def test_another_user_gets_nothing_from_the_port(server):
    replay_id, port = server.upload(busy()), int(server.url.rpartition(":")[2])

    def status(method, path):
        with closing(HTTPConnection("127.0.0.1", port)) as client:
            client.sock = connect_as(NOBODY, "127.0.0.1", port)
            client.request(method, path)
            return client.getresponse().status

    for path in ("/", "/api/replays", f"/api/replays/{replay_id}/export", f"/r/{replay_id}", "/metrics"):
        assert status("GET", path) == status("POST", path) == status("DELETE", path) == 403
    with (
        connect_as(NOBODY, "127.0.0.1", port) as theirs,
        pytest.raises(InvalidStatus, match="403"),
        server.socket(replay_id, sock=theirs),
    ):
        pass
    assert status("GET", "/healthz") == 200
    assert server.messages(replay_id)[-1]["status"] == "done"


@as_root
@ADDRESSES
def test_a_user_is_let_into_their_own_server_and_no_other(hosts, monkeypatch):
    with connection(*hosts, NOBODY) as (_, ends):
        monkeypatch.setattr(os, "geteuid", lambda: NOBODY)
        assert peers.is_owner(*ends)
        monkeypatch.setattr(os, "geteuid", lambda: NOBODY - 1)
        assert not peers.is_owner(*ends)


@ADDRESSES
@pytest.mark.parametrize("platform", [sys.platform, "darwin"])
def test_a_client_that_has_closed_its_socket_is_nobodys(hosts, platform, monkeypatch):
    monkeypatch.setattr(peers.sys, "platform", platform)
    with connection(*hosts, os.geteuid()) as (client, ends):
        client.shutdown(socket.SHUT_WR)
        assert peers.is_owner(*ends)
        client.close()
        assert not peers.is_owner(*ends)


@as_root
def test_where_the_kernel_cannot_say_another_users_process_is_refused(monkeypatch):
    monkeypatch.setattr(peers.sys, "platform", "darwin")
    with (
        connection("127.0.0.1", "127.0.0.1", 0) as (client, ends),
        subprocess.Popen(["cat"], stdin=subprocess.PIPE, pass_fds=[client.fileno()], user=NOBODY),
    ):
        client.close()
        assert not peers.is_owner(*ends)
        monkeypatch.setattr(os, "geteuid", lambda: NOBODY)
        assert peers.is_owner(*ends)


def test_every_file_in_an_open_data_folder_is_private(tmp_path):
    tmp_path.chmod(0o755)
    old = gzip.decompress((FIXTURES / "0.1.0" / "cyclescope.sqlite3.gz").read_bytes())
    for name, content in (("cyclescope.sqlite3", old), ("lock", b""), ("notes.txt", b"not ours")):
        (tmp_path / name).write_bytes(content)
        (tmp_path / name).chmod(0o644)

    with Up(tmp_path) as server:
        server.upload(busy())
        modes = {path.name: path.stat().st_mode & 0o777 for path in tmp_path.iterdir()}

    assert modes.pop("notes.txt") == 0o644
    assert {"cyclescope.sqlite3-wal", "cyclescope.sqlite3-shm", "broker.sqlite3"} < set(modes)
    assert set(modes.values()) == {0o600}


def test_no_code_is_imported_from_the_folder_in_which_the_service_starts(tmp_path, monkeypatch):
    for name in ("scheduler_core", "sqlalchemy", "multiprocessing", "yaml", "uvicorn", "redis", "psutil", "gzip"):
        (tmp_path / f"{name}.py").write_text(f"open({str(tmp_path / 'imported')!r}, 'a').write(__name__)")
    monkeypatch.chdir(tmp_path)

    with Up(tmp_path / "data", [sys.executable, "-P", "-m", "replay.cli"]) as server:
        server.upload(busy())

    assert not (tmp_path / "imported").exists()
