import json
import math

import pytest

from dashboard.viewer.examples import EXAMPLES
from scheduler_core.analysis.forecast.plan_document import plan_document
from scheduler_core.analysis.forecast.plans import plan
from scheduler_core.analysis.forecast.present import carried_on
from scheduler_core.analysis.forecast.resizing import resizable, resized
from scheduler_core.analysis.forecast.run_times import Curve, Length, RunTimes
from scheduler_core.analysis.forecast.waiting import start_times
from scheduler_core.analysis.run import run
from scheduler_core.analysis.summary import summary
from scheduler_core.analysis.usage.record import UsageRecord
from scheduler_core.intake import Refused
from tests.kit import kueue
from tests.kit.histories import GPU, Window, cluster_queue
from tests.kit.reading import read_files, scenario


def steady(jobs=12, until=1250, **more):
    """One GPU, and jobs of 90 s. The last has run for 50 s at the end, and two wait behind it."""
    window = Window(until=until, team=1, **more)
    for number in range(12 - jobs, 12):
        window.start(number * 100 + 1, f"team/old-{number}").finish(number * 100 + 91, f"team/old-{number}")
    return window.start(1200, "team/now").create(1210, "team/next").create(1220, "team/last")


def test_the_curve_counts_an_unfinished_run_as_longer_than_it_has_been():
    curve = Curve([Length(10, True), Length(15, False), Length(20, True), Length(30, False)])

    # A quarter ends at 10, half of the rest at 20, and nothing tells the end of the others.
    assert [curve.draw(chance, 0) for chance in (0.2, 0.3, 0.6, 0.7)] == [10, 20, 20, math.inf]
    assert [curve.draw(chance, 10) for chance in (0.01, 0.49, 0.51)] == [20, 20, math.inf]
    assert curve.draw(0.01, 30) == math.inf


def test_a_draw_outlasts_the_longest_evicted_run_and_a_service_never_ends():
    window = steady(until=2000, other=9).start(5, "other/long").finish(1005, "other/long").start(6, "other/victim")
    window.preempt(1306, "other/victim", by="team/now").create(7, "other/service")
    window.jobs["other/service"]["metadata"]["ownerReferences"] = [{"kind": "StatefulSet", "name": "db"}]
    record = UsageRecord(window.admit(8, "other/service").create(9, "other/fresh").read())
    times = RunTimes(record)

    def drawn(name):
        return {
            round(each, -1) if (each := times.draw(record.workloads[name], seed)) < 1e9 else None for seed in range(60)
        }

    assert drawn("other/fresh") == {90, 1000, None}
    assert drawn("other/victim") == drawn("other/service") == {None}


def test_a_start_counts_what_is_left_of_the_running_job_and_those_in_front():
    found = start_times(run(steady().read())).workloads

    assert found["team/next"].starts_in.p50 == pytest.approx(40, abs=3)
    assert found["team/last"].starts_in.p50 == pytest.approx(130, abs=4)
    assert found["team/last"].words == "Estimated: last is likely to start in about 2 min."


def test_a_scenario_wins_over_an_estimate():
    found = start_times(run(steady().read(scenario(runSeconds={"team/now": 500})))).workloads

    assert found["team/next"].starts_in.p10 == pytest.approx(500, abs=3)


def test_too_few_finished_runs_support_no_estimate():
    cluster = steady(jobs=3).read()
    found = start_times(run(cluster))

    assert found.workloads["team/next"].starts_in is None
    assert "3 finished runs, and an estimate needs 10" in found.basis[0]
    with pytest.raises(Refused, match="cannot be estimated"):
        carried_on(cluster)


def test_a_workload_that_can_never_fit_has_no_start_within_the_horizon():
    start = start_times(run(steady().create(1230, "team/huge", 9).read())).workloads["team/huge"]

    assert (start.starts_in.p10, start.starts_in.p90, start.horizon) == (None, None, 7 * 86_400)


def test_jobs_that_have_yet_to_come_delay_a_workload_that_they_outrank():
    window = Window(until=4000, team=1)
    for number in range(40):
        window.create(max(number * 100 - 50, 1), f"team/job-{number}", priority=9)
        window.admit(number * 100 + 1, f"team/job-{number}")
        if number < 39:
            window.finish(number * 100 + 101, f"team/job-{number}")
    window.create(3950, "team/coming", priority=9).create(2, "team/low")

    # With no more arrivals, it would start after 100 s.
    assert (start_times(run(window.read())).workloads["team/low"].starts_in.p50 or math.inf) > 1000


