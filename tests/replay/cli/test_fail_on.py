"""`--fail-on` exits with 0 only where the replay rules the finding out."""

import io
import json
import sys

import pytest

from replay.cli import main
from scheduler_core.analysis.findings import blocking, probes
from tests.kit.answers import CASES
from tests.kit.kueue import configuration, dump, queue, running, workload
from tests.kit.reading import item

LOOP = CASES["fair-sharing-loop"]["dump"]
HEALTHY = dump(queue("a", 4), workload("a/one", 3), workload("a/two", 3))
POLICIES = {"cohort": "org", "reclaim": "Any"}
TIE = dump(
    queue("a", 4, **POLICIES),
    queue("b", 0, **POLICIES),
    queue("c", 0, **POLICIES),
    workload("b/x", 3),
    workload("c/x", 3),
)


@pytest.fixture
def check(tmp_path, capsys):
    def run(document, kind, *flags):
        path = tmp_path / "dump.json"
        path.write_text(json.dumps(document))
        return main(["replay", str(path), "--fail-on", kind, *flags]), capsys.readouterr().err

    return run


@pytest.mark.parametrize("kind", ["preemption-loop", "timing-dependent", "tie", "unschedulable-pods", "not-modelled"])
def test_a_healthy_cluster_passes(check, kind):
    assert check(HEALTHY, kind) == (0, "")


def test_a_replay_that_hit_the_cap_rules_nothing_out(check):
    status, said = check(LOOP, "preemption-loop", "--cap", "2")
    assert (status, "cap of 2 cycles" in said) == (3, True)


def test_what_is_not_modelled_leaves_the_question_open(check):
    gated = dump(configuration(featureGates={"NoSuchGate": True}), queue("a", 4), workload("a/one", 1))
    assert check(gated, "starvation")[0] == 3


def test_a_dump_without_its_queues_rules_nothing_out(check):
    assert check(dump(workload("a/one", 1)), "preemption-loop")[0] == 3


def test_a_skipped_probe_leaves_only_its_own_kinds_open(check, monkeypatch):
    monkeypatch.setattr(probes, "BUDGET", 3)
    assert (check(HEALTHY, "timing-dependent")[0], check(HEALTHY, "preemption-loop")[0]) == (3, 0)


def test_a_probe_that_cannot_compare_a_replay_that_was_cut_short_says_so(check):
    short = dump(queue("a", 4), workload("a/one", 3), workload("a/two", 3), workload("a/three", 2), maxCycles=2)
    assert (check(short, "timing-dependent")[0], check(short, "preemption-loop")[0]) == (3, 0)


def test_objects_that_do_not_matter_cost_the_probes_nothing(check, monkeypatch):
    monkeypatch.setattr(probes, "BUDGET", 20)
    finished = {"status": {"conditions": [{"type": "Finished", "status": "True"}]}}
    idle = [
        [item("Namespace", f"n{n}", api="v1"), item("Node", f"n{n}", api="v1"), workload(f"a/old{n}", 1) | finished]
        for n in range(30)
    ]
    crowded = TIE | {"items": TIE["items"] + dump(*idle, *(queue(f"q{n}", 1) for n in range(30)))["items"]}
    assert check(TIE, "tie")[0] == check(crowded, "tie")[0] == 1


def test_the_limit_on_workloads_behind_a_head_leaves_blocking_open(check, monkeypatch):
    line = [workload("a/head", 4, age=90), workload("a/next", 4, age=80), workload("a/small", 1)]
    strict = dump(queue("a", 4, queueingStrategy="StrictFIFO"), running("a/old", 2), *line)
    assert check(strict, "head-of-line-blocking")[0] == 1
    monkeypatch.setattr(blocking, "MOST_BEHIND", 1)
    assert check(strict, "head-of-line-blocking")[0] == 3


@pytest.mark.parametrize(
    ("lines", "kind", "status"),
    [
        ([HEALTHY], "preemption-loop", 0),
        (["oops", HEALTHY], "preemption-loop", 3),
        (["oops", LOOP, HEALTHY], "preemption-loop", 1),
        ([], "preemption-loop", 3),
        ([TIE], "tie", 1),
    ],
)
def test_a_batch_passes_only_if_every_line_does(monkeypatch, lines, kind, status):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO("\n".join(map(json.dumps, lines)).encode())))
    assert main(["replay", "--batch", "--fail-on", kind]) == status
