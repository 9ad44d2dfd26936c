"""A workload's story in sentences."""

from collections import Counter
from typing import NamedTuple

from scheduler_core.analysis.dumped import known_wait
from scheduler_core.analysis.live.stories import FIRST_KEPT, Story, StoryStep
from scheduler_core.intake.logs.statuses import parse
from scheduler_core.objects.times import format_time
from scheduler_core.text.outcomes import eviction, why_preempted
from scheduler_core.text.wording import counted, duration, in_flavors, listed


class StoryLine(NamedTuple):
    at: float | None
    text: str
    step: StoryStep | None = None
    others: tuple[StoryStep, ...] = ()  # Those that name its preemptor or its victims.
    earlier: int = 0  # How many steps of its sort came before it in the same second.


def clock(at: float) -> str:
    return format_time(at // 1).replace("T", " ").removesuffix("Z")


def state_of(story: Story) -> str:
    if story.is_gone:
        return "finished and deleted" if story.phase == "finished" else "deleted"
    if story.phase == "waiting" and not story.is_active:
        return "deactivated"
    return {"evicting": "being evicted", "reserved": "holds quota"}.get(story.phase, story.phase)


def headline(story: Story) -> str:
    if not story.admissions and not story.evictions:
        return "The record shows no admission."
    said = [f"The record shows {counted(story.admissions, 'admission')}"]
    said[0] += f" and {counted(story.evictions, 'eviction')}." if story.evictions else " and no eviction."
    if last := next((step for step in reversed(story.steps) if step.what == "evicted"), None):
        said.append(f"It was {'last ' * (story.evictions > 1)}{_evicted(last)} at {clock(last.at)} UTC.")
    if story.victims:
        said.append(f"It caused {counted(story.victims, 'eviction')}.")
    return " ".join(said)


def lines(story: Story) -> list[StoryLine]:
    told: list[StoryLine] = []
    waits_since: float | None = None
    seen = Counter[tuple[float, str]]()
    for place, step in enumerate(story.steps):
        if place == FIRST_KEPT and story.left_out:
            told.append(StoryLine(None, f"{counted(story.left_out, 'more step')} came here. A timeline shows them."))
            waits_since = None
        before = told[-1].step if told else None
        if before and before.at == step.at and before.what == "pending" and not before.messages:
            del told[-1]  # It did not wait.
        if before and before.at == step.at and (before.what, step.what) == ("preempts", "preempts"):
            victims = tuple({each.other: each for each in (*told[-1].others, step)}.values())
            text = f"It preempted {listed(each.other_job for each in victims)}."
            told[-1] = told[-1]._replace(text=text, others=victims)
        elif not (before and _is_one_admission(before, step)):
            is_admitted = any(_is_one_admission(step, each) for each in story.steps[place + 1 : place + 2])
            text = _sentence(story, step, waits_since, is_admitted)
            told.append(StoryLine(step.at, text, step, (step,) if step.other_job else (), seen[step.at, step.what]))
        seen[step.at, step.what] += 1
        if step.what in ("created", "evicted", "activated", "reserved"):
            waits_since = None if step.what == "reserved" or step.at < story.known_since else step.at
    return told


def _is_one_admission(step: StoryStep, following: StoryStep) -> bool:
    """Without admission checks, Kueue reserves and admits in one write."""
    return (step.what, following.what, step.at) == ("reserved", "admitted", following.at)


def _sentence(story: Story, step: StoryStep, waits_since: float | None, is_admitted: bool) -> str:
    match step.what:
        case "created":
            return f"It was submitted to LocalQueue {step.queue}, with priority {step.priority}."
        case "pending":
            return f"It waited. {_why(step.messages)}".strip()
        case "reserved":
            waited = (
                "" if waits_since is None or step.at <= waits_since else f", after {duration(step.at - waits_since)}"
            )
            size = f", with {in_flavors(dict(story.held))}" if story.held and step.at == story.admitted else ""
            return f"It {'was admitted to' if is_admitted else 'got quota in'} ClusterQueue {step.queue}{size}{waited}."
        case "admitted":
            return "It was admitted."
        case "evicted":
            return f"It was {_evicted(step)}{f', {why_preempted(step.cause)}' if step.cause else ''}."
        case "preempts":
            return f"It preempted {step.other_job}."
        case "deleted" if step.latest:
            return f"It was deleted while the recorder was away, between this time and {clock(step.latest)}."
        case "finished":
            return f"It finished{f', with the reason {step.reason}' if step.reason else ''}."
    return f"It was {step.what}."


def _evicted(step: StoryStep) -> str:
    unknown = "a workload that the record lacks" if step.other else ""
    return eviction(step.reason, step.other_job or unknown)


def _why(messages: list[str]) -> str:
    said = filter(None, (known_wait(parse(each)) for each in messages))
    openings = ("Its status says that it", "Later it says that it")
    return " ".join(f"{opening} {each}." for opening, each in zip(openings, dict.fromkeys(said), strict=False))
