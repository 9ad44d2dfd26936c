import json

import pytest
from msgspec.structs import replace

from dashboard.viewer.examples import EXAMPLES
from replay.cli import main
from replay.local.files import read_paths
from scheduler_core.analysis.experiments.shrink.attachment import attachment_for
from scheduler_core.analysis.experiments.shrink.shrinking import shrink
from scheduler_core.analysis.inventory import job_name
from scheduler_core.objects.workloads import Workload
from tests.kit.kueue import cluster, dump, fair_sharing_loop, queue, report, running, workload
from tests.kit.paths import SAMPLES

CAPTURE = str(SAMPLES / "pages/fair-sharing-loop.yaml.gz")


def kinds(source):
    return [finding.kind for finding in report(source).findings]


def shrunk(source, **options):
    return shrink(source, report(source).findings[0], **options)


def test_the_captured_loop_shrinks_to_its_three_workloads(tmp_path, capsys):
    assert main(["shrink", CAPTURE, "-o", str(tmp_path / "small.yaml")]) == 0
    small, summary = read_paths([str(tmp_path / "small.yaml")]), capsys.readouterr().out

    assert sorted(map(job_name, small.all(Workload))) == ["product/ranker", "research/pretrain", "research/sweep"]
    assert kinds(small) == ["preemption-loop", "illegal-preemption"]
    assert "| research/sweep | research | 3 GPUs | 0 | running |" in summary
    assert "| 1 | research/pretrain preempts product/ranker, for 5 GPUs |" in summary
    assert "| 2 | research/pretrain waits for product/ranker to stop |" in summary
    assert "cyclescope replay small.yaml" in summary


def test_a_redacted_dump_and_its_summary_name_nobody(tmp_path, capsys):
    assert main(["shrink", CAPTURE, "--redact", "--finding", "illegal-preemption"]) == 0
    printed = capsys.readouterr()
    (tmp_path / "small.yaml").write_text(printed.out)

    assert "illegal-preemption" in kinds(read_paths([str(tmp_path / "small.yaml")]))
    assert "preempted unfairly" in printed.err
    assert [name for name in ("ranker", "research", "pretrain") if name in printed.out + printed.err] == []


def test_no_workload_or_event_of_the_result_can_be_left_out():
    noise = [{"at": 1, "apply": workload("idle/late", 1)}, {"at": 2, "finish": "idle/old"}]
    source = fair_sharing_loop(queue("idle", 4), running("idle/old", 2), events=noise, runSeconds={"idle/late": 3})
    small = shrunk(source).cluster

    assert (small.scenario.events, small.scenario.run_seconds, len(small.all(Workload))) == ((), {}, 3)
    for item in small.all(Workload):
        fewer = replace(small, objects=tuple(each for each in small.objects if each is not item))
        assert "preemption-loop" not in kinds(fewer)


def test_the_event_that_causes_a_finding_stays_and_so_does_its_harm():
    result = shrunk(EXAMPLES["dra-stale-requests"].cluster())

    assert [event.inflight for event in result.cluster.scenario.events] == [True]
    assert result.finding.facts.over_admission != []


def test_a_recorded_loop_shrinks_from_where_it_began():
    source = EXAMPLES["recorded-loop"].cluster()

    assert attachment_for(source, report(source).findings[0]).after.startswith("3 workloads among ")


def test_a_spent_budget_gives_the_smallest_so_far_and_says_so():
    source = fair_sharing_loop(queue("idle", 9, cohort="other"), *(workload(f"idle/w{n}", 1) for n in range(9)))
    result = shrunk(source, budget=1)

    assert not result.is_minimal
    assert "preemption-loop" in kinds(result.cluster)


def test_names_stay_text_in_the_summary():
    source = cluster(queue("team", 1), workload("team/![x](y)|<b>@all", 2))
    summary = attachment_for(source, report(source).findings[0]).summary

    assert r"| team/\!\[x\](y)\|\<b\>\@all |" in summary.replace("\N{WORD JOINER}", "")
    assert "<b>" not in summary


@pytest.mark.parametrize(
    ("gpu", "options", "message"),
    [(1, [], "has no finding to keep"), (2, ["--finding", "7"], "1  misconfiguration: team/job can never run")],
)
def test_shrink_refuses_when_there_is_no_such_finding(tmp_path, capsys, gpu, options, message):
    (tmp_path / "dump.json").write_text(json.dumps(dump(queue("team", 1), workload("team/job", gpu))))

    assert main(["shrink", str(tmp_path / "dump.json"), *options]) == 2
    assert message in capsys.readouterr().err
