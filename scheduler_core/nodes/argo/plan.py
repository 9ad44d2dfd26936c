"""A workflow unfolded into the steps that it will run.

All that a manifest settles is worked out here, once: parameters, fan-outs, conditions
and pods. What only a run could tell, such as a list that another task outputs, is
given the plainest reading and noted in `WorkflowPlan.unknowns`. `run.py` then adds time.
"""

import json
import re
from dataclasses import dataclass, field

import msgspec
from msgspec.structs import replace

from scheduler_core.nodes.argo import expressions
from scheduler_core.nodes.argo.expressions import as_text, substitute
from scheduler_core.nodes.argo.library import Invalid, Library, Templates
from scheduler_core.nodes.argo.pods import build_pod, makes_pod, patched
from scheduler_core.nodes.argo.sleeps import seconds_of
from scheduler_core.nodes.argo.tasks import awaited_by, ordered_tasks
from scheduler_core.objects.argo import (
    CONDITIONS,
    POD_IDS,
    RUN_SECONDS,
    Parameters,
    SchedulingFields,
    Sequence,
    Task,
    Template,
    Workflow,
)
from scheduler_core.objects.pods import PodTemplate

MAX_STEPS = 50_000  # Of all the workflows of an input together.
MAX_DEPTH = 50
Scope = dict[str, str]
_VERDICTS = {"T": True, "F": False, "?": None}
_LETTERS = {verdict: letter for letter, verdict in _VERDICTS.items()}


@dataclass(slots=True, eq=False)
class WorkflowStep:
    """One use of a template: a pod, a pause, or a group of branches."""

    name: str  # As `expressions.step_path` gives it.
    template: str
    pod: PodTemplate | None = None
    pod_id: int = 0
    seconds: float | None = None  # None if the manifest gives no hint.
    daemon: bool = False
    branches: "list[TaskPlan] | None" = None  # Each after those that it depends on.
    parallelism: int | None = None


@dataclass(slots=True, eq=False)
class TaskPlan:
    """A task, with a step for each of its items."""

    name: str
    depends: str
    steps: list[WorkflowStep]

    @property
    def awaits(self) -> list[str]:
        return awaited_by(self.depends)


@dataclass
class WorkflowPlan:
    workflow: Workflow
    root: WorkflowStep | None = None  # None if Argo would refuse the workflow.
    on_exit: WorkflowStep | None = None
    pods: list[WorkflowStep] = field(default_factory=list)
    error: str = ""
    unknowns: list[str] = field(default_factory=list)
    verdicts: dict[str, list[str]] = field(default_factory=dict)  # By the number of a `when`, in the order met.

    @property
    def conditions(self) -> str:
        """The verdicts as the annotation has them: `417=TTF 22=?`."""
        return " ".join(f"{number}={''.join(letters)}" for number, letters in self.verdicts.items())


def plan(workflow: Workflow, library: Library) -> WorkflowPlan:
    try:
        return _Planner(library.resolve(workflow), library).plan()
    except Invalid as error:
        return WorkflowPlan(workflow, error=str(error))


