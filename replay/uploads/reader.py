"""The process that reads one upload: `python -m replay.reader`.

The first line of standard input is an `ReadRequest`. A `ReadResult` goes to standard output, or a refusal
with exit status `REFUSED`. The files are inherited descriptors that have no name on any disk.
"""

import os
import signal
import sys

import msgspec

from replay.processes import collect_rarely, end_with_parent, limit_memory
from replay.storage import archive
from replay.storage.archive import IMPORTED_FRAMES
from replay.storage.packing import pack
from scheduler_core import intake

REFUSED = 3
OUT_OF_MEMORY = 4


class ReadRequest(msgspec.Struct):
    files: list[tuple[str, int]]  # Names and descriptors.
    redact: bool
    memory_mb: int
    seconds: int


class ReadResult(msgspec.Struct):
    blobs: dict[str, bytes]  # Packed, and ready to store.
    cluster_bytes: int  # Before it was packed.
    name: str = ""  # Of an exported replay.


def main() -> int:
    order = msgspec.json.decode(sys.stdin.buffer.readline(), type=ReadRequest)
    end_with_parent()
    limit_memory(order.memory_mb)
    signal.alarm(order.seconds)
    collect_rarely()
    try:
        sources = [intake.Source(name, os.fdopen(fd, "rb")) for name, fd in order.files]
        sys.stdout.buffer.write(msgspec.msgpack.encode(_read(sources, order.redact)))
    except intake.Refused as refusal:
        sys.stdout.buffer.write(str(refusal).encode(errors="replace"))
        return REFUSED
    except MemoryError:
        return OUT_OF_MEMORY
    return 0


def _read(sources: list[intake.Source], redact: bool) -> ReadResult:
    for source in sources:
        name, stream = source.name, source.stream
        if not archive.is_archive(stream):
            continue
        if len(sources) > 1:
            raise intake.Refused(f"{name}: an exported replay is complete by itself. Upload it alone.")
        if redact:
            raise intake.Refused(f"{name}: an exported replay cannot be redacted. Redact the files that it came from.")
        header, cluster, report, frames = archive.read(name, stream)
        blobs = {"cluster": msgspec.json.encode(cluster), "report": report, IMPORTED_FRAMES: frames}
        return ReadResult({blob: pack(data) for blob, data in blobs.items()}, len(blobs["cluster"]), header.name)
    cluster = intake.read(sources)
    if redact:
        from scheduler_core.intake.redaction import redactor

        cluster = redactor.redact(cluster)
    encoded = msgspec.json.encode(cluster)
    return ReadResult({"cluster": pack(encoded)}, len(encoded))


if __name__ == "__main__":
    sys.exit(main())
