from tests.kit.findings import findings_of, kinds
from tests.kit.kueue import GPU, queue, written

BLOCKING = ("head-of-line-blocking", "strict-fifo")


def line(strategy, small=1, **scenario):
    jobs = written("a/running", 2), written("a/big", 4), written("a/small", small)
    return findings_of(queue("a", 4, queueingStrategy=strategy), *jobs, **scenario)


def test_a_strict_head_holds_up_a_workload_that_would_fit():
    [finding] = line("StrictFIFO")

    assert kinds([finding]) == [BLOCKING]
    assert (finding.facts.head, finding.facts.blocked, finding.facts.idle) == ("a/big", ["a/small"], {GPU: 1})


def test_a_head_is_no_block_if_nothing_behind_it_would_fit_or_they_may_pass():
    assert line("StrictFIFO", small=3) == []
    assert line("BestEffortFIFO") == []


def test_a_block_that_ends_is_a_finding_only_if_it_was_long():
    assert line("StrictFIFO", runSeconds={"a/running": 40, "a/big": 1}) == []
    [finding] = line("StrictFIFO", runSeconds={"a/running": 610, "a/big": 1})
    assert "for 10 min" in finding.summary


def test_quota_set_aside_for_a_head_stops_another_queue_from_borrowing():
    owner = queue("owner", 2, cohort="all", queueingStrategy="StrictFIFO")
    jobs = written("owner/half", 1), written("owner/full", 2), written("guest/half", 1)

    [finding] = findings_of(owner, queue("guest", cohort="all"), *jobs)

    assert finding.workloads == ["owner/full", "guest/half"]
    assert "sets quota aside" in finding.summary


def lending(policy):
    owner = queue("owner", 4, cohort="all", preemption={"reclaimWithinCohort": policy})
    return findings_of(owner, queue("guest", cohort="all"), written("guest/borrower", 3), written("owner/train", 2))


def test_an_owner_that_may_not_reclaim_starves():
    [finding] = lending("Never")

    assert (kinds([finding]), finding.workloads) == ([("starvation", "quota-lent")], ["owner/train"])
    assert finding.evidence == ["The borrowers: guest (3 GPUs)."]
    assert lending("Any") == []


def stream(priority):
    small = [written(f"a/small-{n}", 1, priority=priority) for n in range(70)]
    run_seconds = {f"a/small-{n}": 25 for n in range(70)}
    return findings_of(queue("a", 4), small[0], written("a/big", 4, priority=5), small[1:], runSeconds=run_seconds)


def test_a_big_workload_starves_behind_a_stream_of_small_ones():
    [finding] = stream(priority=0)

    assert (kinds([finding]), finding.workloads) == ([("starvation", "overtaken")], ["a/big"])
    assert finding.facts.passed_by == 69


def test_being_passed_by_higher_priorities_is_not_starvation():
    assert stream(priority=9) == []
