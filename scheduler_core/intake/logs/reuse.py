"""Telling apart the Workloads that had the same name, one after another.

Everything after intake knows a workload by its name. So the one that the dump has, or else the last, keeps the name,
and the others get their place in the succession added: `train~1`. A watch stream tells them apart by UID. A log and
Events tell only the name, which means whichever workload had been created last.
"""

from bisect import bisect_right
from collections.abc import Iterable

from msgspec.structs import replace

from scheduler_core.intake.logs.merging import Interner
from scheduler_core.objects.times import parse_time
from scheduler_core.objects.workloads import Workload
from scheduler_core.trace.history import History, LoggedHead, LoggedShare, Sighting, SourceRecord

_SKEW_SECONDS = 2.0  # A creation is logged a little after its timestamp.


class Successions:
    def __init__(self, watched: Iterable[Workload], dumped: Iterable[Workload], log: SourceRecord) -> None:
        in_dump = {each.key: each for each in dumped}
        holders: dict[str, dict[str, float]] = {}  # By name and UID: when each was created.
        for each in (*watched, *in_dump.values()):
            if each.metadata.uid and each.metadata.creation_timestamp:
                holders.setdefault(each.key, {})[each.metadata.uid] = parse_time(each.metadata.creation_timestamp)
        for key, times in _logged_again(log.sightings).items():
            if len(holders.get(key, ())) < 2:
                known = holders.get(key, {})
                own = {bisect_right(times, at + _SKEW_SECONDS): uid for uid, at in known.items()}
                holders[key] = {own.get(place, f"#{place}"): at for place, at in enumerate([0.0, *times])}
        self._times: dict[str, list[float]] = {}
        self._suffixes: dict[str, dict[str, str]] = {}
        for key, created in holders.items():
            if len(created) > 1:
                uids = sorted(created, key=created.__getitem__)
                keeper = in_dump[key].metadata.uid if key in in_dump and in_dump[key].metadata.uid in uids else uids[-1]
                self._times[key] = [created[uid] for uid in uids[1:]]
                self._suffixes[key] = {uid: "" if uid == keeper else f"~{n}" for n, uid in enumerate(uids, 1)}
        self.reused = sorted(self._suffixes)

    def renamed(self, workload: Workload) -> Workload:
        meta = workload.metadata
        suffix = self._suffixes.get(workload.key, {}).get(meta.uid)
        return replace(workload, metadata=replace(meta, name=meta.name + suffix)) if suffix else workload

    def in_log_and_events(self, history: History) -> History:
        if not self.reused:
            return history
        heads: Interner[LoggedHead] = Interner()
        shares: Interner[LoggedShare] = Interner()
        cycles = tuple(
            replace(
                cycle,
                heads=tuple(heads.index(self._head(history.heads[index], cycle.at)) for index in cycle.heads),
                shares=tuple(shares.index(self._share(history.shares[index], cycle.at)) for index in cycle.shares),
            )
            for cycle in history.cycles
        )
        priorities = {
            key + suffix: priority
            for key, priority in history.priorities.items()
            for suffix in self._suffixes.get(key, {"": ""}).values()
        }
        return replace(
            history,
            cycles=cycles,
            heads=tuple(heads.indexes),
            shares=tuple(shares.indexes),
            log=replace(history.log, sightings=tuple(map(self._sighting, history.log.sightings))),
            events=replace(history.events, sightings=tuple(map(self._sighting, history.events.sightings))),
            priorities=priorities,
        )

    def _key(self, key: str, at: float) -> str:
        if key not in self._times:
            return key
        return key + list(self._suffixes[key].values())[bisect_right(self._times[key], at)]

    def _sighting(self, seen: Sighting) -> Sighting:
        # A creation's timestamp is rounded down, so it can lie before the deletion that made way for it.
        makes_way = seen.state == "deleted" and seen.at // 1 in self._times.get(seen.workload, ())
        at = seen.at - 1 if makes_way else seen.at
        return replace(seen, workload=self._key(seen.workload, at), by=self._key(seen.by, seen.at))

    def _head(self, head: LoggedHead, at: float) -> LoggedHead:
        victims = tuple(replace(each, workload=self._key(each.workload, at)) for each in head.victims)
        return replace(head, workload=self._key(head.workload, at), victims=victims)

    def _share(self, share: LoggedShare, at: float) -> LoggedShare:
        return replace(share, workload=self._key(share.workload, at))


def _logged_again(sightings: Iterable[Sighting]) -> dict[str, list[float]]:
    """When a workload was created under the name of one that was deleted."""
    deleted, times = set[str](), dict[str, list[float]]()
    for seen in sightings:
        if seen.state == "deleted":
            deleted.add(seen.workload)
        elif seen.state == "created" and seen.workload in deleted:
            deleted.remove(seen.workload)
            times.setdefault(seen.workload, []).append(seen.at)
    return times
