"""What reading a dump costs: python -m benchmarks.reading [WORKLOADS]

One Workload of a real dump is copied under new names, and the dump is saved as kubectl would save it,
in JSON and in YAML. Each is read in a process of its own, whose start is part of the figure.
"""

import gzip
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import yaml

SAMPLE = Path(__file__).parents[1] / "tests" / "samples" / "intake" / "all.json.gz"
READ = "import sys; from replay.local.files import read_paths; read_paths(sys.argv[1:])"
# By format: what opens the List, one item, what stands between items, and what closes it.
FORMATS: dict[str, tuple[str, Callable[[Any], str], str, str]] = {
    "json": ('{"apiVersion": "v1", "items": [\n', lambda item: json.dumps(item, indent=4), ",\n", '], "kind": "List"}'),
    "yaml": ("apiVersion: v1\nitems:\n", lambda item: yaml.dump([item]), "", "kind: List\n"),
}


def write_dump(path: Path, workloads: int) -> None:
    opening, spell, between, closing = FORMATS[path.suffix[1:]]
    items = json.loads(gzip.decompress(SAMPLE.read_bytes()))["items"]
    model = next(item for item in items if item["kind"] == "Workload")
    text, meta = spell(model), model["metadata"]
    with path.open("w") as dump:
        dump.write(opening + between.join(spell(item) for item in items if item["kind"] not in ("Workload", "Job")))
        for n in range(workloads):
            dump.write(between + text.replace(meta["name"], f"job-{n}").replace(meta["uid"], f"uid-{n}"))
        dump.write(closing)


def main() -> None:
    workloads = int(sys.argv[1]) if len(sys.argv) > 1 else 16_000
    with tempfile.TemporaryDirectory() as folder:
        for path in (Path(folder, f"dump.{suffix}") for suffix in FORMATS):
            write_dump(path, workloads)
            _, status, usage = os.wait4(subprocess.Popen([sys.executable, "-c", READ, path]).pid, 0)
            if status:
                sys.exit(f"Reading {path.name} failed.")
            cost = f"{usage.ru_utime + usage.ru_stime:.1f} s of CPU, {usage.ru_maxrss / 1024:.0f} MB"
            print(f"{path.name}, {workloads:,} workloads, {path.stat().st_size / 1e6:.0f} MB: {cost}")


if __name__ == "__main__":
    main()
