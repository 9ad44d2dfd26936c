"""Printed commands: safe for any name, and right for the cluster at hand."""

import json

import jsonpatch
import pytest
import yaml
from msgspec.structs import replace

from dashboard.viewer.examples import EXAMPLES
from scheduler_core.analysis.experiments.edits import SetField, SetGate, SetQuota, SetStrategies
from scheduler_core.analysis.experiments.fixes.baseline import Baseline
from scheduler_core.analysis.experiments.fixes.patches import commands
from scheduler_core.analysis.experiments.fixes.suggest import search_to_admit, suggest
from scheduler_core.cluster import Cluster
from scheduler_core.objects.configuration import Configuration, Installation
from scheduler_core.objects.meta import Metadata, OwnerReference
from scheduler_core.objects.nodes import ConfigData, ConfigMap, NodePool, NodeShard, NodeShardSpec
from scheduler_core.objects.queues import ClusterQueue, ResourceFlavor
from scheduler_core.objects.workloads import PodSet, Workload, WorkloadSpec
from tests.kit.kueue import GPU, cluster, dump, queue, report, running, workload
from tests.kit.patches import kubectl_calls, patched
from tests.kit.reading import read_dump

OLD = Installation(api_version="kueue.x-k8s.io/v1beta1", namespace="batch", config_map="config", deployment="manager")


def command_for(source, edit):
    base = Baseline(source)
    return commands(source, [(base.original(edit.target), *base.changed_objects(base.setting(edit)))])


@pytest.mark.parametrize("name", ["--all", "a b; echo `x` $(y) 'q'", "a\nEOF\necho b"])
def test_no_name_becomes_an_option_or_reaches_the_shell(name):
    meta, scoped = Metadata(name=name), Metadata(name=name, namespace=name)
    owned = Workload(metadata=replace(scoped, owner_references=(OwnerReference(kind=name, name=name),)))
    pool, rules = NodePool(metadata=meta), ClusterQueue(metadata=meta)
    pairs = [
        (rules, SetField("ClusterQueue", name, "weight", 2).applied_to(rules)),
        (NodeShard(metadata=meta), NodeShard(metadata=meta, spec=NodeShardSpec(nodes_desired=(name,)))),
        (pool, replace(pool, spec=replace(pool.spec, max_nodes=9))),
        (owned, replace(owned, spec=WorkloadSpec(queue_name=name, active=False, pod_sets=(PodSet(name=name),)))),
        (None, ResourceFlavor(metadata=meta)),
        (None, ConfigMap(metadata=scoped, data=ConfigData(priorities={"1": (name,)}))),
        (Configuration(), Configuration(feature_gates={"PartialAdmission": False})),
    ]
    source = Cluster(installation=Installation(namespace=name, config_map=name, deployment=name))
    calls = kubectl_calls(commands(source, pairs))

    assert [call[0] for call in calls] == [*["patch"] * 5, "apply", "apply", "edit", "rollout"]
    for verb, *arguments, given in calls:
        if verb == "apply":
            assert yaml.safe_load(given)["metadata"]["name"] == name
        else:
            target, *options = arguments[verb == "rollout" :]
            assert target.endswith(f"/{name}") and not target.startswith("-")
            assert {each for each in options if each.startswith("-")} <= {f"--namespace={name}", "--type=merge", "-p"}


def test_a_quota_patch_fails_on_a_queue_that_was_rearranged():
    items = dump(queue("a", {"default": 1, "spot": 2}))["items"]
    command = command_for(
        read_dump({"kind": "List", "items": items}), SetQuota("ClusterQueue", "a", "spot", GPU, "nominalQuota", 5)
    )

    assert (
        patched(items, command).all(ClusterQueue)[0].spec.resource_groups[0].flavors[1].resources[0].nominal_quota
        == "5"
    )
    next(each for each in items if each["kind"] == "ClusterQueue")["spec"]["resourceGroups"][0]["flavors"].reverse()
    with pytest.raises(jsonpatch.JsonPatchTestFailed):
        patched(items, command)


def classed(*classes):
    kind = {"apiVersion": "kueue.x-k8s.io/v1beta2", "kind": "WorkloadPriorityClass"}
    reference = {"group": "kueue.x-k8s.io", "kind": "WorkloadPriorityClass", "name": "low"}
    pending = workload("a/job-train-1a2b3", 4, priority=1, priorityClassRef=reference)
    pending["metadata"] |= {"uid": "u", "ownerReferences": [{"apiVersion": "batch/v1", "kind": "Job", "name": "train"}]}
    given = [kind | {"metadata": {"name": name}, "value": value} for name, value in classes]
    source = cluster(given, queue("a", 4, within="LowerPriority"), running("a/old", 4, priority=5), pending)
    fixes = search_to_admit(replace(source, installation=OLD), "train").run().fixes
    return next(each for each in fixes if "priority" in each.summary)


def test_a_priority_from_a_class_is_changed_by_the_jobs_label():
    fix = classed(("low", 1), ("high", 100))

    assert fix.summary == "Raise the priority of a/train from 1 to 100, with the WorkloadPriorityClass high."
    ((*arguments, patch, _),) = kubectl_calls(fix.command)
    assert arguments == ["patch", "job.batch/train", "--namespace=a", "--type=merge", "-p"]
    assert json.loads(patch) == {"metadata": {"labels": {"kueue.x-k8s.io/priority-class": "high"}}}


def test_a_class_that_is_needed_is_created_first_in_the_clusters_api_version():
    created, labelled = kubectl_calls(classed(("low", 1)).command)

    assert yaml.safe_load(created[-1]) == {
        "apiVersion": "kueue.x-k8s.io/v1beta1",
        "kind": "WorkloadPriorityClass",
        "metadata": {"name": "priority-6"},
        "value": 6,
    }
    assert "priority-6" in labelled[-2]


def test_a_workload_is_named_with_its_group():
    command = command_for(cluster(queue("a", 1), workload("a/job", 2)), SetField("Workload", "a/job", "priority", 3))

    assert command.startswith("kubectl patch workloads.kueue.x-k8s.io/job --namespace=a ")


def test_the_configuration_is_changed_where_and_as_this_cluster_has_it():
    command = command_for(Cluster(installation=OLD), SetStrategies(("LessThanInitialShare",)))

    assert "#     enable: true" in command
    assert [call[:-1] for call in kubectl_calls(command)] == [
        ["edit", "configmap/config", "--namespace=batch"],
        ["rollout", "restart", "deployment/manager", "--namespace=batch"],
    ]
    assert "enable" not in command_for(Cluster(), SetStrategies(("LessThanInitialShare",)))


def test_a_gate_goes_where_the_others_are():
    source = Cluster(objects=(Configuration(feature_gates={"TLSOptions": False}, feature_gates_from="flag"),))
    command = command_for(source, SetGate("PartialAdmission", False))

    assert "Add PartialAdmission=false to the --feature-gates argument" in command
    assert "configmap" not in command


@pytest.mark.parametrize(
    ("example", "parts"),
    [
        ("volcano-serial-binds", ["kubectl patch nodeshard/", "--scheduler-sharding-mode=none"]),
        ("argo-preferred-affinity", ["cluster-autoscaler-priority-expander", "requiredDuringScheduling"]),
    ],
)
def test_the_node_layers_fixes_have_commands_that_a_shell_can_run(example, parts):
    source = EXAMPLES[example].cluster()
    text = "\n".join(fix.command for each in suggest(source, report(source)).findings for fix in each.fixes)

    assert kubectl_calls(text)
    assert [part for part in parts if part not in text] == []
