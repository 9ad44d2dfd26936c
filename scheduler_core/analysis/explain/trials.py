"""Asks the scheduler what it would do with one head if something were different."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from scheduler_core.analysis.explain.case import Case, Scene
from scheduler_core.kueue.cache.queues import Holding
from scheduler_core.objects.meta import Resource
from scheduler_core.objects.workloads import Workload
from scheduler_core.trace.frames import Entry


class Trials:
    def __init__(self, scene: Scene, key: str, queue: str) -> None:
        self.scene = scene
        self.key = key
        self.queue = queue
        self._situation = scene.situation

    def decide(self) -> Entry:
        return self._situation.decide([Entry(self.key, self.queue, "rejected")])[0]

    def case(self) -> Case:
        """The same, with its evidence."""
        case = self.scene.alone(self.key, self.queue)
        assert case is not None
        return case

    def with_objects(self, *objects: Resource) -> Entry:
        with self.replacing(objects):
            return self.decide()

    def admits_without(self, holders: Iterable[Holding]) -> bool:
        model, gone = self._situation.kueue.model, list(holders)
        for holding in gone:
            model.vacate(holding)
        outcome = self.decide().outcome
        for holding in gone:
            model.occupy(holding)
        return outcome == "admitted"

    @contextmanager
    def replacing(self, objects: Iterable[Resource]) -> Iterator[None]:
        """For a while, these stand in for the objects of their kind and name."""
        originals = self.put(objects)
        try:
            yield
        finally:
            self.put(originals)

    def put(self, objects: Iterable[Resource]) -> list[Resource]:
        """Create or replace objects. Gives back those that were replaced."""
        situation, originals = self._situation, list[Resource]()
        reshaped = False
        for item in objects:
            if isinstance(item, Workload):
                originals.append(situation.sources[self.key])
                situation.sources[self.key] = item
                situation.kueue.controller.workloads.pop(self.key, None)
                continue
            if original := situation.objects.get((item.kind, item.key)):
                originals.append(original)
            situation.objects[item.kind, item.key] = item
            situation.kueue.model.put(item)
            reshaped = True
        if reshaped:
            situation.kueue.model.rebuild()
        return originals
