"""Findings that say how far a replay can be trusted."""

import msgspec
import pytest

from scheduler_core.analysis.findings import probes
from scheduler_core.analysis.run import replay
from tests.kit.findings import findings_of, kinds
from tests.kit.kueue import GPU, configuration, queue, with_flavor, written
from tests.kit.reading import cluster_of, item
from tests.kit.topology import fabric

ACTIVE = {"conditions": [{"type": "Active", "status": "True"}]}


def checked_by(controller):
    check = item("AdmissionCheck", "check", spec={"controllerName": controller}, status=ACTIVE)
    return [check, *queue("a", 4, admissionChecksStrategy={"admissionChecks": [{"name": "check"}]})]


@pytest.mark.parametrize(
    ("objects", "workload", "cause"),
    [
        (checked_by("kueue.x-k8s.io/multikueue"), {}, "multikueue"),
        (queue("a", 4), {"status": {"unhealthyNodes": [{"name": "n1"}]}}, "node-replacement"),
        (
            [configuration(featureGates={"ConcurrentAdmission": True}), *queue("a", 4, concurrentAdmissionPolicy={})],
            {},
            "concurrent-admission",
        ),
    ],
)
def test_a_feature_that_is_not_modelled_names_only_the_workloads_that_use_it(objects, workload, cause):
    [finding] = findings_of(objects, queue("b", 4), written("a/train", 1, **workload), written("b/bystander", 1))

    assert (kinds([finding]), finding.workloads) == ([("not-modelled", cause)], ["a/train"])


@pytest.mark.parametrize("is_on", [True, False])
def test_a_slice_that_would_keep_its_nodes_is_not_modelled(is_on):
    gates = configuration(featureGates={"ElasticJobsViaWorkloadSlicesWithTAS": is_on})
    grown = written("a/grown", 1)
    grown["metadata"]["annotations"] = {"kueue.x-k8s.io/workload-slice-replacement-for": "a/old"}

    found = kinds(findings_of(gates, fabric(r1=2), queue("a", 4), grown))

    assert (("not-modelled", "elastic") in found) == is_on


def test_a_gate_is_a_finding_only_if_it_is_unknown_or_changed_and_not_followed():
    def found(**gates):
        return findings_of(configuration(featureGates=gates), queue("a", 4), written("a/train", 1))

    assert found(PartialAdmission=False, TASBalancedPlacement=False, TLSOptions=False) == []
    assert kinds(found(HierarchicalCohorts=False)) == [("not-modelled", "gate")]
    assert "Did you mean PartialAdmission?" in found(PartialAdmision=True)[0].summary


def devices(request, **mapping):
    template = {"spec": {"devices": {"requests": [{"name": "gpu", "exactly": {"deviceClassName": "gpus", **request}}]}}}
    return [
        configuration(resources={"deviceClassMappings": [{"name": GPU, "deviceClassNames": ["gpus"], **mapping}]}),
        item("ResourceClaimTemplate", "one", "a", api="resource.k8s.io/v1", spec=template),
    ]


CLAIM = {"resourceClaims": [{"name": "gpu", "resourceClaimTemplateName": "one"}]}


def test_a_claim_that_cannot_be_judged_is_a_finding():
    def found(*args, **mapping):
        return kinds(findings_of(devices(*args, **mapping), queue("a", 4), written("a/train", 0, pod=CLAIM)))

    assert found({}) == []
    assert found({"selectors": [{"cel": {"expression": "true"}}]}) == [("not-modelled", "devices")]
    assert found({}, sources=[{}]) == [("not-modelled", "devices")]


def raised_default(inflight):
    def limits(gpus):
        spec = {"limits": [{"type": "Container", "defaultRequest": {GPU: gpus}}]}
        return item("LimitRange", "defaults", "a", api="v1", spec=spec)

    return findings_of(
        devices({}),
        limits(1),
        queue("a", 8, queueingStrategy="StrictFIFO"),
        written("a/serving", 4),
        written("a/eval", 4),
        written("a/finetune", 0, pod={**CLAIM, "containers": [{"name": "main"}]}, pod_set={"count": 2}),
        runSeconds={"a/eval": 30},
        events=[{"at": 25, "apply": limits(3), "inflight": inflight}],
    )


def test_an_update_in_flight_leaves_a_stale_charge_and_an_over_admission():
    [finding] = raised_default(inflight=True)

    assert (finding.kind, finding.severity, finding.workloads) == ("stale-requests", "critical", ["a/finetune"])
    assert (finding.facts.charged, finding.facts.current) == ({GPU: 4}, {GPU: 8})
    assert finding.summary.endswith("then needs 12 GPUs in flavor default, and its quota is 8 GPUs.")
    assert raised_default(inflight=False) == []


def two_equal_borrowers():
    cohorts = [item("Cohort", name, spec={"parentName": "all"}) for name in ("left", "right")]
    return [
        configuration(fairSharing={}),
        *cohorts,
        *queue("owner", 4, cohort="all", preemption={"reclaimWithinCohort": "Any"}),
        *queue("left", cohort="left"),
        *queue("right", cohort="right"),
        written("left/burst", 2),
        written("right/burst", 2),
        written("owner/claim", 2),
    ]


def test_a_choice_between_equal_victims_is_a_tie_found_only_by_probing():
    [finding] = findings_of(two_equal_borrowers(), probes=True)

    assert (finding.kind, finding.cycle, finding.workloads) == ("tie", 3, ["left/burst", "right/burst"])
    assert "can also evict both" in finding.summary
    assert findings_of(two_equal_borrowers()) == []


def test_the_scenario_values_of_a_timing_finding_replay_the_other_outcome():
    # Once `first` ends, `early` is parked for a second. Any longer, and `late` gets in ahead of it.
    parts = queue("a", 4), written("a/first", 4), written("a/early", 4), written("a/late", 4, priority=1)
    scenario = {"runSeconds": {"a/first": 17}}

    [finding] = findings_of(*parts, probes=True, **scenario)

    delays = {name: msgspec.to_builtins(finding.facts)[name] for name in ("evictionSeconds", "requeueSeconds")}
    assert finding.kind == "timing-dependent"
    assert replay(cluster_of(with_flavor(*parts), **scenario)).final.running == ["a/early"]
    assert replay(cluster_of(with_flavor(*parts), **scenario, **delays)).final.running == ["a/late"]


def test_a_replay_over_the_budget_is_not_probed_and_says_so(monkeypatch):
    monkeypatch.setattr(probes, "BUDGET", 5)

    report = replay(cluster_of(with_flavor(two_equal_borrowers())), probes=True)

    assert report.findings == []
    assert any("too big to repeat" in each for each in report.assumptions)
