"""Users' files in, one stripped Cluster out.

`routing` unpacks the files and decides which to read, and `texts` finds the YAML and JSON
documents in each. `collected` decodes each into a typed object, which drops whatever scheduling
does not need. `assembly` then turns jobs into Workloads and notices what is missing.
"""

import gc
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO, NamedTuple

from scheduler_core.cluster import Cluster
from scheduler_core.intake import limits
from scheduler_core.intake.assembly import assemble, gather
from scheduler_core.intake.collected import Collected
from scheduler_core.intake.documents import RawDocument
from scheduler_core.intake.files.json_reader import NotJson, read_json_documents
from scheduler_core.intake.problems import Place, Refused, Remarks, too_much
from scheduler_core.objects import Object
from scheduler_core.objects.scenario import ScenarioSpec
from scheduler_core.text.progress import Progress, silent
from scheduler_core.trace.assumptions import Assumption

__all__ = ["Edits", "Refused", "Source", "read", "read_edits", "read_json", "read_object"]


class Source(NamedTuple):
    name: str
    stream: BinaryIO
    optional: bool = False  # It was found in a folder, so it is no error if it is about something else.


class Edits(NamedTuple):
    objects: list[Object]
    scenario: ScenarioSpec | None
    assumptions: list[Assumption]


def read(sources: Iterable[Source], kueue: str | None = None, progress: Progress = silent) -> Cluster:
    """Any number of files in any form. `kueue` names the release to follow. Raises Refused and UnreadableVersion."""
    collected = Collected(Remarks(), progress)
    with _reading():
        return assemble(collected, _take_in(sources, collected), kueue)


def read_json(data: bytes, name: str, kueue: str | None = None) -> Cluster:
    """One dump in plain JSON, without the cost of finding out what it is. Raises Refused."""
    if len(data) > limits.MAX_FILE_BYTES:
        raise too_much(name, "the size", limits.MAX_FILE_BYTES, "bytes")
    collected = Collected(Remarks())
    with _reading():
        try:
            for document in read_json_documents(data.removeprefix(b"\xef\xbb\xbf"), Place(name)):
                collected.add(document)
        except NotJson as error:
            raise Refused(f"{name}: {error}") from None
        return assemble(collected, [name], kueue)


def read_edits(text: str, cluster: Cluster, name: str = "the edit") -> Edits:
    """Objects to apply to a cluster. Jobs become Workloads, with its priority classes and default queues."""
    from io import BytesIO

    collected = Collected(Remarks())
    with _reading():
        _take_in([Source(name, BytesIO(text.encode(errors="replace")))], collected)
        found = gather(collected, cluster)
    remarks = collected.remarks
    said = [*(Assumption(notice.topic, notice.summary) for notice in remarks.notices()), *remarks.assumptions()]
    if not found.objects and collected.scenario is None:
        raise Refused("\n".join([f"{name}: it holds no object that a replay uses.", *map(str, said)]))
    return Edits(list(found.objects), found.scenario if collected.scenario else None, said)


def read_object(document: dict[str, Any], name: str = "the edit") -> Object:
    collected = Collected(Remarks())
    with _reading():
        collected.add(RawDocument(document, Place(name)))
        objects = gather(collected, Cluster()).objects
    if len(objects) != 1:
        raise Refused(f"{name}: it is not one object that a replay uses.")
    return objects[0]


def _take_in(sources: Iterable[Source], collected: Collected) -> list[str]:
    # YAML, archives and logs take longer to import than a small JSON dump takes to replay.
    from scheduler_core.intake.routing import Router

    router = Router(collected)
    names = []
    for source in sources:
        names.append(source.name)
        with _reading(source.name):
            router.read(*source)
    router.finish()
    return names


@contextmanager
def _reading(name: str = "The input") -> Iterator[None]:
    # Reading makes many objects and no cycles, so the collector would only scan them again and again.
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    except RecursionError:
        raise too_much(name, "the nesting", limits.MAX_NESTING, "levels") from None
    finally:
        if collecting:
            gc.enable()
