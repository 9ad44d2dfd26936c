"""A status in the dump is never contradicted for want of an object, and a real disagreement is told."""

import pytest

from scheduler_core.analysis.explain import explain
from scheduler_core.analysis.run import run
from scheduler_core.analysis.summary import summary
from scheduler_core.text import terminal
from tests.kit.findings import kinds
from tests.kit.kueue import GPU, cluster_queue, flavor, kueue, local_queue, queue, running, stamp, workload
from tests.kit.reading import cluster_of

UNASSIGNED = "couldn't assign flavors to pod set main: "
SHORT = f"{UNASSIGNED}insufficient unused quota for {GPU} in flavor default, 2 more needed"
CLAIMS = {"resourceClaims": [{"name": "gpu", "resourceClaimTemplateName": "one-gpu"}]}
CHECKED = {"admissionChecksStrategy": {"admissionChecks": [{"name": "booking"}]}}
BOOKING = kueue("AdmissionCheck", "booking", {"controllerName": "kueue.x-k8s.io/provisioning-request"})
LEFT_OUT, DIFFERS = ("not-reproduced", "left-out"), ("not-reproduced", "status-differs")


def condition(kind, status, reason="", message="", age=30):
    return {"type": kind, "status": status, "reason": reason, "message": message, "lastTransitionTime": stamp(-age)}


def pending(message=SHORT, gpu=3, **settings):
    status = {"conditions": [condition("QuotaReserved", "False", "Pending", message)]}
    return workload("a/second", gpu, **settings) | {"status": status}


def active(item, status="True", reason="Ready"):
    return item | {"status": {"conditions": [condition("Active", status, reason)]}}


def replayed(*items, **scenario):
    return run(cluster_of(*items, **{"start": stamp(0), **scenario}))


def test_an_active_queue_runs_without_its_flavors_and_checks_and_they_are_asked_for():
    result = replayed(active(cluster_queue("a", 4, **CHECKED)), local_queue("a"), running("a/first", 3), pending())

    assert result.findings == []
    assert "only 1 available" in explain(result, "a/second").lead
    assert "kubectl get resourceflavors,admissionchecks" in " ".join(result.report.assumptions)


def test_a_stand_in_has_the_taint_that_a_status_names():
    tainted = pending(f"{UNASSIGNED}untolerated taint {{spot true NoSchedule <nil>}} in flavor default")
    result = replayed(active(cluster_queue("a", 4)), local_queue("a"), tainted)

    assert (result.report.final.waiting, kinds(result.findings)) == (["a/second"], [("misconfiguration", "never-fits")])


def test_a_local_queue_is_inferred_from_a_workload_that_it_admitted():
    result = replayed(
        flavor("default"), cluster_queue("a", 4), running("a/first", 3), pending(), runSeconds={"a/first": 5}
    )
    assert (result.findings, result.report.final.running) == ([], ["a/second"])


@pytest.mark.parametrize(
    ("items", "missing"),
    [
        ([flavor("default"), cluster_queue("a", 4), pending()], "LocalQueue/a/jobs"),
        ([flavor("default"), cluster_queue("b", 4), local_queue("a"), pending()], "ClusterQueue/a"),
        ([queue("a", 4), pending()], "ResourceFlavor/default"),
        (
            [
                flavor("default", topologyName="dc", nodeLabels={"a": "b"}),
                active(cluster_queue("a", 4)),
                local_queue("a"),
                pending(),
            ],
            "Topology/dc",
        ),
        ([flavor("default"), queue("a", 4), pending(pod=CLAIMS)], "ResourceClaimTemplate/a/one-gpu"),
        ([flavor("default"), queue("a", 4, namespaceSelector={"matchLabels": {"t": "a"}}), pending()], "Namespace/a"),
        ([flavor("default"), queue("a", 1, cohort="org"), pending()], "Cohort/org"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_missing_object_is_asked_for_and_the_status_leads(items, missing):
    result = replayed(*items)

    assert (kinds(result.findings), result.findings[0].facts.objects) == ([LEFT_OUT], [missing])
    assert "is 2 GPUs short in flavor default" in explain(result, "a/second").lead
    assert "exist" not in terminal.render(summary(result, result.report))


def test_an_absence_that_the_status_confirms_is_still_a_misconfiguration():
    result = replayed(flavor("default"), cluster_queue("a", 4), pending("LocalQueue jobs doesn't exist"))
    assert kinds(result.findings) == [("misconfiguration", "missing-reference")]


def test_admitting_what_kueue_turned_down_is_a_disagreement_unless_quota_was_freed():
    result = replayed(flavor("default"), queue("a", 4), pending())
    freed = replayed(flavor("default"), queue("a", 4), running("a/first", 3), pending(), runSeconds={"a/first": 0})

    assert (kinds(result.findings), freed.findings) == ([DIFFERS], [])
    assert explain(result, "a/second").lead.startswith("second is pending")


def test_a_refusal_that_no_absence_explains_stands_beside_the_disagreement():
    result = replayed(flavor("default"), queue("a", 1), pending())
    assert kinds(result.findings) == [("misconfiguration", "never-fits"), DIFFERS]


def test_a_queue_that_is_inactive_only_by_its_status_is_a_disagreement():
    [finding] = replayed(flavor("default"), active(cluster_queue("a", 4), "False", "FlavorNotFound")).findings
    assert "is not Active (FlavorNotFound)" in finding.summary


@pytest.mark.parametrize(
    ("state", "age", "severity", "words"),
    [
        ("Pending", 18_000, "warning", "is Pending"),
        ("Pending", 5, "note", "is Pending"),
        ("Retry", 5, "note", "a Retry"),
    ],
)
def test_a_check_that_has_not_passed_leads(state, age, severity, words):
    holder = running("a/first", 3, age=age)
    holder["status"]["conditions"].pop()
    holder["status"]["admissionChecks"] = [{"name": "booking", "state": state, "lastTransitionTime": stamp(-age)}]
    result = replayed(flavor("default"), BOOKING, queue("a", 4, **CHECKED), holder)

    assert [(each.kind, each.severity) for each in result.findings] == [("held", severity)]
    assert all(
        words in text and "booking" in text for text in (result.findings[0].summary, explain(result, "a/first").lead)
    )


def test_a_deactivation_is_told_with_kueues_reason():
    evicted = condition("Evicted", "True", "DeactivatedDueToRequeuingLimitExceeded")
    result = replayed(
        flavor("default"), queue("a", 4), workload("a/off", 1, active=False) | {"status": {"conditions": [evicted]}}
    )

    assert "its pods were not ready in time too often" in result.findings[0].summary
    assert "in a, is deactivated" in terminal.render(summary(result, result.report))


@pytest.mark.parametrize(("checks", "is_wrong"), [(CHECKED, False), ({}, True)])
def test_an_empty_pool_is_wrong_only_if_nothing_provisions_it(checks, is_wrong):
    topology = kueue("Topology", "dc", {"levels": [{"nodeLabel": "kubernetes.io/hostname"}]})
    pool = flavor("default", topologyName="dc", nodeLabels={"pool": "burst"})
    result = replayed(topology, pool, BOOKING, queue("a", 4, **checks), workload("a/job", 1))

    assert (("misconfiguration", "topology-labels") in kinds(result.findings)) == is_wrong
