"""Telling what a piece of text is, before it is parsed."""

import re
import sys

from scheduler_core.intake.files.piece import Piece, without_strings

_HEAD = 1 << 22
_SETTINGS = (
    rb"fairSharing|admissionFairSharing|waitForPodsReady|featureGates|integrations|managedJobsNamespaceSelector"
    rb"|manageJobsWithoutQueueName|managerConfig|controllerManager|kueue|controller_manager_config\.yaml"
)
_KUSTOMIZE = rb"resources|bases|components|patches|patchesStrategicMerge|patchesJson6902|helmCharts"
_OBJECT = re.compile(
    rb"""\n[ \t-]*+(?:[{\[][^\n]*?)?["']?(?:kind|apiVersion|metadata|spec|%b)["']?[ \t]*:|\n(?:%b):"""
    % (_SETTINGS, _KUSTOMIZE)
)
_SETTING = re.compile(rb"\n(?:%b):" % _SETTINGS.replace(b"|integrations", b"").replace(b"|kueue", b""))
_FLOW = re.compile(rb"(?:\s|#[^\n]*+|---)*+[{\[]")
_KIND = rb"""["']?kind["']?\s*:\s*["']?[A-Z]"""
_API_VERSION = rb"""["']?apiVersion["']?\s*:\s*["']?(?:v1\b|[\w.-]+/v[0-9])"""
_HEADER = re.compile(rb"%b|%b" % (_KIND, _API_VERSION))
_TOP_KIND = re.compile(rb"\n(?:- +)?(?:%b|\{)|\nobject:\n" % _KIND)
_TOP_API_VERSION = re.compile(rb"\n(?:- +)?%b" % _API_VERSION)
_BODY = re.compile(rb"\n[ \t-]*+(?i:kind|metadata|spec|items):")
_KUEUE_FIELDS = (
    rb"resourceGroups|coveredResources|flavors|nominalQuota|borrowingLimit|lendingLimit|cohort|cohortName|clusterQueue"
    rb"|preemption|reclaimWithinCohort|borrowWithinCohort|withinClusterQueue|flavorFungibility|queueingStrategy"
    rb"|fairSharing|stopPolicy|namespaceSelector|nodeLabels|nodeTaints|podSets|kueue\.x-k8s\.io/[\w-]+"
)
_KUEUE_FIELD = re.compile(rb"\n[ \t-]*+(?:%b):\s" % _KUEUE_FIELDS)
_FIELD = re.compile(rb"\n[ \t-]*+(?:%b|containers|requests|spec):\s" % _KUEUE_FIELDS)
_TOP_OBJECT = re.compile(rb"\n(?:- )?(?:kind|apiVersion|items):")
_DESCRIBED = re.compile(rb"\nName: +\S+ *\n(?:[A-Z][A-Za-z ]*:[^\n]*\n)")
_TABLE = re.compile(rb"\n(?:NAMESPACE|NAME|LAST SEEN)(?:[ \t]+[A-Z][A-Z()/%_-]*)+ *\n")
_HELM_ACTION = re.compile(
    rb"\n[^\n#{]*+\{\{-?\s*+(?:(?:if|range|with|end|include|define|template|toYaml)\s|/\*"
    rb"|[^\n]{0,200}?\.(?:Values|Release|Chart)\b)"
)
_DUMPED = re.compile(rb"""\n[ \t]*+"?uid"?: |"uid":""")
_CHANGED_LINE = re.compile(rb"\n\+[ -]*+[\w./-]++:\s")
_OPENS_LITERAL = re.compile(rb"""[=(]\s*+(?:[a-z]{0,2}(?:\"\"\"|''')\\?|`|[{\[(])\s*+\Z|\breturn [{\[]\s*+\Z""")


def may_hold_objects(text: bytes, start: int = 0, end: int = sys.maxsize) -> bool:
    return _OBJECT.search(text, start, end) is not None


def is_manifest(piece: Piece) -> bool:
    """Whether it is meant as Kubernetes objects, so that a fault in it is an error."""
    text = piece.text
    if _FLOW.match(text):
        return _HEADER.search(text) is not None
    if _TOP_KIND.search(text) or (_TOP_API_VERSION.search(text) and _BODY.search(text)):
        return True
    # A file that has lost only its first lines.
    return piece.language is None and b"\nmetadata:" in text and b"\nspec:" in text and has_kueue_field(text)


def has_kueue_setting(text: bytes) -> bool:
    return _SETTING.search(text) is not None


def has_kueue_field(text: bytes) -> bool:
    return _KUEUE_FIELD.search(text) is not None


def fragment_line(piece: Piece) -> int | None:
    """Where text that holds no object has a field of one."""
    field = _FIELD.search(piece.text)
    return piece.line_after(field.start()) if field else None


def helm_line(piece: Piece) -> int | None:
    """Where it has an action of a Helm template. What a cluster printed may hold those in its strings."""
    if b"{{" not in piece.text or _DUMPED.search(piece.text):
        return None
    outline = piece._replace(text=without_strings(piece.text))
    action = _HELM_ACTION.search(outline.text)
    return outline.line_after(action.start()) if action else None


def is_diff(piece: Piece) -> bool:
    return piece.language in ("diff", "patch", "udiff") or (
        piece.language is not None and _CHANGED_LINE.search(piece.text) is not None
    )


def is_source_code(title: bytes) -> bool:
    """Whether the text before an object opens a program's string or dictionary."""
    return _OPENS_LITERAL.search(title[-200:]) is not None


def printed_for_people(text: bytes) -> str | None:
    """Which of kubectl's outputs for people this is, if any."""
    if _TOP_OBJECT.search(text):
        return None
    head = text[:_HEAD]
    return (
        "`kubectl describe` output" if _DESCRIBED.search(head) else "a kubectl table" if _TABLE.search(head) else None
    )
