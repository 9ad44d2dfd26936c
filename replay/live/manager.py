"""Finding the manager of Kueue that runs, wherever it is installed, and the configuration that it mounts."""

import posixpath
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from replay.live.client import CONFIG_MAPS, DEPLOYMENTS, PODS, ApiError, ApiServer, Endpoint
from scheduler_core.intake.documents import dig, mappings
from scheduler_core.intake.kinds import openshift
from scheduler_core.intake.kinds.manager import flag, manager_container, mounted_config_map
from scheduler_core.objects.configuration import Installation
from scheduler_core.objects.selectors import has_labels

Raw = dict[str, Any]

USUAL_NAMESPACES = (Installation().namespace, openshift.NAMESPACE)
_RUNNING = "status.phase=Running"
_LABEL = "control-plane=controller-manager"


class Manager(NamedTuple):
    deployment: Raw  # With the template of a pod that runs, since a rollout may be stuck.
    pods: list[Raw]

    @property
    def namespace(self) -> str:
        return str(self.deployment["metadata"]["namespace"])


def find_manager(server: ApiServer, namespace: str | None) -> Manager | None:
    """In that namespace, or else in any that the user may see."""
    deployments = list(_of_kueue(server, DEPLOYMENTS, namespace))
    if deployments:
        namespaces = sorted({each["metadata"]["namespace"] for each in deployments})
        pods = [pod for each in namespaces for pod in _of_kueue(server, PODS, each)]
        return max((_with_pods(each, pods) for each in deployments), key=_liveliness)
    pods = list(_of_kueue(server, PODS, namespace, labelSelector=_LABEL))
    pods = pods or list(_of_kueue(server, PODS, namespace, fieldSelector=_RUNNING))
    if not pods:
        return None
    metadata = {"name": Installation().deployment, "namespace": max(pods, key=_readiness)["metadata"]["namespace"]}
    return _with_pods({"apiVersion": DEPLOYMENTS.api_version, "kind": "Deployment", "metadata": metadata}, pods)


def mounted_configuration(server: ApiServer, manager: Manager) -> Iterator[Raw]:
    """The ConfigMaps that may hold the manager's file: one, unless its flags do not tell which. Raises ApiError."""
    volumes = mappings(dig(manager.deployment, "spec", "template", "spec", "volumes"))
    sources = [each for volume in volumes for each in (volume, *mappings(dig(volume, "projected", "sources")))]
    mounted = mounted_config_map(manager.deployment)
    names = [mounted] if mounted else [dig(each, "configMap", "name") for each in sources]
    key = posixpath.basename(flag(manager_container(manager.deployment) or {}, "config") or "")
    for name in (each for each in names if each not in (None, "kube-root-ca.crt", "openshift-service-ca.crt")):
        found = server.get(CONFIG_MAPS, name, manager.namespace)
        text = dig(found, "data", key)
        yield found if text is None else found | {"data": {"controller_manager_config.yaml": text}}


def _of_kueue(server: ApiServer, endpoint: Endpoint, namespace: str | None, **selectors: str) -> Iterator[Raw]:
    for scope in [namespace] if namespace else ["", *USUAL_NAMESPACES]:
        with suppress(ApiError):
            yield from filter(manager_container, server.items(endpoint, scope, **selectors))
            if not scope:
                return


def _with_pods(deployment: Raw, pods: list[Raw]) -> Manager:
    namespace, labels = deployment["metadata"]["namespace"], dig(deployment, "spec", "selector", "matchLabels") or {}
    own = [
        each
        for each in pods
        if each["metadata"]["namespace"] == namespace and has_labels(labels, each["metadata"].get("labels") or {})
    ]
    best = max(own, key=_readiness, default=None)
    if best and (any(_readiness(best)) or "spec" not in deployment):
        deployment = deployment | {"spec": {**deployment.get("spec", {}), "template": {"spec": best["spec"]}}}
    return Manager(deployment, own)


def _readiness(pod: Raw) -> tuple[bool, bool]:
    conditions = mappings(dig(pod, "status", "conditions"))
    is_ready = any((each.get("type"), each.get("status")) == ("Ready", "True") for each in conditions)
    return is_ready and not dig(pod, "metadata", "deletionTimestamp"), dig(pod, "status", "phase") == "Running"


def _liveliness(manager: Manager) -> tuple[object, ...]:
    deployment = manager.deployment
    return (
        max(map(_readiness, manager.pods), default=(False, False)),
        bool(dig(deployment, "status", "readyReplicas")),
        dig(deployment, "spec", "replicas") != 0,
        bool(manager.pods),
        manager.namespace in USUAL_NAMESPACES,
    )
