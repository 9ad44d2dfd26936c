"""A refusal names the file, the place, the field, and what would be right."""

import gzip
import json
import tracemalloc

import pytest

from scheduler_core.intake import Refused, limits, read_json
from scheduler_core.objects.queues import ClusterQueue
from tests.kit.files import (
    INTAKE_SAMPLES,
    LIST,
    QUEUES,
    assumptions,
    dumped,
    job,
    manifest,
    notices,
    tarred,
    template,
    workload,
    zipped,
)
from tests.kit.reading import read_files, refusal, scenario

QUOTA = "spec.resourceGroups[0].flavors[0].resources[0]"


@pytest.mark.parametrize(
    ("right", "wrong", "cause"),
    [
        ("nominalQuota", "nominalQouta", f"{QUOTA}.nominalQouta is not a field. Did you mean nominalQuota?"),
        ("Quota: 8", "Quota: 8GB", "must be a quantity such as 2, 500m or 16Gi. Did you mean 8Gi?"),
        ("Quota: 8", f"Quota: {'9' * 70}", "is over the limit of 64 characters for a quantity."),
        (": Any", ": any", 'is "any", but must be Never, LowerPriority or Any. Did you mean Any?'),
        ("Name: lab", "Name: no", "spec.cohortName is false, but must be text. Put it in quotes"),
        ("Name: lab", "Name: “lab”", "spec.cohortName has the character “ (U+201C)"),
        ("[cpu]", "cpu", 'coveredResources is "cpu", but must be a list.'),
        ("      - name: cpu\n        nom", "      - nom", f"{QUOTA}.name is missing."),
    ],
)
def test_a_bad_field_is_named_with_its_place(right, wrong, cause):
    [message] = refusal(QUEUES.replace(right, wrong)).splitlines()

    line = QUEUES[: QUEUES.index(right)].count("\n") + 1
    assert message.startswith(f"file1, line {line}: ClusterQueue research: ")
    assert cause in message


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (QUEUES.replace("kind: ClusterQueue", "kind: Clusterqueue"), "Did you mean ClusterQueue?"),
        (QUEUES.replace("kind: ClusterQueue", "Kind: ClusterQueue"), "Kind is not a field. Did you mean kind?"),
        (QUEUES.replace("kueue.x-k8s", "kueue.k8s"), "but must have kueue.x-k8s.io"),
        (QUEUES.replace("  cohortName", "\tcohortName"), "line 11: this is not valid YAML"),
        (QUEUES.replace("lab\n", "lab\n  cohortName: other\n"), "line 12: cohortName is given twice"),
        (QUEUES.replace("name: research", "name: $TEAM"), "has a variable in it"),
        (QUEUES.replace("name: research", "name: {{ .Values.team }}"), "Helm"),
        (f"Intro\n\n```yaml\n{QUEUES.replace(': Any', ': 1')}```", "file1, line 17: ClusterQueue research"),
        (json.dumps(LIST, indent=1)[:-200], "it ends early, so the file may be cut off"),
        (gzip.compress(QUEUES.encode())[:-30], "the file is damaged or cut off"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "this is a binary file"),
        ("", "file1: it is empty"),
        ("Dear colleague, see below.", "no Kubernetes object and no Kueue log"),
        ("apiVersion: v1\nkind: Service\nmetadata: {name: web}", "nothing to replay (only Service)"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) and "\n" not in value else "text",
)
def test_a_bad_file_is_refused_with_its_cause(text, cause):
    assert cause in refusal(text)


@pytest.mark.parametrize(
    ("task", "metadata", "cause"),
    [
        ({"dependencies": [["a"]]}, {}, "tasks[0].dependencies[0] is a list, but must be text."),
        ({"dependencies": "a"}, {}, "tasks[0].dependencies is text, but must be a list."),
        ({}, {"creationTimestamp": "noon"}, "metadata.creationTimestamp must be a time such as 2026-01-01T12:00:00Z."),
        ({}, {"labels": {"a": 1}}, "metadata.labels.* is a whole number, but must be text."),
    ],
)
def test_a_fault_that_the_decoder_finds_is_worded_like_the_others(task, metadata, cause):
    spec = {"entrypoint": "main", "templates": [{"name": "main", "dag": {"tasks": [{"name": "b", **task}]}}]}
    workflow = {"apiVersion": "argoproj.io/v1alpha1", "kind": "Workflow", "metadata": {"name": "w", **metadata}}

    assert refusal({**workflow, "spec": spec}).endswith(cause)


def test_an_expander_that_does_not_exist_is_refused_with_those_that_do():
    assert "but must be one or more of " in (message := refusal(QUEUES, scenario(expander="cheapest")))
    assert "least-waste, " in message


def test_all_problems_are_reported_at_once():
    events = [{"at": -1, "finish": "a"}, {"at": 1}, {"apply": workload(spec={"priority": "high"})}]
    lines = refusal(QUEUES.replace(": Any", ": All"), scenario(start="noon", runSecond={}, events=events)).splitlines()

    causes = ["reclaimWithinCohort", "spec.start", "runSeconds?", "events[0].at", "exactly one", "spec.priority"]
    assert all(cause in line for cause, line in zip(causes, lines, strict=True))


@pytest.mark.parametrize("in_event", [False, True])
@pytest.mark.parametrize(
    ("right", "wrong"),
    [('"cpu": "1"', '"cpu": "one"'), ("2026-01-01", "2026-02-30"), ('"main"', '"main", "count": -1')],
)
def test_the_quick_way_through_json_checks_values_too(right, wrong, in_event):
    item = workload(**dumped())
    text = json.dumps(scenario(events=[{"apply": item}]) if in_event else item)

    with pytest.raises(Refused, match=r"Workload default/train: .* but must be"):
        read_json(text.replace(right, wrong).encode(), "dump")


