"""Following each workload through the facts.

Sources repeat themselves, so a fact counts only if it changes where a workload stands.
That is what makes one eviction of the several lines that tell of it: a workload can be
evicted once for each time that it gets quota.
"""

from collections import Counter
from dataclasses import dataclass

from scheduler_core.analysis.recorded.reconstruct.facts import GUESSED, HOLDING, RECLAIMED, Fact
from scheduler_core.analysis.recorded.reconstruct.sizes import Sizes
from scheduler_core.trace.frames import Change, Phase
from scheduler_core.trace.history import Grant

HOLDS = ("reserved", "running", "evicting")
GONE = ("finished", "deleted")
# A workload's status says `pending` until its admission is written, for up to this long.
_WRITE_SECONDS = 5.0
_REPEAT_SECONDS = 0.05  # One source that tells of two reservations this close means the same one.


@dataclass(slots=True)
class Lifecycle:
    key: str
    created: float
    phase: Phase = "waiting"
    since: float = 0  # The time of its latest change of phase.
    cluster_queue: str = ""
    message: str = ""
    # Of its latest reservation.
    grants: tuple[Grant, ...] = ()
    reserved_at: float = 0
    reserved_by: str = ""  # The source that told of it.
    guessed_place: bool = False  # No source tells its flavors or its nodes.
    guessed_time: bool = False
    # Of an eviction that no reservation has followed.
    eviction: str = ""
    evicted_at: float = 0
    cause: str = ""
    by: str = ""


