"""`cyclescope capture`: one archive of a cluster, made with the user's own kubectl.

Only `api-resources`, `get` and `logs` are run. Their output is stripped as it arrives, so
nothing that an upload would drop is ever written to the archive. Whatever the user may not
read is left out with a warning.
"""

import argparse
import io
import shutil
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, Any, BinaryIO, cast

import msgspec

from replay.cli.output import add_force_option, new_file, refuse_to_overwrite
from scheduler_core.intake import Refused, Source, read
from scheduler_core.intake.commands import KUEUE_RESOURCES
from scheduler_core.intake.documents import dig
from scheduler_core.intake.logs.controller import useful_lines
from scheduler_core.intake.logs.events import EventReader
from scheduler_core.intake.writing import documents, to_yaml
from scheduler_core.objects.configuration import Configuration
from scheduler_core.text.wording import clipped, printable

# Workloads come last, just after the queues whose status counts them.
_FOR_KUEUE = [
    *("namespaces", "configmaps", "nodes", "pods", "limitranges"),
    *("priorityclasses.scheduling.k8s.io", "runtimeclasses.node.k8s.io"),
    *(f"{name}.resource.k8s.io" for name in ("deviceclasses", "resourceclaimtemplates", "resourceslices")),
    *(f"{name}.kueue.x-k8s.io" for name in KUEUE_RESOURCES.split(",")),
]
_FOR_NODES = [
    *("daemonsets.apps", "deployments.apps", "nodeshards.shard.volcano.sh", "nodepools.kube.cloud.ovh.com"),
    *(f"{name}.cluster.x-k8s.io" for name in ("machinedeployments", "machinesets", "machinepools")),
    *(f"{name}.argoproj.io" for name in ("workflows", "workflowtemplates", "clusterworkflowtemplates")),
]
_UNFINISHED_PODS = "--field-selector=status.phase!=Succeeded,status.phase!=Failed"
_CONTROLLER = "control-plane=controller-manager"
_EVENT_FIELDS = ("reason", "type", "message", "eventTime", "firstTimestamp", "lastTimestamp", "series")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="default: cyclescope-TIME.tar.gz")
    parser.add_argument("--context", help="the kubeconfig context; default: the current one")
    parser.add_argument("--kueue-namespace", default="kueue-system", metavar="NAME", help="default: kueue-system")
    parser.add_argument("--since", metavar="DURATION", help="only this much of the log, such as 2h; default: all")
    add_force_option(parser)


def run(args: argparse.Namespace) -> int:
    if not shutil.which("kubectl"):
        raise Refused("kubectl is not on the PATH. `cyclescope capture` runs it to read the cluster.")
    output = args.output or Path(f"cyclescope-{datetime.now(UTC):%Y%m%d-%H%M%S}.tar.gz")
    refuse_to_overwrite(output, args.force)
    kubectl = Kubectl(args.context, args.kueue_namespace)
    served = kubectl.served()
    try:
        cluster = read(kubectl.listings([each for each in (*_FOR_NODES, *_FOR_KUEUE) if each in served]))
    except Refused as refusal:
        # Someone's broken Workflow must not cost an on-call engineer the queues.
        cluster = read(kubectl.listings([each for each in _FOR_KUEUE if each in served]))
        _say(f"Warning: only what Kueue needs was kept, because: {refusal}")
    kept = documents(cluster)
    if cluster.reading.configuration == "assumed":
        kept = [each for each in kept if each["kind"] != Configuration.__name__]
        _say("Warning: Kueue's ConfigMap was not found. A replay will use the log's configuration, or assume one.")
    for notice in cluster.reading.notices:
        _say(f"Warning: {notice.summary}")
    events = kubectl.events()
    with new_file(output, args.force, private=True) as file, tarfile.open("", "w:gz", file) as archive:
        _add(archive, "dump.yaml", io.BytesIO(to_yaml(kept).encode()))
        if events:
            _add(archive, "events.yaml", io.BytesIO(to_yaml(events).encode()))
        logs = 0
        for name, log in kubectl.logs(args.since):
            _add(archive, name, log)
            logs += 1
    if not logs:
        _say(f"Warning: no log of Kueue's was found in the namespace {args.kueue_namespace} (see --kueue-namespace).")
    print(f"Wrote {output} (objects: {len(kept):,}, Events: {len(events):,}, logs: {logs}).")
    return 0


