"""A shrunk cluster as the texts that go into a bug report: the dump, a summary in Markdown, and manifests."""

import shlex
from collections.abc import Iterable, Iterator
from io import BytesIO

from msgspec.structs import replace

from scheduler_core.analysis.experiments.compare.divergence import entry_in_words
from scheduler_core.analysis.experiments.edits import CannotEdit
from scheduler_core.analysis.experiments.scenes import NoScene, scene_of
from scheduler_core.analysis.experiments.shrink.kept import CannotShrink, Kept, KeptFinding, Telling, kept_workload
from scheduler_core.analysis.experiments.shrink.manifests import manifests_for
from scheduler_core.analysis.experiments.shrink.shrinking import Shrunk, shrink
from scheduler_core.analysis.experiments.trials import TooCostly, try_out
from scheduler_core.analysis.inventory import Inventory, first_workloads, job_name
from scheduler_core.analysis.quotas import totals
from scheduler_core.analysis.report import Finding
from scheduler_core.clock.step import frames
from scheduler_core.cluster import Cluster
from scheduler_core.intake import Refused, Source, read
from scheduler_core.intake.writing import documents, manifest, to_yaml
from scheduler_core.kueue.releases import release_of
from scheduler_core.kueue.settings import REMEDIES, settings_for
from scheduler_core.objects import Object
from scheduler_core.objects.queues import ClusterQueue, Cohort
from scheduler_core.objects.scenario import ScenarioSpec
from scheduler_core.objects.workloads import Workload
from scheduler_core.text import markdown
from scheduler_core.text.document import Block, Command, Document, Items, Section, Table, Text
from scheduler_core.text.progress import Progress, silent
from scheduler_core.text.wording import amounts, counted
from scheduler_core.trace.frames import Record

FILE_NAME = "shrunk.yaml"
MOST_ROWS = 20
SHOWN_CYCLES = 8
_ORDER = ("Configuration", "Topology", "ResourceFlavor", "Cohort", "ClusterQueue", "Namespace", "LocalQueue")


class Attachment(Record, frozen=True, omit_defaults=False):
    dump: str
    summary: str
    before: str  # The sizes, in words.
    after: str
    manifests: str = ""  # For a test cluster. Empty if it has no workload or pod.


def attachment_for(
    cluster: Cluster,
    subject: Finding | str,
    redacted: bool = False,
    file_name: str = FILE_NAME,
    progress: Progress = silent,
) -> Attachment:
    """For a finding, or a workload's name. Raises CannotShrink.

    The summary is of the dump as it reads back, so what it says can be reproduced.
    """
    cluster, kept = _to_keep(cluster, subject)
    shrunk = shrink(
        cluster, kept, progress=lambda so_far, replays: progress(f"Down to {sizes(so_far)} after {replays:,} replays")
    )
    text = dump(_redacted(shrunk.cluster) if redacted else shrunk.cluster)
    small = _read(text, file_name)
    new_keys = dict(zip(first_workloads(_in_order(shrunk.cluster)), first_workloads(small), strict=True))
    telling = shrunk.kept.told(try_out(small), new_keys)
    if telling is None:
        raise CannotShrink("Once written out, the shrunk dump does not show the same.")
    document = shrink_document(cluster, shrunk._replace(cluster=small), telling, file_name)
    if manifests := manifests_for(small, file_name):
        jobs = {key: manifests.jobs[new] for key, new in new_keys.items()}
        document.sections[-1].blocks.append(Text(_on_a_test_cluster(small, manifests.text, shrunk.kept, jobs)))
    return Attachment(
        text, markdown.render(document), sizes(cluster), sizes(small), manifests.text if manifests else ""
    )


def _to_keep(cluster: Cluster, subject: Finding | str) -> tuple[Cluster, Kept]:
    try:
        if isinstance(subject, str):
            return cluster, kept_workload(cluster, subject)
        cluster, finding = scene_of(cluster, subject) if subject.source == "recorded" else (cluster, subject)
    except (NoScene, CannotEdit) as reason:
        raise CannotShrink(str(reason)) from None
    return cluster, KeptFinding(finding)


def _redacted(cluster: Cluster) -> Cluster:
    from scheduler_core.intake.redaction.redactor import redact  # Slow to import.

    try:
        return redact(cluster)
    except Refused as refusal:
        raise CannotShrink(str(refusal)) from None


def _read(text: str, file_name: str) -> Cluster:
    return read([Source(file_name, BytesIO(text.encode()))])


def _on_a_test_cluster(small: Cluster, manifests: str, kept: Kept, jobs: dict[str, str]) -> str:
    """Whether the manifests show the same, with the settings that their header asks for and no event."""
    old = small.scenario
    delays = ScenarioSpec(
        kueue_version=release_of(old).name,
        eviction_seconds=old.eviction_seconds,
        requeue_seconds=old.requeue_seconds,
        place_pods=old.place_pods,
    )
    settings = to_yaml([manifest(small.configuration), *documents(Cluster(scenario=delays))])
    try:
        applied = _read(f"{manifests}---\n{settings}", "manifests.yaml")
        keys = {job_name(each): key for key, each in first_workloads(applied).items()}
        trial = try_out(applied, try_out(small).allowance)
        is_shown = kept.told(trial, {key: keys.get(job, "") for key, job in jobs.items()}) is not None
    except (Refused, TooCostly):
        is_shown = False
    if is_shown:
        return "The manifests for a test cluster, applied in order, show the same in a replay."
    return (
        "The manifests for a test cluster do not show the same by themselves: it takes the dump's state, or the "
        "events and timings of its Scenario."
    )


