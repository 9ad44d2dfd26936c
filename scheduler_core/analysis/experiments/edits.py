"""The changes that a what-if can make. They are plain data, and decode from the JSON that the page sends.

A `Setting` changes one field of one object, so it can also be worded and written as a patch.
`forking.fork` applies edits of every sort to a cluster.
"""

from dataclasses import dataclass
from typing import Annotated, Any, Literal, get_args

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from scheduler_core.objects import Object
from scheduler_core.objects.configuration import Configuration, FairSharingConfig, WaitForPodsReady
from scheduler_core.objects.meta import Count, Int32, Quantity, Resource, Seconds
from scheduler_core.objects.quantity import parse_quantity
from scheduler_core.objects.queues import ClusterQueue, Cohort
from scheduler_core.objects.scenario import Event

Identity = tuple[str, str]  # A kind and a key.
Path = tuple[str | int, ...]  # From an object to one field: attributes, keys of maps, and indexes.
Strategy = Literal["LessThanOrEqualToFinalShare", "LessThanInitialShare"]

CONFIGURATION: Identity = ("Configuration", "")
FINAL_SHARE: Strategy = "LessThanOrEqualToFinalShare"
INITIAL_SHARE: Strategy = "LessThanInitialShare"
STRATEGY_SETS: tuple[tuple[Strategy, ...], ...] = ((FINAL_SHARE,), (INITIAL_SHARE,), (FINAL_SHARE, INITIAL_SHARE))


class CannotEdit(ValueError):
    """Its text is the whole message for the user."""


def identity(item: Resource) -> Identity:
    return CONFIGURATION if isinstance(item, Configuration) else (item.kind, item.key)


@dataclass(frozen=True)
class EditableField:
    kinds: tuple[str, ...]
    path: Path  # Below `spec`.
    type: Any

    @property
    def choices(self) -> tuple[str, ...]:
        return tuple(each for each in get_args(self.type) if isinstance(each, str))


_QUEUE = ("ClusterQueue",)
_FUNGIBILITY = Literal["MayStopSearch", "TryNextFlavor"]
FIELDS = {
    "weight": EditableField(("ClusterQueue", "Cohort", "LocalQueue"), ("fair_sharing", "weight"), Quantity),
    "queueingStrategy": EditableField(_QUEUE, ("queueing_strategy",), Literal["BestEffortFIFO", "StrictFIFO"]),
    "withinClusterQueue": EditableField(
        _QUEUE, ("preemption", "within_cluster_queue"), Literal["Never", "LowerPriority", "LowerOrNewerEqualPriority"]
    ),
    "reclaimWithinCohort": EditableField(
        _QUEUE, ("preemption", "reclaim_within_cohort"), Literal["Never", "LowerPriority", "Any"]
    ),
    "borrowWithinCohort": EditableField(
        _QUEUE, ("preemption", "borrow_within_cohort", "policy"), Literal["Never", "LowerPriority"]
    ),
    "whenCanBorrow": EditableField(_QUEUE, ("flavor_fungibility", "when_can_borrow"), _FUNGIBILITY),
    "whenCanPreempt": EditableField(_QUEUE, ("flavor_fungibility", "when_can_preempt"), _FUNGIBILITY),
    "stopPolicy": EditableField(
        ("ClusterQueue", "LocalQueue"), ("stop_policy",), Literal["None", "Hold", "HoldAndDrain"]
    ),
    "priority": EditableField(("Workload",), ("priority",), Int32),
    "active": EditableField(("Workload",), ("active",), bool),
}
QUOTA_FIELDS = {"nominalQuota": "nominal_quota", "borrowingLimit": "borrowing_limit", "lendingLimit": "lending_limit"}


class _Edit(Struct, tag_field="type", tag=True, rename="camel", frozen=True, forbid_unknown_fields=True):
    pass


class Setting(_Edit, frozen=True):
    """A new value for one field of one object: the Configuration, unless `target` says otherwise."""

    @property
    def target(self) -> Identity:
        return CONFIGURATION

    def path(self, item: Resource) -> Path:
        raise NotImplementedError

    def new_value(self, item: Resource) -> Any:
        raise NotImplementedError

    def describe(self, item: Resource, name: str) -> str:
        """An imperative sentence with no full stop. `name` is what people call the object."""
        raise NotImplementedError

    def old_value(self, item: Resource) -> Any:
        return value_at(item, self.path(item))

    def applied_to(self, item: Object) -> Object:
        changed: Object = _with(item, self.path(item), self.new_value(item))
        return changed


