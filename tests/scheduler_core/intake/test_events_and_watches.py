import json

from tests.kit.logs import PRETRAIN, RANKER, Played, capture, play, sample


def preemptions(played):
    return sorted(decision[1:] for decision in played.decisions if decision[2] == "evicting")


def test_events_alone_tell_the_same_preemptions_and_the_same_end_as_the_log():
    events, log = Played(capture("classic-reclaim", "events")), Played(capture("classic-reclaim", "kueue"))

    assert preemptions(events) == preemptions(log)
    assert (events.evictions, events.final) == (log.evictions, log.final)
    assert {cycle.logged_as for cycle in events.cycles.values()} == {None}
    assert "Only a controller log tells the scheduler's cycles" in events.assumptions


def test_an_eviction_that_several_events_tell_of_counts_once():
    items = json.loads(sample("fair-sharing-loop", "events"))["items"]
    played = Played(capture("fair-sharing-loop", "events"))

    assert sum(item["reason"] == "Preempted" for item in items) > 60
    # The Events were saved one round later than the log.
    assert played.evictions == {RANKER: 55}
    assert [finding.kind for finding in played.findings] == ["preemption-loop"]


def test_events_beside_a_log_add_only_what_the_log_does_not_cover():
    both, log = (Played(capture("classic-reclaim", *files)) for files in (["events", "kueue"], ["kueue"]))

    assert both.decisions == log.decisions
    assert both.evictions == log.evictions
    assert both.story("vision/job-seg-train-e1521")[:2] == [("waiting", "Submitted"), ("running", "")]
    assert log.story("vision/job-seg-train-e1521")[0] == ("running", "Initial")


def test_the_newer_events_api_is_read_too():
    names = {"involvedObject": "regarding", "message": "note"}
    items = [
        {names.get(key, key): value for key, value in item.items()} | {"apiVersion": "events.k8s.io/v1"}
        for item in json.loads(sample("classic-reclaim", "events"))["items"]
    ]

    played = play(json.dumps({"kind": "List", "items": items}).encode())

    assert played.decisions == Played(capture("classic-reclaim", "events")).decisions


def test_a_watch_stream_tells_each_round_of_a_loop_although_its_times_are_whole_seconds():
    played = Played(capture("fair-sharing-loop", "watch"))

    round_of_the_loop = [("evicting", "Preempted"), ("waiting", "Requeued"), ("running", "")]
    story = [change for change in played.story(RANKER) if change[1] != "Pending"]
    assert story[:13] == [("running", "Initial"), *round_of_the_loop * 4]
    assert played.evictions == {RANKER: 54}
    assert set(preemptions(played)) == {(RANKER, "evicting", PRETRAIN, "InCohortFairSharing")}
    assert [finding.kind for finding in played.findings] == ["preemption-loop"]


def test_with_a_dump_the_decisions_in_events_are_compared_too():
    # No Event says where a workload was placed, so the engine's own placements stand in.
    agreement = Played(capture("topology", "before", "events")).agreement

    assert (agreement["compared"], agreement["reproduced"]) == (9, 9)