def test_one_workload_gets_the_answer_that_all_get():
    replayed = run(EXAMPLES["busy-week"].cluster())
    key = "pretrain/eval-15"

    assert start_times(replayed, [key]).workloads[key] == start_times(replayed).workloads[key]


def test_a_plain_replay_says_where_it_stops_and_an_estimated_one_carries_on():
    plain = run(kueue.cluster(kueue.queue("team", 1), kueue.running("team/a", 1), kueue.workload("team/b", 1)))
    onward = run(carried_on(steady().read()))

    assert summary(plain, plain.report).headline.endswith("only what happens until a running job finishes.")
    assert onward.report.final.waiting == []
    assert summary(onward, onward.report).headline.startswith("With estimated run times")
    assert "Run times are estimated for 3 of the workloads; any others run for ever." in onward.report.assumptions


def crowded():
    """Two jobs at a time want the one GPU."""
    window = Window(until=3000, team=1)
    for at in range(10, 2500, 300):
        window.start(at, f"team/a{at}").create(at + 1, f"team/b{at}").finish(at + 100, f"team/a{at}")
        window.admit(at + 101, f"team/b{at}").finish(at + 201, f"team/b{at}")
    return window


def test_a_plan_reproduces_the_record_and_shows_who_gains():
    found = plan(crowded().read(), read_files(cluster_queue("team", 2)), None, None)

    assert (found.before.source, found.seeds, found.effects) == ("simulated", 1, {"team": "gains"})
    assert found.before.total.wait_mean == pytest.approx(found.recorded.total.wait_mean, abs=1.5)
    assert found.before.total.held[GPU] == pytest.approx(found.recorded.total.held[GPU], rel=0.01)
    assert found.after.total.wait_mean < 1
    assert found.after.total.nominal[GPU] == 2 * found.before.total.nominal[GPU]
    assert "so it is close to the real cluster. With the change it falls" in plan_document(found).headline


def test_a_recorded_edit_does_not_undo_the_change():
    found = plan(
        crowded().quota(5, "team", 0).quota(8, "team", 1).read(), read_files(cluster_queue("team", 2)), None, None
    )

    assert found.after.total.wait_mean < 1
    assert "The change replaces the recorded edits of ClusterQueue/team." in found.assumptions


def test_a_plan_says_so_when_the_replay_is_far_from_the_record():
    window = Window(team=8).create(10, "team/slow").admit(610, "team/slow").finish(700, "team/slow")

    assert (
        "That is far off"
        in plan_document(plan(window.read(), read_files(cluster_queue("team", 9)), None, None)).headline
    )


def test_a_plan_warns_of_a_change_that_strands_work_and_of_jobs_that_never_end():
    found = plan(steady(jobs=3).read(), read_files(cluster_queue("team", 0)), None, None)

    assert found.effect == "pays"
    assert any("can never be admitted" in each for each in found.warnings)
    assert any("3 workloads never finish" in each for each in found.warnings)


def test_a_change_that_changes_nothing_is_refused():
    with pytest.raises(Refused, match="alters nothing"):
        plan(crowded().read(), read_files(cluster_queue("team", 1)), None, None)


def test_more_gpus_come_with_their_share_of_the_other_resources():
    queue = cluster_queue("team", 8)
    queue["spec"]["resourceGroups"][0]["flavors"][0]["resources"].append({"name": "cpu", "nominalQuota": 64})
    cluster = read_files(queue)
    (quota,) = resizable(cluster)
    (grown,) = resized(cluster, quota, 4).objects

    assert [str(each.nominal_quota) for each in grown.spec.resource_groups[0].flavors[0].resources] == ["12", "96"]
    with pytest.raises(Refused, match="has only 8 GPUs"):
        resized(cluster, quota, -9)


def test_a_plan_begins_where_the_usage_does_when_the_dump_reaches_further_back_than_the_watch():
    window = crowded()
    dump = {
        "apiVersion": "v1",
        "kind": "List",
        "items": [*(each["object"] for each in window.lines[:3]), *window.jobs.values()],
    }
    watch = "\n".join(json.dumps({"type": "MODIFIED", "object": each["object"]}) for each in window.lines[-6:])
    found = plan(read_files(dump, watch), read_files(cluster_queue("team", 2)), None, None)

    assert found.before.total.workloads == found.recorded.total.workloads == 18
