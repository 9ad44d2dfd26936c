from scheduler_core.analysis.replayed import Replayed
from scheduler_core.clock.agenda import Agenda
from scheduler_core.clock.cap import IDLE_CYCLES, Cap
from scheduler_core.clock.step import frames
from scheduler_core.kueue.engine import Kueue
from scheduler_core.objects.scenario import Event
from scheduler_core.objects.workloads import REPLACED_ON_EVICTION
from scheduler_core.trace.frames import Fold, Options, Repeat
from tests.kit.kueue import (
    FAIR,
    admissions,
    cluster,
    cohort,
    configuration,
    fair_sharing_loop,
    queue,
    report,
    running,
    workload,
)


def repeats(cluster):
    return [frame.repeat for frame in frames(cluster) if frame.repeat]


def blocked_head(**scenario):
    return cluster(queue("a", 4, queueingStrategy="StrictFIFO"), running("a/old", 3), workload("a/big", 4), **scenario)


def test_a_replay_ends_when_nothing_more_can_happen():
    result = report(cluster(queue("a", 4), workload("a/one", 3), workload("a/two", 3, age=1)))

    assert (result.ending, result.final.running, result.final.waiting) == ("settled", ["a/one"], ["a/two"])


def test_a_loop_is_shown_three_times_and_then_ends_the_replay():
    loop = fair_sharing_loop(evictionSeconds=0, requeueSeconds=0)
    result = report(loop)

    assert repeats(loop) == [Repeat(1, 2, 2)]
    assert result.ending == "repeats"
    assert 6 <= len(result.cycles) <= 12


def test_a_head_that_is_blocked_for_two_days_folds_and_is_then_admitted():
    result = report(blocked_head(runSeconds={"a/old": 172_800}))

    assert [(item.through, item.period) for item in result.cycles if isinstance(item, Fold)] == [(172_800, 1)]
    assert len(result.cycles) < 10
    assert (result.cycles[-1].cycle, result.cycles[-1].at, result.final.running) == (172_801, 172_800, ["a/big"])


def test_a_head_that_is_blocked_for_ever_ends_the_replay_without_a_loop_finding():
    result = report(blocked_head())

    assert result.ending == "repeats"
    assert "preemption-loop" not in {finding.kind for finding in result.findings}


def test_a_loop_folds_up_to_the_event_that_ends_it():
    loop = fair_sharing_loop(events=[{"at": 5000, "finish": "research/sweep"}])
    result = report(loop)

    assert any(isinstance(item, Fold) for item in result.cycles)
    assert len(result.cycles) < 60
    assert result.final.running == ["research/pretrain"]


def test_a_loop_with_a_long_wait_inside_it_is_still_proven():
    loop = fair_sharing_loop(evictionSeconds=120)

    assert report(loop).ending == "repeats"
    assert repeats(loop)[-1].seconds == 121


def test_a_loop_with_a_long_wait_inside_it_folds_as_a_whole():
    result = report(fair_sharing_loop(evictionSeconds=30, maxCycles=10_000_000))

    assert len(result.cycles) < 100
    assert max((item.through - item.cycle, item.period) for item in result.cycles if isinstance(item, Fold))[1] == 31
    assert [finding.facts.proven for finding in result.findings if finding.kind == "preemption-loop"] == [True]


def test_the_cycles_in_such_a_fold_are_those_of_a_full_replay():
    loop = fair_sharing_loop(evictionSeconds=30, events=[{"at": 900, "finish": "research/sweep"}])
    folded = Replayed(loop, list(frames(loop)))
    full = [frame.cycle for frame in frames(loop, Options(full=True)) if frame.cycle]

    assert any(frame.fold and frame.fold.period == 31 for frame in folded.frames)
    assert folded.ending.cycles == len(full)
    for cycle in full[::13]:
        shown = folded.moment(cycle.cycle)[1].cycle
        assert (shown.at, shown.entries) == (cycle.at, cycle.entries)


def test_a_loop_that_starts_a_year_before_the_times_in_the_dump_folds_up_to_them():
    result = report(fair_sharing_loop(start="2025-01-01T00:00:00Z"))

    assert result.ending == "repeats"
    assert len(result.cycles) < 60
    assert 364 < result.cycles[-1].at / 86_400 < 366


def test_pods_that_never_come_up_repeat_once_the_backoff_stops_growing():
    config = configuration(waitForPodsReady={"timeout": "10s", "requeuingStrategy": {"backoffMaxSeconds": 240}})
    stuck = cluster(config, queue("a", 1), workload("a/stuck", 1), neverReady=["a/stuck"])

    assert [at for at, _ in admissions(stuck)][:5] == [0, 70, 200, 450, 700]
    assert report(stuck).ending == "repeats"


def test_a_loop_whose_victim_is_made_anew_each_time_is_proven():
    policies = {"cohort": "org", "reclaim": "Any", "within": "LowerPriority"}
    pod = running("product/ranker", 6, priority=1000)
    pod["metadata"]["annotations"] = {REPLACED_ON_EVICTION: "true"}
    others = [running("research/sweep", 3), workload("research/pretrain", 5, priority=1000)]
    queues = queue("research", 0, **policies) + queue("product", 0, **policies)

    assert report(cluster(FAIR, cohort("org", 10), queues, pod, others)).ending == "repeats"


def test_the_cap_stops_a_replay_and_says_so():
    jobs = [workload(f"a/job-{number}", 1) for number in range(9)]
    result = report(cluster(queue("a", 9), jobs, cycleCap=5))

    assert (result.ending, len(result.cycles)) == ("cap", 5)
    assert any("cap of 5 cycles" in line for line in result.assumptions)


def test_by_default_only_cycles_without_progress_count_towards_the_cap():
    backlog = cluster(queue("a", 1), workload("a/one", 1), workload("a/two", 1))
    kueue = Kueue(Agenda(backlog).objects, backlog.scenario, 0.0, Options())
    kueue.load(Agenda(backlog).workloads)
    cap = Cap(backlog.scenario, kueue.controller)

    def is_reached_after(cycles):
        for _ in range(cycles):
            cap.count(None)
        return cap.is_reached()

    assert not is_reached_after(IDLE_CYCLES)
    kueue.land(Event(at=0, finish="a/one"))
    assert not is_reached_after(IDLE_CYCLES)
    assert is_reached_after(2)
    assert "100,001 cycles in a row" in cap.assumption().text
