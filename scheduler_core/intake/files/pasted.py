"""Finding the YAML and JSON in text that was copied from a terminal, a script or an issue.

The text is cut at Markdown's code blocks, then at diffs and heredocs, then at shell prompts and
paragraphs of prose. Only lines that start in the first column count as any of the latter, because an
object may hold a script or a README in one of its strings.
"""

import re
from collections.abc import Iterator
from itertools import islice

from scheduler_core.intake import limits
from scheduler_core.intake.files import markdown
from scheduler_core.intake.files.piece import Piece
from scheduler_core.intake.files.recognising import is_diff, may_hold_objects

_DIFF = re.compile(
    rb"\n(?:diff -|--- \S[^\n]*+\n\+\+\+ |@@ -[0-9])[^\n]*+(?:\n(?!---\n)(?:[-+ @\\]|diff |index |new file )[^\n]*+)*+"
)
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
_OPENING = re.compile(rb"""\n(?:[ \t]*(?:- )?["']?[a-z_.][\w./-]*["']?[ \t]*:\s|[ \t]*[{\[]\s*["{\[\]}\w]|---|%YAML)""")
# A selection that starts at the first letter leaves out the indentation of its first line only.
_INDENTED_REST = re.compile(
    rb"(\n(?:- )?(?:apiVersion|kind): *+[\w\"'][^\n]*+|\A\n++(?:---|metadata:))"
    rb"((?:\n\t*+ ++[^\n]*+|\n\t[^\n]*+|\n(?=\n))++)"
)
_KEY_INDENT = re.compile(rb"\n++([ \t]++)\w++:")
_HEADER_INDENT = re.compile(rb"\n([ \t]++)(?:apiVersion|kind):")
_UNQUOTED = re.compile(rb"\n[^>\n]")
_QUOTATION = re.compile(rb"\n>[^\n]*+(?:\n>[^\n]*+)*+")
_QUOTE_MARKS = re.compile(rb"\n(?:> ?)+")
_COLOUR = re.compile(rb"\x1b\[[0-9;]*[mK]")
_ODD_SPACES = {"\N{ZERO WIDTH NO-BREAK SPACE}": b"", "\N{ZERO WIDTH SPACE}": b"", "\N{NO-BREAK SPACE}": b" "}
# Pages and mail indent with no-break spaces, which are not UTF-8 once they are saved as Windows-1252.
_UNREADABLE = "\N{REPLACEMENT CHARACTER}".encode()
_GARBLED_INDENT = re.compile(rb"(?:\A|\n)[ -]*+%b(?:[ -]|%b)*+|:(?:%b)++" % ((_UNREADABLE,) * 3))
_NAMESPACE = re.compile(rb"""\s(?:-n|--namespace)[= ]*["']?([a-z0-9][a-z0-9-]*)""")
_MOST_COMPLAINTS = 1000
_LARGEST_SELECTION = 1 << 22


def plain(data: bytes) -> bytes:
    """With plain newlines and spaces, and no colours."""
    if not data.isascii():
        for odd, usual in _ODD_SPACES.items():
            data = data.replace(odd.encode(), usual)
        if _UNREADABLE in data:
            data = _GARBLED_INDENT.sub(lambda gap: gap[0].replace(_UNREADABLE, b" "), data)
    if b"\r" in data:
        data = data.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return _COLOUR.sub(b"", data) if b"\x1b" in data else data


def tidied(data: bytes) -> bytes:
    """Plain, unquoted, and with a newline at each end."""
    data = b"\n%b\n" % plain(data).rstrip(b"\0\x1a")
    return _QUOTATION.sub(_unquoted, data) if _UNQUOTED.search(data) else _QUOTE_MARKS.sub(b"\n", data)


def _unquoted(quotation: re.Match[bytes]) -> bytes:
    """Lines after `>` are Markdown's quoting if they hold an object, and otherwise a shell's prompts."""
    plain = _QUOTE_MARKS.sub(b"\n", quotation[0])
    return plain if may_hold_objects(plain) else quotation[0]


