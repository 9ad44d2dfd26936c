"""The routes and the socket of a real `cyclescope up`, used as a script would."""

import gzip
import json
import re
import sqlite3
import subprocess
import zlib
from contextlib import closing

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus

from tests.kit.runs import busy, endless, restless, stuck
from tests.kit.servers import CYCLESCOPE, until


def numbers(messages):
    return [summary["cycle"] for message in messages for summary in message.get("cycles", [])]


def stored_bytes(server, replay_id):
    with closing(sqlite3.connect(server.data / "cyclescope.sqlite3")) as database:
        blobs = database.execute("SELECT data FROM replay_blob WHERE replay_id = ?", [replay_id]).fetchall()
        batches = database.execute("SELECT frames FROM replay_batch WHERE replay_id = ?", [replay_id]).fetchall()
    return b"".join(zlib.decompress(packed) for (packed,) in blobs + batches)


def count_replays(server):
    return len(server.http.get("/api/replays").json()["replays"])


@pytest.mark.parametrize("file", [busy(), stuck(cycles=50)], ids=["settling", "repeating"])
def test_the_report_is_the_one_that_the_command_prints(server, tmp_path, file):
    (path := tmp_path / file[0]).write_bytes(file[1])
    printed = subprocess.run([*CYCLESCOPE, "replay", "--json", file[0]], cwd=tmp_path, capture_output=True, check=True)

    assert server.report(server.upload(path)) == json.loads(printed.stdout)


def test_the_socket_sends_the_cycles_after_the_cursor_and_then_the_final_status(server):
    replay_id = server.upload(stuck(cycles=50))
    listed = [item["cycle"] for item in server.report(replay_id)["cycles"]]

    for after in (0, 2, listed[-1], 10**6):
        messages = server.messages(replay_id, after)
        assert numbers(messages) == [number for number in listed if number > after]
        assert [message["status"] for message in messages if "status" in message] == ["done"]
        assert messages[-1]["status"] == "done"


def test_a_socket_dropped_during_a_run_resumes_from_its_cursor(server):
    replay_id = server.upload(restless(cycles=5000), wait=False)
    seen, status = [], None
    while status != "done":
        with server.socket(replay_id, f"after={seen[-1] if seen else 0}") as socket:
            while not (message := json.loads(socket.recv())).get("cycles") and message["status"] != "done":
                assert message["status"] in ("queued", "running")
        seen += numbers([message])
        status = message.get("status")

    assert seen == [item["cycle"] for item in server.report(replay_id)["cycles"]]


def test_a_run_can_be_cancelled_and_keeps_its_cycles(server):
    replay_id = server.upload(endless(), wait=False)
    until(lambda: server.state(replay_id)["cycles"])
    state = server.http.post(f"/api/replays/{replay_id}/cancel").json()
    messages = server.messages(replay_id)

    assert state["status"] == messages[-1]["status"] == "cancelled"
    assert numbers(messages) == list(range(1, state["cycles"] + 1))
    assert server.http.get(f"/api/replays/{replay_id}/report").status_code == 409


def test_deleting_a_running_replay_closes_its_sockets_and_leaves_no_rows(server):
    replay_id = server.upload(endless(), wait=False)
    with server.socket(replay_id) as socket, pytest.raises(ConnectionClosed) as closed:
        while "cycles" not in json.loads(socket.recv()):
            pass
        assert server.http.delete(f"/api/replays/{replay_id}").status_code == 204
        while True:
            socket.recv()

    assert closed.value.rcvd.code == 4403
    assert server.http.get(f"/api/replays/{replay_id}").status_code == 404
    assert stored_bytes(server, replay_id) == b""


def test_pasted_text_and_a_gzipped_file_give_the_same_cycles(server):
    name, data = busy()
    pasted = server.upload(text=data.decode(), name="From the\nchat")
    packed = server.upload((f"{name}.gz", gzip.compress(data)))

    assert server.report(pasted)["cycles"] == server.report(packed)["cycles"]
    assert [server.state(pasted)["name"], server.state(packed)["name"]] == ["From the chat", "busy.json.gz"]


