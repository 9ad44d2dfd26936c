"""A pod goes only where its volumes are."""

import pytest

from scheduler_core.intake.redaction.redactor import redact
from tests.kit.nodes import attempts, finding, findings, node, play, played, pod
from tests.kit.reading import cluster_of, item

ZONE = "topology.kubernetes.io/zone"
NODES = [node("a", labels={ZONE: "east"}), node("b", labels={ZONE: "west"})]
STORE = pod("store", volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}])


def claim(phase="Bound", metadata=None, **spec):
    return item("PersistentVolumeClaim", "data", "dev", "v1", metadata, spec=spec, status={"phase": phase})


def volume(zone=None, labels=None):
    terms = [{"matchExpressions": [{"key": ZONE, "operator": "In", "values": [zone]}]}]
    spec = {"nodeAffinity": {"required": {"nodeSelectorTerms": terms}}} if zone else {}
    spec |= {"csi": {"volumeHandle": "hunter2"}, "capacity": {"storage": "1Gi"}}
    return [
        claim(volumeName="disk"),
        item("PersistentVolume", "disk", api="v1", metadata={"labels": labels or {}}, spec=spec),
    ]


def storage_class(mode):
    return item("StorageClass", "fast", api="storage.k8s.io/v1", provisioner="x", volumeBindingMode=mode)


@pytest.mark.parametrize(
    "storage",
    [
        volume("west"),
        volume(labels={ZONE: "north__west"}),
        volume(labels={"failure-domain.beta.kubernetes.io/zone": "west"}),
    ],
)
def test_a_bound_volume_draws_the_pod_to_its_zone(storage):
    history = play(*NODES, STORE, *storage)

    assert attempts(history) == [(0, "store", "b")]
    assert findings(history) == []


@pytest.mark.parametrize(
    ("storage", "reason"),
    [
        (volume("north"), "2 node(s) didn't match PersistentVolume's node affinity"),
        (volume(labels={ZONE: "north"}), "2 node(s) had no available volume zone"),
        ([claim("Pending")], "pod has unbound immediate PersistentVolumeClaims"),
        (
            [claim("Pending", storageClassName="fast"), storage_class("Immediate")],
            "pod has unbound immediate PersistentVolumeClaims",
        ),
        (
            [claim("Lost", volumeName="disk")],
            'persistentvolumeclaim "data" bound to non-existent persistentvolume "disk"',
        ),
        (
            [claim(metadata={"deletionTimestamp": "2026-01-01T00:00:00Z"})],
            'persistentvolumeclaim "data" is being deleted',
        ),
    ],
)
def test_a_volume_that_no_node_can_use_leaves_the_pod_pending(storage, reason):
    found = finding(play(*NODES, STORE, *storage), "unschedulable-pods")

    assert found.facts.message == f"0/2 nodes are available: {reason}."


@pytest.mark.parametrize(
    "storage",
    [
        [],
        [claim(volumeName="disk")],
        [claim("Pending", storageClassName="fast"), storage_class("WaitForFirstConsumer")],
    ],
)
def test_a_volume_whose_place_is_not_known_is_said_to_be_so(storage):
    assert finding(play(*NODES, STORE, *storage), "volumes").workloads == ["dev/store"]


def test_a_claim_that_is_bound_later_lets_the_pod_in():
    bound, disk = volume("west")

    history = play(*NODES, STORE, disk, claim("Pending"), events=[{"at": 30, "apply": bound}])

    assert attempts(history) == [(0, "store", "unschedulable"), (30, "store", "b")]


def test_redaction_keeps_the_tie_and_nothing_of_the_source():
    cluster = cluster_of(*NODES, STORE, *volume("north"))

    assert "hunter2" not in repr(cluster)
    assert finding(played(redact(cluster)), "unschedulable-pods")
