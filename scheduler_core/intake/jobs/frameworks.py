"""Kueue's integrations, as `integrations.frameworks` names them."""

from scheduler_core.intake.jobs.kinds import JOB_KINDS

# By kind. A CronJob has none of its own: Kueue sees its Jobs.
FRAMEWORKS = {"Pod": "pod"} | {
    kind: f"{group}/{kind.lower()}".removeprefix("apps/") for group, kind in JOB_KINDS if kind != "CronJob"
}
