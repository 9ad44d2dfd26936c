"""How fast an explanation loads: python -m benchmarks.explanations DUMP.json

Uploads the dump to a real `cyclescope up`, and restarts it so that nothing is cached. Then it
asks, at random cycles, about a head, a workload that waits and one that holds quota.
"""

import random
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from benchmarks.pages import show
from replay.local.files import read_paths
from scheduler_core.analysis.run import run
from tests.kit.servers import Up

CYCLES = 25


def questions(dump: Path) -> list[tuple[str, str, int]]:
    replay, chance, asked = run(read_paths([str(dump)])), random.Random(1), []
    for cycle in chance.choices(range(1, replay.timeline.last_cycle + 1), k=CYCLES):
        playhead, frame = replay.moment(cycle)
        assert frame.cycle is not None
        kinds = {
            "A head": [entry.workload for entry in frame.cycle.entries],
            "A victim": [change.workload for change in frame.after if change.by],
            "A waiting workload": [key for key, each in playhead.workloads.items() if each.phase == "waiting"],
            "A running workload": [key for key, each in playhead.workloads.items() if each.phase == "running"],
        }
        asked += [(kind, chance.choice(keys), cycle) for kind, keys in kinds.items() if keys]
    return asked


def main(dump: Path) -> None:
    asked, times = questions(dump), defaultdict(list)
    with tempfile.TemporaryDirectory() as data:
        with Up(data) as server:
            replay_id = server.upload(dump)
        with Up(data) as server:

            def timed(path: str, **parameters: str | int) -> float:
                started = time.perf_counter()
                server.http.get(f"/r/{replay_id}/{path}", params=parameters).raise_for_status()
                return (time.perf_counter() - started) * 1000

            timed("timeline/state")
            show("Loading the dump, once, as the page opens", [timed("explain/prepare")])
            for kind, key, cycle in asked:
                times[kind].append(timed("explain/why", workload=key, cycle=cycle))
    for kind, milliseconds in sorted(times.items()):
        show(kind, milliseconds)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
