"""The exported form of a replay.

It is gzipped JSON, one value a line: a header, the cluster, the report, and then every frame. The
frames travel with it, so another instance shows the same cycles under the same numbers, whatever
its own engine would decide. Every later release must read every format that was ever written.
"""

import gzip
import io
import zlib
from collections.abc import Iterable
from contextlib import suppress
from typing import IO, Annotated, Any, NamedTuple

import msgspec
from isal import igzip

from replay import __version__
from scheduler_core.analysis.report import Finding
from scheduler_core.cluster import Cluster
from scheduler_core.intake import Refused
from scheduler_core.intake.limits import ANY_RATIO_BYTES
from scheduler_core.intake.schema.mismatches import in_our_words
from scheduler_core.kueue.releases import followed
from scheduler_core.text.wording import printable
from scheduler_core.trace.frames import Final, Frame

FORMAT = 1
IMPORTED_FRAMES = "imported-frames"  # The blob in which they wait for a worker to store and index them.
MAX_UNPACKED_BYTES = 2_000_000_000
MAX_PACKING_RATIO = 400  # Frames repeat more than logs do.

_MAGIC = b'{"cyclescopeExport":'
_GZIP = b"\x1f\x8b"


class Header(msgspec.Struct, rename="camel"):
    cyclescope_export: int
    name: str = ""
    written_by: Annotated[str, msgspec.Meta(max_length=64, pattern=r"^[ -~]*\Z")] = ""


class Contents(NamedTuple):
    header: Header
    cluster: Cluster
    report: bytes
    frames: bytes  # One a line.


class _Report(msgspec.Struct):
    """As much of a report as the pages rely on."""

    format: int
    cycles: list[msgspec.Raw]
    final: Final
    findings: list[Finding]
    assumptions: list[str]
    recorded: dict[str, Any] | None = None


def write(name: str, cluster: bytes, report: bytes, frames: Iterable[bytes]) -> bytes:
    written = io.BytesIO()
    with igzip.GzipFile(fileobj=written, mode="wb", mtime=0) as file:  # type: ignore[no-untyped-call]
        header = msgspec.json.encode(Header(FORMAT, name, __version__))
        file.writelines(line + b"\n" for lines in ((header, cluster, report), frames) for line in lines)
    return written.getvalue()


def is_archive(file: IO[bytes]) -> bool:
    head = file.read(4096)
    file.seek(0)
    try:
        return (zlib.decompressobj(31).decompress(head, 64) if head.startswith(_GZIP) else head).startswith(_MAGIC)
    except zlib.error:
        return False


def read(name: str, file: IO[bytes]) -> Contents:
    """Check an exported file as we would any stranger's. Raises `Refused`."""
    from replay.storage.trace_check import TraceCheck  # Every command imports this module, and few need that one.

    _check_size(name, file)
    lines = (line.rstrip() for line in _unpacked(file))
    place = "the header"
    try:
        header = msgspec.json.decode(next(lines), type=Header)
        if header.cyclescope_export > FORMAT:
            raise Refused(f"{name}: it was exported by Cyclescope {header.written_by}, in a newer format. Upgrade.")
        place = "the cluster"
        cluster = msgspec.json.decode(next(lines), type=Cluster)
        followed(cluster)  # Raises ValueError if its release cannot be read.
        place = "the report"
        record = msgspec.json.decode(report := next(lines), type=_Report).recorded
        place = "the cluster"
        frames, check = io.BytesIO(), TraceCheck(cluster)
        for number, line in enumerate(lines, start=4):
            place = f"line {number}"
            check.see(frame := msgspec.json.decode(line, type=Frame))
            frames.write(msgspec.json.encode(frame) + b"\n")
        if not check.ending:
            raise EOFError
        place = "the report"
        check.finish(record)
    except (StopIteration, EOFError):
        raise Refused(f"{name}: the export is cut short after {place}. Download it again.") from None
    except (msgspec.DecodeError, ValueError, RecursionError, zlib.error, gzip.BadGzipFile) as error:
        cause = in_our_words(error) if isinstance(error, msgspec.DecodeError) else error
        raise Refused(printable(f"{name}: the export is damaged at {place}: {cause}")) from None
    return Contents(header, cluster, report, frames.getvalue())


def _unpacked(file: IO[bytes]) -> IO[bytes] | gzip.GzipFile:
    # Some browsers unpack a download.
    file.seek(0)
    packed = file.read(2) == _GZIP
    file.seek(0)
    return gzip.GzipFile(fileobj=file) if packed else file


def _check_size(name: str, file: IO[bytes]) -> None:
    """Measure the file before any of it is held in memory."""
    stream, size = _unpacked(file), 0
    with suppress(EOFError, zlib.error, gzip.BadGzipFile):  # Reading it will say where it is damaged.
        while chunk := stream.read(1 << 20):
            size += len(chunk)
            if size > MAX_UNPACKED_BYTES:
                raise Refused(f"{name}: the export unpacks to more than {MAX_UNPACKED_BYTES:,} bytes.")
            if size > ANY_RATIO_BYTES and size > MAX_PACKING_RATIO * file.tell():
                raise Refused(f"{name}: the export unpacks to more than {MAX_PACKING_RATIO} times its size.")
