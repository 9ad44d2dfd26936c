"""What the questions about time cost: python -m benchmarks.history WEEK MONTH.json

WEEK is a folder with dump.yaml.gz, watch.json.gz, 64-more-gpus.yaml and config/. MONTH.json is a dump of finished
Workloads, whose plan halves the first ClusterQueue. Each command runs in a process of its own, whose start counts.
The week then goes through a real `cyclescope up`.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.kit.servers import Up


def measure(label: str, *words: object) -> None:
    began = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "replay.cli", *map(str, words)], stdout=subprocess.DEVNULL)
    _, status, used = os.wait4(process.pid, 0)
    assert os.waitstatus_to_exitcode(status) in (0, 1)
    print(f"{label}: {time.perf_counter() - began:.1f} s, {used.ru_maxrss / 1000:.0f} MB", flush=True)


def on_a_server(data: Path, files: list[Path], change: Path) -> None:
    with Up(data) as server:
        began = time.perf_counter()
        sent = [("files", (each.name, each.read_bytes())) for each in files]
        replay = server.http.post("/api/replays", files=sent).json()["id"]
        server.wait(replay)
        server.http.get(f"/api/replays/{replay}/overview").raise_for_status()
        print(f"On the server, from the upload to the overview: {time.perf_counter() - began:.1f} s", flush=True)
        made = server.http.post(f"/api/replays/{replay}/changes", files={"files": change.read_bytes()}).json()
        for question, params in (("usage", {}), ("starts", {}), ("plan", made)):
            began, route = time.perf_counter(), f"/api/replays/{replay}/{question}"
            server.http.post(route, params=params)
            while (status := server.http.get(route, params=params).json()["status"]) == "running":
                time.sleep(0.2)
            print(f"On the server, {question} is {status} after {time.perf_counter() - began:.1f} s", flush=True)


def main(week: Path, month: Path, scratch: Path) -> None:
    files, change = [week / "dump.yaml.gz", week / "watch.json.gz"], week / "64-more-gpus.yaml"
    queue = next(each for each in json.loads(month.read_bytes())["items"] if each["kind"] == "ClusterQueue")
    quota = queue["spec"]["resourceGroups"][0]["flavors"][0]["resources"][0]
    quota["nominalQuota"] = int(quota["nominalQuota"]) // 2
    (halved := scratch / "halved.json").write_text(json.dumps(queue))
    config = scratch / "config"
    config.mkdir()
    for file in (week / "config").iterdir():
        (config / file.name).write_text(file.read_text().replace("Cohort: LowerPriority", "Cohort: Any"))
    measure("The week's overview", "replay", *files)
    measure("The week's usage", "usage", *files)
    measure("The week's plan", "plan", *files, "--apply", change)
    measure("A start time in the week", "explain", "vlm-34b-stage2", *files)
    measure("A check of wider preemption", "check", files[0], "--config", config)
    measure("The month's usage", "usage", month)
    measure("The month's plan", "plan", month, "--apply", halved)
    on_a_server(scratch / "data", files, change)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]), Path(sys.argv[2]), Path(folder))
