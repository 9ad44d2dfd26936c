"""What a cluster sets that another release of Kueue does not have.

The fields are those that differ between the releases' `apis/` folders, and that a replay keeps.
"""

from collections.abc import Callable, Iterator
from typing import Final, Literal, NamedTuple

from scheduler_core.cluster import Cluster
from scheduler_core.kueue.gates import can_set_gate, default_gates
from scheduler_core.kueue.releases import release_of
from scheduler_core.kueue.versions import FIRST_WITH_V1BETA2, RELEASES, Release
from scheduler_core.objects.configuration import PodOptions
from scheduler_core.objects.queues import Topology
from scheduler_core.trace.frames import Record


class Dropped(Record, frozen=True, omit_defaults=False):
    kind: Literal["gate", "field", "api"]
    name: str
    summary: str  # What becomes of it, and what to do.
    stops_kueue: bool  # The manager does not start until it is changed.


class _Field(NamedTuple):
    kind: Literal["field", "api"]
    name: str
    is_used: Callable[[Cluster], object]
    since: Release = RELEASES[0]  # Earlier releases refuse it, as they decode the Configuration strictly.
    until: Release | None = None  # The first release without it.
    summary: str = ""  # For those from `until` on.


_FIELDS: Final = (
    _Field(
        "field",
        "queueVisibility",
        # The log has every field, with its default.
        lambda cluster: cluster.configuration.queue_visibility is not None and cluster.reading.configuration != "log",
        until=Release(14, 0),
        summary="The Configuration's queueVisibility has no effect since v0.14.0, and a ClusterQueue's status no "
        "longer lists its pending workloads. Remove the field, and use the visibility API.",
    ),
    _Field(
        "field",
        "integrations.podOptions",
        lambda cluster: cluster.configuration.integrations.pod_options != PodOptions(),
        until=Release(15, 0),
        summary="The Configuration's integrations.podOptions has no effect since v0.15.0, so Kueue may manage pods "
        "that its selectors leave out today. Use managedJobsNamespaceSelector in its place.",
    ),
    _Field(
        "field",
        "the queue-name annotation",
        lambda cluster: any(each.kind == "queue-annotation" for each in cluster.reading.assumptions),
        until=Release(15, 0),
        summary="Since v0.15.0 (#7271) Kueue reads kueue.x-k8s.io/queue-name only as a label. Some jobs in the input "
        "have it as an annotation. Both replays queue them, but the real Kueue would not: make it a label first.",
    ),
    _Field(
        "api",
        "Topology in kueue.x-k8s.io/v1alpha1",
        lambda cluster: cluster.all(Topology),
        until=Release(14, 0),
        summary="Topology is served in v1beta1 since v0.14.0, and no longer in v1alpha1. Save the Topology objects, "
        "and create them again in the new version, as the release notes of v0.14.0 describe.",
    ),
    _Field(
        "field",
        "resources.deviceClassMappings",
        lambda cluster: cluster.configuration.resources.device_class_mappings,
        since=Release(14, 0),
    ),
    _Field(
        "api",
        "v1beta2",
        lambda cluster: cluster.installation.api_version.endswith("/v1beta2"),
        since=FIRST_WITH_V1BETA2,
    ),
    _Field(
        "field",
        "resources.transformations[].multiplyBy",
        lambda cluster: any(each.multiply_by for each in cluster.configuration.resources.transformations),
        since=Release(16, 0),
    ),
    _Field(
        "field",
        "resources.quotaCheckStrategy",
        lambda cluster: cluster.configuration.resources.quota_check_strategy,
        since=Release(18, 0),
    ),
    _Field(
        "field",
        "resources.deviceClassMappings[].sources",
        lambda cluster: any(each.sources for each in cluster.configuration.resources.device_class_mappings),
        since=Release(18, 0),
    ),
)


def dropped_in(cluster: Cluster, release: Release) -> list[Dropped]:
    """Those that stop Kueue come first."""
    return sorted([*_gates(cluster, release), *_fields(cluster, release)], key=lambda each: not each.stops_kueue)


def _gates(cluster: Cluster, release: Release) -> Iterator[Dropped]:
    """Follows `LoadAndValidateFeatureGates`."""
    defaults = default_gates(release)
    for gate, is_on in sorted(cluster.configuration.feature_gates.items()):
        if can_set_gate(release, gate):
            continue
        if gate in defaults:
            fault = f"keeps the feature gate {gate} {'on' if defaults[gate] else 'off'}"
        else:
            fault = f"has no feature gate {gate}"
        if defaults.get(gate) == is_on:
            yield Dropped("gate", gate, f"Kueue {release.name} {fault} in any case, so it need not be set.", False)
        else:
            summary = f"Kueue {release.name} {fault}, and does not start with this setting. Remove it first."
            yield Dropped("gate", gate, summary, True)


def _fields(cluster: Cluster, release: Release) -> Iterator[Dropped]:
    own = release_of(cluster.scenario)
    for field in _FIELDS:
        if field.until is not None and own < field.until <= release and field.is_used(cluster):
            yield Dropped(field.kind, field.name, field.summary, False)
        elif release < field.since <= own and field.is_used(cluster):
            what = f"the Configuration's field {field.name}" if field.kind == "field" else f"the API {field.name}"
            summary = f"Kueue {release.name} does not have {what}, which came with {field.since.name}."
            yield Dropped(field.kind, field.name, summary, True)
