"""Each row of the table of releases, on a small cluster that its two values decide differently.

A case gets `make`, which builds a cluster with the behaviour switched on or off, and returns what it saw.
"""

import pytest

from scheduler_core.clock.step import frames
from scheduler_core.kueue.gates import can_set_gate
from scheduler_core.kueue.releases import BEHAVIOURS, behaviours_of
from scheduler_core.kueue.settings import MODELLED_GATES
from scheduler_core.kueue.versions import RELEASES, parse_version
from tests.kit.kueue import (
    FAIR,
    GPU,
    admissions,
    cluster,
    cohort,
    configuration,
    flavor,
    local_queue,
    queue,
    report,
    running,
    story,
    workload,
)
from tests.kit.reading import item
from tests.kit.topology import fabric, in_one, on_nodes

BY_SHARE = {"fairSharing": FAIR["fairSharing"]}
CASES = {}


def case(on, off):
    def register(function):
        CASES[function.__name__] = function, on, off
        return function

    return register


def entries(cluster):
    return [entry for cycle in report(cluster, full=True).cycles for entry in cycle.entries]


def tried(cluster):
    """Each head, in order, as `name outcome`."""
    return [f"{entry.workload.split('/')[1]} {entry.outcome}" for entry in entries(cluster)]


def tries(cluster, key):
    return [cycle.at for cycle in report(cluster, full=True).cycles for each in cycle.entries if each.workload == key]


def admitted(cluster):
    return [name for _, name in admissions(cluster)]


def first(cluster, key="a/job"):
    return next(entry for entry in entries(cluster) if entry.workload == key)


def flavor_of(cluster):
    return first(cluster).pod_sets[0].flavors[GPU]


def charged(cluster):
    return first(cluster).pod_sets[0].requests


def asking(requests, field="requests"):
    return {"containers": [{"name": "main", "resources": {field: requests}}]}


def covering(**amounts):
    """One resource group with these resources in the flavor `default`, where `gpu` is short for the GPU."""
    resources = [{"name": GPU if name == "gpu" else name, "nominalQuota": size} for name, size in amounts.items()]
    flavors = [{"name": "default", "resources": resources}]
    return [{"coveredResources": [each["name"] for each in resources], "flavors": flavors}]


def holding(holder, **usage):
    """A running workload that holds more than GPUs."""
    given = holder["status"]["admission"]["podSetAssignments"][0]
    given["flavors"] |= dict.fromkeys(usage, "default")
    given["resourceUsage"] |= usage
    return holder


# Queueing.


def full_queue():
    return [*queue("a", 1), running("a/old", 1), workload("a/job", 1)]


@case(["one no-fit"], ["one no-fit", "two no-fit"])
def equivalence_hashing(make):
    return tried(make(queue("a", 1), workload("a/one", 2, age=9), workload("a/two", 2, age=8)))


@case(["job no-candidates"], ["job no-candidates", "two no-candidates"])
def hashing_without_victims(make):
    return tried(make(full_queue(), workload("a/two", 1, age=8)))


@case(["one", "two"], ["two", "one"])
def queue_order_by_uid(make):
    events = [{"at": 1, "apply": workload(key, 1)} for key in ("a/one", "a/two")]
    return admitted(make(queue("a", 2), events=events))


@case("job preempting", "urgent no-fit")
def sticky_preemptor(make):
    items = queue("a", 1, within="LowerPriority"), running("a/old", 1), workload("a/job", 1, priority=1)
    return tried(make(*items, events=[{"at": 1, "apply": workload("a/urgent", 2, priority=9)}]))[1]


@case([0], [0, 1])
def requeue_keeps_defaults(make):
    job = workload("a/job", 2, pod=asking({GPU: 2}, "limits"))
    return tries(make(queue("a", 1), job, behaviours={"equivalence_hashing": False}), "a/job")


def default_lowered_in_flight(make, **behaviours):
    """The status that this cycle writes is the same as before, so only the queue can pick up the new charge."""

    def defaults(gpus):
        limits = [{"type": "Container", "defaultRequest": {GPU: gpus}}]
        return item("LimitRange", "defaults", "a", "v1", spec={"limits": limits})

    items = queue("a", 1, queueingStrategy="StrictFIFO"), defaults(2), workload("a/job", 0, pod=asking({}))
    return admitted(make(*items, events=[{"at": 1, "inflight": True, "apply": defaults(1)}], behaviours=behaviours))