class _Planner:
    def __init__(self, workflow: Workflow, library: Library) -> None:
        self._workflow, self._library = workflow, library
        self._plan = WorkflowPlan(workflow)
        self._task_lists: dict[tuple[int, str], list[tuple[str, Task, str]]] = {}
        self._pods: dict[tuple[object, ...], tuple[PodTemplate, float | None]] = {}
        self._references: dict[tuple[int, int], list[str]] = {}
        meta = workflow.metadata
        noted = (each.partition("=") for each in meta.annotations.get(CONDITIONS, "").split())
        self._noted = {number: iter(letters) for number, _, letters in noted}
        self._globals = {
            "workflow.name": meta.name,
            "workflow.namespace": meta.namespace,
            "workflow.status": "Succeeded",
        }
        self._globals |= {f"workflow.parameters.{k}": v for k, v in _values(workflow.spec.arguments, {}).items()}

    def plan(self) -> WorkflowPlan:
        spec, name = self._workflow.spec, self._workflow.metadata.name
        templates = self._library.templates(self._workflow)
        self._note_features(name, spec, spec.hooks)
        if spec.suspend:
            self._unknown("it is suspended, and is replayed as if it had been resumed")
        entry = Task(template=spec.entrypoint, arguments=spec.arguments)
        self._plan.root = self._step(name, entry, self._globals, templates, ())
        if spec.on_exit:
            last = replace(entry, template=spec.on_exit)
            self._plan.on_exit = self._step(f"{name}.onExit", last, self._globals, templates, ())
        ids = self._workflow.metadata.annotations.get(POD_IDS, "").split()
        if len(set(ids)) == len(ids) == len(self._plan.pods) and all(each.isdecimal() for each in ids):
            for step, pod_id in zip(self._plan.pods, ids, strict=True):
                step.pod_id = int(pod_id)
        return self._plan

    def _unknown(self, what: str) -> None:
        if what not in self._plan.unknowns:
            self._plan.unknowns.append(what)

    def _note_features(self, name: str, part: SchedulingFields, hooks: object, cache: object = None) -> None:
        own = (("synchronization", part.synchronization), ("activeDeadlineSeconds", part.active_deadline_seconds))
        for feature, value in (*own, ("hooks", hooks), ("memoize", cache)):
            if value is not None:
                self._unknown(f"{name} uses {feature}, which is left out")

    def _step(
        self, name: str, task: Task, scope: Scope, templates: Templates, path: tuple[Template, ...]
    ) -> WorkflowStep:
        self._library.steps += 1
        template, templates = self._library.find(task, templates, scope)
        self._note_features(template.name, template, task.hooks or task.on_exit or None, template.memoize)
        defaults = {each.name: each.default for each in template.inputs.parameters if each.default is not None}
        inputs = {key: substitute(as_text(value), self._globals) for key, value in defaults.items()}
        inputs |= _values(template.inputs, self._globals) | _values(task.arguments, scope)
        inner = self._globals | {f"inputs.parameters.{key}": value for key, value in inputs.items()}
        step = WorkflowStep(expressions.step_path(name), template.name, parallelism=template.parallelism)
        if template.dag is not None or template.steps is not None:
            step.branches = self._branches(name, inner, templates, (*path, template))
        elif makes_pod(template):
            step.pod, step.seconds = self._pod(path[-1] if path else template, template, inner)
            step.pod_id = expressions.fnv(name if template.retry_strategy is None else f"{name}(0)")
            step.daemon = template.daemon
            self._plan.pods.append(step)
        elif template.suspend is not None:
            step.seconds = seconds_of(substitute(str(template.suspend.duration), inner))
            if step.seconds is None:
                self._unknown(f"{template.name} waits to be resumed, which is taken to happen at once")
        return step

    def _branches(self, name: str, scope: Scope, templates: Templates, path: tuple[Template, ...]) -> list[TaskPlan]:
        branches = []
        template = path[-1]
        target = substitute(template.dag.target, scope) if template.dag else ""
        if (id(template), target) not in self._task_lists:
            self._task_lists[id(template), target] = ordered_tasks(template, target)
        for label, task, depends in self._task_lists[id(template), target]:
            steps = []
            for suffix, item in self._items(task, scope):
                inner = scope | item
                if self._runs(task, inner, path):
                    steps.append(self._step(f"{name}{label}{suffix}", task, inner, templates, path))
            self._library.steps += not steps  # A task that is skipped costs time too.
            branches.append(TaskPlan(task.name, depends, steps))
        return branches

    def _runs(self, task: Task, scope: Scope, path: tuple[Template, ...]) -> bool:
        if self._library.steps >= MAX_STEPS or len(path) > MAX_DEPTH:
            self._unknown(
                f"the input expands beyond {MAX_STEPS:,} steps or {MAX_DEPTH} levels, and the rest is left out"
            )
            return False
        verdict = task.when == "" or self._verdict(as_text(task.when), scope)
        if verdict is None:
            verdict = all(task.template != outer.name for outer in path)  # Or a recursion would never end.
            taken = "true" if verdict else "false"
            self._unknown(f"the condition of {task.name} cannot be known from the manifest, and is taken as {taken}")
        return verdict

    def _verdict(self, when: str, scope: Scope) -> bool | None:
        number = expressions.condition_number(when)
        if expressions.CONDITION_TAG.fullmatch(when):
            verdict = _VERDICTS.get(next(self._noted.get(number, iter("")), "?"))
        else:
            verdict = expressions.holds(substitute(when, scope))
        if expressions.holds(when) is None:  # Reading keeps a constant as it is.
            self._plan.verdicts.setdefault(number, []).append(_LETTERS[verdict])
        return verdict

    def _items(self, task: Task, scope: Scope) -> list[tuple[str, Scope]]:
        """For each item: what it adds to the task's name, and to its scope."""
        if self._library.steps >= MAX_STEPS or not (
            task.with_items is not None or task.with_param or task.with_sequence
        ):
            return [("", {})]
        try:
            if task.with_items is not None:
                items = list(task.with_items)
            elif task.with_param:
                items = json.loads(substitute(task.with_param, scope))
            else:
                items = _sequence(task.with_sequence or Sequence(), scope)
        except (ValueError, TypeError, RecursionError):
            items = None
        if not isinstance(items, list):
            self._unknown(f"the list that {task.name} fans out over is known only at run time, so one item is assumed")
            return [("(0:)", {})]
        items = items[: MAX_STEPS - self._library.steps + 1]
        return [(expressions.item_suffix(index, item), _item_scope(item, scope)) for index, item in enumerate(items)]

    def _pod(self, enclosing: Template, template: Template, scope: Scope) -> tuple[PodTemplate, float | None]:
        patches = [self._workflow.spec.pod_spec_patch, template.pod_spec_patch]
        hint = template.metadata.annotations.get(RUN_SECONDS, "")
        pair = id(enclosing), id(template)
        if pair not in self._references:
            text = msgspec.json.encode(build_pod(self._workflow, enclosing, template, self._library.config)).decode()
            self._references[pair] = expressions.REFERENCE.findall("\n".join([text, hint, *patches]))
        key = (pair, *(scope.get(name) for name in self._references[pair]))
        if key not in self._pods:
            pod = build_pod(self._workflow, enclosing, template, self._library.config)
            quoted = {name: json.dumps(scope[name])[1:-1] for name in self._references[pair] if name in scope}
            text = substitute(msgspec.json.encode(pod).decode(), quoted)
            pod = msgspec.json.decode(text, type=PodTemplate)
            if "{{" in msgspec.json.encode([pod.spec.node_selector, pod.spec.affinity]).decode():
                self._unknown(f"where {template.name} may run depends on a value that is known only at run time")
            for patch in filter(None, patches):
                try:
                    pod = replace(pod, spec=patched(pod.spec, substitute(patch, quoted)))
                except ValueError:
                    self._unknown(f"the podSpecPatch of {template.name} cannot be worked out, and is left out")
            self._pods[key] = pod, seconds_of(substitute(hint, scope))
        return self._pods[key]


def _values(given: Parameters, scope: Scope) -> Scope:
    return {each.name: substitute(as_text(each.value), scope) for each in given.parameters if each.value is not None}


def _item_scope(item: object, scope: Scope) -> Scope:
    fields = {f"item.{key}": value for key, value in item.items()} if isinstance(item, dict) else {}
    return {name: substitute(as_text(value), scope) for name, value in {"item": item, **fields}.items()}


def _sequence(sequence: Sequence, scope: Scope) -> list[str]:
    start = int(substitute(str(sequence.start), scope))
    if sequence.count is not None:
        numbers = range(start, start + int(substitute(str(sequence.count), scope)))
    else:
        end = int(substitute(str(sequence.end), scope))
        numbers = range(start, end + 1) if end >= start else range(start, end - 1, -1)
    plain = not re.fullmatch(r"[^%]*%0?[0-9]{0,2}[dxXo][^%]*", sequence.format)
    return [str(number) if plain else sequence.format % number for number in numbers[: MAX_STEPS + 1]]
