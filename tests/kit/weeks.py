"""The built-in made-up week, as files."""

import json
from pathlib import Path

from dashboard.viewer.examples import busy_week


def save_week(folder, days=6.75):
    """The dump, the watch stream, and a change that gives `pretrain` 32 more GPUs."""
    more = next(each for each in busy_week.queues() if each["kind"] == "ClusterQueue")
    more["spec"]["resourceGroups"][0]["flavors"][0]["resources"][0]["nominalQuota"] += 32
    files = busy_week.files(days=days) | {"more-gpus.yaml": json.dumps(more).encode()}
    for name, data in files.items():
        Path(folder, name).write_bytes(data)
    return [Path(folder, name) for name in files]
