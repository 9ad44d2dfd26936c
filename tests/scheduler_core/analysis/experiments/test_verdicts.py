"""A what-if is judged from the change onward, and says yes, no, or not shown."""

import pytest

from scheduler_core.analysis.experiments.compare.comparison import compare
from scheduler_core.analysis.experiments.edits import SetQuota, SetScenario
from scheduler_core.analysis.experiments.fixes.one_click import one_click
from scheduler_core.analysis.experiments.forking import fork
from scheduler_core.analysis.run import run
from tests.kit.kueue import GPU
from tests.kit.nodes import example


def what_if(name, *edits, cycle=None):
    before = run(example(name))
    return compare(before, run(fork(before.input, edits, cycle and before.moment(cycle)[0]).cluster))


def presets(name, *words):
    source = example(name)
    offered = one_click(source, run(source).findings)
    return [edit for word in words for edit in next(each for each in offered if word in each.summary).edits]


def statuses(comparison, kind):
    return [each.status for each in comparison.findings if each.kind == kind]


def test_the_cycles_before_the_change_do_not_count():
    more = SetQuota("ClusterQueue", "product", "h100", GPU, "nominalQuota", "6")

    comparison = what_if("fair-sharing-loop", more, cycle=15)

    assert comparison.headline.startswith("The loop is gone: B settles after")
    assert statuses(comparison, "illegal-preemption") == ["gone"]


def test_a_slower_loop_that_is_cut_short_is_not_gone():
    comparison = what_if("fair-sharing-loop", SetScenario({"evictionSeconds": 30}, "Slow"))

    assert comparison.headline == "It still loops."
    assert comparison.findings[0].summary.endswith("This shows when B runs on past cycle 30, where it was stopped.")


def test_a_run_that_reaches_no_end_shows_nothing():
    comparison = what_if("fair-sharing-loop", SetScenario({"evictionSeconds": 30, "cycleCap": 2}, "Slow"))

    assert comparison.headline == "Whether it still loops is not shown: B is cut short after 2 cycles."
    assert statuses(comparison, "preemption-loop") == ["not-shown"]


def test_a_finding_with_another_cause_is_not_both_gone_and_new():
    edits = presets("volcano-serial-binds", "sharding mode to none", "each pod is waited for")

    assert statuses(what_if("volcano-serial-binds", *edits), "serialized-binds") == ["stays"]


@pytest.mark.parametrize("words", ["Remove the spaces from the label values.", "any of 5 groups"])
def test_a_preference_that_is_still_ignored_is_in_the_headline(words):
    comparison = what_if("argo-preferred-affinity", *presets("argo-preferred-affinity", words))

    assert comparison.headline.endswith('but "The autoscaler ignores preferred affinity" is still there.')
