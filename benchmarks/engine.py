"""What a whole replay costs: python -m benchmarks.engine DUMP.json...

Each dump is one line of JSON. It goes through `cyclescope replay --batch`, from reading to writing
the report, with the compiled engine and as plain Python. The figures are of the best of three runs.
"""

import os
import subprocess
import sys
from pathlib import Path

from replay import native

RUNS = 3


def cost(dump: Path, environment: dict[str, str]) -> tuple[float, float]:
    """CPU seconds, and peak megabytes."""
    command = [sys.executable, "-m", "replay.cli", "replay", "--batch"]
    with dump.open() as source:
        process = subprocess.Popen(command, stdin=source, stdout=subprocess.DEVNULL, env=os.environ | environment)
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"The replay of {dump} failed.")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main() -> None:
    builds = {"plain Python": {native.SWITCH: "1"}}
    if native.build_folder().is_dir():
        builds = {"compiled": {native.SWITCH: ""}} | builds
    for dump in map(Path, sys.argv[1:]):
        for name, environment in builds.items():
            seconds, megabytes = min(cost(dump, environment) for _ in range(RUNS))
            print(f"{dump.name}, {name}: {seconds:.2f} s of CPU, {megabytes:.0f} MB")


if __name__ == "__main__":
    main()
