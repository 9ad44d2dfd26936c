"""Reading the log of Kueue's controller manager: what each message means."""

import math
import re
from collections.abc import Callable, Iterator
from sys import intern
from typing import BinaryIO

import msgspec

from scheduler_core.intake.logs import grants, notes
from scheduler_core.intake.logs.cycles import Assembler, OpenCycle, OpenHead
from scheduler_core.intake.logs.lines import EVENT, ComparedShare, LogLine, Reference, Scanner, key_of
from scheduler_core.intake.logs.merging import CycleStore, LogSource
from scheduler_core.intake.schema.messages import stripped_message
from scheduler_core.trace.history import LoggedShare, Sighting, Victim

_STATES = {"pending": "pending", "quotaReserved": "reserved", "admitted": "admitted", "finished": "finished"}
_DISORDER_SECONDS = 2.0  # Time that steps back further than this begins another replica's log.
_MOST_STEPS_BACK = 20
_MAX_REPLICAS = 256
_MAX_CYCLE = 2**53
_SHARE_AS_TEXT = re.compile(r"\{parentCohort: (\S*), workload (\S+), drs: (\S+)\}")  # Up to v0.15.


class Gathered:
    """What all the logs of an upload have given so far."""

    def __init__(self) -> None:
        self.store = CycleStore()
        self.witnesses: list[LogSource] = []
        self.priorities: dict[str, int] = {}
        self.version = ""
        # With the time at which each was logged: the latest start of Kueue counts.
        self.configuration: tuple[float, str] = (0, "")
        self.gates: tuple[float, dict[str, bool]] = (0, {})


