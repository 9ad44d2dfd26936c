"""Findings about what workloads hold, and about quota that a cohort has lent."""

import pytest

from tests.kit.findings import findings_of, kinds
from tests.kit.kueue import GPU, cluster, cohort, configuration, queue, report, running, workload, written
from tests.kit.reading import item
from tests.kit.topology import fabric, on_nodes

BY_USAGE = {"admissionMode": "UsageBasedAdmissionFairSharing"}


@pytest.mark.parametrize(("section", "found"), [({}, ["usage-not-counted"]), ({"usageHalfLifeTime": "1h"}, [])])
def test_admission_fair_sharing_without_a_half_life_is_off(section, found):
    given = findings_of(configuration(admissionFairSharing=section), queue("a", 1, admissionScope=BY_USAGE))

    assert [each.facts.cause for each in given] == found


@pytest.mark.parametrize(("borrowing_limit", "is_owed"), [(None, True), (2, False)])
def test_a_cohort_that_cannot_reclaim_its_own_quota(borrowing_limit, is_owed):
    tree = cohort("root"), cohort("lab", 4, "root"), queue("b", cohort="root")
    own = queue("a", cohort="lab", limits={"borrowingLimit": borrowing_limit})

    found = findings_of(*tree, own, written("b/borrower", 4), written("a/owed", 4))

    assert ("Cohort lab cannot reclaim its own quota" in [each.title for each in found]) == is_owed


def test_a_finished_pod_set_that_keeps_its_node():
    holder = on_nodes(running("a/pipeline", 1), "r1")
    holder["status"]["reclaimablePods"] = [{"name": "main", "count": 1}]

    [finding] = report(cluster(fabric(r1=1), queue("a", 9), holder, workload("a/next", 1))).findings

    assert (finding.kind, finding.workloads) == ("idle-nodes", ["a/pipeline", "a/next"])
    assert "Pod set main of a/pipeline has finished and given back its quota, but still holds r1." in finding.summary


@pytest.mark.parametrize(("devices", "found"), [(1, []), (3, [("undercharged", "allocated-claims")])])
def test_claims_that_hold_more_than_the_workload_is_charged(devices, found):
    holder = running("a/train", 1)
    holder["metadata"]["ownerReferences"] = [{"kind": "Job", "name": "train"}]
    spec = {"devices": {"requests": [{"name": "gpu", "exactly": {"deviceClassName": "gpus", "count": devices}}]}}
    status = {
        "allocation": {"devices": {"results": [{"request": "gpu"}] * devices}},
        "reservedFor": [{"resource": "pods", "name": "train-x7k2p"}],
    }
    claim = item("ResourceClaim", "claim", "a", api="resource.k8s.io/v1", spec=spec, status=status)
    mapped = configuration(resources={"deviceClassMappings": [{"name": GPU, "deviceClassNames": ["gpus"]}]})

    assert kinds(report(cluster(mapped, queue("a", 4), holder, claim)).findings) == found
