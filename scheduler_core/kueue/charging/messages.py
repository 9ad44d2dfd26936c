"""Errors in the form that Kubernetes' field validation prints them."""

import json


def invalid(path: str, value: str | list[str] | None, detail: str) -> str:
    return f"{path}: Invalid value: {json.dumps(value, separators=(',', ':'))}: {detail}"


def joined(errors: list[str]) -> str:
    distinct = list(dict.fromkeys(errors))
    return distinct[0] if len(distinct) == 1 else f"[{', '.join(distinct)}]"


def pod_path(index: int) -> str:
    return f"spec.podSets[{index}].template.spec"
