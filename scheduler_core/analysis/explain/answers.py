"""Chooses what there is to explain about a workload at a cycle, and puts the answer together.

A head is explained by deciding its cycle again. A victim, by deciding its preemptor's cycle
again, and a running workload by deciding the cycle that admitted it. A waiting workload that
was no head is left to `waiting`. The stored trace stays the truth: where the second decision
differs from it, the answer says so.
"""

from scheduler_core.analysis.explain import domains, line, quota, story, verdicts, victims
from scheduler_core.analysis.explain.blocked import blocked_by
from scheduler_core.analysis.explain.case import Case, Scene, scene_at
from scheduler_core.analysis.explain.doubted import unless_not_known
from scheduler_core.analysis.explain.explanation import PENDING, Answer, Explanation, State
from scheduler_core.analysis.explain.names import Names
from scheduler_core.analysis.explain.status import with_status
from scheduler_core.analysis.explain.waiting import as_head_that_waits, waiting
from scheduler_core.analysis.facts import LoopFacts
from scheduler_core.analysis.indexes.cycles import cycle_from
from scheduler_core.analysis.indexes.index import ALWAYS, PhaseChange
from scheduler_core.analysis.quotas import by_slot
from scheduler_core.analysis.replayed import Replayed
from scheduler_core.analysis.report import Finding
from scheduler_core.kueue.releases import followed
from scheduler_core.text.document import Items, Quote, Section
from scheduler_core.text.links import cycle_link, queue_link
from scheduler_core.text.outcomes import OUTCOMES, PHASES, eviction
from scheduler_core.text.wording import counted, duration, in_flavors, listed, sentence
from scheduler_core.trace.frames import Entry, Frame
from scheduler_core.trace.playhead import Playhead, Standing

MOST_FINDINGS = 3

NO_OBJECTS = "The input lacks the objects that this needs, so there is no evidence. Add a dump of the cluster."
CHECKS_ASSUMED = (
    "A replay cannot ask a check's controller. Checks pass as the Scenario says, "
    "and by default at once; in the real cluster it may still be waiting."
)
RUNNING: State = PHASES["running"][:2]
RESERVED: State = PHASES["reserved"][:2]
PREEMPTED: State = ("Preempted", "bad")
EVICTED: State = ("Evicted", "bad")


def explain(replay: Replayed, key: str, cycle: int | None = None) -> Explanation:
    """Without `cycle`, at the end. The workload must have a lane in the timeline."""
    return unless_not_known(replay, _Explainer(replay, key, cycle).explanation())


