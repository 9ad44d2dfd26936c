"""The table of the settings that a replay follows, each with where it came from: given, detected or assumed."""

from collections.abc import Iterator

import msgspec

from scheduler_core.cluster import Cluster
from scheduler_core.intake.kinds.configuration import RELEASE_SOURCES
from scheduler_core.intake.kinds.gates import GATE_SOURCES
from scheduler_core.kueue.gates import can_set_gate
from scheduler_core.kueue.releases import followed
from scheduler_core.kueue.settings import Settings, settings_for
from scheduler_core.objects.configuration import Configuration
from scheduler_core.objects.scenario import ScenarioSpec
from scheduler_core.text.document import Table
from scheduler_core.text.wording import counted, duration, listed, printable

Row = tuple[str, str, str]

_ORIGINS = {"given": "given: the Configuration", "log": "detected: the log", "assumed": "assumed: Kueue's default"}
_SCENARIO = "given: the Scenario"


def settings_in_force(cluster: Cluster) -> Table:
    settings = settings_for(cluster.configuration, cluster.scenario)
    rows = [_release(cluster), *_configured(cluster, settings), *_gates(cluster), *_supposed(cluster, settings)]
    return Table(["Setting", "Value", "Source"], [list(map(printable, row)) for row in rows], text_columns=3)


def _release(cluster: Cluster) -> Row:
    kueue = followed(cluster)
    where = {
        "given": "--kueue or the Scenario",
        "detected": RELEASE_SOURCES.get(cluster.installation.release_from, "the input"),
        "assumed": "the input shows none",
    }
    return "Kueue release", kueue.release.name, f"{kueue.source}: {where[kueue.source]}"


def _configured(cluster: Cluster, settings: Settings) -> Iterator[Row]:
    config, source = cluster.configuration, cluster.reading.configuration
    origin = _ORIGINS.get(source, source)
    is_inferred = source == "assumed" and settings.fair_sharing
    sharing = f"on, with {listed(settings.strategies)}" if settings.fair_sharing else "off"
    yield "fairSharing", sharing, "detected: statuses; the strategies are assumed" if is_inferred else origin
    usage = config.admission_fair_sharing if settings.admission_fair_sharing else None
    yield "admissionFairSharing", f"on, with a half-life of {usage.usage_half_life_time}" if usage else "off", origin
    yield "waitForPodsReady", _readiness(settings), origin
    frameworks = config.integrations.frameworks
    kinds = (listed(frameworks, 4), origin) if frameworks else ("every kind of job", "assumed: the input has no list")
    yield "integrations.frameworks", *kinds
    yield from ((name, value, origin) for name, value in _seldom_set(config) if value)


def _readiness(settings: Settings) -> str:
    if settings.pods_ready_timeout is None:
        return "off"
    recovery = "none" if settings.recovery_timeout is None else duration(settings.recovery_timeout)
    return f"timeout {duration(settings.pods_ready_timeout)}, recovery {recovery}" + (
        ", blockAdmission" if settings.block_admission else ""
    )


def _seldom_set(config: Configuration) -> Iterator[tuple[str, str]]:
    resources, selector = config.resources, config.managed_jobs_namespace_selector
    yield "manageJobsWithoutQueueName", "true" if config.manage_jobs_without_queue_name else ""
    yield "managedJobsNamespaceSelector", "" if selector is None else msgspec.json.encode(selector).decode()
    yield "resources.quotaCheckStrategy", resources.quota_check_strategy or ""
    yield "resources.excludeResourcePrefixes", listed(resources.exclude_resource_prefixes)
    yield "resources.transformations", listed(each.input for each in resources.transformations)
    yield "resources.deviceClassMappings", listed(each.name for each in resources.device_class_mappings)


def _gates(cluster: Cluster) -> Iterator[Row]:
    config, release = cluster.configuration, followed(cluster).release
    origin = _ORIGINS.get(cluster.reading.configuration, "")
    if where := config.feature_gates_from:
        origin = f"{'detected' if where == 'log' else 'given'}: {GATE_SOURCES[where]}"
    elif cluster.reading.configuration == "assumed":
        origin = "given: a what-if"
    for gate, is_on in sorted(config.feature_gates.items()):
        value = "on" if is_on else "off"
        yield f"Gate {gate}", value if can_set_gate(release, gate) else f"{value}, but not in this release", origin
    yield f"{'Other' if config.feature_gates else 'Feature'} gates", "their defaults", f"assumed: Kueue {release.name}"


def _supposed(cluster: Cluster, settings: Settings) -> Iterator[Row]:
    scenario = cluster.scenario
    is_usual = scenario.eviction_seconds == ScenarioSpec().eviction_seconds
    yield "evictionSeconds", str(scenario.eviction_seconds), "assumed: the replay's default" if is_usual else _SCENARIO
    is_usual = scenario.requeue_seconds is None
    yield "requeueSeconds", str(settings.requeue_seconds), "assumed: the release's delay" if is_usual else _SCENARIO
    if scenario.run_seconds:
        yield "Run times", f"for {counted(len(scenario.run_seconds), 'workload')}", _SCENARIO
    if drawn := len(scenario.estimated_run_seconds):
        yield "Run times", f"for {counted(drawn, 'workload')}", "estimated: drawn from the record"
    name = "Other run times" if scenario.run_seconds or drawn else "Run times"
    if scenario.other_run_seconds is None:
        yield name, "for ever", "assumed: a dump does not say"
    else:
        yield name, duration(scenario.other_run_seconds), _SCENARIO
