import json

import pytest

from dashboard.viewer.examples import EXAMPLES
from replay.cli import main
from scheduler_core.analysis.experiments.compare.comparison import Fate, compare
from scheduler_core.analysis.experiments.compare.tally import Tally
from scheduler_core.analysis.experiments.fixes.one_click import one_click
from scheduler_core.analysis.experiments.forking import fork
from scheduler_core.analysis.experiments.trials import with_scenario
from scheduler_core.analysis.run import simulate
from scheduler_core.clock.step import frames
from scheduler_core.intake.writing import to_yaml
from scheduler_core.trace.frames import Options
from tests.kit.kueue import GPU, cluster, cluster_queue, dump, fair_sharing_loop, queue, report, running, workload


def compared(a, b):
    return compare(simulate(a), simulate(b))


def figures(comparison):
    return {each.label: (each.a, each.b) for each in comparison.figures}


def two_jobs(gpu):
    return dump(queue("team", gpu), running("team/old", 4), workload("team/new", 4), runSeconds={"team/old": 9})


def what_if(example, words):
    """The report of the one preset whose summary has these words."""
    source = EXAMPLES[example].cluster()
    (preset,) = [each for each in one_click(source, report(source).findings) if words in each.summary]
    return report(fork(source, preset.edits).cluster, full=True)


def test_more_quota_shortens_a_wait():
    comparison = compared(*(cluster(two_jobs(gpu)["items"][:-1], runSeconds={"team/old": 9}) for gpu in (4, 8)))

    (decision,) = comparison.divergence.decisions
    assert (comparison.divergence.cycle, comparison.seconds) == (1, 11)
    assert decision.a == "does not fit, and cannot preempt enough to make room (it is charged 4 GPUs)"
    assert decision.b == "is admitted with 4 GPUs on default"
    assert [(each.name, each.a, each.b) for each in comparison.workloads] == [
        ("team/new", Fate("running", 10, 0), Fate("running", 0, 0))
    ]
    # 40 of 44 GPU-seconds, and 80 of 88.
    assert figures(comparison)[f"Utilisation of {GPU} (default)"] == ("91%", "91%")


def test_an_endless_loop_is_the_same_as_itself():
    comparison = compared(fair_sharing_loop(), fair_sharing_loop())

    assert (comparison.headline, comparison.detail) == ("It still loops.", "Every cycle decides the same in both.")


def test_the_first_difference_is_found_deep_in_a_repeat():
    late = [{"at": 3_000_000, "finish": "research/sweep"}]
    comparison = compared(fair_sharing_loop(), fair_sharing_loop(events=late))

    assert 3_000_000 < comparison.divergence.cycle <= 3_000_004
    assert comparison.divergence.in_a < 20  # A ended early, as a proven repeat.
    assert figures(comparison)["Evictions"] == ("1,000,002", "1,000,001")  # One every 3 s. A goes on for the last 3.


@pytest.mark.parametrize("until", [1, 17.5, 40, 41, 42, 200])
@pytest.mark.parametrize("delays", [{}, {"evictionSeconds": 0, "requeueSeconds": 0}, {"evictionSeconds": 5}])
def test_folded_and_endless_runs_are_counted_as_if_spelt_out(until, delays):
    endless = fair_sharing_loop(**delays)
    bounded = with_scenario(endless, max_cycles=300)

    def counts(source, options):
        tally = Tally(source, list(frames(source, options)), until)
        return tally.lifecycles, tally.used

    assert counts(endless, Options()) == counts(bounded, Options()) == counts(bounded, Options(full=True))


def test_utilisation_follows_a_quota_that_changes():
    source = cluster(queue("team", 4), running("team/old", 4), events=[{"at": 10, "apply": cluster_queue("team", 12)}])

    assert Tally(source, list(frames(source)), 20).utilisation(("default", GPU)) == 0.5


def test_nothing_is_claimed_about_a_run_after_it_was_stopped():
    comparison = compared(
        fair_sharing_loop(maxCycles=6), fair_sharing_loop(events=[{"at": 99, "finish": "product/ranker"}])
    )

    assert (comparison.divergence, comparison.seconds) == (None, 6)


def test_placements_are_compared_too():
    source = EXAMPLES["volcano-serial-binds"].cluster()
    wider = next(each for each in one_click(source, []) if "NodeShard" in each.summary)
    comparison = compared(source, fork(source, wider.edits).cluster)

    assert comparison.divergence.decisions[0].b.startswith("goes to ")
    assert figures(comparison)["Nodes used"] == ("1", "4")


@pytest.mark.parametrize(
    ("words", "ending", "waiting", "evicts"),
    [
        ("LessThanOrEqualToFinalShare", ("settled", 1), "research/pretrain", False),
        ("PrioritizePreemptorWorkloads", ("settled", 3), "product/ranker", True),
        ("LessThanInitialShare", ("max-cycles", 30), "research/pretrain", True),
        ("after fill-back", ("settled", 1), "research/pretrain", False),
    ],
)
def test_the_presets_of_the_fair_sharing_loop(words, ending, waiting, evicts):
    after = what_if("fair-sharing-loop", words)

    assert ((after.ending, len(after.cycles)), after.final.waiting) == (ending, [waiting])
    assert any(entry.targets for cycle in after.cycles for entry in cycle.entries) == evicts


@pytest.mark.parametrize(
    ("words", "charged"),
    [
        ("between cycles", {4: 4, 5: 8, 6: 8}),
        ("BestEffortFIFO", {3: 4, 4: 8}),
        ("itself", {5: 4, 6: 8}),
        ("Keep an update", {5: 4, 6: 8}),
        ("derive the device charge again", {5: 4, 6: 8}),
        ("generation is unchanged", {5: 4, 6: 4, 8: 4}),
    ],
)
def test_the_presets_of_the_stale_device_charge(words, charged):
    after = what_if("dra-stale-requests", words)
    entries = {each.cycle: entry for each in after.cycles for entry in each.entries}
    is_stale = set(charged.values()) == {4}

    assert {cycle: entries[cycle].pod_sets[0].requests["gpu"] for cycle in charged} == charged
    assert ("research/finetune" in after.final.running) == is_stale
    assert ("stale-requests" in [each.kind for each in after.findings]) == is_stale


def test_diff_prints_both_sides(tmp_path, capsys):
    for name, gpu in (("a", 4), ("b", 8)):
        (tmp_path / name).write_text(json.dumps(two_jobs(gpu)))

    assert main(["diff", str(tmp_path / "a"), str(tmp_path / "b")]) == 0
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert any(line.startswith("team/new does not fit") and "is admitted with 4 GPUs" in line for line in lines)
    assert "team/new running, waited 10 s running" in lines


def test_diff_applies_a_few_objects_to_a_dump(tmp_path, capsys):
    (tmp_path / "a").write_text(json.dumps(two_jobs(4)))
    (tmp_path / "change").write_text(to_yaml([cluster_queue("team", 8)]))

    assert main(["diff", "--json", "--apply", str(tmp_path / "a"), str(tmp_path / "change")]) == 0
    assert json.loads(capsys.readouterr().out)["workloads"][0]["b"] == {"phase": "running", "waited": 0, "evictions": 0}
    assert main(["diff", "--apply", str(tmp_path / "a"), str(tmp_path / "missing")]) == 2
    assert "missing: No such file" in capsys.readouterr().err
