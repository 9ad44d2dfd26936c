"""How fast a long controller log is read, and in how much memory: python -m benchmarks.read_log [MEGABYTES]

Each log is a real capture written over and over, a minute later each time, to a temporary file. Every
round has workloads of its own and goes on with the cycle numbers, as a long-lived Kueue's would.
"""

import gzip
import os
import re
import subprocess
import sys
import tempfile
from datetime import datetime, timedelta
from pathlib import Path

SAMPLES = Path(__file__).parents[1] / "tests" / "samples" / "recorded"
LOGS = {
    "JSON, verbosity 2": "classic-reclaim",
    "console, verbosity 3": "flavors-and-misconfig",
    "a loop, no line skipped": "fair-sharing-loop",
}
STEPS = {
    "read": "from replay.local.files import read_paths; read_paths(sys.argv[1:])",
    "replay --json": "import replay.cli; sys.exit(replay.cli.main(['replay', '--json', *sys.argv[1:]]))",
}
_MINUTE = re.compile(rb"\d{4}-\d\d-\d\dT\d\d:\d\d")
_CYCLE = re.compile(rb'(?<=schedulingCycle":) ?(\d+)')
_SUFFIX = re.compile(rb"(job-[\w-]+?-)[0-9a-f]{5}\b")


def write_log(capture: str, path: Path, size: int) -> None:
    log = gzip.decompress((SAMPLES / capture / "kueue.log.gz").read_bytes())
    pieces = _CYCLE.split(_SUFFIX.sub(rb"\1@@@@@", log))
    numbers = [int(number) for number in pieces[1::2]]
    last = max(numbers)
    minutes = sorted(set(_MINUTE.findall(log)), reverse=True)
    with path.open("wb") as file:
        turn = 0
        while file.tell() < size:
            pieces[1::2] = [b"%d" % (number + turn * last) for number in numbers]
            text = b"".join(pieces).replace(b"@@@@@", b"%05x" % turn)
            for minute in minutes:
                moved = datetime.fromisoformat(minute.decode()) + timedelta(minutes=turn * len(minutes))
                text = text.replace(minute, moved.isoformat(timespec="minutes").encode())
            file.write(text)
            turn += 1


def measure(code: str, path: Path) -> tuple[float, float]:
    """CPU seconds and peak megabytes of a process of its own."""
    child = subprocess.Popen([sys.executable, "-c", f"import sys; {code}", str(path)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{code} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000


def main() -> None:
    megabytes = int(sys.argv[1]) if sys.argv[1:] else 1000
    for label, capture in LOGS.items():
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "kueue.log"
            write_log(capture, path, megabytes * 10**6)
            for step, code in STEPS.items():
                seconds, peak = measure(code, path)
                speed = path.stat().st_size / 1e6 / seconds
                print(f"{label:<24} {step:<14} {seconds:6.1f} s {speed:5.0f} MB/s {peak:5.0f} MB peak", flush=True)


if __name__ == "__main__":
    main()
