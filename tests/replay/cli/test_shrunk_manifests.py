"""A real API server takes the manifests of a shrunk case."""

import pytest
import yaml

from dashboard.viewer.examples import EXAMPLES
from scheduler_core.analysis.experiments.shrink.attachment import attachment_for
from tests.kit.clusters import KubeCluster, kueue_crds


@pytest.fixture(scope="module")
def kube(tmp_path_factory):
    """Its own, since other tests count what the shared one holds."""
    with KubeCluster(tmp_path_factory.mktemp("kube")) as cluster:
        yield cluster


@pytest.mark.cluster
@pytest.mark.parametrize("redacted", [False, True])
def test_the_jobs_and_nodes_are_valid(kube, redacted):
    text = attachment_for(EXAMPLES["topology"].cluster(), "needs-4-node-rack", redacted).manifests
    items = list(yaml.safe_load_all(text))

    kube.apply(*kueue_crds("v1beta2"))
    kube.apply(*items)

    [job] = [kube.http.get(kube.path(each)).json() for each in items if each["kind"] == "Job"]
    assert job["spec"]["parallelism"] == 4
    assert "kueue.x-k8s.io/podset-required-topology" in job["spec"]["template"]["metadata"]["annotations"]
