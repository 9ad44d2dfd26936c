import json
import subprocess
import sys

import msgspec
import pytest

from scheduler_core.analysis.recorded import CannotRewind, rewind, scene_of
from scheduler_core.analysis.run import replay
from scheduler_core.cluster import Cluster
from scheduler_core.objects.workloads import Workload
from tests.kit.logs import CAPTURES, PRETRAIN, RANKER, Log, Played, capture, dump, sample
from tests.kit.reading import read_files


def holders(cluster):
    """Who holds what, and since when."""
    return {
        workload.key: (
            [(each.flavors, each.count) for each in workload.status.admission.pod_set_assignments],
            next(each.last_transition_time for each in workload.status.conditions if each.type == "QuotaReserved"),
        )
        for workload in cluster.all(Workload)
        if workload.status.admission and not any(each.type == "Finished" for each in workload.status.conditions)
    }


def decisions(cluster):
    return [
        (entry.workload, entry.outcome, entry.targets) for cycle in replay(cluster).cycles for entry in cycle.entries
    ]


def cyclescope(*words):
    command = [sys.executable, "-c", "import sys, replay.cli; sys.exit(replay.cli.main())", "replay", *map(str, words)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@pytest.mark.parametrize(("name", "cycle"), [("classic-reclaim", "1"), ("topology", "7")])
def test_the_later_dump_rewound_replays_as_the_dump_that_was_taken_then(name, cycle):
    then = capture(name, "before")

    rewound = rewind(capture(name, "after", "kueue"), cycle)

    assert msgspec.json.decode(msgspec.json.encode(rewound), type=Cluster) == rewound
    assert rewound.history is None
    assert holders(rewound) == holders(then)
    assert decisions(rewound) == decisions(then)


def test_a_dump_alone_rewinds_by_its_conditions_and_says_what_is_lost():
    rewound = rewind(capture("classic-reclaim", "after"), "2026-12-25T05:19:20Z")

    assert holders(rewound) == holders(capture("classic-reclaim", "before"))
    assert "Any that were deleted before the dump are missing." in " ".join(map(str, rewound.reading.assumptions))


def test_arrivals_finishes_and_deletions_follow_as_they_did():
    log = Log().create("first").wait(1).admit("first").wait(9).create("second").create("third").wait(10)
    log.status("first", "finished", "admitted").admit("second").wait(10)
    log.status("third", "pending", message="Workload delete event").wait(20).status("second", "finished", "admitted")

    rewound = rewind(read_files(dump(1), bytes(log)), "2026-01-01T12:00:05Z")

    assert [workload.key for workload in rewound.all(Workload)] == ["team/first"]
    assert rewound.scenario.run_seconds == {"team/first": 15, "team/second": 30}
    assert [(event.at, event.apply.key) for event in rewound.scenario.events] == [(6, "team/second")]
    assert "Left out, since the dump lacks them and nothing tells their size: team/third." in map(
        str, rewound.reading.assumptions
    )
    assert replay(rewound).final.finished == ["team/first", "team/second"]


def test_the_events_of_a_given_scenario_keep_their_times():
    spec = {"start": "2026-01-01T12:01:00Z", "events": [{"at": 5, "finish": "team/job"}]}
    scenario = json.dumps({"apiVersion": "cyclescope/v1", "kind": "Scenario", "spec": spec}).encode()

    rewound = rewind(read_files(dump(1, job=0), scenario, bytes(Log().admit("job"))), "start")

    assert (rewound.scenario.start, rewound.scenario.events[0].at) == ("2026-01-01T12:00:00Z", 65)


def test_victims_take_as_long_to_stop_as_they_really_did():
    log = Log().admit("low").wait(5).preempt("high", "low").wait(30).status("low", "pending", "admitted").admit("high")

    assert rewind(read_files(dump(1, low=1, high=9), bytes(log)), "2").scenario.eviction_seconds == 30


def test_a_loop_that_was_ended_by_deleting_the_job_loops_again_in_its_scene():
    log = sample("fair-sharing-loop", "kueue")
    ended = {"ts": "2026-12-25T05:31:15Z", "msg": "Workload delete event", "workload": RANKER, "status": "admitted"}
    items = json.loads(sample("fair-sharing-loop", "after"))["items"]
    calm = [item for item in items if item["metadata"]["name"] not in RANKER.split("/")[1:]]
    cluster = read_files(json.dumps({"kind": "List", "items": calm}).encode(), log + json.dumps(ended).encode())
    loop = Played(cluster).findings[0]

    again = replay(scene_of(cluster, loop)).findings[0]

    assert (loop.kind, loop.facts.cause) == (again.kind, again.facts.cause) == ("preemption-loop", "fill-back")
    assert again.facts.endless


@pytest.mark.parametrize(
    ("files", "to", "message"),
    [
        (["kueue"], "1", "needs a dump"),
        (["after", "kueue"], "500", "No cycle 500 is recorded. The record runs from cycle 1 to 118."),
        (["after"], "1", "Give a time instead"),
        (["after", "kueue"], "yesterday", "'yesterday' is no moment"),
        (["after", "kueue"], "3h", "Nothing is known of the moment 3h: the input tells of 2026-12-25T05:1"),
    ],
)
def test_a_moment_that_cannot_be_reached_is_refused_with_the_cause(files, to, message):
    with pytest.raises(CannotRewind, match=message):
        rewind(capture("classic-reclaim", *files), to)


def test_the_later_dump_and_the_log_lead_to_the_loop_its_cause_and_a_proven_fix():
    folder = CAPTURES / "fair-sharing-loop"

    report = json.loads(cyclescope(folder / "after.json.gz", folder / "kueue.log.gz", "--suggest", "--json").stdout)

    [loop] = [finding for finding in report["findings"] if finding["kind"] == "preemption-loop"]
    assert (loop["source"], loop["workloads"]) == ("recorded", [PRETRAIN, RANKER])
    assert all(words in loop["summary"] for words in ("54 times", "research/sweep", "500", "600", "800", "for ever"))
    changed = json.dumps({"kind": "List", "items": loop["fixes"][0]["documents"]}).encode()
    cluster, fixed = capture("fair-sharing-loop", "after"), read_files(changed).objects
    kept = [item for item in cluster.objects if (item.kind, item.key) not in {(each.kind, each.key) for each in fixed}]
    assert replay(cluster).ending == "repeats"
    assert replay(Cluster(objects=(*kept, *fixed))).ending == "settled"


def test_the_command_line_rewinds():
    folder = CAPTURES / "classic-reclaim"
    files = folder / "after.json.gz", folder / "kueue.log.gz"

    report, refusal = (
        json.loads(cyclescope(*files, "--rewind", "1", "--json").stdout),
        cyclescope(*files, "--rewind", "0"),
    )

    assert "recorded" not in report
    assert [entry["outcome"] for entry in report["cycles"][0]["entries"]] == [
        "preempting",
        "skipped",
        "no-fit",
        "preempting",
    ]
    assert (refusal.returncode, "No cycle 0" in refusal.stderr) == (2, True)