def test_a_field_at_the_wrong_level_is_a_finding():
    cluster = read_files(QUEUES.replace("    reclaimWithinCohort", "  reclaimWithinCohort"))

    assert "spec.reclaimWithinCohort in ClusterQueue research" in notices(cluster)
    assert "It belongs under preemption." in notices(cluster)


def test_a_share_that_jq_rounded_is_still_read():
    cluster = read_files(
        QUEUES.replace("spec:\n  coh", f"status: {{fairSharing: {{weightedShare: {2**63 + 192}}}}}\nspec:\n  coh")
    )

    assert cluster.all(ClusterQueue)[0].status.fair_sharing.weighted_share == 2**63 - 1


def test_a_dump_of_one_namespace_is_noticed():
    cluster = read_files((INTAKE_SAMPLES / "one-namespace.yaml.gz").read_bytes())

    assert "misconfiguration: The dump is partial" in notices(cluster)
    assert "llm-pretrain (0 of 4 given)" in notices(cluster)
    assert "kubectl get localqueues,workloads.kueue.x-k8s.io -A -o yaml" in notices(cluster)
    assert (cluster.reading.configuration, bool(cluster.configuration.fair_sharing)) == ("assumed", True)


def test_a_whole_dump_raises_no_doubt():
    cluster = read_files((INTAKE_SAMPLES / "all.json.gz").read_bytes())

    assert (notices(cluster), assumptions(cluster), cluster.reading.configuration) == ("", "", "given")


def test_workloads_without_queues_are_noticed():
    assert "no ClusterQueue" in notices(read_files((INTAKE_SAMPLES / "raw-api-workloads.json.gz").read_bytes()))


def test_a_list_that_is_cut_off_is_noticed():
    whole = gzip.decompress((INTAKE_SAMPLES / "v1beta1-with-stderr.yaml.gz").read_bytes())

    assert "may be cut off" in notices(read_files(whole[: whole.rindex(b"\n- apiVersion")]))


def test_with_no_configuration_and_no_evidence_fair_sharing_is_off():
    cluster = read_files(QUEUES.replace("  cohortName", "  fairSharing: {weight: 2}\n  cohortName"))

    assert cluster.configuration.fair_sharing is None
    assert "fair sharing is off, and the weights that queues have do nothing" in assumptions(cluster)


def nested_gzip(data, times):
    return nested_gzip(gzip.compress(data), times - 1) if times else data


ALIAS_BOMB = "kind: A\na0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 60))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (ALIAS_BOMB, "alias expansion is over the limit of 2,000,000 values"),
        ("kind: A\nspec: " + "[" * 100_000, "the nesting is over the limit of 100 levels"),
        ('{"kind": "A", "spec": ' + "[" * 100_000, "the nesting is over the limit of 100 levels"),
        (nested_gzip(QUEUES.encode(), 6), "the nesting of archives is over the limit of 4 levels"),
        (
            manifest("apps/v1", "Deployment", "web", {"replicas": 10**9, "template": template()}),
            "that manifests expand to is over the limit of 200,000",
        ),
    ],
    ids=["aliases", "YAML", "JSON", "archives", "replicas"],
)
def test_input_past_a_limit_is_refused(content, cause):
    assert cause in refusal(content)


@pytest.mark.parametrize(
    ("limit", "content", "cause"),
    [
        ("MAX_OBJECTS", QUEUES, "the number of objects"),
        ("MAX_OBJECTS", json.dumps(LIST), "the number of objects"),
        ("MAX_FILES", tarred(dict.fromkeys("abc", b"")), "archive members"),
        ("MAX_FILES", zipped(dict.fromkeys("abc", b"")), "archive members"),
        ("MAX_OBJECT_VALUES", [job()], "one object"),
        ("MAX_OBJECT_BYTES", json.dumps(job()), "one object"),
    ],
    ids=range(6),
)
def test_each_count_has_its_limit(monkeypatch, limit, content, cause):
    monkeypatch.setattr(limits, limit, 2)

    assert f"{cause} is over the limit" in refusal(content)


def test_a_compressed_bomb_is_refused_without_being_held_in_memory(monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 100 * 2**20)
    bomb = gzip.compress(QUEUES.encode()) + gzip.compress(b"#" * 2**20) * 1000

    tracemalloc.start()
    message = refusal(bomb)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()

    assert "the unpacked size is over the limit of 100 MiB" in message
    assert peak < 50 * 2**20


REPEATED_LOG = b'{"level":"info","ts":"2026-01-01T12:00:00Z","caller":"main.go:1","msg":"Starting manager"}\n' * 50_000


@pytest.mark.parametrize(
    "pack",
    [
        lambda: gzip.compress(REPEATED_LOG) * 200,
        lambda: gzip.compress(gzip.compress(REPEATED_LOG) * 4000),
        lambda: tarred({".skipped": REPEATED_LOG}),
        lambda: zipped({"kueue.log": REPEATED_LOG}),
    ],
    ids=["gzip", "gzip twice", "a skipped member", "zip"],
)
def test_a_bomb_that_looks_like_a_log_is_refused_by_its_ratio(monkeypatch, pack):
    monkeypatch.setattr(limits, "ANY_RATIO_BYTES", 2**20)

    assert "over the limit of 200 times the packed size" in refusal(pack())


def test_a_dump_may_be_packed_at_any_ratio(monkeypatch):
    monkeypatch.setattr(limits, "ANY_RATIO_BYTES", 2**20)

    assert len(read_files(gzip.compress(QUEUES.encode() + b"#" * 2**22)).objects) == 3
