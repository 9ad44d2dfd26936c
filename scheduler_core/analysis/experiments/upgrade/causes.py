"""Which behaviours cause the differences between two releases.

A cause is a behaviour that undoes or alters a difference when it alone is switched back in the new release.
Most change nothing, so they are switched back in groups, and only a group that matters is halved. Where several
behaviours would each make a difference by themselves, none undoes it, and the earliest of them is named.
"""

from collections.abc import Callable, Hashable, Mapping
from typing import Generic, TypeVar

from scheduler_core.kueue.releases import Behaviour
from scheduler_core.trace.frames import Record

Difference = TypeVar("Difference", bound=Hashable)


class BehaviourChange(Record, frozen=True, omit_defaults=False):
    name: str  # Its key in a Scenario's `behaviours`.
    pr: int | None
    reference: str  # The PR, or else the gate.
    is_on: bool  # In the other release.
    summary: str


def behaviour_change(behaviour: Behaviour, is_on: bool) -> BehaviourChange:
    return BehaviourChange(behaviour.name, behaviour.pr or None, behaviour.reference, is_on, behaviour.summary)


class Causes(Generic[Difference]):
    """`observe` replays the old release with some behaviours switched, and gives the value of each difference.

    It may raise to give up, and `of` then names fewer causes or none.
    """

    def __init__(
        self,
        changed: Mapping[Behaviour, bool],
        observe: Callable[[dict[str, bool]], Mapping[Difference, Hashable]],
        old: Mapping[Difference, Hashable],
        new: Mapping[Difference, Hashable],
    ) -> None:
        # A PR's number says roughly when it came.
        self._order = sorted(changed, key=lambda each: each.pr)
        self._changed, self._observe, self._old, self._new = changed, observe, old, new
        self._seen: dict[frozenset[Behaviour], Mapping[Difference, Hashable]] = {frozenset(): old}
        self._reached: Mapping[Difference, Hashable] = {}  # With every behaviour switched.
        self._without: dict[Behaviour, Mapping[Difference, Hashable]] = {}
        self._steps: dict[Behaviour, set[Difference]] = {}  # What changes when they are switched one after another.
        self._is_whole = False

    def find(self) -> None:
        self._reached = self._with(self._order)
        self._switch_back(self._order)
        self._is_whole = True
        if not all(map(self.of, self._new)):
            self._walk(0, len(self._order))

    def of(self, difference: Difference) -> list[BehaviourChange]:
        old, new = self._old[difference], self._new[difference]
        if not self._is_whole or self._reached[difference] != new:
            return []
        causes = (
            [each for each, seen in self._without.items() if seen[difference] == old]
            or [each for each, seen in self._without.items() if seen[difference] != new]
            or [each for each, touched in self._steps.items() if difference in touched]
        )
        return [behaviour_change(each, self._changed[each]) for each in causes]

    def _switch_back(self, group: list[Behaviour]) -> None:
        seen = self._with([each for each in self._order if each not in group])
        if seen == self._reached:
            return
        if len(group) == 1:
            self._without[group[0]] = seen
        else:
            self._switch_back(group[: len(group) // 2])
            self._switch_back(group[len(group) // 2 :])

    def _walk(self, first: int, last: int) -> None:
        before, after = self._with(self._order[:first]), self._with(self._order[:last])
        if before == after:
            return
        if last - first == 1:
            self._steps[self._order[first]] = {each for each in after if before[each] != after[each]}
        else:
            self._walk(first, (first + last) // 2)
            self._walk((first + last) // 2, last)

    def _with(self, switched: list[Behaviour]) -> Mapping[Difference, Hashable]:
        key = frozenset(switched)
        if key not in self._seen:
            self._seen[key] = self._observe({each.name: self._changed[each] for each in switched})
        return self._seen[key]