@case([], ["job"])
def inflight_update_waits(make):
    return default_lowered_in_flight(make, requeue_charges_again=False)


@case(["job"], [])
def requeue_charges_again(make):
    return default_lowered_in_flight(make)


@case([0, 6], [0, 5])
def batched_retries(make):
    return tries(make(full_queue(), runSeconds={"a/old": 5}), "a/job")


@case([0, 15], [0, 6])
def slow_retries(make):
    return tries(make(full_queue(), runSeconds={"a/old": 5}), "a/job")


@case([0], [0, 6])
def retry_only_once_queued(make):
    return tries(make(full_queue(), events=[{"at": 5, "apply": workload("a/idle", 1, active=False)}]), "a/job")


@case([0, 6], [0])
def retry_on_waiting_deleted(make):
    return tries(make(full_queue(), workload("a/big", 2, age=1), events=[{"at": 5, "delete": "a/big"}]), "a/job")


@case([0, 3, 6], [0, 3])
def retry_on_finished_deleted(make):
    events = [{"at": 2, "finish": "a/old"}, {"at": 5, "delete": "a/old"}]
    return tries(make(queue("a", 1), running("a/old", 1), workload("a/job", 2), events=events), "a/job")


@case(["job"], [])
def retry_on_flavor_edit(make):
    tainted = flavor("default", nodeTaints=[{"key": "spot", "effect": "NoSchedule"}])
    return admitted(make(queue("a", 1), tainted, workload("a/job", 1), events=[{"at": 5, "apply": flavor("default")}]))


@case(["job"], [])
def retry_on_pod_end(make):
    def pod(phase):
        return item("Pod", "other", "a", "v1", spec={**asking({GPU: 1}), "nodeName": "r1"}, status={"phase": phase})

    events = [{"at": 5, "apply": pod("Succeeded")}]
    return admitted(make(fabric(r1=1), queue("a", 9), pod("Running"), workload("a/job", 1), events=events))


@case([], ["job"])
def admission_gates(make):
    job = workload("a/job", 1)
    job["metadata"]["annotations"] = {"kueue.x-k8s.io/admission-gated-by": "example.com/budget"}
    return admitted(make(queue("a", 1), job))


@case(["one", "light", "two"], ["one", "two", "light"])
def usage_based_admission(make):
    queues = (
        queue("a", 3, admissionScope={"admissionMode": "UsageBasedAdmissionFairSharing"}),
        local_queue("a", "other"),
    )
    jobs = workload("a/one", 1, age=9), workload("a/two", 1, age=8), workload("a/light", 1, age=7, queueName="other")
    return admitted(make(*queues, *jobs, config={"admissionFairSharing": {"usageHalfLifeTime": "100s"}}))


# Charging.


@case({GPU: 1}, {GPU: 3})
def reclaimable_pods(make):
    job = workload("a/job", 1, count=3) | {"status": {"reclaimablePods": [{"name": "main", "count": 2}]}}
    return charged(make(queue("a", 3), job))


@case(["job"], [])
def quota_check_strategy(make):
    config = {"resources": {"quotaCheckStrategy": "IgnoreUndeclared"}}
    return admitted(make(queue("a", 1), workload("a/job", 1, pod=asking({GPU: 1, "cpu": 1})), config=config))


@case(["job"], [])
def zero_needs_no_quota(make):
    return admitted(make(queue("a", 1), workload("a/job", 1, pod=asking({GPU: 1, "cpu": 0}))))


def transformed(make, requests, **scenario):
    rule = {"input": "cpu", "strategy": "Replace", "outputs": {GPU: 10}}
    job = workload("a/job", 1, pod=asking(requests))
    return charged(make(queue("a", 99), job, config={"resources": {"transformations": [rule]}}, **scenario))[GPU]


@case([11, 11], [11, 1])
def transformations_add(make):
    return [transformed(make, {"cpu": 1, GPU: 1}, tieOrder=order) for order in (0, 1)]


@case(3, 10)
def transformations_keep_fractions(make):
    return transformed(make, {"cpu": "300m"})


MAPPED = {"resources": {"deviceClassMappings": [{"name": GPU, "deviceClassNames": ["gpu.example.com"]}]}}


