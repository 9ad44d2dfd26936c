"""How a recorded cluster stands, and the checks that watch it."""

import pytest

from replay.models import Blob, Job
from replay.storage import live
from replay.work import checks, jobs
from scheduler_core.analysis.live import telling
from scheduler_core.analysis.live.strip import strip
from scheduler_core.analysis.run import run
from tests.kit.histories import GPU, NOON, Window
from tests.kit.recording import checked, read_window, store_real_loop, store_window

pytestmark = pytest.mark.django_db

PREEMPTS = {"preemption": {"withinClusterQueue": "LowerPriority"}}
SHORT = f"couldn't assign flavors to pod set main: insufficient unused quota for {GPU} in flavor a, {{}} more needed"


def kinds(check):
    return [(each.kind, each.source) for each in check.findings]


def test_a_real_loop_is_found_and_every_decision_in_it_is_reproduced():
    cluster = store_real_loop()

    check = checked(cluster)

    assert ("preemption-loop", "recorded") in kinds(check)
    total, recorded = check.agreement, run(read_window(cluster)).report.recorded
    assert total.admissions.compared + total.preemptions.compared == recorded["agreement"]["compared"] > 50
    assert total.admissions.reproduced + total.preemptions.reproduced == recorded["agreement"]["reproduced"]
    # Kueue counts 54 itself. It wrote some of them twice.
    [victim] = live.search(cluster, "ranker", 5)
    assert (victim.admissions, victim.evictions) == (54, 54)
    assert sum(each.evictions for each in live.samples(cluster, cluster.since, cluster.until)) == sum(
        recorded["evictions"].values()
    )


