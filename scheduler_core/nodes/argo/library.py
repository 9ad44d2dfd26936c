"""The workflows of an input, and the templates that they refer to."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import asdict, replace

from scheduler_core.nodes.argo.expressions import substitute
from scheduler_core.objects.argo import (
    ArgoResource,
    Parameters,
    Task,
    Template,
    TemplateRef,
    Workflow,
    WorkflowSpec,
)
from scheduler_core.objects.meta import Resource
from scheduler_core.objects.nodes import ConfigData, ConfigMap

S = TypeVar("S", bound=Struct)
Templates = tuple[str, dict[str, Template]]  # The namespace that references are looked up in, and those in reach.


class Invalid(Exception):
    """Why Argo would not run a workflow."""


class Library:
    def __init__(self, objects: Iterable[Resource]) -> None:
        ordered = sorted((o for o in objects if isinstance(o, ArgoResource | ConfigMap)), key=lambda o: (o.key, o.kind))
        self._owners = {(each.kind, each.key): each for each in ordered if isinstance(each, ArgoResource)}
        configs = [each.data for each in ordered if isinstance(each, ConfigMap)]
        self.config = next((data for data in configs if data.executor or data.main_container), ConfigData())
        self._templates: dict[tuple[str, str], dict[str, Template]] = {}
        self.steps = 0  # How many have been planned from it.

    def submitted(self) -> list[ArgoResource]:
        """The Workflows. Failing any, the templates that nothing refers to, as if each were submitted once."""
        owners = list(self._owners.values())
        if workflows := [each for each in owners if isinstance(each, Workflow)]:
            return [each for each in workflows if each.status.phase not in ("Succeeded", "Failed", "Error")]
        used = {t.template_ref.name for each in owners for t in tasks_of(each.spec) if t.template_ref}
        return [each for each in owners if each.spec.entrypoint and each.metadata.name not in used]

    def resolve(self, workflow: Workflow) -> Workflow:
        """With the spec of its `workflowTemplateRef` under its own."""
        if (reference := workflow.spec.workflow_template_ref) is None:
            return workflow
        own, base = workflow.spec, self._owner(reference, workflow.metadata.namespace).spec
        arguments = Parameters(parameters=base.arguments.parameters + own.arguments.parameters)
        spec = replace(_over(base, own), arguments=arguments, templates=base.templates + own.templates)
        return replace(workflow, spec=spec)

    def templates(self, workflow: Workflow) -> Templates:
        return workflow.metadata.namespace, _by_name(workflow.spec)

    def find(self, task: Task, templates: Templates, scope: dict[str, str]) -> tuple[Template, Templates]:
        """The template that a task runs, and those that it can name in turn."""
        if task.inline is not None:
            return task.inline, templates
        (namespace, by_name), name = templates, task.template
        if task.template_ref is not None:
            reference = replace(task.template_ref, name=substitute(task.template_ref.name, scope))
            owner = self._owner(reference, namespace)
            if (owner.kind, owner.key) not in self._templates:
                self._templates[owner.kind, owner.key] = _by_name(owner.spec)
            by_name, name = self._templates[owner.kind, owner.key], reference.template
        name = substitute(name, scope)
        if name not in by_name:
            raise Invalid(f"it has no template named {name}" if name else "it names no template to run")
        return by_name[name], (namespace, by_name)

    def _owner(self, reference: TemplateRef, namespace: str) -> ArgoResource:
        kind = "ClusterWorkflowTemplate" if reference.cluster_scope else "WorkflowTemplate"
        # A manifest that is applied with `kubectl -n` names no namespace, and is read into the default one.
        for key in (f"{namespace}/{reference.name}", f"default/{reference.name}", reference.name):
            if (kind, key) in self._owners:
                return self._owners[kind, key]
        raise Invalid(f"it refers to the {kind} {reference.name}, which is not in the input")


def as_workflow(item: ArgoResource) -> Workflow:
    metadata = replace(item.metadata, namespace=item.metadata.namespace or "default")
    return (
        replace(item, metadata=metadata) if isinstance(item, Workflow) else Workflow(metadata=metadata, spec=item.spec)
    )


def tasks_of(spec: WorkflowSpec) -> Iterator[Task]:
    templates = list(spec.templates)
    for template in templates:
        for task in (*(template.dag.tasks if template.dag else ()), *(t for g in template.steps or () for t in g)):
            yield task
            if task.inline is not None:
                templates.append(task.inline)


def _by_name(spec: WorkflowSpec) -> dict[str, Template]:
    # The defaults' own container or script would change what kind of template it is.
    defaults = replace(spec.template_defaults or Template(), container=None, script=None)
    defaults = replace(defaults, retry_strategy=defaults.retry_strategy or spec.retry_strategy)
    return {template.name: _over(defaults, template) for template in spec.templates}


def _over(base: S, top: S) -> S:
    unset = asdict(type(top)())
    return replace(base, **{name: value for name, value in asdict(top).items() if value != unset[name]})
