import re

import pytest

from scheduler_core.analysis.experiments.edits import (
    ApplyYaml,
    CannotEdit,
    Finish,
    SetField,
    SetGate,
    SetQuota,
    SetRemedy,
    SetScenario,
    SetStrategies,
    Submit,
)
from scheduler_core.analysis.experiments.forking import fork
from scheduler_core.clock.agenda import start_of
from scheduler_core.clock.step import frames
from scheduler_core.intake.writing import manifest, to_yaml
from scheduler_core.objects.queues import ClusterQueue
from scheduler_core.objects.workloads import Workload
from scheduler_core.trace.playhead import Playhead
from tests.kit.kueue import (
    GPU,
    admissions,
    cluster,
    cluster_queue,
    dump,
    fair_sharing_loop,
    queue,
    report,
    running,
    stamp,
    story,
    workload,
)
from tests.kit.reading import read_dump


def entering(source, number):
    playhead = Playhead()
    for frame in frames(source):
        playhead.enter(frame)
        if frame.cycle and frame.cycle.cycle == number:
            return playhead
        playhead.leave(frame)
    raise AssertionError(f"no cycle {number}")


def full_queue(*more, **scenario):
    """A StrictFIFO head is tried every second, so cycle n is at n - 1 seconds."""
    items = queue("team", 4, queueingStrategy="StrictFIFO"), running("team/old", 4), workload("team/new", 2, age=30)
    return cluster(*items, *more, maxCycles=8, **scenario)


def quota(value, field="nominalQuota"):
    return SetQuota("ClusterQueue", "team", "default", GPU, field, value)


def test_an_edit_from_the_start_is_there_for_the_first_cycle():
    forked = fork(full_queue(), (quota(6),))

    assert admissions(forked.cluster) == [(0, "new")]
    assert forked.changes == ["Raise the nominalQuota of ClusterQueue team for nvidia.com/gpu (default) from 4 to 6"]


def test_a_fork_from_a_cycle_shares_the_cycles_before_it():
    source = fair_sharing_loop(maxCycles=12)
    forked = fork(source, (SetStrategies(("LessThanOrEqualToFinalShare",)),), entering(source, 7)).cluster
    before, after = report(source, full=True), report(forked, full=True)

    assert after.cycles[:6] == before.cycles[:6]
    assert [each.cycles[6].entries[0].outcome for each in (before, after)] == ["preempting", "no-candidates"]
    assert after.ending == "settled"


def test_edits_of_one_object_land_as_one_event():
    source = full_queue()
    edits = quota(6), SetField("ClusterQueue", "team", "weight", "2")
    forked = fork(source, edits, entering(source, 4)).cluster

    (event,) = forked.scenario.events
    assert (event.at, event.apply.spec.fair_sharing.weight) == (3, "2")
    assert admissions(forked) == [(3, "new")]


def test_a_fork_builds_on_what_the_scenario_has_applied_by_then():
    source = full_queue(events=[{"at": 1, "apply": cluster_queue("team", 5, queueingStrategy="StrictFIFO")}])

    assert fork(source, (quota(6),), entering(source, 4)).changes[0].endswith("from 5 to 6")


def test_a_later_event_keeps_the_edit_unless_it_sets_the_same_field():
    source = full_queue(events=[{"at": 2, "apply": cluster_queue("team", 9)}])
    forked = fork(source, (quota(5), SetField("ClusterQueue", "team", "weight", 3))).cluster

    later = forked.scenario.events[0].apply.spec
    assert later.fair_sharing.weight == "3"
    assert later.resource_groups[0].flavors[0].resources[0].nominal_quota == 9


def test_finishing_a_job_frees_its_quota_at_that_cycle():
    source = full_queue()
    forked = fork(source, (Finish("old"),), entering(source, 3))

    assert story(forked.cluster) == [(2, "old", "finished"), (2, "new", "running")]
    assert forked.changes == ["Finish team/old"]


def test_a_submitted_job_arrives_at_that_cycle_and_runs_for_its_time():
    source = full_queue(queue("other", 4))
    job = Submit("probe", "other/jobs", {GPU: "2"}, pods=2, run_seconds=2)
    forked = fork(source, (job,), entering(source, 3))

    assert story(forked.cluster) == [(2, "probe", "waiting"), (2, "probe", "running"), (4, "probe", "finished")]
    assert forked.changes == ["Submit other/probe: 4 GPUs in 2 pods, priority 0"]


def test_a_priority_can_be_changed_before_the_workload_is_submitted():
    source = cluster(
        queue("team", 4, within="LowerPriority"),
        running("team/old", 4),
        events=[{"at": 5, "apply": workload("team/late", 4)}],
    )

    assert admissions(source) == []
    assert admissions(fork(source, (SetField("Workload", "late", "priority", 5),)).cluster) == [(7, "late")]


