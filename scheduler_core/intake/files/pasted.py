"""Finding the YAML and JSON in text that was copied from a terminal, a script or an issue.

The text is cut at Markdown fences, then at heredocs, then at shell prompts and paragraphs
of prose. Only lines that start in the first column count as any of these, because an object
may hold a script or a README in one of its strings. Every piece knows the line that it starts on.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

# Each pattern starts with the newline before its line, which the search finds much faster than `^`.
_FENCE = re.compile(rb"\n[ \t]*(`{3,}|~{3,})[^`\n]*(?=\n)")
_TOP_FENCE = re.compile(rb"\n(?:```|~~~)")
_HEREDOC = re.compile(rb"""\n([ \t]*)([^\s#][^\n]{0,300}?(?<!<)<<-?[ \t]*['"\\]?([A-Za-z_]\w*)['"]?[^\n]*)""")
_TOOL = rb"(?:sudo |microk8s |minikube )?(?:kubectl|k|oc|kueuectl|cat|helm|kustomize)(?:\.exe)? [^\n]*"
_SHELL = b"|".join(
    [
        rb"[$%>+]",
        rb"\[?[\w.-]{1,60}@[\w.-]{1,100}[^\n$#%]{0,200}[$#%]",  # me@box:~$
        rb"(?:ba|z)?sh-[0-9.]+[$#]|~[^\n$]{0,200}\$",
        rb"(?:PS |[A-Z]:\\)[^\n>]{0,200}>",  # PowerShell and cmd.exe
        rb"\xe2\x9d\xaf|\xe2\x9e\x9c",  # The arrows of zsh themes.
    ]
)
_FOLD = rb"</?(?:details|summary)\b[^\n]*"
# A prompt with whatever was typed, a bare command, a stray end of a heredoc, what `tail` puts between files, or the
# HTML that folds a part of an issue away.
_PROMPT = re.compile(
    rb"\n(?:(?:\([\w.-]+\) )?(?:%b)(?: [^\n]*|%b)?|%b|EOF|==> [^\n]* <==|%b)(?=\n)" % (_SHELL, _TOOL, _TOOL, _FOLD)
)
_COMPLAINT = re.compile(
    rb"\n(?:Warning: |[Ee]rror: |Error from server|No resources found|[IWE][0-9]{4} [0-9:.]{8}"
    rb"|[a-z0-9.-]{1,100}/\S{1,300} (?:created|configured|unchanged)(?=\n))[^\n]*"
)
_ELISION = re.compile(rb"\n[ \t]*+(?:\.{3,}|\[\.\.\.\]|\(\.\.\.\)|\xe2\x80\xa6|<snip>)[ \t]*(?=\n)")
_OBJECT = re.compile(
    rb"""\n[ \t-]*+(?:[{\[][^\n]*?)?["']?(?:kind|apiVersion|metadata|spec|fairSharing|waitForPodsReady)["']?[ \t]*:"""
)
_CHANGE = re.compile(
    rb"\n(?:[$%>] )?kubectl (?:-n \S+ )?(annotate|cordon|delete|drain|edit|label|patch|scale|set|taint|uncordon) "
)
_LOOP = re.compile(rb"\n(?:[$%>] )?(?:for [\w(]|while [^\n]{0,200}\bdo\b|seq [0-9]|[^\s#][^\n]{0,200}\| *xargs )")
_FROM_FILE = re.compile(rb"\n(?:[$%>] )?(?:kubectl|k|oc) [^\n]{0,200}?(?:-f|--filename)[= ]+[^\s<-][^\n]*")
# Prose counts only between documents. Cutting anywhere else would tear an object in two.
_PROSE = re.compile(
    rb"\n[ \t]*+\n(?:\*\*|(?:[0-9]+\. )?[A-Z][\w']*+(?:,? [a-z`]|,? [A-Z]\w*[a-z]|[:.!](?=\n)))[^\n]*+"
    rb"(?:\n(?!---|(?:- )?[a-z_][\w./-]*:\s|[{\[]|[ \t]+\S)[^\n]*+(?=\n)){0,50}+"
    rb"(?=\n(?:[ \t]*(?:apiVersion:|kind:|---)|\Z))"
)
_FRAGMENT = re.compile(
    rb"\n[ \t-]*+(?:resourceGroups|coveredResources|flavors|nominalQuota|borrowingLimit|lendingLimit|cohort|cohortName"
    rb"|preemption|reclaimWithinCohort|borrowWithinCohort|withinClusterQueue|flavorFungibility|queueingStrategy"
    rb"|namespaceSelector|nodeLabels|nodeTaints|podSets|containers|requests|kueue\.x-k8s\.io/[\w-]+):\s"
)
_TOP_OBJECT = re.compile(rb"\n(?:- )?(?:kind|apiVersion|items):")
_OPENING = re.compile(rb"""\n(?:[ \t]*(?:- )?["']?[a-z_.][\w./-]*["']?[ \t]*:\s|[ \t]*[{\[]\s*["{\[\]}\w]|---|%YAML)""")
_FIRST_INDENT = re.compile(rb"\n([ \t]*)[^\s#]")
_UNQUOTED = re.compile(rb"\n[^>\n]")
_QUOTATION = re.compile(rb"\n>[^\n]*+(?:\n>[^\n]*+)*+")
_QUOTE_MARKS = re.compile(rb"\n(?:> ?)+")
_COLOUR = re.compile(rb"\x1b\[[0-9;]*[mK]")
_INVISIBLE = re.compile("\N{ZERO WIDTH NO-BREAK SPACE}|\N{ZERO WIDTH SPACE}".encode())
# Pages and mail indent with no-break spaces, which are not UTF-8 once they are saved as Windows-1252.
_UNREADABLE = "\N{REPLACEMENT CHARACTER}".encode()
_GARBLED_INDENT = re.compile(rb"(?:\A|\n)[ -]*+%b(?:[ -]|%b)*+|:(?:%b)++" % ((_UNREADABLE,) * 3))
_NAMESPACE = re.compile(rb"""\s(?:-n|--namespace)[= ]*["']?([a-z0-9][a-z0-9-]*)""")
_DESCRIBED = re.compile(rb"\nName: +\S+ *\n(?:[A-Z][A-Za-z ]*:[^\n]*\n)")
_TABLE = re.compile(rb"\n(?:NAMESPACE|NAME|LAST SEEN)(?:[ \t]+[A-Z][A-Z()/%_-]*)+ *\n")
_BLOCK = 1 << 22
_MOST_COMPLAINTS = 1000


class Piece(NamedTuple):
    text: bytes  # Starts with a newline, and ends with one.
    line: int  # Of the empty line that it starts with.
    namespace: str = ""

    def part(self, start: int, end: int, line: int) -> "Piece":
        return Piece(self.text[start : end + 1], line, self.namespace)


def tidied(data: bytes) -> bytes:
    """With plain newlines and spaces, and a newline at each end."""
    if not data.isascii():
        data = _INVISIBLE.sub(b"", data).replace("\N{NO-BREAK SPACE}".encode(), b" ")
        data = _GARBLED_INDENT.sub(lambda gap: gap[0].replace(_UNREADABLE, b" "), data)
    if b"\r" in data:
        data = data.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if b"\x1b" in data:
        data = _COLOUR.sub(b"", data)
    data = b"\n%b\n" % data.rstrip(b"\0\x1a")
    return _QUOTATION.sub(_unquoted, data) if _UNQUOTED.search(data) else _QUOTE_MARKS.sub(b"\n", data)


def _unquoted(quotation: re.Match[bytes]) -> bytes:
    """Lines after `>` are Markdown's quoting if they hold an object, and otherwise a shell's prompts."""
    plain = _QUOTE_MARKS.sub(b"\n", quotation[0])
    return plain if holds_objects(plain) else quotation[0]


def pieces(text: bytes) -> Iterator[Piece]:
    """The stretches of tidied text between its fences, heredoc markers, prompts and prose."""
    for block in _between_fences(Piece(text, 0)):
        for part in _between_heredocs(_dedented(block)):
            for output in _between_prompts(_dedented(part)):
                yield from map(_dedented, _between_prose(_dedented(output)))


def without_complaints(piece: Piece) -> tuple[Piece, list[str]]:
    """Blanks what kubectl wrote to standard error, and returns the errors among it."""
    lines = [each[0] for each in islice(_COMPLAINT.finditer(piece.text), _MOST_COMPLAINTS)]
    errors = [line.strip().decode(errors="replace") for line in lines if line.lower().startswith(b"\nerror")]
    return piece._replace(text=_COMPLAINT.sub(b"\n", piece.text)) if lines else piece, errors


def without_elisions(piece: Piece) -> tuple[Piece, bool]:
    """Blanks the lines that stand for something left out. YAML's own `...` ends a document, and is not missed."""
    if not _may_elide(piece.text):
        return piece, False
    ends = (each.end() for each in _ELISION.finditer(piece.text))
    is_cut = any(piece.text[end : end + 200].lstrip()[:3] not in (b"", b"---") for end in ends)
    return piece._replace(text=_ELISION.sub(b"\n", piece.text)), is_cut


def _may_elide(text: bytes) -> bool:
    return b"..." in text or b"<snip>" in text or not text.isascii()


def without_title(piece: Piece) -> Piece:
    """From the first line that can open a document."""
    opening = _OPENING.search(piece.text)
    start = opening.start() if opening else 0
    return _dedented(piece.part(start, len(piece.text), piece.line + piece.text.count(b"\n", 0, start)))


def changes_by_command(text: bytes) -> set[str]:
    """The commands in the text that would have changed the objects, their number or their namespace."""
    if not any(tool in text for tool in (b"kubectl ", b" -f ")):
        return set()
    changes = {f"`kubectl {each[1].decode()}`" for each in _CHANGE.finditer(text)}
    commands = [each[0] for each in _FROM_FILE.finditer(text)]
    creations = [each for each in commands if b" create " in each]
    if _LOOP.search(text):
        changes.add("a shell loop")
    if len(set(creations)) < len(creations):
        changes.add("repeating `kubectl create`")
    if any(map(_NAMESPACE.search, commands)):
        changes.add("the `-n` of `kubectl -f FILE`")
    return changes


def fragment_line(piece: Piece) -> int | None:
    """Where text that holds no object has a field of one."""
    field = _FRAGMENT.search(piece.text)
    return piece.line + piece.text.count(b"\n", 0, field.start()) + 1 if field else None


def holds_objects(text: bytes) -> bool:
    return _OBJECT.search(text) is not None


def printed_for_people(text: bytes) -> str | None:
    """Which of kubectl's outputs for people this is, if any."""
    if _TOP_OBJECT.search(text):
        return None
    head = text[:_BLOCK]
    return (
        "`kubectl describe` output" if _DESCRIBED.search(head) else "a kubectl table" if _TABLE.search(head) else None
    )


def _dedented(piece: Piece) -> Piece:
    first = _FIRST_INDENT.search(piece.text)
    return piece._replace(text=piece.text.replace(b"\n" + first[1], b"\n")) if first and first[1] else piece


def _cut(whole: Piece, gaps: Iterable[tuple[int, int]]) -> Iterator[Piece]:
    start, line = 0, whole.line
    for gap_start, gap_end in gaps:
        yield whole.part(start, gap_start, line)
        line += whole.text.count(b"\n", start, gap_end)
        start = gap_end
    yield whole.part(start, len(whole.text), line)


def _between_fences(whole: Piece) -> Iterator[Piece]:
    text = whole.text
    # Fences in a Markdown list are indented, but then so is everything in them.
    fenced = (b"```" in text or b"~~~" in text) and (_TOP_FENCE.search(text) or not _TOP_OBJECT.search(text))
    return _cut(whole, _fences(text) if fenced else ())


def _fences(text: bytes) -> Iterator[tuple[int, int]]:
    opened = b""
    for fence in _FENCE.finditer(text):
        if not opened or fence[0].startswith(opened):
            yield fence.span()
            opened = b"" if opened else text[fence.start() : fence.end(1)]


def _between_heredocs(whole: Piece) -> Iterator[Piece]:
    text = whole.text
    start, line = 0, whole.line
    for marker in _HEREDOC.finditer(text) if b"<<" in text else ():
        if marker.start() < start or (marker[1] and _OBJECT.search(text, start, marker.start())):
            continue
        if not marker[1] and re.match(rb"(?:- )?[\w.-]+: |\{", marker[2]):
            continue
        closing = re.compile(rb"\n(?:> |heredoc> )?[ \t]*%b[ \t]*(?=\n)" % marker[3]).search(text, marker.end())
        end, after = closing.span() if closing else (len(text) - 1, len(text) - 1)
        yield whole.part(start, marker.start(), line)
        line += text.count(b"\n", start, marker.end())
        body = re.sub(rb"\n(?:(?:pipe )?heredoc)?> ?", b"\n", text[marker.end() : end + 1])
        namespace = _NAMESPACE.search(marker[2])
        yield Piece(body, line, namespace[1].decode() if namespace else "")
        line += text.count(b"\n", marker.end(), after)
        start = after
    yield whole.part(start, len(text), line)


def _between_prose(whole: Piece) -> Iterator[Piece]:
    paragraphs = _PROSE.finditer(whole.text) if holds_objects(whole.text) else ()
    return _cut(whole, (each.span() for each in paragraphs))


def _between_prompts(whole: Piece) -> Iterator[Piece]:
    return _cut(whole, (prompt.span() for prompt in _PROMPT.finditer(whole.text)))
