"""How fast the page of a replay is: python -m benchmarks.pages DUMP.json

Uploads the dump through the home page of a real `cyclescope up`, in Chromium. Then it restarts the
server, so that nothing is cached, and times random windows, permalinks and a drag.
"""

import random
import shutil
import statistics
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from tests.browser.conftest import BROWSERS
from tests.kit.servers import Up

SAMPLES = 40
# Resolves to the page's age in milliseconds once everything that the selectors name is on it.
SHOWN = """(selectors) => new Promise((resolve) => {
    const shown = () => selectors.every((each) => document.querySelector(each));
    const look = () => (shown() ? resolve(performance.now()) : setTimeout(look, 5));
    look();
})"""
FRAME_TIMES = """() => {
    const times = (window.frameTimes = []);
    const tick = (now) => { times.push(now); requestAnimationFrame(tick); };
    requestAnimationFrame(tick);
}"""


def show(label: str, milliseconds: list[float]) -> None:
    print(f"{label:<44} median {statistics.median(milliseconds):6.0f} ms   worst {max(milliseconds):6.0f} ms")


def upload(page: Page, dump: Path) -> str:
    page.goto("/")
    with page.expect_response("**/api/replays") as answer:
        page.set_input_files("input[type=file]", dump)
    timing = answer.value.request.timing
    page.wait_for_selector("#cursor-flag:visible")
    first = time.time() - timing["startTime"] / 1000
    page.wait_for_selector("#status[data-status=done]", state="attached")
    done = time.time() - timing["startTime"] / 1000
    print(f"From the upload's start: accepted {timing['responseStart'] / 1000:.1f} s, ", end="")
    print(f"first cycle shown {first:.1f} s, done {done:.1f} s")
    return page.url.split("/r/")[1].split("/")[0]


def requests(server: Up, replay_id: str) -> None:
    def timed(path: str, **parameters: float) -> float:
        started = time.perf_counter()
        server.http.get(f"/r/{replay_id}/{path}", params=parameters).raise_for_status()
        return (time.perf_counter() - started) * 1000

    server.http.get("/")
    show("The first request, with the index to load", [timed("timeline/state")])
    state = server.http.get(f"/r/{replay_id}/timeline/state").json()
    chance = random.Random(1)
    lengths = [state["end"] * 10 ** -chance.uniform(0, 3) for _ in range(SAMPLES - 1)] + [state["end"]]
    windows = [{"from": (start := chance.uniform(0, state["end"] - span)), "to": start + span} for span in lengths]
    for track in ("lanes", "shares", "usage", "activity"):
        show(f"A window of {track}", [timed(f"timeline/{track}", pixels=1000, **window) for window in windows])
    cycles = [chance.randint(1, state["cycles"]) for _ in range(SAMPLES)]
    show("A permalink's document", [timed(f"cycles/{cycle}") for cycle in cycles])
    show("A cycle's inspector", [timed(f"panels/cycles/{cycle}") for cycle in cycles])
    show("A cycle's cohort tree", [timed("panels/quota", cycle=cycle) for cycle in cycles])


def browse(page: Page, address: str, cycles: int) -> None:
    chance = random.Random(2)
    inspected, charted = [], []
    page.goto(address)
    page.wait_for_selector(".chart-plot .trace", state="attached")
    for _ in range(10):
        page.goto(f"{address}/cycles/{chance.randint(1, cycles)}", wait_until="commit")
        inspected.append(page.evaluate(SHOWN, ["#cycle-title", ".lane-name"]))
        charted.append(page.evaluate(SHOWN, ["#track-usage .trace"]))
    show("In Chromium: permalink to inspector and lanes", inspected)
    show("In Chromium: permalink to charts", charted)

    for _ in range(3):
        page.keyboard.press("+")
    page.wait_for_timeout(1500)
    box = page.locator("#track-workloads .lanes").bounding_box()
    assert box is not None
    page.mouse.move(box["x"] + 700, box["y"] + 40)
    page.mouse.down()
    page.evaluate(FRAME_TIMES)
    page.mouse.move(box["x"] + 250, box["y"] + 40, steps=120)
    times = page.evaluate("frameTimes")
    page.mouse.up()
    show("In Chromium: a frame while dragging", [later - earlier for earlier, later in pairwise(times)])


def main(dump: Path) -> None:
    with tempfile.TemporaryDirectory() as data, sync_playwright() as playwright:
        page = playwright.chromium.launch(
            executable_path=next(filter(None, map(shutil.which, BROWSERS)), None)
        ).new_page
        with Up(data) as server:
            time.sleep(5)  # For the worker to start.
            uploading = page(base_url=server.url)
            uploading.set_default_timeout(600_000)
            replay_id = upload(uploading, dump)
            uploading.close()
        print(f"Stored: {sum(file.stat().st_size for file in Path(data).rglob('*') if file.is_file()) / 1e6:.1f} MB")
        with Up(data) as server:
            requests(server, replay_id)
            browsing = page(viewport={"width": 1280, "height": 800})
            browse(browsing, f"{server.url}/r/{replay_id}", server.state(replay_id)["cycles"])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