def claiming():
    devices = {"requests": [{"name": "gpu", "exactly": {"deviceClassName": "gpu.example.com", "count": 2}}]}
    template = item("ResourceClaimTemplate", "gpus", "a", "resource.k8s.io/v1", spec={"spec": {"devices": devices}})
    pod = {"resourceClaims": [{"name": "gpu", "resourceClaimTemplateName": "gpus"}]}
    return [*queue("a", 9), template, workload("a/job", 1, pod=pod)]


@case({GPU: 3}, {GPU: 1})
def dra(make):
    return charged(make(claiming(), config=MAPPED, behaviours={"dra_rejected_when_off": False}))


@case([], ["job"])
def dra_rejected_when_off(make):
    return admitted(make(claiming(), config=MAPPED, behaviours={"dra": False}))


@case(["job"], [])
def dra_extended_resources(make):
    backing = item(
        "DeviceClass", "gpu.example.com", api="resource.k8s.io/v1", spec={"extendedResourceName": "example.com/gpu"}
    )
    job = workload("a/job", 1, pod=asking({"example.com/gpu": 1}))
    return admitted(make(queue("a", 1), backing, job, config=MAPPED, behaviours={"dra": True}))


# Flavors.


@case([], ["job"])
def lending_limits(make):
    lender = queue("b", 4, cohort="org", limits={"lendingLimit": 1})
    return admitted(make(queue("a", 0, cohort="org"), lender, workload("a/job", 2)))


def borrow_or_preempt(make, **fungibility):
    """The job can borrow `spot`, or preempt in `default`."""
    fungibility = {"whenCanBorrow": "TryNextFlavor", **fungibility}
    own = queue("a", {"spot": 0, "default": 1}, cohort="org", within="LowerPriority", flavorFungibility=fungibility)
    return flavor_of(
        make(own, flavor("spot"), cohort("org", {"spot": 1}), running("a/old", 1), workload("a/job", 1, priority=9))
    )


@case("default", "spot")
def flavor_fungibility(make):
    own = queue("a", {"spot": 0, "default": 1}, cohort="org", flavorFungibility={"whenCanBorrow": "TryNextFlavor"})
    return flavor_of(make(own, flavor("spot"), cohort("org", {"spot": 1}), workload("a/job", 1)))


@case(["job"], [])
def partial_admission(make):
    return admitted(make(queue("a", 2), workload("a/job", 1, count=4, min_count=2)))


@case("default", "spot")
def preserve_scan(make):
    queues = [queue(name, {"spot": 0, "default": 0}, cohort="org") for name in "ab"]
    items = *queues, flavor("spot"), cohort("org", {"spot": 1, "default": 1}), workload("b/rival", 1, priority=9)
    # The rival takes the first flavor, and has given it back by the next cycle.
    last = entries(make(*items, workload("a/job", 1), runSeconds={"b/rival": 1}))[-1]
    return last.pod_sets[0].flavors[GPU]


@case("spot", "default")
def no_victims_ranks_last(make):
    fungibility = {"whenCanBorrow": "TryNextFlavor", "preference": "PreemptionOverBorrowing"}
    own = queue("a", {"spot": 0, "default": 1}, cohort="org", flavorFungibility=fungibility)
    borrower = queue("b", 0, cohort="org"), running("b/old", 1)
    return flavor_of(make(own, *borrower, flavor("spot"), cohort("org", {"spot": 1}), workload("a/job", 1)))


@case("default", "spot")
def flavor_preference(make):
    return borrow_or_preempt(make, preference="PreemptionOverBorrowing")


@case(["default", "spot"], ["spot", "default"])
def preference_as_named(make):
    return [borrow_or_preempt(make, preference=each) for each in ("PreemptionOverBorrowing", "BorrowingOverPreemption")]


@case("default", "spot")
def implicit_preference(make):
    return borrow_or_preempt(make)


@case("default", "spot")
def nearest_lender_first(make):
    own = queue("a", {"spot": 0, "default": 0}, cohort="team", flavorFungibility={"whenCanBorrow": "TryNextFlavor"})
    cohorts = cohort("team", 1, parent="org"), cohort("org", {"spot": 1})
    return flavor_of(make(own, *cohorts, flavor("spot"), workload("a/job", 1)))


