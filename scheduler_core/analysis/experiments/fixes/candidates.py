"""The one generator: which changes might meet a goal. Nothing here knows that one will. Only a replay can say so."""

import dataclasses
from collections.abc import Iterator
from fractions import Fraction

from msgspec.structs import replace

from scheduler_core.analysis.experiments.corrections import corrections_of
from scheduler_core.analysis.experiments.edits import (
    STRATEGY_SETS,
    SetField,
    SetGate,
    SetRetryLimit,
    SetStrategies,
    identity,
    set_field,
)
from scheduler_core.analysis.experiments.fixes.baseline import Baseline, Owner
from scheduler_core.analysis.experiments.fixes.finishing import finishing
from scheduler_core.analysis.experiments.fixes.goals import Goal, is_about_pods
from scheduler_core.analysis.experiments.fixes.obstacles import obstacles, wider_choices
from scheduler_core.analysis.experiments.fixes.proposals import (
    RESTART,
    Candidate,
    Harm,
    Proposal,
    Steps,
    replacing,
    switch,
)
from scheduler_core.analysis.experiments.fixes.quota import MOST_NEIGHBOURS, more_room
from scheduler_core.analysis.experiments.fixes.upgrades import upgrades
from scheduler_core.analysis.facts import IllegalPreemptionFacts, LoopFacts, MistakeFacts
from scheduler_core.analysis.inventory import class_name_for
from scheduler_core.analysis.report import Finding
from scheduler_core.kueue.gates import can_set_gate, gate_values
from scheduler_core.kueue.releases import followed
from scheduler_core.kueue.rerun import Situation
from scheduler_core.objects.meta import Metadata
from scheduler_core.objects.quantity import parse_quantity
from scheduler_core.objects.queues import ClusterQueue, WorkloadPriorityClass
from scheduler_core.objects.workloads import Workload
from scheduler_core.trace.evidence import Attempt, Recorder

MOST_WORKLOADS = 4  # Of one finding, to derive changes from.
_MOST_OBSTACLES = 8
_ORDER_GATES = ("PrioritizePreemptorWorkloads", "SchedulerTimestampPreemptionBuffer", "PrioritySortingWithinCohort")
_FAIR_GATES = ("FairSharingPreemptWithinNominal", "FairSharingPrioritizeNonBorrowing")
_RETRY_LIMIT = 3
_WEIGHT_FACTORS = tuple(map(Fraction, ("1.25", "1.6", "2", "2.5", "4", "5", "10")))  # Their inverses are short too.


def candidates(base: Baseline, goal: Goal) -> Iterator[Candidate]:
    finding, workloads = goal.finding, base.known(goal.workloads)
    if finding is not None:
        yield from switches(base, finding)
    if finding is not None and goal.is_about_preemption:
        yield from _against_evictions(base, finding)
    elif not goal.is_about_pods and (kind := finding.kind if finding else "") != "stale-requests":
        # Those behind a blocked head fit already, so only the head is worth helping.
        for workload in workloads[: 1 if kind == "head-of-line-blocking" else MOST_WORKLOADS]:
            yield from _past_obstacles(base, workload, kind)
    if not goal.is_about_pods:
        yield from upgrades(base.cluster)


def switches(base: Baseline, finding: Finding) -> Iterator[Candidate]:
    """The candidates that have no size and follow from the finding alone, likeliest first. They cost no replay."""
    if is_about_pods(finding):
        from scheduler_core.analysis.experiments.fixes.pods import for_pods  # Slow to import.

        yield from for_pods(base.cluster, finding)
    elif isinstance(finding.facts, MistakeFacts):
        corrections = corrections_of(base.cluster, finding.topic)
        clause = " ".join(dict.fromkeys(each.summary for each in corrections)).removesuffix(".")
        objects = {identity(item): item for each in corrections for item in each.objects}
        yield switch("correction", Harm.LOCAL, replacing(clause, *objects.values()))
    elif finding.kind in ("stale-requests", "head-of-line-blocking"):
        yield from _queueing(base, base.queues_of(base.known(finding.workloads)), "BestEffortFIFO")
    elif finding.facts.cause == "PodsReadyTimeout":
        yield switch("retries", Harm.WIDE, base.setting(SetRetryLimit(_RETRY_LIMIT), caveat=RESTART))
    if _contestants(base, finding)[0]:
        yield from _configuration(base)


