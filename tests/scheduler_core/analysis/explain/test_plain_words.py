"""Sentences that a stranger must get the first time, with the right numbers."""

import pytest

from scheduler_core.analysis.indexes.strokes import marks
from scheduler_core.analysis.indexes.window import Window
from scheduler_core.analysis.placement.explaining import explain_pod
from scheduler_core.analysis.run import run
from scheduler_core.text.wording import in_words
from tests.kit.explanations import ask, lead, notes, section
from tests.kit.kueue import cluster, configuration, overtaken, queue, running, workload
from tests.kit.nodes import gang, node, play, pod
from tests.kit.reading import cluster_of
from tests.kit.topology import HOST, fabric, in_one, on_nodes


def with_leader(key, leader_gpu, worker_gpu, **spec):
    job = workload(key, worker_gpu, **spec)
    job["spec"]["podSets"].insert(0, workload(key, leader_gpu)["spec"]["podSets"][0] | {"name": "leader"})
    return job


def test_the_headline_has_what_all_pod_sets_need():
    full = cluster(queue("a", 8, within="LowerPriority"), running("a/old", 8, priority=5), with_leader("a/job", 2, 6))

    assert lead(ask(full, "job")) == (
        "job is pending: it needs 8 GPUs in flavor default, with none available; it can preempt nobody, since no "
        "workload in its own queue has a priority below its 0 (withinClusterQueue: LowerPriority)."
    )


def test_a_shortage_is_named_once_for_all_pod_sets():
    full = cluster(queue("a", 8, within="LowerPriority"), running("a/old", 8, priority=5), with_leader("a/job", 2, 6))

    assert section(ask(full, "job"), "Search for victims")[0] == "Classic preemption, to free GPUs in default."


def test_a_full_cohort_says_what_it_has_and_uses():
    shared = cluster(
        queue("a", 2, cohort="lab"), queue("b", 4, cohort="lab"), running("b/old", 5), workload("a/job", 3)
    )

    assert section(ask(shared, "job"), "Flavors tried")[-1] == (
        "The queues of cohort lab share 6 GPUs in this flavor, and already use 5."
    )


def test_the_headline_counts_its_victims_and_lists_none():
    small = [running(f"a/small-{number}", 1) for number in range(4)]
    full = cluster(
        queue("a", 8, within="LowerPriority"), small, running("a/big", 4, priority=9), workload("a/job", 8, priority=5)
    )

    answer = ask(full, "job")
    assert lead(answer) == (
        "job is pending: it needs 8 GPUs in flavor default, with none available; "
        "it may preempt only 4 workloads (4 GPUs), which is not enough."
    )
    assert "It may not preempt big, since no other workload in its own queue has a priority below its 5" in notes(
        answer
    )


def test_pod_sets_with_one_fate_share_a_table():
    full = cluster(queue("a", 8, within="LowerPriority"), running("a/old", 8, priority=5), with_leader("a/job", 2, 6))

    assert section(ask(full, "job"), "Flavors tried")[:2] == ["default for leader and main", "GPUs | 8 | 0 | 8 | 8 | 0"]


def test_a_node_with_no_pod_slot_is_the_blocker_and_not_its_gpus():
    crowded = cluster(
        fabric(slots=2, a1=16),
        queue("a", 32, within="LowerPriority"),
        on_nodes(running("a/high", 1, priority=9), "a1"),
        on_nodes(running("a/low", 8), "a1"),
        in_one(HOST, workload("a/job", 4, count=2, priority=5)),
    )

    answer = ask(crowded, "job")
    assert lead(answer).endswith(
        "(1 node with no pod slot left); it may preempt only low, which would not make room on the nodes."
    )
    assert section(answer, "Search for victims")[0] == "Classic preemption, to free room on the nodes."