class Lifecycles:
    def __init__(self, sizes: Sizes) -> None:
        self.all: dict[str, Lifecycle] = {}
        self.evicting: dict[str, Lifecycle] = {}
        self.evictions: Counter[str] = Counter()
        self._sizes = sizes
        self._changes: list[Change] = []

    def take_changes(self) -> list[Change]:
        changes, self._changes = self._changes, []
        return changes

    def hear(self, fact: Fact) -> None:
        at, source, seen = fact
        life = self.all.get(seen.workload)
        if seen.state in GONE:
            self._end(seen.workload, at, "finished" if seen.state == "finished" else "deleted")
            return
        if life is not None and life.phase in GONE:
            if seen.state != "created" or (life.phase == "finished" and at - life.since < _WRITE_SECONDS):
                return
            del self.all[seen.workload]  # Another workload has taken its name.
        life = self.meet(seen.workload, at, seen.cluster_queue)
        if seen.state in HOLDING:
            self._hear_holding(life, fact)
        elif seen.state == "evicted":
            self.evict(life, at, seen.reason, seen.by, seen.cause, seen.message)
        elif seen.state == "deactivated":
            self.evict(life, at, "Deactivated")
            self.release(life, at)
        elif seen.reason == "AdmissionFailed" and life.phase in HOLDS:
            self._move(life, at, "waiting", "Requeued")
        elif seen.state == "pending":
            is_sure = source != "events" and (seen.was or at - life.reserved_at > _WRITE_SECONDS)
            if source == "events":
                self._release_peers([life], at)
            if is_sure or life.phase == "evicting":
                self.release(life, at)
            if life.phase == "waiting" and seen.message and seen.message != life.message:
                life.message = seen.message
                self._tell(life, "Inadmissible" if seen.reason == "Inadmissible" else "Pending", message=seen.message)

    def meet(self, key: str, at: float, cluster_queue: str = "") -> Lifecycle:
        """Its life, which begins now if it had none."""
        life = self.all.get(key)
        # A head that ends while the scheduler holds it is still logged.
        if life is None or (life.phase in GONE and at - life.since > _WRITE_SECONDS):
            queue = cluster_queue or self._sizes.queue_of(key)
            life = self.all[key] = Lifecycle(key, at, since=at, cluster_queue=queue)
            self._tell(life, "Submitted")
        if cluster_queue and life.phase == "waiting":
            life.cluster_queue = cluster_queue
        return life

    def reserve(self, life: Lifecycle, at: float, queue: str, grants: tuple[Grant, ...] | None, admitted: bool) -> None:
        if life.phase in GONE:
            return
        if life.phase == "evicting":
            self.release(life, at)
        life.cluster_queue = queue or life.cluster_queue
        life.guessed_place = life.guessed_time = False
        if grants is None:
            grants, life.guessed_place = self._sizes.grants_of(life.key, life.cluster_queue, at)
        life.grants, life.reserved_at = grants, at
        life.eviction = life.cause = life.by = life.message = ""
        life.phase, life.since = "running" if admitted else "reserved", at
        self._changes.append(self.standing(life, ""))

    def resize(self, life: Lifecycle, grants: tuple[Grant, ...] | None) -> None:
        if life.phase in HOLDS and grants and grants != life.grants:
            life.grants = grants
            self._changes.append(self.standing(life, "Initial"))  # That reason says that it is no new reservation.

    def evict(self, life: Lifecycle, at: float, reason: str, by: str = "", cause: str = "", message: str = "") -> None:
        if life.phase not in ("reserved", "running"):
            return
        life.eviction, life.evicted_at, life.cause, life.by = reason or "Evicted", at, cause, by
        life.phase, life.since = "evicting", at
        self.evicting[life.key] = life
        self.evictions[life.key] += 1
        self._tell(life, life.eviction, by, cause or message)

    def release(self, life: Lifecycle, at: float) -> None:
        self.evict(life, at, "")
        if life.phase == "evicting":
            self._move(life, at, "waiting", "Deactivated" if life.eviction == "Deactivated" else "Requeued")

    def victims_of(self, preemptor: str) -> list[Lifecycle]:
        """Those that still hold their quota."""
        return [life for life in self.evicting.values() if life.by == preemptor]

    def standing(self, life: Lifecycle, reason: str) -> Change:
        pod_sets = self._sizes.pod_sets(life.grants) if life.phase in HOLDS else None
        message = life.eviction if life.phase == "evicting" else life.message
        return Change(life.key, life.phase, reason, life.cluster_queue, pod_sets, "", message)

    def is_new_reservation(self, fact: Fact) -> bool:
        at, source, seen = fact
        life = self.all.get(seen.workload)
        if seen.state not in HOLDING or seen.reason == RECLAIMED:
            return False
        if life is None or life.phase not in HOLDS:
            return life is None or life.phase == "waiting"
        # A log or a watch would have shown the release. A late admission may even overwrite an eviction there.
        apart = _REPEAT_SECONDS if source == life.reserved_by else _WRITE_SECONDS
        return source not in ("log", "watch") and seen.was == "pending" and at - life.reserved_at > apart

    def make_way(self, fact: Fact) -> None:
        """Free the quota that a new reservation shows to be free. Events do not tell of that."""
        at, source, seen = fact
        life = self.meet(seen.workload, at, seen.cluster_queue)
        life.reserved_by = source
        if source == "events":
            self._release_peers([life, *self.victims_of(life.key)], at)
        self.release(life, at)

    def _release_peers(self, freed: list[Lifecycle], at: float) -> None:
        """Victims take about equally long to stop, so those evicted no later than these are gone too."""
        latest = max((life.evicted_at for life in freed if life.phase == "evicting"), default=None)
        for life in list(self.evicting.values()) if latest is not None else ():
            if life.evicted_at <= (latest or 0):
                self.release(life, at)

    def _hear_holding(self, life: Lifecycle, fact: Fact) -> None:
        at, _, seen = fact
        if self.is_new_reservation(fact):
            self.make_way(fact)
            self.reserve(life, at, seen.cluster_queue, seen.pod_sets, seen.state == "admitted")
            life.guessed_time = seen.reason == GUESSED
        elif seen.reason == RECLAIMED:
            self.resize(life, seen.pod_sets)
        elif life.phase == "reserved" and seen.state == "admitted":
            self._move(life, at, "running")

    def _end(self, key: str, at: float, phase: Phase) -> None:
        life = self.all.get(key)
        if life is None:
            self.all[key] = Lifecycle(key, at, phase, since=at)
        elif life.phase not in GONE:
            self._move(life, at, phase)

    def _move(self, life: Lifecycle, at: float, phase: Phase, reason: str = "") -> None:
        life.phase, life.since = phase, at
        self.evicting.pop(life.key, None)
        self._tell(life, reason)

    def _tell(self, life: Lifecycle, reason: str, by: str = "", message: str = "") -> None:
        self._changes.append(Change(life.key, life.phase, reason, life.cluster_queue, None, by, message))
