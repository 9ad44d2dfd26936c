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
from itertools import chain, islice, pairwise
from typing import BinaryIO, NamedTuple

import msgspec
from msgspec import Raw, Struct, field

from scheduler_core.intake.logs.reshaping import CONSOLE_LINE, LEVEL, reshaper

BLOCK_BYTES = 1 << 20
MAX_LINE_BYTES = 16 << 20
MAX_REVERSED_LINES = 1_000_000
_HEAD_BYTES = 64 << 10
_LINES_THAT_SHOW_ORDER = 1_000
_LAST_TIME = 32_503_680_000  # The year 3000.

_JSON_LINE = re.compile(rb'^[^{\n]{0,400}\{(?=[^\n]*?"(?:ts|level)": ?["0-9])[^\n]*?"msg": ?"', re.MULTILINE)
_KLOG_LINE = re.compile(rb"^[^\n]{0,400}?\b[IWEF][0-9]{4} [0-9:.]{15} +[0-9]+ [\w.-]+\.go:[0-9]+\] ", re.MULTILINE)
_CONSOLE_TIME = re.compile(rb"([0-9][0-9TZ:.+e-]{0,40})\t(?:\x1b\[[0-9]+m)?%b" % LEVEL)
_PREFIX_TIME = re.compile(rb"(?<![\w.-])[0-9][0-9TZ:.,+/-]*(?![\w.-])")
# Up to v0.17, the message of an Event's line is the Event's own text, so only the logger tells what it is.
EVENT = "Event occurred"
_JSON_EVENT = re.compile(rb'"logger": ?"events"[^\n]*')
_CONSOLE_EVENT = re.compile(rb"\tevents\t(?:[^\t\n]*\t)?([^\t\n]*)\t\{[^\n]*")


class Reference(Struct, omit_defaults=True, gc=False):
    name: str = ""
    namespace: str = ""
    kind: str = ""
    uid: str = ""


Named = Reference | str | None


class ComparedShare(Struct, rename="camel", omit_defaults=True, frozen=True, gc=False):
    parent_cohort: str = ""
    workload: str = ""
    drs: str = ""
    target_workload: str = ""
    target_new_share: str = ""


class LogLine(Struct, rename="camel", omit_defaults=True, gc=False):
    """The fields of all the messages that we read."""

    ts: str | float = ""
    msg: str = ""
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
    preemptor_new_share: str | float = ""
    target_old_share: str | float = ""
    target_new_share: str | float = ""
    strategy_evaluations: list[ComparedShare] | None = None
    drs_values: list[ComparedShare | str] | None = None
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
        try:
            head = b"".join(islice(reshape([head]), 200))
        except ValueError:
            return False
    lines = [line[:4000] for line in head.split(b"\n", 200)[:200]]
    # In a manifest, a pasted log line is indented or commented out.
    lines = [line for line in lines if line[:1] not in b" #"]
    if any(line.startswith((b"apiVersion:", b"kind:")) for line in lines):
        return False
    return any(_JSON_LINE.match(line) or CONSOLE_LINE.search(line) or _KLOG_LINE.match(line) for line in lines)


class Scanned(NamedTuple):
    replica: bytes  # What stands before the line, without any time in it.
    at: float
    line: LogLine


class Scanner:
    """Finds the lines that have one of the messages. An Event is given the message `EVENT`, whatever its form."""

    def __init__(self, messages: Iterable[str]) -> None:
        choice = b"|".join(re.escape(message.encode()) for message in messages)
        self._in_json = re.compile(rb'"msg": ?"(?:%b)"[^\n]*' % choice)
        self._in_console = re.compile(rb"\t(%b)\t[^\n]*" % choice)
        # Some log stores write every number as a float.
        self._decode = msgspec.json.Decoder(LogLine, strict=False).decode
        self.lines = 0
        self.damaged = 0

    def scan(self, stream: BinaryIO) -> Iterator[Scanned]:
        """Oldest first, even if the file has them newest first. Raises ValueError."""
        lines = self._in_file_order(stream)
        first = list(islice(lines, _LINES_THAT_SHOW_ORDER))
        if sum((later.at > earlier.at) - (later.at < earlier.at) for earlier, later in pairwise(first)) >= 0:
            return chain(first, lines)
        first += islice(lines, MAX_REVERSED_LINES)
        if len(first) > MAX_REVERSED_LINES:
            raise ValueError(
                f"its newest lines come first, and more than {MAX_REVERSED_LINES:,} of them are about scheduling. "
                "Export it oldest first, or turn it round with `tac`."
            )
        return reversed(first)

    def _in_file_order(self, stream: BinaryIO) -> Iterator[Scanned]:
        for block in _blocks(stream):
            self.lines += block.count(b"\n")
            patterns = [_JSON_EVENT, self._in_json]
            if b"\t" in block:
                patterns += [_CONSOLE_EVENT, self._in_console]
            by_line = {match.end(): match for pattern in patterns for match in pattern.finditer(block)}
            for end in sorted(by_line):
                try:
                    yield self._parse(block, by_line[end])
                except (ValueError, OverflowError, RecursionError):
                    self.damaged += 1

    def _parse(self, block: bytes, match: re.Match[bytes]) -> Scanned:
        found, end = match.span()
        start = block.rfind(b"\n", 0, found) + 1
        if match.lastindex is None:
            # A log store may put its labels first, in braces too.
            brace = block.find(b'{"', start, found + 1)
            brace = brace if brace >= 0 else block.index(b"{", start, found)
            line, prefix = self._decode(block[brace:end]), block[start:brace]
        else:
            stamp = _CONSOLE_TIME.search(block, max(start, found - 400), end)
            if stamp is None:
                raise ValueError("the line has no time")
            line, prefix = self._decode(block[match.end(1) : end]), block[start : stamp.start()]
            line.ts, line.msg = stamp[1].decode(), match[1].decode(errors="replace")
        if match.re in (_JSON_EVENT, _CONSOLE_EVENT):
            line.msg, line.note = EVENT, line.msg
        if isinstance(line.object, Reference):
            line.kind = line.kind or line.object.kind
        return Scanned(_PREFIX_TIME.sub(b"", prefix) if prefix else prefix, _seconds(line.ts), line)


def _blocks(stream: BinaryIO) -> Iterator[bytes]:
    head = stream.read(_HEAD_BYTES)
    blocks = chain([head], iter(partial(stream.read, BLOCK_BYTES), b""))
    reshape = reshaper(head)
    return _whole_lines(_gathered(reshape(blocks)) if reshape else blocks)


def _gathered(lines: Iterator[bytes]) -> Iterator[bytes]:
    while some := list(islice(lines, 1_000)):
        yield b"".join(some)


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
