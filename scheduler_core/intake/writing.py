"""A Cluster as documents again, which read back to the same replay."""

from collections.abc import Iterable
from typing import Any

import yaml

from scheduler_core.cluster import Cluster
from scheduler_core.intake.files.yaml_reader import plain_scalar
from scheduler_core.objects import to_document
from scheduler_core.objects.scenario import Scenario, ScenarioSpec

_Base: Any = getattr(yaml, "CSafeDumper", yaml.SafeDumper)


class _Dumper(_Base):  # type: ignore[misc]
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_text(self, text: str) -> Any:
        # PyYAML would leave `y` and `1e3` bare, and Kubernetes does not read those as text.
        style = "|" if "\n" in text else None if isinstance(plain_scalar(text), str) else '"'
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _Dumper.represent_text)


def documents(cluster: Cluster) -> list[dict[str, Any]]:
    """Its objects, and its Scenario if that says anything."""
    written = [to_document(item) for item in cluster.objects]
    if cluster.scenario != ScenarioSpec():
        scenario = to_document(Scenario(spec=cluster.scenario))
        for event, document in zip(cluster.scenario.events, scenario["spec"].get("events", ()), strict=True):
            if event.apply is not None:
                document["apply"] = to_document(event.apply)
        written.append(scenario)
    return written


def to_yaml(documents: Iterable[dict[str, Any]]) -> str:
    return str(yaml.dump_all(documents, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=120))
