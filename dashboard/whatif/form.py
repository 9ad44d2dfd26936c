"""The what-if form, which is the one way to change a replay. The page sends the changed `controls` to `forks`."""

from itertools import islice

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from msgspec.structs import replace

from dashboard.responses import Problem, json_response
from dashboard.security.access import replay_view
from dashboard.whatif import controls
from replay.models import Replay
from replay.storage import store
from scheduler_core.analysis.experiments.edits import identity
from scheduler_core.analysis.experiments.fixes.one_click import changes_the_engine, one_click
from scheduler_core.analysis.experiments.forking import as_edited
from scheduler_core.analysis.facts import LoopFacts, QueueFacts
from scheduler_core.analysis.inventory import first_workloads, job_name
from scheduler_core.cluster import Cluster
from scheduler_core.intake.writing import documents, manifest, to_yaml
from scheduler_core.kueue.controller.arrivals import is_finished
from scheduler_core.objects.pods import Node
from scheduler_core.objects.queues import ClusterQueue, Cohort, LocalQueue
from scheduler_core.objects.workloads import Workload

MOST_CHOICES = 1000  # In a list of suggestions. Any other name can still be typed.


@replay_view("work")
def whole(request: HttpRequest, replay: Replay) -> HttpResponse:
    findings = store.findings(replay)
    offered, cluster = one_click(store.cluster(replay), findings), as_edited(store.cluster(replay))
    involved: list[str] = []
    for facts in (each.facts for each in findings):
        involved += facts.cluster_queues if isinstance(facts, LoopFacts) else []
        involved += [facts.cluster_queue] if isinstance(facts, QueueFacts) else []
    holders = sorted((item for item in cluster.objects if isinstance(item, ClusterQueue | Cohort)), key=identity)
    workloads = (each for each in first_workloads(cluster).values() if not is_finished(each))
    # Workloads go last, since they may be thousands.
    objects = sorted(cluster.objects, key=lambda item: (isinstance(item, Workload), identity(item)))
    times, unlisted = controls.job_times(cluster)
    context = {
        "presets": [each for each in offered if not changes_the_engine(each)],
        "engine_presets": [each for each in offered if changes_the_engine(each)],
        "holders": [("/".join(identity(each)), f"{each.kind} {each.key}") for each in holders],
        "holder": next((f"ClusterQueue/{name}" for name in involved if name), ""),
        "has_edits_later": any(isinstance(event.apply, ClusterQueue | Cohort) for event in cluster.scenario.events),
        "kueue": controls.kueue(cluster),
        "gates": controls.gates(cluster),
        "engine_fixes": controls.engine_fixes(cluster),
        "delays": controls.delays(cluster),
        "times": times,
        "unlisted": unlisted,
        "ordered": any(each.submission for each in times),
        "node_layer": controls.node_layer(cluster),
        "workloads": [
            (job_name(each), f"priority {each.spec.priority or 0}") for each in islice(workloads, MOST_CHOICES)
        ],
        "nodes": sorted(each.key for each in cluster.all(Node))[:MOST_CHOICES],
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
    holder = next((item for item in as_edited(store.cluster(replay)).objects if identity(item) == (kind, key)), None)
    if not isinstance(holder, ClusterQueue | Cohort):
        raise Problem("There is no such ClusterQueue or cohort.", 404)
    context = {"controls": list(controls.policies(holder)), "rows": list(controls.quotas(holder))}
    return render(request, "whatif/queue.html", context)


@replay_view("work")
def as_yaml(request: HttpRequest, replay: Replay) -> HttpResponse:
    """One object, or the Scenario, to start an edit from."""
    cluster = store.cluster(replay)
    kind, _, key = request.GET.get("of", "").strip().partition(" ")
    if kind == "Scenario":
        # With a start, the Scenario is never empty.
        scenario = replace(cluster.scenario, start=cluster.scenario.start or store.last_playhead(replay).start or None)
        return json_response({"text": to_yaml(documents(Cluster(scenario=scenario)))})
    cluster = as_edited(cluster)
    item = next((each for each in (*cluster.objects, cluster.configuration) if identity(each) == (kind, key)), None)
    if item is None:
        raise Problem("There is no such object. Give its kind and name, as in: ClusterQueue research", 404)
    return json_response({"text": to_yaml([manifest(item)])})