class Replica:
    """Follows the lines of one pod. A method for each message."""

    def __init__(self, found: Gathered) -> None:
        self._found = found
        self._cycles = Assembler()
        self._witnesses: dict[bool, LogSource] = {}
        self._seen: set[str] = set()
        # Victims by their preemptor's UID, until an Event on the preemptor tells whose UID that is.
        self._unclaimed: dict[str, dict[str, tuple[float, notes.Preempted]]] = {}
        self.now = 0.0

    def finish(self) -> None:
        for uid in list(self._unclaimed):
            self._claim_victims(uid, uid, None)
        for cycle in self._cycles.close(keep=0):
            self._found.store.add(cycle)

    # The process.

    def starts(self, at: float, line: LogLine) -> None:
        self._witnesses = {}
        self._found.version = line.git_version[:40]

    def configured(self, at: float, line: LogLine) -> None:
        self._found.configuration = max(self._found.configuration, (at, line.config))

    def gated(self, at: float, line: LogLine) -> None:
        if at >= self._found.gates[0]:
            self._found.gates = (at, line.feature_gates or {})

    # The scheduler. Its `replica-role` means nothing: a new leader's first cycles say `follower`.

    def obtained_heads(self, at: float, line: LogLine) -> None:
        number = _number(line)
        if number < self._cycles.latest:
            self._witnesses = {}
        self._witness(at)
        self._cycles.begin(number, at, line.head_count)
        self._close_old_cycles()

    def passed_over(self, at: float, line: LogLine) -> None:
        """A head that already holds quota is no entry."""
        cycle = self._cycle(at, line)
        if cycle.expected:
            cycle.expected -= 1

    def attempted(self, at: float, line: LogLine) -> None:
        head = self._head(at, line)
        head.began = at
        head.cohort, head.root = intern(key_of(line.parent_cohort)), intern(key_of(line.root_cohort))
        head.cycle.turn_to(head, at)

    def found_no_victims(self, at: float, line: LogLine) -> None:
        self._head(at, line).outcome = "no-candidates"

    def assumed(self, at: float, line: LogLine) -> None:
        self._head(at, line).outcome = "admitted"

    def admitted(self, at: float, line: LogLine) -> None:
        workload = intern(key_of(line.workload))
        pod_sets = grants.logged_admission(bytes(line.assignments))
        if head := self._cycles.admitted(_number(line), workload):
            head.pod_sets = pod_sets
        else:
            queue = key_of(line.cluster_queue)
            self._see(Sighting(at=at, workload=workload, state="reserved", cluster_queue=queue, pod_sets=pod_sets))

    def evaluated(self, at: float, line: LogLine) -> None:
        head = self._head(at, line)
        head.cycle.turn_to(None, at)
        head.message = intern(notes.kept(line.reason))
        if line.nominated_assignment:
            pod_sets, head.borrowing = grants.logged_nomination(bytes(line.nominated_assignment))
            head.pod_sets = head.pod_sets or pod_sets
        for victim in line.preempted or ():
            self._awaits(head, key_of(victim))

    def requeued(self, at: float, line: LogLine) -> None:
        workload = intern(key_of(line.workload))
        if self._cycles.admitted(_number(line), workload):
            self._see(Sighting(at=at, workload=workload, state="pending", was="reserved", reason="AdmissionFailed"))
            return
        head = self._head(at, line)
        head.cycle.turn_to(None, at)
        head.requeue(line.requeue_reason)
        if not head.cluster_queue and workload not in self._seen:
            self._seen.add(workload)
            queue = key_of(line.queue).rpartition("/")[2]
            self._see(Sighting(at=at, workload=workload, state="pending", local_queue=queue))

    def preempted(self, at: float, line: LogLine) -> None:
        head, victim = self._head(at, line), intern(key_of(line.target_workload))
        head.victims[victim] = Victim(workload=victim, reason=notes.word(line.reason), issued=True)
        head.path = tuple(line.preemptor_path.split("/")[1:])

    def preemption_goes_on(self, at: float, line: LogLine) -> None:
        self._awaits(self._head(at, line), key_of(line.target_workload))

    def ordered(self, at: float, line: LogLine) -> None:
        cycle = self._cycle(at, line)
        for given in line.drs_values or ():
            value = _compared_share(given) if isinstance(given, str) else given
            cycle.note_share(LoggedShare("order", value.parent_cohort, value.workload, _share(value.drs)))

    def compared(self, at: float, line: LogLine) -> None:
        cycle, queue = self._cycle(at, line), key_of(line.target_cluster_queue)
        evaluations = line.strategy_evaluations or []
        if line.target_workload:  # Up to v0.17, each candidate has a line of its own.
            target, share = key_of(line.target_workload), str(line.target_new_share)
            evaluations = [ComparedShare(target_workload=target, target_new_share=share)]
        measured = (queue, line.preemptor_new_share, line.target_old_share, *evaluations)
        if measured in cycle.measured:  # Kueue searches several times in a cycle, and logs each.
            return
        cycle.measured.add(measured)
        cycle.note_share(LoggedShare("preemptor", queue, "", _share(line.preemptor_new_share)))
        cycle.note_share(LoggedShare("target", queue, "", _share(line.target_old_share)))
        for value in evaluations:
            cycle.note_share(LoggedShare("without", queue, value.target_workload, _share(value.target_new_share)))

    # The workload controller.

    def created(self, at: float, line: LogLine) -> None:
        # A replica that starts, always as a follower, "creates" every workload that there is.
        is_new = line.status == "pending" and line.role != "follower"
        self._status(at, line, "created" if is_new else _STATES.get(line.status, ""))

    def updated(self, at: float, line: LogLine) -> None:
        if line.prev_status or key_of(line.workload) not in self._seen:
            self._status(at, line, _STATES.get(line.status, ""), _STATES.get(line.prev_status, ""))
        else:
            self._witness(at, line.role)

    def deactivated(self, at: float, line: LogLine) -> None:
        if line.status != "finished":
            self._status(at, line, "deactivated", _STATES.get(line.status, ""))

    def deleted(self, at: float, line: LogLine) -> None:
        self._status(at, line, "deleted", _STATES.get(line.status, ""))
        self._seen.discard(key_of(line.workload))

    def event(self, at: float, line: LogLine) -> None:
        if line.kind != "Workload":
            return
        workload, note = intern(key_of(line.object)), notes.kept(line.note)
        uid = line.object.uid if isinstance(line.object, Reference) else ""  # Only up to v0.17.
        if notes.says_why_pending(line.reason, line.type):
            self._claim_victims(uid, workload, self._cycles.tell_pending(workload, at, intern(note)))
        elif line.reason == "Preempted":
            cause = notes.preempted(note)
            self._cycles.tell_victim(workload, at, cause)
            if uid:
                self._unclaimed.setdefault(cause.preemptor_uid, {})[workload] = at, cause
        elif line.reason == "PreemptedWorkload":
            self._preemptor_event(at, workload, uid, note)
        elif (reason := notes.eviction_reason(line.reason)) not in ("", "Preempted"):
            self._see(Sighting(at=at, workload=workload, state="evicted", reason=reason, message=note))

    def _claim_victims(self, uid: str, preemptor: str, head: OpenHead | None) -> None:
        """These releases log Events in order, so a preemptor's `Pending` is the next after those of its victims."""
        for victim, (at, told) in self._unclaimed.pop(uid, {}).items():
            if head is not None and head.outcome == "preempting":
                head.evicts(victim, told)
            else:
                self._see(
                    Sighting(
                        at=at, workload=victim, state="evicted", reason="Preempted", cause=told.cause, by=preemptor
                    )
                )

    def _preemptor_event(self, at: float, workload: str, uid: str, note: str) -> None:
        told = notes.preempting(note)
        if told is None:
            return
        victim, queue = intern(told.victim), told.cluster_queue
        if told.priorities:
            self._found.priorities[workload], self._found.priorities[victim] = told.priorities
        if victim not in self._unclaimed.get(uid, ()) and not self._cycles.tell_preemptor(workload, at, victim):
            self._see(
                Sighting(at=at, workload=victim, state="evicted", reason="Preempted", by=workload, cluster_queue=queue)
            )

    def _cycle(self, at: float, line: LogLine) -> OpenCycle:
        return self._cycles.cycle(_number(line), at)

    def _head(self, at: float, line: LogLine) -> OpenHead:
        workload = intern(key_of(line.workload or line.preempting_workload))
        if not workload:
            raise ValueError("the line names no workload")
        head = self._cycles.head(_number(line), at, workload)
        if not head.cluster_queue:
            head.cluster_queue = intern(key_of(line.cluster_queue))
            self._witness(at)
            if head.cycle.expected is None:
                self._close_old_cycles()
        return head

    def _close_old_cycles(self) -> None:
        for cycle in self._cycles.close():
            self._found.store.add(cycle)

    def _awaits(self, head: OpenHead, victim: str) -> None:
        if victim not in head.victims:
            head.victims[victim] = Victim(workload=intern(victim))

    def _status(self, at: float, line: LogLine, state: str, was: str = "") -> None:
        workload = intern(key_of(line.workload))
        if not state or not workload:
            return
        self._seen.add(workload)
        local, queue = intern(key_of(line.queue)), intern(key_of(line.cluster_queue or line.prev_cluster_queue))
        seen = Sighting(at=at, workload=workload, state=state, was=was, local_queue=local, cluster_queue=queue)
        self._witness(at, line.role).sightings.append(seen)

    def _see(self, sighting: Sighting) -> None:
        self._witness(sighting.at).sightings.append(sighting)

    def _witness(self, at: float, role: str = "") -> LogSource:
        follower = role == "follower"
        witness = self._witnesses.get(follower)
        if witness is None:
            witness = self._witnesses[follower] = LogSource(follower, at, at)
            self._found.witnesses.append(witness)
        elif at > witness.last:
            witness.last = at
        return witness


