"""Deployments, StatefulSets and Jobs that Kueue does not manage, and why their pods get no node."""

import pytest

from scheduler_core.analysis.experiments.fixes.suggest import suggest
from scheduler_core.analysis.placement.explaining import explain_pod
from scheduler_core.analysis.run import replay
from scheduler_core.intake.redaction.redactor import Redaction
from tests.kit.nodes import attempts, finding, findings, node, play, played, pod
from tests.kit.reading import cluster_of, item, refusal

HOST = "kubernetes.io/hostname"
TAINTED = {"taints": [{"key": "pool", "value": "other", "effect": "NoSchedule"}]}


def controller(kind, cpu=1, metadata=None, pod_spec=None, **spec):
    template = {"metadata": {"labels": {"app": "web"}}, "spec": pod("", cpu, **(pod_spec or {}))["spec"]}
    api = "batch/v1" if kind == "Job" else "apps/v1"
    return item(kind, "web", "dev", api=api, metadata=metadata, spec={"template": template, **spec})


@pytest.mark.parametrize("metadata", [{}, {"uid": "from-a-cluster"}])
@pytest.mark.parametrize(
    ("kind", "count"), [("Deployment", "replicas"), ("StatefulSet", "replicas"), ("Job", "parallelism")]
)
def test_their_pods_are_placed(kind, count, metadata):
    history = play(node("a"), controller(kind, metadata=metadata, **{count: 2}))

    assert [each[1:] for each in attempts(history)] == [("web-0", "a"), ("web-1", "a")]


def test_a_clusters_own_pods_go_before_their_controller():
    history = play(node("a"), controller("Deployment", metadata={"uid": "1"}, replicas=3), pod("real"))

    assert [each[1] for each in attempts(history)] == ["real"]


@pytest.mark.parametrize(("policy", "tried"), [("OrderedReady", 2), ("Parallel", 3)])
def test_a_stateful_set_makes_no_pod_after_one_that_has_no_node(policy, tried):
    source = cluster_of(node("a"), controller("StatefulSet", cpu=3, replicas=3, podManagementPolicy=policy))

    assert [len(attempts(played(each))) for each in (source, Redaction(source).cluster)] == [tried, tried]


def test_too_many_replicas_are_refused():
    assert "the number of pods is over the limit" in refusal([node("a"), controller("Deployment", replicas=10**9)])


def test_a_spread_that_counts_a_tainted_node_is_named_and_mended_in_the_deployment():
    rule = {"maxSkew": 1, "topologyKey": HOST, "whenUnsatisfiable": "DoNotSchedule"}
    spread = {"topologySpreadConstraints": [rule | {"labelSelector": {"matchLabels": {"app": "web"}}}]}
    source = cluster_of(node("a"), node("b", spec=TAINTED), controller("Deployment", replicas=3, pod_spec=spread))

    found = suggest(source, replay(source)).findings[0]

    assert "2 pods of dev/web fit no node" in found.summary
    assert "counts the tainted b" in found.summary
    assert found.fixes[0].summary.startswith("Set nodeTaintsPolicy: Honor")
    assert found.fixes[0].command.splitlines() == [
        "# Change this in the manifest of Deployment dev/web, and submit it again:",
        '#   spec.template.spec.topologySpreadConstraints[0].nodeTaintsPolicy: "Honor"',
    ]


@pytest.mark.parametrize(
    ("spec", "cause", "fix"),
    [
        ({"nodeSelector": {"tier": "fsat"}}, "tier=fsat, which no node has", "Set tier to fast in the nodeSelector"),
        ({"nodeSelector": {HOST: "b"}}, "does not tolerate pool=other:NoSchedule", "Tolerate pool=other:NoSchedule"),
        ({"cpu": 6}, "the largest node has 4 cores", "Lower the request for cpu to 4"),
    ],
)
def test_the_cause_and_the_fix_are_in_the_pods_own_spec(spec, cause, fix):
    source = cluster_of(node("a", labels={"tier": "fast"}), node("b", spec=TAINTED), pod("one", **spec))

    found = suggest(source, replay(source)).findings[0]

    assert cause in " ".join([found.summary, *found.evidence])
    assert any(each.summary.startswith(fix) for each in found.fixes)


def test_a_pod_that_outranks_others_would_preempt_and_is_not_unschedulable():
    full = [pod("low", 4, nodeName="a"), pod("peer", 4, nodeName="b", priority=9)]
    history = play(node("a"), node("b"), *full, pod("vip", 2, priority=9))

    assert finding(history, "pod-preemption").facts.nodes == ["a"]
    assert "would evict dev/low from a" in explain_pod(history, "dev/vip").lead
    assert not findings(history, "unschedulable-pods")


def test_a_pod_that_may_not_preempt_is_unschedulable():
    history = play(node("a"), pod("low", 4, nodeName="a"), pod("vip", 2, priority=9, preemptionPolicy="Never"))

    assert "Its preemptionPolicy is Never" in finding(history, "unschedulable-pods").evidence[0]


def test_a_pod_of_a_built_in_class_is_not_taken_for_one_of_low_priority():
    critical = pod("agent", 4, nodeName="a", priorityClassName="system-node-critical")

    history = play(node("a"), critical, pod("vip", 2, priority=9))

    assert history.lowest_priority() == 2_000_001_000
