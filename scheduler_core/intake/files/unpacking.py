"""From a file as it was given to the plain UTF-8 files inside it.

What a file is comes from its first bytes, never from its name. Everything is streamed,
and a member's path serves only as its name in messages.
"""

import tarfile
import tempfile
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import BinaryIO, NamedTuple, cast

from scheduler_core.intake import limits
from scheduler_core.intake.files.encoding import as_text, stream_of
from scheduler_core.intake.problems import Refused, too_much
from scheduler_core.text.wording import clipped, printable

HEAD_BYTES = 64 * 1024
_BLOCK = 1024**2
_STEP = 128 * 1024  # Small, since what is read ahead counts as packed bytes.
_SPOOL_IN_MEMORY = 32 * 1024**2
_COMPRESSIONS = {b"\x1f\x8b": "gzip", b"BZh": "bz2", b"\xfd7zXZ\0": "lzma"}
_DAMAGE = (OSError, EOFError, zlib.error, tarfile.TarError, zipfile.BadZipFile, NotImplementedError, ValueError)


class UnpackedFile(NamedTuple):
    name: str
    head: bytes
    stream: BinaryIO  # Valid UTF-8, from its first byte.
    optional: bool  # It came along in a folder or an archive, so it may be about something else.


@contextmanager
def _naming_damage(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if not isinstance(error, _DAMAGE) and type(error).__name__ != "LZMAError":
            raise
        cause = f"{name}: the file is damaged or cut off ({clipped(str(error))}). Make it again."
        raise Refused(printable(cause)) from None


class Unpacker:
    """Keeps the limits across all the files of one input."""

    def __init__(self) -> None:
        self._files = 0
        self._unpacked: Counter[int] = Counter()  # Bytes read, by layer of packing. Layer 0 is what was given.
        self._streamed: Counter[int] = Counter()  # The same without what was loaded, which has a lower limit.
        self._is_loading = False
        self._loaded = 0

    def files(self, name: str, stream: BinaryIO, optional: bool, depth: int = 0) -> Iterator[UnpackedFile]:
        """Each must be read before the next is asked for."""
        self._count(name)
        if depth > limits.MAX_ARCHIVE_DEPTH:
            raise too_much(name, "the nesting of archives", limits.MAX_ARCHIVE_DEPTH, "levels")
        head = self._read(name, stream, HEAD_BYTES, depth)
        whole = stream_of(head, lambda: self._read(name, stream, _STEP, depth))
        module = next((module for magic, module in _COMPRESSIONS.items() if head.startswith(magic)), None)
        with _naming_damage(name):
            if module:
                yield from self.files(name, import_module(module).open(whole), optional, depth + 1)
            elif head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
                yield from self._zip(name, whole, depth)
            elif head[257:262] == b"ustar":
                yield from self._tar(name, whole, depth)
            else:
                text = as_text(whole)
                head = text.read(HEAD_BYTES).encode()
                yield UnpackedFile(name, head, stream_of(head, lambda: text.read(_STEP).encode()), optional)

    def load(self, file: UnpackedFile) -> bytes:
        self._is_loading = True
        with self._spooled(file.name, file.stream, limits.MAX_FILE_BYTES - self._loaded) as spool:
            data = spool.read()
        self._is_loading = False
        self._loaded += len(data)
        return data

    def _count(self, name: str) -> None:
        self._files += 1
        if self._files > limits.MAX_FILES:
            raise too_much(name, "the number of files and archive members", limits.MAX_FILES)

    def _read(self, name: str, stream: BinaryIO, size: int, depth: int) -> bytes:
        with _naming_damage(name):
            block = stream.read(size)
        self._unpacked[depth] += len(block)
        if not self._is_loading:
            self._streamed[depth] += len(block)
            _check_ratio(name, self._streamed[depth], self._unpacked[0])
        if self._unpacked.total() > limits.MAX_STREAMED_BYTES:
            raise too_much(name, "the unpacked size, logs included,", limits.MAX_STREAMED_BYTES, "bytes")
        return block

    @contextmanager
    def _spooled(self, name: str, stream: BinaryIO, room: int) -> Iterator[BinaryIO]:
        """The size is known before any of it is held in memory. The spool has no name on disk."""
        with tempfile.SpooledTemporaryFile(_SPOOL_IN_MEMORY) as spool:
            while block := stream.read(_BLOCK):
                if spool.tell() + len(block) > room:
                    raise too_much(name, "the unpacked size", limits.MAX_FILE_BYTES, "bytes")
                try:
                    spool.write(block)
                except OSError as error:
                    raise Refused(printable(f"{name}: there is no room to unpack it ({error.strerror}).")) from None
            spool.seek(0)
            yield cast(BinaryIO, spool)

    def _tar(self, name: str, stream: BinaryIO, depth: int) -> Iterator[UnpackedFile]:
        with tarfile.open(fileobj=stream, mode="r|", tarinfo=_Member) as archive:
            for member in archive:
                content = archive.extractfile(member) if member.isfile() and not is_litter(member.name) else None
                if content is None:
                    self._count(name)
                else:
                    yield from self.files(_inside(name, member.name), cast(BinaryIO, content), True, depth + 1)

    def _zip(self, name: str, stream: BinaryIO, depth: int) -> Iterator[UnpackedFile]:
        with self._spooled(name, stream, limits.MAX_FILE_BYTES) as spool:
            # Opening a zip builds a record for every member.
            if sum(block.count(b"PK\x01\x02") for block in iter(lambda: spool.read(_BLOCK), b"")) > limits.MAX_FILES:
                raise too_much(name, "the number of files and archive members", limits.MAX_FILES)
            size = spool.tell()
            with zipfile.ZipFile(spool) as archive:
                members = sorted(archive.infolist(), key=lambda each: each.filename)
                # All of a zip is read before any is unpacked, but no member gives more than it declares.
                _check_ratio(name, sum(each.file_size for each in members) - limits.MAX_FILE_BYTES, size)
                for member in members:
                    if member.flag_bits & 1:
                        raise Refused(printable(f"{name}: the archive has a password. Pack it again without one."))
                    if not member.filename.endswith("/") and not is_litter(member.filename):
                        content = cast(BinaryIO, archive.open(member))
                        yield from self.files(_inside(name, member.filename), content, True, depth + 1)


class _Member(tarfile.TarInfo):
    """tarfile reads a long name or an extended header into memory, whatever size it claims."""

    @classmethod
    def frombuf(cls, buf: bytes | bytearray, encoding: str, errors: str) -> "_Member":
        member = super().frombuf(buf, encoding, errors)
        if not member.isfile() and member.size > _BLOCK:
            raise tarfile.TarError("a member's header is too long")
        return member


def _check_ratio(name: str, unpacked: int, packed: int) -> None:
    if unpacked > max(limits.ANY_RATIO_BYTES, packed * limits.MAX_PACKING_RATIO):
        refusal = too_much(name, "the unpacked size", limits.MAX_PACKING_RATIO, "times the packed size")
        raise Refused(f"{refusal} If it really is a log, give it unpacked.")


def is_litter(path: str) -> bool:
    """What Git, editors and macOS leave beside a user's files."""
    parts = path.replace("\\", "/").split("/")
    return path.endswith("~") or any(part == "__MACOSX" or (part[:1] == "." and part.strip(".")) for part in parts)


def _inside(archive: str, member: str) -> str:
    return f"{archive}:{clipped(member.removeprefix('./'), 200)}".encode(errors="replace").decode()
