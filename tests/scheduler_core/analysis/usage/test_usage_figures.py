import csv
from io import StringIO
from random import Random

import pytest

from scheduler_core.analysis.forecast.present import frames_until
from scheduler_core.analysis.usage.document import usage_csv, usage_document
from scheduler_core.analysis.usage.figures import recorded_usage
from scheduler_core.analysis.usage.loans import LoanBook
from scheduler_core.analysis.usage.record import UsageRecord
from scheduler_core.analysis.usage.stays import simulated_stays
from scheduler_core.clock.agenda import start_of
from scheduler_core.clock.step import frames
from scheduler_core.intake import Refused
from scheduler_core.trace.frames import Options, Quota, TreeNode
from tests.kit import kueue
from tests.kit.histories import GPU, Window, when
from tests.kit.logs import capture
from tests.kit.reading import read_files

SHARED = {"cohortName": "all"}


def usage(cluster, first=None, last=None):
    record = UsageRecord(cluster)
    return recorded_usage(record, record.window(first, last))


def preempted():
    window = Window(spec=SHARED, ads=2, lab=4).start(100, "ads/big", gpus=5, priority=-1).create(300, "lab/own", 4, 7)
    window.preempt(300, "ads/big", by="lab/own").admit(302, "lab/own").finish(402, "lab/own").admit(410, "ads/big")
    return window.create(900, "lab/late", 4)


def test_waits_runs_and_losses_are_counted_for_each_queue():
    found = usage(preempted().read())
    ads, lab = found.queues["ads"], found.queues["lab"]

    assert (found.first, found.last) == (when(0), when(1000))
    assert (ads.workloads, ads.admissions, ads.evictions, ads.preempted_by) == (1, 2, 1, {"lab": 1})
    assert ads.held[GPU] == pytest.approx(5 * (202 + 590), abs=5)
    assert ads.lost[GPU] == pytest.approx(5 * 202, abs=5)
    assert (lab.workloads, lab.unstarted, lab.wait_p95) == (2, 1, 100)
    assert lab.wait_mean == pytest.approx((2 + 100) / 2, abs=0.5)
    assert ads.borrowed[GPU] == lab.lent[GPU] == pytest.approx(3 * (202 + 590), abs=5)


def test_the_other_groupings_share_out_the_same_work():
    found = usage(preempted().read())

    assert found.local_queues["ads/main"].held == found.priorities["-1"].held == found.queues["ads"].held
    assert list(found.priorities) == ["7", "0", "-1"]
    assert found.priorities["-1"].preempted_by == {"7": 1}
    assert found.cohorts["all"].held == found.total.held
    assert found.cohorts["all"].nominal == found.total.nominal == {GPU: 6000}


def test_two_windows_add_up_to_the_whole():
    cluster = preempted().read()
    whole, early, late = (usage(cluster, *ends).total for ends in ((), (None, when(250)), (when(250),)))

    assert (early.workloads, late.workloads, early.evictions, late.evictions) == (1, 2, 0, 1)
    for field in ("held", "lost", "borrowed", "nominal"):
        assert getattr(early, field)[GPU] + getattr(late, field)[GPU] == pytest.approx(
            getattr(whole, field)[GPU], abs=1
        )


def test_a_reused_name_counts_twice_and_an_edited_quota_as_it_was():
    window = Window(team=2).start(10, "team/train").finish(110, "team/train").delete(120, "team/train")
    team = usage(window.quota(400, "team", 8).start(500, "team/train", gpus=4).read()).queues["team"]

    assert (team.workloads, team.admissions) == (2, 2)
    assert team.held[GPU] == pytest.approx(100 + 4 * 500, abs=3)
    assert team.nominal[GPU] == 2 * 400 + 8 * 600


def test_a_workload_that_is_deleted_while_it_waits_waits_no_longer():
    assert usage(Window(team=0).create(10, "team/a").delete(70, "team/a").read()).total.wait_mean == 60


def test_the_charts_follow_holders_waiters_and_shares():
    lines = usage(preempted().read()).over_time
    at = {seconds: round(seconds / lines.step_seconds) for seconds in (50, 200, 350, 950)}

    assert [lines.held["queue/ads"][place] for place in at.values()] == [0, 5, 0, 5]
    assert [lines.waiting["cohort/all"][place] for place in at.values()] == [0, 0, 1, 1]
    assert [lines.shares["queue/ads"][place] for place in at.values()] == [0, 500, 0, 500]


