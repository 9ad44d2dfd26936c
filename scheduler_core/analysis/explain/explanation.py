"""The answer about one workload or pod."""

from msgspec import Struct

from scheduler_core.text.document import Block, Caution, Document, Items, Section, Text, Tone
from scheduler_core.text.links import queue_link

State = tuple[str, Tone]

PENDING: State = ("Pending", "warn")

FROM_A_RECORD = "What happened is recorded. The reasons come from deciding again on the recorded state."


class Answer(Struct):
    """The part of an explanation that depends on where the workload stands."""

    state: State
    clause: str  # Follows the workload's name.
    notes: list[str] = []
    sections: list[Section] = []
    message: str = ""  # Kueue's.


class Explanation(Struct):
    workload: str
    name: str
    cluster_queue: str
    cycle: int | None  # The cycle that was asked about. None for the end of the replay.
    state: str
    tone: Tone
    lead: str  # The answer, in one sentence.
    notes: list[str] = []
    warnings: list[str] = []  # What makes the evidence less than certain.
    sections: list[Section] = []
    priority: int | None = None
    preempted_in: int | None = None  # The cycle of an earlier preemption, which has its own explanation.
    is_recorded: bool = False
    release: str = ""  # Of Kueue, with how it is known. Empty for a pod.

    @property
    def document(self) -> Document:
        facts = [self.workload]
        if self.cluster_queue:
            facts.append(f"ClusterQueue {queue_link(self.cluster_queue)}")
        if self.priority is not None:
            facts.append(f"priority {self.priority:,}")
        facts.append("at the end" if self.cycle is None else f"as of cycle {self.cycle:,}")
        facts += [self.release] if self.release else []
        blocks: list[Block] = list(map(Caution, self.warnings))
        if self.notes:
            blocks.append(Items(self.notes))
        if self.is_recorded and not self.warnings:
            blocks.append(Text(FROM_A_RECORD, quiet=True))
        return Document(self.lead, blocks, [], self.sections, self.name, self.state, self.tone, " · ".join(facts))