def test_secrets_never_reach_the_disk(server):
    dump = json.loads(busy()[1])
    workload = next(item for item in dump["items"] if item["kind"] == "Workload")
    workload["spec"]["podSets"][0]["template"]["spec"]["containers"][0]["env"] = [{"name": "A", "value": "hunter2"}]
    dump["items"].append({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a"}, "data": {"a": "hunter2"}})
    stored = stored_bytes(server, server.upload(("dump.json", json.dumps(dump).encode())))

    assert b"research/job-0" in stored
    assert b"hunter2" not in stored
    assert not [path for path in server.data.iterdir() if b"hunter2" in path.read_bytes()]


def test_the_redact_switch_stores_no_name_and_changes_no_decision(server):
    file = ("acme-production.json", busy()[1])
    plain, redacted = server.upload(file), server.upload(file, redact="1")
    stored = stored_bytes(server, redacted) + server.state(redacted)["name"].encode()

    assert b"research" not in stored
    assert b"acme" not in stored
    assert server.messages(redacted) == server.messages(plain)


@pytest.mark.parametrize(
    ("request_parts", "cause"),
    [
        ({}, "Nothing was sent"),
        ({"json": {"files": []}}, "Nothing was sent"),
        ({"data": {"text": " \n"}}, "Nothing was sent"),
        ({"data": {"text": "kind: [unclosed"}}, "pasted text"),
        ({"files": {"files": ("empty.yaml", b"")}}, "empty.yaml"),
        ({"files": {"files": ("photo.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR")}}, "photo.png"),
        ({"files": {"files": busy()}, "data": {"redact": "yes please"}}, "`redact` must be"),
        ({"files": [("files", (f"{n}.yaml", b"a")) for n in range(201)]}, "one archive"),
        ({"content": b"--x", "headers": {"Content-Type": "multipart/form-data"}}, "could not be read"),
    ],
)
def test_a_refused_upload_says_why_and_leaves_nothing(server, request_parts, cause):
    before = count_replays(server)
    response = server.http.post("/api/replays", **request_parts)

    assert response.is_client_error
    assert cause in response.json()["error"]
    assert count_replays(server) == before


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Host": "other.example"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "no-cors"},
    ],
)
def test_other_sites_and_host_names_are_refused(server, headers):
    assert server.http.get("/api/replays", headers=headers).status_code in (400, 403)
    assert server.http.post("/api/replays", files={"files": busy()}, headers=headers).status_code in (400, 403)


def test_a_link_from_another_site_opens(server):
    assert server.http.get("/", headers={"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "navigate"}).is_success


def test_the_socket_refuses_other_sites_and_what_it_cannot_serve(server):
    replay_id = server.upload(busy())
    handshake = {"Connection": "Upgrade", "Upgrade": "websocket", "Sec-WebSocket-Version": "13"}
    handshake["Sec-WebSocket-Key"] = "dGhlIHNhbXBsZSBub25jZQ=="

    def status(**headers):
        with server.http.stream("GET", f"/ws/replays/{replay_id}", headers=handshake | headers) as response:
            return response.status_code

    assert status(Origin=server.url) == 101
    assert status(Origin="https://other.example") == status(Host="other.example") == 403
    for wrong in [("nosuchreplay",), (replay_id, "after=x"), (f"{replay_id}/more",)]:
        with pytest.raises(InvalidStatus, match="403"):
            server.socket(*wrong).__enter__()


def test_pages_carry_the_policy_and_static_files_can_be_cached(server):
    home = server.http.get("/")
    logo = re.search(r"/static/\w+/logo.svg", home.text).group()

    assert home.headers["Content-Security-Policy"].startswith("default-src 'self';")
    assert "immutable" in server.http.get(logo).headers["Cache-Control"]
    assert "no-cache" in server.http.get("/static/00000000/logo.svg").raise_for_status().headers["Cache-Control"]
    for name in ("%2e%2e/manage.py", "js", "a%00b"):
        assert server.http.get(f"/static/{name}").is_client_error


def test_metrics_count_replays_and_requests(server):
    server.upload(busy())
    samples = dict(line.rsplit(" ", 1) for line in server.http.get("/metrics").text.splitlines() if line[0] != "#")

    assert float(samples['cyclescope_replays{status="done"}']) >= 1
    assert float(samples['cyclescope_request_seconds_count{method="POST",route="/api/replays",status="202"}']) >= 1
