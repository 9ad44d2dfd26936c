"""What each release stored and exported must open in this one. See `make_fixtures`."""

import gzip
import json

import pytest

from replay.cli import main
from tests.kit.runs import FIXTURES
from tests.kit.servers import Up

RELEASES = sorted(path.name for path in FIXTURES.iterdir())


@pytest.fixture(scope="module", params=RELEASES)
def release(request):
    return FIXTURES / request.param


@pytest.fixture(scope="module")
def upgraded(release, tmp_path_factory):
    data = tmp_path_factory.mktemp("upgraded")
    (data / "cyclescope.sqlite3").write_bytes(gzip.decompress((release / "cyclescope.sqlite3.gz").read_bytes()))
    with Up(data) as server:
        yield server


def assert_opens(server, replay_id, exported):
    _, _, report, *frames = map(json.loads, gzip.decompress(exported.read_bytes()).splitlines())
    items = [item for frame in frames if (item := frame.get("cycle") or frame.get("fold"))]
    sent = [summary["cycle"] for message in server.messages(replay_id) for summary in message.get("cycles", [])]

    assert server.report(replay_id) == report
    assert sent == [item["cycle"] for item in items]
    for route in ("panels/summary", "panels/input", "timeline/lanes", "timeline/shares"):
        server.http.get(f"/r/{replay_id}/{route}").raise_for_status()
    for item in [items[0], items[-1], *(item for item in items if "through" in item)]:
        number = item.get("through", item["cycle"])
        server.http.get(f"/r/{replay_id}/cycles/{number}").raise_for_status()
        inspector = server.http.get(f"/r/{replay_id}/panels/cycles/{number}").raise_for_status().text
        assert all(entry["workload"] in inspector for entry in item["entries"])


def test_a_stored_database_opens_with_its_links_intact(release, upgraded):
    ids = {replay["name"]: replay["id"] for replay in upgraded.http.get("/api/replays").json()["replays"]}
    exports = list(release.glob("*.cyclescope"))

    assert set(ids) == {path.stem for path in exports} != set()
    for path in exports:
        assert_opens(upgraded, ids[path.stem], path)


def test_exported_files_import_with_the_same_cycles(release, server):
    for path in release.glob("*.cyclescope"):
        assert_opens(server, server.upload(path), path)


def test_the_terminal_replays_the_input_of_an_export(release, capsys):
    assert main(["replay", str(release / "fair-sharing-loop.cyclescope"), "--fail-on", "preemption-loop"]) == 1
    assert "ranker is evicted over and over" in capsys.readouterr().out
