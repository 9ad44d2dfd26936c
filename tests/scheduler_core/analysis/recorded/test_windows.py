import json

import pytest

from scheduler_core.analysis import recorded
from scheduler_core.analysis.run import run
from scheduler_core.intake import Refused
from scheduler_core.objects.queues import ClusterQueue
from scheduler_core.objects.workloads import Workload
from tests.kit.histories import Window, when
from tests.kit.logs import Log, Played, play
from tests.kit.reading import read_files


def quota_of(cluster):
    return cluster.all(ClusterQueue)[0].spec.resource_groups[0].flavors[0].resources[0].nominal_quota


def admissions(cluster):
    changes = ((frame.at, change) for frame in run(cluster).frames for change in frame.after)
    return {change.workload: at for at, change in changes if change.phase == "running"}


def raised():
    """`second` waits until the quota is raised."""
    window = Window(team=1).start(10, "team/first").create(20, "team/second")
    return window.quota(500, "team", 2).admit(500, "team/second")


def test_a_window_is_the_cluster_at_its_end():
    cluster = raised().delete(900, "team/first").read()

    assert [each.key for each in cluster.all(Workload)] == ["team/second"]
    assert (quota_of(cluster), cluster.scenario.start) == (2, when(1001))


def test_decisions_and_charts_follow_the_quota_of_their_time():
    played = Played(raised().quota(800, "team", 0).read(), detail=True)

    assert (played.agreement["compared"], played.agreement["reproduced"]) == (2, 2)
    quotas = [(frame.at, frame.tree[0].quotas[0].nominal) for frame in played.frames if frame.tree]
    assert quotas == [(0, 1), (500, 2), (800, 0)]
    assert [each.used for frame in played.frames for each in frame.balances_before + frame.balances][-1] == (2,)


def test_rewinding_brings_back_the_old_quota_and_edits_it_again():
    cluster = raised().read()

    rewound = recorded.rewind(cluster, when(5))

    assert (quota_of(rewound), quota_of(recorded.rewind(cluster, when(600)))) == (1, 2)
    assert admissions(rewound) == {"team/first": 5, "team/second": 496}


def test_a_deleted_queue_lends_nothing_from_then_on():
    window = Window(spec={"cohortName": "all"}, team=0, lender=2).start(10, "team/early")
    cluster = window.quota(100, "lender", 2, "DELETED").create(200, "team/late").read()

    assert [each.key for each in cluster.all(ClusterQueue)] == ["team"]
    assert list(admissions(recorded.rewind(cluster, "start"))) == ["team/early"]


def test_rewinding_follows_an_edited_priority():
    window = Window(team=1).start(1, "team/holder").create(10, "team/old").create(20, "team/young")
    window.jobs["team/young"]["spec"]["priority"] = 5
    cluster = window.write(50, "team/young").finish(100, "team/holder").admit(100, "team/young").read()

    rewound = recorded.rewind(cluster, when(30))

    assert [each.spec.priority for each in rewound.all(Workload) if each.key == "team/young"] == [0]
    assert list(admissions(rewound)) == ["team/young"]
    assert Played(cluster).agreement["reproduced"] == 2


@pytest.mark.parametrize("deletion_is_seen", [True, False])
def test_a_name_that_is_used_twice_is_two_workloads(deletion_is_seen):
    window = Window(team=4).start(10, "team/train", gpus=1)
    if deletion_is_seen:
        window.delete(100, "team/train")
    cluster = window.start(100, "team/train", gpus=4).read()

    played = Played(cluster)

    assert played.story("team/train~1") == [("waiting", "Submitted"), ("running", ""), ("deleted", "")]
    assert played.story("team/train") == [("waiting", "Submitted"), ("running", "")]
    assert list(admissions(recorded.rewind(cluster, "start"))) == ["team/train~1", "team/train"]


def test_a_log_tells_two_workloads_of_one_name_apart_by_their_times():
    log = Log().create("train").admit("train").wait(60).status("train", "admitted", message="Workload delete event")

    played = play(bytes(log.wait(1).create("train").admit("train")))

    assert [each[1] for each in played.decisions] == ["team/train~1", "team/train"]


def test_a_gap_is_told_and_an_eviction_in_it_is_inferred():
    window = Window(gaps=[(100, 400)], team=1).start(10, "team/victim").create(150, "team/urgent")
    window.preempt(200, "team/victim", "team/urgent", seen=False).admit(300, "team/victim", seen=False)

    played = Played(window.write(400, "team/victim").read())

    assert played.evictions == {"team/victim": 1}
    assert f"The recorder saw nothing from {when(100)} to {when(400)}" in played.assumptions


def test_plain_watches_of_several_kinds_are_put_in_order_by_their_resource_versions():
    lines = [{"type": each["type"], "object": each["object"]} for each in raised().lines]
    files = [[each for each in lines if (each["object"]["kind"] == "Workload") == side] for side in (True, False)]

    cluster = read_files(*("\n".join(map(json.dumps, file)) for file in [*files, files[0][:2]]))

    played = Played(cluster, detail=True)
    assert [(frame.at, frame.tree[0].quotas[0].nominal) for frame in played.frames if frame.tree] == [(0, 1), (490, 2)]
    assert (played.agreement["compared"], played.agreement["reproduced"]) == (2, 2)
    assert "undated-edits" in [each.kind for each in cluster.reading.assumptions]


def test_a_bad_time_is_refused():
    with pytest.raises(Refused, match="`at` must be a time"):
        read_files(bytes(raised()).replace(b'"at": "2026-01-01T12:08:20Z"', b'"at": "soon"'))
