"""The line of each field of a YAML document, so that an error can point past the object's first line."""

import re
from typing import Any, NamedTuple

_INDEX = re.compile(r"\[([0-9]+)\]")


class FieldLines(NamedTuple):
    body: Any
    lines: dict[int, dict[str, int]]  # By the `id` of each mapping in the body, and by key.

    def of(self, path: str) -> int | None:
        """The line of `spec.items[0].name`, or of as much of that path as was written."""
        value, line = self.body, None
        while path := path.lstrip("."):
            if isinstance(value, list) and (index := _INDEX.match(path)) and int(index[1]) < len(value):
                value, path = value[int(index[1])], path[index.end() :]
                line = min(self.lines.get(id(value), {}).values(), default=line) if isinstance(value, dict) else line
                continue
            # A key may have dots of its own.
            keys = (
                [key for key in value if f"{path}.".startswith((f"{key}.", f"{key}["))] if type(value) is dict else []
            )
            if not keys:
                break
            key = max(keys, key=len)
            line = self.lines.get(id(value), {}).get(key, line)
            value, path = value[key], path[len(key) :]
        return line