def strategies(base: Baseline) -> Iterator[Candidate]:
    fair = base.cluster.configuration.fair_sharing
    for each in STRATEGY_SETS if fair else ():
        if fair and each != (fair.preemption_strategies or STRATEGY_SETS[-1]):
            yield switch("strategies", Harm.WIDE, base.setting(SetStrategies(each), size=1, caveat=RESTART))


def _configuration(base: Baseline) -> Iterator[Candidate]:
    yield from strategies(base)
    release, configuration = followed(base.cluster).release, base.cluster.configuration
    values = gate_values(release, configuration.feature_gates)
    for place, gate in enumerate((*_ORDER_GATES, *(_FAIR_GATES if configuration.fair_sharing else ()))):
        if can_set_gate(release, gate):
            flipped = base.setting(SetGate(gate, not values[gate]), size=2 + place / 10, caveat=RESTART)
            yield switch("gate", Harm.WIDE, flipped)


def _contestants(base: Baseline, finding: Finding) -> tuple[list[Workload], list[Workload]]:
    """Its preemptors and its victims."""
    facts = finding.facts
    if isinstance(facts, IllegalPreemptionFacts):
        return base.known([facts.preemptor]), base.known([facts.victim])
    return (base.known(facts.preemptors), base.known(facts.victims)) if isinstance(facts, LoopFacts) else ([], [])


def _against_evictions(base: Baseline, finding: Finding) -> Iterator[Candidate]:
    """What makes one side of a contest win or lose for good, or makes room for both."""
    preemptors, victims = _contestants(base, finding)
    yield from _less_preemption(base, base.queues_of(preemptors))
    for workload in [*preemptors[:MOST_WORKLOADS], *victims[:MOST_WORKLOADS]] if preemptors else ():
        if (queue := base.queue_of(workload)) is None:
            continue
        for up in (True, False):
            yield from _weights(base, queue, up)
            if base.is_in_cluster(workload) and (up or workload in preemptors):
                yield _priority(base, workload, queue, up)
        yield from more_room(base, workload, queue, set())
    for workload in (preemptors or base.known(finding.workloads))[:MOST_WORKLOADS]:
        yield from _giving_up(base, workload)


def _past_obstacles(base: Baseline, workload: Workload, kind: str) -> Iterator[Candidate]:
    """As one family, so that a further change is listed only if clearing the obstacles is not enough."""
    first = Proposal()
    while len(first.clauses) < _MOST_OBSTACLES and (found := next(obstacles(base, workload), None)):
        first, base = first.then(found), base.after(found)
        workload = base.workloads[workload.key]
    if first.edits:
        yield switch("obstacles", Harm.LOCAL, first)
    yield from _following(first, "obstacles", _for_waiting(base, workload, kind))


def _following(first: Proposal, family: str, later: Iterator[Candidate]) -> Iterator[Candidate]:
    for each in later:
        harm = max(each.harm, Harm.WIDE)
        yield (
            dataclasses.replace(each, family=family, harm=harm, first=first.then(each.first), note="")
            if first.edits
            else each
        )


