"""A Cluster as documents again, which read back to the same replay."""

from collections.abc import Iterable
from typing import Any

import yaml
from msgspec import Struct, to_builtins
from msgspec.structs import fields, replace

from scheduler_core.cluster import Cluster, LeftOut
from scheduler_core.intake.files.yaml_reader import plain_scalar
from scheduler_core.objects import to_document
from scheduler_core.objects.configuration import Installation
from scheduler_core.objects.meta import Resource
from scheduler_core.objects.scenario import Scenario, ScenarioSpec

_Base: Any = getattr(yaml, "CSafeDumper", yaml.SafeDumper)


class _Dumper(_Base):  # type: ignore[misc]
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_text(self, text: str) -> Any:
        # PyYAML would leave `y` and `1e3` bare, and Kubernetes does not read those as text.
        style = "|" if "\n" in text else None if isinstance(plain_scalar(text), str) else '"'
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _Dumper.represent_text)


def documents(cluster: Cluster) -> list[dict[str, Any]]:
    """Its objects, and its Installation, Scenario and Capture if those say anything."""
    written = [to_document(item) for item in cluster.objects]
    spec, installation = cluster.scenario, cluster.installation
    if installation != Installation():
        written.append({"apiVersion": Scenario.API_VERSION, "kind": "Installation", "spec": to_builtins(installation)})
    if spec.kueue_version == installation.release:
        spec = replace(spec, kueue_version=None)
    if spec != ScenarioSpec():
        scenario = to_document(Scenario(spec=spec))
        for event, document in zip(spec.events, scenario["spec"].get("events", ()), strict=True):
            if event.apply is not None:
                document["apply"] = to_document(event.apply)
        written.append(scenario)
    if cluster.reading.left_out:
        written.append(capture_document(cluster.reading.left_out))
    return written


def capture_document(left_out: Iterable[LeftOut]) -> dict[str, Any]:
    return {"apiVersion": Scenario.API_VERSION, "kind": "Capture", "spec": {"leftOut": to_builtins(list(left_out))}}


def to_yaml(documents: Iterable[dict[str, Any]]) -> str:
    return str(yaml.dump_all(documents, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=120))


def manifest(item: Resource) -> dict[str, Any]:
    """The object's document, without defaults but for the few that the API or a reader expects to see."""
    return to_document(_with_shared_defaults(item))


def _with_shared_defaults(value: Any) -> Any:
    """The encoder leaves a field out only if it holds the very object that is its default."""
    if isinstance(value, tuple):
        return tuple(map(_with_shared_defaults, value))
    if not isinstance(value, Struct):
        return value
    parts = {}
    for field in fields(value):
        part = getattr(value, field.name)
        parts[field.name] = field.default if part == field.default else _with_shared_defaults(part)
    return replace(value, **parts)
