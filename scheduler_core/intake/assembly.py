"""Putting what was read together: the steps that need to see all of the input."""

from collections import Counter
from collections.abc import Sequence
from typing import cast

from msgspec.structs import replace

from scheduler_core.cluster import Cluster, Reading
from scheduler_core.intake.collected import Collected
from scheduler_core.intake.commands import GET_DUMP
from scheduler_core.intake.completeness import assumed_configuration, notice_gaps
from scheduler_core.intake.documents import RawDocument
from scheduler_core.intake.jobs.job import GenericJob
from scheduler_core.intake.jobs.rules import QueueingRules
from scheduler_core.intake.jobs.runtimes import TrainingRuntimes
from scheduler_core.intake.jobs.workloads import WorkloadFactory
from scheduler_core.intake.kinds.configuration import Setup
from scheduler_core.intake.kinds.scenarios import decode_scenario, release_fields, with_workload_keys
from scheduler_core.intake.left_out import allowing_for
from scheduler_core.intake.problems import Place, Refused
from scheduler_core.intake.schema.decoding import place_of
from scheduler_core.intake.stand_ins import with_stand_ins
from scheduler_core.intake.submission import SECONDS_APART, Submission
from scheduler_core.kueue.releases import with_detected_version, with_given_version
from scheduler_core.objects import Object
from scheduler_core.objects.configuration import Configuration
from scheduler_core.objects.scenario import ScenarioSpec
from scheduler_core.text.wording import printable, some_names


def assemble(collected: Collected, files: Sequence[str], kueue: str | None = None) -> Cluster:
    remarks, logs = collected.remarks, collected.logs
    if logs:
        collected.take_watched()
        collected.setup.add_log(logs.configuration(), logs.gates, logs.version)
    cluster = gather(collected, Cluster(), kueue)
    is_empty = not cluster.objects and not cluster.scenario.events
    if is_empty and logs is None:
        raise _nothing_to_replay(collected, files)
    cluster = with_stand_ins(cluster)
    if collected.logs is None or any(item.kind != "Configuration" for item in cluster.objects):
        notice_gaps(cluster, remarks)
    if collected.captures:
        cluster = allowing_for(collected.captures, cluster, remarks)
    if cluster.reading.configuration == "assumed" and (assumed := assumed_configuration(cluster, remarks)):
        others = (item for item in cluster.objects if not isinstance(item, Configuration))
        cluster = replace(cluster, objects=(*others, assumed))
    reading = replace(
        cluster.reading,
        files=tuple(map(printable, files)),
        ignored={printable(kind): count for kind, count in sorted(remarks.ignored.items())},
        assumptions=remarks.assumptions(),
        notices=remarks.notices(),
    )
    cluster = replace(cluster, reading=reading)
    try:
        return collected.logs.finish(cluster) if collected.logs else cluster
    except ValueError as error:
        raise Refused(str(error)) from None


def gather(collected: Collected, base: Cluster, kueue: str | None = None) -> Cluster:
    """The collected objects and Scenario, beside those of `base`. `kueue` overrides the release. Raises Refused."""
    remarks, existing = collected.remarks, base.objects
    setup = _take_setup(collected, existing)
    given = [entry.item for entry in collected.entries.values()]
    known_objects = [*existing, *(item for item in given if not isinstance(item, GenericJob))]
    release = release_fields(collected.scenario)
    version = kueue or release.kueue_version or base.scenario.kueue_version or setup.installation.release or None
    installation = base.installation if existing else setup.installation
    rules = QueueingRules(known_objects, installation, replace(release, kueue_version=version), remarks)
    factory = WorkloadFactory(known_objects, rules, TrainingRuntimes(collected.runtimes, remarks), remarks)
    submission = Submission(collected, factory)
    of_nodes = _node_layer_objects(collected, existing)
    objects = (*submission.objects, *of_nodes)
    counts = Counter(item.kind for item in [*given, *of_nodes] if not (isinstance(item, GenericJob) and item.unqueued))
    del counts["Configuration"]
    counts.update(collected.setup.read)
    counts.update(submission.defaulted)
    counts.update(kind for kind, _ in collected.runtimes)
    scenario = ScenarioSpec()
    if collected.scenario is not None:
        counts["Scenario"] = 1
        known = (*existing, *objects)
        factory.remember_owners(known)
        scenario = decode_scenario(collected.scenario, known, lambda each: _applied(each, factory, known), remarks)
        scenario = with_workload_keys(scenario, (*submission.meant, *known), remarks)
    remarks.refuse_if_any()
    if not existing and submission.submit_at.keys() - scenario.submit_at.keys():
        remarks.assume(
            "submission-order", f"Manifests were submitted in the order of the files, {SECONDS_APART} seconds apart."
        )
    scenario = replace(scenario, submit_at=submission.submit_at | scenario.submit_at)
    reading = Reading(read=dict(sorted(counts.items())), configuration=setup.source)
    cluster = Cluster(objects=objects, scenario=scenario, reading=reading, installation=setup.installation)
    if kueue:
        return with_given_version(cluster, kueue)
    return with_detected_version(cluster, setup.installation.release) if setup.installation.release else cluster


def _take_setup(collected: Collected, existing: Sequence[Object]) -> Setup:
    """Puts the one Configuration in force among the collected entries."""
    setup = collected.setup.merged(next((item for item in existing if isinstance(item, Configuration)), None))
    collected.keep(setup.configuration, Place("Kueue's Configuration"))
    return setup


def _applied(document: RawDocument, factory: WorkloadFactory, existing: Sequence[Object]) -> list[Object]:
    """What a Scenario's event applies."""
    remarks = factory.remarks
    collected = Collected(remarks)
    before = len(remarks.problems)
    collected.add(document)
    _take_setup(collected, existing)
    objects = [*Submission(collected, factory, is_initial=False).objects, *_node_layer_objects(collected, existing)]
    for item in objects:
        factory.rules.learn(item)
    factory.remember_owners(objects)
    if not objects and len(remarks.problems) == before:
        sentence = "The Scenario applies {}, which has no effect on a replay."
        remarks.notice("not-modelled", "ineffective-event", sentence, place_of(document).subject)
    return objects


def _node_layer_objects(collected: Collected, existing: Sequence[Object]) -> list[Object]:
    if not collected.for_nodes:
        return []
    from scheduler_core.intake.kinds.node_layer import read_documents

    remarks = collected.remarks
    found = read_documents([document.body for document in collected.for_nodes], existing)
    for index, cause in found.problems:
        remarks.problem(place_of(collected.for_nodes[index]), cause)
    for assumption in found.assumptions:
        remarks.assume(assumption.kind, assumption.text)
    for notice in found.notices:
        remarks.notice(notice.kind, notice.topic, notice.summary, workloads=notice.workloads, title=notice.title)
    return list({(item.kind, item.key): cast(Object, item) for item in found.objects}.values())


def _nothing_to_replay(collected: Collected, files: Sequence[str]) -> Refused:
    remarks = collected.remarks
    found = [*remarks.ignored, *collected.setup.read, *(kind for kind, _ in collected.entries)]
    found += ["Scenario"] if collected.scenario else []
    if collected.passed_over and not found:
        return Refused("\n".join(collected.passed_over[:10]))
    seen = f"only {some_names(found)}" if found else "no objects"
    cause = f"{some_names(files) or 'The input'}: there is nothing to replay ({seen}). A dump comes from: {GET_DUMP}"
    return Refused(
        "\n".join([printable(cause), *(each.summary for each in remarks.notices()), *map(str, remarks.assumptions())])
    )
