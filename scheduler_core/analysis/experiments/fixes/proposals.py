"""A change to a cluster, and a candidate: one change at every size from small to large."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import IntEnum

import msgspec
from msgspec.structs import replace

from scheduler_core.analysis.experiments.edits import Edit, Finish, Replace, SetScenario
from scheduler_core.objects import Object
from scheduler_core.text.wording import listed

Steps = tuple[int, ...]

RESTART = "It takes a restart of Kueue, and holds for every queue."


class Harm(IntEnum):
    """How much a change asks of the operator and of other users."""

    NONE = 0  # Waiting for other workloads to finish.
    LOCAL = 1  # One field of one queue or workload.
    WIDE = 2  # Kueue's configuration, a preemption policy, or quota taken from another team.
    COSTLY = 3  # More quota in total, or several changes at once.
    HARDWARE = 4  # Quota for which the cluster has no nodes.
    DRASTIC = 5  # Preemption is turned off, or hardware is bought for all who wait.
    LAST_RESORT = 6  # The workload is given up.


@dataclass(frozen=True)
class Proposal:
    """Edits that belong together. Once a replay has proven it, it is written up as a `Fix`."""

    edits: tuple[Edit, ...] = ()
    clauses: tuple[str, ...] = ()  # Imperatives, with no full stop.
    size: float = 0  # Among proposals of equal harm, the smaller comes first.
    caveat: str = ""  # A cost that no replay shows.
    harm: Harm = Harm.NONE  # If this size of it asks more than its candidate does.

    @property
    def id(self) -> str:
        """It follows from the edits, so that the sentence can be reworded."""
        edits = [replace(edit, label="") if hasattr(edit, "label") else edit for edit in self.edits]
        return hashlib.sha256(msgspec.json.encode(edits, order="deterministic")).hexdigest()[:12]

    @property
    def summary(self) -> str:
        first, *rest = self.clauses
        return listed([first, *(clause[0].lower() + clause[1:] for clause in rest)]) + "."

    @property
    def only_waits(self) -> bool:
        """Whether it changes nothing, and waits for other workloads to finish."""
        return all(isinstance(edit, Finish) for edit in self.edits)

    def then(self, other: "Proposal") -> "Proposal":
        caveat = f"{self.caveat} {other.caveat}".strip()
        return Proposal(self.edits + other.edits, self.clauses + other.clauses, other.size, caveat, other.harm)


def replacing(clause: str, *objects: Object, caveat: str = "") -> Proposal:
    return Proposal((Replace(objects, clause),), (clause,), caveat=caveat)


def supposing(clause: str, **fields: object) -> Proposal:
    """With other values in the Scenario, which are named as in its document."""
    return Proposal((SetScenario(fields, clause),), (clause,))


@dataclass(frozen=True)
class Candidate:
    """`propose` turns numbers of steps into a proposal. The prover tries `starts` in order until one
    meets the goal, and then turns each number down as far as that holds. A switch has no numbers.
    """

    family: str  # Only the best fix of a family is listed.
    harm: Harm
    propose: Callable[[Steps], Proposal]
    starts: tuple[Steps, ...] = ((),)
    first: Proposal = field(default_factory=Proposal)  # A change without which it could not help.
    note: str = ""  # What the user should hear, whether or not it is proven.

    def proposal(self, steps: Steps = ()) -> Proposal:
        return self.first.then(self.propose(steps))


def switch(family: str, harm: Harm, proposal: Proposal) -> Candidate:
    return Candidate(family, harm, lambda _: proposal)
