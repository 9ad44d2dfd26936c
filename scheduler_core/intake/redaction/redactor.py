"""Replacing every name in a cluster, without changing what its replay decides.

The cluster is walked twice (`renaming`): once to learn its words, and once to replace them. This
module has the fields that match names by something other than equality, such as patterns.
"""

import re
from typing import Any

from msgspec.structs import asdict, replace

from scheduler_core.cluster import Cluster, Reading
from scheduler_core.intake.redaction.argo import ArgoRenamer
from scheduler_core.intake.redaction.decisions import refuse_other_decisions
from scheduler_core.intake.redaction.remarks import RemarkRenamer
from scheduler_core.intake.redaction.renaming import Exceptions, Memory, Renamer
from scheduler_core.intake.redaction.vocabulary import CEL_WORDS, CONFIG_MAPS
from scheduler_core.nodes.autoscaler.groups import node_groups
from scheduler_core.objects.argo import ArgoResource
from scheduler_core.objects.configuration import Installation, ResourcesConfig
from scheduler_core.objects.devices import CelSelector, Device, DeviceAttribute, ResourceSliceSpec
from scheduler_core.objects.meta import Metadata
from scheduler_core.objects.nodes import ConfigData, ConfigMap, Deployment, NodeShard, Program
from scheduler_core.objects.workloads import IndividualValues
from scheduler_core.trace.assumptions import Assumption

_REDACTED = Assumption("redacted", "Names were replaced with made-up ones, also in these remarks.")
_IN_CEL = re.compile(
    r"""(?P<kept>(?:quantity|semver)\(\s*(["'])[0-9.]{1,20}[numkKMGTPEi]{0,2}\2|\b[0-9]{1,11}(?:\.[0-9]{1,9})?\b)"""
    r"""|"[^"]*"|'[^']*'|\w+"""
)


def redact(cluster: Cluster) -> Cluster:
    """Raises Refused if its replay would then decide differently."""
    redacted = Redaction(cluster).cluster
    refuse_other_decisions(cluster, redacted)
    return redacted


class Redaction(Renamer):
    """`cluster` is the redacted one, and `names` has the alias of each name."""

    def __init__(self, original: Cluster) -> None:
        super().__init__(Memory())
        self.names = self.memory.names
        self._argo = ArgoRenamer(self.memory, original)
        applied = (event.apply for event in original.scenario.events if event.apply)
        ever = replace(original, objects=(*original.objects, *applied))
        self._groups = sorted({group.name for each in (original, ever) for group in node_groups(each)})
        self._selectors: set[str] = set()
        self._walk(original)
        self._argo.settle()
        self.memory.settle()
        self.cluster = self._walk(original)

    def _walk(self, original: Cluster) -> Cluster:
        self.names.clear()
        renamed: Cluster = self.struct(replace(original, reading=Reading()))
        reading: Reading = RemarkRenamer(self).struct(original.reading)
        return replace(renamed, reading=replace(reading, assumptions=(_REDACTED, *reading.assumptions)))

    def struct(self, value: Any) -> Any:
        if isinstance(value, ArgoResource):
            return self._argo.struct(value)
        if isinstance(value, IndividualValues):
            value = IndividualValues(roots=tuple(value.prefix + root + value.suffix for root in value.roots))
        return super().struct(value)

    def exceptions(self, value: Any) -> Exceptions:
        yield from super().exceptions(value)
        if isinstance(value, ConfigMap | Deployment | NodeShard):
            yield "metadata", self._findable(value)
        elif isinstance(value, ConfigData) and value.priorities:
            levels = value.priorities.items()
            yield "priorities", {str(int(level)): tuple(map(self._pattern, found)) for level, found in levels}
        elif isinstance(value, Program):
            yield "args", tuple(map(self._flag, value.args))
        elif isinstance(value, ResourcesConfig):
            prefixes = value.exclude_resource_prefixes
            yield "exclude_resource_prefixes", tuple(each for prefix in prefixes for each in self._excluded(prefix))
        elif isinstance(value, Installation):
            yield from asdict(value).items() & asdict(Installation()).items()
        else:
            yield from self._of_devices(value)

    def _findable(self, item: ConfigMap | Deployment | NodeShard) -> Metadata:
        """The programs that read these find them by name, so the names that they know are kept."""
        given = item.metadata
        known = next((each for each in CONFIG_MAPS if each in given.name), "") if isinstance(item, ConfigMap) else ""
        name = known.join(map(self.name, given.name.split(known))) if known else self.word(given.name)
        others: Metadata = self.struct(replace(given, name="", namespace=""))
        return replace(others, name=name, namespace=self.word(given.namespace))

    def _pattern(self, pattern: str) -> str:
        """One that matches the aliases of the node groups which this one matches."""
        if pattern in (".*", ".+"):
            return pattern
        return f"^({'|'.join(re.escape(self.name(group)) for group in self._groups if re.search(pattern, group))})$"

    def _flag(self, argument: str) -> str:
        """Reading keeps only the flags that it knows."""
        flag, _, value = argument.partition("=")
        is_numeric = re.fullmatch("[0-9:]+", value) and "name" not in flag
        return f"{flag}={value if is_numeric else ','.join(map(self.word, value.split(',')))}"

    def _excluded(self, prefix: str) -> list[str]:
        matched = sorted(word for word in self.memory.words if word.startswith(prefix))
        return [*map(self.word, matched)] or [self.name(prefix)]

    def _of_devices(self, value: Any) -> Exceptions:
        """Selectors, and all that they speak of, are renamed word by word, so that they go on matching."""
        if isinstance(value, CelSelector):
            self._selectors.add(value.expression)
            yield "expression", _IN_CEL.sub(lambda token: token["kept"] or self._of_cel(token[0]), value.expression)
        elif isinstance(value, ResourceSliceSpec):
            yield "driver", self._of_cel(value.driver)
        elif isinstance(value, DeviceAttribute) and value.string:
            yield "string", self._of_cel(value.string)
        elif isinstance(value, Device):
            # Serial numbers are attributes too, so those that no selector uses are dropped.
            renamed = [(key, self._of_cel(key), self.struct(each)) for key, each in value.attributes.items()]
            selectors = " ".join(self._selectors)
            yield "attributes", {alias: each for key, alias, each in renamed if key.rpartition("/")[2] in selectors}
            yield "capacity", {self._of_cel(key): each for key, each in value.capacity.items()}

    def _of_cel(self, text: str) -> str:
        return re.sub(r"\w+", lambda word: word[0] if word[0] in CEL_WORDS else self.name(word[0]), text)
