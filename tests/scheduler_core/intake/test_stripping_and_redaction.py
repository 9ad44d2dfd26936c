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
from scheduler_core.intake import Refused, read_json
from scheduler_core.intake.redaction.aliases import Aliases
from scheduler_core.intake.redaction.redactor import Redaction, redact
from scheduler_core.intake.schema.messages import stripped_message
from scheduler_core.intake.writing import documents
from scheduler_core.objects.argo import Workflow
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

    # One example has a node that is named after this well-known label.
    stored = msgspec.json.encode(redacted).decode().replace("node-role.kubernetes.io/control-plane", "")
    assert not names & set(re.findall(r"[\w-]+(?![\w-]|\":)", stored))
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


@pytest.mark.parametrize("pattern", [".*spot.*", "pot-?p", "^spotpool$"])
def test_a_pattern_of_the_expander_matches_the_same_groups(pattern):
    patterns = {"priorities": f"10: ['.*']\n20: ['{pattern}', 'absent']"}
    metadata = {"name": "cluster-autoscaler-priority-expander", "namespace": "kube-system"}
    pools = [
        {"kind": "NodePool", "metadata": {"name": name}, "spec": {"flavor": "b2-7", "autoscale": True}}
        for name in ("large", "spotpool", "tiny")
    ]
    spec = {"containers": [{"name": "task"}], "nodeSelector": {"kubernetes.io/os": "linux"}}
    expander = {"kind": "ConfigMap", "metadata": metadata, "data": patterns}
    cluster = read_files(
        [expander, *pools, manifest("v1", "Pod", "pod", spec, queue=None), scenario(expander="priority")]
    )

    redaction = Redaction(cluster)

    shared = read_files(documents(redaction.cluster))
    scan = next(frame.nodes.scan for frame in frames(shared) if frame.nodes and frame.nodes.scan)
    assert [each.priority for each in scan.options] == [10, 20, 10]
    assert scan.chosen == redaction.names["spotpool"]
    assert not re.search("pot|absent", str(documents(redaction.cluster)))


def workflow(template, **parameters):
    arguments = {"parameters": [{"name": name, "value": value} for name, value in parameters.items()]}
    spec = {"entrypoint": "work", "arguments": arguments, "templates": [{"name": "work", "container": {}, **template}]}
    room = {"allocatable": {"cpu": 4, "pods": 9}}
    return [
        manifest("argoproj.io/v1alpha1", "Workflow", "flow", spec, queue=None),
        {"kind": "Node", "metadata": {"name": "n", "labels": {"a": "123456789012", "b": "poolx"}}, "status": room},
    ]


def test_a_numeric_parameter_is_kept_only_as_an_amount():
    template = {
        "nodeSelector": {"a": "{{workflow.parameters.account}}"},
        "podSpecPatch": "containers: [{name: main, resources: {requests: {cpu: '{{workflow.parameters.cores}}'}}}]",
        "container": {"command": ["sleep", "{{workflow.parameters.pause}}"]},
    }

    redacted = redact(read_files(workflow(template, account=123456789012, cores=3, pause="45")))

    [flow] = redacted.all(Workflow)
    assert "123456789012" not in str(documents(redacted))
    assert [each.value for each in flow.spec.arguments.parameters][1:] == ["3", "45"]
    assert replay(redacted).placements[0].node is not None


def test_what_would_decide_differently_is_refused(tmp_path, capsys):
    items = workflow({"nodeSelector": {"b": "pool{{workflow.parameters.letter}}"}}, letter="x")
    (tmp_path / "dump.json").write_text(json.dumps(items))

    assert (
        main(["redact", str(tmp_path / "dump.json"), "-o", str(tmp_path / "out"), "--key", str(tmp_path / "key")]) == 2
    )

    assert "the replay decides differently" in capsys.readouterr().err
    assert [each.name for each in tmp_path.iterdir()] == ["dump.json"]
    with pytest.raises(Refused, match="decides differently"):
        redact(read_files(items))