def _for_waiting(base: Baseline, workload: Workload, kind: str, may_widen: bool = True) -> Iterator[Candidate]:
    """`kind` is that of the finding, if the goal is one."""
    if (queue := base.queue_of(workload)) is None:
        return
    recorder = Recorder(only=workload.key)
    Situation(base.cluster, base.before.end).alone(workload.key, recorder)
    attempt = next((each for each in recorder.head(workload.key).attempts if each.chosen), Attempt([]))
    ruled_out = {each.flavor for each in attempt.flavors if each.mismatch}
    choices = list(wider_choices(base, workload, attempt)) if may_widen else []
    yield from (switch(family, Harm.WIDE, proposal) for family, proposal in choices)
    never_fits = all(each.mismatch for each in attempt.flavors) or any(
        each.when == "empty" and each.result.failure for each in attempt.topology
    )
    if choices and never_fits:
        family, first = choices[0]
        wider = base.after(first)
        yield from _following(first, family, _for_waiting(wider, wider.workloads[workload.key], kind, False))
    if not kind:
        yield from finishing(base, workload, queue, ruled_out)
    # A misconfigured workload would wait in an empty cluster too, so its rivals do not matter.
    if kind != "misconfiguration":
        yield from _against_rivals(base, workload, queue, kind)
    yield from more_room(base, workload, queue, ruled_out)


def _against_rivals(base: Baseline, workload: Workload, queue: ClusterQueue, kind: str) -> Iterator[Candidate]:
    yield from _queueing(base, [queue, *base.tree(queue)], "BestEffortFIFO")
    yield from _queueing(base, [queue], "StrictFIFO")
    if any(workload.key in loop.workloads for loop in base.before.loops):
        yield from _configuration(base)
    caveat = f"Every workload of ClusterQueue {queue.key} may then preempt in this way."
    rights = [base.setting(*edits, size=1 + at / 10, caveat=caveat) for at, edits in enumerate(_rights(base, queue))]
    yield from (switch("more preemption", Harm.WIDE, each) for each in rights)
    yield from (dataclasses.replace(each, starts=each.starts[-1:]) for each in _weights(base, queue, up=True))
    if base.is_in_cluster(workload) or not kind:
        yield (higher := _priority(base, workload, queue, up=True))
        yield from (dataclasses.replace(higher, harm=Harm.COSTLY, first=each) for each in rights[:2])
    if base.is_in_cluster(workload) and kind == "head-of-line-blocking":  # It is enough to get out of the way.
        yield _priority(base, workload, queue, up=False)
        yield from _giving_up(base, workload)


def _giving_up(base: Baseline, workload: Workload) -> Iterator[Candidate]:
    if base.is_in_cluster(workload):
        yield switch("deactivation", Harm.LAST_RESORT, base.setting(set_field(workload, "active", False)))


def _queueing(base: Baseline, queues: list[ClusterQueue], strategy: str) -> Iterator[Candidate]:
    caveat = {
        "BestEffortFIFO": "Small workloads may then keep passing a large one.",
        "StrictFIFO": "A head that does not fit then holds up its whole queue.",
    }[strategy]
    for queue in [each for each in queues if each.spec.queueing_strategy != strategy][:MOST_NEIGHBOURS]:
        yield switch(
            "queueing", Harm.LOCAL, base.setting(set_field(queue, "queueingStrategy", strategy), caveat=caveat)
        )


def _policies(queue: ClusterQueue) -> dict[str, str]:
    preemption = queue.spec.preemption
    return {
        "borrowWithinCohort": preemption.borrow_within_cohort.policy,
        "withinClusterQueue": preemption.within_cluster_queue,
        "reclaimWithinCohort": preemption.reclaim_within_cohort,
    }


def _less_preemption(base: Baseline, queues: list[ClusterQueue]) -> Iterator[Candidate]:
    for queue in queues[:MOST_WORKLOADS]:
        caveat = f"ClusterQueue {queue.key} loses this way of preempting for all its workloads."
        for field, value in _policies(queue).items():
            if value in ("Any", "LowerOrNewerEqualPriority"):
                narrower = base.setting(set_field(queue, field, "LowerPriority"), size=2.5)
                yield switch("narrower preemption", Harm.WIDE, narrower)
            if value != "Never":
                never = base.setting(set_field(queue, field, "Never"), size=1, caveat=caveat)
                yield switch("no preemption", Harm.DRASTIC, never)
    for group in (queues, {each.key: each for queue in queues for each in base.tree(queue)}.values()):
        if edits := [
            set_field(q, name, "Never") for q in group for name, old in _policies(q).items() if old != "Never"
        ]:
            never = base.setting(*edits, size=len(edits), caveat="These queues never preempt again.")
            yield switch("no preemption", Harm.DRASTIC, never)


