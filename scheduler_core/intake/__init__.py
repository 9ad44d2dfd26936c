"""Users' files in, one stripped Cluster out."""

import gzip
from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO, NamedTuple, get_args

import msgspec

from scheduler_core.cluster import Cluster, Reading
from scheduler_core.objects import Object
from scheduler_core.objects.scenario import Scenario, ScenarioSpec

KINDS = {kind.__name__: kind for kind in (*get_args(Object), Scenario)}


class Refused(Exception):
    """Input that cannot be read. `str()` is the whole message."""


class Source(NamedTuple):
    name: str
    stream: BinaryIO


def read(sources: Iterable[Source]) -> Cluster:
    import yaml

    documents: list[Any] = []
    names = []
    for name, stream in sources:
        names.append(name)
        data = stream.read()
        try:
            documents += yaml.load_all(gzip.decompress(data) if data[:2] == b"\x1f\x8b" else data, _loader())
        except yaml.YAMLError as error:
            raise Refused(f"{name}: {error}") from None
    return _assemble(documents, names)


def read_json(data: bytes, name: str) -> Cluster:
    try:
        return _assemble([msgspec.json.decode(data)], [name])
    except msgspec.DecodeError as error:
        raise Refused(f"{name}: {error}") from None


def _loader() -> Any:
    import yaml

    class Loader(yaml.CSafeLoader):
        pass

    Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)
    return Loader


def _without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    return [_without_nulls(item) for item in value] if isinstance(value, list) else value


def _items(documents: list[Any]) -> Iterator[dict[str, Any]]:
    for document in documents:
        if not isinstance(document, dict):
            continue
        if "items" in document:
            yield from _items(document["items"])
        elif document.get("kind") == "ConfigMap" and "controller_manager_config.yaml" in document.get("data", {}):
            import yaml

            yield yaml.load(document["data"]["controller_manager_config.yaml"], _loader())
        else:
            yield document


def _assemble(documents: list[Any], names: list[str]) -> Cluster:
    objects = []
    scenario = ScenarioSpec()
    counts: dict[str, int] = {}
    ignored: dict[str, int] = {}
    for item in _items(documents):
        kind = str(item.get("kind"))
        tally = counts if kind in KINDS else ignored
        tally[kind] = tally.get(kind, 0) + 1
        if kind in KINDS:
            try:
                typed = msgspec.convert(_without_nulls(item), KINDS[kind])
            except msgspec.ValidationError as error:
                raise Refused(f"{names[0]}: {kind}: {error}") from None
            if isinstance(typed, Scenario):
                scenario = typed.spec
            else:
                objects.append(typed)
    if not objects:
        raise Refused(f"{', '.join(names)}: no Kubernetes objects were found")
    reading = Reading(files=tuple(names), read=counts, ignored=ignored)
    return Cluster(objects=tuple(objects), scenario=scenario, reading=reading)
