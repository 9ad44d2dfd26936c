"""Why something of a cluster is not being recorded. These words are stored, by kind."""

from collections.abc import Mapping

from scheduler_core.text.wording import listed

STARTING = "starting"  # In place of a problem, until a watch has caught up.
# These stand where a kind does.
API, STORE = "API server", "store"

_OF_THE_WHOLE = {
    "unreachable": "The cluster cannot be reached",
    "unauthorized": "The cluster does not accept the recorder's credentials",
    "full": "The disk is full, so nothing new is stored",
    "unavailable": "The database cannot store anything",
    "no-kueue": "The cluster does not serve Kueue's Workloads yet",
}
_OF_KINDS = {
    "forbidden": "The recorder may not list and watch {}, as the role in deploy/cluster-role.yaml would let it",
    "failed": "The cluster fails to serve {}",
}


def in_words(problems: Mapping[str, str]) -> dict[str, str]:
    """A sentence without its full stop for each sort of problem."""
    kinds: dict[str, list[str]] = {}
    for kind, problem in sorted(problems.items()):
        if problem != STARTING:
            kinds.setdefault(problem, []).append("its list of APIs" if kind == API else kind)
    return {each: _OF_THE_WHOLE.get(each) or _OF_KINDS[each].format(listed(kinds[each], 6)) for each in kinds}
