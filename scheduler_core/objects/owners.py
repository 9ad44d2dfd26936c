"""Which of the input's pods are a Workload's, and what made a pod."""

from collections.abc import Iterable, Iterator

from scheduler_core.objects.pods import Pod
from scheduler_core.objects.workloads import Workload

_JOB_LABELS = {
    "jobset.sigs.k8s.io/jobset-name": "JobSet",
    "ray.io/cluster": "RayCluster",
}


class OwnedPods:
    def __init__(self, pods: Iterable[Pod]) -> None:
        self._by_owner: dict[tuple[str, str, str], list[str]] = {}
        for pod in sorted(pods, key=lambda pod: pod.key):
            for kind, name in _owners(pod):
                self._by_owner.setdefault((pod.metadata.namespace, kind, name), []).append(pod.key)

    def of(self, workload: Workload) -> list[str]:
        if not self._by_owner:
            return []
        meta = workload.metadata
        owners = [("Workload", meta.name), *((owner.kind, owner.name) for owner in meta.owner_references)]
        return list(dict.fromkeys(key for owner in owners for key in self._by_owner.get((meta.namespace, *owner), ())))


def controller_of(pod: Pod) -> tuple[str, str]:
    """The kind and name of the object in which a person changes its spec. Both are empty for a bare pod."""
    meta = pod.metadata
    kind, name = next(((each.kind, each.name) for each in meta.owner_references), ("", ""))
    if kind == "ReplicaSet" and (suffix := meta.labels.get("pod-template-hash")):
        return "Deployment", name.removesuffix(f"-{suffix}")
    return kind, name


def manifest_of(pod: Pod) -> str:
    """`Deployment shop/web`, or `Pod shop/one`."""
    kind, name = controller_of(pod)
    return f"{kind} {pod.metadata.namespace}/{name}" if kind else f"Pod {pod.key}"


def _owners(pod: Pod) -> Iterator[tuple[str, str]]:
    meta = pod.metadata
    yield "Pod", meta.name
    yield from ((owner.kind, owner.name) for owner in meta.owner_references)
    yield from ((kind, meta.labels[label]) for label, kind in _JOB_LABELS.items() if label in meta.labels)
    if name := meta.annotations.get("kueue.x-k8s.io/workload") or meta.labels.get("kueue.x-k8s.io/pod-group-name"):
        yield "Workload", name
