"""Kustomize's sources are refused where they are not what a cluster would get."""

import pytest

from scheduler_core.intake.writing import to_yaml
from tests.kit.files import ITEMS, QUEUES, by_key, job, zipped
from tests.kit.reading import read_folder, read_named, refused

BASE = {"queues.yaml": QUEUES, "job.yaml": to_yaml([job()])}
HEADER = "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\n"
RESOURCES = "resources: [queues.yaml, job.yaml]\n"
QUOTA = to_yaml([{**ITEMS[1], "spec": {"resourceGroups": ITEMS[1]["spec"]["resourceGroups"]}}])
PATCHES = {
    "a.yaml": QUOTA,
    "ops.yaml": "- {op: replace, path: /spec/cohortName, value: other}\n",
    "size.yaml": "apiVersion: batch/v1\nkind: Job\nmetadata: {name: train}\nspec: {parallelism: 3}\n",
    "web.yaml": "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\nspec: {replicas: 3}\n",
}


def read_zip(files):
    return read_named({"all.zip": zipped(files)})


@pytest.mark.parametrize("read", [read_folder, read_named, read_zip])
@pytest.mark.parametrize(
    ("kustomization", "cause"),
    [
        (HEADER + "patches: [{path: a.yaml}]", "patches ClusterQueue research"),
        ("patchesStrategicMerge: [size.yaml]", "patches Job train"),
        ("patches: [{path: ops.yaml, target: {kind: ClusterQueue, name: re.*}}]", "patches ClusterQueue research"),
        ("patches: [{patch: '{kind: LocalQueue, metadata: {name: jobs}}'}]", "patches LocalQueue jobs"),
        ("namespace: lab", "sets the namespace of Job train"),
        ("namePrefix: lab-", "has namePrefix"),
        ("commonLabels: {kueue.x-k8s.io/queue-name: other}", "adds labels"),
    ],
)
def test_a_kustomization_that_changes_the_replay_is_refused(kustomization, cause, read):
    patches = {name: text for name, text in PATCHES.items() if name in kustomization}

    [message] = refused(read, {**BASE, **patches, "kustomization.yaml": RESOURCES + kustomization}).splitlines()

    assert f"kustomization.yaml: this kustomization {cause}" in message
    assert "`kustomize build`" in message


def test_an_overlay_reaches_its_base():
    base = {f"base/{name}": text for name, text in {**BASE, "kustomization.yaml": RESOURCES}.items()}

    message = refused(read_folder, {**base, "prod/kustomization.yaml": "resources: [../base]\nnamespace: prod"})

    assert message.startswith("prod/kustomization.yaml: this kustomization sets the namespace")


@pytest.mark.parametrize("rest", ["", "namespace: default", "commonLabels: {app: lab}", "patches: [{path: web.yaml}]"])
def test_a_kustomization_that_changes_nothing_in_the_replay_is_let_through(rest):
    files = {**BASE, "web.yaml": PATCHES["web.yaml"]} if "web" in rest else BASE

    assert by_key(read_folder({**files, "kustomization.yaml": HEADER + RESOURCES + rest})) == by_key(read_folder(BASE))


@pytest.mark.parametrize("files", [{**BASE, "quota.yaml": QUOTA}, {"quota-patch.yaml": QUOTA, **BASE}])
def test_a_patch_without_its_kustomization_does_not_replace_the_queue(files):
    assert "looks like a patch. Give the output of `kustomize build`" in refused(read_named, files)


def test_a_patch_that_is_pasted_with_its_kustomization_is_refused():
    blocks = [QUEUES, QUOTA, HEADER + "patches: [{path: quota.yaml}]\n"]

    assert "kustomize build" in refused(read_named, {"issue.md": "".join(f"```\n{each}```\n" for each in blocks)})


def test_a_whole_object_still_replaces_an_earlier_one():
    assert by_key(read_named({"old.yaml": QUOTA, **BASE})) == by_key(read_named(BASE))
