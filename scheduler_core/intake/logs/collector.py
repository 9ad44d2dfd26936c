"""Gathers the logs, Events and watch streams of one upload into its History."""

from collections import Counter
from functools import cached_property
from itertools import pairwise
from typing import Any, BinaryIO

from msgspec.structs import replace

from scheduler_core.cluster import Cluster
from scheduler_core.intake.files import yaml_reader
from scheduler_core.intake.logs.controller import Gathered, read_log
from scheduler_core.intake.logs.events import EventReader
from scheduler_core.intake.logs.lines import is_log
from scheduler_core.intake.logs.merging import account_of
from scheduler_core.intake.logs.reuse import Successions
from scheduler_core.intake.logs.watching import WatchLine, WatchStream, WrittenWindow
from scheduler_core.objects import Object
from scheduler_core.objects.configuration import Configuration
from scheduler_core.objects.times import format_time
from scheduler_core.objects.workloads import Workload, WorkloadSpec
from scheduler_core.text.wording import counted, listed
from scheduler_core.trace.assumptions import Assumption
from scheduler_core.trace.history import Gap, History, Revision, Sighting, SourceRecord, Span

__all__ = ["Collector", "is_log"]

_LOG_COMMAND = "kubectl logs -n kueue-system -l control-plane=controller-manager --tail=-1 --prefix"


class Collector:
    def __init__(self) -> None:
        self._logs = Gathered()
        self._events = EventReader()
        self._lines: list[WatchLine] = []
        self._specs: dict[str, WorkloadSpec] = {}
        self._windows: list[WrittenWindow] = []
        self._read: Counter[str] = Counter()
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

    def add_watch(self, line: WatchLine) -> None:
        if isinstance(item := line.item, Workload):
            # The spec is most of a version's size, and seldom changes.
            if self._specs.get(item.key) != item.spec:
                self._specs[item.key] = item.spec
            line = line._replace(item=replace(item, spec=self._specs[item.key]))
        self._lines.append(line)
        self._read["watched changes"] += 1

    def add_window(self, window: WrittenWindow) -> None:
        self._windows.append(window)

    def present(self) -> list[Object]:
        """The watched objects that are there at the end."""
        return [each.latest for each in self._watch.followed if not each.is_deleted]

    @cached_property
    def _watch(self) -> WatchStream:
        spans = [each.span() for each in self._windows]
        whole = Span(min(each.first for each in spans), max(each.last for each in spans)) if spans else None
        lines, self._lines = self._lines, []
        return WatchStream(lines, whole)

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
        history = self._history(cluster)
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
            ignored={**reading.ignored, **+Counter(Event=self._events.others)},
            assumptions=(
                *reading.assumptions,
                *self._assumptions,
                *(Assumption("empty-log", text) for text in empty if self._empty),
            ),
        )
        scenario = cluster.scenario
        if history is not None and history.window is not None and scenario.start is None:
            scenario = replace(scenario, start=format_time(history.window.last // 1 + 1))
        return replace(cluster, history=history, reading=reading, scenario=scenario)

    def _history(self, cluster: Cluster) -> History | None:
        store, watch, log = self._logs.store, self._watch, account_of(self._logs.witnesses)
        workloads = [each.latest for each in watch.followed if isinstance(each.latest, Workload)]
        names = Successions(workloads, cluster.all(Workload), log)
        sightings: list[Sighting] = []
        revisions: list[Revision] = []
        for each in watch.followed:
            if isinstance(each.latest, Workload) and (key := names.renamed(each.latest).key) != each.latest.key:
                each.sightings = [replace(seen, workload=key) for seen in each.sightings]
                each.revisions = [
                    replace(one, item=names.renamed(one.item))
                    for one in each.revisions
                    if isinstance(one.item, Workload)
                ]
            sightings += each.sightings
            revisions += each.revisions
        history = History(
            cycles=tuple(store.cycles()),
            heads=tuple(store.heads.indexes),
            shares=tuple(store.shares.indexes),
            log=log,
            watch=SourceRecord(
                spans=(watch.span,) if watch.span else (), sightings=tuple(sorted(sightings, key=lambda seen: seen.at))
            ),
            events=self._events.account(),
            watched=tuple(map(names.renamed, workloads)),
            priorities={**self._events.priorities, **self._logs.priorities},
            revisions=tuple(sorted(revisions, key=lambda one: one.at)),
            window=watch.span if self._windows else None,
            gaps=self._gaps(),
            undated_deletions=tuple(watch.undated_deletions),
        )
        self._remark_on(names.reused, watch.undated)
        told = history.cycles or log.sightings or sightings or history.events.sightings or history.window
        return names.in_log_and_events(history) if told or len(revisions) > len(watch.followed) else None

    def _gaps(self) -> tuple[Gap, ...]:
        """Those that the recorder noted, and those between two windows."""
        spans = sorted((each.span() for each in self._windows), key=lambda span: span.first)
        between = (Gap(one.last, other.first) for one, other in pairwise(spans) if other.first > one.last)
        noted = (gap.gap() for each in self._windows for gap in each.gaps)
        return tuple(sorted({*between, *noted}, key=lambda span: span.first))

    def _remark_on(self, reused: list[str], undated: int) -> None:
        if reused:
            text = f"Several workloads had the same name, so all but one have ~1, ~2 and so on added: {listed(reused)}."
            self._assumptions.append(Assumption("reused-names", text))
        if upgrades := sorted({at for each in self._windows for at in each.upgrades}):
            text = (
                f"Another release of Kueue took over at {listed(upgrades)}. The whole record is set against one "
                "release, so earlier decisions may not be reproduced."
            )
            self._assumptions.append(Assumption("upgraded", text))
        if undated:
            text = (
                f"The watch stream gives no time for {counted(undated, 'edit')}. "
                "Each is taken to have come just before the next change of a Workload."
            )
            self._assumptions.append(Assumption("undated-edits", text))
