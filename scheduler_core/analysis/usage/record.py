"""All that an input records of its workloads, and the stretch of time that it covers."""

import math
from collections.abc import Iterator
from functools import cached_property

from msgspec.structs import replace

from scheduler_core.analysis.recorded.caveats import gaps_of, undated_deletions
from scheduler_core.analysis.recorded.moments import time_named
from scheduler_core.analysis.recorded.reconstruct.facts import evictions_of
from scheduler_core.analysis.recorded.reconstruct.past import Walk
from scheduler_core.analysis.recorded.reconstruct.staging import staging_of
from scheduler_core.analysis.usage.stays import Stay, Stays
from scheduler_core.clock.agenda import start_of
from scheduler_core.cluster import Cluster
from scheduler_core.intake import Refused
from scheduler_core.objects.queues import ClusterQueue, Cohort
from scheduler_core.objects.scenario import ScenarioSpec
from scheduler_core.objects.times import format_time
from scheduler_core.text.wording import counted, listed
from scheduler_core.trace.history import Gap, Span

_WATCH = "kubectl get workloads -A --watch --output-watch-events -o json"


class UsageRecord:
    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self.past = staging_of(cluster).past
        self.workloads = self.past.sources.workloads

    @cached_property
    def stays(self) -> list[Stay]:
        walk, stays = Walk(self.past), Stays()
        for step in walk:
            walk.take(step)
            for change in walk.lifecycles.take_changes():
                stay = stays.see(step.at, change)
                if change.pod_sets is not None and walk.lifecycles.all[change.workload].guessed_time:
                    stay.runs[-1].is_undated = True
        for run in (run for stay in stays.all for run in stay.runs if run.is_undated):
            # A source that was looking all along would have seen it begin. Else none of it is known.
            if not self._was_seen(run.evicted_at if run.eviction else self.whole.last):
                run.sizes = [(min(run.evicted_at, run.end, self.whole.last), ())]
        return stays.all

    @cached_property
    def whole(self) -> Span:
        """From when a source began to look, or from the first workload if the dump keeps those that finished before."""
        sources = self.past.sources
        if sources.history.window is not None:
            return sources.history.window
        finishes = (seen.at for seen in sources.accounts["dump"].sightings if seen.state == "finished")
        first = sources.reach[0] if next(finishes, math.inf) < sources.begin else sources.begin
        dumped_at = start_of(replace(self.cluster, scenario=ScenarioSpec())) - 1 if sources.dumped_at else 0
        return Span(math.floor(first), math.ceil(max(sources.end, dumped_at)))

    def window(self, first: str | None, last: str | None) -> Span:
        """The whole record, narrowed by times as people write them. Raises Refused."""
        if not self.stays:
            raise Refused("The input records no past: it has no dated Workload, and no log, Events or watch stream.")
        whole = self.whole
        try:
            begin = whole.first if first is None else time_named(first, whole.last)
            end = whole.last if last is None else time_named(last, whole.last)
        except ValueError as error:
            raise Refused(str(error)) from None
        if first is not None and last is not None and begin >= end:
            raise Refused(f"The window ends before it begins: {first} is not earlier than {last}.")
        if begin > whole.last or end < whole.first:
            known = f"{format_time(whole.first)} to {format_time(whole.last)}"
            raise Refused(f"The window lies outside the record, which runs from {known}.")
        return Span(max(begin, whole.first), min(end, whole.last))

    def priority_of(self, key: str) -> int | None:
        workload = self.workloads.get(key)
        return (workload.spec.priority or 0) if workload else self.past.sources.history.priorities.get(key)

    def limits(self, window: Span) -> Iterator[str]:
        """What the sources cannot show of that window."""
        sources, history = self.past.sources, self.past.sources.history
        if not self.cluster.all(ClusterQueue):
            yield "Nominal quota, loans and shares need a dump as well: a record tells no quotas."
        if not (history.watch.spans or history.log.spans):
            yield (
                "A dump has lost the workloads that were deleted, and each workload's earlier admissions and "
                f"evictions. So the counts and the hours may be too low. A watch stream keeps them: {_WATCH}"
            )
        elif unseen := list(self._unseen(window)):
            yield f"Only the dump tells of the time {listed(unseen)}. It has lost deleted workloads and earlier runs."
        yield from gaps_of(history.gaps, window.first, window.last)
        yield from undated_deletions(history, window.first, window.last)
        shown = {stay.key: sum(bool(run.eviction) for run in stay.runs) for stay in self.stays}
        if missing := sum(max(evictions_of(each) - shown.get(key, 0), 0) for key, each in sources.dumped.items()):
            yield f"The dump counts {counted(missing, 'more eviction')}, at times that no source shows."
        arrived = [stay for stay in self.stays if window.first <= stay.created <= window.last]
        if undated := sum(stay.runs[0].is_undated for stay in arrived if stay.runs):
            yield (
                f"For {counted(undated, 'evicted workload')}, the time of the first admission was overwritten. "
                "Their waits are left out, and so is what they held before the eviction."
            )
        runs = [run for stay in self.stays for run in stay.runs if run.start < min(run.end, window.last)]
        if unsized := sum(not run.sizes[0][1] and run.end > window.first for run in runs):
            yield f"Nothing tells the size of {counted(unsized, 'run')}, so what they held is left out."

    def quota_limits(self) -> Iterator[str]:
        quotas: list[ClusterQueue | Cohort] = [*self.cluster.all(ClusterQueue), *self.cluster.all(Cohort)]
        if unwatched := [each for each in quotas if not self.past.revisions.follows(each)]:
            edited = [each.key for each in unwatched if each.metadata.generation > 1]
            however = f", although the dump shows that {listed(edited)} had been edited" if edited else ""
            yield f"Quotas are taken to have been as in the dump all along{however}."

    def _was_seen(self, at: float) -> bool:
        history = self.past.sources.history
        return any(span.first <= at <= span.last + 1 for span in (*history.log.spans, *history.watch.spans))

    def _unseen(self, window: Span) -> Iterator[str]:
        """The stretches in which neither a log nor a watch was looking, if they are long enough to matter."""
        history, seen_until = self.past.sources.history, window.first
        least = max((window.last - window.first) / 100, 60)
        told: list[Span | Gap] = [*history.log.spans, *history.watch.spans, *history.gaps]
        spans = sorted((span.first, span.last) for span in told)
        for first, last in [*spans, (window.last, window.last)]:
            if min(first, window.last) - seen_until > least:
                yield f"from {format_time(seen_until // 1)} to {format_time(min(first, window.last) // 1)}"
            seen_until = max(seen_until, last)
