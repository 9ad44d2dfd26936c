from scheduler_core.analysis.placement.explaining import gang_section
from scheduler_core.analysis.run import replay
from scheduler_core.text.links import plain
from tests.kit.nodes import attempts, finding, findings, gang, play, pod
from tests.kit.reading import cluster_of, item


def test_by_default_kueues_results_do_not_depend_on_nodes_and_pods():
    with_pods = replay(cluster_of(gang(3, "2500m"), pod("stray")))

    assert with_pods.placements == []
    assert with_pods.cycles == replay(cluster_of(gang(3, "2500m")[:-3])).cycles


def test_an_admitted_workloads_pods_go_to_the_nodes_of_its_flavor_and_end_with_it():
    history = play(gang(2, 3), placePods=True, runSeconds={"dev/train": 50})

    assert attempts(history) == [(0, "train-w-0", "a"), (0, "train-w-1", "b")]
    assert ({life.ended.at for life in history.latest()}, history.timeouts) == ({50}, {})
    assert findings(history, "unplaceable-gang") == []


def test_a_gang_that_holds_quota_and_does_not_fit_runs_into_the_pods_ready_timeout():
    history = play(gang(3, "2500m", timeout="5m"), placePods=True)
    found = finding(history, "unplaceable-gang")

    assert (found.workloads, found.facts.placed, found.facts.timeouts) == (["dev/train"], 2, 2)
    assert "2 Insufficient cpu" in found.summary
    assert "first at 5 min" in found.summary
    assert plain(gang_section(history, "dev/train", 1).blocks[0].text).startswith("2 of the 3 pods made in cycle 1")


def test_a_gang_follows_its_topology_assignment():
    levels = {"levels": [{"nodeLabel": "kubernetes.io/hostname"}]}
    items = gang(2, 1, flavor={"topologyName": "racks"}, topologyRequest={"required": "kubernetes.io/hostname"})
    history = play(items, item("Topology", "racks", spec=levels), placePods=True)

    assert [where for _, _, where in attempts(history)] == ["a", "a"]


def test_the_pods_that_a_running_workload_already_has_are_not_made_again():
    assignment = {"name": "w", "count": 2, "flavors": {"cpu": "fast"}, "resourceUsage": {"cpu": "6"}}
    since = {"status": "True", "lastTransitionTime": "2026-01-01T00:00:00Z"}
    status = {
        "admission": {"clusterQueue": "team", "podSetAssignments": [assignment]},
        "conditions": [{"type": "QuotaReserved", **since}, {"type": "Admitted", **since}],
    }
    own = pod("train-x", 3, owner="Job/train", nodeName="a"), pod("train-y", 3, owner="Job/train")
    history = play(gang(2, 3, status=status), *own, placePods=True, runSeconds={"dev/train": 9})

    assert len(attempts(history)) == 1
    assert {life.key: life.ended.at for life in history.latest()} == {"dev/train-x": 9, "dev/train-y": 9}
