"""Runs printed commands in a real shell, against a kubectl that only writes down what it is given."""

import copy
import json
import subprocess

import jsonpatch
import yaml

from tests.kit.reading import read_dump

_KUBECTL = r"""kubectl() { printf '%s\0' "$@"; if [ "$1" = apply ]; then cat; fi; printf '\1'; }"""


def kubectl_calls(command):
    """The arguments of each call, with its standard input last. Nothing else may run."""
    ran = subprocess.run(["sh", "-ec", f"{_KUBECTL}\n{command}"], capture_output=True, text=True, check=True)
    *calls, rest = ran.stdout.split("\1")
    assert (rest, ran.stderr) == ("", "")
    return [call.split("\0") for call in calls]


def patched(items, command):
    """The cluster that the API server would make of the documents and the command."""
    items = copy.deepcopy(items)
    if "controller_manager_config.yaml" in command:
        snippet = "\n".join(line[4:] for line in command.splitlines() if line.startswith("#   "))
        _merge(next(each for each in items if each["kind"] == "Configuration"), yaml.safe_load(snippet))
    for verb, target, *options, given in kubectl_calls(command):
        if verb == "apply":
            items.append(yaml.safe_load(given))
        elif verb == "patch":
            resource, name = target.split("/", 1)
            kind = {"workloads": "workload"}.get(resource.split(".")[0], resource.split(".")[0])
            namespace = next((each.partition("=")[2] for each in options if each.startswith("--namespace=")), None)
            (item,) = [
                each
                for each in items
                if each["kind"].lower() == kind
                and (each["metadata"].get("namespace"), each["metadata"]["name"]) == (namespace, name)
            ]
            if "--type=merge" in options:
                _merge(item, json.loads(options[-1]))
            else:
                jsonpatch.apply_patch(item, options[-1], in_place=True)
    return read_dump({"kind": "List", "items": items})


def _merge(target, patch):
    for key, value in patch.items():
        if isinstance(value, dict):
            _merge(target.setdefault(key, {}), value)
        elif value is None:
            target.pop(key, None)
        else:
            target[key] = value
