"""The form that changes what a replay assumed. A replay never changes, so this starts another."""

from collections.abc import Mapping
from itertools import chain
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from msgspec.structs import replace

from dashboard.responses import Problem, json_response
from dashboard.security.access import owner_of, replay_view
from dashboard.viewer.timelines import timeline_of
from replay.models import Replay
from replay.storage import store
from replay.work import replays
from scheduler_core.cluster import Cluster
from scheduler_core.objects.configuration import Configuration, FairSharingConfig
from scheduler_core.objects.workloads import Workload
from scheduler_core.trace.assumptions import Assumption

MOST_ROWS = 200
LARGEST = 1_000_000_000
STRATEGIES = ("LessThanOrEqualToFinalShare", "LessThanInitialShare")
SCENARIO_FIELDS = ("eviction_seconds", "requeue_seconds", "check_seconds", "max_cycles", "cycle_cap")


def _whole(label: str, help_text: str = "", least: int = 0, blank: str = "") -> forms.IntegerField:
    """A whole number. `blank` says what leaving it out means, if it may be left out."""
    widget = forms.NumberInput({"placeholder": blank, "aria-label": label})
    return forms.IntegerField(
        label=label, help_text=help_text, min_value=least, max_value=LARGEST, required=not blank, widget=widget
    )


class ScenarioForm(forms.Form):
    fair_sharing = forms.BooleanField(required=False)
    eviction_seconds = _whole("Eviction", "A victim keeps its quota this long")
    requeue_seconds = _whole("Requeue", "From freed quota to the next try", blank="as Kueue")
    check_seconds = _whole("Admission checks", "From reservation to their answer")
    max_cycles = _whole("Stop after", "This many cycles", least=1, blank="no limit")
    cycle_cap = _whole("Cycle cap", "The safety net, if there is no limit", least=1, blank="when stuck")
    run_seconds = _whole("Other run times", "For each workload without its own", least=1, blank="for ever")

    def __init__(self, cluster: Cluster, names: Mapping[str, str], data: Mapping[str, Any] | None = None) -> None:
        """`names` has a name for each workload that may be given times of its own."""
        scenario = cluster.scenario
        initial = {field: getattr(scenario, field) for field in SCENARIO_FIELDS}
        super().__init__(data, initial={**initial, "fair_sharing": cluster.configuration.fair_sharing is not None})
        self.cluster = cluster
        self.keys = sorted(names, key=lambda key: (scenario.submit_at.get(key, LARGEST + 1), key))[:MOST_ROWS]
        self._names = names
        for row, key in enumerate(self.keys):
            self.fields[f"run-{row}"] = _whole(f"Run time of {names[key]}", blank="for ever")
            self.initial[f"run-{row}"] = scenario.run_seconds.get(key)
            if key in scenario.submit_at:
                self.fields[f"submit-{row}"] = _whole(f"Submission of {names[key]}")
                self.initial[f"submit-{row}"] = scenario.submit_at[key]

    def rows(self) -> list[dict[str, object]]:
        return [
            {"key": key, "name": self._names[key], "run": self[f"run-{row}"]}
            | ({"submit": self[f"submit-{row}"]} if f"submit-{row}" in self.fields else {})
            for row, key in enumerate(self.keys)
        ]

    def problems(self) -> str:
        return "\n".join(f"{self.fields[name].label}: {errors[0]!s}" for name, errors in self.errors.items())

    def changed_cluster(self) -> Cluster:
        given, cluster = self.cleaned_data, self.cluster
        run_seconds, submit_at = dict(cluster.scenario.run_seconds), dict(cluster.scenario.submit_at)
        for row, key in enumerate(self.keys):
            run_seconds[key] = given[f"run-{row}"]
            if key in submit_at:
                submit_at[key] = given[f"submit-{row}"]
        run_seconds = {key: seconds for key, seconds in run_seconds.items() if seconds is not None}
        if given["run_seconds"]:
            run_seconds = dict.fromkeys(self._names, given["run_seconds"]) | run_seconds
        fields = {field: given[field] for field in SCENARIO_FIELDS}
        cluster = replace(
            cluster, scenario=replace(cluster.scenario, run_seconds=run_seconds, submit_at=submit_at, **fields)
        )
        if submit_at != self.cluster.scenario.submit_at:
            cluster = _assuming(cluster, "Manifests were submitted", "at the times that were set in the form.")
        return _with_fair_sharing(cluster, given["fair_sharing"]) if "fair_sharing" in self.changed_data else cluster


def _with_fair_sharing(cluster: Cluster, on: bool) -> Cluster:
    fair_sharing = FairSharingConfig(preemption_strategies=STRATEGIES) if on else None
    others = [item for item in cluster.objects if not isinstance(item, Configuration)]
    cluster = replace(cluster, objects=(*others, replace(cluster.configuration, fair_sharing=fair_sharing)))
    state = "on, with both strategies," if on else "off"
    if cluster.reading.configuration == "assumed":
        opening = "The input has no Kueue Configuration, so the defaults were assumed."
        return _assuming(cluster, "no-configuration", f"{opening} Fair sharing was switched {state} in the form.")
    return _assuming(cluster, "fair-sharing-switched", f"Fair sharing was switched {state} in the form.")


def _assuming(cluster: Cluster, kind: str, text: str) -> Cluster:
    """With a new assumption in place of the one of its kind, which no longer holds."""
    kept = [each for each in cluster.reading.assumptions if each.kind != kind]
    return replace(cluster, reading=replace(cluster.reading, assumptions=(*kept, Assumption(kind, text))))


@replay_view("work", "GET", "POST")
def edit(request: HttpRequest, replay: Replay) -> HttpResponse:
    cluster = store.cluster(replay)
    if cluster.history is not None:
        raise Problem("A recording shows what happened, so it has no assumptions to change. Rewind it first.", 400)
    everything = chain(cluster.objects, (event.apply for event in cluster.scenario.events))
    with timeline_of(replay) as timeline:
        names = {item.key: timeline.name_of(item.key) for item in everything if isinstance(item, Workload)}
    if request.method != "POST":
        form = ScenarioForm(cluster, names)
        context = {"form": form, "unlisted": len(names) - len(form.keys), "ordered": bool(cluster.scenario.submit_at)}
        return render(request, "viewer/scenario.html", context)
    form = ScenarioForm(cluster, names, request.POST)
    if not form.is_valid():
        raise Problem(form.problems(), 400)
    name = f"{replay.name.removesuffix(', changed')}, changed"
    started = replays.create(form.changed_cluster(), name, owner_of(request), parent=replay)
    return json_response({"id": started.id, "url": started.get_absolute_url()}, status=202)
