"""The index and its windows, from small hand-made traces."""

import random

import pytest

from scheduler_core.analysis.indexes import charts, cycles
from scheduler_core.analysis.indexes.builder import TimelineBuilder
from scheduler_core.analysis.indexes.index import decode
from scheduler_core.analysis.indexes.lanes import LaneFilter, lane_page, search
from scheduler_core.analysis.indexes.loans import borrowers, holdings, lenders
from scheduler_core.analysis.indexes.window import Window, extremes
from scheduler_core.cluster import Cluster
from scheduler_core.trace.frames import Balance, Change, Cycle, Entry, Fold, Frame, Quota, TreeNode
from scheduler_core.trace.history import History
from scheduler_core.trace.playhead import Playhead

GPU = "nvidia.com/gpu"
SLOT = f"h100:{GPU}"
WINDOW = Window(-1, 100, 1000)


def node(name, parent=None, nominal=0, weight=1, **limits):
    return TreeNode(name, parent, weight, (Quota("h100", GPU, nominal, nominal, **limits),))


TREE = (
    node("cohort/org", nominal=2),
    node("queue/a", "cohort/org", 8, lending_limit=5),
    node("queue/b", "cohort/org", 0, weight=0, borrowing_limit=6),
)


def change(workload, phase, reason="", by=""):
    return Change(workload, phase, reason, workload.partition("/")[0], by=by)


def start(*changes, tree=TREE, balances=()):
    return Frame(0, before=list(changes), tree=tree, balances_before=list(balances))


def cycle(number, at, *after, before=(), balances=()):
    entries = [Entry(item.workload, item.cluster_queue, "admitted") for item in after if item.phase == "running"]
    return Frame(at, list(before), Cycle(number, at, entries), list(after), balances=list(balances))


def build(*frames, cluster=None):
    builder = TimelineBuilder(cluster or Cluster())
    for frame in frames:
        builder.see(frame)
    return decode(builder.encode())


def lanes(timeline, window=WINDOW, **choice):
    return lane_page(timeline, window, LaneFilter(**choice), 0, 300)


def loop(through):
    """a/big evicts b/small in every odd cycle, and b/small is admitted in every even one."""
    frames = [start(change("a/big", "waiting", "Initial"), change("b/small", "running", "Initial"))]
    for number in (1, 3, 5):
        frames.append(cycle(number, number - 1, change("b/small", "evicting", "Preempted", by="a/big")))
        frames.append(cycle(number + 1, number, change("b/small", "running"), before=[change("b/small", "waiting")]))
    return build(*frames, Frame(5, fold=Fold(7, through, 2, 2, [])))


def test_a_preemption_shows_on_both_lanes_with_an_arrow_between_them():
    timeline = build(
        start(change("a/big", "waiting", "Initial"), change("b/small", "running", "Initial")),
        cycle(1, 0, change("b/small", "evicting", "Preempted", by="a/big")),
        cycle(2, 2, change("a/big", "running"), before=[change("b/small", "waiting", "Requeued")]),
    )

    page = lanes(timeline)

    assert [row.id for row in page.rows] == ["queue:a", "workload:a/big", "queue:b", "workload:b/small"]
    assert page.rows[1].marks == [(0, "preempting", 1, "Preempts small"), (2, "admitted", 2, "Admitted")]
    assert page.rows[3].spans == [(-1, 0, "running"), (0, 2, "evicting"), (2, None, "waiting")]
    assert page.rows[3].marks == [(0, "evicted", 1, "Preempted by big"), (2, "requeued", 2, "Back in its queue")]
    assert page.arrows == [{"at": 0, "from": 1, "to": 3}]