def test_findings_about_the_input_stay_with_their_names_replaced():
    odd = job("nightly", {"template": {"spec": {"containers": [{"name": "task"}], "acmeField": 1}}})
    cluster = read_files(QUEUES, odd, {"apiVersion": "acme.io/v1", "kind": "AcmeThing", "metadata": {"name": "a"}})

    redaction = Redaction(cluster)

    [before], [after] = cluster.reading.notices, redaction.cluster.reading.notices
    expected = re.sub("acmeField|nightly", lambda name: redaction.names[name[0]], before.summary)
    assert (after.kind, after.topic, after.summary) == (before.kind, before.topic, expected)
    assert "acme" not in msgspec.json.encode(redaction.cluster).decode().lower()
    assert [each.kind for each in replay(redaction.cluster).findings] == ["misconfiguration"]


def test_the_fields_that_the_api_requires_are_written():
    spread = {"maxSkew": 1, "topologyKey": "kubernetes.io/hostname", "whenUnsatisfiable": "DoNotSchedule"}
    pod = manifest(
        "v1", "Pod", "pod", {"containers": [{"name": "a"}], "topologySpreadConstraints": [spread]}, queue=None
    )
    priority = {"kind": "PriorityClass", "metadata": {"name": "zero"}, "value": 0}

    written = {each["kind"]: each for each in documents(redact(read_files([pod, priority])))}

    assert written["Pod"]["spec"]["topologySpreadConstraints"] == [spread]
    assert written["PriorityClass"]["value"] == 0


@pytest.mark.parametrize(
    ("message", "kept"),
    [
        ("Job entrypoint command failed with exit code 1, last available logs: postgres://etl:hunter2@db", ""),
        (
            'Evicted due to AdmissionCheck in Retry state: "budget" (GET https://u:hunter2@billing failed)',
            'Evicted due to AdmissionCheck in Retry state: "budget" [...]',
        ),
        ("Failed to admit workload: webhook said hunter2", "Failed to admit workload: [...]"),
        (
            "couldn't assign flavors to pod set a: hunter2. Pending the preemption of 2 workload(s)",
            "couldn't assign flavors to pod set a: [...]. Pending the preemption of 2 workload(s)",
        ),
        ("couldn't assign flavors to pod set a: untolerated taint {spot true NoSchedule <nil>} in flavor b", None),
        ("0/3 nodes are available: 1 Insufficient cpu, 2 node(s) had untolerated taint {spot: true}.", None),
        ("Can't admit new workloads: references missing ResourceFlavor(s): a,b, is stopped.", None),
    ],
)
def test_a_message_is_kept_as_far_as_kueue_worded_it(message, kept):
    kept = message if kept is None else kept

    assert stripped_message(message) == stripped_message(kept) == kept


def test_every_reason_that_the_engine_gives_for_a_wait_is_kueues_own_wording():
    clusters = (read_json(json.dumps(dump).encode(), "dump") for dump in suite_dumps(10))
    cycles = [frame.cycle for cluster in clusters for frame in frames(cluster) if frame.cycle]
    messages = {entry.message for cycle in cycles for entry in cycle.entries}

    assert len(messages) > 100
    assert [each for each in messages if stripped_message(each) != each] == []


def test_redact_says_what_it_leaves_out(tmp_path, capsys):
    log = '{"level":"info","ts":"2026-01-01T12:00:00Z","caller":"main.go:1","msg":"Starting manager"}\n'
    other = "kind: FlinkJob\nmetadata: {name: nightly, labels: {kueue.x-k8s.io/queue-name: jobs}}\n"
    (tmp_path / "kueue.log").write_text(log)
    (tmp_path / "objects.yaml").write_text(f"{QUEUES}---\n{other}")

    assert main(["redact", str(tmp_path)]) == 0

    written, said = capsys.readouterr()
    assert "Logs, Events and watched changes are left out" in said
    assert "FlinkJob (1)" in said
    assert "FlinkJob nightly names a queue" in said
    assert "nightly" not in written
