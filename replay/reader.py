"""The process that reads one upload: `python -m replay.reader`.

Standard input holds an `Order`. The packed, stripped cluster goes to standard output, or a refusal
with exit status `REFUSED`. The files are inherited descriptors that have no name on any disk.
"""

import gc
import os
import signal
import sys

import msgspec

from replay.packing import pack
from replay.processes import limit_memory

REFUSED = 3
OUT_OF_MEMORY = 4


class Order(msgspec.Struct):
    files: list[tuple[str, int]]  # Names and descriptors.
    redact: bool
    memory_mb: int
    seconds: int


def main() -> int:
    from scheduler_core import intake

    order = msgspec.json.decode(sys.stdin.buffer.read(), type=Order)
    limit_memory(order.memory_mb)
    signal.alarm(order.seconds)  # Our own alarm works even if the web server has died.
    gc.set_threshold(200_000, 20, 100)
    try:
        cluster = intake.read([intake.Source(name, os.fdopen(fd, "rb")) for name, fd in order.files])
        if order.redact:
            from scheduler_core.intake.redaction import redact

            cluster = redact(cluster)
        sys.stdout.buffer.write(pack(msgspec.json.encode(cluster)))
    except intake.Refused as refusal:
        sys.stdout.buffer.write(str(refusal).encode(errors="replace"))
        return REFUSED
    except MemoryError:
        return OUT_OF_MEMORY
    return 0


if __name__ == "__main__":
    sys.exit(main())