def test_lanes_where_something_happened_come_first():
    initial = [change("a/calm", "running", "Initial"), change("b/calm", "running", "Initial")]
    initial += [change("b/stuck", "waiting", "Initial"), change("b/won", "waiting", "Initial")]
    timeline = build(start(*initial), cycle(1, 0, change("b/won", "running")))

    assert [row.label for row in lanes(timeline).rows] == ["b", "won", "stuck", "calm", "a", "calm"]
    assert [row.label for row in lanes(timeline, show="waiting").rows] == ["b", "stuck"]
    assert [row.label for row in lanes(timeline, text="CALM", scope="queue/a").rows] == ["a", "calm"]


def test_a_large_replay_shows_a_few_lanes_of_each_queue_and_always_the_selected_one():
    timeline = build(start(*(change(f"{queue}/w{n:03}", "running", "Initial") for queue in "ab" for n in range(150))))

    page = lanes(timeline, selected="a/w099")

    assert [row.label for row in page.rows[6:10]] == ["w005", "w099", "143 more", "b"]
    assert page.selected == 7
    assert lanes(timeline, scope=page.rows[8].scope).total == 151


def test_a_folded_loop_is_drawn_as_the_loop_that_it_is():
    timeline = loop(through=30)

    evictions = [mark[2] for mark in lanes(timeline).rows[3].marks if mark[1] == "evicted"]

    assert evictions == list(range(1, 30, 2))
    assert cycles.cursor(timeline, 20) == cycles.Cursor(20, 19, 19, 21, 19, 21, "b/small")
    assert cycles.cursor(timeline, 31) is None


def test_a_loop_of_a_million_cycles_stays_small_and_is_still_counted():
    timeline = loop(through=1_000_000)

    small = lanes(timeline, Window(0, 1_000_000, 1000)).rows[3]

    assert small.spans[0] == (0, 999_999, "repeating")
    assert small.note.endswith("500,000")
    assert len(timeline.ticks) < 3000
    assert cycles.cursor(timeline, 777_777).at == 777_776
    assert cycles.cycle_near(timeline, 777_776.2) == 777_777


def test_stepping_skips_the_numbers_that_a_recording_lacks():
    frames = [cycle(48, 0, change("a/x", "running")), cycle(52, 0.5), cycle(60, 1, change("a/y", "running"))]
    timeline = build(start(), *frames, cluster=Cluster(history=History()))

    assert cycles.cursor(timeline, 52) == cycles.Cursor(52, 0.5, 48, 60, 48, 60, "")
    assert cycles.cursor(timeline, 48).previous is None
    assert cycles.cursor(timeline, 50) is None


def test_an_eviction_between_cycles_counts_for_the_next_one():
    timed_out = Frame(5, before=[change("a/x", "evicting", "PodsReadyTimeout")])

    timeline = build(start(change("a/x", "running", "Initial")), timed_out, cycle(1, 9))

    assert [(tick.cycle, tick.evicted) for tick in timeline.ticks] == [(1, 1)]
    assert lanes(timeline).rows[1].marks == [(5, "evicted", 1, "Evicted because its pods were not ready in time")]


def test_workloads_of_one_name_are_told_apart_by_namespace():
    timeline = build(start(*(change(key, "waiting", "Initial") for key in ("a/train", "b/train", "b/eval"))))

    assert [timeline.name_of(key) for key in timeline.lanes] == ["a/train", "b/train", "eval"]


def test_search_takes_a_jobs_name_or_its_workloads_and_puts_exact_names_first():
    keys = ["a/job-pretrain-0a1b2", "a/job-train-more-11111", "b/job-train-fffff"]
    timeline = build(start(*(change(key, "waiting", "Initial") for key in keys)))

    assert search(timeline, "Train") == keys[::-1]
    assert search(timeline, "0a1b2") == search(timeline, "a/pretrain") == keys[:1]


@pytest.mark.parametrize("seed", range(5))
def test_bucketing_keeps_every_extreme_and_the_last_value(seed):
    generator = random.Random(seed)
    times = sorted(generator.uniform(0, 100) for _ in range(5000))
    values = [generator.gauss(0, 1) for _ in times]

    kept, coarse = extremes(times, values, Window(20, 70, 100))

    inside = [index for index, time in enumerate(times) if 20 <= time <= 70]
    assert coarse
    assert len(kept) <= 80
    assert (kept[0], kept[-1]) == (inside[0] - 1, inside[-1])
    assert {min(inside, key=values.__getitem__), max(inside, key=values.__getitem__)} <= set(kept)


