"""A workflow in progress: which of its steps start, and when.

A fan-out may have thousands of steps under way, so a pass looks only at those that are stirred:
just started, just ended, or with such a step inside them.
"""

from dataclasses import dataclass, field
from functools import partial

from scheduler_core.nodes.argo import expressions
from scheduler_core.nodes.argo.plan import TaskPlan, WorkflowPlan, WorkflowStep

# The controller looks at a workflow again about this long after one of its pods has ended.
REACTION_SECONDS = 10
_FINE = ("Succeeded", "Skipped", "Daemoned")
_OVER = {"Succeeded": "Succeeded", "Failed": "Failed", "Error": "Errored"}


@dataclass(slots=True)
class _Progress:
    """Of one branch."""

    group: WorkflowStep
    awaits: list[str]
    started: int = 0
    running: int = 0
    stirred: set[int] = field(default_factory=set)  # Places among the branch's steps.
    results: set[str] = field(default_factory=set)
    outcome: str = ""


class WorkflowRun:
    def __init__(self, plan: WorkflowPlan, phases: dict[str, str], at: float) -> None:
        """`phases` are those of the steps that the dump shows, by name."""
        self.plan, self.key = plan, plan.workflow.key
        self.outcome = ""
        self._reacts_at: float | None = at
        self._over = {name: _OVER[phase] for name, phase in phases.items() if phase in _OVER}
        self._outcomes: dict[WorkflowStep, str] = {}
        self._pauses: dict[WorkflowStep, float] = {}
        self._groups: dict[WorkflowStep, dict[str, _Progress]] = {}
        self._homes: dict[WorkflowStep, tuple[_Progress, int]] = {}  # Of the steps that are under way.
        self._active: set[WorkflowStep] = set()  # Its pods, pending ones included.
        self._new: list[WorkflowStep] = []
        self._moved = False

    def next_due(self) -> float | None:
        dues = () if self.outcome else (self._reacts_at, *self._pauses.values())
        return min((due for due in dues if due is not None), default=None)

    def pod_name(self, step: WorkflowStep) -> str:
        name = self.plan.workflow.metadata.name
        return name if step is self.plan.root else "-".join(filter(None, [name, step.template, str(step.pod_id)]))

    def pod_ended(self, step: WorkflowStep, outcome: str, at: float) -> None:
        if step in self._active:
            self._active.remove(step)
            self._outcomes[step] = outcome
            self._stir(step)
            self._reacts_at = at + REACTION_SECONDS if self._reacts_at is None else self._reacts_at

    def advance(self, at: float) -> list[WorkflowStep]:
        """The steps whose pods are to be created now."""
        self._reacts_at, self._new, self._moved = None, [], True
        while self._moved and not self.outcome:
            self._moved = False
            for step in filter(None, (self.plan.root, self.plan.on_exit)):
                if not (self._start(step, at) and self._advance(step, at)):
                    break
            else:
                self.outcome = self._outcomes[self.plan.root] if self.plan.root else "Errored"
        return self._new

    def _stir(self, step: WorkflowStep) -> None:
        while step in self._homes:
            progress, place = self._homes[step]
            progress.stirred.add(place)
            step = progress.group

    def _start(self, step: WorkflowStep, at: float) -> bool:
        """False if the workflow's parallelism holds it back."""
        if step in self._outcomes or step in self._active or step in self._groups or step in self._pauses:
            return True
        if step.branches is not None:
            self._groups[step] = {branch.name: _Progress(step, branch.awaits) for branch in step.branches}
        elif step.name in self._over:
            self._outcomes[step] = self._over[step.name]
        elif step.pod is None:
            self._pauses[step] = at + (step.seconds or 0)
        elif len(self._active) >= (self.plan.workflow.spec.parallelism or len(self._active) + 1):
            return False
        else:
            self._active.add(step)
            self._new.append(step)
        return True

    def _advance(self, step: WorkflowStep, at: float) -> str:
        """The outcome of a step that has started, or nothing while it lasts."""
        if step in self._pauses and self._pauses[step] <= at:
            del self._pauses[step]
            self._outcomes[step] = "Succeeded"
        elif step in self._pauses:
            self._stir(step)
        elif (group := self._groups.get(step)) is not None:
            room = (step.parallelism or float("inf")) - sum(each.running for each in group.values())
            for branch in step.branches or ():
                room = self._advance_branch(branch, group, room, at)
            if all(each.outcome for each in group.values()):
                del self._groups[step]
                failed = any(each.outcome in ("Failed", "Errored") for each in group.values())
                self._outcomes[step] = "Failed" if failed else "Succeeded"
        return self._outcomes.get(step, "")

    def _advance_branch(self, branch: TaskPlan, group: dict[str, _Progress], room: float, at: float) -> float:
        """Returns how many more children the group may have active."""
        progress = group[branch.name]
        if progress.outcome or not all(group[name].outcome for name in progress.awaits):
            return room
        undecided = branch.depends and not progress.started
        if undecided and not expressions.evaluate(branch.depends, partial(_is_true, group)):
            progress.outcome = "Omitted"
            return room
        while room > 0 and progress.started < len(branch.steps):
            if not self._start(branch.steps[progress.started], at):
                self._stir(progress.group)  # Any pod's end may make room for it.
                break
            self._homes[branch.steps[progress.started]] = progress, progress.started
            progress.stirred.add(progress.started)
            progress.started += 1
            progress.running += 1
            room -= 1
        stirred, progress.stirred = sorted(progress.stirred), set()
        for place in stirred:
            if outcome := self._advance(branch.steps[place], at):
                del self._homes[branch.steps[place]]
                progress.stirred.discard(place)
                progress.results.add(outcome)
                progress.running -= 1
                room += 1
                self._moved = True
                self._stir(progress.group)
        if progress.started == len(branch.steps) and not progress.running:
            worst = (each for each in ("Errored", "Failed", "Daemoned", "Succeeded") if each in progress.results)
            progress.outcome = next(worst, "Skipped")
        return room


def _is_true(group: dict[str, _Progress], atom: str) -> bool:
    """Answers one atom of a `depends`, such as `build.Failed`."""
    name, _, result = atom.partition(".")
    task = group[name]
    if result == "AnySucceeded":
        return "Succeeded" in task.results
    if result == "AllFailed":
        return task.results == {"Failed"}
    return task.outcome == result if result else task.outcome in _FINE