class _Explainer:
    def __init__(self, replay: Replayed, key: str, cycle: int | None) -> None:
        self.replay, self.key, self.asked = replay, key, cycle
        self.timeline = timeline = replay.timeline
        self.lane = timeline.lanes[key]
        self.names = Names(timeline)
        self.cycle = timeline.last_cycle if cycle is None else cycle
        # Things go on happening after the last cycle, and no cycle would show a workload that they leave waiting.
        last = self.lane.steps[-1]
        changes_later = last.cycle > self.cycle == timeline.last_cycle
        self.is_after_cycles = not self.cycle or (changes_later and (cycle is None or last.phase == "waiting"))
        if cycle is None and last.phase == "waiting" and self.lane.tries and timeline.ticks[-1].admitted:
            # A head that was turned down saw the quota from before the last cycle's admissions.
            self.is_after_cycles |= self.lane.tries[-1].outcome in ("no-fit", "no-candidates")
        self.steps = story.steps_until(timeline, self.lane, self.cycle + 1 if self.is_after_cycles else self.cycle)
        self.warnings: list[str] = []
        self.priority: int | None = None

    def explanation(self) -> Explanation:
        name, answer = self.timeline.name_of(self.key), self._answer()
        answer = with_status(self.replay, self.key, answer, is_at_end=self.asked is None)
        preemption = self._last_step("evicting")
        preempted_in = None
        if preemption is not None and preemption.by and answer.state != PREEMPTED:
            preempted_in = cycle_from(self.timeline, preemption.cycle)
            answer.notes.insert(0, f"It was preempted by {self.names(preemption.by)} in {cycle_link(preempted_in)}.")
        findings = [each for each in self.replay.findings if self.key in each.workloads]
        answer.notes += [_loop(each) for each in findings if each.kind == "preemption-loop"][:1]
        sections = [*answer.sections, story.story(self.timeline, self.key)]
        if findings:
            summaries = [each.summary for each in findings[:MOST_FINDINGS]]
            sections.append(Section("Findings that name it", [Items(summaries)], folded=True))
        if answer.message:
            sections.append(Section("In Kueue's words", [Quote(answer.message)], NO_OBJECTS not in self.warnings))
        return Explanation(
            workload=self.key,
            name=name,
            cluster_queue=self.lane.queue,
            cycle=self.asked,
            state=answer.state[0],
            tone=answer.state[1],
            lead=f"{name} {answer.clause}{'' if answer.clause.endswith(('.', '?')) else '.'}",
            notes=answer.notes,
            warnings=self.warnings,
            sections=sections,
            priority=self.priority,
            preempted_in=preempted_in,
            is_recorded=self.timeline.recorded,
            release=followed(self.replay.input).label,
        )

    def _answer(self) -> Answer:
        heads: list[Entry] = []
        if self.is_after_cycles:
            playhead = self.replay.end
        else:
            playhead, frame = self.replay.moment(self.cycle)
            heads = frame.cycle.entries if frame.cycle else []
            if stored := _entry(frame, self.key):
                return self._as_head(playhead, frame, stored)
            playhead.leave(frame)
        standing = playhead.workloads.get(self.key)
        if standing is None:
            return self._absent()
        if standing.phase == "waiting":
            tries = [each for each in self.lane.tries if self.is_after_cycles or each.first <= self.cycle]
            last_try = tries[-1].last if tries and (self.is_after_cycles or tries[-1].last <= self.cycle) else None
            scene = self._scene(playhead)
            blocked = blocked_by(self.names, self._last_heads(scene) if self.is_after_cycles else heads)
            history = self.replay.input.history
            sees_every_head = history is None or bool(history.cycles)  # Of the records, only a log does.
            answer = waiting(scene, self.key, heads, blocked, bool(tries), last_try, sees_every_head)
            self.warnings += [] if answer else [NO_OBJECTS]
            return answer or Answer(PENDING, "is waiting, and is no head in this cycle", message=standing.message)
        answer = self._evicted(standing) if standing.phase == "evicting" else self._holding(playhead, standing)
        answer.notes += [
            f"In {cycle_link(self.cycle)}, {self.names(entry.workload)} "
            "chose it as a victim, and fill-back returned it."
            for entry in heads
            if self.key in (entry.spared or ())
        ]
        return answer

    def _last_heads(self, scene: Scene) -> list[Entry]:
        """Only `blockAdmission` makes them matter, so they are not read without it."""
        is_wanted = self.cycle == self.timeline.last_cycle > 0 and scene.situation.kueue.model.settings.block_admission
        cycle = self.replay.moment(self.cycle)[1].cycle if is_wanted else None
        return cycle.entries if cycle else []

    def _scene(self, playhead: Playhead) -> Scene:
        scene = scene_at(self.replay, playhead)
        if self.key in scene.situation.sources:
            self.priority = scene.situation.sources[self.key].spec.priority or 0
        return scene

    def _decide_again(self, playhead: Playhead, frame: Frame, stored: Entry) -> Case | None:
        """The head's case, with a warning if it is not what the trace has. None if the input lacks its objects."""
        assert frame.cycle is not None
        case = self._scene(playhead).decide(stored.workload, frame.cycle.entries)
        if case is None:
            self.warnings.append(NO_OBJECTS)
        elif not _agree(stored, case.entry):
            source = "Kueue's own record" if self.timeline.recorded else "the stored trace"
            self.warnings.append(
                f"Deciding {cycle_link(frame.cycle.cycle)} again does not give what {source} has for "
                f"{self.names(stored.workload)}: it gives “{self._decision(case.entry)}”, and not "
                f"“{self._decision(stored)}”. The evidence below is of the second decision."
            )
        return case

    def _decision(self, entry: Entry) -> str:
        if entry.outcome == "admitted" and entry.pod_sets:
            return f"admitted with {in_flavors(by_slot(entry.pod_sets))}"
        return f"{OUTCOMES[entry.outcome].label.lower()} {self.names.listed(entry.targets or ())}".strip()

    def _as_head(self, playhead: Playhead, frame: Frame, stored: Entry, is_past_checks: bool = False) -> Answer:
        assert frame.cycle is not None
        when = cycle_link(frame.cycle.cycle)
        case = self._decide_again(playhead, frame, stored)
        if case is None or not _agree(stored, case.entry):
            state = RUNNING if stored.outcome == "admitted" else PENDING
            answer = Answer(
                state, f"was a head in {when}, with the outcome: {self._decision(stored)}", message=stored.message
            )
            if case is not None:
                answer.notes.append(sentence(f"decided again, it {verdicts.clause(case)}"))
                answer.sections += verdicts.evidence(case)
            return answer
        if stored.outcome != "admitted":
            return as_head_that_waits(case, stored.message)
        verdict = verdicts.verdict(case)
        notes = verdict.notes + line.overtaking(case.scene, stored.workload)
        answer = Answer(RUNNING, f"was admitted in {when} with {verdict.clause}", notes, verdicts.evidence(case))
        if any(change.workload == self.key and change.phase == "reserved" for change in frame.after):
            checks = _checks(case.scene, stored.cluster_queue)
            answer.state = RUNNING if is_past_checks else RESERVED
            then = (
                f"and was admitted once {checks} had passed"
                if is_past_checks
                else f"but is not admitted before {checks} passes"
            )
            answer.clause = f"got its quota in {when} ({verdict.clause}), {then}"
            if not self.timeline.recorded:
                answer.notes.insert(0, CHECKS_ASSUMED)
        return answer

    def _holding(self, playhead: Playhead, standing: Standing) -> Answer:
        is_running = standing.phase == "running"
        admission = next((step for step in reversed(story.admissions(self.steps))), None)
        if admission is not None and admission.at != ALWAYS:
            earlier, frame = self.replay.moment(cycle_from(self.timeline, admission.cycle))
            stored = _entry(frame, self.key)
            if stored is not None and stored.outcome == "admitted":
                return self._as_head(earlier, frame, stored, is_running)
        since = "before the replay began" if admission is None or admission.at == ALWAYS else duration(admission.at)
        grants, scene = standing.pod_sets or (), self._scene(playhead)
        clause = (
            f"has held {in_flavors(by_slot(grants))} of ClusterQueue {queue_link(standing.cluster_queue)} since {since}"
        )
        answer = Answer(RUNNING if is_running else RESERVED, clause, [], domains.placed(grants))
        if not is_running:
            answer.clause += f", but is not admitted before {_checks(scene, standing.cluster_queue)} passes"
        elif admission is not None and admission.phase == "reserved" and not self.timeline.recorded:
            answer.state, answer.notes = ("Running if its checks pass", "warn"), [CHECKS_ASSUMED]
            answer.clause += f", and is admitted once {_checks(scene, standing.cluster_queue)} passes"
        return answer

    def _evicted(self, standing: Standing) -> Answer:
        step = self._last_step("evicting")
        if step is None or step.at == ALWAYS:
            return Answer(
                EVICTED,
                "was evicted before the replay began, and keeps its quota until its pods stop",
                message=standing.message,
            )
        if not step.by:
            return Answer(EVICTED, f"was {eviction(step.reason)}", message=standing.message)
        number = cycle_from(self.timeline, step.cycle)
        playhead, frame = self.replay.moment(number)
        stored = _entry(frame, step.by)
        case = self._decide_again(playhead, frame, stored) if stored else None
        clause = f"was preempted in {cycle_link(number)} by {self.names(step.by)}"
        search = case.attempt.search if case else None
        taken = victims.decisive_step(search, self.key) if search and self.key in search.victims else None
        if case is None or search is None or taken is None:
            return Answer(PREEMPTED, clause, [], verdicts.evidence(case) if case else [], standing.message)
        notes = [victims.why_this_one(case, search, taken), *victims.fill_back_warnings(case)]
        sections = [
            *victims.search_section(case, "The preemptor's search for victims"),
            *domains.failure_section(case),
            *quota.flavors_section(case, "The preemptor's flavors"),
        ]
        clause += f", which {verdicts.need(case)}: {victims.why_victim(case, taken)}"
        return Answer(PREEMPTED, clause, notes + ([verdicts.TIE] if case.entry.tie else []), sections)

    def _absent(self) -> Answer:
        if not self.steps:
            return Answer(
                ("Not submitted", ""), f"does not exist yet: it is submitted at {duration(self.lane.steps[0].at)}"
            )
        last = self.steps[-1]
        if last.phase == "deleted":
            return Answer(("Deleted", ""), f"was deleted at {duration(last.at)}")
        admitted = [each for each in story.admissions(self.steps) if each.at != ALWAYS][-1:]
        since = "".join(
            f", having been admitted in {cycle_link(cycle_from(self.timeline, each.cycle))}" for each in admitted
        )
        return Answer(("Finished", ""), f"finished at {duration(last.at)}{since}")

    def _last_step(self, phase: str) -> PhaseChange | None:
        return next((step for step in reversed(self.steps) if step.phase == phase), None)


def _entry(frame: Frame, key: str) -> Entry | None:
    return next((entry for entry in (frame.cycle.entries if frame.cycle else ()) if entry.workload == key), None)


def _loop(finding: Finding) -> str:
    period, endless = (facts.period, facts.endless) if isinstance(facts := finding.facts, LoopFacts) else (0, False)
    every = f", every {counted(period, 'cycle')}" if period else ""
    return f"This is a loop: {finding.title}{every}{', and it does not end' if endless else ''}."


def _checks(scene: Scene, queue_name: str) -> str:
    queue = scene.situation.kueue.model.queues.get(queue_name)
    names = [name for name, _ in queue.checks] if queue else []
    return (
        f"the admission check {names[0]}"
        if len(names) == 1
        else f"every admission check ({listed(names)})".removesuffix(" ()")
    )


def _agree(stored: Entry, again: Entry) -> bool:
    """As far as the stored entry goes: one from a log may lack its victims or its flavors."""
    if stored.outcome != again.outcome or (stored.targets and stored.targets.keys() != (again.targets or {}).keys()):
        return False
    return not stored.pod_sets or [each.flavors for each in stored.pod_sets] == [
        each.flavors for each in again.pod_sets or ()
    ]