@case("default", "spot")
def selector_by_flavor_keys(make):
    job = workload("a/job", 1, pod={"nodeSelector": {"pool": "spot"}})
    return flavor_of(make(queue("a", {"default": 1, "spot": 1}), flavor("spot", nodeLabels={"pool": "spot"}), job))


# The order of heads, and preemption.


@case(["urgent"], ["early"])
def priority_across_queues(make):
    jobs = workload("a/early", 1, age=99), workload("b/urgent", 1, priority=9)
    return admitted(make(cohort("org", 1), queue("a", cohort="org"), queue("b", cohort="org"), *jobs))


@case("job", "rival")
def preemptors_first(make):
    policy = {
        "withinClusterQueue": "LowerPriority",
        "reclaimWithinCohort": "Any",
        "borrowWithinCohort": {"policy": "LowerPriority"},
    }
    queues = cohort("org", 1), queue("a", cohort="org", preemption=policy), queue("b", cohort="org")
    events = [{"at": 2, "apply": workload("b/rival", 1, priority=9)}]
    return admitted(make(*queues, running("a/old", 1), workload("a/job", 1, priority=1), events=events))[0]


def two_reclaimers():
    owners = [queue(name, 1, cohort="org", reclaim="Any") for name in "ab"]
    return [*owners[0], *owners[1], *queue("c", cohort="org"), workload("a/job", 1), workload("b/rival", 1, priority=9)]


@case("deferred", "skipped")
def recompute_on_overlap(make):
    return first(make(two_reclaimers(), running("c/old", 2))).outcome


@case("no-candidates", "skipped")
def shared_victim_counts_once(make):
    # Both heads need the whole node, which the one victim fills.
    owners = [queue(name, 2, cohort="org", reclaim="Any") for name in "ab"]
    jobs = workload("a/job", 2), workload("b/rival", 2, priority=9), on_nodes(running("c/old", 2), "r1")
    return entries(make(fabric(r1=2), *owners, queue("c", cohort="org"), *jobs))[0].outcome


@case(1, 0)
def victims_leave_own_queue(make):
    queues = queue("a", 1, cohort="org", reclaim="Any"), queue("b", cohort="org")
    return first(make(cohort("org", 2), *queues, running("b/old", 3), workload("a/job", 2), config=BY_SHARE)).borrowing


@case("skipped", "preempting")
def search_ignores_pods(make):
    # One victim frees enough GPUs but not enough pods, which the last check then finds.
    holders = [holding(running(key, 1, age=age), pods=1) for key, age in (("a/first", 99), ("a/second", 9))]
    own = queue("a", within="LowerPriority", resourceGroups=covering(gpu=3, pods=2))
    return first(make(own, holders, workload("a/job", 1, count=2, priority=9))).outcome


@case("no-candidates", "preempting")
def timestamp_buffer(make):
    own = queue("a", 1, within="LowerOrNewerEqualPriority")
    return first(make(own, running("a/newer", 1, age=30), workload("a/job", 1, age=60))).outcome


# Fair sharing.


@case({"b/old": "InCohortReclamation"}, {"b/old": "InCohortFairSharing"})
def preempt_within_nominal(make):
    queues = queue("a", 1, cohort="org", reclaim="Any"), queue("b", cohort="org")
    return first(make(*queues, running("b/old", 1), workload("a/job", 1), config=BY_SHARE)).targets


@case(1, 2)
def non_borrowers_first(make):
    # Its queue has the higher share through another flavor, but the job stays within its nominal quota.
    queues = (
        queue("a", {"default": 1, "spot": 0}, cohort="org"),
        queue("b", cohort="org"),
        cohort("org", {"default": 1, "spot": 5}),
    )
    jobs = running("a/old", 5, on="spot"), workload("a/job", 1), workload("b/rival", 1)
    return first(make(*queues, flavor("spot"), *jobs, config=BY_SHARE)).order


@case(1, 2)
def borrowing_by_level(make):
    # The job borrows only within its own cohort, which like the rival borrows nothing from the root.
    queues = queue("a", cohort="team"), cohort("team", 1, parent="org"), queue("b", 1, cohort="org")
    return first(make(*queues, workload("a/job", 1, priority=9), workload("b/rival", 1), config=BY_SHARE)).order


