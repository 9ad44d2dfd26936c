"""What one workload went through, as its own status told it. Nothing here is simulated."""

from collections import Counter
from typing import Literal

from msgspec import Struct

from scheduler_core.analysis.inventory import job_name
from scheduler_core.analysis.quotas import Slot
from scheduler_core.intake.logs import notes
from scheduler_core.intake.logs.conditions import SKEW_SECONDS, missed_eviction, told_by
from scheduler_core.objects.meta import condition_is
from scheduler_core.objects.times import parse_time
from scheduler_core.objects.workloads import Workload
from scheduler_core.trace.history import Sighting

# Of a long story, these many steps are kept from its beginning and from its end.
FIRST_KEPT, LAST_KEPT = 20, 80

_Change = Literal["created", "pending", "preempts", "reserved", "admitted", "evicted", "finished", "deleted"]


_Phase = Literal["waiting", "reserved", "admitted", "evicting", "finished"]
_PHASES: dict[str, _Phase] = {
    "reserved": "reserved",
    "admitted": "admitted",
    "evicted": "evicting",
    "finished": "finished",
}


class StoryStep(Struct, omit_defaults=True, rename="camel"):
    at: float
    what: _Change | Literal["deactivated", "activated"]
    queue: str = ""  # The LocalQueue when it is created, and otherwise the ClusterQueue.
    reason: str = ""  # Of an eviction, or of its end.
    cause: str = ""  # Of a preemption.
    other: str = ""  # The UID of its preemptor, or of its victim.
    other_job: str = ""
    messages: list[str] = []  # Kueue's. Of a wait, the first and the latest.
    priority: int = 0  # When it is created.
    latest: float = 0  # Of a deletion that nothing dates: it happened between `at` and this time.


class Story(Struct, rename="camel"):
    uid: str
    workload: str
    job: str
    created: float = 0
    priority: int = 0
    is_active: bool = True
    phase: _Phase = "waiting"
    is_gone: bool = False
    known_since: float = 0  # Of the time before, only the latest change of each condition is known.
    steps: list[StoryStep] = []
    left_out: int = 0  # Steps, after the first few.
    admissions: int = 0
    evictions: int = 0
    victims: int = 0
    # Of its latest reservation.
    queue: str = ""
    admitted: float | None = None
    held: list[tuple[Slot, int]] = []

    def follow(self, before: Workload | None, after: Workload, at: float) -> list[StoryStep]:
        """Takes in a version that was seen at that time. Returns the steps that it adds."""
        self.job, self.priority = job_name(after), after.spec.priority or 0
        self.created = parse_time(after.metadata.creation_timestamp) if after.metadata.creation_timestamp else at
        earlier, told = list(told_by(before)) if before else [], list(told_by(after))
        known = {(seen.state, seen.at) for seen in earlier}
        steps = []
        self.is_active = after.spec.active
        if before and before.spec.active != after.spec.active:
            steps.append(StoryStep(at, "activated" if after.spec.active else "deactivated"))
        for seen in missed_eviction(after, earlier, told):
            steps += [] if self.phase == "evicting" else [StoryStep(seen.at, "evicted")]
            self.phase = "waiting"
        for seen in told:
            if self._is_news(seen, (seen.state, seen.at) not in known, before is None):
                steps += self._steps_of(seen, after)
                self.phase = _PHASES.get(seen.state, self.phase)
            elif seen.state == "pending":
                self._reword(seen)
        if after.status.admission is None and self.phase != "finished":
            self.phase = "waiting"
        if before is None:
            self.known_since = at if len(told) > 1 and at > self.created + SKEW_SECONDS else 0
            steps.sort(key=lambda step: step.at)
        for step in steps:
            self.add(step)
        return steps

    def _is_news(self, seen: Sighting, has_new_time: bool, is_first: bool) -> bool:
        """Times alone do not tell: Kueue's late write of an admission can undo an eviction, which it then repeats."""
        match seen.state:
            case "reserved":
                return self.phase == "waiting"
            case "admitted":
                return self.phase == "reserved"
            case "evicted" if self.phase == "waiting":  # It came and went unseen, or held nothing to lose.
                return has_new_time and (is_first or seen.reason != "Deactivated")
            case "evicted":
                return self.phase in ("reserved", "admitted") and (has_new_time or seen.at >= (self.admitted or 0))
        return has_new_time

    def _steps_of(self, seen: Sighting, workload: Workload) -> list[StoryStep]:
        match seen.state:
            case "created":
                return [StoryStep(seen.at, "created", seen.local_queue, priority=self.priority)]
            case "reserved":
                held = Counter[Slot]()
                for use in (use for grant in seen.pod_sets or () for use in grant.uses):
                    held[use.flavor, use.resource] += use.amount
                self.queue, self.admitted, self.held = seen.cluster_queue, seen.at, list(held.items())
                return [StoryStep(seen.at, "reserved", seen.cluster_queue)]
            case "admitted":
                return [StoryStep(seen.at, "admitted", seen.cluster_queue)]
            case "evicted":
                said = [seen.message] if seen.message else []
                return [StoryStep(seen.at, "evicted", "", seen.reason, seen.cause, seen.by, messages=said)]
            case "pending":
                return [StoryStep(seen.at, "pending", messages=_why_waiting(seen))]
        ending = condition_is(workload.status.conditions, "Finished", "True")
        return [StoryStep(seen.at, "finished", reason=ending.reason if ending else "")]

    def _reword(self, seen: Sighting) -> None:
        wait = next((step for step in reversed(self.steps) if step.what == "pending"), None)
        if wait and (said := _why_waiting(seen)):
            wait.messages = list(dict.fromkeys([*wait.messages[:1], *said]))

    def add(self, step: StoryStep) -> None:
        self.admissions += step.what == "reserved"
        self.evictions += step.what == "evicted"
        self.victims += step.what == "preempts"
        self.is_gone |= step.what == "deleted"
        self.steps.append(step)
        if len(self.steps) > FIRST_KEPT + LAST_KEPT:
            del self.steps[FIRST_KEPT]
            self.left_out += 1


def _why_waiting(seen: Sighting) -> list[str]:
    """A victim's wait begins with a copy of the eviction's message."""
    return [seen.message] if seen.message and not notes.preempted(seen.message).preemptor_uid else []
