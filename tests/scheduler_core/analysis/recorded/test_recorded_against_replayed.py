import json

import pytest
from msgspec.structs import replace

from scheduler_core.analysis.recorded.summary import record_sections
from scheduler_core.analysis.recorded.verify import comparison
from scheduler_core.analysis.recorded.verify.shares import shares_at
from scheduler_core.analysis.run import run
from scheduler_core.objects.configuration import Configuration
from scheduler_core.text.links import plain
from scheduler_core.trace.playhead import Playhead
from tests.kit.logs import Log, Played, at_default_verbosity, capture, dump, play, sample
from tests.kit.reading import read_files

DECISIONS = {
    "classic-reclaim": 12,
    "dra": 10,
    "fair-sharing-loop": 116,
    "fair-sharing-small": 9,
    "fair-sharing-tree": 44,
    "flavors-and-misconfig": 9,
    "topology": 9,
}


def verdicts(played):
    return [(each["cycle"], each["workload"], each["verdict"]) for each in played.agreement["differences"]]


@pytest.mark.parametrize("name", DECISIONS)
def test_every_decision_is_reproduced_from_a_later_dump_and_a_default_log(name):
    agreement = play(sample(name, "after"), at_default_verbosity(sample(name, "kueue"))).agreement

    assert (agreement["compared"], agreement["reproduced"]) == (DECISIONS[name], DECISIONS[name])
    assert (agreement["differences"], agreement["leftOut"]) == ([], 0)


@pytest.mark.parametrize("name", ["classic-reclaim", "topology"])
def test_an_earlier_dump_gives_the_same_agreement_and_shares(name):
    before, after = (Played(capture(name, when, "kueue")) for when in ("before", "after"))

    assert before.agreement == after.agreement
    assert before.cycles == after.cycles


def test_our_shares_equal_every_one_that_kueue_logged():
    cluster, playhead, checks = capture("fair-sharing-small", "after", "kueue"), Playhead(), []
    for frame in Played(cluster, full=True).frames:
        playhead.enter(frame)
        checks += shares_at(cluster, playhead, frame.cycle) if frame.cycle else []
        playhead.leave(frame)

    assert len(checks) > 200
    assert [check for check in checks if not check.is_equal] == []
    assert {value for check in checks for value in check.logged} >= {0, 100, 300, 400, 600}


@pytest.mark.parametrize("verbosity", [bytes, at_default_verbosity])
def test_a_new_leader_that_had_not_loaded_its_cohorts_disagrees_and_the_cause_is_named(verbosity):
    played = play(sample("failover-race", "after"), verbosity(sample("failover-race", "kueue")))

    assert {(cycle, verdict) for cycle, _, verdict in verdicts(played)} == {
        (1, "differs"),
        (5, "differs"),
        (6, "differs"),
    }
    [finding] = played.findings
    assert (finding.kind, finding.cycle) == ("not-reproduced", 1)
    assert "at /product/search, and the dump has it at /acme/product/search" in finding.summary
    assert "Without the Cohort objects, the engine decides as Kueue did" in finding.summary


def test_the_wrong_configuration_is_not_explained_away_as_a_race():
    cluster = capture("fair-sharing-loop", "after", "kueue")
    objects = tuple(item for item in cluster.objects if not isinstance(item, Configuration))

    agreement = Played(replace(cluster, objects=objects)).agreement

    assert agreement["raced"] == 0
    assert agreement["compared"] - agreement["reproduced"] >= 54


def test_a_wrong_victim_is_a_disagreement_with_both_sides():
    log = Log().admit("low").wait(5).admit("middle").wait(5).preempt("high", "middle")

    played = play(dump(2, low=1, middle=5, high=9), bytes(log))

    [difference] = played.agreement["differences"]
    assert (difference["verdict"], played.agreement["reproduced"], played.agreement["compared"]) == ("differs", 2, 3)
    assert (list(difference["recorded"]["targets"]), list(difference["replayed"]["targets"])) == (
        ["team/middle"],
        ["team/low"],
    )


@pytest.mark.parametrize(("delay", "verdict"), [(0, "race"), (5, "differs")])
def test_quota_that_is_freed_just_as_the_cycle_begins_is_a_race(delay, verdict):
    log = Log().admit("first").wait(5).admit("second").wait(delay).status("first", "finished", "admitted")

    played = play(dump(1, first=0, second=0), bytes(log))

    assert verdicts(played) == [(2, "team/second", verdict)]
    assert played.agreement["raced"] == (verdict == "race")


def test_a_finish_that_the_scheduler_had_not_seen_yet_is_a_race_and_the_summary_says_so():
    log = (
        Log()
        .admit("low")
        .wait(2)
        .admit("middle")
        .wait(5)
        .status("middle", "finished", "admitted")
        .preempt("high", "low")
    )

    replayed = run(read_files(dump(2, low=1, middle=5, high=9), bytes(log)))

    [section] = record_sections(replayed.report.recorded, replayed.timeline)
    assert section.blocks[1].text == (
        "3 of 3 decisions reproduced, of which 1 hinges on a race or tie that the record does not show."
    )
    assert list(map(plain, section.blocks[2].items)) == [
        "Cycle 3, high (hinges on a race or tie): The eviction or end of team/middle was moments old, "
        "and had not reached the scheduler's cache."
    ]


