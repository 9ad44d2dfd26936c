"""However a dump was saved or pasted, it gives the same objects."""

import bz2
import gzip
import io
import json
import lzma
import sys
import textwrap

import pytest
import yaml

from replay.local.files import read_paths
from scheduler_core.clock.step import frames
from scheduler_core.intake import Refused, read_json
from scheduler_core.intake.files.yaml_reader import load
from scheduler_core.intake.writing import documents, to_yaml
from tests.kit.files import (
    INTAKE_SAMPLES,
    ITEMS,
    LIST,
    QUEUES,
    assumptions,
    by_key,
    dumped,
    job,
    notices,
    one_of_each_job,
    tarred,
    workload,
    workloads,
    zipped,
)
from tests.kit.reading import read_files, refusal, scenario

LOG_LINE = '{"level":"info","ts":"2026-01-01T12:00:00Z","caller":"main.go:1","msg":"Starting manager"}\n'


FORMS = {
    "a List": yaml.dump(LIST),
    "a JSON List": json.dumps(LIST, indent=4),
    "a JSON array": json.dumps(ITEMS),
    "JSON objects one after another": "".join(json.dumps(each, indent=2) for each in ITEMS),
    "Lists in a JSON array": json.dumps([{**LIST, "items": [each]} for each in ITEMS]),
    "JSON lines": "\n".join(map(json.dumps, ITEMS)),
    "JSON with a trailing comma": json.dumps(LIST)[:-1] + ",}",
    "flow style": "---\n" + yaml.dump(LIST, default_flow_style=True),
    "a bare sequence": yaml.dump(ITEMS),
    "Lists appended": "".join(yaml.dump({**LIST, "items": [each]}) for each in ITEMS),
    "objects appended": QUEUES.replace("---\n", ""),
    "a List in a List": yaml.dump({**LIST, "items": [LIST]}),
    "raw API lists": "".join(
        json.dumps({"kind": f"{kind}List", "apiVersion": version, "items": [rest]})
        for kind, version, rest in (
            (each["kind"], each["apiVersion"], {key: each[key] for key in each.keys() - {"kind", "apiVersion"}})
            for each in ITEMS
        )
    ),
    "a warning first": "Warning: v1beta1 is deprecated\nW0101 12:00:00.000001   7 x.go:1] old\n" + json.dumps(LIST),
    "a terminal session": f"me@box:~$ kubectl get cq\nNAME   COHORT\nresearch   lab\n$ cat q.yaml\n{QUEUES}me@box:~$\n",
    "a PowerShell prompt": f"PS C:\\Users\\me> kubectl get cq -o yaml\n{QUEUES}",
    "an issue": f"**Bug**, spec: `{{kind: Job}}`\n\n```yaml\n{QUEUES}```\nLogs:\n```\n{LOG_LINE}```\n- [ ] ok\n",
    "fences in a list": "1. Apply:\n" + textwrap.indent(f"```\n{QUEUES}```\n", "   ") + "2. Wait.\n",
    "a quoted reply": textwrap.indent(f"```\n{QUEUES}```\n", "> "),
    "a quoted block in a reply": "You wrote:\n" + textwrap.indent(f"```yaml\n{QUEUES}```\n", "> > ") + "\nWhy?\n",
    "prose between documents": QUEUES.replace("---\n", "\nAnd then this:\n\n") + "\n**Environment**:\n- Kueue: v0.9\n",
    "indented code blocks": "".join(
        f"I applied this,\nas the docs say:\n\n{textwrap.indent(each, '    ')}\n" for each in QUEUES.split("---\n")
    )
    + "It stays pending.\n",
    "an empty default left in": QUEUES.replace("  cohortName", "  resourceGroups: []\n  cohortName"),
    "a heredoc": f"#!/bin/sh\nset -e\ncat <<'END' | kubectl apply -f -\n{QUEUES}END\nsleep 5\n",
    "a heredoc in fences": f"```sh\n$ kubectl apply -f - <<EOF\n{QUEUES}EOF\n```",
    "a title": f"These are my queues\n\n{QUEUES}",
    "lines left out": QUEUES.replace("  namespaceSelector", "  ...\n  namespaceSelector"),
    "all indented": textwrap.indent(QUEUES, "    "),
    "no-break spaces": QUEUES.replace("  ", "\xa0 "),
    "colours": QUEUES.replace("kind", "\x1b[36mkind\x1b[0m"),
    "CRLF": QUEUES.replace("\n", "\r\n"),
    "a BOM": QUEUES.encode("utf-8-sig"),
    "UTF-16": QUEUES.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 JSON with no mark": json.dumps(LIST).encode("utf-16-le"),
    "a Windows comment": f"# caf\xe9\n{QUEUES}".encode("cp1252"),
    "explicit nulls": QUEUES.replace("  cohortName", "  fairSharing: null\n  stopPolicy:\n  cohortName"),
    "merge keys": QUEUES.replace(
        "      - name: cpu\n", "      - <<: [&a {name: cpu, nominalQuota: 1}, {name: memory}, *a]\n"
    ),
    "gzip": gzip.compress(QUEUES.encode()),
    "bzip2": bz2.compress(QUEUES.encode()),
    "xz": lzma.compress(QUEUES.encode()),
    "tar.gz": tarred({"../../q.yaml.gz": gzip.compress(QUEUES.encode()), "README": b"Hello", "._q.yaml": b"\0kind:"}),
    "zip": zipped({"dump/q.yaml": QUEUES, "dump/shot.png": b"\x89PNG\0", "__MACOSX/q": "kind: ["}),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_same_objects(form):
    cluster = read_files(FORMS[form])

    assert by_key(cluster) == by_key(read_files(QUEUES))
    assert notices(cluster) == ""


@pytest.mark.parametrize("name", ["concatenated.yaml.gz", "v1beta1-with-stderr.yaml.gz", "by-kind.tar.gz"])
def test_a_real_dump_is_the_same_however_kubectl_saved_it(name):
    clean = read_json(gzip.decompress((INTAKE_SAMPLES / "all.json.gz").read_bytes()), "all.json")

    assert len(workloads(clean)) == 28
    assert list(frames(read_paths([str(INTAKE_SAMPLES / name)]))) == list(frames(clean))


@pytest.mark.parametrize(
    ("text", "value"),
    [
        *[("no", False), ("y", True), ("On", True), ("~", None), ("010", 8), ("0x1f", 31), ("1_000", 1000)],
        *[("1e3", 1000), ("09", 9), ("'no'", "no"), ("!!str 5", "5"), ("yES", "yES"), ("1:30", "1:30"), ("=", "=")],
        *[("123e4567", "123e4567"), ("2026-01-01", "2026-01-01"), ("500m", "500m")],
    ],
)
def test_scalars_mean_what_they_mean_to_kubernetes(text, value):
    assert load(f"a: {text}") == {"a": value}
    assert load(to_yaml([{"a": text}])) == {"a": text}


def test_a_script_or_readme_inside_an_object_is_not_taken_for_a_paste():
    script = "cat <<EOF\nkind: Job\nEOF\n```\n$ kubectl get pods\nWarning: no\n```\n"
    notes = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "notes"}, "data": {"README": script}}

    cluster = read_files([notes, *ITEMS])

    assert by_key(cluster) == by_key(read_files(QUEUES))
    assert cluster.reading.ignored == {"ConfigMap": 1}