def _in_order(cluster: Cluster) -> Cluster:
    def place(item: Object) -> tuple[int, bool]:
        return _ORDER.index(item.kind) if item.kind in _ORDER else len(_ORDER), isinstance(item, Workload)

    return replace(cluster, objects=tuple(sorted(cluster.objects, key=place)))


def dump(cluster: Cluster) -> str:
    return to_yaml([*map(manifest, _in_order(cluster).objects), *documents(Cluster(scenario=cluster.scenario))])


def sizes(cluster: Cluster) -> str:
    workloads = len(first_workloads(cluster))
    return (f"{counted(workloads, 'workload')} among " if workloads else "") + counted(_count(cluster), "object")


def shrink_document(original: Cluster, shrunk: Shrunk, telling: Telling, file_name: str) -> Document:
    cluster = shrunk.cluster
    extent = "No single object can be left out." if shrunk.is_minimal else "The search stopped before it was minimal."
    origin = "" if sizes(original) == sizes(cluster) else f", and was shrunk from {sizes(original)}"
    described: list[Block] = [Text(f"It has {sizes(cluster)}{origin}. {extent}")]
    if settings := list(_settings(cluster)):
        described.append(Items(settings))
    described += _table(["Holder", "Under", "Weight", "Nominal quota", "Preemption"], _holder_rows(cluster))
    described += _table(["Workload", "ClusterQueue", "Requests", "Priority", "At the start"], _workload_rows(cluster))
    described += _table(["Cycle", "Decisions"], _cycle_rows(cluster, telling.cycle))
    steps: list[Block] = [
        Text("Run this on the attached file. It is a simulation by Cyclescope, and not a record of a cluster."),
        Command(f"cyclescope replay {shlex.quote(f'./{file_name}' if file_name.startswith('-') else file_name)}"),
    ]
    sections = [Section("The cluster", described), Section("To reproduce", steps)]
    return replace(telling.document, badge="", subtitle="", sections=sections)


def _count(cluster: Cluster) -> int:
    return len(cluster.objects) + len(first_workloads(cluster)) - len(cluster.all(Workload))


def _settings(cluster: Cluster) -> Iterator[str]:
    if not cluster.all(ClusterQueue):
        return
    scenario, settings = cluster.scenario, settings_for(cluster.configuration, cluster.scenario)
    yield f"The replay follows Kueue {release_of(scenario).name}."
    yield f"Fair sharing: {', '.join(settings.strategies) if settings.fair_sharing else 'off'}."
    if gates := cluster.configuration.feature_gates:
        yield f"Feature gates: {', '.join(f'{name}={str(on).lower()}' for name, on in gates.items())}."
    yield (
        f"Assumed: a victim keeps its quota for {scenario.eviction_seconds} s, "
        f"and parked workloads are retried after {settings.requeue_seconds} s."
    )
    for name in scenario.remedies:
        yield f"Not Kueue's behaviour: {REMEDIES.get(name, name)}."
    for event in scenario.events[:MOST_ROWS]:
        item = event.apply
        what = f"{item.kind} {item.key} is applied" if item else f"{event.finish or event.delete} ends"
        yield f"At {event.at} s{', in flight' if event.inflight else ''}, {what}."


def _holder_rows(cluster: Cluster) -> Iterator[list[str]]:
    holders: list[ClusterQueue | Cohort] = [*cluster.all(Cohort), *cluster.all(ClusterQueue)]
    for holder in holders:
        spec = holder.spec
        flavors = [flavor for group in spec.resource_groups for flavor in group.flavors]
        quota = "; ".join(f"{q.nominal_quota} {q.name} ({each.name})" for each in flavors for q in each.resources)
        if isinstance(holder, Cohort):
            parent, preemption = holder.spec.parent_name, ""
        else:
            policy, parent = holder.spec.preemption, holder.spec.cohort_name
            preemption = f"in queue {policy.within_cluster_queue}, reclaim {policy.reclaim_within_cohort}"
        yield [f"{holder.kind} {holder.key}", parent, str(spec.fair_sharing.weight), quota, preemption]


def _workload_rows(cluster: Cluster) -> Iterator[list[str]]:
    objects = Inventory(cluster)
    for key, workload in sorted(first_workloads(cluster).items()):
        is_later = key not in objects.of(Workload) or cluster.scenario.submit_at.get(key)
        state = "submitted later" if is_later else "running" if workload.status.admission else "waiting"
        needs = amounts(totals(each.requests for each in objects.charge(workload).pod_sets))
        yield [job_name(workload), objects.queue_of(workload), needs, str(workload.spec.priority or 0), state]


def _cycle_rows(cluster: Cluster, around: int) -> Iterator[list[str]]:
    names = {key: job_name(workload) for key, workload in first_workloads(cluster).items()}
    first = max(1, around - 1)
    for frame in frames(cluster) if names else ():
        if frame.cycle is not None and frame.cycle.cycle >= first + SHOWN_CYCLES:
            return
        if frame.cycle is not None and frame.cycle.cycle >= first and frame.cycle.entries:
            heads = frame.cycle.entries
            said = [f"{names[each.workload]} {entry_in_words(each, frame, names.__getitem__)}" for each in heads]
            yield [str(frame.cycle.cycle), "; ".join(said)]


def _table(heads: list[str], rows: Iterable[list[str]]) -> list[Block]:
    body = list(rows)
    if len(body) > MOST_ROWS:
        body[MOST_ROWS:] = [[f"and {len(body) - MOST_ROWS:,} more", *[""] * (len(heads) - 1)]]
    return [Table(heads, body, len(heads))] if body else []
