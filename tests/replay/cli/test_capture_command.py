"""`cyclescope capture` against a stand-in for kubectl, which serves a real dump."""

import gzip
import json
import os
import tarfile

import pytest

from replay.cli import main
from replay.local.files import read_paths
from tests.kit.files import INTAKE_SAMPLES, by_key

KUBECTL = """#!/bin/sh
cd "$(dirname "$0")"
echo "$@" >> calls
case "$1 $*" in
  api-resources*) file=served ;;
  *--output=name*) file=controllers ;;
  *--previous*) file=absent ;;
  logs*) file=log ;;
  *) file="$2.json" ;;
esac
cat "$file" 2> /dev/null || { echo "Error from server (Forbidden): $2" >&2; exit 1; }
"""
LOG = """\
{"level":"info","ts":"2026-12-25T05:30:00Z","msg":"Calling a webhook","token":"hunter2"}
{"level":"Level(-2)","ts":"2026-12-25T05:30:01Z","msg":"Obtained heads","schedulingCycle":1,"headCount":1}
"""


def event(kind, reason, message):
    subject = {"kind": kind, "namespace": "ads", "name": "a"}
    fields = {"reason": reason, "message": message, "eventTime": "2026-12-25T05:30:02.000000Z"}
    return {"kind": "Event", "metadata": {"annotations": {"a": "hunter2"}}, "involvedObject": subject, **fields}


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    by_resource = {}
    for item in json.loads(gzip.decompress((INTAKE_SAMPLES / "all.json.gz").read_bytes()))["items"]:
        kind, group = item["kind"].lower(), item["apiVersion"].rpartition("/")[0]
        by_resource.setdefault(f"{kind}{'es' if kind.endswith('s') else 's'}.{group}".rstrip("."), []).append(item)
    by_resource["configmaps"].append({"kind": "ConfigMap", "metadata": {"name": "app"}, "data": {"a": "hunter2"}})
    by_resource["events"] = [
        event("Workload", "Admitted", "Admitted by ClusterQueue ads"),
        event("Pod", "X", "hunter2"),
    ]
    for resource, items in by_resource.items():
        (tmp_path / f"{resource}.json").write_text(json.dumps({"kind": "List", "items": items}))
    (tmp_path / "served").write_text("\n".join([*by_resource, "secrets", "nodes"]))
    (tmp_path / "controllers").write_text("pod/kueue-0\n")
    (tmp_path / "log").write_text(LOG)
    (tmp_path / "kubectl").write_text(KUBECTL)
    (tmp_path / "kubectl").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    return tmp_path


def test_the_archive_replays_as_the_dump_does_and_holds_no_secret(cluster, capsys):
    archive = cluster / "out.tar.gz"

    assert main(["capture", "-o", str(archive)]) == 0

    captured = read_paths([str(archive)])
    assert by_key(captured) == by_key(read_paths([str(INTAKE_SAMPLES / "all.json.gz")]))
    assert [each.state for each in captured.history.events.sightings] == ["admitted"]
    with tarfile.open(archive) as members:
        assert members.getnames() == ["dump.yaml", "events.yaml", "kueue-0.log"]
    assert b"hunter2" not in gzip.decompress(archive.read_bytes())
    assert capsys.readouterr().err == "Warning: Error from server (Forbidden): nodes\n"


def test_it_only_reads_and_never_asks_for_secrets(cluster):
    main(["capture", "-o", str(cluster / "out.tar.gz")])

    calls = (cluster / "calls").read_text()
    assert {line.split()[0] for line in calls.splitlines()} == {"api-resources", "get", "logs"}
    assert "secrets" not in calls


def test_a_broken_object_of_the_node_layer_does_not_cost_the_queues(cluster, capsys):
    (cluster / "daemonsets.apps.json").write_text('{"kind": "DaemonSet", "apiVersion": "apps/v1", "spec": 3}')
    (cluster / "served").write_text((cluster / "served").read_text() + "\ndaemonsets.apps")

    assert main(["capture", "-o", str(cluster / "out.tar.gz")]) == 0

    assert "only what Kueue needs was kept" in capsys.readouterr().err


def test_a_cluster_out_of_reach_leaves_no_file(cluster, capsys):
    (cluster / "served").unlink()

    assert main(["capture", "-o", str(cluster / "out.tar.gz")]) == 2

    assert "could not reach the cluster" in capsys.readouterr().err
    assert not (cluster / "out.tar.gz").exists()
