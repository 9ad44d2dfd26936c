"""Documents of an unknown kind are ignored. This tells when one is only a slip away from a known kind."""

from functools import lru_cache

from scheduler_core.intake.documents import RawDocument
from scheduler_core.intake.jobs.kinds import JOB_KINDS
from scheduler_core.intake.schema.decoding import KUEUE_GROUP, STORED_KINDS, group_of
from scheduler_core.intake.schema.spelling import near
from scheduler_core.text.wording import clipped

_GROUPS = {
    **{name: group_of(kind.API_VERSION) for name, kind in STORED_KINDS.items()},
    **{name: group for group, name in JOB_KINDS},
    "Scenario": "cyclescope",
}


def misnamed(document: RawDocument) -> str | None:
    """Why a document that nothing reads was probably meant to be read."""
    if document.kind:
        return _slip(document.kind, group_of(document.api_version))
    keys = list(document.body)[:20]
    if wrong := next((key for key in keys if key != "kind" and near(key, ["kind"])), None):
        return f"{clipped(wrong)} is not a field. Did you mean kind?"
    if {"kind", "metadata", "spec", "fairSharing", "waitForPodsReady"}.intersection(keys):
        return "kind is missing. Give the whole manifest, from apiVersion on."
    return None


@lru_cache(maxsize=1024)
def _slip(kind: str, group: str) -> str | None:
    if right := _GROUPS.get(kind):
        is_close = group not in ("", right) and (near(group, [right], 0.85) or KUEUE_GROUP in group)
        return f"apiVersion has the group {group}, but must have {right}." if is_close else None
    if kind in _GROUPS or kind.removesuffix("List") in _GROUPS:
        return None
    meant = near(kind, [name for name in _GROUPS if _GROUPS[name] == group], 0.87)
    return f"there is no kind {kind}. Did you mean {meant}?" if meant else None
