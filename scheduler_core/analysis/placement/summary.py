"""The node layer's part of a replay's summary."""

from collections import Counter
from collections.abc import Iterator

from scheduler_core.analysis.placement.history import PodHistory, grouped
from scheduler_core.analysis.placement.words import pod_link
from scheduler_core.text.document import Block, Items, Section, Table, Text
from scheduler_core.text.outcomes import POD_OUTCOMES
from scheduler_core.text.wording import counted, exact_duration, first_few, listed

_MOST_KINDS = 12
_MOST_CAUSES = 3


def pod_sections(history: PodHistory) -> list[Section]:
    """How the schedulers fared, each kind of pod, and each workflow's end."""
    ends = [
        f"Workflow {name} {'finishes' if succeeded else 'fails'} at {exact_duration(moment.at)}."
        for name, (moment, succeeded) in history.workflows_ended.items()
    ]
    blocks = [*_attempts(history), *_kinds(history), *map(Text, first_few(ends, 5))]
    return [Section(counted(len(history.lifecycles), "pod"), blocks, id="pods")] if blocks else []


def _attempts(history: PodHistory) -> Iterator[Block]:
    attempts = [attempt for _, attempt in history.attempts()]
    last = {attempt.pod: attempt for attempt in attempts}
    if not last:
        return
    bound = [attempt for attempt in last.values() if attempt.node]
    placed = f"Of the {counted(len(last), 'pod')} tried, {len(bound):,} got a node"
    if bound:
        nodes, latest = len({each.node for each in bound}), max(each.at for each in bound)
        placed += f" ({counted(nodes, 'node')} in all), the last at {exact_duration(latest)}"
    failed = Counter(POD_OUTCOMES[each.failure].label for each in attempts if each.failure)
    reasons = listed(f"{count:,} ended as {label}" for label, count in failed.most_common())
    yield Text(f"{placed}. That took {counted(len(attempts), 'attempt')}{reasons and f', of which {reasons}'}.")
    if causes := Counter(each.message or POD_OUTCOMES[each.failure].label for each in last.values() if each.failure):
        yield Items([f"{count:,} not placed: {cause}" for cause, count in causes.most_common(_MOST_CAUSES)])


def _kinds(history: PodHistory) -> Iterator[Block]:
    kinds = sorted(grouped(history.latest(), lambda life: life.kin), key=lambda lives: -sum(e.pending for e in lives))
    rows = []
    for lives in kinds[:_MOST_KINDS]:
        example = next((life for life in lives if life.pending), lives[0])
        counts = (len(lives), sum(life.bound is not None for life in lives), sum(life.pending for life in lives))
        rows.append([pod_link(example, example.kin), *(f"{count:,}" for count in counts)])
    if rows:
        yield Table(["Pods of", "Created", "Placed", "Pending"], rows)
    if len(kinds) > _MOST_KINDS:
        yield Text(f"And {len(kinds) - _MOST_KINDS:,} more kinds.", quiet=True)