@case([], ["preemption-loop"])
def exact_shares(make):
    queues = [queue(name, cohort="org", reclaim="Any", weight=0) for name in "ab"]
    jobs = running("b/one", 1), running("b/two", 1), workload("a/job", 3)
    found = report(make(cohort("org", 4), *queues, *jobs, config=BY_SHARE)).findings
    return [finding.kind for finding in found if finding.kind == "preemption-loop"]


@case("preempting", "no-candidates")
def borrower_has_share(make):
    queues = queue("a", 2000, cohort="org", reclaim="Any"), queue("b", cohort="org")
    older = {"exact_shares": False, "victims_at_zero_share": False}
    return first(make(*queues, running("b/old", 1), workload("a/job", 2000), config=BY_SHARE, behaviours=older)).outcome


@case("preempting", "no-candidates")
def victims_at_zero_share(make):
    queues = queue("a", 2000, cohort="org", reclaim="Any"), queue("b", cohort="org")
    older = {"exact_shares": False, "borrower_has_share": False}
    return first(make(*queues, running("b/old", 1), workload("a/job", 2000), config=BY_SHARE, behaviours=older)).outcome


@case((["c/newer"], False), (["b/older"], True))
def victim_queues_in_order(make):
    queues = queue("a", 2, cohort="org", reclaim="Any"), queue("b", cohort="org"), queue("c", cohort="org")
    jobs = running("b/older", 1, age=99), running("c/newer", 1, age=9), workload("a/job", 1)
    entry = first(make(*queues, *jobs, config=BY_SHARE))
    return list(entry.targets), entry.tie


@case(False, True)
def fair_search_without_cohort(make):
    jobs = running("a/low", 1), running("a/high", 1, priority=9), workload("a/job", 2, priority=5)
    return first(make(queue("a", 2, within="LowerPriority"), *jobs, config=BY_SHARE)).panics


# Topology.


def nodes_of(cluster):
    """Where the job's last pod set went, or else its outcome."""
    entry = first(cluster)
    domains = entry.pod_sets and entry.pod_sets[-1].topology
    return {each.values[-1]: each.count for each in domains} if domains else entry.outcome


@case("no-fit", "admitted")
def topology_aware(make):
    return first(make(fabric(r1=1), queue("a", 9), workload("a/job", 2))).outcome


@case({"r1": 1, "r2": 2, "r3": 2}, {"r1": 1, "r3": 4})
def fullest_first_if_unconstrained(make):
    return nodes_of(make(fabric(r1=1, r2=2, r3=4), queue("a", 9), workload("a/job", 1, count=5)))


@case({"r1": 1, "r2": 2, "r3": 2}, {"r1": 1, "r3": 4})
def fullest_first_always(make):
    return nodes_of(make(fabric(r1=1, r2=2, r3=4), queue("a", 9), in_one("rack", workload("a/job", 1, count=5))))


@case({"r2": 1, "r3": 1}, "no-fit")
def full_domains_passed_over(make):
    return nodes_of(make(fabric(r1=0, r2=1, r3=1), queue("a", 9), workload("a/job", 1, count=2)))


@case("no-candidates", {"r1": 1})
def overlapping_flavors(make):
    queues = queue("a", 9), queue("b", {"twin": 9})
    old = on_nodes(running("b/old", 1, on="twin"), "r1")
    return nodes_of(make(fabric(flavors=("default", "twin"), r1=1), *queues, old, workload("a/job", 1)))


@case({"r2": 1}, "skipped")
def recompute_topology(make):
    jobs = workload("a/job", 1), workload("b/rival", 1, priority=9)
    return nodes_of(make(fabric(r1=1, r2=1), queue("a", 9), queue("b", 9), *jobs))


@case("no-fit", {"r1": 1})
def placed_by_pod_spec(make):
    job = workload("a/job", 1, pod=asking({GPU: 1, "example.com/nic": 1}))
    config = {"resources": {"excludeResourcePrefixes": ["example.com/"]}}
    return nodes_of(make(fabric(r1=1), queue("a", 9), job, config=config))


@case({"r1": 1}, "no-candidates")
def node_use_counts_once(make):
    # The rival is charged for two resources: GPUs and pods.
    queues = queue("a", 9), queue("b", resourceGroups=covering(gpu=9, pods=9))
    return nodes_of(make(fabric(r1=2), *queues, workload("a/job", 1), workload("b/rival", 1, priority=9)))


