"""The way in to both kinds of preemption."""

from scheduler_core.kueue.preemption.classic import classic_victims
from scheduler_core.kueue.preemption.fair import fair_victims
from scheduler_core.kueue.preemption.search import VictimSearch
from scheduler_core.kueue.queueing.heads import Victims


def find_victims(search: VictimSearch) -> Victims | None:
    """The usage is as before when this returns. Follows `getTargets`."""
    victims = fair_victims(search) if search.model.settings.fair_sharing else classic_victims(search)
    if search.note is not None and victims is not None:
        search.note.victims = {
            each.workload.key: reason for each, reason in zip(victims.holdings, victims.reasons, strict=True)
        }
    return victims
