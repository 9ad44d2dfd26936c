"""Cutting Markdown at its code blocks.

markdown-it-py says where the blocks are. Their text is then taken as it was typed, because CommonMark would strip a
fence's own indentation from a manifest that does not share it. What lies between the blocks is kept too, since people
leave manifests unfenced.
"""

import re
from collections.abc import Iterator

from scheduler_core.intake import limits
from scheduler_core.intake.files.piece import Piece, without_strings
from scheduler_core.intake.problems import too_much

_OPENS_AS_DUMP = re.compile(rb"(?:\s|#[^\n]*+|---)*+(?:apiVersion:|kind:|items:|\{)")
# CommonMark has no fence at the end of a line, but people type them there.
_LATE_FENCE = re.compile(r"([^`]*[^`\s>][ \t]*)(`{3,}\w*)\s*")
_ONE_LINE_BLOCK = re.compile(r"\s*```\w*\s*([^`]+)```\s*")
_FAR_FENCE = re.compile(r"(?: {4}|\t)\s*(?:```|~~~)")  # CommonMark would take it for more of the paragraph above.
_LIST_MARKER = re.compile(r"\s*(?:[-*+]|[0-9]+[.)])\s+")
_FIRST_LINE = re.compile(r"(?:(?:ya?ml|json)\s*)?((?:- )?[\w.-]+:(?: .*)?|[{\[].*|---)|(?:\w+ )??(.*<<.*)")


def is_markdown(text: bytes) -> bool:
    if b"```" not in text and b"~~~" not in text:
        return False
    # In a dump, an indented fence is part of some string.
    return b"\n```" in text or b"\n~~~" in text or text.rstrip().endswith(b"```") or not _OPENS_AS_DUMP.match(text)


def split(whole: Piece, name: str) -> Iterator[Piece]:
    """Each code block, and each stretch between them."""
    from markdown_it import MarkdownIt

    if len(whole.text) > limits.MAX_MARKDOWN_BYTES:
        raise too_much(name, "the size of a text with Markdown code blocks", limits.MAX_MARKDOWN_BYTES, "bytes")
    if whole.text.count(b"\n```") > 2 * limits.MAX_PIECES:
        raise too_much(name, "the number of code blocks and commands", limits.MAX_PIECES)
    lines = whole.text.decode().split("\n")
    outline = without_strings(whole.text).decode().split("\n")
    before_fence: dict[int, str] = {}
    for number, line in enumerate(outline):
        if "```" not in line and "~~~" not in line:
            continue
        if _FAR_FENCE.match(line):
            outline[number] = line.lstrip()
        if block := _ONE_LINE_BLOCK.fullmatch(line):
            lines[number], outline[number] = block[1], ""
        elif (late := _LATE_FENCE.fullmatch(line)) and not _LIST_MARKER.fullmatch(late[1]):
            before_fence[number], outline[number] = late.groups()
    parser = MarkdownIt("zero").enable(["fence", "list", "blockquote"]).disable(["inline", "text_join"])

    def piece(first: int, content: list[str], language: str | None = None) -> Piece:
        return Piece("\n".join(["", *content, ""]).encode(), whole.line + first - 1, language=language)

    done = 1
    for token in parser.parse("\n".join(outline)):
        if token.type != "fence" or token.map is None:
            continue
        opening, end = token.map
        closing = opening + 1 + token.content.count("\n")
        yield piece(done, [*lines[done:opening], before_fence.get(opening, "")])
        is_quoted = ">" in outline[opening].partition(token.markup)[0]
        content = token.content.split("\n")[:-1] if is_quoted else lines[opening + 1 : closing]
        content.append(before_fence.get(closing, "") if closing < end else "")
        if first := _FIRST_LINE.fullmatch(token.info.strip()):
            yield piece(opening, [first[1] or first[2], *content], "")
        else:
            yield piece(opening + 1, content, token.info.strip().lower().partition(" ")[0])
        done = end
    yield piece(done, lines[done:])
