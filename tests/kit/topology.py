"""Small clusters whose flavor has a topology of racks and nodes."""

from tests.kit.kueue import GPU, flavor, kueue
from tests.kit.reading import item

HOST = "kubernetes.io/hostname"


def fabric(slots=110, flavors=("default",), **gpus):
    """Nodes by name, each in the rack that its first letter names."""
    status = {"conditions": [{"type": "Ready", "status": "True"}]}
    nodes = [
        item(
            "Node",
            name,
            api="v1",
            metadata={"labels": {"pool": "gpu", "rack": name[0], HOST: name}},
            status={**status, "allocatable": {GPU: size, "pods": slots}},
        )
        for name, size in gpus.items()
    ]
    topology = kueue("Topology", "fabric", {"levels": [{"nodeLabel": "rack"}, {"nodeLabel": HOST}]})
    return [topology, *[flavor(name, topologyName="fabric", nodeLabels={"pool": "gpu"}) for name in flavors], *nodes]


def on_nodes(holder, node):
    given = holder["status"]["admission"]["podSetAssignments"][0]
    given["topologyAssignment"] = {
        "levels": [HOST],
        "slices": [
            {"domainCount": 1, "valuesPerLevel": [{"universal": node}], "podCounts": {"universal": given["count"]}}
        ],
    }
    return holder


def in_one(level, job):
    job["spec"]["podSets"][0]["topologyRequest"] = {"required": level}
    return job
