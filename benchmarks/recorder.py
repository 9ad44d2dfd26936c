"""What recording costs: python -m benchmarks.recorder WEEK

WEEK is a folder with dump.yaml.gz and watch.json.gz.

- Rate: a real `cyclescope record` on one core lists 20,000 of the week's Workloads, and then follows their changes,
  first at 500 a second and then as fast as it can. A stand-in serves them, since a real API server on the same
  machine cannot write that fast.
- Size: the week is stored through the recorder's own journal and writer.
- Opening: the week is stored four and a half times over, and hours of it are opened on a real `cyclescope up`.
"""

import gzip
import json
import random
import re
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import cycle, islice
from pathlib import Path
from statistics import median
from typing import Any
from urllib.parse import parse_qs, urlsplit

import psutil
import yaml

from replay.cli.service import open_store
from scheduler_core.intake.changes import last_written
from scheduler_core.objects.times import format_time, parse_time
from tests.kit.recorders import RecorderProcess, kubeconfig_for
from tests.kit.servers import Up, until

Raw = dict[str, Any]

LIVE, PACED, UNPACED, RATE = 20_000, 30_000, 30_000, 500
WEEK, HOUR = 7 * 86_400, 3600
API = "kueue.x-k8s.io/v1beta2"


def week_of(folder: Path) -> tuple[list[Raw], list[Raw]]:
    """Its other objects, and its Workloads' changes with their times."""
    with gzip.open(folder / "dump.yaml.gz") as dump, gzip.open(folder / "watch.json.gz") as watch:
        documents = list(yaml.load_all(dump, yaml.CSafeLoader))
        lines, at = list(map(json.loads, watch)), 0.0
    for line in lines:
        at = line["at"] = max(at, last_written(line["object"]))
    objects = [item for each in documents for item in each.get("items", [each]) if item["kind"] != "Workload"]
    return objects, lines


def stored(objects: list[Raw], lines: list[Raw], weeks: float, name: str) -> Any:
    from scheduler_core.intake.capturing import captured
    from tests.kit.recording import store

    first = lines[0]["at"] - 1
    setup = [
        each
        for each in captured([("the dump", json.dumps(objects).encode())])
        if each["kind"] in ("Configuration", "Installation")
    ]
    opening = [{"at": first, "type": "ADDED", "object": each} for each in (*objects, *setup)]
    last = first + weeks * WEEK
    later = (each for each in _repeated(lines, int(weeks + 0.99)) if each["at"] <= last)
    return store((each for part in (opening, later) for each in part), first, last, name)


def _repeated(lines: list[Raw], weeks: int) -> Iterator[Raw]:
    """Finished Workloads are never deleted. The others are, when their week ends."""
    for week in range(weeks):
        unfinished = {}
        for line in lines:
            text = json.dumps(line["object"])
            if week:
                text = re.sub(
                    r'"(20..-..-..T.{9})"', lambda m, w=week: f'"{format_time(parse_time(m[1]) + w * WEEK)}"', text
                )
                text = re.sub(r"\b[0-9a-f](?=[0-9a-f]{7}-[0-9a-f]{4}-)", "ghijk"[week], text)
            item = json.loads(text)
            item["metadata"]["name"] += "x" * week
            unfinished[item["metadata"]["uid"]] = None if '"Finished"' in text else item
            yield {"at": line["at"] + week * WEEK, "type": line["type"], "object": item}
        for item in filter(None, unfinished.values() if week < weeks - 1 else ()):
            yield {"at": lines[-1]["at"] + week * WEEK, "type": "DELETED", "object": item}


def measure_store(folder: Path, data: Path) -> None:
    objects, lines = week_of(folder)
    open_store(str(data))
    from django.db import connection

    def on_disk() -> float:
        connection.close()
        return sum(each.stat().st_size for each in data.glob("cyclescope.sqlite3*")) / 1e6

    week = stored(objects, lines, 1, "week")
    print(
        f"The week: {week.changes:,} changes, {week.size / 1e6:.1f} MB stored, {on_disk():.1f} MB on disk", flush=True
    )
    month = stored(objects, lines, 4.5, "month")
    print(f"The month: {month.changes:,} changes, {month.size / 1e6:.1f} MB stored", flush=True)
    with Up(data) as server:
        route = f"/api/clusters/{month.id}"
        until(lambda: all(each["checks"] for each in server.http.get("/api/clusters").json()["clusters"]))
        chance, opened, done = random.Random(1), [], []
        for start in [month.until - HOUR, *(chance.uniform(month.since, month.until - HOUR) for _ in range(11))]:
            began = time.perf_counter()
            asked = {"from": format_time(start), "to": format_time(start + HOUR)}
            replay = server.http.post(f"{route}/replays", json=asked).raise_for_status().json()
            server.http.get(replay["url"]).raise_for_status()
            opened.append(time.perf_counter() - began)
            assert server.wait(replay["id"])["status"] == "done"
            done.append(time.perf_counter() - began)
        for what, seconds in (("its page is served", opened), ("its replay is done", done)):
            print(f"An hour of the month: {what} after {median(seconds):.1f} s, and at most {max(seconds):.1f} s")
        for what, address in (("strip", f"{route}/strip"), ("search", f"{route}/workloads?name=vlm-34b")):
            print(f"The month's {what}: {server.http.get(address).raise_for_status().elapsed.total_seconds():.2f} s")


