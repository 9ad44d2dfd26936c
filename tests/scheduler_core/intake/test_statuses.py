"""Kueue's messages and the causes behind them, in both directions."""

from typing import get_args

import msgspec
import pytest

from scheduler_core import causes
from scheduler_core.causes import Cause, Unassigned, UnknownCause
from scheduler_core.intake.logs.statuses import cause_of, parse
from scheduler_core.text.causes import clause
from scheduler_core.trace.frames import Entry

SHORT = causes.QuotaShort("memory", "spot", 3 * 2**30)
TAINT = causes.UntoleratedTaint("spot", "", "NoSchedule", "spot")
SLICES = causes.SlicesDoNotFit("dc", ((1, 2, "example.com/block"), (3, 4, "example.com/rack")))
CROWDED = causes.NodesExcluded(causes.TooFewFit("dc", 1, 4, "pod"), 8, (("affinity", "", 2), ("resource", "cpu", 5)))
ABOVE = causes.AboveLimitRange("spec.podSets[0].template.spec", ("cpu", "memory"))
COMPOSED = [
    Unassigned((("main", (SHORT, CROWDED, TAINT)), ("head", (SLICES,)))),
    Unassigned((("main", (causes.NodesExcluded(SLICES, 2, (("taint", "a=b:NoSchedule", 1),)),)),)),
    causes.AwaitsVictims(Unassigned((("main", (SHORT,)),)), 2),
    causes.AwaitsVictims(None, 1),
    causes.FieldErrors(causes.FieldErrors.OUT_OF_RANGE, (ABOVE,)),
    causes.FieldErrors("", (causes.FractionalDevices("a", "500m"), causes.TooFewDevices("b", "t", "gpu", 2, 3))),
]
VALUES = {"kind": "LocalQueue", "resource": "cpu", "resources": ("cpu",), "text": "a, b"}
SINGLE = [
    kind(*(VALUES.get(each.name, 1500 if each.type is int else "a.b/c") for each in msgspec.structs.fields(kind)))
    for kind in get_args(Cause)
    if kind.TEXT not in ("", "{text}") and kind is not causes.AwaitsVictims
]


@pytest.mark.parametrize("cause", SINGLE + COMPOSED, ids=lambda cause: type(cause).__name__)
def test_a_cause_comes_back_from_its_message_and_from_a_stored_frame(cause):
    assert parse(cause.message()) == cause
    assert msgspec.json.decode(msgspec.json.encode(cause), type=Cause) == cause
    assert clause(cause)


def test_an_entry_of_release_0_1_0_has_the_cause_of_its_message():
    stored = b"""{"workload": "a/b", "clusterQueue": "q", "outcome": "no-fit", "message": "couldn't assign flavors \
to pod set main: insufficient unused quota for memory in flavor spot, 3Gi more needed"}"""
    assert cause_of(msgspec.json.decode(stored, type=Entry)) == Unassigned((("main", (SHORT,)),))


@pytest.mark.parametrize(
    "odd", ["borrowing limit for cpu, in flavor a exceeded", SHORT.message().replace("3Gi", "lots"), "untolerated ta"]
)
def test_a_reason_in_another_wording_hides_none_of_the_others(odd):
    message = f"couldn't assign flavors to pod set main: {odd}, {TAINT.message()}, {odd}"
    assert parse(message).parts() == (UnknownCause(odd), TAINT, UnknownCause(odd))


def test_our_words_name_every_resource_that_is_out_of_range():
    assert clause(COMPOSED[4]) == "asks for more cpu and memory than the LimitRange allows"
