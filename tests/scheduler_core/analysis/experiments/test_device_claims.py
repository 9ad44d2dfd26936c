"""A device claim that Kueue refuses gets a remedy."""

import pytest

from scheduler_core.analysis.experiments.fixes.search import QUICK_BUDGET
from scheduler_core.analysis.experiments.fixes.suggest import Remedies
from scheduler_core.analysis.experiments.upgrade.later import with_later_releases
from scheduler_core.analysis.run import replay
from tests.kit.kueue import GPU, cluster, configuration, dump, queue, workload
from tests.kit.nodes import example
from tests.kit.reading import item, read_files

CLASS = "gpu.example.com"


def claim(kind="ResourceClaimTemplate", **exactly):
    spec = {"devices": {"requests": [{"name": "gpu", "exactly": {"deviceClassName": CLASS, **exactly}}]}}
    return item(
        kind, "one-gpu", "a", api="resource.k8s.io/v1", spec=spec if kind == "ResourceClaim" else {"spec": spec}
    )


def mapped(*classes, **fields):
    return configuration(resources={"deviceClassMappings": [{"name": GPU, "deviceClassNames": classes}]}, **fields)


def job(**reference):
    claims = [{"name": "gpu", **(reference or {"resourceClaimTemplateName": "one-gpu"})}]
    return workload("a/job", 0, pod={"resourceClaims": claims})


@pytest.mark.parametrize(
    ("items", "summary", "command"),
    [
        ([claim(), job()], f"Map DeviceClass {CLASS} to {GPU} in deviceClassMappings.", f"#       - {CLASS}"),
        ([mapped("other"), claim(), job()], f"Map DeviceClass {CLASS} to", f"- other\n#       - {CLASS}"),
        (
            [mapped(CLASS, featureGates={"KueueDRAIntegration": False}), claim(), job()],
            "Turn on the feature gate KueueDRAIntegration.",
            "KueueDRAIntegration: true",
        ),
        (
            [mapped(CLASS), claim(adminAccess=True), job()],
            "Make the ResourceClaimTemplate a/one-gpu again, without adminAccess.",
            "exactly.adminAccess: (remove it)",
        ),
        ([mapped(CLASS), claim(allocationMode="All"), job()], "with allocationMode: ExactCount.", '"ExactCount"'),
        (
            [mapped(CLASS), claim(), job(resourceClaimTemplateName="one-gpus")],
            "Submit a/job with the ResourceClaimTemplate one-gpu.",
            'resourceClaimTemplateName: "one-gpu"',
        ),
        (
            [mapped(CLASS), claim("ResourceClaim"), job(resourceClaimName="one-gpu")],
            "with a ResourceClaimTemplate in place of each ResourceClaim.",
            "kind: ResourceClaimTemplate",
        ),
    ],
)
def test_the_remedy_admits_it(items, summary, command):
    refused = cluster(queue("a", 2), items)
    assert replay(refused).final.waiting == ["a/job"]

    [fix] = Remedies(refused, "job", QUICK_BUDGET).every().fixes

    assert summary in fix.summary
    assert command in fix.command
    change = {"apiVersion": "v1", "kind": "List", "items": fix.documents}
    assert replay(read_files(dump(queue("a", 2), items), change)).final.running == ["a/job"]


def test_a_stale_charge_names_its_update_and_the_changes_to_kueue_that_end_it():
    stale = example("dra-stale-requests")

    finding = with_later_releases(stale, replay(stale)).findings[0]

    assert "because Kueue missed the update of LimitRange research/defaults during cycle 5." in finding.summary
    cures, _, rest = finding.later_releases.summary.partition(" each end it here. ")
    assert "derive the device charge again" in cures
    assert rest == "“On requeue, keep the old device charge only if the generation is unchanged” does not end it."