def test_an_infinite_share_is_drawn_above_every_finite_one():
    balances = [Balance("queue/a", (9,), (1,), 200.0, GPU), Balance("queue/b", (1,), (1,), "inf", GPU)]

    chart = charts.share_chart(build(start(), cycle(1, 3, balances=balances)), WINDOW)

    assert chart.infinity == 250
    assert [(line.name, line.x, line.y, line.text) for line in chart.series] == [
        ("a", [-1, 3], [0, 200], ["", GPU]),
        ("b (weight 0)", [-1, 3], [0, 250], ["", GPU]),
    ]


def test_usage_is_charted_against_quota_and_limits():
    timeline = build(start(balances=[Balance("queue/b", (4,), (4,), "inf", GPU)]))

    def levels(holder):
        return {line.name: line.y[-1] for line in charts.usage_chart(timeline, WINDOW, holder, SLOT).series}

    assert levels("queue/b") == {"In use": 4, "Nominal quota": 0, "With borrowing limit": 6}
    assert levels("queue/a") == {"In use": 0, "Nominal quota": 8, "Kept by lending limit": 3}
    assert levels("cohort/org")["Nominal quota"] == 10


def test_a_queue_offers_no_more_than_its_lending_limit():
    frame = start(balances=[Balance("queue/a", (1,), (0,), 0.0), Balance("queue/b", (4,), (4,), "inf", GPU)])
    playhead = Playhead()
    playhead.play(frame)

    (org,) = holdings(playhead, build(frame), SLOT)

    assert [(member.borrowed, member.spare) for member in org.members] == [(0, 5), (4, 0)]
    assert (org.nominal, org.spare) == (10, 3)
    assert (lenders([org]), borrowers([org])) == (["org", "a"], ["b"])


def test_cohorts_that_are_each_others_parent_still_show():
    tree = (node("cohort/x", "cohort/y"), node("cohort/y", "cohort/x"), node("queue/a", "cohort/x"))

    timeline = build(start(change("a/job", "waiting", "Initial"), tree=tree))

    assert [(row.label, row.note) for row in lanes(timeline).rows] == [("a", "in cohort y / x"), ("job", "")]


def test_quotas_that_mean_unlimited_can_be_summed_and_stored():
    tree = (node("cohort/org"), *(node(f"queue/{name}", "cohort/org", 2**63 - 1, borrowing_limit=5) for name in "abc"))

    assert build(start(tree=tree)).branches["cohort/org"].accounts[SLOT].nominal.values == [2**63 - 1]


def test_the_share_chart_tells_when_only_the_dominant_resource_changes():
    first, second = ([Balance("queue/a", (9,), (1,), 200.0, resource)] for resource in (GPU, "cpu"))

    chart = charts.share_chart(build(start(balances=first), cycle(1, 3, balances=second)), WINDOW, "queue/a")

    assert [(line.x, line.text) for line in chart.series] == [([-1, 3], [GPU, "cpu"])]


def test_an_index_of_another_format_is_not_trusted():
    builder = TimelineBuilder(Cluster())
    builder.timeline.format += 1

    assert decode(builder.encode()) is None
    assert decode(b"") is None


@pytest.mark.parametrize(("reveal", "asked", "given"), [(False, 0, 0), (True, 0, 46), (True, 45, 45)])
def test_a_lane_that_is_to_be_revealed_comes_with_its_neighbours(reveal, asked, given):
    timeline = build(start(*(change(f"a/job-{number:02}", "waiting", "Initial") for number in range(100))))

    page = lane_page(timeline, WINDOW, LaneFilter(selected="a/job-50", reveal=reveal), asked, 10)

    assert (page.selected, page.offset) == (51, given)
