"""OpenShift's `Kueue` object, from which Red Hat's operator writes Kueue's whole Configuration.

The rules follow pkg/configmap/configmap.go of openshift/kueue-operator.
"""

import re
from typing import Annotated, Any

from scheduler_core.intake.documents import RawDocument, dig
from scheduler_core.intake.jobs.frameworks import FRAMEWORKS
from scheduler_core.objects.configuration import (
    AdmissionFairSharing,
    Configuration,
    FairSharingConfig,
    Integrations,
    RequeuingStrategy,
    ResourcesConfig,
    WaitForPodsReady,
)
from scheduler_core.objects.meta import Count, LabelSelector, Part, one_of

NAMESPACE = "openshift-kueue-operator"
# The line of Kueue that each release of the operator is built from.
_KUEUE_LINES = {"1.0": "v0.11", "1.1": "v0.12", "1.2": "v0.14", "1.3": "v0.16", "1.4": "v0.18", "1.5": "v0.19"}
_OPERATOR_VERSION = re.compile(r"(?:kueue-operator\.|stable-)?v?(1\.[0-9]+)\b")
_FRAMEWORKS = {kind.lower(): name for kind, name in FRAMEWORKS.items()} | {"batchjob": FRAMEWORKS["Job"]}


class OperatorIntegrations(Part, kw_only=True, frozen=True):
    frameworks: tuple[str, ...] = ()


class WorkloadManagement(Part, kw_only=True, frozen=True):
    label_policy: Annotated[str, one_of("QueueName", "None")] = "QueueName"


class OperatorRequeuing(Part, kw_only=True, frozen=True):
    time_reference: Annotated[str, one_of("Eviction", "Creation")] = "Eviction"
    retry_limit: Count = 0
    backoff_base_seconds: Count = 0
    backoff_max_seconds: Count = 0


class ByWorkload(Part, kw_only=True, frozen=True):
    admission: Annotated[str, one_of("Parallel", "Sequential")] = "Parallel"
    timeout_seconds: Count = 0
    recovery_timeout_seconds: Count | None = None
    requeuing_strategy: OperatorRequeuing = OperatorRequeuing()


class GangScheduling(Part, kw_only=True, frozen=True):
    policy: Annotated[str, one_of("ByWorkload", "ByWorkloadDefaults", "None")] = "ByWorkloadDefaults"
    by_workload: ByWorkload = ByWorkload()


class OperatorPreemption(Part, kw_only=True, frozen=True):
    preemption_policy: Annotated[str, one_of("Classical", "FairSharing")] = "Classical"


class ResourceWeight(Part, kw_only=True, frozen=True):
    name: str
    weight: float


class CustomUsage(Part, kw_only=True, frozen=True):
    usage_half_life_time_seconds: Count = 0
    usage_sampling_interval_seconds: Count = 0
    resource_weights: tuple[ResourceWeight, ...] = ()


class OperatorAdmissionFairSharing(Part, kw_only=True, frozen=True):
    configuration: Annotated[str, one_of("Default", "Custom")] = ""
    custom: CustomUsage = CustomUsage()


class OperatorConfig(Part, kw_only=True, frozen=True):
    """The object's `spec.config`."""

    integrations: OperatorIntegrations = OperatorIntegrations()
    workload_management: WorkloadManagement = WorkloadManagement()
    gang_scheduling: GangScheduling = GangScheduling()
    preemption: OperatorPreemption = OperatorPreemption()
    resources: ResourcesConfig = ResourcesConfig()
    admission_fair_sharing: OperatorAdmissionFairSharing = OperatorAdmissionFairSharing()


def is_kueue_object(document: RawDocument) -> bool:
    return document.kind == "Kueue" and "openshift.io/" in document.api_version


def operator_version(body: dict[str, Any]) -> str | None:
    """From the operator's ClusterServiceVersion, Subscription or Deployment."""
    names = [dig(body, "metadata", "name"), dig(body, "status", "installedCSV")]
    names.append(dig(body, "metadata", "labels", "olm.owner"))
    if found := next((each for each in map(str, names) if each.startswith("kueue-operator.v")), None):
        return found
    is_subscribed = body.get("kind") == "Subscription" and dig(body, "spec", "name") == "kueue-operator"
    return str(dig(body, "spec", "channel")) if is_subscribed else None


def kueue_line(version_of_operator: str) -> str:
    """Empty for a version that is not known."""
    match = _OPERATOR_VERSION.match(version_of_operator)
    return _KUEUE_LINES.get(match[1], "") if match else ""


def configuration_from(config: OperatorConfig, is_before_1_5: bool) -> Configuration:
    frameworks = tuple(_FRAMEWORKS.get(name.lower(), name) for name in config.integrations.frameworks)
    has_spark = FRAMEWORKS["SparkApplication"] in frameworks
    return Configuration(
        fair_sharing=FairSharingConfig() if config.preemption.preemption_policy == "FairSharing" else None,
        admission_fair_sharing=_admission_fair_sharing(config.admission_fair_sharing),
        wait_for_pods_ready=_wait_for_pods_ready(config.gang_scheduling, is_before_1_5),
        resources=config.resources,
        feature_gates={"SparkApplicationIntegration": True} if has_spark else {},
        manage_jobs_without_queue_name=config.workload_management.label_policy == "None",
        managed_jobs_namespace_selector=LabelSelector(match_labels={"kueue.openshift.io/managed": "true"}),
        integrations=Integrations(frameworks=frameworks),
    )


def _admission_fair_sharing(given: OperatorAdmissionFairSharing) -> AdmissionFairSharing | None:
    if given.configuration != "Custom":
        return AdmissionFairSharing(usage_half_life_time="30m") if given.configuration else None
    custom = given.custom
    return AdmissionFairSharing(
        usage_half_life_time=f"{custom.usage_half_life_time_seconds}s",
        usage_sampling_interval=f"{custom.usage_sampling_interval_seconds or 300}s",
        resource_weights={each.name: each.weight for each in custom.resource_weights},
    )


def _wait_for_pods_ready(gangs: GangScheduling, is_before_1_5: bool) -> WaitForPodsReady | None:
    if gangs.policy != "ByWorkload":
        # Since Kueue v0.19 the wait cannot be left out, so the operator makes it a year long.
        return WaitForPodsReady(timeout="8760h") if gangs.policy == "None" and not is_before_1_5 else None
    given, usual = gangs.by_workload, RequeuingStrategy()
    requeuing, recovery = given.requeuing_strategy, given.recovery_timeout_seconds
    return WaitForPodsReady(
        timeout=f"{given.timeout_seconds}s" if given.timeout_seconds else "5m" if is_before_1_5 else None,
        block_admission=given.admission == "Sequential",
        recovery_timeout=None if recovery is None else f"{recovery}s",
        requeuing_strategy=RequeuingStrategy(
            timestamp=requeuing.time_reference,
            backoff_limit_count=requeuing.retry_limit or None,
            backoff_base_seconds=requeuing.backoff_base_seconds or usual.backoff_base_seconds,
            backoff_max_seconds=requeuing.backoff_max_seconds or usual.backoff_max_seconds,
        ),
    )
