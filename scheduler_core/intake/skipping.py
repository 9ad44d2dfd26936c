"""The reasons to read nothing from a file, or from a part of one."""

from typing import NamedTuple

from scheduler_core.intake.commands import GET_DUMP
from scheduler_core.intake.problems import Place


class SkipReason(NamedTuple):
    kind: str  # Of the assumption that lists what was skipped.
    listed: str  # Said when the replay goes on without it.
    refusal: str  # Said when there is no replay.


class Skipped(NamedTuple):
    place: Place
    reason: SkipReason
    is_wanted: bool = False  # It is about the cluster, so someone who names this very file means it to be read.


_NOTHING = "Nothing was read from {}: no Kubernetes object or Kueue log is there."
UNRELATED = SkipReason(
    "skipped-file", _NOTHING, f"it holds no Kubernetes object and no Kueue log. A dump comes from: {GET_DUMP}"
)
EMPTY = SkipReason("skipped-file", _NOTHING, f"it is empty. A dump comes from: {GET_DUMP}")
BINARY = SkipReason(
    "skipped-binary",
    "Nothing was read from {}: a binary file is read only if it is a gzip, bzip2, xz, tar or zip archive.",
    "this is a binary file, not YAML, JSON, a log or a gz, tar or zip archive.",
)
FRAGMENT = SkipReason(
    "partial-object",
    "Part of an object was left out: {}. Give the whole manifest to have it replayed.",
    "this is only part of an object. Give the whole manifest, from apiVersion on.",
)
DIFF = SkipReason(
    "skipped-diff",
    "A diff was left out, and its change was not applied: {}.",
    "this is a diff. Give the whole manifests, as they are before or after the change.",
)
HELM = SkipReason(
    "skipped-template",
    "Unrendered Helm templates were left out: {}. Give the output of `helm template` to have them replayed.",
    "this is an unrendered Helm template. Give the output of `helm template` instead.",
)
EXAMPLES = SkipReason(
    "skipped-examples",
    "Manifests inside documents, scripts and programs were left out: {}. Save one as a YAML file to have it replayed.",
    "this is a program's source code. Give the manifests that it makes.",
)


def printed_for_people(output: str) -> SkipReason:
    lack = f"{output}, which leaves out what a replay needs."
    return SkipReason(
        "skipped-table", f"Nothing was read from {{}}: it is {lack}", f"this is {lack} Run this instead: {GET_DUMP}"
    )