def test_checks_that_overlap_count_each_decision_once_and_keep_one_job(settings):
    settings.CHECK_SECONDS = 100
    played = Window(until=2000, lab=4)
    for at in range(10, 1900, 49):
        played.start(at, f"lab/job-{at}").finish(at + 20, f"lab/job-{at}")
    played.start(1950, "lab/too-big", gpus=5)
    cluster = store_window(played)

    for until in (*range(150, 2000, 50), 2050):
        cluster.row.update(until=NOON + until)
        check = checked(cluster)

    assert cluster.checks == 20
    assert (check.agreement.admissions.compared, check.agreement.admissions.reproduced) == (40, 39)
    [miss] = check.agreement.misses
    assert (miss.job, miss.at // 1 - NOON, miss.recorded[:11]) == ("lab/too-big", 1950, "is admitted")
    assert Job.objects.count() == Blob.objects.filter(name__startswith="job/").count() == 1


def test_a_preemption_that_differs_only_in_its_reason_says_so():
    played = Window(lab=4, spec=PREEMPTS).start(1, "lab/a", gpus=4).create(5, "lab/b", priority=9)

    [miss] = checked(
        store_window(played.preempt(9, "lab/a", "lab/b", "reclamation within the cohort"))
    ).agreement.misses

    assert miss.recorded == "preempts lab/a (to reclaim lent quota)"
    assert miss.replayed.endswith("(by priority, within the queue)")


def test_a_check_that_fails_is_told_and_tried_again_later(monkeypatch):
    cluster = store_window(Window(lab=4).start(1, "lab/a"))
    with monkeypatch.context() as patch:
        patch.setattr(checks, "check", lambda *_: 1 / 0)
        checks.queue_due_checks()
        jobs.drain()
    assert "ZeroDivisionError" in checks.latest_failure(cluster)

    cluster.row.update(until=cluster.until + 500)
    assert checked(cluster).findings == []


@pytest.mark.parametrize(("passers", "priority", "is_found"), [(10, 0, True), (9, 0, False), (10, 1, False)])
def test_a_workload_starves_if_enough_from_behind_pass_it_though_they_are_long_deleted(passers, priority, is_found):
    played = Window(until=9000, lab=4).start(1, "lab/holds").create(2, "lab/big", gpus=4)
    for number in range(passers):
        played.start(at := 100 + 100 * number, "lab/small", priority=priority).delete(at + 50, "lab/small")

    check = checked(store_window(played))

    assert kinds(check) == [("starvation", "recorded")] * is_found
    if is_found:
        assert check.findings[0].summary.startswith("lab/big has waited 2 h 30 min, while at least 10 workloads")


def test_idle_quota_behind_a_blocked_head_is_found():
    played = Window(lab=4, spec={"queueingStrategy": "StrictFIFO"}).start(1, "lab/holds")
    played.create(2, "lab/big", gpus=4).create(3, "lab/small")

    assert kinds(checked(store_window(played))) == [("head-of-line-blocking", "simulated")]


def test_the_present_and_the_strip_have_the_waits_and_the_engines_shares():
    played = Window(until=600, spec={"cohortName": "all"}, a=4, b=12).start(5, "a/borrows", gpus=8)
    played.create(100, "b/brief", gpus=12).delete(103, "b/brief").create(200, "b/waits", gpus=12).quota(300, "a", 6)
    cluster = store_window(played)

    a, b = live.now(cluster).queues
    drawn = strip(live.samples(cluster, NOON, NOON + 600), NOON, NOON + 600)

    assert (a.running, a.used, a.nominal, a.share) == (1, {GPU: 8}, {GPU: 6}, round(2 / 18 * 1000, 1))
    assert (b.waiting, b.waiting_since, b.share) == (1, NOON + 200, 0)
    assert drawn.waiting[9:12] + drawn.waiting[19:22] == [0, 1, 0, 0, 1, 1]
    assert (drawn.longest_wait[10], drawn.longest_wait[-1]) == (3, 400)
    assert drawn.shares["a"][29:31] == [250, 111.1]


def test_a_story_tells_when_it_waited_why_and_who_preempted_it():
    played = Window(lab=4, spec=PREEMPTS).create(10, "lab/train", gpus=4)
    played.write(11, "lab/train", QuotaReserved="", message=SHORT.format(3))
    for short in (2, 1):  # A new message leaves the condition's time as it was.
        played.jobs["lab/train"]["status"]["conditions"][0]["message"] = SHORT.format(short)
        played.see(30 - short, played.jobs["lab/train"])
    played.admit(70, "lab/train").create(90, "lab/urgent", gpus=4, priority=9).preempt(100, "lab/train", "lab/urgent")
    cluster = store_window(played.delete(200, "lab/train").start(300, "lab/train"))

    again, story = live.search(cluster, "train", 5)

    assert [(line.at - NOON, line.text) for line in telling.lines(story)] == [
        (10, "It was submitted to LocalQueue main, with priority 0."),
        (
            11,
            "It waited. Its status says that it is 3 GPUs short in flavor a. "
            "Later it says that it is 1 GPU short in flavor a.",
        ),
        (70, "It was admitted to ClusterQueue lab, with 4 GPUs in flavor a, after 1 min."),
        (100, "It was preempted by lab/urgent, by priority, within the queue."),
        (102, "It waited."),
        (200, "It was deleted."),
    ]
    assert (telling.state_of(story), telling.state_of(again)) == ("deleted", "admitted")
    assert telling.lines(live.search(cluster, "urgent", 1)[0])[-1].text == "It preempted lab/train."


def test_a_long_story_keeps_its_ends_and_its_counts():
    played = Window(lab=4).create(1, "lab/victim").create(1, "lab/bully")
    for at in range(10, 900, 10):
        played.admit(at, "lab/victim").preempt(at + 3, "lab/victim", "lab/bully")

    [story] = live.search(store_window(played), "victim", 5)

    lines = telling.lines(story)
    assert telling.headline(story).startswith(
        "The record shows 89 admissions and 89 evictions. It was last preempted by"
    )
    assert (lines[0].at - NOON, lines[-1].at - NOON) == (1, 895)
    assert [line.text for line in lines if line.at is None] == ["257 more steps came here. A timeline shows them."]
