import gzip
import io
import json
import tracemalloc

import pytest

from replay.storage import archive
from scheduler_core.intake import Refused
from tests.kit.runs import FIXTURES, busy, stuck


@pytest.fixture(scope="module")
def original(server):
    return server.upload(stuck(cycles=50), name='Outage "<b>"\\ é')


@pytest.fixture(scope="module")
def exported(server, original):
    return server.http.get(f"/api/replays/{original}/export").raise_for_status()


def edited(exported, edit):
    lines = [json.loads(line) for line in gzip.decompress(getattr(exported, "content", exported)).splitlines()]
    edit(lines)
    return "\n".join(json.dumps(line, separators=(",", ":")) for line in lines).encode()


def test_an_imported_replay_has_the_same_cycles_and_exports_the_same_file(server, original, exported):
    imported = server.upload(("any name", exported.content))

    assert exported.headers["Content-Disposition"] == 'attachment; filename="outage-b-e.cyclescope"'
    assert server.report(imported) == server.report(original)
    assert server.messages(imported) == server.messages(original)
    assert server.http.get(f"/api/replays/{imported}/export").content == exported.content
    assert server.http.get(f"/r/{imported}/cycles/45").is_success


def test_the_file_is_the_truth_even_if_this_engine_would_decide_otherwise(server, exported):
    def change_the_first_outcome(lines):
        next(frame for frame in lines[3:] if "cycle" in frame)["cycle"]["entries"][0]["outcome"] = "skipped"

    imported = server.upload(("unpacked", edited(exported, change_the_first_outcome)))

    assert server.messages(imported)[0]["cycles"][0]["outcomes"] == {"skipped": 1}


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda lines: lines[0].update(cyclescopeExport=99), "newer format"),
        (lambda lines: lines.pop(), "cut short"),
        (lambda lines: lines[2].pop("findings"), "damaged at the report"),
        (lambda lines: lines[4].update(at="noon"), "damaged at line 5"),
        (lambda lines: lines.extend(lines[3:]), "comes after the end"),
        (lambda lines: next(line for line in lines if "fold" in line)["fold"].update(period=0), "does not follow"),
        (lambda lines: lines.pop(3), "line 4: .* first frame is missing"),
        (lambda lines: lines[3].pop("tree"), "line 4: .* not in the quota tree"),
        (lambda lines: lines[3].update(start="yesterday"), "line 4: .* is not a time"),
        (lambda lines: lines[3].pop("before"), "line 4: no frame brings the workload"),
        (lambda lines: lines[1]["objects"][0].update(kind="P\x7fd"), r"kind cannot be 'P\\x7fd'"),
        (lambda lines: lines[4].update(at=1e18), "line 5: .* beyond the calendar"),
        (lambda lines: lines[4].update(applied=[7]), "line 5: .* event that the Scenario does not have"),
        (lambda lines: lines[3]["balances"][0]["used"].pop(), "line 4: .* does not match its quotas"),
        (lambda lines: lines.remove([line for line in lines if "cycle" in line][1]), "cycle 3 comes after cycle 1"),
    ],
)
def test_a_wrong_export_is_refused_with_the_cause(exported, edit, cause):
    with pytest.raises(Refused, match=f"outage.cyclescope: .*{cause}"):
        archive.read("outage.cyclescope", io.BytesIO(edited(exported, edit)))


@pytest.mark.parametrize(
    ("name", "edit"),
    [
        ("recorded-loop", lambda lines: lines[2]["recorded"].pop("start")),
        ("recorded-loop", lambda lines: lines[2]["recorded"]["agreement"].pop("compared")),
        ("recorded-loop", lambda lines: lines[1].pop("history")),
        ("argo-preferred-affinity", lambda lines: lines[4]["nodes"]["scan"].pop("chosen")),
        ("argo-preferred-affinity", lambda lines: [line.get("nodes", {}).pop("changes", 0) for line in lines]),
    ],
)
def test_a_recording_or_pods_that_do_not_add_up_are_refused(name, edit):
    damaged = edited((FIXTURES / "0.1.0" / f"{name}.cyclescope").read_bytes(), edit)

    with pytest.raises(Refused, match="the export is damaged at"):
        archive.read(name, io.BytesIO(damaged))


@pytest.mark.parametrize("filler", [b" ", b"\n", b"[1,"])
def test_an_export_that_unpacks_to_gigabytes_is_refused_without_being_held(filler):
    bomb = io.BytesIO(gzip.compress(b'{"cyclescopeExport":1}\n') + gzip.compress(filler * 10**7) * 210)
    tracemalloc.start()
    try:
        with pytest.raises(Refused, match="unpacks to more than 400 times"):
            archive.read("bomb", bomb)
        assert tracemalloc.get_traced_memory()[1] < 50_000_000
    finally:
        tracemalloc.stop()


def test_an_export_cut_or_corrupted_anywhere_is_refused(exported):
    data = exported.content
    for place in range(20, len(data), 37):
        for damaged in (data[:place], data[:place] + bytes([data[place] ^ 0x55]) + data[place + 1 :]):
            with pytest.raises(Refused):
                archive.read("outage.cyclescope", io.BytesIO(damaged))


def test_an_export_is_not_mixed_with_files_nor_passed_off_as_redacted(server, exported):
    file = ("files", ("outage.cyclescope", exported.content))

    assert "alone" in server.http.post("/api/replays", files=[file, ("files", busy())]).json()["error"]
    assert "cannot be redacted" in server.http.post("/api/replays", files=[file], data={"redact": "1"}).json()["error"]