def test_a_dump_says_what_it_has_lost_and_guesses_no_run():
    window = preempted()
    objects = [line["object"] for line in window.lines[:5]]
    found = usage(read_files({"kind": "List", "apiVersion": "v1", "items": [*objects, *window.jobs.values()]}))
    said = " ".join(found.limits)

    assert "A dump has lost the workloads that were deleted" in said
    assert found.queues["ads"].lost.get(GPU, 0) == 0
    assert found.queues["lab"].held[GPU] == 400


def test_a_gap_is_named_only_in_a_window_that_it_touches():
    cluster = Window(gaps=[(600, 700)], team=1).start(10, "team/a").read()

    assert "The recorder saw nothing" in usage(cluster).limits[0]
    assert usage(cluster, None, when(500)).limits == []


def test_a_real_log_gives_its_evictions():
    assert usage(capture("fair-sharing-loop", "after.json", "kueue.log")).total.evictions == 54


@pytest.mark.parametrize(
    ("first", "last", "cause"),
    [
        ("tuesday", None, "is no time"),
        (when(9), when(8), "ends before it begins"),
        ("2031-01-01", None, "lies outside"),
    ],
)
def test_a_bad_window_is_refused(first, last, cause):
    with pytest.raises(Refused, match=cause):
        usage(preempted().read(), first, last)


def test_a_span_counts_back_from_the_end():
    cluster = preempted().read()

    assert (usage(cluster, "5m").first, usage(cluster, "2d").first) == (when(700), when(0))


def test_an_input_with_no_past_is_refused():
    with pytest.raises(Refused, match="records no past"):
        usage(kueue.cluster(kueue.queue("team", 1)))


def test_names_stay_text_in_the_csv_and_a_priority_stays_a_number():
    window = preempted()
    for line in window.lines:
        if line["object"]["kind"] == "Workload" and line["object"]["metadata"]["namespace"] == "ads":
            line["object"].get("status", {}).get("admission", {})["clusterQueue"] = '=cmd|"x",y'
    found = usage(window.read())

    assert '\'=cmd|"x",y' in [row[0] for row in csv.reader(StringIO(usage_csv(found, "queue")))]
    assert usage_csv(found, "priority").splitlines()[-1].startswith("-1,")


def test_the_answer_opens_with_the_totals():
    assert usage_document(usage(preempted().read()), "queue").headline.startswith("3 workloads arrived, and waited 34")


def test_a_folded_loop_counts_as_if_every_cycle_were_played():
    cluster = kueue.fair_sharing_loop()
    start = start_of(cluster)
    every = frames(kueue.fair_sharing_loop(maxCycles=2000), Options(full=True))
    folded = list(frames_until(cluster, start + 1000))

    assert any(frame.fold for frame in folded)
    assert simulated_stays(folded, start, start + 1000) == simulated_stays(every, start, start + 1000)


@pytest.mark.parametrize("seed", range(20))
def test_what_is_borrowed_in_a_tree_is_lent_by_someone_within_their_limit(seed):
    chance = Random(seed)

    def node(name, parent):
        quota = Quota("f", GPU, chance.randint(0, 8) * name.startswith("queue"), 0, None, chance.choice([None, 2]))
        return TreeNode(name, parent, 1, (quota,))

    queues = [node(f"queue/{number}", f"cohort/{number % 2}") for number in range(5)]
    rich = TreeNode("queue/rich", "cohort/root", 1, (Quota("f", GPU, 100, 0),))
    book, held = LoanBook(), dict.fromkeys(range(5), 0)
    book.plant(
        0, [node("cohort/root", None), node("cohort/0", "cohort/root"), node("cohort/1", "cohort/root"), rich, *queues]
    )
    for at in range(100):
        queue, size = chance.randrange(5), chance.randint(0, 12)
        book.hold(at, str(queue), ("f", GPU), size - held[queue])
        held[queue] = size
    book.plant(100, ())
    own = [book.totals[each.id] for each in (rich, *queues)]

    assert sum(each.borrowed[GPU] for each in own) == pytest.approx(sum(each.lent[GPU] for each in own))
    for queue in queues:
        assert (
            book.totals[queue.id].lent[GPU] <= 100 * (queue.quotas[0].lending_limit or queue.quotas[0].nominal) + 1e-6
        )


def test_events_alone_claim_no_hours():
    document = usage_document(usage(capture("fair-sharing-loop", "events.json")), "queue")

    assert "admissions of unknown size" in document.headline
    assert "held" not in [section.id for section in document.sections]