def test_the_namespace_of_a_pasted_apply_is_used():
    cluster = read_files(f"kubectl apply -n vision -f - <<EOF\n{QUEUES}---\n{to_yaml([job()])}EOF\n")

    assert {("LocalQueue", "vision/jobs"), ("Workload", "vision/train")} <= by_key(cluster).keys()


def test_a_pasted_command_that_changes_objects_is_pointed_out():
    cluster = read_files(
        f"kubectl apply -f - <<EOF\n{QUEUES}EOF\nkubectl patch cq research \\\n  -p '{{\"spec\": 1}}'\n"
    )

    assert "what `kubectl patch` would change is left out" in assumptions(cluster)


@pytest.mark.parametrize(
    ("commands", "change"),
    [
        ("for i in 1 2 3; do\n  kubectl create -f job.yaml\ndone", "a shell loop"),
        ("seq 3 | xargs -I% kubectl create -f job.yaml", "a shell loop"),
        ("$ kubectl create -f job.yaml\n$ kubectl create -f job.yaml", "repeating `kubectl create`"),
        ("k apply -n vision -f job.yaml", "the `-n` of `kubectl -f FILE`"),
        ("kubectl create -f queues.yaml\nkubectl create -f job.yaml", None),
    ],
)
def test_commands_that_would_submit_a_manifest_differently_are_pointed_out(commands, change):
    said = assumptions(read_files(f"```\n{QUEUES}```\n```sh\n{commands}\n```\n"))

    assert f"what {change} would change" in said if change else "would change" not in said


