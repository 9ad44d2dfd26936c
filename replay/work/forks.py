"""A fork is a replay of its own, which remembers its parent and what was changed."""

from typing import TYPE_CHECKING

from replay.models import Replay
from replay.storage import store
from replay.work import replays
from scheduler_core.analysis.experiments.edits import CannotEdit, Edit
from scheduler_core.analysis.experiments.forking import fork

if TYPE_CHECKING:
    from django.contrib.auth.models import User


def create_fork(
    parent: Replay, owner: "User | None", edits: tuple[Edit, ...], cycle: int | None = None, title: str = ""
) -> Replay:
    """From the start, or from a cycle. Raises CannotEdit, Refused, NoSuchCycle and OverQuota."""
    cluster = store.cluster(parent)
    if cluster.history is not None:
        raise CannotEdit("A recording shows what happened, and cannot be changed. Rewind it first.")
    if not edits:
        raise CannotEdit("Nothing is changed yet.")
    forked = fork(cluster, edits, None if cycle is None else store.moment(parent, cycle)[0])
    changes = [change.removesuffix(".") for change in forked.changes]
    more = f", and {len(changes) - 1} more" if len(changes) > 1 else ""
    name = f"What if: {title.removesuffix('.') or changes[0] + more}"
    return replays.create(forked.cluster, name, owner, parent, cycle, {"whatif": {"changes": changes}})


def changes_of(replay: Replay) -> list[str]:
    """A sentence for each edit, if it is a fork. An imported replay's details may hold anything."""
    section = replay.details.get("whatif") if isinstance(replay.details, dict) else None
    changes = section.get("changes") if isinstance(section, dict) else None
    return [each for each in changes if isinstance(each, str)] if isinstance(changes, list) else []
