import gzip
import json
import random

import msgspec
import pytest

from scheduler_core import nodes
from scheduler_core.analysis.placement.explaining import explain_pod
from scheduler_core.analysis.placement.table import table_of_attempt
from scheduler_core.analysis.run import replay
from scheduler_core.intake import read_json
from scheduler_core.nodes.kube.ledger import NodeLedger
from scheduler_core.nodes.kube.ranking import Ranking
from scheduler_core.nodes.kube.scores import Profile
from scheduler_core.objects.pods import Pod
from scheduler_core.text.links import plain
from scheduler_core.trace.frames import Options
from tests.kit.nodes import attempts, config_map, finding, findings, node, play, pod, pods
from tests.kit.paths import SAMPLES
from tests.kit.reading import cluster_of, item

# Answered by kube-scheduler v1.36.0.
SAMPLE = SAMPLES / "placement.jsonl.gz"
CASES = [json.loads(line) for line in gzip.decompress(SAMPLE.read_bytes()).splitlines()]


def read_case(case):
    return read_json(json.dumps(case["dump"]).encode(), case["name"])


def preferring(value):
    term = {"weight": 1, "preference": {"matchExpressions": [{"key": "pool", "operator": "In", "values": [value]}]}}
    return {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [term]}}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_every_node_fares_as_with_the_real_scheduler(case):
    attempt, expected = replay(read_case(case), Options(full=True)).placements[0], case["expected"]

    assert json.loads(msgspec.json.encode(attempt.nodes)) == expected["nodes"]
    assert (attempt.node, attempt.tied) == (next(iter(expected["best"]), None), len(expected["best"]))
    assert attempt.message == (expected["message"] or "")


@pytest.mark.parametrize("case", CASES[::2], ids=lambda case: case["name"])
def test_a_ranking_that_is_kept_up_to_date_agrees_with_a_new_one(case):
    cluster, chance = read_case(case), random.Random(case["name"])
    ledger = NodeLedger(cluster)
    fleet, shapes = ledger.fleet, [ledger.shapes.of(each.metadata, each.spec) for each in cluster.all(Pod)]
    waiting = next(ledger.shapes.of(p.metadata, p.spec) for p in cluster.all(Pod) if not p.spec.node_name)
    profile = Profile()
    kept = Ranking(waiting, profile, fleet)
    for number in range(25):
        if fleet.host_of and chance.random() < 0.5:
            fleet.release(chance.choice(list(fleet.host_of)))
        else:
            fleet.bind(str(number), chance.choice([waiting, chance.choice(shapes)]), chance.choice(list(fleet.hosts)))
        new = Ranking(waiting, profile, fleet)

        assert (kept.verdict(), kept.table()) == (new.verdict(), new.table())


def test_pods_go_by_priority_and_then_in_order():
    history = play(node("a", cpu=2), pod("first"), pod("second"), pod("urgent", priority=5))

    assert attempts(history) == [(0, "urgent", "a"), (0, "first", "a"), (0, "second", "unschedulable")]


def test_a_pod_is_retried_when_room_is_freed_but_not_before_its_backoff_ends():
    inputs = node("a", cpu=1), pods(2)

    assert attempts(play(*inputs, runSeconds={"dev/p00": 30}))[2:] == [(30, "p01", "a")]
    assert attempts(play(*inputs, events=[{"at": 0.5, "finish": "dev/p00"}]))[2:] == [(1, "p01", "a")]


