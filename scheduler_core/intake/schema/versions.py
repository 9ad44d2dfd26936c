"""Older forms of objects, rewritten in the form that the structs have: v1beta2, for Kueue's.

The rules go by which fields are there, since a paste may lack its `apiVersion`. Where it has
one, `split_foreign` first takes out the fields that belong to another version, as the API server
does. Raw values may be shared through YAML aliases: each rule returns a changed copy.
Whatever has the wrong shape is left for the schema to report.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from scheduler_core.intake.documents import dig, mappings
from scheduler_core.objects.quantity import amount, spell

Raw = dict[str, Any]

_OLD_FUNGIBILITY = (("whenCanBorrow", "Borrow"), ("whenCanPreempt", "Preempt"))
_CLASS_SOURCES = {
    "kueue.x-k8s.io/workloadpriorityclass": {"group": "kueue.x-k8s.io", "kind": "WorkloadPriorityClass"},
    "scheduling.k8s.io/priorityclass": {"group": "scheduling.k8s.io", "kind": "PriorityClass"},
}
_NOT_IN_BETA = {
    "ClusterQueue": {"spec.resources": "spec.resourceGroups"},
    "Cohort": {"spec.parent": "spec.parentName"},
    "ResourceFlavor": {"labels": "spec.nodeLabels", "nodeSelector": "spec.nodeLabels", "taints": "spec.nodeTaints"},
    "Workload": {"spec.admission": "status.admission"},
}
# By version and kind: the fields that only other versions have, and what this one has in their place.
_FOREIGN = {
    ("v1alpha1", "Cohort"): {"spec.parentName": "spec.parent"},
    ("v1beta1", "ClusterQueue"): {"spec.cohortName": "spec.cohort"},
    ("v1beta1", "Workload"): {"spec.priorityClassRef": "spec.priorityClassName"},
    ("v1beta2", "ClusterQueue"): {
        "spec.cohort": "spec.cohortName",
        "spec.admissionChecks": "spec.admissionChecksStrategy",
    },
    ("v1beta2", "Workload"): {"spec.priorityClassName": "spec.priorityClassRef"},
}


def split_foreign(kind: str, version: str, body: Raw) -> tuple[Raw, dict[str, str]]:
    """The object as the API server would keep it, and each field that it would drop with the right name for it."""
    foreign = _FOREIGN.get((version, kind), {}) | (_NOT_IN_BETA.get(kind, {}) if version.startswith("v1beta") else {})
    dropped = {path: right for path, right in foreign.items() if dig(body, *path.split("."))}
    for path in dropped:
        parent, _, name = path.rpartition(".")
        body = _changed(body, parent, partial(_without_key, name))
    return body, dropped


def refusals(kind: str, version: str, body: Raw) -> list[str]:
    """What the version refuses outright, and `upgraded` reads as it was meant. `{}` stands for the object."""
    if version != "v1beta2":
        return []
    if kind == "Configuration":
        return [
            f"{section}.enable is not a field of v1beta2, so Kueue's manager would not start with this Configuration. "
            f"In v1beta2, {section} is on wherever it is present. The replay reads it as v1beta1 did."
            for section in ("fairSharing", "waitForPodsReady")
            if dig(body, section, "enable") is not None
        ]
    return [
        f"The API server would refuse {{}}, because v1beta2 has MayStopSearch in place of {field}: {value}. "
        "The replay reads it as MayStopSearch."
        for field, value in _OLD_FUNGIBILITY
        if dig(body, "spec", "flavorFungibility", field) == value
    ]


def upgraded(kind: str, version: str, body: Raw) -> Raw:
    if kind == "Configuration":
        return _configuration(body, old=version in ("v1alpha1", "v1alpha2", "v1beta1"))
    rule = _RULES.get(kind)
    return rule(body) if rule else body


def _changed(value: Any, path: str, change: Callable[[Raw], Any]) -> Any:
    """A copy in which every mapping at the dotted path is changed. Lists on the way are gone through."""
    if isinstance(value, list):
        return [_changed(each, path, change) if isinstance(each, dict) else each for each in value]
    if not isinstance(value, dict):
        return value
    if not path:
        return change(value)
    key, _, rest = path.partition(".")
    return {**value, key: _changed(value[key], rest, change)} if key in value else value


def _without(value: Raw, *keys: str) -> Raw:
    return {key: item for key, item in value.items() if key not in keys}


def _without_key(key: str, value: Raw) -> Raw:
    return _without(value, key)


def _renamed(old: str, new: str) -> Callable[[Raw], Raw]:
    return lambda value: {new: value[old], **_without(value, old)} if old in value else value


def _configuration(body: Raw, old: bool) -> Raw:
    body = dict(body)
    for section in ("fairSharing", "waitForPodsReady"):
        settings = body.get(section)
        if not isinstance(settings, dict) or not isinstance(enabled := settings.get("enable", not old), bool | None):
            continue
        if "enable" not in settings and any(key.lower() in ("enable", "enabled") for key in settings):
            continue  # The schema reports the misspelling.
        defaults = {"timeout": "5m", "blockAdmission": True} if old and section == "waitForPodsReady" else {}
        body[section] = {**defaults, **_without(settings, "enable")} if enabled else None
    return body


def _cluster_queue(body: Raw) -> Raw:
    body = _changed(body, "spec", _renamed("cohort", "cohortName"))
    body = _changed(body, "spec", _checks_as_strategy)
    body = _changed(body, "spec", _resources_as_groups)
    upgraded_body: Raw = _changed(body, "spec.flavorFungibility", _fungibility)
    return upgraded_body


def _fungibility(policies: Raw) -> Raw:
    return {key: "MayStopSearch" if (key, value) in _OLD_FUNGIBILITY else value for key, value in policies.items()}


def _checks_as_strategy(spec: Raw) -> Raw:
    names = spec.get("admissionChecks")
    if not isinstance(names, list):
        return spec
    strategy = {"admissionChecksStrategy": {"admissionChecks": [{"name": name} for name in names]}} if names else {}
    return _without(spec, "admissionChecks") | strategy


def _resources_as_groups(spec: Raw) -> Raw:
    """Before v1beta1, each resource listed its flavors. Those with the same list were assigned together."""
    resources = mappings(spec.get("resources"))
    if not resources or "resourceGroups" in spec or not all(mappings(each.get("flavors")) for each in resources):
        return spec
    groups: dict[str, Raw] = {}
    for resource in resources:
        flavors = mappings(resource["flavors"])
        empty: Raw = {
            "coveredResources": [],
            "flavors": [{"name": each.get("name"), "resources": []} for each in flavors],
        }
        group = groups.setdefault(str([each.get("name") for each in flavors]), empty)
        group["coveredResources"].append(resource.get("name"))
        for flavor, quotas in zip(flavors, group["flavors"], strict=True):
            quotas["resources"].append(_quota(resource.get("name"), flavor))
    return {**_without(spec, "resources"), "resourceGroups": list(groups.values())}


def _quota(resource: Any, flavor: Raw) -> Raw:
    least, most = dig(flavor, "quota", "min") or 0, dig(flavor, "quota", "max")
    try:
        limit = spell(resource, amount(resource, most) - amount(resource, least))
    except (ValueError, TypeError, AttributeError):
        limit = most
    return {"name": resource, "nominalQuota": least, "borrowingLimit": limit}


def _flavor(body: Raw) -> Raw:
    """Before v1beta1, a flavor had no spec."""
    moves = {"labels": "nodeLabels", "nodeSelector": "nodeLabels", "taints": "nodeTaints"}
    spec = {new: body[old] for old, new in moves.items() if old in body}
    return {**_without(body, *moves), "spec": spec} if spec and "spec" not in body else body


def _workload(body: Raw) -> Any:
    if (admission := dig(body, "spec", "admission")) and isinstance(body.get("status", {}), dict):
        admission = _changed(admission, "", _renamed("podSetFlavors", "podSetAssignments"))
        status = {**body.get("status", {}), "admission": admission}
        body = {**body, "spec": _without(body["spec"], "admission"), "status": status}
    body = _changed(body, "spec", _priority_class)
    body = _changed(body, "spec.podSets", _templated)
    # v1beta1 really spells it so.
    body = _changed(
        body, "status", _renamed("accumulatedPastExexcutionTimeSeconds", "accumulatedPastExecutionTimeSeconds")
    )
    return _changed(body, "status.admission.podSetAssignments.topologyAssignment", _sliced)


def _priority_class(spec: Raw) -> Raw:
    rest = _without(spec, "priorityClassName", "priorityClassSource")
    if not spec.get("priorityClassName"):
        return rest
    source = _CLASS_SOURCES.get(str(spec.get("priorityClassSource")), {})
    return {"priorityClassRef": {**source, "name": spec["priorityClassName"]}, **rest}


def _templated(pod_set: Raw) -> Raw:
    return {"template": {"spec": pod_set["spec"]}, **_without(pod_set, "spec")} if "spec" in pod_set else pod_set


def _sliced(assignment: Raw) -> Raw:
    slices = [
        {
            "domainCount": 1,
            "valuesPerLevel": [{"universal": value} for value in domain["values"]],
            "podCounts": {"universal": domain.get("count", 0)},
        }
        for domain in mappings(assignment.get("domains"))
        if isinstance(domain.get("values"), list)
    ]
    return {"slices": slices, **_without(assignment, "domains")}


def _exact_request(request: Raw) -> Raw:
    """resource.k8s.io had no `exactly` before v1beta2."""
    if "deviceClassName" not in request:
        return request
    return {"name": request.get("name"), "exactly": _without(request, "name")}


def _flat_device(device: Raw) -> Raw:
    return {**device["basic"], **_without(device, "basic")} if isinstance(device.get("basic"), dict) else device


_RULES: dict[str, Callable[[Raw], Raw]] = {
    "ClusterQueue": _cluster_queue,
    "Cohort": lambda body: _changed(body, "spec", _renamed("parent", "parentName")),
    "ResourceClaim": lambda body: _changed(body, "spec.devices.requests", _exact_request),
    "ResourceClaimTemplate": lambda body: _changed(body, "spec.spec.devices.requests", _exact_request),
    "ResourceFlavor": _flavor,
    "ResourceSlice": lambda body: _changed(body, "spec.devices", _flat_device),
    "Workload": _workload,
}