MEANINGS: dict[str, Callable[[Replica, float, LogLine], None]] = {
    "Initializing": Replica.starts,
    "Configuration loaded": Replica.configured,
    "Successfully loaded configuration": Replica.configured,
    "Loaded feature gates": Replica.gated,
    "Obtained heads": Replica.obtained_heads,
    "Workload skipped from admission because it's already accounted in cache, and it does not need second pass": (
        Replica.passed_over
    ),
    "Attempting to schedule workload": Replica.attempted,
    "Workload requires preemption, but there are no candidate workloads allowed for preemption": (
        Replica.found_no_victims
    ),
    "Workload assumed in the cache": Replica.assumed,
    "Workload successfully admitted and assigned flavors": Replica.admitted,
    "Workload evaluated for admission": Replica.evaluated,
    "Workload re-queued": Replica.requeued,
    "Workload re-queued for second pass": Replica.requeued,
    "Preempted": Replica.preempted,
    "Preemption ongoing": Replica.preemption_goes_on,
    "Preemption already issued, waiting for observation": Replica.preemption_goes_on,
    "DominantResourceShare values used during tournament": Replica.ordered,
    "Evaluating FairSharing strategy": Replica.compared,
    "Workload create event": Replica.created,
    "Workload update event": Replica.updated,
    "Workload will not be queued because the workload is not active": Replica.deactivated,
    "Workload delete event": Replica.deleted,
    EVENT: Replica.event,
}


def read_log(stream: BinaryIO, found: Gathered) -> Scanner:
    """Add one file to what was found. The scanner has its counts of lines."""
    scanner = Scanner(MEANINGS)
    replicas: dict[bytes, Replica] = {}
    lead = 0  # Of steps forward in time over steps back.
    for name, at, line in scanner.scan(stream):
        replica = replicas.get(name)
        if replica is not None:
            lead += (at > replica.now) - (at < replica.now)
            if lead < -_MOST_STEPS_BACK:
                raise ValueError("its lines are neither oldest first nor newest first. Sort them by time.")
        if replica is None or at < replica.now - _DISORDER_SECONDS:
            if replica is not None or len(replicas) >= _MAX_REPLICAS:
                replicas.pop(name if replica else next(iter(replicas))).finish()
            replica = replicas[name] = Replica(found)
        replica.now = at
        try:
            MEANINGS[line.msg](replica, at, line)
        except (ValueError, KeyError):
            scanner.damaged += 1
    for replica in replicas.values():
        replica.finish()
    return scanner


def useful_lines(stream: BinaryIO) -> Iterator[bytes]:
    """A log of only the lines and fields that `read_log` reads, with no text but Kueue's own."""
    for _, _, line in Scanner(MEANINGS).scan(stream):
        if line.msg == EVENT and line.kind != "Workload":
            continue
        line.note = stripped_message(line.note)
        line.reason = notes.word(line.reason) or stripped_message(line.reason)
        yield msgspec.json.encode(line) + b"\n"


def _number(line: LogLine) -> int:
    number = line.scheduling_cycle or line.attempt_count
    if number is None or not 0 < number < _MAX_CYCLE:
        raise ValueError("the line has no cycle number")
    return number


def _compared_share(text: str) -> ComparedShare:
    parts = _SHARE_AS_TEXT.fullmatch(text)
    if parts is None:
        raise ValueError("the line has no share")
    return ComparedShare(parent_cohort=parts[1], workload=parts[2], drs=parts[3])


def _share(text: str | float) -> float | None:
    value = float(text)
    return value if math.isfinite(value) else None
