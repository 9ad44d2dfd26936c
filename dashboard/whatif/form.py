"""The what-if form. Each control carries the edit that it stands for, and the page sends those that were changed."""

import json
from itertools import islice
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from msgspec.structs import replace

from dashboard.responses import Problem, json_response
from dashboard.security.access import replay_view
from replay.models import Replay
from replay.storage import store
from scheduler_core.analysis.experiments.edits import FIELDS, QUOTA_FIELDS, STRATEGY_SETS, identity, value_at
from scheduler_core.analysis.experiments.fixes.one_click import changes_the_engine, one_click
from scheduler_core.analysis.experiments.fixes.patches import manifest
from scheduler_core.analysis.facts import LoopFacts, QueueFacts
from scheduler_core.analysis.inventory import every_version, job_name
from scheduler_core.cluster import Cluster
from scheduler_core.intake.writing import documents, to_yaml
from scheduler_core.kueue.gates import can_set_gate, gate_values
from scheduler_core.kueue.releases import followed
from scheduler_core.kueue.settings import MODELLED_GATES, REMEDIES
from scheduler_core.objects.queues import ClusterQueue, Cohort, LocalQueue
from scheduler_core.objects.workloads import Workload

MOST_CHOICES = 1000  # In a list of suggestions. Any other name can still be typed.
_DELAYS = {
    "evictionSeconds": ("eviction_seconds", "Eviction", "Seconds that a victim keeps its quota"),
    "requeueSeconds": ("requeue_seconds", "Requeue", "Seconds from freed quota to the next try"),
    "checkSeconds": ("check_seconds", "Admission checks", "Seconds until they answer"),
    "maxCycles": ("max_cycles", "Stop after", "Cycles. Empty is no limit"),
}

Control = dict[str, Any]


def _control(label: str, value: object, edit: dict[str, Any], **more: object) -> Control:
    return {"label": label, "value": "" if value is None else value, "edit": json.dumps(edit), **more}


@replay_view("work")
def whole(request: HttpRequest, replay: Replay) -> HttpResponse:
    cluster, findings = store.cluster(replay), store.findings(replay)
    configuration, scenario = cluster.configuration, cluster.scenario
    offered = one_click(cluster, findings)
    release = followed(cluster).release
    gates = gate_values(release, configuration.feature_gates)
    fair = configuration.fair_sharing
    strategies = (fair.preemption_strategies or STRATEGY_SETS[-1]) if fair else ()
    involved: list[str] = []
    for facts in (each.facts for each in findings):
        involved += facts.cluster_queues if isinstance(facts, LoopFacts) else []
        involved += [facts.cluster_queue] if isinstance(facts, QueueFacts) else []
    holders = sorted((item for item in cluster.objects if isinstance(item, ClusterQueue | Cohort)), key=identity)
    workloads = {item.key: item for item in every_version(cluster) if isinstance(item, Workload)}
    # Workloads go last, since they may be thousands.
    objects = sorted(cluster.objects, key=lambda item: (isinstance(item, Workload), identity(item)))
    context = {
        "presets": [each for each in offered if not changes_the_engine(each)],
        "engine_presets": [each for each in offered if changes_the_engine(each)],
        "holders": [("/".join(identity(each)), f"{each.kind} {each.key}") for each in holders],
        "holder": next((f"ClusterQueue/{name}" for name in involved if name), ""),
        "has_edits_later": any(isinstance(event.apply, ClusterQueue | Cohort) for event in scenario.events),
        "strategies": [
            (json.dumps(each), " then ".join(each) or "Fair sharing off", each == strategies)
            for each in dict.fromkeys([(), *STRATEGY_SETS, strategies])
        ],
        "gates": [
            _control(name, gates[name], {"type": "SetGate", "name": name})
            for name in MODELLED_GATES
            if can_set_gate(release, name)
        ],
        "remedies": [
            _control(label, name in scenario.remedies, {"type": "SetRemedy", "name": name})
            for name, label in REMEDIES.items()
        ],
        "delays": [
            {"name": name, "label": label, "help": help_text, "value": getattr(scenario, attribute)}
            for name, (attribute, label, help_text) in _DELAYS.items()
        ],
        "workloads": [
            (job_name(each), f"priority {each.spec.priority or 0}") for each in islice(workloads.values(), MOST_CHOICES)
        ],
        "local_queues": sorted(each.key for each in cluster.all(LocalQueue))[:MOST_CHOICES],
        "example_requests": _example_requests(cluster),
        "objects": [" ".join(identity(item)).strip() for item in objects[:MOST_CHOICES]],
        "cycles": replay.cycles,
    }
    return render(request, "whatif/form.html", context)


def _example_requests(cluster: Cluster) -> str:
    groups = [group for each in cluster.all(ClusterQueue) for group in each.spec.resource_groups]
    covered = dict.fromkeys(name for group in groups for name in group.covered_resources if name != "pods")
    return ", ".join(f"{name}={'1Gi' if name == 'memory' else 1}" for name in islice(covered, 3))


@replay_view("work")
def queue(request: HttpRequest, replay: Replay) -> HttpResponse:
    """The controls of one ClusterQueue or cohort."""
    kind, _, key = request.GET.get("of", "").partition("/")
    holder = next((item for item in store.cluster(replay).objects if identity(item) == (kind, key)), None)
    if not isinstance(holder, ClusterQueue | Cohort):
        raise Problem("There is no such ClusterQueue or cohort.", 404)
    target = {"kind": kind, "key": key}
    fields = [
        _control(
            name, value_at(holder.spec, each.path), {"type": "SetField", "field": name} | target, choices=each.choices
        )
        for name, each in FIELDS.items()
        if kind in each.kinds
    ]
    rows = []
    for flavor in (each for group in holder.spec.resource_groups for each in group.flavors):
        for quota in flavor.resources:
            edit = {"type": "SetQuota", "flavor": flavor.name, "resource": quota.name} | target
            cells = [
                _control(f"{name} of {quota.name} in {flavor.name}", getattr(quota, attribute), edit | {"field": name})
                for name, attribute in QUOTA_FIELDS.items()
            ]
            rows.append((flavor.name, quota.name, cells))
    return render(request, "whatif/queue.html", {"fields": fields, "rows": rows})


@replay_view("work")
def as_yaml(request: HttpRequest, replay: Replay) -> HttpResponse:
    """One object, or the Scenario, to start an edit from."""
    cluster = store.cluster(replay)
    kind, _, key = request.GET.get("of", "").strip().partition(" ")
    if kind == "Scenario":
        # With a start, the Scenario is never empty.
        scenario = replace(cluster.scenario, start=cluster.scenario.start or store.last_playhead(replay).start or None)
        return json_response({"text": to_yaml(documents(Cluster(scenario=scenario)))})
    item = next((each for each in (*cluster.objects, cluster.configuration) if identity(each) == (kind, key)), None)
    if item is None:
        raise Problem("There is no such object. Give its kind and name, as in: ClusterQueue research", 404)
    return json_response({"text": to_yaml([manifest(item)])})
