"""Reading the ConfigMaps and Deployments that configure schedulers, the autoscaler and Argo.

Only known keys and flags are taken, and only in parsed form, so that no free text of
theirs is ever stored.
"""

import re
from typing import Any

from scheduler_core.intake.documents import dig, mappings
from scheduler_core.intake.files import yaml_reader
from scheduler_core.objects.nodes import AGENT_SCHEDULER, AUTOSCALER

Raw = dict[str, Any]

_VOLCANO_KEYS = ("agent-scheduler.conf", "volcano-scheduler.conf")
_NUMBER, _NAME, _RANGE = "[0-9]{1,9}", r"[\w.-]{1,253}", "[0-9]{1,9}:[0-9]{1,12}"
# By program: the flags that are read, and the form of each one's value.
_FLAGS = {
    AGENT_SCHEDULER: {
        "scheduler-name": _NAME,
        "scheduler-worker-count": "[0-9]{1,3}",
        "scheduler-sharding-mode": "none|soft|hard",
        "scheduler-sharding-name": _NAME,
    },
    AUTOSCALER: {
        "expander": "[a-z,-]{1,100}",
        "max-nodes-total": _NUMBER,
        "cores-total": _RANGE,
        "memory-total": _RANGE,
        "balance-similar-node-groups": "true|false",
    },
}
_OLD_STATUS = re.compile(r"Name:\s+(\S+)\s+Health:\s+(\w+)[^\n]*?Target=(\d+) \(minSize=(\d+), maxSize=(\d+)\)")


def config_keys(document: Raw) -> list[str]:
    """The keys of a ConfigMap that are read."""
    name, data = str(dig(document, "metadata", "name")), dig(document, "data")
    known = [*_VOLCANO_KEYS]
    if "autoscaler-status" in name:
        known.append("status")
    if "workflow-controller" in name:
        known += ["executor", "mainContainer", "config"]
    return [key for key in known if key in data] if isinstance(data, dict) else []


def scheduler_config_in(document: Raw) -> str | None:
    """The text of a KubeSchedulerConfiguration that a ConfigMap holds."""
    data = dig(document, "data")
    texts = data.values() if isinstance(data, dict) else ()
    return next((t for t in texts if re.search(r"(?m)^kind: *['\"]?KubeSchedulerConfiguration", str(t))), None)


def config_data(document: Raw) -> Raw:
    """A ConfigMap's `data` as `ConfigData` has it."""
    data: Raw = {}
    for key in config_keys(document):
        value = document["data"][key]
        if key == "status" and isinstance(value, str) and "Cluster-wide:" in value:
            data[key] = _old_status(value)
        elif key in _VOLCANO_KEYS:
            data[key] = _volcano(_parsed(value, key))
        elif key == "config":
            data |= {name: dig(_parsed(value, key), name) for name in ("executor", "mainContainer")}
        else:
            data[key] = _parsed(value, key)
    for key in data.keys() & {"executor", "mainContainer"}:
        data[key] = {"resources": dig(data[key], "resources")}
    return data


def programs(document: Raw) -> list[Raw]:
    """The containers of a Deployment that run a known program, each with the flags that are read."""
    return [
        {"name": program, "args": _flags(_words(container), _FLAGS[program])}
        for program, container in containers_by_program(document).items()
    ]


def containers_by_program(document: Raw) -> dict[str, Raw]:
    found: dict[str, Raw] = {}
    for container in mappings(dig(document, "spec", "template", "spec", "containers")):
        names = [container.get("name"), container.get("image"), *_words(container)[:1]]
        identity = " ".join(str(each).rpartition("/")[2] for each in names)
        if program := next((name for name in _FLAGS if name in identity), None):
            found.setdefault(program, container)
    return found


def _words(container: Raw) -> list[str]:
    return [word for key in ("command", "args") for each in _list(container.get(key)) for word in str(each).split()]


def _flags(words: list[str], forms: dict[str, str]) -> list[str]:
    flags = {}
    for word, following in zip(words, [*words[1:], "-"], strict=False):
        name, equals, value = word.lstrip("-").partition("=")
        if word.startswith("-") and name in forms:
            value = value.strip("'\"") if equals else "true" if following.startswith("-") else following
            if re.fullmatch(forms[name], value, re.ASCII):
                flags[name] = value
    return [f"--{name}={value}" for name, value in flags.items()]


def _list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def _parsed(value: Any, key: str) -> Any:
    try:
        return yaml_reader.load(value) if isinstance(value, str) else value
    except ValueError as error:
        raise ValueError(f"data.{key} is not valid YAML: {error}") from None


def _volcano(config: Any) -> Raw:
    tiers = []
    for tier in _list(dig(config, "tiers")):
        plugins = []
        for plugin in _list(dig(tier, "plugins")):
            given = dig(plugin, "arguments")
            pairs = given.items() if isinstance(given, dict) else ()
            weights = {key: value for key, value in pairs if key.endswith(".weight") and type(value) is int}
            plugins.append({"name": dig(plugin, "name"), "arguments": weights})
        tiers.append({"plugins": plugins})
    return {"tiers": tiers}


def _old_status(text: str) -> Raw:
    """The autoscaler's status as it was written before 1.30."""
    groups = []
    for found in _OLD_STATUS.finditer(text):
        name, status, target, least, most = found.groups()
        activity = re.compile(r"ScaleUp:\s+(\w+)").search(text, found.end())
        health = {"status": status, "cloudProviderTarget": target, "minSize": least, "maxSize": most}
        groups.append({"name": name, "health": health, "scaleUp": {"status": activity[1] if activity else ""}})
    return {"nodeGroups": groups}
