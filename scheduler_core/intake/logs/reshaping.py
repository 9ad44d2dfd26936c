"""Logs that a tool has rewritten, turned back into the lines that Kueue wrote.

Each form has a function from a block of whole lines to text in one of Kueue's own two formats.
"""

import re
from collections.abc import Callable

import msgspec

LEVEL = rb"(?i:info|error|debug|level\(-[0-9]+\))"
# By `jq .`.
_INDENTED = re.compile(rb'(?:\A|\n)\{\r?\n([ \t]+)(?:[^\n]*\n\1){0,12}?"(?:level|ts|msg)": ')
_BREAK_IN_OBJECT = re.compile(rb"\r?\n(?!\{)[ \t]*")
# By a container runtime or a log store, which keep the line as a string.
_WRAPPED = re.compile(
    rb'^\{[^\n]{0,2000}?"(?:log|line|message|textPayload)": ?"[^\n]{0,400}?(?:\\"msg\\":|\.go:[0-9]+\\t)', re.M
)
# By a copy from a terminal, which turns tabs into spaces.
_SPACED = re.compile(rb"(?<=[0-9Z]) +(%b) +(?:(\S+) +)?(\S+\.go:[0-9]+) +([^\n{]{1,300}?) +(?=\{)" % LEVEL)


class _Wrapper(msgspec.Struct, rename="camel"):
    log: str = ""
    line: str = ""
    message: str = ""
    text_payload: str = ""


def reshaper(head: bytes) -> Callable[[bytes], bytes] | None:
    """For a log that begins like this. None if it is as Kueue wrote it, or is no log."""
    if _INDENTED.search(head):
        return _joined
    if _WRAPPED.search(head):
        return _unwrapped
    return _with_tabs if b"\t" not in head and _SPACED.search(head) else None


def _joined(block: bytes) -> bytes:
    """The next block may go on with the same object, so a line is ended only where the next one starts."""
    return _BREAK_IN_OBJECT.sub(b"", b"\n" + block)


def _unwrapped(block: bytes) -> bytes:
    lines = []
    for line in block.splitlines():
        try:
            wrapper = msgspec.json.decode(line, type=_Wrapper)
        except (ValueError, RecursionError):
            continue
        text = wrapper.line or wrapper.message or wrapper.text_payload
        # Docker cuts a long line into pieces, of which only the last ends in a newline.
        lines.append(wrapper.log or text.rstrip("\n") + "\n")
    return "".join(lines).encode(errors="replace")


def _with_tabs(block: bytes) -> bytes:
    return _SPACED.sub(rb"\t\1\t\2\t\3\t\4\t", block)
