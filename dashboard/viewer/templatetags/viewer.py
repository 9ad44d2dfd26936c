"""Tags and filters that every page may use."""

from datetime import datetime, timedelta

from django import template
from django.templatetags.static import static
from django.utils import timezone
from django.utils.html import format_html, format_html_join
from django.utils.safestring import mark_safe
from django.utils.timesince import timesince

from scheduler_core.analysis.live import telling
from scheduler_core.text import outcomes, wording

register = template.Library()


@register.simple_tag
def icon(name: str) -> str:
    return format_html('<svg class="icon" aria-hidden="true"><use href="{}#{}"/></svg>', static("icons.svg"), name)


@register.filter
def thousands(count: int) -> str:
    return f"{count:,}"


@register.filter
def breakable(text: str) -> str:
    """Lets a long list wrap after its commas."""
    return format_html_join(mark_safe(",<wbr>"), "{}", ((part,) for part in text.split(",")))


@register.filter
def ago(moment: datetime) -> str:
    return "just now" if timezone.now() - moment < timedelta(minutes=1) else f"{timesince(moment, depth=1)} ago"


@register.filter
def clock(seconds: float) -> str:
    return telling.clock(seconds)


@register.filter
def duration(seconds: float) -> str:
    return wording.duration(max(seconds, 0) // 1)


@register.filter
def eviction(reason: str, preemptor: str) -> str:
    return outcomes.eviction(reason, preemptor)