def _rights(base: Baseline, queue: ClusterQueue) -> Iterator[list[SetField]]:
    """The ways of preempting that the queue does not have yet, narrowest first."""
    policies = _policies(queue)
    if policies["withinClusterQueue"] == "Never":
        yield [set_field(queue, "withinClusterQueue", "LowerPriority")]
    if not queue.spec.cohort_name:
        return
    wider = {"Never": ("LowerPriority", "Any"), "LowerPriority": ("Any",)}.get(policies["reclaimWithinCohort"], ())
    yield from ([set_field(queue, "reclaimWithinCohort", value)] for value in wider)
    if policies["borrowWithinCohort"] == "Never" and base.cluster.configuration.fair_sharing is None:
        # Kueue rejects it without reclaiming.
        reclaim = [set_field(queue, "reclaimWithinCohort", "LowerPriority")] if "LowerPriority" in wider else []
        yield [*reclaim, set_field(queue, "borrowWithinCohort", "LowerPriority")]


def _weights(base: Baseline, queue: ClusterQueue, up: bool) -> Iterator[Candidate]:
    def weight(owner: Owner) -> Candidate:
        old = parse_quantity(owner.spec.fair_sharing.weight)

        def propose(steps: Steps) -> Proposal:
            factor = _WEIGHT_FACTORS[steps[0] - 1]
            new = old * factor if up else old / factor
            text = f"{float(new if old else factor / _WEIGHT_FACTORS[0]):.9f}".rstrip("0").rstrip(".")
            caveat = "A weight also bears on every later contest for borrowed quota."
            return base.setting(set_field(owner, "weight", text), size=float(factor - 1), caveat=caveat)

        return Candidate("weight", Harm.LOCAL, propose, ((1,), (3,), (len(_WEIGHT_FACTORS),)) if old or up else ())

    return map(weight, base.borrowers_on_path(queue) if base.cluster.configuration.fair_sharing else ())


def _priority(base: Baseline, workload: Workload, queue: ClusterQueue, up: bool) -> Candidate:
    """Only the order of priorities matters, so the steps are those of the rivals, and just past each.

    Kueue resets a priority that comes from a WorkloadPriorityClass, so such a workload moves to
    another class: one that exists, or a new one beyond them all.
    """
    old, sign, reference = workload.spec.priority or 0, 1 if up else -1, workload.spec.priority_class_ref
    levels = {
        (each.spec.priority or 0) + past for each in base.rivals(queue) if each is not workload for past in (0, sign)
    }
    classes = {each.value: key for key, each in sorted(base.objects.of(WorkloadPriorityClass).items(), reverse=True)}
    if reference is not None and reference.kind != "WorkloadPriorityClass":
        reference = None
    if reference is not None and classes:
        beyond = (max if up else min)(levels, default=old)
        levels = {*classes} if any(sign * (each - beyond) >= 0 for each in classes) else {*classes, beyond}
    values = sorted((each for each in levels if sign * (each - old) > 0 and abs(each) < 2**31), reverse=not up)

    def propose(steps: Steps) -> Proposal:
        value, caveat = values[steps[0] - 1], "It changes this one job. The next job like it gets the old priority."
        plain = base.setting(set_field(workload, "priority", value), size=steps[0], caveat=caveat)
        if reference is None:
            return plain
        name = classes.get(value, class_name_for(value))
        new = [] if value in classes else [WorkloadPriorityClass(metadata=Metadata(name=name), value=value)]
        moved = replace(
            workload, spec=replace(workload.spec, priority=value, priority_class_ref=replace(reference, name=name))
        )
        clause = f"{plain.clauses[0]}, with {'a new' if new else 'the'} WorkloadPriorityClass {name}"
        return dataclasses.replace(replacing(clause, *new, moved), size=plain.size, caveat=caveat)

    return Candidate("priority", Harm.LOCAL, propose, tuple((count,) for count in sorted({1, len(values)}) if values))
