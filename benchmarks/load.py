"""The service under load, on loopback: python -m benchmarks.load [local] [team] [workers] [small]

`local` and `team` each get 200 viewers on one live replay, and then 50 uploads at once. Any lost or
repeated cycle, or any server error, ends the benchmark. `workers` sets one worker against two, and
`small` times small uploads behind six huge ones.
The team's stack needs Redis and PostgreSQL installed.
"""

import asyncio
import json
import statistics
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle, islice

import psutil
from websockets.asyncio.client import connect

from tests.kit.runs import busy, restless
from tests.kit.servers import Site, Up
from tests.kit.stacks import Team, family

VIEWERS = 200
UPLOADS = 50
ROOMY = {"CYCLESCOPE_CONCURRENT_RUNS": 1000, "CYCLESCOPE_UPLOADS_PER_HOUR": 1000}


async def view(site: Site, replay_id: str) -> tuple[list[int], bool, float]:
    """The cycles seen, whether the run was live at first, and when the end was heard."""
    url = f"{site.url.replace('http', 'ws', 1)}/ws/replays/{replay_id}?after=0"
    async with connect(url, additional_headers=site.headers, proxy=None, open_timeout=60) as socket:
        # Decoded later, so that 200 viewers in one process measure the server and not themselves.
        texts = [text async for text in socket]
    ended = time.monotonic()
    await asyncio.sleep(3)
    messages = list(map(json.loads, texts))
    statuses = [message["status"] for message in messages if "status" in message]
    assert statuses[-1] == "done", statuses
    return [item["cycle"] for message in messages for item in message.get("cycles", [])], len(statuses) > 1, ended


async def many_viewers(sites: list[Site]) -> None:
    replay_id = sites[0].upload(restless(cycles=25_000), wait=False)
    started = time.monotonic()
    views = await asyncio.gather(*(view(site, replay_id) for site in islice(cycle(sites), VIEWERS)))
    expected = [item["cycle"] for item in sites[0].report(replay_id)["cycles"]]
    assert all(seen == expected for seen, _, _ in views), "a cycle was lost or repeated"
    ends = [ended - started for _, _, ended in views]
    print(
        f"  {VIEWERS} viewers, {sum(live for _, live, _ in views)} of them while it ran, each got all "
        f"{len(expected):,} cycles once, and heard the end after {min(ends):.1f} to {max(ends):.1f} s"
    )


def many_uploads(sites: list[Site]) -> None:
    file = busy(200)
    expected = sites[0].report(sites[0].upload(file))
    started = time.monotonic()

    def upload(site: Site) -> tuple[float, float]:
        replay_id = site.upload(file, wait=False)
        accepted = time.monotonic() - started
        assert site.messages(replay_id)[-1]["status"] == "done"
        assert site.report(replay_id) == expected
        return accepted, time.monotonic() - started

    with ThreadPoolExecutor(UPLOADS) as threads:
        accepted, done = zip(*threads.map(upload, islice(cycle(sites), UPLOADS)), strict=True)
    print(
        f"  {UPLOADS} uploads at once: accepted in a median of {statistics.median(accepted):.1f} s, "
        f"all done in {max(done):.1f} s, every report right"
    )


def under_load(sites: list[Site]) -> None:
    asyncio.run(many_viewers(sites))
    many_uploads(sites)
    for site in sites:
        assert 'status="5' not in site.http.get("/metrics").raise_for_status().text, "a request got a server error"


def throughput(workers: int, replays: int = 24) -> None:
    """Each worker is pinned to a core, as if it had a machine of its own."""
    with Team(webs=1, workers=workers, **ROOMY) as team:
        team.site.upload(busy())
        pinned = zip(team.pids("worker"), cycle(psutil.Process().cpu_affinity()))
        processes = [(process, core) for pid, core in pinned for process in family(pid)]
        for process, core in processes:
            process.suspend()
            for thread in process.threads():
                psutil.Process(thread.id).cpu_affinity([core])
        queued = [team.site.upload(busy(4000, queues=8), wait=False) for _ in range(replays)]
        started = time.monotonic()
        for process, _ in processes:
            process.resume()
        assert all(team.site.messages(replay_id)[-1]["status"] == "done" for replay_id in queued)
        print(f"  {workers}: {replays / (time.monotonic() - started) * 60:.0f} replays of 4,000 workloads a minute")


def small_behind_huge() -> None:
    """From the moment that the huge ones are sent, for as long as one of them is not done."""
    huge, small, seconds = busy(50_000, queues=1000), busy(), []
    with tempfile.TemporaryDirectory() as data, Up(data, **ROOMY) as server, ThreadPoolExecutor(6) as threads:
        server.upload(small)
        others = [threads.submit(lambda: server.messages(server.upload(huge, wait=False))) for _ in range(6)]
        while not all(each.done() for each in others):
            started = time.monotonic()
            assert server.messages(server.upload(small, wait=False))[-1]["status"] == "done"
            seconds.append(time.monotonic() - started)
            time.sleep(1)
        assert all(each.result()[-1]["status"] == "done" for each in others)
    median = statistics.median(seconds)
    print(f"  {len(seconds)} small uploads: done in a median of {median:.1f} s, at worst {max(seconds):.1f} s")


def main() -> None:
    for part in sys.argv[1:] or ["local", "team", "workers", "small"]:
        print(part)
        if part == "local":
            with tempfile.TemporaryDirectory() as data, Up(data) as server:
                under_load([server])
        elif part == "team":
            with Team(**ROOMY) as team:
                under_load(team.sites)
        elif part == "small":
            small_behind_huge()
        else:
            throughput(1)
            throughput(2)


if __name__ == "__main__":
    main()