def test_a_pod_that_waits_for_company_follows_it():
    term = {"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": "db"}}}
    follower = pod("app", affinity={"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}})
    history = play(node("a"), node("b", cpu=8), follower, pod("db", labels={"app": "db"}))

    assert attempts(history) == [(0, "app", "unschedulable"), (0, "db", "b"), (1, "app", "b")]


def test_nodes_come_and_go_with_the_scenario():
    events = [{"at": 5, "apply": node("b")}, {"at": 9, "delete": "b"}, {"at": 12, "apply": pod("late", 3)}]
    history = play(node("a", cpu=1), pod("big", 3), events=events)

    assert attempts(history) == [(0, "big", "unschedulable"), (5, "big", "b"), (12, "late", "unschedulable")]
    assert history.lifecycles["dev/big"][0].ending == "deleted"


def test_the_pods_of_a_replica_set_are_spread_over_zones_by_default():
    zones = [node(name, cpu=64, labels={"topology.kubernetes.io/zone": name[0]}) for name in ("x1", "x2", "y1")]
    history = play(zones, pods(2, labels={"app": "web"}, owner="ReplicaSet/web"))

    assert [where for _, _, where in attempts(history)] == ["x1", "y1"]


def test_a_scheduler_configuration_is_read_from_its_config_map():
    text = """
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
- pluginConfig: [{name: NodeResourcesFit, args: {scoringStrategy: {type: MostAllocated}}}]
  plugins: {score: {disabled: [{name: NodeResourcesBalancedAllocation}]}}
"""
    history = play(node("a"), node("b"), pods(3), config_map("scheduler", config=text))

    assert {where for _, _, where in attempts(history)} == {"a"}
    assert findings(history) == []


@pytest.mark.parametrize(("fitting", "outcome"), [(0, "unschedulable"), (1, "n0"), (2, "error")])
def test_an_invalid_preferred_value_is_an_error_only_if_there_is_something_to_score(fitting, outcome):
    history = play(node("tiny", "1m"), [node(f"n{i}") for i in range(fitting)], pod("p", affinity=preferring(" a")))

    assert attempts(history) == [(0, "p", outcome)]
    assert finding(history, "label-value").facts.values == [" a"]


def test_a_failing_pod_binds_once_only_one_node_is_left():
    history = play(node("a", 1), node("b", 1), pod("bad", affinity=preferring("a ")), pod("good"))

    assert attempts(history) == [(0, "bad", "error"), (0, "good", "a"), (1, "bad", "b")]


def test_the_table_is_rebuilt_from_a_trace_that_does_not_hold_it():
    cluster = cluster_of(node("a"), node("b", 3), pods(9), runSeconds={"dev/p00": 5})
    history = play(node("a"), node("b", 3), pods(9), runSeconds={"dev/p00": 5})
    full = replay(cluster, Options(full=True)).placements

    for (cycle, attempt), whole in zip(history.attempts(), full, strict=True):
        table = table_of_attempt(history, history.life_at(attempt.pod, cycle), cycle, attempt)
        assert attempt.nodes == {}
        assert {row.node: row.result for row in table.rows} == whole.nodes
        assert table.agrees_with(attempt)


def test_an_explanation_gives_the_whole_tie_or_the_nearest_miss():
    history = play(node("a"), node("b"), node("c", 2), pod("fits"), pod("huge", 5))

    assert "one of 2 nodes that tie with 454 points: a and b" in plain(explain_pod(history, "dev/fits").lead)
    assert explain_pod(history, "dev/huge").notes == [
        "It asks for 5 cores, and the largest node has 4 cores.",
        "Closest is b, with 4 cores free.",
    ]
    assert "0/3 nodes are available: 3 Insufficient cpu." in finding(history, "unschedulable-pods").summary


def test_what_is_left_out_is_said():
    history = play(
        node("a", 2),
        pod("low", nodeName="a"),
        pod("batch", schedulerName="volcano"),
        pod("stateful", volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]),
    )

    assert {each.facts.cause: each.workloads for each in findings(history, "not-modelled")} == {
        "another-scheduler": ["dev/batch"],
        "volumes": ["dev/stateful"],
    }


def test_the_batch_schedulers_objects_are_reported_as_not_modelled():
    report = replay(
        cluster_of(node("a"), pod("p"), item("PodGroup", "gang", "dev", api="scheduling.volcano.sh/v1beta1"))
    )

    assert [(each.kind, "1 PodGroup" in each.summary) for each in report.findings] == [("not-modelled", True)]


def test_the_layer_is_wanted_only_when_there_is_something_to_place():
    queue = item("ClusterQueue", "team", api="kueue.x-k8s.io/v1beta2", spec={})

    assert nodes.wanted(cluster_of(node("a"), pod("p")))
    assert not nodes.wanted(cluster_of(node("a"), pod("p", nodeName="a")))
    assert not nodes.wanted(cluster_of(node("a"), pod("p"), queue))
    assert nodes.wanted(cluster_of(node("a"), queue, placePods=True))


def test_pods_are_alike_unless_a_selector_reads_the_label_in_which_they_differ():
    indexed = [pod(f"p{index}", labels={"example.com/index": str(index)}) for index in range(3)]
    term = {"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"example.com/index": "1"}}}
    shy = pod("shy", affinity={"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}})

    assert len(play(node("a"), indexed).shapes) == 1
    assert attempts(play(node("a"), indexed, events=[{"at": 1, "apply": shy}]))[-1] == (1, "shy", "unschedulable")