@pytest.mark.parametrize("other_queue", [False, True])
def test_block_admission_names_the_workload_that_is_not_ready(other_queue):
    blocked = run(
        cluster(
            configuration(waitForPodsReady={"timeout": "30m", "blockAdmission": True}),
            queue("a", 8),
            queue("b", 8),
            workload("a/first", 1, age=100),
            workload("b/job" if other_queue else "a/job", 1),
            workload("a/last", 1, age=10),
            neverReady=["a/first"],
            maxCycles=1 if other_queue else 2,
        )
    )

    why = "but blockAdmission holds back every admission until the pods of first are ready."
    assert lead(ask(blocked, "job")) == f"job is pending: it fits, {why}"
    assert lead(ask(blocked, "last")) == f"last would fit now (1 GPU in flavor default), {why}"
    assert "went before" not in " ".join(section(ask(blocked, "job"), "Its story"))


def test_a_flavors_labels_are_not_the_pods_own_selector():
    placed = run(cluster_of(gang(2, 3), pod("other", 3, nodeName="a"), placePods=True, maxCycles=2))

    [finding] = [each for each in placed.findings if each.kind == "unplaceable-gang"]
    assert finding.evidence == ["Flavor fast confines it to nodes with tier=fast, which keeps it off 1 node with room."]


def test_large_amounts_are_rounded():
    assert in_words("memory", 24_080 * 2**30) == "23.5 TiB of memory"
    assert in_words("memory", 1_552 * 2**30) == "1.52 TiB of memory"


def test_local_usage_is_the_reason_for_overtaking():
    shared = run(cluster(*overtaken()))

    why = (
        "Admission fair sharing puts young before old, whatever their priority and age: "
        "LocalQueue a/light has a recent usage of 0, and a/jobs of 6."
    )
    assert why in notes(ask(shared, "young", 1))
    assert section(ask(shared, "old", 1), "In front of it")[-2:] == [
        "1. next | 1 GPU | 0 | 0",
        "2. old | 1 GPU | 0 | 6",
    ]


def test_a_pending_pod_sees_the_pods_in_each_spread_domain():
    spread = [{"maxSkew": 1, "topologyKey": "zone", "labelSelector": {"matchLabels": {"app": "web"}}}]
    nodes = [node("east", labels={"zone": "a"}), node("west", 0, labels={"zone": "b"})]
    pods = [
        pod("old", labels={"app": "web"}, nodeName="east"),
        pod("new", labels={"app": "web"}, topologySpreadConstraints=spread),
    ]

    assert section(explain_pod(play(nodes, pods), "dev/new"), "Spread over zone") == [
        "With maxSkew 1, it may join only a domain that has at most 0 pods.",
        "b | none | allowed | 0",
        "a | old | too far ahead | 1",
    ]


def test_a_job_that_fits_at_its_min_count_is_not_told_that_it_never_will():
    answer = ask(cluster(queue("a", 4), running("a/old", 3), workload("a/job", 1, count=8, min_count=2)), "job")

    assert (
        notes(answer)
        == "Its minCount does not help now: with 2 pods it needs 2 GPUs in flavor default, with only 1 available."
    )


def test_a_failed_pod_is_in_the_story_and_on_the_lane():
    failing = run(cluster(queue("a", 1), workload("a/job", 1), events=[{"at": 5, "failPod": "a/job", "seconds": 9}]))

    assert "At 5 s: it has a pod that is no longer ready." in section(ask(failing, "job"), "Its story")
    last = marks(failing.timeline, failing.timeline.lanes["a/job"], Window(0, 10, 800))[-1]
    assert last == (5, "note", 1, "It has a pod that is no longer ready")


def test_the_answer_at_the_end_counts_the_last_cycles_admissions():
    queues = queue("a", 4, cohort="all"), queue("b", 2, cohort="all")
    shared = run(cluster(*queues, running("a/old", 3), workload("a/job", 4), workload("b/small", 2)))

    assert shared.ending.cycles == 1
    assert "with only 3 available" in lead(ask(shared, "job", 1))
    assert "with only 1 available" in lead(ask(shared, "job"))
