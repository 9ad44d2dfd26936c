"""Argo's Workflow and its templates, without anything that they run."""

from typing import Any, ClassVar

from scheduler_core.objects.meta import NO_METADATA, Metadata, Part, Resource
from scheduler_core.objects.pods import Affinity, Container, Toleration
from scheduler_core.objects.queues import Present

# On a template: how long its pod runs, taken from a `sleep` before the command was dropped.
RUN_SECONDS = "cyclescope/run-seconds"
# On a workflow: the numbers that end its pods' names. They are hashes of values that are not kept.
POD_IDS = "cyclescope/pod-ids"
# On a workflow: how each `when` came out, each time it was met, since neither it nor the values that it tests are kept.
CONDITIONS = "cyclescope/conditions"
# On a pod: the step that it runs.
STEP_NAME = "workflows.argoproj.io/node-name"
WORKFLOW_LABEL = "workflows.argoproj.io/workflow"

Scalar = str | int | float | bool


class Parameter(Part, kw_only=True, frozen=True):
    name: str
    value: Any = None
    default: Any = None


class Parameters(Part, kw_only=True, frozen=True):
    parameters: tuple[Parameter, ...] = ()


class Sequence(Part, kw_only=True, frozen=True):
    count: str | int | None = None
    start: str | int = 0
    end: str | int | None = None
    format: str = ""


class TemplateRef(Part, kw_only=True, frozen=True):
    name: str = ""
    template: str = ""
    cluster_scope: bool = False


class Task(Part, kw_only=True, frozen=True):
    """A task of a dag, or a step."""

    name: str = ""
    template: str = ""
    template_ref: TemplateRef | None = None
    inline: "Template | None" = None
    arguments: Parameters = Parameters()
    dependencies: tuple[str, ...] = ()
    depends: str = ""
    when: Scalar = ""
    with_items: tuple[Any, ...] | None = None
    with_param: str = ""
    with_sequence: Sequence | None = None
    on_exit: str = ""
    hooks: Present | None = None


class Dag(Part, kw_only=True, frozen=True):
    tasks: tuple[Task, ...] = ()
    target: str = ""


class ContainerSet(Part, kw_only=True, frozen=True):
    containers: tuple[Container, ...] = ()


class Suspend(Part, kw_only=True, frozen=True):
    duration: str | int = ""


class SchedulingFields(Part, kw_only=True, frozen=True):
    """The fields that a workflow and a template have in common."""

    parallelism: int | None = None
    node_selector: dict[str, str] = {}
    affinity: Affinity | None = None
    tolerations: tuple[Toleration, ...] = ()
    scheduler_name: str = ""
    pod_spec_patch: str = ""
    retry_strategy: Present | None = None
    synchronization: Present | None = None
    active_deadline_seconds: str | int | None = None


class Template(SchedulingFields, kw_only=True, frozen=True):
    name: str = ""
    metadata: Metadata = NO_METADATA
    inputs: Parameters = Parameters()
    dag: Dag | None = None
    steps: tuple[tuple[Task, ...], ...] | None = None
    container: Container | None = None
    script: Container | None = None
    container_set: ContainerSet | None = None
    resource: Present | None = None
    data: Present | None = None
    suspend: Suspend | None = None
    sidecars: tuple[Container, ...] = ()
    init_containers: tuple[Container, ...] = ()
    priority_class_name: str = ""
    daemon: bool = False
    memoize: Present | None = None


class WorkflowSpec(SchedulingFields, kw_only=True, frozen=True):
    entrypoint: str = ""
    on_exit: str = ""
    arguments: Parameters = Parameters()
    templates: tuple[Template, ...] = ()
    template_defaults: Template | None = None
    workflow_template_ref: TemplateRef | None = None
    pod_metadata: Metadata = NO_METADATA
    pod_priority_class_name: str = ""
    suspend: bool = False
    hooks: Present | None = None


class StepStatus(Part, kw_only=True, frozen=True):
    name: str = ""
    phase: str = ""


class WorkflowStatus(Part, kw_only=True, frozen=True):
    phase: str = ""
    nodes: dict[str, StepStatus] = {}


class ArgoResource(Resource, kw_only=True, frozen=True):
    API_VERSION: ClassVar[str] = "argoproj.io/v1alpha1"

    spec: WorkflowSpec = WorkflowSpec()


class Workflow(ArgoResource, kw_only=True, frozen=True):
    status: WorkflowStatus = WorkflowStatus()


class WorkflowTemplate(ArgoResource, kw_only=True, frozen=True):
    pass


class ClusterWorkflowTemplate(ArgoResource, kw_only=True, frozen=True):
    pass
