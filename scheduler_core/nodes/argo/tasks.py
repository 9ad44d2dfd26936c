"""The tasks of a dag, or the steps of a template, in order and checked."""

from graphlib import CycleError, TopologicalSorter

from scheduler_core.nodes.argo import expressions
from scheduler_core.nodes.argo.library import Invalid
from scheduler_core.objects.argo import Task, Template


def awaited_by(depends: str) -> list[str]:
    return [atom.partition(".")[0] for atom in expressions.atoms(depends)]


def ordered_tasks(template: Template, target: str) -> list[tuple[str, Task, str]]:
    """In the order in which the controller reaches them: each task's part of a name, itself, and its `depends`."""
    if template.dag is None:
        found, depends = [], ""
        for index, group in enumerate(template.steps or ()):
            found += [(f"[{index}].{task.name}", task, depends) for task in group]
            depends = " && ".join(task.name for task in group) or depends
        if len({task.name for _, task, _ in found}) < len(found):
            raise Invalid(f"two steps of {template.name} have the same name")
        _check(template, {task.name: depends for _, task, depends in found})
        return found
    tasks = {task.name: task for task in template.dag.tasks}
    if any(task.depends for task in tasks.values()) and any(task.dependencies for task in tasks.values()):
        raise Invalid(f"{template.name} mixes depends with dependencies")
    conditions = {name: task.depends or " && ".join(task.dependencies) for name, task in tasks.items()}
    awaits = _check(template, conditions)
    awaited = {name for names in awaits.values() for name in names}
    stack = (target.split() or sorted(tasks.keys() - awaited))[::-1]
    if unknown := set(stack) - tasks.keys():
        raise Invalid(f"the target of {template.name} is the unknown task {min(unknown)}")
    order: dict[str, None] = {}
    while stack:
        if first := [name for name in awaits[stack[-1]] if name not in order]:
            stack += first[::-1]
        else:
            order[stack.pop()] = None
    return [(f".{name}", tasks[name], conditions[name]) for name in order]


def _check(template: Template, conditions: dict[str, str]) -> dict[str, list[str]]:
    """Refuse what Argo's validation refuses. Returns the tasks that each task waits for."""
    awaits = {name: awaited_by(depends) for name, depends in conditions.items()}
    for name, depends in conditions.items():
        if unknown := [other for other in awaits[name] if other not in conditions]:
            raise Invalid(f"task {name} of {template.name} depends on the unknown task {unknown[0]}")
        try:
            expressions.evaluate(depends or name, bool)
        except ValueError:
            raise Invalid(f"the depends field of task {name} in {template.name} is malformed") from None
    try:
        TopologicalSorter(awaits).prepare()
    except CycleError as error:
        raise Invalid(f"the tasks of {template.name} depend on each other: {', '.join(error.args[1])}") from None
    return awaits
