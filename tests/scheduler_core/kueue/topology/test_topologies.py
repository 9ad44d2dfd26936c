import random

import msgspec
import pytest

from scheduler_core.kueue.settings import settings_for
from scheduler_core.kueue.topology import Request, Topologies, TopologyUsage, decode
from scheduler_core.objects import Object
from scheduler_core.objects.configuration import Configuration
from scheduler_core.objects.scenario import ScenarioSpec
from scheduler_core.objects.workloads import PodSet, TopologyAssignment
from scheduler_core.trace.frames import Domain

HOST = "kubernetes.io/hostname"
READY = [{"type": "Ready", "status": "True"}]


def made(kind, name, labels=None, **parts):
    return msgspec.convert({"kind": kind, "metadata": {"name": name, "labels": labels or {}}, **parts}, Object)


def node(name, gpu, conditions=READY, **spec):
    """`a1x` is in block `a` and rack `1`."""
    status = {"allocatable": {"gpu": gpu, "pods": 110}, "conditions": conditions}
    return made("Node", name, {"block": name[0], "rack": name[1], HOST: name}, spec=spec, status=status)


def fabric(*objects, levels=("block", "rack", HOST), gates=None, **gpus):
    topologies = Topologies(settings_for(Configuration(feature_gates=gates or {}), ScenarioSpec()))
    topologies.apply(made("Topology", "fabric", spec={"levels": [{"nodeLabel": label} for label in levels]}))
    for name in ("main", "twin"):
        topologies.apply(made("ResourceFlavor", name, spec={"topologyName": "fabric"}))
    for item in [*(node(name, gpu) for name, gpu in gpus.items()), *objects]:
        topologies.apply(item)
    return topologies


def pods(count, gpu=1, name="main", flavor="main", pod=None, **asked):
    pod_set = {"name": name, "count": count, "topologyRequest": asked, "template": {"spec": pod or {}}}
    return Request(msgspec.convert(pod_set, PodSet), count, flavor, {"gpu": gpu})


def outcome(topologies, *requests, **options):
    placement = topologies.place(list(requests), **options)
    if placement.failure:
        return placement.failure.cause.message()
    found = {
        name: {"/".join(each.values): each.count for each in domains} for name, domains in placement.domains.items()
    }
    return found if len(found) > 1 else found["main"]


def on(name, count, flavor="main"):
    return TopologyUsage(flavor, (Domain((name,), count),), {"gpu": 1})


def test_a_required_rack_is_the_tightest_that_holds_everything():
    assert outcome(fabric(a1x=8, a2x=3, a2y=2, b1x=3), pods(4, required="rack")) == {"a2x": 3, "a2y": 1}


def test_racks_of_one_name_in_different_blocks_are_different_racks():
    assert (
        outcome(fabric(a1x=2, b1x=2), pods(3, required="rack"))
        == 'topology "fabric" allows to fit only 2 out of 3 pod(s)'
    )


def test_a_preference_widens_to_the_block_and_then_to_everywhere():
    topologies = fabric(a1x=2, a2x=2, b1x=3)

    assert outcome(topologies, pods(4, preferred="rack")) == {"a1x": 2, "a2x": 2}
    assert outcome(topologies, pods(6, preferred="rack")) == {"a1x": 2, "a2x": 1, "b1x": 3}


@pytest.mark.parametrize("asked", [{"unconstrained": True}, {}])
def test_pods_that_may_go_anywhere_fill_the_fullest_nodes_first(asked):
    assert outcome(fabric(a1x=4, a1y=1, b1x=2), pods(5, **asked)) == {"a1x": 2, "a1y": 1, "b1x": 2}


def test_without_the_mixed_profile_they_fill_the_roomiest_first():
    assert outcome(fabric(a1x=4, a1y=1, b1x=2, gates={"TASProfileMixed": False}), pods(5)) == {"a1x": 4, "a1y": 1}


def test_slices_stay_whole():
    topologies, sliced = (
        fabric(a1x=3, a1y=3),
        {"required": "rack", "podSetSliceRequiredTopology": HOST, "podSetSliceSize": 2},
    )

    assert outcome(topologies, pods(4, **sliced)) == {"a1x": 2, "a1y": 2}
    assert outcome(topologies, pods(6, **sliced)) == 'topology "fabric" allows to fit only 2 out of 3 slice(s)'


def layers(*pairs):
    return {"podsetSliceRequiredTopologyConstraints": [{"topology": label, "size": size} for label, size in pairs]}


def test_each_layer_of_slices_stays_whole():
    topologies, asked = fabric(a1x=3, a1y=3, a2x=3, a2y=1), {"required": "block", **layers(("rack", 4), (HOST, 2))}

    assert outcome(topologies, pods(4, **asked)) == {"a1x": 2, "a1y": 2}
    assert outcome(topologies, pods(8, **asked)) == (
        f'topology "fabric" doesn\'t allow to fit; 1/2 slice(s) fit on level rack; 3/4 slice(s) fit on level {HOST}'
    )


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"required": "zone"}, "no requested topology level: zone"),
        ({"podSetSliceRequiredTopology": "rack"}, "slice topology requested, but slice size not provided"),
        ({"required": "rack", **layers(("block", 2))}, "podset slice topology block is above the podset topology rack"),
        (layers(("rack", 4), (HOST, 3)), "additional slice layer size 3 must evenly divide parent layer size 4"),
        (layers(("rack", 4), (HOST, 0)), "additional slice layer size 0 must evenly divide parent layer size 4"),
    ],
)
def test_a_request_that_makes_no_sense_is_answered_in_kueues_words(asked, message):
    assert outcome(fabric(a1x=8), pods(4, **asked)) == message


