"""Which release of Kueue a replay follows, and how the releases differ."""

from typing import Literal, NamedTuple

from msgspec.structs import replace

from scheduler_core.cluster import Cluster
from scheduler_core.kueue.versions import ASSUMED, Release, Version, parse_version
from scheduler_core.objects.scenario import ScenarioSpec


class Followed(NamedTuple):
    release: Release
    source: Literal["given", "detected", "assumed"]
    version: Version  # As it was given or detected. If it is not known, `release` is the nearest.


def release_of(scenario: ScenarioSpec) -> Release:
    return ASSUMED if scenario.kueue_version is None else parse_version(scenario.kueue_version).release


def followed(cluster: Cluster) -> Followed:
    named = cluster.scenario.kueue_version
    version = parse_version(ASSUMED.name if named is None else named)
    if named is None:
        return Followed(version.release, "assumed", version)
    return Followed(version.release, "detected" if named == cluster.reading.kueue_version else "given", version)


def with_detected_version(cluster: Cluster, text: str) -> Cluster:
    """Follow the version that the input shows, unless the Scenario names one. Raises UnreadableVersion."""
    if cluster.scenario.kueue_version is not None:
        return cluster
    given = with_given_version(cluster, text)
    return replace(given, reading=replace(given.reading, kueue_version=given.scenario.kueue_version))


def with_given_version(cluster: Cluster, text: str) -> Cluster:
    """Follow this version, whatever the input says. Raises UnreadableVersion."""
    scenario = replace(cluster.scenario, kueue_version=parse_version(text).name)
    return replace(cluster, scenario=scenario, reading=replace(cluster.reading, kueue_version=None))
