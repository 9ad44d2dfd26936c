"""What the recorder keeps of one object that an API server sent.

It is what a capture keeps, less whatever changes without scheduling seeing it. So two versions of an object are
written alike exactly if no scheduler could tell them apart.
"""

from collections.abc import Iterable
from typing import Any

import msgspec
from msgspec.structs import replace

from scheduler_core.intake.capturing import captured
from scheduler_core.intake.documents import RawDocument, dig, mappings
from scheduler_core.intake.kinds.manager import manager_container
from scheduler_core.intake.kinds.node_layer import claims
from scheduler_core.intake.logs.events import stripped_event
from scheduler_core.intake.problems import Place, Remarks
from scheduler_core.intake.schema.decoding import decode_object, stored_kind
from scheduler_core.objects import Object, to_document
from scheduler_core.objects.pods import Pod
from scheduler_core.objects.queues import ClusterQueue, Cohort, LocalQueue
from scheduler_core.objects.times import parse_time

Raw = dict[str, Any]

# What a ConfigMap may turn into.
_OF_CONFIG_MAPS = ("ConfigMap", "KubeSchedulerConfiguration")


def recorded_form(given: Raw, templates: Iterable[bytes] = ()) -> bytes | None:
    """A manifest in JSON, or None if scheduling has no use for the object. Raises Refused.

    `templates` are the recorded ones of Argo, which decide what parameters of a Workflow matter.
    """
    kind = given["kind"]
    document = RawDocument(given, Place(kind))
    if struct := stored_kind(document):
        remarks = Remarks()
        item = decode_object(document, struct, remarks)
        remarks.refuse_if_any()
        kept = item and to_document(_without_tallies(item))
    elif kind == "Event":
        kept = stripped_event(given)
    elif kind == "Kueue" or (kind == "ConfigMap" and not claims(given)) or manager_container(given):
        return None  # Kueue's own setup is read as a whole.
    else:
        found = captured((kind, data) for data in (*templates, msgspec.json.encode(given)))
        kept = next(
            (each for each in found if each["kind"] in (_OF_CONFIG_MAPS if kind == "ConfigMap" else [kind])), None
        )
    if not kept:
        return None
    for counter in ("resourceVersion", "generation"):
        kept.get("metadata", {}).pop(counter, None)
    return msgspec.json.encode(kept)


def _without_tallies(item: Object) -> Object:
    """A queue's counts and share follow from its Workloads, and of a pod's conditions only one is the scheduler's."""
    if isinstance(item, ClusterQueue | Cohort | LocalQueue):
        fair = item.status.fair_sharing and replace(item.status.fair_sharing, weighted_share=0)
        return replace(item, status=type(item.status)(conditions=item.status.conditions, fair_sharing=fair))
    if isinstance(item, Pod):
        conditions = tuple(each for each in item.status.conditions if each.type == "PodScheduled")
        return replace(item, status=replace(item.status, conditions=conditions))
    return item


def last_written(given: Raw) -> float:
    """The latest time that the object itself tells of, for a change that was not seen as it happened. Else 0."""
    metadata = given["metadata"]
    texts = [
        *(metadata.get(name) for name in ("creationTimestamp", "deletionTimestamp")),
        *(each.get("time") for each in mappings(metadata.get("managedFields"))),
        *(each.get("lastTransitionTime") for each in mappings(dig(given, "status", "conditions"))),
    ]
    latest = 0.0
    for text in texts:
        try:
            latest = max(latest, parse_time(str(text)))
        except ValueError:
            continue
    return latest
