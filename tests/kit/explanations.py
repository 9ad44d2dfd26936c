"""Asks for explanations, and reads them as a person would."""

from functools import cache

from replay.local.files import read_paths
from scheduler_core.analysis.experiments.fixes.search import QUICK_BUDGET
from scheduler_core.analysis.experiments.fixes.suggest import Remedies
from scheduler_core.analysis.explain import explain
from scheduler_core.analysis.explain.lookup import find
from scheduler_core.analysis.replayed import Replayed
from scheduler_core.analysis.run import run
from scheduler_core.text.document import Items, Table
from scheduler_core.text.links import plain


@cache
def replayed(path):
    return run(read_paths([str(path)]))


def ask(replay, name, cycle=None):
    if not isinstance(replay, Replayed):
        replay = run(replay)
    [key] = find(replay.cluster, replay.timeline, name)
    return explain(replay, key, cycle)


def lead(explanation):
    return plain(explanation.lead)


def notes(explanation):
    return " ".join(map(plain, explanation.notes))


def section(explanation, title):
    """Its lines. A table's rows are joined with bars."""
    [found] = [each for each in explanation.sections if each.title.startswith(title)]
    lines = []
    for block in found.blocks:
        if isinstance(block, Table):
            lines += [" | ".join(row) for row in block.rows]
        else:
            lines += block.items if isinstance(block, Items) else [block.text]
    return list(map(plain, lines))


def ways(source, name):
    """The remedies of the quick search, for a cluster or a replay."""
    return [fix.summary for fix in Remedies(getattr(source, "input", source), name, QUICK_BUDGET).every().fixes]