@case({"r2": 1}, {"r1": 1})
def earlier_pod_sets_take_slots(make):
    job = workload("a/job", 1)
    job["spec"]["podSets"].append(job["spec"]["podSets"][0] | {"name": "second"})
    return nodes_of(make(fabric(slots=1, r1=4, r2=4), queue("a", 9), job))


@case({"r2": 2}, "no-candidates")
def room_never_negative(make):
    old = on_nodes(running("a/old", 2), "r1")
    return nodes_of(make(fabric(r1=1, r2=2), queue("a", 9), old, in_one("rack", workload("a/job", 1, count=2))))


@case("no-candidates", {"r1": 1})
def full_node_is_full(make):
    return nodes_of(
        make(fabric(slots=1, r1=1), queue("a", 9), on_nodes(running("a/old", 1), "r1"), workload("a/job", 1))
    )


@case("preempting", "no-candidates")
def topology_search_for_all(make):
    # Only the pods quota is short, and the workload on the node holds none of it.
    own = queue("a", within="LowerPriority", resourceGroups=covering(gpu=9, pods=1))
    holders = on_nodes(running("a/on-node", 2), "r1"), on_nodes(holding(running("a/counted", 1), pods=1), "r2")
    return first(
        make(
            fabric(r1=2, r2=1),
            own,
            *holders,
            workload("a/job", 2, priority=9),
            behaviours={"search_ignores_pods": False},
        )
    ).outcome


# Jobs and their lifecycle.


def timeouts(make, **config):
    told = story(make(queue("a", 1), workload("a/job", 1), neverReady=["a/job"], maxCycles=2, config=config))
    return [each[0] for each in told if each[2] == "evicting"]


@case([1800], [])
def pods_ready_by_default(make):
    return timeouts(make)


@case([], [10])
def pods_ready_disabled(make):
    return timeouts(make, waitForPodsReady={"timeout": "10s"})


@case([0], [0, 70])
def overrun_despite_timeout(make):
    job = workload("a/job", 1, maximumExecutionTimeSeconds=10)
    return tries(
        make(queue("a", 1), job, neverReady=["a/job"], config={"waitForPodsReady": {"timeout": "10s"}}), "a/job"
    )


def evictions(cluster):
    return [(each[0], each[3]) for each in story(cluster) if each[2] == "evicting"]


@case([(15, "PodsReadyTimeout")], [])
def recovery_by_default(make):
    config, failure = {"waitForPodsReady": {"timeout": "10s"}}, {"at": 5, "failPod": "a/job"}
    return evictions(make(queue("a", 1), running("a/job", 1), config=config, events=[failure], maxCycles=1))


@case(["job"], [])
def priority_follows_class(make):
    reference = {"group": "kueue.x-k8s.io", "kind": "WorkloadPriorityClass", "name": "usual"}
    items = queue("a", 1, within="LowerPriority"), running("a/old", 1), workload("a/job", 1, priorityClassRef=reference)
    raised = {"at": 5, "apply": item("WorkloadPriorityClass", "usual", value=9)}
    return admitted(make(*items, item("WorkloadPriorityClass", "usual", value=0), events=[raised]))


def annotated(job, name, value):
    job["metadata"]["annotations"] = {f"kueue.x-k8s.io/{name}": value}
    return job


@case(["boosted"], ["older"])
def priority_boost(make):
    boosted = annotated(workload("a/boosted", 1), "priority-boost", "5")
    return admitted(make(queue("a", 1), workload("a/older", 1, age=99), boosted))


# Elastic jobs.


def next_slice(count, **settings):
    return annotated(workload("a/job", 1, count=count, **settings), "workload-slice-replacement-for", "a/small")


@case(["a/job"], ["a/small"])
def elastic_jobs(make):
    return report(make(queue("a", 4), running("a/small", 1, count=3), next_slice(4))).final.running


@case(["a/one"], [])
def slice_preempts_for_growth(make):
    holders = running("a/small", 1, count=3, priority=9), running("a/one", 1)
    return list(first(make(queue("a", 4, within="LowerPriority"), *holders, next_slice(4, priority=9))).targets or ())


@case("admitted", "no-fit")
def slice_reserves_growth(make):
    small, job = running("a/small", 1, count=2), next_slice(2)
    for each in (small["spec"]["podSets"], small["status"]["admission"]["podSetAssignments"]):
        each.append(each[0] | {"name": "second"})
    job["spec"]["podSets"].append(job["spec"]["podSets"][0] | {"name": "second", "count": 3})
    return first(make(queue("a", 5), small, job)).outcome.replace("no-candidates", "no-fit")


