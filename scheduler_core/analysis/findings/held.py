"""`held`: the dump itself says what keeps a workload from running, and no replay can say more."""

from collections.abc import Iterator

from scheduler_core.analysis.dumped import Hold, hold_on
from scheduler_core.analysis.facts import ObjectFacts
from scheduler_core.analysis.replayed import Replayed
from scheduler_core.analysis.report import Finding
from scheduler_core.objects.times import parse_time
from scheduler_core.objects.workloads import Workload
from scheduler_core.text.wording import duration, listed, verb

LONG_CHECK = 1_800  # Seconds. Provisioning nodes often takes a good part of this.

_TITLES = {
    "check-pending": "{checks} is still Pending",
    "check-retry": "{checks} asked for a Retry",
    "check-rejected": "{checks} rejected {names}",
    "deactivated-by-kueue": "Kueue deactivated {names}",
    "deactivated": "Deactivated: {names}",
}
_ASK_THE_CHECK = (
    "Only the check's controller knows why: read the Workload's status.admissionChecks. "
    "In the replay, checks answer as the Scenario says, and by default pass at once."
)
_REACTIVATE = "Kueue does not queue a workload until its spec.active is true."


def find(replayed: Replayed) -> Iterator[Finding]:
    alike: dict[tuple[str, str], dict[str, Hold]] = {}
    for workload in replayed.input.all(Workload):
        if hold := hold_on(workload):
            alike.setdefault((hold.cause, hold.clause), {})[workload.key] = hold
    for holds in alike.values():
        yield _finding(replayed, holds)


def _finding(replayed: Replayed, holds: dict[str, Hold]) -> Finding:
    keys, start = sorted(holds), replayed.frames[0].start
    hold, names = holds[keys[0]], replayed.names(keys)
    times = [parse_time(each.since) for each in holds.values() if each.since]
    # The replay starts just after the last thing that the dump dates, so the real wait is no shorter.
    seconds = parse_time(start) - 1 - min(times) if times and start else 0
    lasting = f" {verb(keys, 'That', 'The longest')} has lasted at least {duration(seconds)}." if seconds >= 60 else ""
    is_usual = hold.cause == "deactivated" or (hold.cause in ("check-pending", "check-retry") and seconds < LONG_CHECK)
    checks = f"Admission check {listed(hold.checks)}" if len(hold.checks) == 1 else "An admission check"
    return Finding(
        "held",
        None,
        keys,
        f"In the dump, {verb(keys, '', 'each of ')}{names} {hold.clause}.{lasting} "
        f"{_ASK_THE_CHECK if hold.cause.startswith('check') else _REACTIVATE}",
        title=_TITLES[hold.cause].format(checks=checks, names=names),
        severity="note" if is_usual else "warning",
        facts=ObjectFacts(cause=hold.cause, objects=[f"AdmissionCheck/{name}" for name in hold.checks]),
        source="input",
    )
