"""`starvation` by eviction: workloads that are preempted again and again, with no loop to blame."""

from collections import Counter
from collections.abc import Iterator

from scheduler_core.analysis.facts import ChurnFacts
from scheduler_core.analysis.replayed import Replayed
from scheduler_core.analysis.report import Finding
from scheduler_core.text.wording import first_few, times, verb

OFTEN = 10


def find(replayed: Replayed) -> Iterator[Finding]:
    looping = {key for finding in replayed.findings if finding.kind == "preemption-loop" for key in finding.workloads}
    counts = Counter(change.workload for _, change in replayed.evictions if change.reason == "Preempted")
    keys = [key for key, count in counts.most_common() if count >= OFTEN and key not in looping]
    if not keys:
        return
    worst = [each for each in replayed.evictions if each.change.workload == keys[0]]
    preemptors = [key for key, _ in Counter(each.change.by for each in worst).most_common() if key]
    yield Finding(
        "starvation",
        replayed.cycle_at(worst[0].frame),
        keys,
        f"{replayed.name(keys[0])} is preempted {times(counts[keys[0]])}"
        + (f", by {replayed.names(preemptors)}" if preemptors else "")
        + ". It keeps being admitted to quota that others then claim, and loses its work each time."
        + (f" So {verb(keys[1:], 'does', 'do')} {replayed.names(keys[1:])}." if keys[1:] else ""),
        title=f"{replayed.names(keys)} {verb(keys, 'keeps', 'keep')} being preempted",
        evidence=first_few([f"{replayed.name(key)}: preempted {times(counts[key])}." for key in keys]),
        facts=ChurnFacts(cause="evicted-often", evictions=sum(counts[key] for key in keys)),
    )
