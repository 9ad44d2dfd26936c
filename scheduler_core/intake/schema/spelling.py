"""Telling a misspelt field from one that the API has and scheduling does not need."""

import re
from collections.abc import Iterable
from unicodedata import normalize

# For each struct, the API's fields that it leaves out. A struct that is not here takes no other field.
_UNUSED = {
    "Metadata": "deletionGracePeriodSeconds finalizers managedFields selfLink clusterName",
    "OwnerReference": "blockOwnerDeletion",
    "Taint": "timeAdded",
    "Port": "name",
    "Container": """args command env envFrom imagePullPolicy lifecycle livenessProbe readinessProbe resizePolicy
        restartPolicyRules securityContext startupProbe stdin stdinOnce terminationMessagePath
        terminationMessagePolicy tty volumeDevices volumeMounts workingDir""",
    "PodSpec": """activeDeadlineSeconds automountServiceAccountToken dnsConfig dnsPolicy enableServiceLinks
        ephemeralContainers hostAliases hostIPC hostPID hostUsers hostname hostnameOverride imagePullSecrets os
        readinessGates restartPolicy schedulingGroup securityContext serviceAccount serviceAccountName
        setHostnameAsFQDN shareProcessNamespace subdomain terminationGracePeriodSeconds workloadRef""",
    "JobSpec": """activeDeadlineSeconds backoffLimit backoffLimitPerIndex completionMode managedBy manualSelector
        maxFailedIndexes podFailurePolicy podReplacementPolicy selector successPolicy suspend
        ttlSecondsAfterFinished""",
    "FairSharingConfig": "enable",
    "WaitForPodsReady": "enable",
    "Namespace": "spec",
    "PriorityClass": "description preemptionPolicy",
    "RuntimeClass": "handler scheduling",
    "WorkloadPriorityClass": "description",
    "AdmissionCheckSpec": "parameters retryDelayMinutes",
    "Configuration": """clientConnection controller health internalCertManagement leaderElection metrics
        multiKueue objectRetentionPolicies pprofBindAddress queueVisibility tls visibilityServer webhook""",
    "Integrations": "externalFrameworks labelKeysToCopy",
}
UNUSED_FIELDS = {name: frozenset(fields.split()) for name, fields in _UNUSED.items()}

_SHORT_WORD = 4  # Words this short, such as east and west, often differ in a letter on purpose.

# Structs that name a few of many fields. Only a near miss of one of those few is noticed in them.
_PARTIAL = frozenset(["Present", "Named", "Volume", "ClaimedVolume", "NodeSpec"])
_COMPLETE_MODULES = frozenset(["meta", "pods", "queues", "workloads", "configuration", "scenario"])


def knows_all_fields(struct: type) -> bool:
    name = struct.__name__
    return name in UNUSED_FIELDS or (struct.__module__.rpartition(".")[2] in _COMPLETE_MODULES and name not in _PARTIAL)


def near(word: str, candidates: Iterable[str], likeness: float = 0.75) -> str | None:
    """The candidate that was probably meant, ignoring case and punctuation."""
    from difflib import get_close_matches

    by_letters = {_letters(candidate): candidate for candidate in sorted(candidates)}
    letters = _letters(word[:300])
    # Swapped letters in a short word leave too little in common to be found by likeness.
    shuffled = [each for each in by_letters if each[:1] == letters[:1] and sorted(each) == sorted(letters)]
    found = get_close_matches(letters, by_letters, n=1, cutoff=likeness) or shuffled
    return by_letters[found[0]] if found else None


def mistyped(word: str, candidates: Iterable[str]) -> str | None:
    """A candidate that is one slip of a finger away. Names of a series, such as team-a and team-b, are not."""
    return next((each for each in sorted(candidates) if each != word and _is_slip(_words(word), _words(each))), None)


def _words(name: str) -> list[str]:
    return re.findall(r"[a-z]+|[0-9]+", name.lower())


def _is_slip(one: list[str], other: list[str]) -> bool:
    if "".join(one) == "".join(other):
        return [each for each in one if each.isdigit()] == [each for each in other if each.isdigit()]
    differing = [pair for pair in zip(one, other, strict=False) if pair[0] != pair[1]]
    if len(one) != len(other) or len(differing) != 1 or not "".join(differing[0]).isalpha():
        return False
    short, long = sorted(differing[0], key=len)
    same = next((place for place, letter in enumerate(short) if letter != long[place]), len(short))
    a, b = short[same:], long[same:]
    if len(a) < len(b):
        return len(long) > _SHORT_WORD and a == b[1:]
    is_swap = len(long) > 2 and a == b[1::-1] + b[2:]
    # Another last letter is how people number things.
    return is_swap or (len(long) > _SHORT_WORD and len(a) > 1 and a[1:] == b[1:])


def did_you_mean(word: str, candidates: Iterable[str]) -> str:
    meant = near(word, candidates)
    return f" Did you mean {meant}?" if meant else ""


def _letters(word: str) -> str:
    return "".join(filter(str.isalnum, normalize("NFKC", word).lower()))
