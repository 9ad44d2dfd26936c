import json
import os
import subprocess
import sys
from collections import Counter

import msgspec
from hypothesis import given, settings
from hypothesis import strategies as st

from scheduler_core.clock.step import frames
from scheduler_core.trace.frames import Fold, Options
from scheduler_core.trace.playhead import Playhead
from tests.kit.answers import CASES
from tests.kit.kueue import FAIR, GPU, cohort, configuration, dump, flavor, queue, report, workload
from tests.kit.reading import read_dump

seeded = settings(max_examples=60, derandomize=True, deadline=None, database=None)
size = st.integers(0, 6)
FLAVORS = ("default", "spot")


@st.composite
def dumps(draw):
    items = [draw(st.sampled_from([FAIR, configuration()])), flavor("spot")]
    items += [cohort("org", draw(size)), cohort("lab", draw(size), "org", draw(st.sampled_from([0, 1, 2])))]
    names = "abcd"[: draw(st.integers(1, 4))]
    for name in names:
        items += queue(
            name,
            {each: draw(size) for each in FLAVORS},
            cohort=draw(st.sampled_from(["org", "lab"])),
            reclaim=draw(st.sampled_from(["Never", "LowerPriority", "Any"])),
            within=draw(st.sampled_from(["Never", "LowerPriority", "LowerOrNewerEqualPriority"])),
            weight=draw(st.sampled_from([0, 1, 3])),
            limits={"borrowingLimit": draw(st.none() | size), "lendingLimit": draw(st.none() | size)},
            queueingStrategy=draw(st.sampled_from(["StrictFIFO", "BestEffortFIFO"])),
        )
    submit_at, run_seconds = {}, {}
    for number in range(draw(st.integers(3, 12))):
        key = f"{draw(st.sampled_from(names))}/job-{number}"
        items.append(workload(key, draw(st.integers(1, 6)), draw(st.integers(0, 2)), age=draw(st.integers(1, 3))))
        submit_at[key] = draw(st.sampled_from([0, 0, 4, 30]))
        if draw(st.booleans()):
            run_seconds[key] = draw(st.sampled_from([2, 9, 50]))
    delays = {"evictionSeconds": draw(st.sampled_from([0, 2, 15])), "requeueSeconds": draw(st.integers(0, 2))}
    return dump(items, submitAt=submit_at, runSeconds=run_seconds, maxCycles=120, **delays)


def states(document):
    """After each frame: the playhead, and by tree node and flavor what the workloads under it hold."""
    playhead = Playhead()
    for frame in frames(read_dump(document), Options(detail=True)):
        playhead.play(frame)
        parents = {node.id: node.parent for node in playhead.tree}
        held = Counter()
        for standing in playhead.workloads.values():
            for grant in standing.pod_sets or ():
                node = f"queue/{standing.cluster_queue}"
                while node:
                    held[node, grant.flavors[GPU]] += grant.requests[GPU]
                    node = parents[node]
        yield playhead, held


@seeded
@given(dumps())
def test_usage_is_always_the_sum_over_the_workloads_that_hold_quota(document):
    for playhead, held in states(document):
        for node in playhead.tree:
            assert playhead.balances[node.id].used == tuple(held[node.id, quota.flavor] for quota in node.quotas)


@seeded
@given(dumps())
def test_with_no_preemption_under_way_no_admission_exceeds_what_is_available(document):
    """Kueue lets an entry count on the victims of an earlier one, so quota can be overdrawn until they go."""
    for playhead, held in states(document):
        if any(standing.phase == "evicting" for standing in playhead.workloads.values()):
            continue
        for name in FLAVORS:
            lent, drawn = Counter(), Counter()
            for node in reversed(playhead.tree):
                quota = next((quota for quota in node.quotas if quota.flavor == name), None)
                if quota is None:
                    continue
                owned = quota.nominal + lent[node.id]
                used = held[node.id, name] if node.id.startswith("queue/") else drawn[node.id]
                limit = 0 if node.parent is None else quota.borrowing_limit
                assert limit is None or used <= owned + limit
                kept = 0 if quota.lending_limit is None else max(0, owned - quota.lending_limit)
                lent[node.parent] += owned - kept
                drawn[node.parent] += max(0, used - kept)


@seeded
@given(dumps(), st.randoms(use_true_random=False))
def test_the_order_of_objects_in_a_dump_changes_nothing(document, random):
    shuffled = document | {"items": random.sample(document["items"], len(document["items"]))}

    assert msgspec.json.encode(report(read_dump(shuffled))) == msgspec.json.encode(report(read_dump(document)))


@seeded
@given(dumps())
def test_a_fold_stands_for_exactly_the_cycles_that_a_full_replay_lists(document):
    folded, full = report(read_dump(document)), report(read_dump(document), full=True)
    unfolded = []
    for item in folded.cycles:
        if isinstance(item, Fold):
            for _ in range(item.cycle, item.through + 1):
                at, *rest = unfolded[-item.period]
                unfolded.append((at + item.seconds, *rest))
        else:
            unfolded.append((item.at, item.entries, item.shares))

    assert unfolded == [(cycle.at, cycle.entries, cycle.shares) for cycle in full.cycles]
    assert folded.final == full.final


def test_the_hash_seed_changes_nothing():
    lines = "".join(json.dumps(case["dump"]) + "\n" for case in list(CASES.values())[::3]).encode()
    command = [sys.executable, "-m", "replay.cli", "replay", "--batch", "--full"]
    first, second = (
        subprocess.run(command, input=lines, capture_output=True, check=True, env=os.environ | {"PYTHONHASHSEED": seed})
        for seed in "12"
    )

    assert first.stdout.count(b'{"format":1') == lines.count(b"\n")
    assert first.stdout == second.stdout
