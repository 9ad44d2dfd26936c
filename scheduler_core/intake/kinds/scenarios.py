"""Reading a Scenario. Its events can hold as many Workloads as a dump, so they are read one by one."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

from msgspec import Raw, Struct
from msgspec.structs import replace

from scheduler_core.intake import limits
from scheduler_core.intake.documents import RawDocument, decoded, opens
from scheduler_core.intake.files.json_reader import elements
from scheduler_core.intake.jobs.slices import with_slices
from scheduler_core.intake.kinds.arrivals import ArrivalReader
from scheduler_core.intake.problems import Place, Remarks, too_much
from scheduler_core.intake.schema.checking import check
from scheduler_core.intake.schema.decoding import directly
from scheduler_core.intake.schema.spelling import did_you_mean
from scheduler_core.kueue.releases import BEHAVIOURS
from scheduler_core.kueue.versions import UnreadableVersion, parse_version
from scheduler_core.objects import Object
from scheduler_core.objects.failures import node_failure
from scheduler_core.objects.meta import Count, Part, Seconds
from scheduler_core.objects.pods import Node
from scheduler_core.objects.scenario import Event, ScenarioSpec
from scheduler_core.objects.workloads import Workload

V = TypeVar("V")

_MOST_SUGGESTIONS = 5


class _Sections(Struct, forbid_unknown_fields=True, rename="camel"):
    api_version: str = ""
    kind: str = ""
    metadata: Raw = Raw()
    spec: dict[str, Raw] = {}


class _Whole(Part, kw_only=True, frozen=True):
    metadata: Any = None
    spec: dict[str, Any] = {}


class _Release(Part, kw_only=True, frozen=True):
    kueue_version: Any = None
    behaviours: dict[str, bool] = {}


class _ReleaseOnly(Part, kw_only=True, frozen=True):
    spec: _Release = _Release()


class WrittenEvent(Part, kw_only=True, frozen=True):
    at: Seconds = 0
    apply: dict[str, Any] | None = None
    finish: str | None = None
    delete: str | None = None
    fail_pod: str | None = None
    fail_node: str | None = None
    seconds: Count | None = None
    inflight: bool = False


def release_fields(document: RawDocument | None) -> ScenarioSpec:
    """Only the fields that choose Kueue's release, which jobs need first. `decode_scenario` reports their faults."""
    spec = ((document and directly(document.body, _ReleaseOnly)) or _ReleaseOnly()).spec
    version = None if spec.kueue_version is None else _version(spec.kueue_version, Place(""), Remarks())
    return ScenarioSpec(kueue_version=version, behaviours=spec.behaviours)


def decode_scenario(
    document: RawDocument,
    objects: Sequence[Object],
    objects_of: Callable[[RawDocument], list[Object]],
    remarks: Remarks,
) -> ScenarioSpec:
    """`objects_of` reads what an event applies: a Deployment, for one, stands for several Workloads."""
    place = document.place.about("Scenario")
    sections = directly(document.body, _Sections) if isinstance(document.body, Raw) else None
    given: Any
    if sections is None:
        whole = check(document.values(), _Whole, place, remarks)
        spec = dict(whole.spec) if whole else {}
        given = spec.pop("events", [])
    else:
        raw = sections.spec.pop("events", Raw(b"[]"))
        spec = {name: decoded(value, place) for name, value in sections.spec.items()}
        given = elements(raw, place) if opens(raw, b"[") else decoded(raw, place) or []
    if not isinstance(given, list):
        spec["events"], given = given, []
    if len(given) > limits.MAX_OBJECTS:
        raise too_much(place, "the number of events", limits.MAX_OBJECTS)
    if spec.get("kueueVersion") is not None:
        spec["kueueVersion"] = _version(spec["kueueVersion"], place, remarks)
    scenario = check(spec, ScenarioSpec, place, remarks, "spec") or ScenarioSpec()
    switchable = [behaviour.name for behaviour in BEHAVIOURS]
    for name in sorted(scenario.behaviours.keys() - switchable)[:_MOST_SUGGESTIONS]:
        remarks.problem(place, f"spec.behaviours: there is no behaviour {name[:80]!r}.{did_you_mean(name, switchable)}")
    nodes = {item.key: item for item in objects if isinstance(item, Node)}
    return replace(scenario, events=with_slices(tuple(_events(given, nodes, place, objects_of, remarks)), objects))


def _version(written: Any, place: Place, remarks: Remarks) -> str | None:
    try:
        # YAML reads 0.17 as a number, and 0.20 as 0.2.
        return parse_version(f"{written:.2f}" if isinstance(written, float) else str(written)).name
    except UnreadableVersion as error:
        remarks.problem(place, f"spec.kueueVersion: {error}")
        return None


