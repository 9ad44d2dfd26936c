"""Sentences that a stranger must get the first time, with the right numbers."""

from tests.kit.explanations import ask, lead, section
from tests.kit.kueue import cluster, queue, running, workload


def with_leader(key, leader_gpu, worker_gpu, **spec):
    job = workload(key, worker_gpu, **spec)
    job["spec"]["podSets"].insert(0, workload(key, leader_gpu)["spec"]["podSets"][0] | {"name": "leader"})
    return job


def test_the_headline_has_what_all_pod_sets_need():
    full = cluster(queue("a", 8, within="LowerPriority"), running("a/old", 8, priority=5), with_leader("a/job", 2, 6))

    assert lead(ask(full, "job")) == (
        "job is pending: it needs 8 GPUs in flavor default, with none available, and can preempt nobody, since its "
        "priority of 0 is too low: the workloads in its own queue have 5 or more (withinClusterQueue: LowerPriority)."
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
