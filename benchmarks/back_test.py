"""How good the start times are: python -m benchmarks.back_test HISTORY...

A HISTORY is a seed for the built-in made-up week, a folder with dump.yaml.gz and watch.json.gz, or a JSON dump of
finished Workloads, whose jobs the engine then plays in that dump's queues. Each history is cut at several times. From
the files as they would have been then, every workload that waits gets its range, which is held against its true start.

The naive guess is the median wait for the first admission in the workload's ClusterQueue, of those that had to wait.
Errors are measured up to the estimate's horizon: a start or a guess beyond it counts as lying on it. That is
kind to a long range, so the workloads that did start within the horizon also get a line of their own.
"""

import gzip
import json
import math
import sys
from io import BytesIO
from pathlib import Path
from statistics import fmean, median
from typing import Any, NamedTuple

import yaml

from dashboard.viewer.examples import busy_week
from dashboard.viewer.examples.played import Manifest, files_of, watch_stream
from scheduler_core.analysis.forecast.starts import LASTING, Forecast
from scheduler_core.analysis.usage.record import UsageRecord
from scheduler_core.cluster import Cluster
from scheduler_core.intake import Source, read
from scheduler_core.objects.times import parse_time

CUTS = 24
Stream = list[tuple[float, Manifest]]


class Prediction(NamedTuple):
    is_inside: bool
    has_started: bool  # Within the horizon.
    error: float
    naive_error: float


def history(name: str) -> tuple[list[Manifest], Stream]:
    path = Path(name)
    if name.isdecimal():
        objects = list(busy_week.queues())
        return objects, watch_stream(objects, list(busy_week.jobs(int(name), 14)), busy_week.START, 14 * busy_week.DAY)
    if path.is_dir():
        dump = yaml.load(gzip.decompress((path / "dump.yaml.gz").read_bytes()), yaml.CSafeLoader)
        objects = [_undated(each) for each in json.loads(json.dumps(dump, default=str))["items"]]
        versions = [
            json.loads(line)["object"] for line in gzip.decompress((path / "watch.json.gz").read_bytes()).splitlines()
        ]
        return [each for each in objects if each["kind"] != "Workload"], [(_time(each), each) for each in versions]
    items = json.loads(path.read_bytes())["items"]
    workloads = [each for each in items if each["kind"] == "Workload"]
    jobs = [(each | {"status": {}}, int(_time(each) - _time(each, "QuotaReserved"))) for each in workloads]
    objects, created = [each for each in items if each["kind"] != "Workload"], [_time(each) for each, _ in jobs]
    return objects, watch_stream(objects, jobs, min(created), max(created) - min(created))


def _undated(item: Manifest) -> Manifest:
    """The conditions of the last day would date an earlier dump."""
    return item | {"status": item.get("status", {}) | {"conditions": []}}


def _time(workload: Manifest, kind: str = "") -> float:
    conditions: list[dict[str, Any]] = workload.get("status", {}).get("conditions", [])
    stamps = [each["lastTransitionTime"] for each in conditions if kind in ("", each["type"])]
    return max(map(parse_time, [workload["metadata"]["creationTimestamp"], *stamps]))


def _read(objects: list[Manifest], stream: Stream) -> Cluster:
    return read(Source(name, BytesIO(data)) for name, data in files_of(objects, stream).items())


def predictions(objects: list[Manifest], stream: Stream) -> list[Prediction]:
    whole, found = UsageRecord(_read(objects, stream)), []
    starts = {
        stay.key: [run.start for run in stay.runs if run.evicted_at - run.start >= LASTING] for stay in whole.stays
    }
    first, last = whole.whole.first, whole.whole.last
    for number in range(CUTS):
        cut = first + (last - first) * (0.3 + 0.6 * number / (CUTS - 1))
        cluster = _read(objects, [each for each in stream if each[0] <= cut])
        forecast, stays = Forecast(cluster), UsageRecord(cluster).stays
        waiting = [stay for stay in stays if stay.left == math.inf and (not stay.runs or stay.runs[-1].end < math.inf)]
        ranges = forecast.starts([stay.key for stay in waiting])
        for stay in waiting:
            waits = [each.runs[0].start - each.created for each in stays if each.runs and each.queue == stay.queue]
            naive, (given, reach) = median([each for each in waits if each > 10] or [0]), ranges[stay.key]
            true = next((at - forecast.now for at in starts[stay.key] if at > cut), math.inf)
            low, middle, high = (math.inf if each is None else each for each in (given.p10, given.p50, given.p90))
            horizon = min(reach, last - forecast.now)
            true, low, middle, high, naive = (min(each, horizon) for each in (true, low, middle, high, naive))
            found.append(Prediction(low <= true <= high, true < horizon, abs(middle - true), abs(naive - true)))
    return found


def main(names: list[str]) -> None:
    print("history | predictions | inside p10 to p90 | median error | naive | mean error | naive")
    for name in names:
        every = predictions(*history(name))
        for label, found in ((name, every), ("those that started", [each for each in every if each.has_started])):
            inside, _, errors, naive = zip(*found, strict=True)
            hours = (f"{each / 3600:.1f} h" for each in (median(errors), median(naive), fmean(errors), fmean(naive)))
            print(label, len(found), f"{fmean(inside):.0%}", *hours, sep=" | ", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