@pytest.mark.parametrize(("was_tried", "verdict"), [(True, "race"), (False, "differs")])
def test_a_flavor_scan_can_resume_only_for_a_head_that_was_tried_before(was_tried, verdict):
    log = Log().head("job").requeue("FailedAfterNomination") if was_tried else Log().create("job")
    log.admit("other").admit("job", flavor="b")

    assert verdicts(play(dump(2, flavors="ab", job=0, other=0), bytes(log))) == [(log.number, "team/job", verdict)]


def test_a_deleted_workload_is_rebuilt_from_its_logged_admission():
    log = Log().create("gone").admit("gone").wait(5).preempt("high", "gone").wait(5)
    log.status("gone", "admitted", message="Workload delete event").wait(1).admit("high")

    played = play(dump(1, high=9), bytes(log))

    assert (played.agreement["compared"], played.agreement["reproduced"]) == (3, 3)
    assert "Rebuilt from their logged admissions, since the dump lacks them: team/gone." in played.assumptions


def test_a_dump_restored_from_a_backup_is_compared_although_its_objects_are_younger_than_the_log():
    restored = dump(1, job=0).replace(b"2026-01-01T11", b"2026-02-01T11")

    assert play(restored, bytes(Log().admit("job"))).agreement["reproduced"] == 1


def test_a_queue_that_was_stopped_later_was_not_stopped_then():
    items = json.loads(dump(1, job=0))["items"]
    items[1]["spec"]["stopPolicy"] = "Hold"
    stopped = {"type": "Active", "status": "False", "reason": "Stopped", "lastTransitionTime": "2026-01-01T13:00:00Z"}
    items[1]["status"] = {"conditions": [stopped]}

    played = play(json.dumps({"kind": "List", "items": items}).encode(), bytes(Log().admit("job")))

    assert (played.agreement["compared"], played.agreement["differences"]) == (1, [])


def test_decisions_past_the_budget_are_counted_as_left_out(monkeypatch):
    monkeypatch.setattr(comparison, "BUDGET", 500)

    played = Played(capture("fair-sharing-loop", "after", "kueue"))

    assert 0 < played.agreement["compared"] == 116 - played.agreement["leftOut"] < 116
    assert "the record is too long to compare to its end" in played.assumptions


def test_a_flavor_scan_is_carried_from_the_cycle_that_left_it():
    queues = json.loads(dump(1, flavors="ab", job=0, rival=5))["items"]
    pool, main, local, _, rival = [json.loads(json.dumps(item)) for item in [queues[2], *queues[2:]]]
    main["spec"]["resourceGroups"][0]["flavors"][0]["resources"][0]["nominalQuota"] = 0
    pool["metadata"]["name"] = local["metadata"]["name"] = local["spec"]["clusterQueue"] = rival["spec"][
        "queueName"
    ] = "pool"
    items = [*queues[:2], pool, main, local, queues[3], queues[4], rival]
    # `job` stops its scan at a, where it could borrow, and loses that GPU to its owner. Then the GPU is freed.
    log = Log().head("rival", "pool", heads=2).assume("rival").attempt("job").requeue("FailedAfterNomination")
    log.wait(2).status("rival", "finished", "admitted").wait(2).admit("job", flavor="b")

    played = play(json.dumps({"kind": "List", "items": items}).encode(), bytes(log))

    assert (played.agreement["compared"], played.agreement["differences"]) == (2, [])
    assert played.cycles[2].entries[0].memory.resume == ({"gpu": 1},)


def test_a_reservation_just_before_the_log_began_keeps_its_flavor():
    items = json.loads(dump(1, flavors="ab", old=0, new=0))["items"]
    held = {"name": "main", "count": 1, "flavors": {"gpu": "b"}, "resourceUsage": {"gpu": 1}}
    reserved = {"type": "QuotaReserved", "status": "True", "lastTransitionTime": "2026-01-01T11:59:59Z"}
    items[4]["status"] = {"admission": {"clusterQueue": "main", "podSetAssignments": [held]}, "conditions": [reserved]}

    played = play(
        json.dumps({"kind": "List", "items": items}).encode(), bytes(Log().status("old", "admitted").admit("new"))
    )

    assert (played.agreement["compared"], played.agreement["differences"]) == (1, [])
    assert played.frames[0].before[1].pod_sets[0].flavors == {"gpu": "b"}


def test_a_gap_between_an_earlier_dump_and_the_log_is_given_as_the_cause():
    played = play(dump(1, flavors="ab", job=0), bytes(Log(cycle=50).admit("job", flavor="b")))

    assert "nothing tells what Kueue did in between" in played.agreement["differences"][0]["cause"]


def test_a_cycle_that_the_log_ends_in_is_shown_but_not_compared():
    log = Log().admit("low").wait(2).preempt("high", "low")
    del log.lines[-1]

    played = play(dump(1, low=1, high=9), bytes(log))

    assert played.cycles[2].entries[0].targets == {"team/low": "InClusterQueue"}
    assert (played.agreement["compared"], played.agreement["leftOut"]) == (1, 1)