def test_a_leader_goes_into_the_domain_of_its_workers():
    group = {"required": "rack", "podSetGroupName": "g"}

    found = outcome(fabric(a1x=4, a2x=4, a2y=1), pods(1, name="leader", **group), pods(4, **group))

    assert found == {"leader": {"a2x": 1}, "main": {"a2x": 3, "a2y": 1}}


def test_a_later_pod_set_sees_what_an_earlier_one_took_and_nothing_stays_taken():
    topologies = fabric(a1x=2, a1y=3)
    both = pods(2, name="first", required=HOST), pods(2, flavor="twin", required=HOST)

    assert outcome(topologies, *both) == outcome(topologies, *both) == {"first": {"a1x": 2}, "main": {"a1y": 2}}


def test_the_message_counts_the_nodes_that_were_excluded_and_the_evidence_those_left_out():
    tainted = node("a1t", 8, taints=[{"key": "spot", "value": "yes", "effect": "NoSchedule"}])
    topologies = fabric(tainted, node("a1c", 8, unschedulable=True), node("a1n", 8, conditions=[]), a1x=0, a1y=1, b1x=8)

    failure = topologies.place([pods(2, required="rack", pod={"nodeSelector": {"block": "a"}})]).failure

    assert failure.cause.message().endswith(
        'Total nodes: 4; excluded: nodeSelector: 1, resource "gpu": 1, taint "spot=yes:NoSchedule": 1'
    )
    assert (failure.best[0], failure.left_out) == (Domain(("a", "1"), 1), {("cordoned", ""): 1, ("not-ready", ""): 1})


def test_taints_are_ignored_where_the_lowest_level_is_not_the_node():
    tainted = node("a1t", 2, taints=[{"key": "spot", "effect": "NoSchedule"}])

    assert outcome(fabric(tainted, levels=("block", "rack"), a1x=1), pods(3, required="rack")) == {"a/1": 3}


def test_other_pods_count_even_as_if_empty_until_they_end():
    spec = {"nodeName": "a1x", "containers": [{"resources": {"requests": {"gpu": 3}}}]}
    topologies = fabric(made("Pod", "daemon", spec=spec), a1x=4)
    topologies.hold(on("a1x", 1))

    assert outcome(topologies, pods(2), as_if_empty=True) == 'topology "fabric" allows to fit only 1 out of 2 pod(s)'
    assert topologies.apply(made("Pod", "daemon", spec=spec, status={"phase": "Succeeded"}))
    assert outcome(topologies, pods(4), as_if_empty=True) == {"a1x": 4}
    assert outcome(topologies, pods(4)) == 'topology "fabric" allows to fit only 3 out of 4 pod(s)'


def test_a_flavor_on_the_same_nodes_sees_what_is_held_but_not_what_a_cycle_tries():
    topologies = fabric(a1x=4)

    topologies.add(on("a1x", 4, "twin"))
    assert topologies.fits([on("a1x", 4)])
    topologies.remove(on("a1x", 4, "twin"))
    topologies.hold(on("a1x", 1, "twin"))
    assert not topologies.fits([on("a1x", 4)])


def test_only_a_real_change_of_a_node_calls_for_a_retry():
    topologies = fabric(a1x=4)

    assert [topologies.apply(each) for each in (node("a1x", 4), node("a1x", 8), made("Node", "unlabelled"))] == [
        False,
        True,
        False,
    ]


def test_the_compact_assignment_is_spelt_out():
    hosts = {"individual": {"prefix": "gpu-", "suffix": ".x", "roots": ["2", "1"]}}
    slices = [
        {"domainCount": 2, "valuesPerLevel": [hosts], "podCounts": {"individual": [3, 4]}},
        {"domainCount": 2**31 - 1, "valuesPerLevel": [{"universal": "cpu-1"}], "podCounts": {"universal": 5}},
    ]

    assert decode(msgspec.convert({"slices": slices}, TopologyAssignment)) == (
        Domain(("cpu-1",), 5),
        Domain(("gpu-1.x",), 4),
        Domain(("gpu-2.x",), 3),
    )


@pytest.mark.parametrize("seed", range(5))
def test_counts_that_are_kept_up_to_date_decide_as_fresh_ones_do(seed):
    chance = random.Random(seed)
    gpus = {f"{block}{rack}{host}": chance.randint(0, 8) for block in "ab" for rack in "123" for host in "xyz"}
    kept, held = fabric(**gpus), []
    for _ in range(150):
        asked = {chance.choice(["required", "preferred"]): chance.choice(["block", "rack"]), "podSetGroupName": "g"}
        asked |= chance.choice([{}, layers((HOST, 2)), layers(("rack", 4), (HOST, 2))])
        requests = [pods(4 * chance.randint(1, 3), **asked), pods(1, 2, "leader", **asked)][: chance.randint(1, 2)]
        fresh = fabric(**gpus)
        for usage in held:
            fresh.hold(usage)

        placement = kept.place(requests)

        assert placement == fresh.place(requests)
        assert kept.fits(placement.usage)
        for usage in placement.usage:
            kept.hold(usage)
            held.append(usage)
        while held and chance.random() < 0.5:
            kept.release(held.pop(chance.randrange(len(held))))
