"""The likeliest reason why the engine does not make a recorded decision."""

from scheduler_core.analysis.recorded.reconstruct.deciding import Decider
from scheduler_core.analysis.recorded.reconstruct.lifecycles import HOLDS, Lifecycle
from scheduler_core.analysis.recorded.reconstruct.past import Past, Turn
from scheduler_core.text.wording import listed
from scheduler_core.trace.frames import Entry

BLIND_START = (
    "The dump's last change is older than the log's first cycle, and nothing tells what Kueue did in between. "
    "A dump that is taken after the log begins leaves no such gap."
)


def other_tree(decider: Decider, turn: Turn) -> str:
    """A sentence, if the log shows that the scheduler saw another cohort tree than the dump has."""
    for head in sorted(turn.heads, key=lambda head: not head.path):
        path = decider.paths.get(head.cluster_queue)
        if path is None or turn.logged is None or head.outcome == "rejected":
            continue
        logged = head.path or tuple(dict.fromkeys(filter(None, (head.root, head.cohort, head.cluster_queue))))
        expected = path if head.path else tuple(dict.fromkeys((*path[:-1][:1], *path[-2:])))
        if logged != expected:
            seen = f"Kueue had {head.cluster_queue} at /{'/'.join(logged)}, and the dump has it at /{'/'.join(path)}."
            if logged == path[-2:]:
                return f"{seen} It scheduled before it had loaded its Cohorts, as a new leader can."
            return f"{seen} The cohort tree was changed between this cycle and the dump."
    return ""


def missing_knowledge(
    past: Past, decider: Decider, lives: dict[str, Lifecycle], heads: list[Entry], disputed: set[str], at: float
) -> str:
    queues = decider.neighbours(head.cluster_queue for head in heads)
    holders = [key for key, life in lives.items() if life.phase in HOLDS and life.cluster_queue in queues]
    involved = [*holders, *(head.workload for head in heads)]
    known = past.sources.workloads
    if past.sources.has_blind_start:
        return BLIND_START
    if any(gap.first <= at <= gap.last for gap in past.sources.history.gaps):
        return "The recorder may have missed changes at that time, so the state that Kueue had is not known."
    suspects = {
        "Nothing tells the size of {}, which the dump lacks.": [
            key for key in involved if key not in decider.workloads
        ],
        "The dump lacks {}, so its priority and selectors may be wrong.": sorted(disputed - known.keys()),
        "Where {} ran was overwritten, and is guessed.": [key for key in holders if lives[key].guessed_place],
        "When {} was admitted was overwritten, and victims are ordered by that.": [
            key for key in sorted(disputed) if key in lives and lives[key].guessed_time
        ],
        "The dump has only the last version of {}, which was edited at some time.": [
            name
            for name in sorted(queues)
            if decider.queues[name].metadata.generation > 1 and "ClusterQueue" not in past.revisions.kinds
        ],
    }
    for sentence, names in suspects.items():
        if names:
            return sentence.format(listed(names))
    if not past.sources.history.cycles:
        return "Only a log tells which other heads the cycle had, and when quota was freed."
    return (
        "Nothing in the input explains it. A quota, a priority, a node or the configuration may have been "
        "other than in the dump, or the engine may be wrong."
    )