def pieces(text: bytes, name: str) -> Iterator[Piece]:
    """The stretches of tidied text between its fences, heredoc markers, prompts and prose, and each of its diffs."""
    whole = Piece(text, 0)
    blocks = markdown.split(whole, name) if markdown.is_markdown(text) else [whole]
    for block in (part for each in blocks for part in _around_diffs(each)):
        if is_diff(block):
            yield block
            continue
        for part in _between_heredocs(block.dedented()):
            for output in _between_prompts(part.dedented()):
                yield from (each.dedented() for each in _between_prose(output.dedented()))


def without_complaints(piece: Piece) -> tuple[Piece, list[str]]:
    """Blanks what kubectl wrote to standard error, and returns the errors among it."""
    lines = [each[0] for each in islice(_COMPLAINT.finditer(piece.text), _MOST_COMPLAINTS)]
    errors = [line.strip().decode() for line in lines if line.lower().startswith(b"\nerror")]
    return piece._replace(text=_COMPLAINT.sub(b"\n", piece.text)) if lines else piece, errors


def split_title(piece: Piece) -> tuple[bytes, Piece]:
    """What comes before the first line that can open a document, and the rest."""
    opening = _OPENING.search(piece.text)
    start = opening.start() if opening else 0
    rest = piece.part(start, len(piece.text), piece.line_after(start) - 1).dedented()
    if len(rest.text) <= _LARGEST_SELECTION:
        rest = rest._replace(text=_INDENTED_REST.sub(_realigned, rest.text))
    return piece.text[:start], rest


def _realigned(selection: re.Match[bytes]) -> bytes:
    first, rest = selection.groups()
    if not first.endswith(b"metadata:"):
        header = _KEY_INDENT.match(rest)
    else:  # Its own fields are indented anyway, so only the header shows how far the object is.
        header = None if b"\nkind:" in selection.string else _HEADER_INDENT.search(rest)
    if header is None or (header.start() and re.search(rb"\n(?!%b|\n)" % header[1], rest.rstrip())):
        return selection[0]
    lost = header[1][2:] if first.startswith(b"\n- ") else header[1]
    return bytes(first + rest.replace(b"\n" + lost, b"\n"))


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


def _around_diffs(whole: Piece) -> Iterator[Piece]:
    diffs = list(islice(_DIFF.finditer(whole.text), limits.MAX_PIECES)) if b"\n@@ -" in whole.text else []
    if is_diff(whole) or not diffs:
        yield whole
        return
    for part, diff in zip(whole.without(each.span() for each in diffs), [*diffs, None], strict=True):
        yield part
        if diff:
            yield Piece(diff[0] + b"\n", part.line + part.text.count(b"\n") - 1, language="diff")


def _between_heredocs(whole: Piece) -> Iterator[Piece]:
    text = whole.text
    start, line = 0, whole.line
    for marker in _HEREDOC.finditer(text) if b"<<" in text else ():
        if marker.start() < start or (marker[1] and may_hold_objects(text, start, marker.start())):
            continue
        if not marker[1] and re.match(rb"(?:- )?[\w.-]+: |\{", marker[2]):
            continue
        closing = re.compile(rb"\n(?:> |heredoc> )?[ \t]*%b[ \t]*(?=\n)" % marker[3]).search(text, marker.end())
        end, after = closing.span() if closing else (len(text) - 1, len(text) - 1)
        yield whole.part(start, marker.start(), line)
        line += text.count(b"\n", start, marker.end())
        body = re.sub(rb"\n(?:(?:pipe )?heredoc)?> ?", b"\n", text[marker.end() : end + 1])
        namespace = _NAMESPACE.search(marker[2])
        yield Piece(body, line, namespace[1].decode() if namespace else "", whole.language)
        line += text.count(b"\n", marker.end(), after)
        start = after
    yield whole.part(start, len(text), line)


def _between_prose(whole: Piece) -> Iterator[Piece]:
    paragraphs = _PROSE.finditer(whole.text) if may_hold_objects(whole.text) else ()
    return whole.without(each.span() for each in paragraphs)


def _between_prompts(whole: Piece) -> Iterator[Piece]:
    return whole.without(prompt.span() for prompt in _PROMPT.finditer(whole.text))