def test_a_running_workload_can_be_stopped_at_any_cycle():
    source = full_queue()

    forked = fork(source, (SetField("Workload", "team/old", "active", False),), entering(source, 3))

    assert admissions(forked.cluster) == [(2, "new")]


def test_a_running_workload_that_is_demoted_is_preempted():
    items = queue("team", 4, within="LowerPriority", queueingStrategy="StrictFIFO"), running("team/old", 4)
    source = cluster(*items, workload("team/new", 2, age=30), maxCycles=8)

    forked = fork(source, (SetField("Workload", "team/old", "priority", -1),), entering(source, 3))

    assert (admissions(source), admissions(forked.cluster)) == ([], [(4, "new")])


@pytest.mark.parametrize("cycle", [None, 3])
def test_an_object_written_out_and_edited_replaces_itself(cycle):
    source = full_queue()
    text = to_yaml([manifest(next(each for each in source.all(Workload) if each.key == "team/new"))])
    forked = fork(source, (ApplyYaml(text.replace(f"{GPU}: 2", f"{GPU}: 0")),), cycle and entering(source, cycle))

    assert forked.changes == ["Edit team/new"]
    assert report(forked.cluster).final.running == ["team/new", "team/old"]


def test_an_update_in_flight_is_not_seen_by_the_head_of_that_cycle():
    source = full_queue()
    text = to_yaml([workload("team/new", 0, age=30)])

    def admitted_at(inflight):
        return admissions(fork(source, (ApplyYaml(text, inflight),), entering(source, 3)).cluster)

    assert (admitted_at(False), admitted_at(True)) == ([(2, "new")], [(3, "new")])


def test_a_newly_dated_object_does_not_move_the_clock():
    document = dump(queue("team", 4), workload("team/a", 1))
    source = read_dump(document | {"items": document["items"][:-1]})
    text = to_yaml([workload("team/b", 1, age=-500)])

    assert stamp(500) in text
    assert start_of(fork(source, (ApplyYaml(text),)).cluster) == start_of(source)


def test_delays_and_engine_fixes_say_that_they_hold_throughout():
    source = fair_sharing_loop(maxCycles=9)
    edits = SetScenario({"evictionSeconds": 7, "maxCycles": None}), SetRemedy("recheck-after-fill-back")
    forked = fork(source, edits, entering(source, 4))

    assert (forked.cluster.scenario.eviction_seconds, forked.cluster.scenario.max_cycles) == (7, None)
    assert forked.changes[0] == "Set evictionSeconds to 7 and maxCycles to its default, from the start"
    assert forked.changes[1].endswith("(not Kueue's behaviour), from the start")


def test_a_gate_can_be_set_where_there_was_no_configuration():
    source = read_dump({"kind": "List", "items": queue("team", 1)})

    assert fork(source, (SetGate("PartialAdmission", False),)).cluster.configuration.feature_gates == {
        "PartialAdmission": False
    }


def test_an_empty_limit_removes_it():
    source = cluster(queue("team", 1, cohort="org", limits={"borrowingLimit": 2}))
    (edited,) = fork(source, (quota("", "borrowingLimit"),)).cluster.all(ClusterQueue)

    assert edited.spec.resource_groups[0].flavors[0].resources[0].borrowing_limit is None


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (quota("lots"), "must be a quantity such as 2, 500m or 16Gi, not 'lots'"),
        (quota(""), "must be a quantity"),
        (quota(-1), "cannot be negative"),
        (SetQuota("ClusterQueue", "team", "spot", GPU, "nominalQuota", 1), "has no quota for nvidia.com/gpu in flavor"),
        (SetField("ClusterQueue", "teem", "weight", 1), "no ClusterQueue named 'teem'. Did you mean team?"),
        (SetField("ClusterQueue", "team", "queueingStrategy", "LIFO"), "must be BestEffortFIFO or StrictFIFO"),
        (SetField("ClusterQueue", "team", "priority", 1), "no field that can be set on a ClusterQueue"),
        (SetField("Workload", "new", "priority", 2**31), "must be a 32-bit whole number"),
        (SetGate("Warp", True), "no feature gate named 'Warp'"),
        (SetRemedy("magic"), "no engine fix named 'magic'"),
        (SetScenario({"evictionSeconds": -1}), "evictionSeconds"),
        (SetScenario({"events": []}), "'events' is no Scenario field that can be set"),
        (Finish("nobody"), "no workload named 'nobody'"),
        (Submit("new", "team/jobs", {GPU: 1}), "a workload named team/new already"),
        (Submit("x", "team/nope", {GPU: 1}), "no LocalQueue named 'team/nope'"),
        (Submit("Two words", "team/jobs", {GPU: 1}), "must be lower-case letters"),
    ],
)
def test_a_bad_edit_is_refused_with_its_cause(edit, message):
    with pytest.raises(CannotEdit, match=re.escape(message)):
        fork(full_queue(), (edit,))
