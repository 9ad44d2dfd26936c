"""The commonest event of a Scenario, a Workload from a cluster that arrives, decoded without the general checks.

Such workloads have few specs among them. Each is decoded once and shared, which saves most of the time and memory.
"""

from typing import Literal

import msgspec
from msgspec import Raw, Struct

from scheduler_core.intake.documents import UNDECODABLE
from scheduler_core.intake.schema.stripping import stripped
from scheduler_core.objects.meta import Metadata, Seconds
from scheduler_core.objects.scenario import Event
from scheduler_core.objects.workloads import Workload, WorkloadSpec, WorkloadStatus

_MOST_SPECS = 10_000
_NO_STATUS = WorkloadStatus()


class _Arriving(Struct, rename="camel", gc=False):
    api_version: str
    kind: Literal["Workload"]
    metadata: Metadata
    spec: Raw
    status: WorkloadStatus = _NO_STATUS


class _Arrival(Struct, forbid_unknown_fields=True, gc=False):
    apply: _Arriving
    at: Seconds = 0
    inflight: bool = False


class ArrivalReader:
    def __init__(self) -> None:
        self._decode = msgspec.json.Decoder(_Arrival).decode
        self._decode_spec = msgspec.json.Decoder(WorkloadSpec).decode
        self._specs: dict[bytes, WorkloadSpec] = {}

    def event(self, raw: Raw) -> Event | None:
        """None for any other event, and for one that has a fault."""
        try:
            arrival = self._decode(raw)
            given, text = arrival.apply, bytes(arrival.apply.spec)
            spec = self._specs.get(text) or self._new_spec(text)
        except UNDECODABLE:
            return None
        meta = given.metadata
        if not (meta.uid and meta.name and meta.namespace and given.api_version == Workload.API_VERSION):
            return None
        workload = Workload(metadata=meta, spec=spec, status=given.status)
        if meta.annotations or given.status is not _NO_STATUS:
            workload = stripped(workload)
        return Event(at=arrival.at, apply=workload, inflight=arrival.inflight)

    def _new_spec(self, text: bytes) -> WorkloadSpec:
        if len(self._specs) >= _MOST_SPECS:
            self._specs.clear()
        spec = self._specs[text] = stripped(Workload(spec=self._decode_spec(text))).spec
        return spec
