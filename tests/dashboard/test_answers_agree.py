"""The page and the terminal tell the same facts, and the right ones."""

import html
import re

import pytest

from dashboard.viewer.examples import EXAMPLES
from replay.local.replay import replay_cluster
from scheduler_core.analysis.run import run
from scheduler_core.analysis.summary import end_state
from scheduler_core.text.document import Counts
from tests.kit.kueue import cluster, queue, running, stamp, workload
from tests.kit.reading import item


def words_on(client, replay, panel):
    markup = client.get(f"/r/{replay.id}/{panel}").content.decode()
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup)).split())


def summed_up(source):
    document = end_state(source, run(source).timeline)
    [counts] = [block.counts for block in document.blocks if isinstance(block, Counts)]
    return counts, {row.name: row.note for each in document.sections[:1] for row in each.blocks[0].rows}


@pytest.mark.parametrize("name", ["flavors-and-misconfig", "recorded-loop"])
def test_the_summary_is_the_same(client, stored, name):
    source = EXAMPLES[name].cluster()
    document = replay_cluster(source, probes=False).document

    page = words_on(client, stored(source), "panels/summary")

    assert page.startswith(document.headline)
    assert " ".join(f"{label} {count:,}" for label, count in document.blocks[0].counts.items()) in page
    [waiting] = [section for section in document.sections if section.id == "waiting"]
    assert all(f"{row.name} {row.note}" in page for row in waiting.blocks[0].rows)


def test_a_workload_that_finished_before_the_dump_counts_as_finished(client, stored):
    finished = {"type": "Finished", "status": "True", "reason": "Succeeded", "lastTransitionTime": stamp(-5)}
    done = workload("a/done", 1) | {"status": {"conditions": [finished]}}
    source = cluster(queue("a", 4), done, workload("a/brief", 1), runSeconds={"a/brief": 5})
    result = replay_cluster(source)

    assert len(result.report["final"]["finished"]) == 2
    assert "0 running, 0 waiting, 2 finished" in str(result)
    assert "running 0 waiting 0 finished 2" in words_on(client, stored(source), "panels/summary")


def test_a_workload_that_awaits_a_check_is_neither_running_nor_without_quota():
    active = {"conditions": [{"type": "Active", "status": "True"}]}
    check = item("AdmissionCheck", "budget", spec={"controllerName": "example.com/budget"}, status=active)
    checked = queue("a", 4, admissionChecksStrategy={"admissionChecks": [{"name": "budget"}]})
    waits = [workload("a/job", 1), workload("a/next", 9)]

    counts, notes = summed_up(cluster(check, checked, *waits, checkSeconds=600, maxCycles=2))

    assert counts == {"running": 0, "awaiting checks": 1, "waiting": 1, "finished": 0, "evictions": 0}
    assert notes["job"] == "in a, holds quota, and waits for its admission checks"


def test_a_preempted_workload_is_not_called_untried():
    strict = queue("a", 4, within="LowerPriority", queueingStrategy="StrictFIFO")
    others = [workload("a/urgent", 4, priority=9), workload("a/big", 4, priority=5)]

    _, notes = summed_up(cluster(strict, running("a/old", 4), *others))

    assert notes["old"] == "in a, was evicted, and is not tried again"
