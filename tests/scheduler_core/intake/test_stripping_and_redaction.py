import gzip
import json
import re

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from replay.cli import main
from replay.local.files import read_paths
from scheduler_core.analysis.run import replay
from scheduler_core.clock.step import frames
from scheduler_core.intake import read_json
from scheduler_core.intake.redaction.aliases import Aliases
from scheduler_core.intake.redaction.redactor import Redaction, redact
from scheduler_core.intake.writing import documents
from scheduler_core.trace.frames import Options
from tests.kit.files import INTAKE_SAMPLES, QUEUES, dumped, job, manifest, suite_dumps, workload
from tests.kit.paths import EXAMPLES
from tests.kit.reading import read_files, scenario

SECRET = "hunter2"
NOTES = {"annotations": {"kubectl.kubernetes.io/last-applied-configuration": SECRET, "kueue.x-k8s.io/note": SECRET}}
POD = {
    "metadata": NOTES,
    "spec": {
        "containers": [
            {"name": "task", "command": [SECRET], "args": [SECRET], "env": [{"name": "A", "value": SECRET}]}
        ],
        "volumes": [{"name": "key", "secret": {"secretName": SECRET}}],
    },
}


@pytest.mark.parametrize("origin", [{}, dumped()], ids=["written", "dumped"])
@pytest.mark.parametrize("as_json", [False, True])
def test_secrets_are_gone_once_a_dump_is_read(origin, as_json):
    secretive = workload("bare", spec={"podSets": [{"template": POD}]}, **origin, **NOTES)
    items = [
        secretive,
        job(spec={"template": POD}, **origin, **NOTES),
        manifest("v1", "Pod", "plain", POD["spec"], queue=None, **origin, **NOTES),
        manifest("apps/v1", "DaemonSet", "agent", {"template": POD}, queue=None, **origin, **NOTES),
        {"apiVersion": "v1", "kind": "Node", "metadata": {"name": "n", "uid": "n", **NOTES}},
        {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": SECRET}, "stringData": {"a": SECRET}},
        {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "app"}, "data": {"a": SECRET}},
        scenario(events=[{"apply": secretive}]),
    ]

    cluster = read_files(QUEUES, json.dumps(items) if as_json else items)

    assert {"Workload", "Pod", "Node", "DaemonSet"} <= {item.kind for item in cluster.objects}
    assert SECRET not in msgspec.json.encode(cluster).decode()


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.lists(st.text("ab01Z_-./", max_size=6), unique=True))
def test_aliases_sort_as_the_names_do(names):
    aliases = Aliases()
    for name in names:
        aliases.rename(name)
    aliases.settle()

    renamed = [aliases.rename(name) for name in sorted(names)]

    assert renamed == sorted(set(renamed))


def decisions(cluster, rename):
    def key(text):
        return "/".join(map(rename, text.split("/")))

    def granted(pod_set):
        domains = [([*map(rename, each.values)], each.count) for each in pod_set.topology or ()]
        return pod_set.requests, [*map(rename, pod_set.flavors.values())], domains

    for frame in frames(cluster, Options(full=True)):
        for entry in frame.cycle.entries if frame.cycle else ():
            victims = {key(victim): reason for victim, reason in (entry.targets or {}).items()}
            yield (
                frame.at,
                key(entry.workload),
                entry.outcome,
                entry.order,
                victims,
                [*map(granted, entry.pod_sets or ())],
            )
        for placement in frame.nodes.placements if frame.nodes else ():
            yield key(placement.pod), {rename(node): result.total for node, result in placement.nodes.items()}


def test_redaction_changes_no_decision_in_any_suite():
    compared = 0
    for dump in suite_dumps(10):
        cluster = read_json(json.dumps(dump).encode(), "dump")
        redaction = Redaction(cluster)
        shared = read_json(json.dumps(documents(redaction.cluster)).encode(), "shared")

        expected = list(decisions(cluster, lambda name, known=redaction.names: known.get(name, name)))

        assert list(decisions(shared, str)) == expected
        compared += len(expected)
    assert compared > 1000


@pytest.mark.parametrize("path", sorted([*EXAMPLES.glob("*.yaml*"), *EXAMPLES.glob("*.tar.gz")]), ids=lambda p: p.name)
def test_the_examples_lose_their_names_and_keep_their_findings(path):
    cluster = read_paths([str(path)])
    kinds = ("Workload", "ClusterQueue", "Node", "Pod", "Namespace", "Workflow", "NodePool")
    names = {item.metadata.name for item in cluster.objects if item.kind in kinds} - {"default", "batch"}

    redacted = redact(cluster)

    assert not names & set(re.findall(r"[\w-]+(?![\w-]|\":)", msgspec.json.encode(redacted).decode()))
    before, after = replay(cluster), replay(redacted)
    assert sorted(each.kind for each in after.findings) == sorted(each.kind for each in before.findings)
    assert (len(after.cycles), len(after.placements)) == (len(before.cycles), len(before.placements))
    assert (after.recorded or {}).get("agreement") == (before.recorded or {}).get("agreement")


def test_the_command_writes_a_dump_and_its_key(tmp_path, capsys):
    output, key = tmp_path / "safe.yaml", tmp_path / "key.tsv"

    assert main(["redact", str(INTAKE_SAMPLES / "all.json.gz"), "-o", str(output), "--key", str(key)]) == 0

    aliases = {name: alias for alias, name in (line.split("\t") for line in key.read_text().splitlines())}
    assert b"robotics" in gzip.decompress((INTAKE_SAMPLES / "all.json.gz").read_bytes())
    assert "robotics" not in output.read_text()
    assert aliases["robotics"] in {item.key for item in read_paths([str(output)]).objects}
    assert capsys.readouterr().err == "Left out, as a replay does not read them: ConfigMap (1).\n"


def test_the_command_warns_when_new_names_change_a_decision(tmp_path, capsys):
    # The pattern matches part of a word, and words are what is replaced.
    patterns = {"priorities": "10: ['.*']\n20: ['igh-?me']"}
    expander = {"kind": "ConfigMap", "metadata": {"name": "cluster-autoscaler-priority-expander"}, "data": patterns}
    pools = [
        {"kind": "NodePool", "metadata": {"name": name}, "spec": {"flavor": "b2-7", "autoscale": True}}
        for name in ("highmem", "small")
    ]
    pod = manifest("v1", "Pod", "pod", {"containers": [{"name": "task"}]}, queue=None)
    (tmp_path / "dump.json").write_text(json.dumps([expander, *pools, pod, scenario(expander="priority")]))

    assert main(["redact", str(tmp_path / "dump.json")]) == 0

    assert "the replay decides differently" in capsys.readouterr().err


def test_redact_says_what_it_leaves_out(tmp_path, capsys):
    log = '{"level":"info","ts":"2026-01-01T12:00:00Z","caller":"main.go:1","msg":"Starting manager"}\n'
    cron = "kind: CronJob\nmetadata: {name: nightly, labels: {kueue.x-k8s.io/queue-name: jobs}}\n"
    (tmp_path / "kueue.log").write_text(log)
    (tmp_path / "objects.yaml").write_text(f"{QUEUES}---\n{cron}")

    assert main(["redact", str(tmp_path)]) == 0

    written, said = capsys.readouterr()
    assert "Logs, Events and watched changes are left out" in said
    assert "CronJob (1)" in said
    assert "CronJob nightly names a queue" in said
    assert "nightly" not in written
