"""Replacing every name in a cluster, without changing what its replay decides.

The walk follows the structs' types, not a list of fields. A plain `str` is renamed, so a field
that is added later cannot leak by being forgotten. A string survives only if its type says that
it is the API's own vocabulary (see objects/meta.py).
"""

import re
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec.structs import replace

from scheduler_core.cluster import Cluster, Reading
from scheduler_core.intake.completeness import notice_gaps
from scheduler_core.intake.problems import Remarks
from scheduler_core.intake.redaction.aliases import Aliases
from scheduler_core.intake.redaction.vocabulary import ARGO_WORDS, BARE_LABELS, MESSAGE_WORDS
from scheduler_core.intake.schema.annotations import ANY, Shape, fields_of
from scheduler_core.objects.argo import ArgoResource
from scheduler_core.objects.devices import CelSelector, Device
from scheduler_core.objects.meta import Metadata, Requirement
from scheduler_core.objects.nodes import ConfigMap, NodeShard
from scheduler_core.objects.workloads import IndividualValues

_AMOUNT = re.compile(r"-?[0-9]{1,19}(\.[0-9]+)?([numkKMGTPE]i?|[sh])?")
_TERM = re.compile(r"\w(?:[\w./-]*\w)?")


def redact(cluster: Cluster) -> Cluster:
    return Redaction(cluster).cluster


class Redaction:
    """`cluster` is the redacted one, and `names` has the alias of each name."""

    def __init__(self, original: Cluster) -> None:
        self.names: dict[str, str] = {}
        self._aliases = Aliases()
        self._words: set[str] = set()  # Those that fields keep, such as resource names.
        self._compared: set[str] = set()  # Labels whose values are compared as numbers.
        self._selectors: set[str] = set()
        self._in_argo = False
        bare = replace(original, reading=Reading())
        self._struct(bare)
        self._aliases.settle()
        renamed: Cluster = self._struct(bare)
        self.cluster = replace(renamed, reading=_reading(original.reading, renamed))

    def _value(self, value: Any, shape: Shape) -> Any:
        if isinstance(value, str):
            return self._string(value, shape)
        if isinstance(value, msgspec.Struct):
            return self._struct(value)
        if isinstance(value, tuple | list):
            return type(value)(self._value(each, shape.item or ANY) for each in value)
        if not isinstance(value, dict):
            return value
        keys, items = shape.key or ANY, shape.item or ANY
        return {
            self._value(key, keys): item if self._is_compared(key, item) else self._value(item, items)
            for key, item in value.items()
        }

    def _struct(self, value: msgspec.Struct) -> Any:
        if isinstance(value, IndividualValues):
            value = IndividualValues(roots=tuple(value.prefix + root + value.suffix for root in value.roots))
        elif isinstance(value, CelSelector):
            self._selectors.add(value.expression)
        elif isinstance(value, Requirement) and value.operator in ("Gt", "Lt"):
            self._compared.add(value.key)
        outer = self._in_argo
        self._in_argo = outer or isinstance(value, ArgoResource)
        changes = {
            field.attribute: self._value(item, field.shape)
            for field in fields_of(type(value)).values()
            if (item := getattr(value, field.attribute))
        }
        self._in_argo = outer
        return replace(value, **changes | dict(self._exceptions(value)))

    def _exceptions(self, value: Any) -> Iterator[tuple[str, Any]]:
        """Fields whose treatment hangs on more than their type."""
        if isinstance(value, Requirement) and value.key in self._compared:
            yield (
                "values",
                tuple(each if self._is_compared(value.key, each) else self._name(each) for each in value.values),
            )
        elif isinstance(value, Metadata) and value.annotations:
            yield "annotations", {self._name(key): self._setting(text) for key, text in value.annotations.items()}
        elif isinstance(value, ConfigMap | NodeShard):
            # The programs that read these find them by name.
            yield "metadata", replace(self._struct(value.metadata), name=value.metadata.name)
        elif isinstance(value, Device):
            # Serial numbers and UUIDs are attributes too.
            used = [key for key in value.attributes if any(key.rpartition("/")[2] in each for each in self._selectors)]
            yield "attributes", {key: value.attributes[key] for key in used}

    def _is_compared(self, key: Any, value: Any) -> bool:
        return key in self._compared and isinstance(value, str) and value.lstrip("+-").isdecimal()

    def _string(self, text: str, shape: Shape) -> str:
        if shape.role == "text":
            return _TERM.sub(lambda term: self._term(term[0]), text)
        if shape.role in ("", "label"):
            return self._name(text)
        self._words.add(text)
        return text

    def _name(self, text: str) -> str:
        if self._in_argo:
            return _TERM.sub(lambda term: self._argo_term(term[0]), text)
        return self._plain_name(text)

    def _plain_name(self, text: str) -> str:
        self.names[text] = text if text in BARE_LABELS else self._aliases.rename(text)
        return self.names[text]

    def _argo_term(self, term: str) -> str:
        """A name, a number, or a reference such as `inputs.parameters.size`."""
        if _AMOUNT.fullmatch(term):
            return term
        if "/" in term:
            alias = self._plain_name(term)
            return term if term in self._words else alias
        return ".".join(part if part in ARGO_WORDS else self._plain_name(part) for part in term.split("."))

    def _setting(self, text: str) -> str:
        return text if text in ("true", "false") or _AMOUNT.fullmatch(text) else self._name(text)

    def _term(self, term: str) -> str:
        """A word or a name in a message."""
        alias = self._aliases.rename(term)
        if term in self._words or _AMOUNT.fullmatch(term):
            return term
        return term if term.lower() in MESSAGE_WORDS and term not in self.names else alias


def _reading(original: Reading, cluster: Cluster) -> Reading:
    """Remarks may name files and objects that are not in the cluster, so they are made anew."""
    remarks = Remarks()
    remarks.assume(
        "redacted",
        "Names were replaced. The remarks on how the original files were read are left out, as they had names.",
    )
    if original.configuration == "assumed":
        remarks.assume(
            "no-configuration", "The input had no Kueue Configuration, so one was assumed wherever it was needed."
        )
    if original.notices:
        notice_gaps(cluster, remarks)
    return replace(original, files=(), assumptions=remarks.assumptions(), notices=remarks.notices())
