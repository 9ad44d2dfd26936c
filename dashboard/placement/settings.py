"""The form for what the node layer assumes. A replay never changes, so this starts a fork."""

from collections.abc import Mapping
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from dashboard.responses import Problem, json_response
from dashboard.security.access import may, owner_of, replay_view
from replay.models import Replay
from replay.storage import store
from replay.work.forks import create_fork
from scheduler_core import nodes
from scheduler_core.analysis.experiments.edits import CannotEdit, SetScenario
from scheduler_core.cluster import Cluster
from scheduler_core.nodes.argo.library import Library, as_workflow
from scheduler_core.nodes.argo.plan import plan
from scheduler_core.nodes.autoscaler.groups import node_groups
from scheduler_core.nodes.kube.profiles import SchedulerSetup
from scheduler_core.objects.nodes import EXPANDERS
from scheduler_core.objects.pods import Node, Pod
from scheduler_core.objects.queues import ClusterQueue

MOST_TEMPLATES = 60
LARGEST = 1_000_000_000
_TEMPLATE = "template-"


def _seconds(label: str, help_text: str = "", blank: str = "") -> forms.Field:
    """`blank` says what leaving it out means, if it may be left out."""
    widget = forms.NumberInput({"placeholder": blank})
    return forms.FloatField(
        label=label, help_text=help_text, min_value=0, max_value=LARGEST, required=not blank, widget=widget
    )


class NodeForm(forms.Form):
    """Has only the fields that bear on its cluster. Most are named as the Scenario's attributes."""

    def __init__(self, cluster: Cluster, data: Mapping[str, Any] | None = None) -> None:
        super().__init__(data)
        self._scenario = scenario = cluster.scenario
        self._sets: dict[str, list[str]] = {}
        if cluster.all(ClusterQueue):
            self.fields["place_pods"] = forms.BooleanField(required=False)
            self.initial["place_pods"] = scenario.place_pods
        self._templates = self._add_run_times(cluster)
        if node_groups(cluster):
            choices = dict.fromkeys(filter(None, (*EXPANDERS, scenario.expander)))
            self._add(
                "Cluster autoscaler",
                provision_seconds=_seconds("Provisioning", "Seconds until new nodes are ready"),
                expander=forms.ChoiceField(
                    choices=[("", "From the input"), *((name, name) for name in choices)],
                    required=False,
                    help_text="Picks the group that grows",
                ),
                seed=forms.IntegerField(min_value=-LARGEST, max_value=LARGEST, help_text="Of the random draws"),
            )
        agent = SchedulerSetup(cluster).agent.name
        if any(pod.spec.scheduler_name == agent for pod in cluster.all(Pod)):
            self._add(
                "Suppositions about Volcano, which are not its behaviour",
                bind_seconds=_seconds("Delay between binds", "Seconds, for each node"),
                deadline_seconds=_seconds("Deadline", "Seconds that a client waits", "none"),
                deadline_for=forms.ChoiceField(
                    label="The deadline is for", choices=[("batch", "The whole batch"), ("pod", "Each pod in turn")]
                ),
            )

    def _add(self, title: str, **fields: forms.Field) -> None:
        self.fields.update(fields)
        self._sets[title] = list(fields)
        for name in fields:
            self.initial[name] = getattr(self._scenario, name, None)

    def _add_run_times(self, cluster: Cluster) -> list[str]:
        library = Library(cluster.objects)
        steps = (step for item in library.submitted() for step in plan(as_workflow(item), library).pods)
        hints = dict(sorted({step.template: step.seconds for step in steps if step.template}.items())[:MOST_TEMPLATES])
        fields = {
            f"{_TEMPLATE}{row}": _seconds(name, "Assumed", f"{self._scenario.step_seconds:g}")
            if seconds is None
            else _seconds(name, "Inferred from its sleep", f"{seconds:g}")
            for row, (name, seconds) in enumerate(hints.items())
        }
        self._add("Run times of Argo's templates, in seconds", **fields)
        for field, name in zip(fields, hints, strict=True):
            self.initial[field] = self._scenario.template_seconds.get(name)
        return list(hints)

    def sets(self) -> dict[str, list[forms.BoundField]]:
        return {title: [self[name] for name in names] for title, names in self._sets.items() if names}

    def edit(self) -> SetScenario:
        given = self.cleaned_data
        fields = {_camel(name): given[name] for name in self.changed_data if not name.startswith(_TEMPLATE)}
        if any(name.startswith(_TEMPLATE) for name in self.changed_data):
            times = self._scenario.template_seconds | {
                n: given[f"{_TEMPLATE}{r}"] for r, n in enumerate(self._templates)
            }
            fields["templateSeconds"] = {name: seconds for name, seconds in times.items() if seconds is not None}
        return SetScenario(fields)


def _camel(name: str) -> str:
    first, *rest = name.split("_")
    return first + "".join(word.title() for word in rest)


@replay_view()
def offer(request: HttpRequest, replay: Replay) -> HttpResponse:
    """The section of the Input tab that leads to the form."""
    cluster = store.cluster(replay)
    placing = nodes.wanted(cluster)
    possible = cluster.history is None and may(request, replay, "work") and (placing or cluster.all(Node))
    return render(
        request, "placement/offer.html", {"offered": possible and NodeForm(cluster).fields, "placing": placing}
    )


@replay_view("work", "GET", "POST")
def edit(request: HttpRequest, replay: Replay) -> HttpResponse:
    cluster = store.cluster(replay)
    if request.method != "POST":
        return render(request, "placement/settings.html", {"form": NodeForm(cluster)})
    form = NodeForm(cluster, request.POST)
    if not form.is_valid():
        raise Problem("\n".join(f"{form[name].label}: {errors[0]!s}" for name, errors in form.errors.items()), 400)
    if not form.has_changed():
        raise Problem("Nothing is changed yet.", 400)
    try:
        started = create_fork(replay, owner_of(request), (form.edit(),), None, "")
    except CannotEdit as error:
        raise Problem(str(error), 400) from None
    return json_response({"id": started.id, "url": started.get_absolute_url()}, status=202)