def test_a_snippet_of_a_spec_is_never_dropped_in_silence():
    snippet = "Then I set:\n```yaml\npreemption:\n  reclaimWithinCohort: Never\n```\n"

    assert "was left out: file1, line 3" in notices(read_files(f"{snippet}```\n{QUEUES}```\n"))
    assert "was left out: file2, line 3" in assumptions(read_files(QUEUES, snippet))
    assert refusal(QUEUES, "preemption: {}").startswith("file2, line 1: this is only part of an object")


def test_prose_inside_an_object_does_not_cut_the_rest_off():
    assert "not valid YAML" in refusal(QUEUES.replace("  preemption", "\nAnd further down\n\n  preemption"))


def test_of_two_copies_the_newer_wins_and_the_user_is_told():
    new, old = (workload(spec={"priority": n}, **dumped(version=str(n))) for n in (10, 9))

    cluster = read_files(QUEUES, new, old)

    assert workloads(cluster)["train"].spec.priority == 10
    assert "more than once, with differences: Workload default/train" in assumptions(cluster)
    assert "more than once" not in assumptions(read_files(QUEUES, new, new))


def test_a_watch_without_event_types_becomes_a_history():
    reserved = {"type": "QuotaReserved", "status": "True", "lastTransitionTime": "2026-01-01T12:00:05Z"}
    running = {"conditions": [reserved], "admission": {"clusterQueue": "research"}}
    versions = [workload(status=status, **dumped(version=str(n))) for n, status in enumerate([{}, {}, running])]

    assert read_files(QUEUES, versions).history.watched[0].metadata.resource_version == "2"
    assert read_files(QUEUES, versions[:2]).history is None


@pytest.mark.parametrize(("name", "cause"), [("describe.txt", "`kubectl describe` output"), ("table.txt", "table")])
def test_output_for_people_is_refused_with_the_command_to_run(name, cause):
    message = refusal(QUEUES, (INTAKE_SAMPLES / name).read_bytes())

    assert message.startswith("file2")
    assert cause in message
    assert message.endswith("-A -o yaml")


def test_folders_and_standard_input_are_read(tmp_path, monkeypatch):
    (tmp_path / "deep").mkdir()
    (tmp_path / "deep" / "queues.yml").write_text(QUEUES)
    (tmp_path / "notes.txt").write_text("Taken at night.")
    (tmp_path / ".queues.yml.swp").write_text("kind: [")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(to_yaml([job()]).encode())))

    cluster = read_paths([str(tmp_path), "-"])

    assert cluster.reading.read == {"ClusterQueue": 1, "Job": 1, "LocalQueue": 1, "ResourceFlavor": 1}
    assert f"Nothing was read from {tmp_path}/notes.txt" in assumptions(cluster)
    with pytest.raises(Refused, match=r"absent\.yaml: No such file"):
        read_paths([str(tmp_path / "absent.yaml")])


def test_what_is_written_reads_back_the_same():
    later = scenario(runSeconds={"job": 5}, events=[{"at": 3, "apply": job("later")}, {"at": 4, "delete": "pod"}])
    cluster = read_files(QUEUES, one_of_each_job(), later)

    again = read_files(documents(cluster))

    assert (by_key(again), again.scenario) == (by_key(cluster), cluster.scenario)


def test_a_manifest_may_be_folded_away_in_an_issue():
    folded = f"<details><summary>queues</summary>\n\n{textwrap.indent(QUEUES, '    ')}\n</details>\n"

    assert read_files(folded).objects == read_files(QUEUES).objects
