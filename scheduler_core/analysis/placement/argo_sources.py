"""Which manifest gave an Argo pod one of its scheduling fields."""

from typing import NamedTuple

from scheduler_core.cluster import Cluster
from scheduler_core.nodes.argo.library import as_workflow, tasks_of
from scheduler_core.objects.argo import ArgoResource, Template


class FieldSource(NamedTuple):
    owner: ArgoResource
    template: Template | None  # None for the owner's own spec.

    @property
    def name(self) -> str:
        return self.template.name if self.template else ""

    def __str__(self) -> str:
        owner = f"{self.owner.kind} {self.owner.key}"
        return f"template {self.template.name} of {owner}" if self.template else owner


def manifests_of(cluster: Cluster, workflow: str) -> list[ArgoResource]:
    """The workflow of that key, and then the templates that it refers to."""
    every = sorted(cluster.all(ArgoResource), key=lambda each: (each.kind != "Workflow", each.key))
    found = [each for each in every if as_workflow(each).key == workflow][:1]
    for owner in found:
        references = [owner.spec.workflow_template_ref, *(task.template_ref for task in tasks_of(owner.spec))]
        wanted = {(each.cluster_scope, each.name) for each in references if each}
        found += [
            each
            for each in every
            if (each.kind == "ClusterWorkflowTemplate", each.metadata.name) in wanted
            and each.kind != "Workflow"
            and each.metadata.namespace in ("", "default", workflow.partition("/")[0])
            and each not in found
        ]
    return found


def templates_of(manifests: list[ArgoResource]) -> list[FieldSource]:
    return [FieldSource(owner, each) for owner in manifests for each in owner.spec.templates]


def source_of(manifests: list[ArgoResource], template: str, attribute: str, value: object) -> FieldSource:
    """`value` is the pod's. Its template's field replaces that of the dag around it, and that one the workflow's."""
    sources = templates_of(manifests)
    own = (each for each in sources if each.name == template)
    around = (each for each in sources if each.template and (each.template.dag or each.template.steps))
    found = [
        *(each for each in own if getattr(each.template, attribute)),
        *(each for each in around if value and getattr(each.template, attribute) == value),
        *(FieldSource(owner, None) for owner in manifests if getattr(owner.spec, attribute)),
    ]
    return found[0] if found else FieldSource(manifests[0], None)
