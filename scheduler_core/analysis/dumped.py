"""What the statuses in a dump say of a workload, in our words. A status is a fact, and the replay only a model."""

from typing import NamedTuple

from scheduler_core.causes import AwaitsVictims, Cause, UnknownCause
from scheduler_core.intake.logs.statuses import pending_cause, pending_message
from scheduler_core.objects.meta import condition_is
from scheduler_core.objects.workloads import Workload
from scheduler_core.text.causes import clause, deactivation
from scheduler_core.text.wording import listed, verb

_ANSWERS = (
    ("Rejected", "check-rejected", "has rejected it", "have rejected it"),
    ("Retry", "check-retry", "asked for a Retry", "asked for a Retry"),
    ("Pending", "check-pending", "is Pending", "are Pending"),
)


class Hold(NamedTuple):
    cause: str  # check-pending, check-retry, check-rejected, deactivated-by-kueue or deactivated.
    clause: str  # Follows the workload's name.
    since: str | None
    checks: tuple[str, ...] = ()


def hold_on(workload: Workload) -> Hold | None:
    """What, other than quota, keeps a workload from running."""
    status = workload.status
    if not (status.admission_checks or status.conditions) or condition_is(status.conditions, "Finished", "True"):
        return None
    evicted = condition_is(status.conditions, "Evicted", "True")
    since = evicted.last_transition_time if evicted else None
    if not workload.spec.active:
        reason = evicted.reason.partition("DueTo")[2] if evicted else ""
        return Hold("deactivated-by-kueue" if reason else "deactivated", deactivation(reason), since)
    for state, cause, one, several in _ANSWERS:
        checks = [each for each in status.admission_checks if each.state == state]
        # Checks are Pending before there is anything to check, and again after an eviction.
        if checks and (state != "Pending" or (status.admission is not None and not evicted and not _runs(workload))):
            names = [each.name for each in checks]
            said = f"the admission {verb(names, 'check', 'checks')} {listed(names)} {verb(names, one, several)}"
            return Hold(cause, f"is not admitted: {said}", checks[0].last_transition_time, tuple(names))
    if evicted and evicted.reason == "AdmissionCheck":
        names = [each.name for each in status.admission_checks]
        which = f"the admission check {names[0]}" if len(names) == 1 else "an admission check"
        until = status.requeue_state.requeue_at if status.requeue_state else None
        said = f"lost its quota: {which} asked for a Retry" + (
            f", and it is not queued again before {until}" if until else ""
        )
        return Hold("check-retry", said, since, tuple(names) if len(names) == 1 else ())
    return None


def stated(workload: Workload) -> str:
    """All that its status says of where it stands, to follow its name. Empty if it has none."""
    status = workload.status
    if hold := hold_on(workload):
        return hold.clause
    if status.admission is not None:
        where = f", on the worker cluster {status.cluster_name}" if status.cluster_name else ""
        is_evicted = condition_is(status.conditions, "Evicted", "True")
        state = "is being evicted" if is_evicted else "is admitted" if _runs(workload) else "holds quota"
        return f"{state} in ClusterQueue {status.admission.cluster_queue}{where}"
    message = pending_message(workload)
    return f"is pending: “{message}”" if message else "is pending" if status.conditions else ""


def _runs(workload: Workload) -> bool:
    return condition_is(workload.status.conditions, "Admitted", "True") is not None


def known_wait(cause: Cause | None) -> str:
    """What follows the name of a workload whose status gives that cause. Empty if it is in no known wording."""
    if isinstance(cause, AwaitsVictims):
        return "waits for its victims to stop"
    return "" if cause is None or isinstance(cause, UnknownCause) else clause(cause)


def why_pending(workload: Workload) -> str:
    """What follows the name of a workload that holds no quota."""
    cause = pending_cause(workload)
    if said := known_wait(cause):
        return said
    if condition_is(workload.status.conditions, "Evicted", "True"):
        return "was evicted, and waits to be admitted again"
    return "has been charged, and waits for quota" if workload.status.resource_requests else clause(cause)
