"""What the Deployment of Kueue's manager, or the Helm chart that makes it, says about how Kueue runs.

Only the version, the feature gates and a few names are taken. No other flag or value is kept.
"""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from scheduler_core.intake.documents import dig, mappings

Raw = dict[str, Any]

# Upstream's image, and Red Hat's builds of it.
_IMAGE = re.compile(r"(?:^|/)kueue(-rhel[0-9]+|-[0-9]+-[0-9]+)?(?::([\w.-]+))?(?:@sha256:\w+)?$")
_GATE = re.compile(r"\s*([A-Za-z0-9]{1,100})\s*=\s*(?:(1|t|T|TRUE|true|True)|0|f|F|FALSE|false|False)\s*")


class HelmRelease(NamedTuple):
    chart_version: str = ""
    values: Any = None  # A mapping, or its YAML.
    namespace: str = ""


def manager_container(body: Raw) -> Raw | None:
    """The container that runs Kueue, if this is a Deployment or a Pod that has one."""
    name = str(dig(body, "metadata", "name"))
    for container in mappings(dig(_pod_spec(body), "containers")):
        # A patch has no image, and a mirror may give the image any name.
        is_named = container.get("name") == "manager" and "kueue-controller-manager" in name
        if is_named or _IMAGE.search(str(container.get("image"))):
            return container
    return None


def mounted_config_map(body: Raw) -> str | None:
    """The name of the ConfigMap that holds the file of the manager's `--config` flag."""
    container = manager_container(body) or {}
    path = flag(container, "config") or ""
    volumes = {
        str(each.get("name")): dig(each, "configMap", "name") for each in mappings(dig(_pod_spec(body), "volumes"))
    }
    mounts = {
        str(each.get("mountPath")).rstrip("/"): volumes.get(str(each.get("name")))
        for each in mappings(container.get("volumeMounts"))
    }
    nearest = max((each for each in mounts if f"{path}/".startswith(f"{each}/")), key=len, default="")
    name = mounts.get(nearest)
    return name if isinstance(name, str) else None


def _pod_spec(body: Raw) -> Any:
    return body.get("spec") if body.get("kind") == "Pod" else dig(body, "spec", "template", "spec")


def flag(container: Raw, name: str) -> str | None:
    """As Go reads it: with one dash or two, with `=` or a space, and the last one counts."""
    parts = [
        str(each) for key in ("command", "args") if isinstance(container.get(key), list) for each in container[key]
    ]
    # After `sh -c`, one argument holds them all.
    words = [word.strip("'\"") for part in parts for word in (part.split() if " -" in part else [part])]
    value = None
    for word, following in zip(words, [*words[1:], ""], strict=False):
        given, equals, rest = word.partition("=")
        if given in (f"-{name}", f"--{name}"):
            value = rest if equals else following
    return value


def parse_gates(text: str) -> dict[str, bool]:
    """The value of `--feature-gates`. Raises ValueError where Kueue would refuse to start."""
    gates = {}
    for pair in filter(None, text.split(",")):
        match = _GATE.fullmatch(pair)
        if match is None:
            raise ValueError(pair)
        gates[match[1]] = match[2] is not None
    return gates


def image_tag(container: Raw) -> tuple[str, bool]:
    """The tag, and whether the image is Red Hat's, whose tags are versions of its operator."""
    image = str(container.get("image"))
    match = _IMAGE.search(image)
    tag = image.partition("@")[0].rpartition("/")[2].partition(":")[2]
    return tag, bool(match and (match[1] or "").startswith("-rhel"))


def labelled_version(body: Raw) -> str:
    """The version in the labels that the chart puts on each of its objects."""
    labels = dig(body, "metadata", "labels")
    chart = str(dig(labels, "helm.sh/chart") or "")
    return str(dig(labels, "app.kubernetes.io/version") or chart.removeprefix("kueue-").replace("_", "+"))


def is_from_helm(body: Raw) -> bool:
    return bool(dig(body, "metadata", "labels", "app.kubernetes.io/managed-by") == "Helm")


def helm_release(body: Raw) -> HelmRelease | None:
    """From a values file, a Chart.yaml, a kustomization, or an object of Flux or Argo CD that installs the chart."""
    return next(_helm_releases(body), None)


def _helm_releases(body: Raw) -> Iterator[HelmRelease]:
    kind, spec = body.get("kind"), body.get("spec")
    if kind is None:
        # A chart that depends on Kueue's has those values under `kueue`.
        yield from (HelmRelease(values=each) for each in (body, body.get("kueue")) if _are_values(each))
        for chart in [body, *mappings(body.get("dependencies"))]:
            if chart.get("name") == "kueue" and chart.get("version") and "apiVersion" in body:
                yield HelmRelease(str(chart.get("appVersion") or chart["version"]))
    elif kind == "HelmRelease":
        chart = dig(spec, "chart", "spec")
        if "kueue" in (str(dig(chart, "chart")).rpartition("/")[2], dig(spec, "chartRef", "name")):
            namespace = dig(spec, "targetNamespace") or dig(body, "metadata", "namespace")
            yield HelmRelease(str(dig(chart, "version") or ""), dig(spec, "values"), str(namespace or ""))
    elif kind == "Application":
        for source in mappings([dig(spec, "source"), *mappings(dig(spec, "sources"))]):
            if str(source.get("chart")).rpartition("/")[2] == "kueue" or source.get("path") == "charts/kueue":
                values = dig(source, "helm", "valuesObject") or dig(source, "helm", "values")
                namespace = dig(spec, "destination", "namespace")
                yield HelmRelease(str(source.get("targetRevision") or ""), values, str(namespace or ""))
    for chart in mappings(body.get("helmCharts")):
        if chart.get("name") == "kueue":
            version, namespace = (str(chart.get(key) or "") for key in ("version", "namespace"))
            yield HelmRelease(version, chart.get("valuesInline"), namespace)


def _are_values(values: Any) -> bool:
    """Other controllers that were made with Kubebuilder have charts with much the same keys."""
    image = dig(values, "controllerManager", "manager", "image")
    if repository := dig(image, "repository"):
        return "kueue" in str(repository)
    gates = mappings(dig(values, "controllerManager", "featureGates"))
    config = dig(values, "managerConfig", "controllerManagerConfigYaml")
    return "kueue" in str(config) or any("name" in gate for gate in gates) or str(dig(image, "tag")).startswith("v0.")


def gates_flag_of(values: Any) -> str:
    """The `--feature-gates` that the chart renders."""
    gates = mappings(dig(values, "controllerManager", "featureGates"))
    return ",".join(f"{gate.get('name')}={gate.get('enabled')}" for gate in gates)
