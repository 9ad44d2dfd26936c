import msgspec
import pytest

from scheduler_core.clock.step import frames
from scheduler_core.kueue.rerun import Situation
from scheduler_core.trace.evidence import Recorder
from scheduler_core.trace.playhead import Playhead
from tests.kit.answers import CASES
from tests.kit.kueue import report
from tests.kit.reading import read_dump

OURS_ALONE = {"cause", "memory", "tie", "unjustified"}


def shares(cycle):
    return {f"{level}/{name}": float(share) for level, each in cycle["shares"].items() for name, share in each.items()}


def comparable(cycle):
    entries = [
        {field: value for field, value in entry.items() if field not in OURS_ALONE and value not in (None, "")}
        for entry in cycle["entries"]
    ]
    return cycle["cycle"], cycle["at"], entries, cycle["inadmissible"]


@pytest.mark.parametrize("name", CASES)
def test_every_cycle_is_kueues_down_to_the_message(name):
    expected = CASES[name]["expected"]["cycles"]
    cycles = msgspec.json.decode(msgspec.json.encode(report(read_dump(CASES[name]["dump"]), full=True).cycles))

    assert [comparable(cycle) for cycle in cycles] == [comparable(cycle) for cycle in expected]
    for ours, theirs in zip(cycles, expected, strict=True):
        assert shares(ours) == pytest.approx(shares(theirs), rel=1e-9)


@pytest.mark.parametrize("name", CASES)
def test_a_cycle_decided_again_with_a_recorder_comes_out_the_same(name):
    cluster, playhead = read_dump(CASES[name]["dump"]), Playhead()
    for frame in frames(cluster):
        playhead.enter(frame)
        if frame.cycle:
            assert Situation(cluster, playhead).decide(frame.cycle.entries, Recorder()) == frame.cycle.entries
        playhead.leave(frame)
