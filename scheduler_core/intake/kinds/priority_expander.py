"""The ConfigMap of the autoscaler's priority expander, and the cases in which the autoscaler ignores it.

The rules follow expander/priority/priority.go and expander/factory in kubernetes/autoscaler.
"""

import re
from typing import Any

from scheduler_core.intake.documents import dig
from scheduler_core.intake.files import yaml_reader
from scheduler_core.intake.kinds.manager import flag

Raw = dict[str, Any]

NAME = "cluster-autoscaler-priority-expander"
_QUOTED_LEVEL = re.compile(r"""(?m)(?:^|[{,])[ \t]*["'][+-]?[0-9]+["'][ \t]*:""")
_NOT_IN_GO = re.compile(r"\(\?<?[=!]|\\[1-9]")  # Lookarounds and backreferences.


def is_meant_as_one(document: Raw) -> bool:
    name = str(dig(document, "metadata", "name"))
    has_priorities = dig(document, "data", "priorities") is not None
    return document.get("kind") == "ConfigMap" and (
        "priority-expander" in name or (has_priorities and ("autoscaler" in name or "expander" in name))
    )


def why_not_found(config_map: Raw, autoscaler: tuple[Raw, Raw] | None) -> str | None:
    """Why the autoscaler never looks at it. `autoscaler` is its Deployment and container, if the input has them."""
    if dig(config_map, "metadata", "name") != NAME:
        return f"it reads only the one named {NAME}"
    if autoscaler is None:
        return None
    deployment, container = autoscaler
    # A container with no image is an excerpt, which may leave the flag out.
    read_from = flag(container, "namespace") or ("kube-system" if container.get("image") else None)
    if read_from and read_from.startswith("$"):
        read_from = dig(deployment, "metadata", "namespace")
    namespace = dig(config_map, "metadata", "namespace")
    if namespace and read_from and namespace != read_from:
        return f"it looks only in {read_from}. Move the ConfigMap there, or run it with --namespace={namespace}"
    return None


def why_not_used(expanders: str) -> str | None:
    """For the value of the autoscaler's `--expander`."""
    before_random = expanders.partition("random")[0].split(",")
    return None if "priority" in before_random else "it does not run with --expander=priority"


def priorities_in(value: Any) -> dict[str, list[str]]:
    """From `data.priorities`. Raises ValueError with the reason for which the autoscaler ignores it all."""
    if not value:
        raise ValueError("its data has no key named priorities, or that is empty")
    if isinstance(value, str) and _QUOTED_LEVEL.search(value):
        raise ValueError("its priorities are in quotes, and must be bare whole numbers")
    try:
        levels = yaml_reader.load(value) if isinstance(value, str) else value
        found = {str(int(level)): patterns or [] for level, patterns in levels.items()}
        if not all(isinstance(patterns, list) for patterns in found.values()):
            raise TypeError
    except (ValueError, TypeError, AttributeError, OverflowError):
        raise ValueError("it does not map whole numbers to lists of regular expressions") from None
    return {level: [_pattern(str(each), level) for each in patterns] for level, patterns in found.items()}


def _pattern(text: str, level: str) -> str:
    try:
        if not _NOT_IN_GO.search(text):
            return re.compile(text).pattern
    except (re.error, RecursionError, OverflowError):
        pass
    raise ValueError(f"a pattern of priority {level} is not a regular expression that Go accepts")
