"""Users' text stays text in every medium, and commands stay as they are."""

import html
import json
import re

import pytest
from django.template.loader import render_to_string
from markdown_it import MarkdownIt

from scheduler_core.text import markdown, terminal
from scheduler_core.text.document import (
    Block,
    Caution,
    Command,
    Counts,
    Document,
    Heading,
    Items,
    Quote,
    Section,
    Table,
    Text,
    WorkloadList,
    WorkloadRow,
)
from scheduler_core.text.links import link

NAMES = [
    "[bold red]x[/]",
    "[/oops]",
    ":smile:",
    "<img src=x onerror=y>",
    "![a](b) *c* _d_ ~~e~~",
    "a|b",
    "``` x `",
    "- 1. # x",
    "2. &amp; \\",
]
PATCH = "kubectl patch clusterqueue/research --type=merge -p '" + '{"spec": {"cohort": "a"}} ' * 6 + "'"


def everywhere(name):
    blocks = [
        Text(name),
        Text(link("workload", name, name)),
        Caution(name),
        Heading(name),
        Items([name]),
        Quote(name),
        Command(name),
        Table([name], [[name]], marked=[0]),
        Counts({name: 1}),
        WorkloadList([WorkloadRow("key", name, name, message=name)]),
    ]
    assert {type(block) for block in blocks} == set(Block.__subclasses__())
    return Document(f"It is {name}", sections=[Section(name, blocks)], title=name, subtitle=name)


PLACES = 17  # How often `everywhere` shows the name.


def text_of(markup):
    return html.unescape(re.sub(r"<[^>]*>", "", markup))


@pytest.mark.parametrize("name", NAMES)
def test_a_name_is_shown_as_it_is_in_every_block_and_medium(name):
    document = everywhere(name)
    from_markdown = MarkdownIt("gfm-like", {"linkify": False}).render(markdown.render(document))
    page = render_to_string("document/document.html", {"document": document})

    assert terminal.render(document).count(name) == PLACES
    assert text_of(from_markdown).count(name) == PLACES
    assert text_of(page).count(name) == PLACES
    assert json.dumps(document.as_data()).count(json.dumps(name)[1:-1]) == PLACES
    assert "<img" not in from_markdown + page


@pytest.mark.parametrize("render", [terminal.render, markdown.render])
def test_control_characters_cannot_steer_a_terminal(render):
    shown = render(everywhere("a\x1b[2Jb\x07\x9b\u202ec\rd"))

    assert shown.replace("\n", "").isprintable()


def test_markdown_mentions_and_links_nobody():
    shown = markdown.render(Document("@team #12 https://example.com www.example.com"))

    assert not re.search(r"@team|#12|https://|www\.e", shown)


@pytest.mark.parametrize("block", [Command(PATCH), Text(f"Run this: {PATCH}"), Items([f"Run this: {PATCH}"])])
def test_a_command_is_never_wrapped_or_escaped(block):
    document = Document("", sections=[Section("Fix", [block])])

    assert PATCH in map(str.strip, terminal.render(document, width=40).splitlines())
    assert PATCH in markdown.render(document)


def test_a_here_document_keeps_its_margin():
    command = "kubectl apply -f - <<'EOF'\nkind: Cohort\nEOF"

    assert f"\n{command}" in terminal.render(Document("", sections=[Section("Fix", [Command(command)])]))


def test_a_table_fits_a_narrow_terminal_and_loses_nothing():
    document = Document("", [Table(["Who", "GPUs"], [["x" * 70, "8"]])])

    shown = terminal.render(document, width=40)

    assert max(map(len, shown.splitlines())) <= 40
    assert shown.count("x") == 70


def test_colour_adds_only_colour():
    document = everywhere("job")

    coloured = terminal.render(document, colour=True)

    assert coloured != terminal.render(document)
    assert re.sub(r"\x1b\[[\d;]*m", "", coloured).split() == terminal.render(document).split()
