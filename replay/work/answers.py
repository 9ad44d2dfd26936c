"""The jobs that answer a question about a replay with a document and its data."""

from typing import Any

import msgspec

from replay.storage import store
from replay.storage.store import stored_change
from replay.work import jobs
from scheduler_core.analysis.experiments.config_check.document import impact_document
from scheduler_core.analysis.experiments.config_check.impact import impact_of
from scheduler_core.analysis.experiments.upgrade.comparing import upgrade
from scheduler_core.analysis.experiments.upgrade.document import upgrade_document
from scheduler_core.analysis.forecast.plan_document import plan_document
from scheduler_core.analysis.forecast.plans import plan
from scheduler_core.analysis.forecast.present import can_look_ahead
from scheduler_core.analysis.forecast.waiting import start_times, starts_document
from scheduler_core.analysis.run import run
from scheduler_core.analysis.usage.document import usage_document
from scheduler_core.analysis.usage.figures import recorded_usage
from scheduler_core.analysis.usage.record import UsageRecord
from scheduler_core.cluster import Cluster
from scheduler_core.kueue.versions import parse_version
from scheduler_core.objects.queues import ClusterQueue


class JobAnswer(msgspec.Struct):
    document: Any  # A Document. Once stored, `read_document` makes it one again.
    data: Any  # What the command prints with --json.


@jobs.kind("upgrade")
def compare_releases(job: jobs.Running) -> JobAnswer:
    found = upgrade(store.cluster(job.replay), parse_version(job.params["to"]), job.progress)
    return JobAnswer(upgrade_document(found), found)


@jobs.kind("usage")
def add_up_usage(job: jobs.Running) -> JobAnswer:
    record = UsageRecord(store.cluster(job.replay))
    found = recorded_usage(record, record.window(job.params["from"], job.params["to"]))
    return JobAnswer(usage_document(found, job.params["by"], with_charts=True), found)


@jobs.kind("starts")
def estimate_starts(job: jobs.Running) -> JobAnswer:
    if not can_look_ahead(cluster := store.cluster(job.replay)):
        raise jobs.Failure("Start times need a dump, with finished Workloads, a watch stream or a log.")
    found = start_times(run(cluster), None, job.progress)
    return JobAnswer(starts_document(found), found)


@jobs.kind("plan")
def make_plan(job: jobs.Running) -> JobAnswer:
    found = plan(store.cluster(job.replay), _change(job), job.params["from"], job.params["to"], job.progress)
    return JobAnswer(plan_document(found), found)


@jobs.kind("check")
def check_configuration(job: jobs.Running) -> JobAnswer:
    if not store.cluster(job.replay).all(ClusterQueue):
        raise jobs.Failure("A check needs a dump of the cluster, with its ClusterQueues.")
    job.progress("Replaying without and with the change")
    found = impact_of(store.cluster(job.replay), _change(job))
    return JobAnswer(impact_document(found), found)


def _change(job: jobs.Running) -> Cluster:
    if (change := stored_change(job.replay, job.params["change"])) is None:
        raise jobs.Failure("This replay has no such change.")
    return change