def _events(
    given: list[Any],
    nodes: dict[str, Node],
    place: Place,
    objects_of: Callable[[RawDocument], list[Object]],
    remarks: Remarks,
) -> Iterator[Event]:
    arrival = ArrivalReader().event
    for index, each in enumerate(given):
        if type(each) is Raw:
            if (arrived := arrival(each)) is not None:
                yield arrived
                continue
            each = decoded(each, place)
        path = f"spec.events[{index}]"
        event = check(each, WrittenEvent, place, remarks, path)
        if event is None:
            continue
        if [event.apply, event.finish, event.delete, event.fail_pod, event.fail_node].count(None) != 4:
            remarks.problem(place, f"{path} must have exactly one of apply, finish, delete, failPod and failNode.")
        elif event.seconds is not None and event.fail_pod is None and event.fail_node is None:
            remarks.problem(place, f"{path}.seconds is how long a failure lasts, so it needs failPod or failNode.")
        elif event.fail_node in nodes:
            yield from node_failure(nodes[event.fail_node], event.at, event.seconds)
        elif (name := event.fail_node) is not None:
            remarks.problem(place, f"{path}.failNode: the input has no Node {name[:80]!r}.{did_you_mean(name, nodes)}")
        elif event.apply is None:
            yield Event(
                at=event.at,
                finish=event.finish,
                delete=event.delete,
                inflight=event.inflight,
                fail_pod=event.fail_pod,
                seconds=event.seconds,
            )
        else:
            for item in objects_of(RawDocument(event.apply, Place(f"{place.file}, {path}"))):
                if isinstance(item, Node):
                    nodes[item.key] = item
                yield Event(at=event.at, apply=item, inflight=event.inflight)


def with_workload_keys(scenario: ScenarioSpec, objects: Iterable[Object], remarks: Remarks) -> ScenarioSpec:
    """A Scenario may name a workload by its job, and may leave the namespace out."""
    named = {*scenario.run_seconds, *scenario.never_ready, *scenario.check_answers, *scenario.submit_at}
    named.update(scenario.ready_seconds, scenario.estimated_run_seconds)
    known: dict[str, Object] = {}
    for event in scenario.events:
        if event.apply is None:
            named.add(event.workload)
        else:
            known[event.apply.key] = event.apply
    if named:
        known = {item.key: item for item in objects if item.metadata.namespace and item.kind != "LocalQueue"} | known
    unknown = named - known.keys()
    if not unknown:
        return scenario
    meanings = _meanings(known.values())
    # The names of a Workflow's pods are known only once it runs.
    has_workflows = any("Workflow" in item.kind for item in known.values())
    for count, name in enumerate(() if has_workflows else sorted(unknown - meanings.keys())):
        hint = did_you_mean(name, known) if count < _MOST_SUGGESTIONS else ""
        remarks.notice(
            "misconfiguration",
            "unknown-workload",
            "The Scenario names {}, which is no workload in the input." + hint,
            name,
        )

    def keys(name: str) -> list[str]:
        return meanings.get(name, [name]) if name in unknown else [name]

    def rekeyed(values: dict[str, V]) -> dict[str, V]:
        exact = {name: value for name, value in values.items() if name not in unknown}
        return {key: value for name, value in values.items() for key in keys(name)} | exact

    def copies(event: Event) -> list[Event]:
        if event.finish is not None:
            return [replace(event, finish=key) for key in keys(event.finish)]
        if event.fail_pod is not None:
            return [replace(event, fail_pod=key) for key in keys(event.fail_pod)[:1]]
        return [event] if event.delete is None else [replace(event, delete=key) for key in keys(event.delete)]

    return replace(
        scenario,
        run_seconds=rekeyed(scenario.run_seconds),
        estimated_run_seconds=rekeyed(scenario.estimated_run_seconds),
        ready_seconds=rekeyed(scenario.ready_seconds),
        check_answers=rekeyed(scenario.check_answers),
        submit_at=rekeyed(scenario.submit_at),
        never_ready=tuple(key for name in scenario.never_ready for key in keys(name)),
        events=tuple(copy for event in scenario.events for copy in copies(event)),
    )


def _meanings(objects: Iterable[Object]) -> dict[str, list[str]]:
    meanings: dict[str, list[str]] = defaultdict(list)
    for item in objects:
        meta = item.metadata
        for name in {meta.name, *(owner.name for owner in meta.owner_references if isinstance(item, Workload))}:
            meanings[name].append(item.key)
            meanings[f"{meta.namespace}/{name}"].append(item.key)
    return {name: sorted(keys) for name, keys in meanings.items()}
