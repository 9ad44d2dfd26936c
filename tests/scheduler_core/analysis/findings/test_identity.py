"""Findings and assumptions are known by ids, which no rewording changes."""

import msgspec
import pytest
from msgspec.structs import replace

from scheduler_core.analysis import facts
from scheduler_core.analysis.findings import ranked, same_problem
from scheduler_core.analysis.report import FORMAT, Finding, Report
from scheduler_core.cluster import Reading
from scheduler_core.trace.assumptions import Assumption
from scheduler_core.trace.frames import Final

STORED = {
    "kind": "starvation",
    "cycle": 3,
    "workloads": ["a/big"],
    "summary": "a/big is passed over.",
    "facts": {"cause": "overtaken", "clusterQueue": "a", "seconds": 600, "passedBy": 12},
}


def notice(topic, summary):
    return Finding("misconfiguration", None, [], summary, facts=facts.Facts(cause="input"), topic=topic)


def test_a_finding_of_release_0_1_0_gets_typed_facts_and_the_id_of_a_new_one():
    old = msgspec.convert(STORED, Finding)
    typed = facts.OvertakenFacts(cause="overtaken", cluster_queue="a", seconds=600, passed_by=12)

    assert (old.facts, msgspec.to_builtins(old.facts)) == (typed, STORED["facts"])
    assert old.id == Finding("starvation", 9, ["a/big"], "Other words.", facts=typed).id == "starvation-733356c4"


def test_no_two_types_of_facts_can_be_mistaken_for_each_other():
    required = [frozenset(names) for _, names in facts._types()]
    assert len(set(required)) == len(required)


def test_facts_of_the_wrong_type_are_refused():
    with pytest.raises(msgspec.ValidationError):
        msgspec.convert(STORED | {"facts": STORED["facts"] | {"passedBy": "many"}}, Finding)


def test_findings_about_nothing_in_particular_differ_by_number_and_by_topic():
    first, second = ranked([notice("unknown-field", "A."), notice("partial-list", "B.")])

    assert second.id == f"{first.id}-2"
    assert not same_problem(first, second)
    assert same_problem(first, replace(first, summary="Other words."))


def test_a_report_numbers_its_assumptions_and_keeps_their_texts_as_strings():
    old = msgspec.convert({"assumptions": ["The input has no Kueue Configuration, so it is.", "More."]}, Reading)
    report = Report(FORMAT, [], [], Final([], [], []), [], [], "settled")
    report = report.assuming(old.assumptions).assuming([Assumption("other", "Last.")])

    assert [each.id for each in report.assumed] == ["no-configuration", "other", "other-2"]
    assert report.assumptions[1:] == ["More.", "Last."]
