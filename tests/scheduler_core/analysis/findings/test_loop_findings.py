import msgspec
from msgspec.structs import replace

from scheduler_core.analysis.findings import detect, same_problem
from scheduler_core.analysis.replayed import Replayed
from scheduler_core.clock.step import frames
from tests.kit.findings import fill_back_loop, findings_of, kinds
from tests.kit.kueue import GPU, configuration, queue, written
from tests.kit.reading import cluster_of

LOOP = ("preemption-loop", "fill-back")
ILLEGAL = ("illegal-preemption", "fill-back")
PREEMPTS = {"withinClusterQueue": "LowerPriority"}


def test_a_healthy_cluster_with_a_preemption_and_a_wait_has_no_findings():
    jobs = written("a/low", 4), written("a/high", 4, priority=9), written("a/next", 4)

    assert findings_of(queue("a", 4, preemption=PREEMPTS), *jobs, probes=True) == []


def test_a_loop_names_who_the_period_the_loss_and_the_cause():
    loop, illegal = findings_of(fill_back_loop(), evictionSeconds=0, requeueSeconds=0, probes=True)

    assert kinds([loop, illegal]) == [LOOP, ILLEGAL]
    assert (loop.cycle, loop.severity) == (3, "critical")
    assert loop.summary.startswith("research/pretrain evicts product/ranker every 2 cycles (2 s), for ever.")
    assert loop.facts.work_lost == {GPU: 6 * (loop.facts.evictions - 1)}
    assert illegal.workloads == ["research/pretrain", "product/ranker", "research/sweep"]
    assert [
        msgspec.to_builtins(illegal.facts)[each] for each in ("preemptorShare", "comparedShare", "victimShare")
    ] == [800, 500, 600]


def test_the_strategy_that_prevents_the_eviction_leaves_no_finding():
    assert findings_of(fill_back_loop(fairSharing={"preemptionStrategies": ["LessThanOrEqualToFinalShare"]})) == []


def test_an_illegal_preemption_that_happens_once_is_no_loop():
    assert kinds(findings_of(fill_back_loop(featureGates={"PrioritizePreemptorWorkloads": True}))) == [ILLEGAL]


def test_a_loop_that_is_cut_short_before_any_proof_is_still_found():
    loop, _ = findings_of(fill_back_loop(), maxCycles=7)

    assert (loop.kind, loop.facts.proven, loop.facts.evictions) == ("preemption-loop", False, 2)


def test_a_loop_is_found_amid_arrivals_that_keep_the_state_from_repeating():
    passing = [
        {"at": at, "apply": written(f"product/ping-{at}", 0, metadata={"uid": f"u{at}"})} for at in range(20, 60, 2)
    ]
    events = [*passing, {"at": 60, "finish": "research/pretrain"}]

    loop = findings_of(fill_back_loop(), events=events)[0]

    assert (loop.kind, loop.facts.proven, loop.facts.victims) == ("preemption-loop", False, ["product/ranker"])


def test_a_loop_that_an_event_ends_is_not_said_to_last_for_ever():
    loop = findings_of(fill_back_loop(), events=[{"at": 900, "finish": "research/pretrain"}])[0]

    assert (loop.facts.proven, loop.facts.endless) == (True, False)


def test_evictions_driven_by_arrivals_are_churn_and_no_loop():
    urgent = [written(f"a/urgent-{n}", 4, priority=9) for n in range(10)]
    run_seconds = {f"a/urgent-{n}": 2 for n in range(10)}

    [churn] = findings_of(queue("a", 4, preemption=PREEMPTS), written("a/low", 4), urgent, runSeconds=run_seconds)

    assert (kinds([churn]), churn.workloads) == ([("starvation", "evicted-often")], ["a/low"])
    assert "preempted 10 times" in churn.summary


def test_pods_that_never_become_ready_loop_unless_the_retries_are_limited():
    def found(**backoff):
        waits = configuration(
            waitForPodsReady={"timeout": "5s", "requeuingStrategy": {"backoffMaxSeconds": 9, **backoff}}
        )
        return kinds(findings_of(waits, queue("a", 4), written("a/stuck", 4), neverReady=["a/stuck"]))

    assert found() == [("preemption-loop", "PodsReadyTimeout")]
    assert found(backoffLimitCount=5) == []


def test_a_recorded_loop_is_labelled_as_recorded():
    cluster = cluster_of(fill_back_loop(), maxCycles=14)
    recorded = [
        replace(frame, repeat=None, ending=frame.ending and replace(frame.ending, reason="recorded"))
        for frame in frames(cluster)
    ]

    loop = detect(Replayed(cluster, recorded))[0]

    assert (loop.kind, loop.source, loop.facts.proven) == ("preemption-loop", "recorded", False)


def test_a_loop_with_another_period_is_the_same_problem():
    loop, illegal = findings_of(fill_back_loop())
    slower = findings_of(fill_back_loop(), evictionSeconds=5)[0]

    assert slower.facts.period != loop.facts.period
    assert same_problem(loop, slower)
    assert not same_problem(loop, illegal)
    assert not same_problem(loop, replace(slower, workloads=["other/job"]))