class SetField(Setting, frozen=True):
    """A weight, policy or priority: one of `FIELDS`."""

    kind: str
    key: str
    field: str
    value: str | int | float | bool

    @property
    def target(self) -> Identity:
        return self.kind, self.key

    def path(self, item: Resource) -> Path:
        return ("spec", *self._field().path)

    def new_value(self, item: Resource) -> Any:
        field = self._field()
        if field.type is Quantity:
            return _quantity(self.value, f"The {self.field} of {self.key}")
        try:
            return msgspec.convert(self.value, field.type, strict=False)
        except msgspec.ValidationError:
            wanted = " or ".join(field.choices) or ("true or false" if field.type is bool else "a 32-bit whole number")
            raise CannotEdit(f"The {self.field} of {self.key} must be {wanted}, not {self.value!r}.") from None

    def describe(self, item: Resource, name: str) -> str:
        old, new = self.old_value(item), self.new_value(item)
        if self.field == "active":
            return f"{'Reactivate' if new else 'Deactivate'} {name}"
        if self._field().choices:
            return f"Change {self.field} of {name} from {old} to {new}"
        return f"{_direction(old or 0, new)} the {self.field} of {name} from {old or 0} to {new}"

    def _field(self) -> EditableField:
        if self.field not in FIELDS or self.kind not in FIELDS[self.field].kinds:
            raise CannotEdit(f"{self.field!r} is no field that can be set on a {self.kind}. Edit its YAML instead.")
        return FIELDS[self.field]


class SetQuota(Setting, frozen=True):
    """A nominal quota or a limit. An empty limit is none."""

    kind: Literal["ClusterQueue", "Cohort"]
    key: str
    flavor: str
    resource: str
    field: Literal["nominalQuota", "borrowingLimit", "lendingLimit"]
    value: str | int | float | None

    @property
    def target(self) -> Identity:
        return self.kind, self.key

    def path(self, item: Resource) -> Path:
        groups = item.spec.resource_groups if isinstance(item, ClusterQueue | Cohort) else ()
        for g, group in enumerate(groups):
            for f, flavor in enumerate(group.flavors):
                for r, quota in enumerate(flavor.resources):
                    if (flavor.name, quota.name) == (self.flavor, self.resource):
                        return "spec", "resource_groups", g, "flavors", f, "resources", r, QUOTA_FIELDS[self.field]
        raise CannotEdit(f"{self.kind} {self.key} has no quota for {self.resource} in flavor {self.flavor}.")

    def new_value(self, item: Resource) -> Any:
        if self.value in (None, "") and self.field != "nominalQuota":
            return None
        return _quantity(self.value, f"The {self.field} of {self.resource} in {self.key}")

    def describe(self, item: Resource, name: str) -> str:
        old, new = self.old_value(item), self.new_value(item)
        subject = f"the {self.field} of {name} for {self.resource} ({self.flavor})"
        if new is None:
            return f"Remove {subject}"
        return f"Set {subject} to {new}" if old is None else f"{_direction(old, new)} {subject} from {old} to {new}"


class SetStrategies(Setting, frozen=True):
    """Fair sharing's preemption strategies. With none, fair sharing is off."""

    value: tuple[Strategy, ...]

    def path(self, item: Resource) -> Path:
        return ("fair_sharing",)

    def new_value(self, item: Resource) -> Any:
        return FairSharingConfig(preemption_strategies=self.value) if self.value else None

    def describe(self, item: Resource, name: str) -> str:
        strategies = f"[{', '.join(self.value)}]"
        if not self.value:
            return "Turn fair sharing off"
        if self.old_value(item) is None:
            return f"Turn fair sharing on, with preemptionStrategies {strategies}"
        return f"Set preemptionStrategies to {strategies}"


class SetGate(Setting, frozen=True):
    name: str
    value: bool

    def path(self, item: Resource) -> Path:
        return "feature_gates", self.name

    def new_value(self, item: Resource) -> Any:
        return self.value

    def describe(self, item: Resource, name: str) -> str:
        return f"Turn {'on' if self.value else 'off'} the feature gate {self.name}"


