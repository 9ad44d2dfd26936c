"""Gathers the logs, Events and watch streams of one upload into its History."""

from collections import Counter
from typing import Any, BinaryIO

from msgspec.structs import replace

from scheduler_core.cluster import Cluster
from scheduler_core.intake.files import yaml_reader
from scheduler_core.intake.logs.conditions import WatchReader
from scheduler_core.intake.logs.controller import Gathered, read_log
from scheduler_core.intake.logs.events import EventReader
from scheduler_core.intake.logs.lines import is_log
from scheduler_core.intake.logs.merging import account_of
from scheduler_core.objects.configuration import Configuration
from scheduler_core.objects.meta import Resource
from scheduler_core.objects.workloads import Workload
from scheduler_core.trace.assumptions import Assumption
from scheduler_core.trace.history import History

__all__ = ["Collector", "is_log"]

_LOG_COMMAND = "kubectl logs -n kueue-system -l control-plane=controller-manager --tail=-1 --prefix"


class Collector:
    def __init__(self) -> None:
        self._logs = Gathered()
        self._events = EventReader()
        self._watch = WatchReader()
        self._read: Counter[str] = Counter()
        self._ignored: Counter[str] = Counter()
        self._assumptions: list[Assumption] = []
        self._empty: list[str] = []

    def read_log(self, name: str, stream: BinaryIO) -> None:
        witnesses = len(self._logs.witnesses)
        scanner = read_log(stream, self._logs)
        self._read["log lines"] += scanner.lines
        if scanner.damaged:
            lines = "1 line was" if scanner.damaged == 1 else f"{scanner.damaged:,} lines were"
            self._assumptions.append(
                Assumption("damaged-log", f"In {name}, {lines} cut off or could not be read, and left out.")
            )
        if len(self._logs.witnesses) == witnesses:
            self._empty.append(name)

    def add_event(self, event: dict[str, Any]) -> None:
        self._events.add(event)

    def add_watch(self, change: str, item: Resource) -> None:
        if isinstance(item, Workload):
            self._watch.add(change, item)
            self._read["watched changes"] += 1
        else:
            self._ignored[f"watched {item.kind}"] += 1

    @property
    def gates(self) -> dict[str, bool]:
        """Every feature gate, as Kueue logged it at its latest start."""
        return self._logs.gates[1]

    @property
    def version(self) -> str:
        return self._logs.version

    def configuration(self) -> dict[str, Any] | None:
        """The Configuration that Kueue logged at its latest start."""
        text = self._logs.configuration[1]
        try:
            document = yaml_reader.load(text) if text else None
        except ValueError:
            return None
        if not isinstance(document, dict):
            return None
        return {"apiVersion": Configuration.API_VERSION, **document, "kind": "Configuration"}

    def finish(self, cluster: Cluster) -> Cluster:
        """The cluster with its history. Raises ValueError if the upload holds nothing at all to show."""
        history = self._history()
        empty = [
            f"{name} shows no scheduling cycle and no workload. Kueue logs them from verbosity 2, its default, "
            f"and only the leader schedules. This gets the log of every replica: {_LOG_COMMAND}"
            for name in self._empty
        ]
        if history is None and self._events.others:
            empty.append("None of the Events is about a Kueue workload. Events expire, by default after an hour.")
        if history is None and empty and all(isinstance(item, Configuration) for item in cluster.objects):
            raise ValueError("\n".join(empty))
        reading = cluster.reading
        reading = replace(
            reading,
            read={**reading.read, **self._read + Counter(Event=self._events.used)},
            ignored={**reading.ignored, **self._ignored + Counter(Event=self._events.others)},
            assumptions=(
                *reading.assumptions,
                *self._assumptions,
                *(Assumption("empty-log", text) for text in empty if self._empty),
            ),
        )
        return replace(cluster, history=history, reading=reading)

    def _history(self) -> History | None:
        store = self._logs.store
        history = History(
            cycles=tuple(store.cycles()),
            heads=tuple(store.heads.indexes),
            shares=tuple(store.shares.indexes),
            log=account_of(self._logs.witnesses),
            watch=self._watch.account(),
            events=self._events.account(),
            watched=tuple(self._watch.latest.values()),
            priorities={**self._events.priorities, **self._logs.priorities},
        )
        told = history.cycles or history.log.sightings or history.watch.sightings or history.events.sightings
        return history if told else None
