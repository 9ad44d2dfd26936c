import json

import pytest

from replay.cli import main
from tests.kit.files import ITEMS, job
from tests.kit.kueue import dump, queue, running, workload
from tests.kit.nodes import node, pod
from tests.kit.paths import EXAMPLES, SAMPLES


@pytest.fixture
def explain(capsys, tmp_path):
    def run(name, source, *options):
        if isinstance(source, dict):
            (tmp_path / "dump.json").write_text(json.dumps(source))
            source = tmp_path / "dump.json"
        status = main(["explain", name, str(source), *options])
        printed = capsys.readouterr()
        return status, " ".join((printed.err if status else printed.out).split())

    return run


def test_a_job_is_found_by_its_own_name_and_its_preemption_is_explained_too(explain):
    status, text = explain("batch-embed", EXAMPLES / "flavors-and-misconfig.yaml.gz")

    assert status == 0
    assert text.startswith("batch-embed is pending: it needs 4 GPUs in flavor on-demand")
    assert "batch-embed was preempted in cycle 1 by nightly-scoring" in text


def test_a_namespace_tells_namesakes_apart(explain):
    twins = dump(queue("a", 1), queue("b", 4), workload("a/job", 2), workload("b/job", 2))

    assert "was admitted" in explain("b/job", twins)[1]
    assert "was admitted" not in explain("a/job", twins)[1]
    assert explain("job", twins)[1].count("Its story") == 2


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        (["trian"], "The input has no job, workload or pod named trian. Did you mean train?"),
        (["train", "--cycle", "99"], "There is no cycle 99: the replay has cycles 1 to 1."),
        (["train", "--cycle", "0"], "There is no cycle 0: the replay has cycles 1 to 1."),
        (["old"], "6 workloads match old. Name one of them: a/old-0 a/old-1 a/old-2 a/old-3 a/old-4 a/old-5"),
    ],
)
def test_what_cannot_be_explained_is_refused_with_the_cause(explain, arguments, error):
    source = dump(queue("a", 9), workload("a/train", 1), [running(f"a/old-{number}", 1) for number in range(6)])

    assert explain(arguments[0], source, *arguments[1:]) == (2, error)


def test_a_pod_that_is_not_placed_is_not_said_to_be_missing(explain):
    source = dump(queue("a", 9), workload("a/train", 1), node("n"), pod("web", 1))

    status, text = explain("web", source)

    assert status == 2
    assert text.startswith("The input has Pod dev/web, but the replay does not schedule it.")
    assert "placePods: true" in text


def test_suggest_adds_fixes_that_a_whole_replay_proved(explain):
    _, text = explain("new", dump(queue("a", 4), running("a/old", 4), workload("a/new", 2)), "--suggest")

    assert "kubectl patch" in text.partition("What would admit it")[2]


def test_a_recorded_preemption_is_explained_from_the_dump_and_the_log(explain):
    _, text = explain("scaling-law-run", SAMPLES / "recorded/topology")

    assert "by moe-16b, which has the quota, but needs 2 pods of 8 GPUs in one rack" in text


def test_a_recording_has_the_same_answers_for_workloads_that_were_never_heads(explain):
    assert "Did you mean gpu?" in explain("typo-queue", SAMPLES / "recorded/flavors-and-misconfig")[1]


def test_a_log_alone_gives_the_story_and_says_what_is_missing(explain):
    status, text = explain("scaling-law-run", SAMPLES / "recorded/topology/kueue.log.gz")

    assert status == 0
    assert "Add a dump of the cluster." in text
    assert "preempted by moe-16b" in text


def test_a_job_that_names_no_queue_is_told_so(explain):
    status, text = explain("train", {"kind": "List", "items": [*ITEMS, job(queue=None)]})

    assert status == 2
    assert text.startswith("train has no workload in the replay. With no kueue.x-k8s.io/queue-name label")
