"""What the service makes of one dump: python -m benchmarks.storage DUMP.json

Uploads it to a real `cyclescope up` and follows the socket. Then it reads random cycles back from the
store, each with the state of the whole cluster, and with nothing cached.
"""

import json
import os
import random
import statistics
import sys
import tempfile
import time
from pathlib import Path

from replay.cli.service import boot
from tests.kit.servers import Up

SAMPLES = 100


def follow(server: Up, dump: Path) -> str:
    request = server.http.build_request("POST", "/api/replays", files={"files": (dump.name, dump.read_bytes())})
    events: dict[str, float] = {}
    request.extensions["trace"] = lambda event, _: events.setdefault(event, time.monotonic())
    replay_id: str = server.http.send(request).raise_for_status().json()["id"]
    moments = {"accepted": time.monotonic()}
    with server.socket(replay_id) as socket:
        for message in map(json.loads, socket):
            assert message.get("status") != "failed", message
            reached = {"first cycle": "cycles" in message, "report": message.get("hasReport")}
            reached["done"] = message.get("status") == "done"
            moments = {name: time.monotonic() for name, now in reached.items() if now} | moments
    for name, moment in sorted(moments.items(), key=lambda item: item[1]):
        print(f"{name:>12}: {moment - events['http11.send_request_body.complete']:.2f} s after the upload's end")
    return replay_id


def read_back(data: str, replay_id: str) -> None:
    os.environ["CYCLESCOPE_DATA"] = data
    boot()
    from replay.models import Replay
    from replay.storage import store

    replay = Replay.objects.get(id=replay_id)
    on_disk = sum(path.stat().st_size for path in Path(data).iterdir())
    print(f"{'stored':>12}: {replay.size / 1e6:.1f} MB for {replay.cycles:,} cycles ({on_disk / 1e6:.1f} MB on disk)")
    times = []
    for number in random.Random(1).choices(range(1, replay.cycles + 1), k=SAMPLES):
        started = time.perf_counter()
        store.moment(replay, number)
        times.append((time.perf_counter() - started) * 1000)
    print(f"{'any cycle':>12}: median {statistics.median(times):.0f} ms, slowest of {SAMPLES} {max(times):.0f} ms")


def main() -> None:
    with tempfile.TemporaryDirectory() as data:
        with Up(data) as server:
            time.sleep(5)  # For the worker to start.
            replay_id = follow(server, Path(sys.argv[1]))
        read_back(data, replay_id)


if __name__ == "__main__":
    main()
