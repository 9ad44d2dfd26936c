from typing import get_args

import pytest

from scheduler_core.text.outcomes import OUTCOMES, PHASES
from scheduler_core.text.wording import duration, exact_duration, in_words
from scheduler_core.trace.frames import Outcome, Phase


@pytest.mark.parametrize(
    ("seconds", "rounded", "exact"),
    [
        (0, "0 s", "0 s"),
        (0.036, "36 ms", "36 ms"),
        (14.004, "14 s", "14.004 s"),
        (59.97, "1 min", "59.97 s"),
        (190.4, "3 min 10 s", "3 min 10.4 s"),
        (7199, "2 h", "1 h 59 min 59 s"),
        (273_661, "3 d 4 h", "3 d 4 h 1 min 1 s"),
    ],
)
def test_a_duration(seconds, rounded, exact):
    assert (duration(seconds), exact_duration(seconds)) == (rounded, exact)


@pytest.mark.parametrize(
    ("resource", "value", "words"),
    [
        ("cpu", 1000, "1 core"),
        ("cpu", 1500, "1.5 cores"),
        ("amd.com/gpu", 1, "1 GPU"),
        ("memory", 3 * 2**39, "1.5 TiB of memory"),
        ("pods", 1200, "1,200 pods"),
        ("example.com/fpga", 2, "2 example.com/fpga"),
    ],
)
def test_an_amount(resource, value, words):
    assert in_words(resource, value) == words


def test_every_outcome_and_phase_of_the_trace_has_words():
    assert set(get_args(Outcome)) == OUTCOMES.keys()
    assert set(get_args(Phase)) <= PHASES.keys()
