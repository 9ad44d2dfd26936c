import pytest

from scheduler_core.analysis.findings import probes
from scheduler_core.analysis.run import replay
from tests.kit.findings import kinds
from tests.kit.kueue import FAIR, GPU, cluster, configuration, flavor, queue, running, workload


def found(*items, probes=False, **scenario):
    return replay(cluster(*items, **scenario), probes=probes).findings


def test_a_release_that_we_do_not_know_follows_the_nearest_and_says_so():
    [finding] = found(queue("a", 1), workload("a/job", 1), kueueVersion="v0.17.12")

    assert kinds([finding]) == [("not-modelled", "unknown-release")]
    assert "v0.17.12" in finding.summary
    assert "v0.17.8" in finding.summary


@pytest.mark.parametrize(
    ("gates", "release", "expected", "words"),
    [
        ({"PrioritizePreemptorWorkloads": True}, "v0.17.8", ("misconfiguration", "refused-gate"), "is v0.18.6"),
        ({"LendingLimit": False}, "v0.17.0", ("misconfiguration", "refused-gate"), "is v0.16.9"),
        ({"LendingLimit": False}, None, ("not-modelled", "unknown-gate"), "another release"),
    ],
)
def test_a_gate_that_the_release_lacks_or_locks(gates, release, expected, words):
    [finding] = found(configuration(featureGates=gates), queue("a", 1), kueueVersion=release)

    assert kinds([finding]) == [expected]
    assert words in finding.summary


@pytest.mark.parametrize(("release", "panics"), [("v0.17.8", [1]), ("v0.18.0", [])])
def test_fair_preemption_without_a_cohort_panics_before_its_fix(release, panics):
    jobs = running("a/low", 1), running("a/high", 1, priority=9), workload("a/job", 2, priority=5)
    findings = found(FAIR, queue("a", 2, within="LowerPriority"), *jobs, kueueVersion=release)

    assert [each.cycle for each in findings if each.kind == "panic"] == panics


@pytest.mark.parametrize(
    ("release", "pod", "topics"),
    [
        ("v0.17.6", {"resources": {"requests": {"cpu": 0}}}, ["pod_level_defaults"]),
        ("v0.17.7", {"resources": {"requests": {"cpu": 0}}}, []),
        ("v0.17.6", {}, []),
        ("v0.19.0", {"overhead": {"cpu": -1}}, ["negative_requests_are_zero"]),
    ],
)
def test_a_difference_that_is_not_followed_is_named_only_if_the_input_uses_it(release, pod, topics):
    findings = found(queue("a", 1), workload("a/job", 1, pod=pod), kueueVersion=release)

    assert [each.topic for each in findings if each.facts.cause == "release"] == topics


def test_equal_workloads_are_a_tie_where_the_heap_orders_them():
    items = queue("a", 1), workload("a/one", 1), workload("a/two", 1)

    assert kinds(found(*items, kueueVersion="v0.14.8", probes=True)) == [("tie", "map-order")]
    assert found(*items, kueueVersion="v0.17.0", probes=True) == []


def test_a_transformation_that_may_overwrite_a_request_is_a_tie():
    rules = configuration(resources={"transformations": [{"input": "cpu", "strategy": "Replace", "outputs": {GPU: 1}}]})
    pod = {"containers": [{"name": "main", "resources": {"requests": {"cpu": 1, GPU: 1}}}]}
    items = rules, queue("a", 2), workload("a/job", 1, pod=pod, age=99), workload("a/next", 1)

    assert kinds(found(*items, kueueVersion="v0.19.0", probes=True)) == [("tie", "map-order")]
    assert found(*items, kueueVersion="v0.19.1", probes=True) == []


def selecting_by_another_flavors_label(**gates):
    """Before #12449 the job may use only `spot`, which has no quota."""
    flavors = queue("a", {"default": 1, "spot": 0}), flavor("spot", nodeLabels={"pool": "spot"})
    return configuration(featureGates=gates), *flavors, workload("a/job", 1, pod={"nodeSelector": {"pool": "spot"}})


def test_an_assumed_release_is_a_finding_if_others_that_fit_the_input_end_differently():
    [finding] = found(*selecting_by_another_flavors_label(), probes=True)

    assert (finding.kind, finding.workloads) == ("release-dependent", ["a/job"])
    assert finding.facts.releases == ["v0.18.0", "v0.17.0", "v0.16.9", "v0.16.0", "v0.15.8", "v0.15.0"]
    assert "On v0.18.0, a/job would not end up running." in finding.summary


def test_no_other_release_is_tried_if_one_is_named_or_could_not_have_the_gates():
    assert found(*selecting_by_another_flavors_label(), probes=True, kueueVersion="v0.19.2") == []
    assert found(*selecting_by_another_flavors_label(PrioritizePreemptorWorkloads=False), probes=True) == []


def test_other_releases_get_only_what_is_left_of_the_budget(monkeypatch):
    monkeypatch.setattr(probes, "TOTAL_BUDGET", 10)
    report = replay(cluster(*selecting_by_another_flavors_label()), probes=True)

    assert "releases-not-probed" in [each.kind for each in report.assumed]
