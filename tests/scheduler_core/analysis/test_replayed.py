import pytest

from scheduler_core.analysis.run import run
from scheduler_core.clock.step import frames
from scheduler_core.trace.frames import Options
from scheduler_core.trace.playhead import Playhead
from tests.kit.kueue import cluster, configuration, fair_sharing_loop, queue, workload

RETRIES = configuration(waitForPodsReady={"timeout": "10s", "requeuingStrategy": {"backoffMaxSeconds": 5}})


@pytest.mark.parametrize(
    "looping",
    [
        cluster(RETRIES, queue("a", 1), workload("a/stuck", 1), neverReady=["a/stuck"], maxCycles=40),
        fair_sharing_loop(events=[{"at": 100, "finish": "research/pretrain"}]),
    ],
    ids=["evictions between cycles", "cycles after the fold"],
)
def test_the_state_in_and_after_a_fold_is_that_of_a_full_replay(looping):
    replay, playhead = run(looping), Playhead()
    assert any(frame.fold for frame in replay.frames)

    for frame in frames(looping, Options(full=True)):
        playhead.enter(frame)
        if frame.cycle:
            assert replay.moment(frame.cycle.cycle)[0] == playhead
        playhead.leave(frame)

    assert replay.end == playhead
