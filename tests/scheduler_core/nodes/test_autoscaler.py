import pytest

from tests.kit.nodes import attempts, config_map, deployment, finding, findings, node, play, pod, pods, scale_ups
from tests.kit.reading import item

OLD_STATUS = """Cluster-autoscaler status at 2024-01-01 00:00:00 +0000 UTC:
Cluster-wide:
  Health:      Healthy (ready=1 unready=0 notStarted=0 longNotStarted=0 registered=1 longUnregistered=0)

NodeGroups:
  Name:        eks-gpu-1234
  Health:      Healthy (ready=1 unready=0 registered=1 cloudProviderTarget=1 (minSize=0, maxSize=3))
               LastProbeTime:      2024-01-01 00:00:00 +0000 UTC
  ScaleUp:     ACTIVITY (ready=1 cloudProviderTarget=1)
"""
NEW_STATUS = """time: 2026-01-01 00:00:00 +0000 UTC
nodeGroups:
- name: eks-gpu-1234
  health: {status: Healthy, cloudProviderTarget: 1, minSize: 0, maxSize: 3, nodeCounts: {registered: {total: 1}}}
  scaleUp: {status: ACTIVITY}
"""


def ovh_pool(name, flavor="b2-15", **spec):
    spec = {"flavor": flavor, "autoscale": True, "desiredNodes": 0, **spec}
    return item("NodePool", name, api="kube.cloud.ovh.com/v1alpha1", spec=spec)


def full_node(name, cpu=4, version="", **labels):
    return [node(name, cpu, labels=labels, version=version), pod(f"{name}-load", cpu, nodeName=name)]


def three_pools(*more, **scenario):
    """Only `wide` holds the large pod. For the others `snug` wastes least."""
    pools = ovh_pool("snug", "b2-7"), ovh_pool("snug-too", "r2-30"), ovh_pool("wide", "b2-120")
    return play(*pools, pods(4, 2), pod("z-large", 5), *more, **scenario)


@pytest.mark.parametrize(
    ("expander", "first"),
    [("least-waste", ("snug", 4)), ("most-pods", ("wide", 1)), ("least-nodes,least-waste", ("wide", 1))],
)
def test_each_expander_picks_by_its_own_measure(expander, first):
    assert scale_ups(three_pools(expander=expander))[0] == (10, *first)


def test_one_group_grows_in_a_round_and_leftover_pods_wait_for_the_next():
    history = three_pools(expander="least-waste", provisionSeconds=60)

    assert scale_ups(history) == [(10, "snug", 4), (20, "wide", 1)]
    assert attempts(history)[-2:] == [(70, "p03", "snug-new-4"), (80, "z-large", "wide-new-1")]


def test_a_random_draw_depends_on_the_seed_alone():
    draws = [scale_ups(three_pools(expander="random", seed=seed))[0][1] for seed in [*range(12), 0]]

    assert set(draws) == {"snug", "snug-too", "wide"}
    assert draws[0] == draws[-1]


@pytest.mark.parametrize(
    ("priorities", "finalists"),
    [
        ("10: ['^snug$']\n5: [wide]", ["snug"]),
        ("10: [snug]", ["snug", "snug-too"]),
        ("10: [nothing]", ["snug", "snug-too", "wide"]),
        ("10: ['(']", ["snug", "snug-too", "wide"]),
    ],
)
def test_priority_patterns_are_unanchored_and_a_useless_map_keeps_every_option(priorities, finalists):
    scan = three_pools(config_map("cluster-autoscaler-priority-expander", priorities=priorities)).scans[0][1]

    assert list(scan.drawn_from or [scan.chosen]) == finalists


@pytest.mark.parametrize(("version", "expander"), [("v1.32.4", "random"), ("v1.33.0-gke.1", "least-waste")])
def test_the_default_expander_follows_the_kubelets_version(version, expander):
    history = play(full_node("a", version=version, agentpool="main"), pod("p"))

    assert history.scans[0][1].expanders == (expander,)


