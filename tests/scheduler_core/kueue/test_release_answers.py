"""Generated clusters with the answers of other releases: for each recorded behaviour, one that depends on it."""

import gzip
import json

import msgspec
import pytest
from msgspec.structs import replace

from scheduler_core.clock.step import frames
from scheduler_core.kueue.releases import BEHAVIOURS
from scheduler_core.kueue.rerun import Situation
from scheduler_core.kueue.settings import settings_for
from scheduler_core.trace.evidence import Recorder
from scheduler_core.trace.playhead import Playhead
from tests.kit.kueue import report
from tests.kit.paths import SAMPLES
from tests.kit.reading import read_dump

with gzip.open(SAMPLES / "release-answers.jsonl.gz", "rt") as lines:
    CASES = {case["behaviour"]: case for case in map(json.loads, lines)}
RECORDED = [behaviour.name for behaviour in BEHAVIOURS if behaviour.is_recorded]
FIELDS = ("workload", "outcome", "order", "borrowing", "podSets", "targets", "spared")


def decisions(cycles):
    return [
        (cycle["at"], [[entry.get(field) for field in FIELDS] for entry in cycle["entries"]], cycle["inadmissible"])
        for cycle in cycles
    ]


def replayed(cluster):
    return decisions(msgspec.json.decode(msgspec.json.encode(report(cluster, full=True).cycles)))


@pytest.mark.parametrize("name", RECORDED)
def test_the_release_decides_as_recorded_and_only_with_its_own_value_of_the_behaviour(name):
    cluster, expected = read_dump(CASES[name]["dump"]), decisions(CASES[name]["expected"]["cycles"])
    other_value = not getattr(settings_for(cluster.configuration, cluster.scenario), name)

    assert replayed(cluster) == expected
    assert replayed(replace(cluster, scenario=replace(cluster.scenario, behaviours={name: other_value}))) != expected


@pytest.mark.parametrize("name", RECORDED)
def test_an_explanation_decides_each_cycle_again_as_that_release_did(name):
    cluster, playhead = read_dump(CASES[name]["dump"]), Playhead()
    for frame in frames(cluster):
        playhead.enter(frame)
        if frame.cycle:
            assert Situation(cluster, playhead).decide(frame.cycle.entries, Recorder()) == frame.cycle.entries
        playhead.leave(frame)