class Kubectl:
    def __init__(self, context: str | None, namespace: str) -> None:
        self._command = ["kubectl", *([f"--context={context}"] if context else [])]
        self._in_namespace = f"--namespace={namespace}"

    @contextmanager
    def _run(self, *arguments: str) -> Iterator[tuple[BinaryIO, str]]:
        """Its output in a file with no name, and its error if it failed."""
        with tempfile.TemporaryFile() as output:
            ended = subprocess.run([*self._command, *arguments], stdout=output, stderr=subprocess.PIPE, check=False)
            lines = ended.stderr.decode(errors="replace").strip().splitlines() or [f"status {ended.returncode}"]
            output.seek(0)
            yield cast(BinaryIO, output), clipped(lines[-1], 400) if ended.returncode else ""

    def served(self) -> set[str]:
        with self._run("api-resources", "--verbs=list", "--output=name") as (output, error):
            # One aggregated API that is down makes this fail, after it has listed the others.
            served = set(output.read().decode(errors="replace").split())
        if not served:
            raise Refused(printable(f"kubectl could not reach the cluster: {error}"))
        return served

    def listings(self, resources: list[str]) -> Iterator[Source]:
        for resource in resources:
            _say(f"Reading {resource}")
            scopes = ["--all-namespaces", self._in_namespace] if resource == "configmaps" else ["--all-namespaces"]
            selector = [_UNFINISHED_PODS] if resource == "pods" else []
            for scope in scopes:
                with self._run("get", resource, scope, *selector, "--output=json") as (output, error):
                    if not error:
                        yield Source(resource, output, optional=True)
                        break
                _say(f"Warning: {error}")

    def events(self) -> list[dict[str, Any]]:
        """Only Kueue's, and only the fields that are read."""
        with self._run("get", "events", "--all-namespaces", "--output=json") as (output, error):
            if error:
                _say(f"Warning: {error}")
                return []
            given = msgspec.json.decode(output.read()).get("items") or []
        reader = EventReader()
        kept = []
        for event in given:
            before = reader.used
            reader.add(event)
            if reader.used > before:
                subject = {key: dig(event, "involvedObject", key) for key in ("kind", "namespace", "name")}
                fields = {key: event[key] for key in _EVENT_FIELDS if event.get(key)}
                kept.append({"apiVersion": "v1", "kind": "Event", "involvedObject": subject, **fields})
        return kept

    def logs(self, since: str | None) -> Iterator[tuple[str, IO[bytes]]]:
        """Of every replica, and from before its last restart, cut down to the lines that are read."""
        with self._run("get", "pods", self._in_namespace, f"--selector={_CONTROLLER}", "--output=name") as (output, _):
            pods = output.read().decode(errors="replace").split()
        for pod in pods:
            for earlier in (["--previous"], []):
                options = [self._in_namespace, *earlier, *([f"--since={since}"] if since else [])]
                with self._run("logs", pod, *options) as (output, error), tempfile.TemporaryFile() as log:
                    log.writelines(useful_lines(output))
                    if log.tell():
                        yield f"{pod.rpartition('/')[2]}{'-previous' * len(earlier)}.log", log
                    elif error and not earlier:
                        _say(f"Warning: {error}")


def _add(archive: tarfile.TarFile, name: str, content: IO[bytes]) -> None:
    member = tarfile.TarInfo(name)
    member.size, member.mtime = content.seek(0, io.SEEK_END), int(datetime.now(UTC).timestamp())
    content.seek(0)
    archive.addfile(member, content)


def _say(line: str) -> None:
    if line.startswith("Warning") or sys.stderr.isatty():
        print(printable(line), file=sys.stderr)
