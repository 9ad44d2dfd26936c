"""Where something that is not modelled can bear on a workload, there is no verdict on it."""

import json

import pytest

from replay.cli import main
from scheduler_core.analysis.experiments.fixes.search import QUICK_BUDGET
from scheduler_core.analysis.experiments.fixes.suggest import Remedies, suggest
from tests.kit.explanations import ask, lead
from tests.kit.kueue import cluster, dump, queue, report, running, workload
from tests.kit.reading import item

ACTIVE = {"conditions": [{"type": "Active", "status": "True"}]}
CHECK = item("AdmissionCheck", "fleet", spec={"controllerName": "kueue.x-k8s.io/multikueue"}, status=ACTIVE)
REMOTE = workload("remote/far", 4, age=99)
REMOTE["status"] = {
    "conditions": [{"type": "QuotaReserved", "status": "False", "message": "ClusterQueue remote is inactive"}]
}
ITEMS = [
    CHECK,
    *queue("remote", 0, cohort="org", admissionChecksStrategy={"admissionChecks": [{"name": "fleet"}]}),
    *queue("near", 4, cohort="org"),
    *queue("apart", 1),
    REMOTE,
    running("apart/old", 1),
    workload("apart/new", 1),
]
LATER = {"events": [{"at": 5, "apply": workload("near/owner", 4)}]}
SOURCE = cluster(*ITEMS, **LATER)


def test_the_headline_gives_the_reason_and_quotes_the_dump():
    told = ask(SOURCE, "far")

    assert told.state == "Not known"
    assert "MultiKueue" in lead(told)
    assert "In the dump it is pending: “ClusterQueue remote is inactive”" in lead(told)


def test_it_reaches_a_workload_through_the_quota_that_they_share_and_no_further():
    assert "bears on the quota of cohort org" in lead(ask(SOURCE, "owner"))
    assert ask(SOURCE, "new").state == "Pending"
    assert Remedies(SOURCE, "apart/new", QUICK_BUDGET).every().fixes


def test_findings_and_fixes_say_so_too():
    [starving] = [each for each in suggest(SOURCE, report(SOURCE)).findings if each.kind == "starvation"]
    remedies = Remedies(SOURCE, "near/owner", QUICK_BUDGET).every()

    assert (starving.title, starving.fixes) == ("Not known: near cannot reclaim its own quota", [])
    assert (remedies.fixes, "is not known" in remedies.note) == ([], True)


@pytest.mark.parametrize("kind", ["starvation", "preemption-loop"])
def test_a_check_is_not_settled_either_way(kind, tmp_path):
    (tmp_path / "dump.json").write_text(json.dumps(dump(*ITEMS, **LATER)))

    assert main(["replay", str(tmp_path / "dump.json"), "--fail-on", kind]) == 3