class StandIn(BaseHTTPRequestHandler):
    """Serves Kueue's queues and Workloads, as much as a recorder asks for."""

    protocol_version = "HTTP/1.1"
    lists: dict[str, list[bytes]] = {}
    changes: Iterator[bytes] = iter(())

    def do_GET(self) -> None:
        url = urlsplit(self.path)
        query, plural = parse_qs(url.query), url.path.rpartition("/")[2]
        kinds = ("ClusterQueue", "LocalQueue", "Workload", "Cohort") if plural == "v1beta2" else ()
        resources = [
            {"kind": each, "name": f"{each.lower()}s", "namespaced": True, "verbs": ["list"]} for each in kinds
        ]
        groups = [{"name": API.partition("/")[0], "versions": [{"version": "v1beta2"}]}]
        about = json.dumps({"groups": groups, "resources": resources, "metadata": {"uid": "1"}}).encode()
        self.send_response(200)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        with suppress(OSError):
            if "watch" in query:
                ends = time.time() + int(query.get("timeoutSeconds", ["0"])[0])
                while time.time() < ends:
                    line = next(self.changes, b"") if plural == "workloads" else b""
                    self._send(line) if line else time.sleep(0.1)
            elif "limit" in query:
                start, items = int(query.get("continue", ["0"])[0]), self.lists.get(plural, [])
                end = start + int(query["limit"][0])
                metadata = json.dumps({"resourceVersion": "1", "continue": str(end) if end < len(items) else ""})
                self._send(b'{"metadata":%b,"items":[%b]}' % (metadata.encode(), b",".join(items[start:end])))
            else:
                self._send(about)
            self._send(b"")

    def _send(self, data: bytes) -> None:
        self.wfile.write(b"%x\r\n%b\r\n" % (len(data), data))

    def log_message(self, *_: object) -> None:
        pass


def _versions(lines: list[Raw], count: int) -> Iterator[bytes]:
    """Each of the live Workloads in turn takes on another of the week's unfinished versions."""
    unfinished = [line["object"] for line in lines if '"Finished"' not in json.dumps(line)]
    for number, item in enumerate(islice(cycle(unfinished), count)):
        own = {"name": f"job-{number % LIVE}", "uid": f"uid-{number % LIVE}", "resourceVersion": str(number + 2)}
        yield json.dumps(item | {"metadata": item["metadata"] | own | {"namespace": "ads"}}).encode()


def _paced(lines: list[bytes], rate: float) -> Iterator[bytes]:
    began = time.time()
    for number, line in enumerate(lines):
        time.sleep(max(began + number / rate - time.time(), 0))
        yield b'{"type":"MODIFIED","object":%b}\n' % line


def measure_rate(folder: Path, scratch: Path) -> None:
    objects, lines = week_of(folder)
    versions = list(_versions(lines, LIVE + PACED + UNPACED))
    for item in objects:
        StandIn.lists.setdefault(f"{item['kind'].lower()}s", []).append(json.dumps(item).encode())
    StandIn.lists |= {"workloads": versions[:LIVE], "pods": [], "deployments": []}
    server = ThreadingHTTPServer(("127.0.0.1", 0), StandIn)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    kubeconfig = kubeconfig_for(server.server_port, scratch / "kubeconfig")
    recorder, began = RecorderProcess(scratch / "rate", kubeconfig).start(wait=False), time.perf_counter()
    process = psutil.Process(recorder.process.pid)
    process.cpu_affinity([0])
    recorder.catch_up()
    print(f"{LIVE:,} Workloads are listed and stored {time.perf_counter() - began:.0f} s after the start", flush=True)
    for some, rate in ((versions[LIVE:-UNPACED], RATE), (versions[-UNPACED:], 1e9)):
        wanted, began, used = recorder.row()["changes"] + len(some), time.perf_counter(), sum(process.cpu_times()[:2])
        StandIn.changes = _paced(some, rate)
        until(lambda wanted=wanted: recorder.row()["changes"] >= wanted, 300)
        seconds = time.perf_counter() - began
        share = (sum(process.cpu_times()[:2]) - used) / seconds
        print(f"{len(some) / seconds:,.0f} changes a second take {share:.0%} of one core", flush=True)
    peak = re.findall(r"VmHWM:\s*([0-9]+)", Path(f"/proc/{process.pid}/status").read_text())[0]
    print(f"The recorder's peak memory: {int(peak) * 1024 / 1e6:.0f} MB", flush=True)
    recorder.stop()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        measure_rate(Path(sys.argv[1]), Path(scratch))
        measure_store(Path(sys.argv[1]), Path(scratch, "data"))
