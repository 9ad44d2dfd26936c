"""What is not about the cluster is skipped and listed. A broken manifest is still an error."""

import json

import pytest

from scheduler_core.intake.writing import to_yaml
from tests.kit.files import ITEMS, QUEUES, assumptions, by_key, job, notices, workloads
from tests.kit.reading import read_folder, read_named, refused

JOB = to_yaml([job()])
WHOLE = {"queues.yaml": QUEUES, "job.yaml": JOB}
TEMPLATE = "{{- if .Values.queues }}\n" + QUEUES + "{{- end }}\n"
SIDE_FILES = {
    "README.md": "# Queues\n\nAdd this:\n\n```yaml\nspec:\n  preemption:\n    withinClusterQueue: LowerPriority\n```\n",
    "NOTES": "Add this:\n\n```yaml\nmetadata:\n  ownerReferences:\n  - apiVersion: batch/v1\n    kind: Job\n```\n",
    "submit.py": 'def job():\n    return {\n        "apiVersion": "batch/v1",\n        "kind": "Job",\n    }\n',
    "submit": f'#!/usr/bin/env python\nJOB = """\n{JOB}"""\nprint(JOB)\n',
    "main.go": f"package main\n\nconst job = `\n{to_yaml([job('other')])}`\n",
    "project.yaml": "metadata:\n  name: demo\n  owner: lab\nspec:\n  python: 3\nkind: [library]\n",
    "settings.yml": "metadata: {owner: @lab}\n",
    "Chart.yaml": "apiVersion: v1\nname: web\nversion: 1.0.0\n",
    "values.yaml": "resources:\n  requests:\n    cpu: 1\nservice:\n  kind: NodePort\n",
    "service.yaml": "apiVersion: v1\nkind: Service\nmetadata:\n  name: {{ .Release.Name }}\n",
    "dashboard.json": json.dumps({"metadata": {"title": "Kueue"}, "items": 3}, indent=1),
    "metrics.txt": '# TYPE kueue_pending_workloads gauge\nkueue_pending_workloads{cluster_queue="research"} 3\n',
    "shot.png": b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR",
}


@pytest.mark.parametrize("read", [read_folder, read_named])
@pytest.mark.parametrize("name", SIDE_FILES)
def test_a_side_file_is_skipped_and_listed(name, read):
    cluster = read({name: SIDE_FILES[name], **WHOLE})

    assert by_key(cluster) == by_key(read(WHOLE))
    assert name in assumptions(cluster)
    assert notices(cluster) == ""


@pytest.mark.parametrize("name", SIDE_FILES)
def test_a_side_file_alone_is_refused_by_its_name(name):
    assert refused(read_named, {name: SIDE_FILES[name]}).startswith(name)


@pytest.mark.parametrize(
    ("broken", "cause"),
    [
        (QUEUES.replace("  cohortName", "\tcohortName"), "not valid YAML"),
        (QUEUES.replace("kind: ClusterQueue\n", ""), "kind is missing"),
        (QUEUES.split("---\n")[1].split("\n", 2)[2], "kind is missing"),
        (QUEUES.replace("spec:\n  cohortName", "---\nspec:\n  cohortName"), "kind is missing"),
        (json.dumps(ITEMS)[:-9], "may be cut off"),
    ],
    ids=["syntax", "no kind", "no header", "a stray separator", "JSON"],
)
def test_a_broken_manifest_in_a_folder_is_an_error(broken, cause):
    assert cause in refused(read_folder, {**WHOLE, "more.yaml": broken.replace("research", "other")})


def test_the_examples_of_a_readme_neither_replace_a_queue_nor_take_its_quota():
    readme = f"```yaml\n{QUEUES.replace('Quota: 8', 'Quota: 1')}---\n{to_yaml([job('example')])}```\n"

    cluster = read_folder({**WHOLE, "z/README.md": readme})

    assert by_key(cluster) == by_key(read_folder(WHOLE))
    assert "Manifests inside documents, scripts and programs were left out: z/README.md" in assumptions(cluster)


def test_a_script_gives_the_kinds_that_the_other_files_lack():
    script = f"kubectl apply -f - <<EOF\n{QUEUES}---\n{to_yaml([job('$NAME'), job('example')])}EOF\n"

    cluster = read_folder({"setup.sh": script, "job.yaml": JOB})

    assert by_key(cluster) == by_key(read_folder(WHOLE))
    assert "were read from setup.sh" in assumptions(cluster)


def test_a_document_that_is_named_or_alone_is_read_whole():
    issue = {"issue.md": f"```\n{QUEUES}---\n{to_yaml([job('other')])}```\n"}

    assert workloads(read_folder(issue)).keys() == {"other"}
    assert workloads(read_named({**WHOLE, **issue})).keys() == {"train", "other"}


@pytest.mark.parametrize(
    ("template", "line"),
    [
        (TEMPLATE, 1),
        (QUEUES.replace("Name: lab", 'Name: "{{ .Values.cohort }}"'), 11),
        (QUEUES.replace("  name: plain\n", '  name: plain\n  labels:\n    {{- include "labels" . }}\n', 1), 6),
    ],
    ids=["a condition", "valid YAML", "an include"],
)
def test_a_helm_template_is_named_as_such(template, line):
    cause = f"t.yaml, line {line}: this is an unrendered Helm template"

    assert cause in refused(read_named, {"t.yaml": template, **WHOLE})
    assert cause in refused(read_folder, {"t.yaml": template, "job.yaml": JOB})
    assert "Unrendered Helm templates were left out: t.yaml" in notices(read_folder({"t.yaml": template, **WHOLE}))


def test_a_template_inside_a_string_is_only_a_string():
    rules = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}, "data": {"t": TEMPLATE}}

    assert by_key(read_named({"all.yaml": to_yaml([rules, *ITEMS])})) == by_key(read_named({"q.yaml": QUEUES}))


def test_a_named_archive_that_cannot_be_opened_is_an_error():
    assert "binary file" in refused(read_named, {**WHOLE, "dump.zst": b"\x28\xb5\x2f\xfd\x04\0\x10"})
