"""Turns the marked stretches of a document's text into links."""

from django import template
from django.urls import reverse
from django.utils.html import format_html, format_html_join

from replay.models import Replay
from scheduler_core.text.links import TextRun, pieces

register = template.Library()

_TABS = {"cycle": "why", "inspect": "cycle"}


@register.simple_tag(takes_context=True)
def linked(context: template.Context, text: str) -> str:
    """The links lead into the context's `replay`. Without one, they are plain text."""
    replay = context.get("replay")
    return format_html_join("", "{}", ((_as_html(piece, replay),) for piece in pieces(text)))


def _as_html(piece: TextRun, replay: Replay | None) -> str:
    if not replay:
        return piece.text
    if piece.kind in _TABS and piece.target.isascii() and piece.target.isdigit():
        address = reverse("cycle", args=[replay.id, piece.target])
        return format_html(
            '<a href="{}" data-cycle="{}" data-tab="{}">{}</a>', address, piece.target, _TABS[piece.kind], piece.text
        )
    if piece.kind in ("", *_TABS):
        return piece.text
    return format_html(
        '<button type="button" class="link" data-select="{0}:{1}" title="{1}">{2}</button>', *piece[1:], piece.text
    )