class SetRetryLimit(Setting, frozen=True):
    """How often a workload whose pods are not ready in time is requeued."""

    value: Count

    def path(self, item: Resource) -> Path:
        return ("wait_for_pods_ready",)

    def new_value(self, item: Resource) -> Any:
        section = self.old_value(item) or WaitForPodsReady(timeout="30m")  # Kueue's default, which must be spelt out.
        return replace(section, requeuing_strategy=replace(section.requeuing_strategy, backoff_limit_count=self.value))

    def describe(self, item: Resource, name: str) -> str:
        return f"Set backoffLimitCount to {self.value}, so that a workload that never gets ready is deactivated"


class Replace(_Edit, frozen=True):
    """Create objects, or replace those of the same kind and key."""

    objects: tuple[Object, ...] = ()
    label: str = ""
    events: tuple[Event, ...] | None = None  # In the place of the Scenario's.
    release: str | None = None  # Of Kueue, in the place of the cluster's.


class ApplyYaml(_Edit, frozen=True):
    """Manifests of any kind that the reader knows. A Scenario among them replaces the replay's own."""

    text: str
    inflight: bool = False


class Submit(_Edit, frozen=True):
    name: Annotated[str, msgspec.Meta(max_length=253)]
    queue: str  # A LocalQueue, as `namespace/name`.
    requests: dict[str, str | int | float]  # Of each pod.
    pods: Count = 1
    priority: Int32 = 0
    run_seconds: Count | None = None


class Finish(_Edit, frozen=True):
    workload: str
    at: Seconds | None = None  # By default, at the fork.


class Fail(_Edit, frozen=True):
    """At the fork, a node turns NotReady, or one pod of a running workload stops being ready."""

    of: Literal["node", "pod"]
    name: str  # Of the node, or of the workload.
    seconds: Count | None = None  # Until it is back. By default it never is.


class SetScenario(_Edit, frozen=True):
    """Delays and other fields of the Scenario, named as in its document. None resets one."""

    fields: dict[str, Any]
    label: str = ""


class SetTime(_Edit, frozen=True):
    """One workload's or one Argo template's entry in a map of the Scenario. None removes it."""

    field: Literal["runSeconds", "submitAt", "templateSeconds"]
    key: str
    value: int | float | None


class SetRemedy(_Edit, frozen=True):
    """One of `kueue.settings.REMEDIES`."""

    name: str
    value: bool = True


class SetEvent(_Edit, frozen=True):
    """Another event in the place of one of the Scenario's."""

    index: Count
    event: Event
    label: str = ""


# What a user may send. The other edits carry whole objects, which only the reader may let in.
Requested = (
    SetField
    | SetQuota
    | SetStrategies
    | SetGate
    | SetRetryLimit
    | ApplyYaml
    | Submit
    | Finish
    | Fail
    | SetScenario
    | SetTime
    | SetRemedy
)
Edit = Requested | Replace | SetEvent


def set_field(item: Resource, field: str, value: str | int | bool) -> SetField:
    return SetField(item.kind, item.key, field, value)


def value_at(holder: Any, path: Path) -> Any:
    for step in path:
        if isinstance(holder, dict):
            holder = holder.get(step)
        else:
            holder = holder[step] if isinstance(step, int) else getattr(holder, step)
    return holder


def _with(holder: Any, path: Path, value: Any) -> Any:
    if not path:
        return value
    step = path[0]
    inner = _with(value_at(holder, path[:1]), path[1:], value)
    if isinstance(holder, dict):
        return holder | {step: inner}
    if isinstance(step, int):
        return (*holder[:step], inner, *holder[step + 1 :])
    return replace(holder, **{step: inner})


def _quantity(value: object, subject: str) -> str:
    text = "" if value is None else str(value).strip()
    try:
        size = parse_quantity(text)
        msgspec.convert(text, Quantity)
    except (ValueError, msgspec.ValidationError):
        raise CannotEdit(f"{subject} must be a quantity such as 2, 500m or 16Gi, not {text!r}.") from None
    if size < 0:
        raise CannotEdit(f"{subject} cannot be negative.")
    return text


def _direction(old: str | float, new: str | float) -> str:
    return "Lower" if parse_quantity(new) < parse_quantity(old) else "Raise"
