"""Candidates that change what an unschedulable pod asks for, in the manifest that it comes from."""

from collections.abc import Iterator
from typing import cast

from msgspec.structs import replace

from scheduler_core.analysis.experiments.fixes.proposals import Candidate, Harm, replacing, switch
from scheduler_core.analysis.facts import NoNodeFacts, SpecChange
from scheduler_core.analysis.inventory import job_name
from scheduler_core.analysis.placement.argo_sources import FieldSource, manifests_of, source_of, templates_of
from scheduler_core.analysis.placement.spec_changes import changed, changed_container, clause
from scheduler_core.analysis.report import Finding
from scheduler_core.cluster import Cluster
from scheduler_core.nodes.argo.library import Library, as_workflow
from scheduler_core.nodes.argo.plan import plan
from scheduler_core.objects import Object
from scheduler_core.objects.argo import ArgoResource, Template
from scheduler_core.objects.owners import manifest_of
from scheduler_core.objects.pods import Pod
from scheduler_core.objects.workloads import Workload
from scheduler_core.text.wording import listed

# What a change gives up. The others only mend a slip.
_CAVEATS = {
    "tolerations": "The taint may be there to keep such pods out.",
    "whenUnsatisfiable": "The pods may then be spread unevenly.",
    "minDomains": "The pods may then be in fewer domains.",
    "nodeSelector": "The pods may then run on other nodes than were meant.",
    "nodeAffinity": "The pods may then run on other nodes than were meant.",
    "podAffinity": "The pods may then run apart from those that they were to be near.",
    "podAntiAffinity": "The pods may then share a node or zone.",
    "requests": "The program must make do with less.",
    "hostPort": "The pods can then no longer be reached on the node's address.",
}


def in_own_spec(cluster: Cluster, finding: Finding, facts: NoNodeFacts) -> Iterator[Candidate]:
    for rank, change in enumerate(facts.spec_changes):
        if finding.kind == "unplaceable-gang":
            where, objects = _in_workload(cluster, facts, change)
        elif facts.template:
            where, objects = _in_workflow(cluster, facts, change)
        else:
            where, objects = _in_pods(cluster, finding.workloads, change)
        if objects:
            caveat = _CAVEATS.get(change.field, "")
            proposal = replacing(f"{clause(change)}, in {where}", *objects, caveat=caveat)
            yield switch(proposal.id, Harm.WIDE if caveat and rank else Harm.LOCAL, proposal)


def _in_pods(cluster: Cluster, keys: list[str], change: SpecChange) -> tuple[str, list[Object]]:
    """With the other pods of their manifests that have no node yet."""
    waiting = sorted((pod for pod in cluster.all(Pod) if not pod.spec.node_name), key=lambda pod: pod.key)
    stuck = set(keys)
    manifests = {manifest_of(pod): None for pod in waiting if pod.key in stuck}
    pairs = ((pod, changed(pod.spec, change)) for pod in waiting if manifest_of(pod) in manifests)
    return listed(manifests), [replace(pod, spec=spec) for pod, spec in pairs if spec != pod.spec]


def _in_workload(cluster: Cluster, facts: NoNodeFacts, change: SpecChange) -> tuple[str, list[Object]]:
    for workload in (each for each in cluster.all(Workload) if each.key == facts.owner):
        pod_sets = tuple(
            replace(each, template=replace(each.template, spec=changed(each.template.spec, change)))
            if each.name == facts.template
            else each
            for each in workload.spec.pod_sets
        )
        # The grant of a workload that holds quota would no longer match its requests.
        if pod_sets != workload.spec.pod_sets and not (change.field == "requests" and workload.status.admission):
            where = f"pod set {facts.template} of {job_name(workload)}"
            return where, [replace(workload, spec=replace(workload.spec, pod_sets=pod_sets))]
    return "", []


def _in_workflow(cluster: Cluster, facts: NoNodeFacts, change: SpecChange) -> tuple[str, list[Object]]:
    manifests = manifests_of(cluster, facts.owner)
    steps = plan(as_workflow(manifests[0]), Library(cluster.objects)).pods if manifests else []
    pod = next((step.pod for step in steps if step.template == facts.template), None)
    if pod is None:
        return "", []
    attribute = {"tolerations": "tolerations", "nodeSelector": "node_selector"}.get(change.field, "affinity")
    source = source_of(manifests, facts.template, attribute, getattr(pod.spec, attribute))
    if change.field in ("requests", "hostPort"):
        source = next((each for each in templates_of(manifests) if each.name == facts.template), source)
    new = _changed_at(source, change)
    return str(source), [] if new == source.owner else [cast(Object, new)]


def _changed_at(source: FieldSource, change: SpecChange) -> ArgoResource:
    owner, spec = source.owner, source.owner.spec
    if source.template is None:
        return replace(owner, spec=changed(spec, change))
    templates = tuple(_template(each, change) if each is source.template else each for each in spec.templates)
    return replace(owner, spec=replace(spec, templates=templates))


def _template(template: Template, change: SpecChange) -> Template:
    """Argo names the template's one container main."""
    for attribute in ("container", "script"):
        if own := getattr(template, attribute):
            new = replace(changed_container(replace(own, name="main"), change), name=own.name)
            template = replace(template, **{attribute: new})
    return changed(template, change)
