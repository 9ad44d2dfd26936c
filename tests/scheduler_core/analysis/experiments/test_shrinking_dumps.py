import json
import time

import pytest
import yaml
from msgspec.structs import replace

from dashboard.viewer.examples import EXAMPLES
from replay.cli import main, progress
from replay.local.files import read_paths
from scheduler_core.analysis.experiments.shrink.attachment import attachment_for
from scheduler_core.analysis.experiments.shrink.kept import KeptFinding
from scheduler_core.analysis.experiments.shrink.shrinking import shrink
from scheduler_core.analysis.inventory import job_name
from scheduler_core.objects.workloads import Workload
from tests.kit.explanations import ask, lead
from tests.kit.kueue import cluster, dump, fair_sharing_loop, queue, report, running, workload
from tests.kit.nodes import node, pod
from tests.kit.paths import SAMPLES
from tests.kit.reading import cluster_of, read_files
from tests.kit.topology import HOST, fabric, in_one, on_nodes

CAPTURE = str(SAMPLES / "pages/fair-sharing-loop.yaml.gz")


def kinds(source):
    return [finding.kind for finding in report(source).findings]


def shrunk(source, **options):
    return shrink(source, KeptFinding(report(source).findings[0]), **options)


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
    assert report(result.cluster).findings[0].facts.over_admission != []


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
    [
        (1, [], "has no finding to keep"),
        (1, ["--keep", "job"], "is not preempted and does not wait"),
        (2, ["--finding", "7"], "1  misconfiguration: team/job can never run"),
    ],
)
def test_shrink_refuses_when_there_is_no_such_finding(tmp_path, capsys, gpu, options, message):
    (tmp_path / "dump.json").write_text(json.dumps(dump(queue("team", 1), workload("team/job", gpu))))

    assert main(["shrink", str(tmp_path / "dump.json"), *options]) == 2
    assert message in capsys.readouterr().err


@pytest.mark.parametrize("ending", [{"maxCycles": 30}, {"runSeconds": {"research/sweep": 40}}])
def test_a_shrunk_loop_goes_on_for_ever(ending):
    small = report(shrunk(fair_sharing_loop(**ending)).cluster)

    assert (small.ending, small.findings[0].facts.endless) == ("repeats", True)


def test_a_shrunk_random_draw_stays_a_random_draw():
    source = EXAMPLES["argo-preferred-affinity"].cluster()

    assert "because it was drawn at random" in attachment_for(source, report(source).findings[0]).summary


def crowded():
    """The job may not preempt `high`, and b has too little left to lend."""
    others = [running(f"b/other-{number}", 2, priority=9) for number in range(4)]
    policies = {"cohort": "all", "within": "LowerPriority", "reclaim": "LowerPriority"}
    queues = queue("a", 4, **policies), queue("b", 8, **policies), queue("idle", 4)
    return cluster(*queues, running("a/high", 3, priority=9), others, workload("a/job", 4), workload("idle/w", 1))


@pytest.mark.parametrize("redacted", [False, True])
def test_a_waiting_workload_is_kept_waiting_for_the_same_cause(redacted):
    cause = "it can preempt nobody, since no workload in its own queue has a priority below its 0"
    assert report(crowded()).findings == []
    assert cause in lead(ask(crowded(), "job"))

    attachment = attachment_for(crowded(), "job", redacted)

    assert attachment.after.startswith("2 workloads among ")
    assert cause in attachment.summary
    assert ("a/job" in attachment.summary) != redacted
    assert attachment.summary.endswith("applied in order, show the same in a replay.\n")


def test_a_victim_is_kept_preempted_by_the_same_workload(tmp_path, capsys):
    files = ["-o", str(tmp_path / "small.yaml"), "--manifests", str(tmp_path / "jobs.yaml")]

    assert main(["shrink", CAPTURE, "--keep", "ranker", *files]) == 0

    assert "ranker was preempted in cycle 1 by pretrain" in capsys.readouterr().out
    jobs = [each for each in yaml.safe_load_all((tmp_path / "jobs.yaml").read_text()) if each["kind"] == "Job"]
    assert jobs[-1]["metadata"]["name"] == "pretrain"


def test_the_manifests_keep_a_topology_request_and_the_nodes():
    source = cluster(
        fabric(a1=8, a2=8),
        queue("a", 16),
        on_nodes(running("a/old", 4), "a1"),
        on_nodes(running("a/too", 4), "a2"),
        in_one(HOST, workload("a/job", 4, count=2)),
    )

    manifests = attachment_for(source, "job").manifests

    assert "needs 2 pods of 4 GPUs in one node" in lead(ask(read_files(manifests), "job"))


def test_manifests_that_need_an_event_do_not_claim_to_show_it():
    source = EXAMPLES["dra-stale-requests"].cluster()

    attachment = attachment_for(source, report(source).findings[0])

    assert "do not show the same by themselves" in attachment.summary
    assert "# The Scenario in shrunk.yaml has 1 more event to make by hand." in attachment.manifests


def test_a_slow_command_gives_signs_of_life_without_a_terminal(monkeypatch, capsys):
    monkeypatch.setattr(progress, "PLAIN_SECONDS", 0.01)
    printed = ""

    with progress.progress_line(is_slow=True) as say:
        say("Down to 3 objects")
        while "Down to" not in printed:
            time.sleep(0.01)
            printed += capsys.readouterr().err

    assert "Down to 3 objects...\n" in printed


@pytest.mark.parametrize("redacted", [False, True])
def test_required_fields_stay_and_nothing_is_an_alias(redacted):
    spread = [{"maxSkew": 1, "topologyKey": "zone", "labelSelector": {}}]
    source = cluster_of(node("a"), pod("one", topologySpreadConstraints=spread))

    attachment = attachment_for(source, report(source).findings[0], redacted)

    for text in (attachment.dump, attachment.manifests):
        assert "maxSkew: 1\n" in text
        assert "whenUnsatisfiable: DoNotSchedule\n" in text
        assert not any(isinstance(each, yaml.AnchorToken) for each in yaml.scan(text))
