"""The controls of the what-if form. Each carries the edit that it stands for, and the page adds its value."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

from scheduler_core import nodes
from scheduler_core.analysis.experiments.edits import FIELDS, QUOTA_FIELDS, STRATEGY_SETS, identity, value_at
from scheduler_core.analysis.experiments.forking import SCENARIO_FIELDS
from scheduler_core.analysis.inventory import first_workloads, job_name
from scheduler_core.cluster import Cluster
from scheduler_core.kueue.controller.arrivals import is_finished
from scheduler_core.kueue.gates import can_set_gate, gate_values
from scheduler_core.kueue.releases import followed
from scheduler_core.kueue.settings import MODELLED_GATES, REMEDIES
from scheduler_core.kueue.versions import RELEASES
from scheduler_core.nodes.argo.library import Library, as_workflow
from scheduler_core.nodes.argo.plan import plan
from scheduler_core.nodes.autoscaler.groups import node_groups
from scheduler_core.nodes.kube.profiles import SchedulerSetup
from scheduler_core.objects.nodes import EXPANDERS
from scheduler_core.objects.pods import Node, Pod
from scheduler_core.objects.queues import ClusterQueue, Cohort

MOST_JOBS = 200
MOST_TEMPLATES = 60


@dataclass(frozen=True)
class Control:
    label: str
    edit: dict[str, Any]
    value: Any
    kind: Literal["text", "whole", "number", "check", "menu"] = "text"
    help: str = ""
    blank: str = ""  # What leaving it empty means, if it may be.
    choices: tuple[tuple[Any, str], ...] = ()  # Of a menu: values, with their labels.

    @property
    def edit_as_json(self) -> str:
        return json.dumps(self.edit)

    @property
    def text(self) -> str:
        return "" if self.value is None else str(self.value)

    @property
    def options(self) -> list[tuple[str, str, bool]]:
        """A value that is not among the choices stands for the first."""
        chosen = self.value if any(value == self.value for value, _ in self.choices) else self.choices[0][0]
        return [(json.dumps(value), label, value == chosen) for value, label in self.choices]


def of_scenario(cluster: Cluster, field: str, label: str, **more: Any) -> Control:
    """For a field of the Scenario, named as in its document."""
    more.setdefault("value", getattr(cluster.scenario, SCENARIO_FIELDS[field]))
    more.setdefault("kind", "whole")
    return Control(label, {"type": "SetScenario", "field": field}, **more)


def _time(cluster: Cluster, field: str, key: str, label: str, **more: Any) -> Control:
    value = getattr(cluster.scenario, SCENARIO_FIELDS[field]).get(key)
    more.setdefault("kind", "whole")
    return Control(label, {"type": "SetTime", "field": field, "key": key}, value, **more)


def policies(holder: ClusterQueue | Cohort) -> Iterator[Control]:
    kind, key = identity(holder)
    for name, field in FIELDS.items():
        if kind in field.kinds:
            edit = {"type": "SetField", "kind": kind, "key": key, "field": name}
            choices = tuple((each, each) for each in field.choices)
            yield Control(name, edit, value_at(holder.spec, field.path), "menu" if choices else "text", choices=choices)


def quotas(holder: ClusterQueue | Cohort) -> Iterator[tuple[str, str, list[Control]]]:
    """A row for each flavor and resource."""
    for flavor in (each for group in holder.spec.resource_groups for each in group.flavors):
        for quota in flavor.resources:
            where = {"kind": holder.kind, "key": holder.key, "flavor": flavor.name, "resource": quota.name}
            cells = [
                Control(
                    f"{name} of {quota.name} in {flavor.name}",
                    {"type": "SetQuota", "field": name} | where,
                    getattr(quota, attribute),
                    blank="" if name == "nominalQuota" else "none",
                )
                for name, attribute in QUOTA_FIELDS.items()
            ]
            yield flavor.name, quota.name, cells


def kueue(cluster: Cluster) -> list[Control]:
    fair, now = cluster.configuration.fair_sharing, followed(cluster)
    strategies = (fair.preemption_strategies or STRATEGY_SETS[-1]) if fair else ()
    sets = dict.fromkeys([(), *STRATEGY_SETS, strategies])
    releases = tuple((each.name, now.label if each == now.release else each.name) for each in reversed(RELEASES))
    return [
        of_scenario(cluster, "kueueVersion", "Release of Kueue", kind="menu", value=now.release.name, choices=releases),
        Control(
            "Fair sharing",
            {"type": "SetStrategies"},
            strategies,
            "menu",
            "With these preemption strategies. Off means classic preemption",
            choices=tuple((each, " then ".join(each) or "Off") for each in sets),
        ),
    ]


def gates(cluster: Cluster) -> list[Control]:
    release = followed(cluster).release
    values = gate_values(release, cluster.configuration.feature_gates)
    settable = (name for name in MODELLED_GATES if can_set_gate(release, name))
    return [Control(name, {"type": "SetGate", "name": name}, values[name], "check") for name in settable]


def engine_fixes(cluster: Cluster) -> list[Control]:
    chosen = cluster.scenario.remedies
    return [
        Control(text, {"type": "SetRemedy", "name": name}, name in chosen, "check") for name, text in REMEDIES.items()
    ]


def delays(cluster: Cluster) -> list[Control]:
    fields = (
        ("evictionSeconds", "Eviction", "Seconds that a victim keeps its quota", ""),
        ("requeueSeconds", "Requeue", "Seconds from freed quota to the next try", "as Kueue"),
        ("checkSeconds", "Admission checks", "Seconds until they answer", ""),
        ("otherRunSeconds", "Other run times", "Seconds, for each job without its own", "for ever"),
        ("maxCycles", "Stop after", "This many cycles", "no limit"),
        ("cycleCap", "Cycle cap", "The safety net, if there is no limit", "when stuck"),
    )
    found = [of_scenario(cluster, field, label, help=text, blank=blank) for field, label, text, blank in fields]
    found.insert(3, of_scenario(cluster, "otherReadySeconds", "Pods ready", help="Seconds after admission"))
    return found


@dataclass(frozen=True)
class JobTimes:
    name: str
    run: Control
    submission: Control | None  # None if it is there from the start.


def job_times(cluster: Cluster) -> tuple[list[JobTimes], int]:
    """In the order of submission, and how many more there are."""
    submit_at = cluster.scenario.submit_at
    workloads = [each for each in first_workloads(cluster).values() if not is_finished(each)]
    workloads.sort(key=lambda each: (each.key not in submit_at, submit_at.get(each.key, 0), each.key))
    rows = []
    for each in workloads[:MOST_JOBS]:
        name = job_name(each)
        submission = _time(cluster, "submitAt", each.key, f"Submission of {name}") if each.key in submit_at else None
        run = _time(cluster, "runSeconds", each.key, f"Run time of {name}", blank="as the others")
        rows.append(JobTimes(name, run, submission))
    return rows, len(workloads) - len(rows)


def node_layer(cluster: Cluster) -> dict[str, list[Control]]:
    """Only those that bear on this cluster, by title."""
    if not (nodes.wanted(cluster) or cluster.all(Node)):
        return {}
    groups: dict[str, list[Control]] = {}
    if cluster.all(ClusterQueue):
        label, text = "Place the pods of admitted workloads", "A workload is ready only once all its pods have a node."
        groups["Kueue's workloads"] = [of_scenario(cluster, "placePods", label, kind="check", help=text)]
    if templates := _template_times(cluster):
        groups["Run times of Argo's templates, in seconds"] = templates
    if node_groups(cluster):
        names = dict.fromkeys(filter(None, (*EXPANDERS, cluster.scenario.expander)))
        expanders = (("", "From the input"), *((name, name) for name in names))
        groups["Cluster autoscaler"] = [
            of_scenario(cluster, "provisionSeconds", "Provisioning", kind="number", help="Seconds to get a node"),
            of_scenario(cluster, "expander", "Expander", kind="menu", choices=expanders, help="Picks the node group"),
            of_scenario(cluster, "seed", "Seed", help="Of the random draws"),
        ]
    agent = SchedulerSetup(cluster).agent.name
    if any(pod.spec.scheduler_name == agent for pod in cluster.all(Pod)):
        waiting = (("batch", "The whole batch"), ("pod", "Each pod in turn"))
        groups["Suppositions about Volcano, which are not its behaviour"] = [
            of_scenario(cluster, "bindSeconds", "Delay between binds", kind="number", help="Seconds, for each node"),
            of_scenario(cluster, "deadlineSeconds", "Deadline", kind="number", help="Seconds to wait", blank="none"),
            of_scenario(cluster, "deadlineFor", "The deadline is for", kind="menu", choices=waiting),
        ]
    return groups


def _template_times(cluster: Cluster) -> list[Control]:
    library = Library(cluster.objects)
    steps = (step for item in library.submitted() for step in plan(as_workflow(item), library).pods)
    hints = sorted({step.template: step.seconds for step in steps if step.template}.items())[:MOST_TEMPLATES]
    return [
        _time(
            cluster,
            "templateSeconds",
            name,
            name,
            kind="number",
            help="Assumed" if seconds is None else "Inferred from its sleep",
            blank=f"{cluster.scenario.step_seconds if seconds is None else seconds:g}",
        )
        for name, seconds in hints
    ]
