"""Finding and decoding the few lines of a controller log that matter.

A log is read in large blocks, and never split into lines. One regular expression for
each of Kueue's two formats finds the messages that we know, so klog lines, stack traces
and all the other messages cost no Python at all. Only a line with such a message is cut
out and decoded, into a struct that names the fields we use and skips the rest.
"""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import partial
from itertools import chain
from typing import BinaryIO

import msgspec
from msgspec import Raw, Struct, field

from scheduler_core.intake.logs.reshaping import LEVEL, reshaper

BLOCK_BYTES = 1 << 20
MAX_LINE_BYTES = 16 << 20
_HEAD_BYTES = 64 << 10
_LAST_TIME = 32_503_680_000  # The year 3000.

_JSON_LINE = re.compile(rb'^[^{\n]{0,400}\{(?=[^\n]*?"(?:ts|level)": ?["0-9])[^\n]*?"msg": ?"', re.MULTILINE)
_CONSOLE_LINE = re.compile(rb"[0-9Z]\t(?:\x1b\[[0-9]+m)?%b(?:\x1b\[0m)?\t" % LEVEL)
_KLOG_LINE = re.compile(rb"^[^\n]{0,400}?\b[IWEF][0-9]{4} [0-9:.]{15} +[0-9]+ [\w.-]+\.go:[0-9]+\] ", re.MULTILINE)
_PREFIX_TIME = re.compile(rb"[0-9]{4}-[0-9]{2}-[0-9]{2}T\S+")


class Reference(Struct, gc=False):
    name: str = ""
    namespace: str = ""


Named = Reference | str | None


class ComparedShare(Struct, rename="camel", frozen=True, gc=False):
    parent_cohort: str = ""
    workload: str = ""
    drs: str = ""
    target_workload: str = ""
    target_new_share: str = ""


class Line(Struct, rename="camel", gc=False):
    """The fields of all the messages that we read."""

    ts: str | float = ""
    role: str = field(default="", name="replica-role")
    scheduling_cycle: int | None = None
    attempt_count: int | None = None  # The cycle's number, in older releases.
    head_count: int = 0
    workload: Named = None
    queue: Named = None
    cluster_queue: Named = None
    prev_cluster_queue: Named = None
    parent_cohort: Named = None
    root_cohort: Named = None
    status: str = ""
    prev_status: str = ""
    reason: str = ""
    requeue_reason: str = ""
    assignments: Raw = Raw()
    nominated_assignment: Raw = Raw()
    preempted: list[Named] | None = None
    preempting_workload: Named = None
    target_workload: Named = None
    target_cluster_queue: Named = None
    preemptor_path: str = ""
    preemptor_new_share: str = ""
    target_old_share: str = ""
    strategy_evaluations: list[ComparedShare] | None = None
    drs_values: list[ComparedShare] | None = None
    object: Named = None
    kind: str = ""
    type: str = ""
    note: str = ""
    config: str = ""
    feature_gates: dict[str, bool] | None = None
    git_version: str = ""


def key_of(named: Named) -> str:
    """`namespace/name`, or the name alone. Kueue logs a reference in both forms."""
    if isinstance(named, Reference):
        return f"{named.namespace}/{named.name}" if named.namespace else named.name
    return named or ""


def is_log(head: bytes) -> bool:
    """Whether a file that begins like this is a controller log. Its first line may be cut."""
    if reshape := reshaper(head):
        head = reshape(head)
    lines = [line[:4000] for line in head.split(b"\n", 200)[:200]]
    # In a manifest, a pasted log line is indented or commented out.
    lines = [line for line in lines if line[:1] not in b" #"]
    if any(line.startswith((b"apiVersion:", b"kind:")) for line in lines):
        return False
    return any(_JSON_LINE.match(line) or _CONSOLE_LINE.search(line) or _KLOG_LINE.match(line) for line in lines)


class Scanner:
    """Yields (replica, message, time, fields) for each line that has one of the messages."""

    def __init__(self, messages: Iterable[str]) -> None:
        choice = b"|".join(re.escape(message.encode()) for message in messages)
        self._in_json = re.compile(rb'"msg": ?"(' + choice + rb')"[^\n]*')
        self._in_console = re.compile(rb"\t(" + choice + rb")\t[^\n]*")
        self._decode = msgspec.json.Decoder(Line).decode
        self.lines = 0
        self.damaged = 0

    def scan(self, stream: BinaryIO) -> Iterator[tuple[bytes, bytes, float, Line]]:
        for block, match in self._matches(stream):
            try:
                yield self._parse(block, match)
            except (ValueError, OverflowError, RecursionError):
                self.damaged += 1

    def whole_lines(self, stream: BinaryIO) -> Iterator[bytes]:
        for block, match in self._matches(stream):
            yield block[block.rfind(b"\n", 0, match.start()) + 1 : match.end()] + b"\n"

    def _matches(self, stream: BinaryIO) -> Iterator[tuple[bytes, re.Match[bytes]]]:
        for block in _blocks(stream):
            self.lines += block.count(b"\n")
            matches = list(self._in_json.finditer(block))
            if b"\t" in block:
                matches = sorted([*matches, *self._in_console.finditer(block)], key=re.Match.start)
            for match in matches:
                yield block, match

    def _parse(self, block: bytes, match: re.Match[bytes]) -> tuple[bytes, bytes, float, Line]:
        found, end = match.span()
        start = block.rfind(b"\n", 0, found) + 1
        stamp: str | float
        if match.re is self._in_json:
            # A log store may put its labels first, in braces too.
            brace = block.find(b'{"', start, found + 1)
            brace = brace if brace >= 0 else block.index(b"{", start, found)
            line = self._decode(block[brace:end])
            prefix, stamp = block[start:brace], line.ts
        else:
            line = self._decode(block[match.end(1) : end])
            prefix, _, word = block[start : block.index(b"\t", start)].rpartition(b" ")
            stamp = word.decode()
        return _PREFIX_TIME.sub(b"", prefix) if prefix else prefix, match[1], _seconds(stamp), line


def _blocks(stream: BinaryIO) -> Iterator[bytes]:
    first = stream.read(BLOCK_BYTES)
    blocks = _whole_lines(chain([first], iter(partial(stream.read, BLOCK_BYTES), b"")))
    reshape = reshaper(first[:_HEAD_BYTES])
    return _whole_lines(map(reshape, blocks)) if reshape else blocks


def _whole_lines(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """Runs of whole lines. The middle of an absurdly long line is dropped, to bound memory."""
    rest = b""
    for data in pieces:
        whole, newline, tail = data.rpartition(b"\n")
        if newline:
            yield b"".join((rest, whole, newline))
            rest = tail
        elif len(rest) < MAX_LINE_BYTES:
            rest += data
    if rest:
        yield rest + b"\n"


def _seconds(stamp: str | float) -> float:
    """The time in any of zap's encodings: RFC 3339, or a count since 1970 in some unit."""
    if isinstance(stamp, str) and "T" in stamp:
        moment = datetime.fromisoformat(stamp)
        seconds = (moment if moment.tzinfo else datetime.fromisoformat(stamp + "Z")).timestamp()
    else:
        seconds = float(stamp)
        for _ in range(3):
            seconds = seconds / 1000 if seconds > _LAST_TIME else seconds
    if not 0 < seconds < _LAST_TIME:
        raise ValueError(f"{stamp!r} is no time")
    return seconds
