import io
import json
import sys

import pytest

from replay.cli import main
from tests.kit.answers import CASES
from tests.kit.kueue import dump, queue, workload

LOOP = CASES["fair-sharing-loop"]["dump"]


@pytest.fixture
def command(tmp_path, capsys):
    def run(document, *flags):
        path = tmp_path / "dump.json"
        path.write_text(json.dumps(document))
        status = main(["replay", str(path), *flags])
        return status, *capsys.readouterr()

    return run


def test_the_summary_leads_with_the_loop_and_says_that_it_is_simulated(command):
    status, out, _ = command(LOOP)

    assert status == 0
    assert out.startswith("The simulated replay stops after 30 cycles")
    assert out.index("(preemption-loop,") < out.index("pretrain preempts ranker")


def test_suggest_prints_a_proven_fix(command):
    assert "Fix 1: " in command(LOOP, "--suggest")[1]


@pytest.mark.parametrize(("kind", "status"), [("preemption-loop", 1), ("stale-requests", 0)])
def test_fail_on_sets_the_exit_status_and_still_prints_the_report(command, kind, status):
    result, out, _ = command(LOOP, "--json", "--fail-on", kind)

    assert (result, json.loads(out)["format"]) == (status, 1)


def test_a_misspelt_kind_cannot_pass_for_a_clean_run(command, capsys):
    with pytest.raises(SystemExit, match="2"):
        command(LOOP, "--fail-on", "preemption-lop")

    assert "preemption-loop" in capsys.readouterr().err


def test_a_long_report_is_whole_json_and_the_cap_cuts_it(command):
    many = dump(queue("a", 500), [workload(f"a/job-{number}", 1) for number in range(250)])

    assert [cycle["cycle"] for cycle in json.loads(command(many, "--json")[1])["cycles"]] == list(range(1, 251))
    assert json.loads(command(many, "--json", "--cap", "7")[1])["ending"] == "cap"


def test_refused_input_exits_with_2_and_names_the_file(command):
    status, out, err = command(dump(queue("a", "lots")))

    assert (status, out) == (2, "")
    assert "dump.json" in err
    assert "lots" in err


def test_a_batch_goes_on_after_a_refused_line(monkeypatch, capsys):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"{oops\n" + json.dumps(LOOP).encode())))

    assert main(["replay", "--batch"]) == 0
    refused, replayed = map(json.loads, capsys.readouterr().out.splitlines())
    assert "line 1" in refused["error"]
    assert replayed["findings"][0]["kind"] == "preemption-loop"