def test_the_autoscalers_own_flags_are_obeyed():
    flags = deployment("cluster-autoscaler", "--expander", "most-pods", "--max-nodes-total=3", "--token=secret")
    history = play(full_node("a", agentpool="main"), pods(5, 4), flags)

    assert (history.scans[0][1].expanders, scale_ups(history)[0]) == (("most-pods",), (10, "main", 2))
    assert "secret" not in repr(history.cluster)


@pytest.mark.parametrize("status", [OLD_STATUS, NEW_STATUS])
@pytest.mark.parametrize(("activity", "grows_at"), [("NoActivity", 10), ("Backoff", 300)])
def test_the_status_config_map_gives_the_maximum_and_the_backoff(status, activity, grows_at):
    config = config_map("cluster-autoscaler-status", status=status.replace("ACTIVITY", activity))
    history = play(full_node("a", **{"eks.amazonaws.com/nodegroup": "gpu"}), pods(5, 4), config)

    assert [each for each in scale_ups(history) if each[1]] == [(grows_at, "eks-gpu-1234", 2)]
    assert finding(history, "unschedulable-pods").facts.unplaced == 3


def test_an_empty_cluster_api_group_is_described_by_its_annotations_and_gets_the_daemon_sets():
    capacity = {"cpu": "4", "memory": "16G", "labels": "tier=batch", "taints": "batch=yes:NoSchedule"}
    machines = item("MachineDeployment", "md", "ops", api="cluster.x-k8s.io/v1beta2", spec={"replicas": 0})
    machines["metadata"]["annotations"] = {
        "cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size": "9",
        **{f"capacity.cluster-autoscaler.kubernetes.io/{key}": value for key, value in capacity.items()},
    }
    anywhere = [{"operator": "Exists"}]
    daemons = item(
        "DaemonSet", "agent", "ops", api="apps/v1", spec={"template": {"spec": pod("", tolerations=anywhere)["spec"]}}
    )
    history = play(machines, daemons, pods(4, 2, nodeSelector={"tier": "batch"}, tolerations=anywhere), pod("shy"))

    assert scale_ups(history)[0] == (10, "MachineDeployment/ops/md", 4)
    assert finding(history, "unschedulable-pods").workloads == ["dev/shy"]


def test_anti_affinity_counts_in_the_estimate():
    term = {"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": "x"}}}
    apart = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
    history = play(ovh_pool("main"), pods(3, "10m", labels={"app": "x"}, affinity=apart))

    assert scale_ups(history) == [(10, "main", 3)]
    assert findings(history, "unschedulable-pods") == []


def test_nodes_that_are_already_on_order_arrive_and_are_not_ordered_twice():
    history = play(ovh_pool("main", desiredNodes=1), pod("p"))

    assert (scale_ups(history), attempts(history)[-1]) == ([], (180, "p", "main-new-1"))


def test_expendable_pods_and_a_switched_off_autoscaler_get_no_nodes():
    assert scale_ups(play(ovh_pool("main"), pod("p", priority=-11))) == []
    assert scale_ups(play(ovh_pool("main"), pod("p"), autoscale=False)) == []


def test_pods_that_want_gpus_wait_half_a_minute():
    wanting = pod("p")
    wanting["spec"]["containers"][0]["resources"]["limits"] = {"nvidia.com/gpu": 1}
    gpu_node = node("a", labels={"agentpool": "gpu"}, **{"nvidia.com/gpu": 1})

    assert scale_ups(play(gpu_node, pod("load", 4, nodeName="a"), wanting)) == [(30, "gpu", 1)]


def test_a_pod_that_stays_pending_is_told_of_the_nodes_that_came_since():
    history = play(ovh_pool("small", "b2-7"), pod("fits", 1), pod("giant", 64))

    assert finding(history, "unschedulable-pods").facts.message == "0/1 nodes are available: 1 Insufficient cpu."
