"""Documents made from the structs' own types, with a marker in every string. A new kind or field gets one by itself.

A name may be stored, but must not survive redaction. A secret stands where nothing is read, or in a message, and must
never be stored at all.
"""

import random
import re
from functools import partial
from typing import get_args

from scheduler_core.intake import Refused
from scheduler_core.intake.jobs.kinds import JOB_KINDS
from scheduler_core.intake.schema.annotations import fields_of, shape_of
from scheduler_core.intake.schema.stripping import KEPT_ANNOTATIONS
from scheduler_core.objects import Object
from scheduler_core.objects.meta import Metadata
from tests.kit.files import ITEMS
from tests.kit.reading import read_dump

NAME, NUMBER, SECRET = "qxname", "7391846", "qxsecret"
ANY_NAME = re.compile(f"{NAME}|{NUMBER}", re.IGNORECASE)

# Each looks like something that redaction has to keep.
_NAMES = ["{}", "default-{}", NUMBER + "12{n:03}", "{}.kubernetes.io", "Ready{}", "v1.30.2-{}"]
_KEYS = ["{}.kubernetes.io/a", "kubernetes.io/{}", "target-health.elbv2.k8s.aws/{}", "nvidia.com/gpu-{}", "{}/v1"]
_WORDS = ["DeactivatedDueTo{}", "hugepages-{}"]
_MESSAGES = [
    "Job failed, last logs: postgres://etl:{secret}@db",
    "account " + NUMBER + "12345 {secret}",
    'Evicted due to AdmissionCheck in Retry state: "{name}" ({secret})',
    "couldn't assign flavors to pod set {name}: resource {name} unavailable in ClusterQueue, {secret}",
]
_BY_ROLE = {"time": "2026-01-01T11:00:00Z", "duration": "5m"}


class Planter:
    def __init__(self, seed):
        self._chance = random.Random(seed)
        self._count = 0

    def name(self, forms=_NAMES):
        self._count += 1
        return self._chance.choice(forms).format(f"{NAME}{self._count}", n=self._count)

    def message(self):
        return self._chance.choice(_MESSAGES).format(name=self.name(["{}"]), secret=SECRET)

    def value(self, shape, outer=()):
        """None where the type would nest in itself."""
        match shape.form:
            case "struct":
                return None if shape.annotation in outer else self.struct(shape.annotation, outer)
            case "list":
                return [item] if (item := self.value(shape.item, outer)) is not None else None
            case "map":
                return {self.value(shape.key, outer): self.value(shape.item, outer)}
            case "integer" | "number" | "quantity":
                return max(1, shape.least)
            case "flag":
                return self._chance.random() < 0.5
        return self._text(shape)

    def _text(self, shape):
        if shape.choices or shape.pattern:
            return self._chance.choice(shape.choices) if shape.choices else _BY_ROLE.get(shape.role)
        if shape.role == "text":
            return self.message()
        return self.name({"label": _KEYS, "word": _NAMES + _KEYS + _WORDS}.get(shape.role, _NAMES))

    def struct(self, struct, outer=()):
        values = {name: self.value(field.shape, (*outer, struct)) for name, field in fields_of(struct).items()}
        if struct.__struct_config__.array_like:
            return list(values.values())
        if struct is Metadata:
            values["annotations"] = {
                self.name(_KEYS): SECRET,
                self._chance.choice(sorted(KEPT_ANNOTATIONS)): self.name(),
            }
            del values["deletionTimestamp"]
        return {name: value for name, value in values.items() if value is not None} | {"unread": SECRET}

    def documents(self):
        """One of each kind that is stored, and one of each kind of job."""
        for kind in get_args(Object):
            yield _readable(
                lambda kind=kind: self.struct(kind) | {"apiVersion": kind.API_VERSION, "kind": kind.__name__}
            )
        for (group, kind), spec in JOB_KINDS.items():
            yield _readable(partial(self._job, f"{group}/v1", kind, spec))

    def _job(self, api_version, kind, spec):
        metadata = {"name": self.name(), "labels": {"kueue.x-k8s.io/queue-name": self.name()}}
        fields = self.value(shape_of(spec))
        for name, value in fields.items():
            if name.endswith("ReplicaSpecs"):
                fields[name] = {"Worker": value.popitem()[1]}
        for pods in (fields["driver"], fields["executor"]) if kind == "SparkApplication" else ():
            pods.update(memory="1g", memoryLimit="1g")
        for component in fields["components"] if kind == "AppWrapper" else ():
            component["template"] = self._job("batch/v1", "Job", JOB_KINDS["batch", "Job"])
            component["podSets"][0]["path"] = "template.spec.template"
        status = {"message": self.message()}
        return {"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": fields, "status": status}


def _readable(make):
    """Some fields take only a number, such as an annotation that gives a size."""
    for _ in range(30):
        document = make()
        try:
            read_dump([*ITEMS, document])
        except Refused as refusal:
            cause = refusal
        else:
            return document
    raise AssertionError(f"Teach the planter what this kind needs: {cause}")
