import pytest

from scheduler_core.analysis.experiments.edits import ApplyYaml, SetScenario
from scheduler_core.analysis.experiments.fixes.suggest import search_to_admit, suggest
from scheduler_core.analysis.experiments.forking import fork
from scheduler_core.analysis.experiments.upgrade import comparing, later
from scheduler_core.analysis.experiments.upgrade.causes import Causes
from scheduler_core.analysis.experiments.upgrade.document import upgrade_document
from scheduler_core.intake.writing import to_yaml
from scheduler_core.kueue.releases import Behaviour
from scheduler_core.kueue.versions import parse_version
from tests.kit.kueue import (
    FAIR,
    cluster,
    cohort,
    configuration,
    fair_sharing_loop,
    flavor,
    queue,
    report,
    running,
    workload,
)


def weightless(*more, release="v0.13.4"):
    """Before #6925, these two queues evict each other for ever."""
    queues = [queue(name, cohort="org", reclaim="Any", weight=0) for name in "ab"]
    jobs = running("b/one", 1), running("b/two", 1), workload("a/job", 3)
    return cluster(FAIR, cohort("org", 4), *queues, *jobs, *more, kueueVersion=release)


def selecting():
    """Before #12449 the job may use only `spot`, which has no quota."""
    job = workload("c/picky", 1, pod={"nodeSelector": {"pool": "spot"}})
    return queue("c", {"default": 1, "spot": 0}), flavor("spot", nodeLabels={"pool": "spot"}), job


def upgrade(given, to):
    return comparing.upgrade(given, parse_version(to))


def prs(difference):
    return [each.pr for each in difference.causes]


def test_each_difference_has_its_own_cause():
    found = upgrade(weightless(*selecting()), "v0.19.2")

    assert (found.own, found.to, found.first_difference.cycle) == ("v0.13.4", "v0.19.2", 1)
    assert [prs(each) for each in found.findings if each.kind == "preemption-loop"] == [[6925]]
    [picky] = [each for each in found.workloads if each.workload == "c/picky"]
    assert (picky.a.phase, picky.b.phase, prs(picky)) == ("waiting", "running", [12449])


def test_an_upgrade_that_changes_nothing_says_so():
    found = upgrade(cluster(queue("a", 1), workload("a/job", 1), kueueVersion="v0.15.0"), "main")

    assert (found.first_difference, found.workloads, found.findings) == (None, [], [])
    assert "changes no decision" in upgrade_document(found).headline


def test_a_downgrade_brings_the_loop_back():
    [loop] = [
        each for each in upgrade(weightless(release="v0.13.5"), "v0.13.4").findings if each.severity == "critical"
    ]

    assert (loop.status, [(each.name, each.is_on) for each in loop.causes]) == ("new", [("exact_shares", False)])


@pytest.mark.parametrize(
    ("differs", "causes"),
    [(lambda on: "b" in on, "b"), (lambda on: {"b", "d"} <= on, "bd"), (lambda on: bool({"b", "d"} & on), "b")],
)
def test_a_cause_may_be_one_behaviour_or_two_together_or_the_first_of_two(differs, causes):
    changed = {Behaviour(name, pr, ""): True for pr, name in enumerate("abcde", 1)}
    search = Causes(changed, lambda switched: {"it": differs(set(switched))}, {"it": False}, {"it": True})
    search.find()

    assert "".join(each.name for each in search.of("it")) == causes


def test_no_cause_is_named_past_the_budget(monkeypatch):
    monkeypatch.setattr(comparing, "BUDGET", 0)
    found = upgrade(weightless(), "main")

    assert (found.first_difference.causes, len(found.cautions)) == ([], 1)


@pytest.mark.parametrize(
    ("fields", "own", "to", "expected"),
    [
        ({"featureGates": {"LendingLimit": True}}, "v0.16.0", "v0.16.9", []),
        ({"featureGates": {"LendingLimit": True}}, "v0.16.0", "v0.17.0", [("LendingLimit", False)]),
        ({"featureGates": {"LendingLimit": False}}, "v0.16.0", "v0.17.0", [("LendingLimit", True)]),
        ({"featureGates": {"LendingLimit": True}}, "v0.16.0", "v0.19.0", [("LendingLimit", True)]),
        ({"queueVisibility": {"updateIntervalSeconds": 5}}, "v0.13.0", "v0.14.0", [("queueVisibility", False)]),
        (
            {"integrations": {"podOptions": {"podSelector": {}}}},
            "v0.14.8",
            "main",
            [("integrations.podOptions", False)],
        ),
        ({"integrations": {"podOptions": {"podSelector": {}}}}, "v0.15.0", "main", []),
        (
            {"resources": {"quotaCheckStrategy": "BlockUndeclared"}},
            "main",
            "v0.17.8",
            [("resources.quotaCheckStrategy", True)],
        ),
    ],
)
def test_dropped_gates_and_fields(fields, own, to, expected):
    found = upgrade(cluster(configuration(**fields), queue("a", 1), kueueVersion=own), to)

    assert [(each.name, each.stops_kueue) for each in found.dropped] == expected
    assert ("would not start" in upgrade_document(found).headline) == any(stops for _, stops in expected)


def loop_of(given):
    return later.with_later_releases(given, report(given)).findings[0]


def test_a_finding_names_the_release_and_the_pr_that_fix_it():
    found = loop_of(weightless(release="v0.13.0")).later_releases

    assert (found.verdict, found.fixed_in, found.prs) == ("fixed", "v0.13.5", [6925])
    assert found.summary.startswith("Fixed in v0.13.5, by #6925.")


@pytest.mark.parametrize("release", [None, "v0.15.0", "main"])
def test_a_loop_that_no_release_ends_is_still_there_in_main(release):
    assert loop_of(fair_sharing_loop(kueueVersion=release)).later_releases.summary.startswith("Still there in main")


def test_a_replay_that_is_too_big_gets_no_verdict(monkeypatch):
    monkeypatch.setattr(later, "ONE_REPLAY", 3)

    assert loop_of(weightless()).later_releases.verdict == "not-shown"


def test_an_upgrade_is_a_fix_whose_documents_end_the_loop():
    given = weightless()
    [fix] = [each for each in suggest(given, report(given)).findings[0].fixes if "Upgrade" in each.summary]

    assert fix.summary == "Upgrade Kueue from v0.13.4 to v0.13.5."
    assert report(fork(given, (ApplyYaml(to_yaml(fix.documents)),)).cluster).ending == "settled"


@pytest.mark.parametrize(("own", "offered"), [("v0.17.0", "v0.17.6"), ("v0.15.0", "v0.17.8"), ("v0.18.1", "v0.18.2")])
def test_an_upgrade_can_admit_a_workload(own, offered):
    fixes = search_to_admit(cluster(*selecting(), kueueVersion=own), "picky").run().fixes

    assert f"Upgrade Kueue from {own} to {offered}." in [each.summary for each in fixes]


@pytest.mark.parametrize(("release", "is_offered"), [("v0.17.8", False), ("v0.18.6", True)])
def test_a_fix_offers_only_gates_that_the_release_has(release, is_offered):
    given = fair_sharing_loop(kueueVersion=release)
    fixes = suggest(given, report(given)).findings[0].fixes

    assert any("PrioritizePreemptorWorkloads" in each.summary for each in fixes) == is_offered


@pytest.mark.parametrize(
    "edit", [SetScenario({"evictionSeconds": 9}), ApplyYaml("kind: Scenario\napiVersion: cyclescope/v1")]
)
def test_a_fork_keeps_the_release(edit):
    assert report(fork(weightless(), (edit,)).cluster).kueue.version == "v0.13.4"
