import pytest

from scheduler_core.intake.writing import documents
from scheduler_core.nodes.autoscaler.expanders import expanders_of
from tests.kit.files import notices
from tests.kit.nodes import node, pod
from tests.kit.reading import item, read_files

NAME = "cluster-autoscaler-priority-expander"


def cluster_with(name=NAME, namespace="kube-system", data=None, args=("--expander=priority",)):
    container = {"name": "cluster-autoscaler", "image": "cluster-autoscaler:v1.33.0", "args": list(args)}
    autoscaler = item(
        "Deployment", "ca", "kube-system", "apps/v1", spec={"template": {"spec": {"containers": [container]}}}
    )
    config = item("ConfigMap", name, namespace, "v1", data=data or {"priorities": "10: [cheap]"})
    return read_files([node("n"), pod("p"), autoscaler, config])


@pytest.mark.parametrize(
    ("given", "told"),
    [
        ({"name": "priority-expander"}, f"only the one named {NAME}"),
        ({"namespace": "scaling"}, "looks only in kube-system"),
        ({"args": ["--expander=priority", "--namespace", "scaling"]}, "looks only in scaling"),
        ({"args": ["--expander=least-waste"]}, "does not run with --expander=priority"),
        ({"data": {"priority": "10: [cheap]"}}, "no key named priorities"),
        ({"data": {"priorities": "'10': [cheap]"}}, "in quotes"),
        ({"data": {"priorities": "10: [cheap]\n5: ['^(?!cheap)']"}}, "priority 5 is not a regular expression"),
    ],
)
def test_a_config_map_that_the_autoscaler_ignores_is_ignored_and_reported(given, told):
    cluster = cluster_with(**given)

    assert expanders_of(cluster).priority("cheap") is None
    assert told in notices(cluster)


def test_one_in_the_namespace_of_the_flag_counts_also_once_it_is_written_out():
    cluster = cluster_with(namespace="scaling", args=["--expander=priority", "--namespace=scaling"])

    for each in (cluster, read_files(documents(cluster))):
        assert (expanders_of(each).priority("cheap"), notices(each)) == (10, "")
