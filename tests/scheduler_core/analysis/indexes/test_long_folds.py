"""Deep inside a fold, the index answers as it does for the same replay played in full."""

import pytest

from scheduler_core.analysis.indexes import builder, charts, cycles
from scheduler_core.analysis.indexes.lanes import LaneFilter, lane_page
from scheduler_core.analysis.indexes.window import Window
from scheduler_core.clock.step import frames
from scheduler_core.trace.frames import Options
from tests.kit.kueue import GPU, fair_sharing_loop

NEAR, WHOLE = Window(2000.5, 2030.5, 800), Window(-1, 3001, 300)


@pytest.fixture(scope="module")
def both():
    def timeline(full):
        index = builder.TimelineBuilder(source)
        for frame in frames(source, Options(full=full, detail=True)):
            index.see(frame)
        return index.timeline

    source = fair_sharing_loop(maxCycles=3000)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(builder, "UNFOLDED_FRAMES", 100)
        folded = timeline(False)
    assert folded.folds[0].spelled < 100 < folded.folds[0].repetitions
    return folded, timeline(True)


def test_the_next_decision_is_found(both):
    for cycle in (90, 2000, 2001, 2002, 2003, 2990):
        folded, full = (cycles.cursor(each, cycle) for each in both)
        assert folded == full


def test_the_counts_are_exact(both):
    folded, full = (cycles.activity(each, NEAR).ticks for each in both)
    assert folded == full
    folded, full = (sum(tick.evicted for tick in cycles.activity(each, WHOLE).ticks) for each in both)
    assert folded == full == both[0].lanes["research/pretrain"].victims


def test_the_charts_move(both):
    folded, full = (charts.share_chart(each, NEAR) for each in both)
    assert folded == full
    assert set(folded.series[0].y) == {0, 600}
    folded, full = (charts.usage_chart(each, NEAR, "cohort/org", f"default:{GPU}") for each in both)
    assert folded == full
    far = charts.share_chart(both[0], WHOLE).series[0]
    assert {y for x, y in zip(far.x, far.y, strict=True) if 2000 < x < 2100} == {0, 600}


def test_the_lanes_are_spelled_out(both):
    folded, full = (lane_page(each, NEAR, LaneFilter("", "", "", "", 0, False), 0, 10) for each in both)

    assert (folded.arrows, [row.marks for row in folded.rows]) == (full.arrows, [row.marks for row in full.rows])
    assert [row.spans[:-1] for row in folded.rows] == [row.spans[:-1] for row in full.rows]