# Failed nodes.


def after_failure(make, spare=1, event=None, **scenario):
    """What happens to a job on r1 from the moment, at 10 s, at which that node fails."""
    items = fabric(r1=1, r2=spare), queue("a", 9), on_nodes(running("a/job", 1), "r1")
    failure = {"at": 10, **(event or {"failNode": "r1"})}
    changes = (
        (frame.at, each) for frame in frames(make(*items, events=[failure], **scenario)) for each in frame.before
    )
    return [(at, each.reason) for at, each in changes if each.reason in ("NodeReplaced", "NodeFailures")]


@case([(311, "NodeReplaced")], [])
def node_replacement(make):
    return after_failure(make, behaviours={"replace_after_fixed_time": False})


@case([(311, "NodeFailures")], [])
def replacement_fails_fast(make):
    return after_failure(make, spare=0, behaviours={"replace_after_fixed_time": False}, maxCycles=1)[:1]


@case([(311, "NodeReplaced")], [(41, "NodeReplaced")])
def replace_on_pod_end(make):
    return after_failure(make, behaviours={"replace_after_fixed_time": False})


@case([(41, "NodeReplaced")], [(311, "NodeReplaced")])
def replace_after_fixed_time(make):
    return after_failure(make)


@case([(11, "NodeReplaced")], [])
def replace_on_taints(make):
    tainted = fabric(r1=1)[-1] | {"spec": {"taints": [{"key": "repair", "effect": "NoExecute"}]}}
    return after_failure(make, event={"apply": tainted})


@case(["job"], [])
def requeue_after_node_failure(make):
    items = fabric(r1=1), queue("a", 9), on_nodes(running("a/job", 1), "r1")
    return admitted(make(*items, events=[{"at": 10, "failNode": "r1", "seconds": 1000}]))


def maker(switched, gates, **release):
    def make(*items, config=None, behaviours=None, **scenario):
        given = configuration(**(config or {}), featureGates=gates)
        return cluster(given, *items, behaviours=switched | (behaviours or {}), **release, **scenario)

    return make


@pytest.mark.parametrize("name", CASES)
def test_a_behaviour_can_be_switched_on_and_off(name):
    observe, on, off = CASES[name]

    assert on != off
    assert (observe(maker({name: True}, {})), observe(maker({name: False}, {}))) == (on, off)


@pytest.mark.parametrize("gate", [gate for gate in MODELLED_GATES if gate != "WorkloadPriorityClassDefaulting"])
def test_a_gate_switches_its_behaviour_in_the_last_release_that_has_it(gate):
    [name] = [behaviour.name for behaviour in BEHAVIOURS if gate in behaviour.gates]
    release = [each for each in RELEASES if can_set_gate(each, gate)][-1].name
    observe, on, off = CASES[name]

    assert [observe(maker({}, {gate: value}, kueueVersion=release)) for value in (True, False)] == [on, off]


@pytest.mark.parametrize(
    ("name", "having", "lacking"),
    [
        ("sticky_preemptor", "0.13.6 0.14.1 0.15.0 main", "0.13.5 0.14.0"),
        ("exact_shares", "0.13.5 0.14.0", "0.13.4"),
        ("batched_retries", "0.15.5 0.16.2 0.17.0", "0.14.8 0.15.4 0.16.1"),
        ("overrun_despite_timeout", "0.14.8 0.16.0", "0.15.0 0.15.8"),
        ("full_node_is_full", "0.17.7 0.18.3 0.18.5 0.19.1", "0.17.8 0.18.4 0.19.0"),
        ("reclaimable_pods", "0.13.0 0.14.0 main", ""),
        ("default_priority_class", "main", "0.17.8 0.19.2"),
    ],
)
def test_backports_and_regressions_reach_only_their_releases(name, having, lacking):
    releases = [*having.split(), *lacking.split()]

    assert [each for each in releases if behaviours_of(parse_version(each).release, {})[name]] == having.split()


def test_the_fault_of_full_nodes_goes_with_its_gate():
    assert behaviours_of(parse_version("0.19.0").release, {"VectorizedResourceRequests": False})["full_node_is_full"]
