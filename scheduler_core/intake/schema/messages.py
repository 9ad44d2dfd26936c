"""The phrases that Kueue and kube-scheduler write into conditions, Events and logs.

Those places also carry what other programs said: Kueue copies a failed job's message, which
may hold its log, and quotes admission checks and API errors. So a message is kept only as far
as it consists of the phrases below, from Kueue v0.9 on. Each blank in a phrase has a narrow
form and says what it stands for, which also tells redaction what to replace.
"""

import re
from collections import defaultdict
from collections.abc import Callable
from functools import cache, lru_cache

CUT = "[...]"  # Stands for text that was not kept.

_NAME = r"[\w./-]{0,600}\w"
_BLANKS = {
    "name": _NAME,
    "names": rf"\[{_NAME}(?: {_NAME})*\]|{_NAME}(?:,{_NAME})*",
    "resource": _NAME,
    "resources": rf'"{_NAME}"(?:, ?"{_NAME}")*',
    "label": rf"{_NAME}(?:(?:=|: )(?:{_NAME})?)?",
    "value": rf"(?:{_NAME})?",
    "effect": "NoSchedule|PreferNoSchedule|NoExecute",
    "n": r"-?[0-9]{1,10}",
    "amount": r"-?[0-9]{1,19}(?:\.[0-9]{1,9})?(?:[KMGTPE]i|[numkMGTPE]|e[0-9]{1,2})?",
    "state": "Retry|Rejected",
    "unit": "pod|slice",
    "field": r"spec\.podSets\[[0-9]\](?:\.(?:template|spec|containers|initContainers|resources|requests|resourceClaims"
    r"|resourceClaimName|resourceClaimTemplateName|devices|exactly|firstAvailable|selectors|cel|expression"
    r"|allocationMode|adminAccess|deviceClassName|constraints|config|overhead)(?:\[[0-9]{1,3}\])?)*",
}
# One phrase on a line, or several with " | " between them.
_PHRASES = """
couldn't assign flavors to pod set {name} | failed to assign flavors to pod set {name}
insufficient unused quota for {resource} in flavor {name}, {amount} more needed
insufficient unused quota in cohort for {resource} in flavor {name}, {amount} more needed
borrowing limit for {resource} in flavor {name} exceeded | insufficient quota for {resource} in flavor {name}
in ClusterQueue | request > maximum capacity ({amount} > {amount})
previously considered podsets requests ({amount}) + current podset request ({amount}) > maximum capacity ({amount})
resource {resource} unavailable in ClusterQueue | flavor {name} does not provide resource {resource}
flavor {name} not found | flavor {name} not found in ClusterQueue flavors | flavor {name} doesn't match node affinity
untolerated taint {{name} {value} {effect} <nil>} in flavor {name}
untolerated taint {label}:{effect} in flavor {name}
skipping flavor {name} as it is not found in the nomination mapping for resource {resource}
skipping flavor {name} due to WorkloadAllowedResourceFlavorAnnotation annotation
could not assign {name} flavor since the original workload is assigned: {name}
Pending the preemption of {n} workload(s) | Pending the migration of {n} workload(s)
Preempting {n} workload(s) failed, will retry | Workload requires preemption, but it's gated
Workload has overlapping preemption targets with another workload | but will fit after these preemptions complete
Workload no longer fits after processing another workload | Workload is pending evaluation in the scheduling queue
Workload skipped because its preemption calculations were invalidated by another workload
Bypassed scheduling evaluation because an equivalent workload recently failed
A more favorable variant is already admitted | Target flavor is below LastAcceptableFlavorName
waiting for all admitted workloads to be in PodsReady condition | The workload has failed admission checks
workload namespace doesn't match ClusterQueue selector | Workload namespace doesn't match ClusterQueue selector
workload namespace "{name}" does not exist | Namespace "{name}" not found | Could not obtain workload namespace
invalid namespace selector | internal lookup failure | Failed to admit workload

Flavor "{name}" does not contain the requested level | Flavor "{name}" does not support TopologyAwareScheduling
Flavor "{name}" information missing in TAS cache | Flavor "{name}" supports only TopologyAwareScheduling
workload requires Topology, but there is no TAS cache information | for the assigned flavor
Workload requires Topology, but there is no TAS cache information
topology "{name}" doesn't allow to fit | any of {n} {unit}(s) | {n}/{n} slice(s) fit on level {name}
topology "{name}" allows to fit only {n} out of {n} {unit}(s) | Total nodes: {n}; excluded
nodeSelector: {n} | affinity: {n} | topologyDomain: {n} | schedulerLibraryNoFit: {n}
taint "{label}:{effect}": {n} | resource "{resource}": {n}
no topology domains at level: {name} | no requested topology level: {name} | topology level not specified
no requested topology level for slices: {name} | no requested topology level for additional slice layer: {name}
podset slice topology {name} is above the podset topology {name} | slice topology requested, but slice size not provided
additional slice layer topology {name} must be at a lower level than {name}
additional slice layer size {n} must evenly divide parent layer size {n}
more than one TAS flavor assigned: {name}, {name} | more than one flavor assigned: {name}, {name}
no TAS flavor assigned | no flavor assigned | cannot find replacement assignment for unhealthy node: {name}
required topology is not supported with ElasticJobsViaWorkloadSlices | invalid node selectors
preferred topology is not supported with ElasticJobsViaWorkloadSlices | invalid affinity node selectors

resources didn't satisfy LimitRange constraints | resources validation failed | {field} | in podSet {name}
Invalid value | Internal error | Not found | Forbidden | Invalid value: null | Invalid value: "null"
Invalid value: "{amount}" | Invalid value: "{resource}" | Invalid value: "All" | Invalid value: [{resources}]
Invalid value: []string{{resources}} | Invalid value: []v1.ResourceName{{resources}}
requests must not be above the limitRange max | requests must not be below the limitRange min
requests must not exceed its limits | requests must not exceed it's limits | must be greater than or equal to 0
Not found: "DeviceClass {name} is not mapped in DRA configuration for podset {name}"
DeviceClass {name} is not mapped in DRA configuration for podset {name} | ResourceClaimTemplate {name}
failed to get claim spec for ResourceClaimTemplate {name} | in podset {name} | failed to get DeviceClass {name}
ResourceClaimTemplate.resource.k8s.io "{name}" not found | DeviceClass.resource.k8s.io "{name}" not found
insufficient matching devices for CEL selector in DeviceClass {name} | {n} device(s) match in the cluster
insufficient matching devices for counter driver | insufficient matching devices for capacity driver
{n} device(s) match | but {n} requested | CEL evaluation failed for DeviceClass {name} | no such key: {name}
DeviceClass {name} has invalid CEL selector | CEL compilation failed | CEL selectors are not supported
FirstAvailable device selection is not supported | Exactly must be set if FirstAvailable is nil
AllocationMode 'All' is not supported | AdminAccess is not supported | unsupported allocation mode: {name}
extended resource quantity must be an integer | DRA resource claims not supported
KueueDRAIntegration feature does not support use of resource claims
DynamicResourceAllocation feature does not support use of resource claims
Workload uses DRA resources but the KueueDRAIntegration feature gate is not enabled

ClusterQueue {name} doesn't exist | ClusterQueue {name} is inactive | ClusterQueue {name} is stopped
ClusterQueue {name} is terminating or missing | ClusterQueue {name} not found
LocalQueue {name} doesn't exist | LocalQueue {name} is inactive | LocalQueue {name} is stopped
LocalQueue {name} is terminating or missing | LocalQueue is stopped
Can admit new workloads | Can't admit new workloads | clusterQueue is terminating | is stopped
Can submit new workloads to clusterQueue | Can submit new workloads to localQueue
Can't submit new workloads to clusterQueue | Failed to retrieve localQueue status | The admission check is active
references missing ResourceFlavor(s): {names} | references missing AdmissionCheck(s): {names}
references inactive AdmissionCheck(s): {names} | there is no Topology "{name}" for TAS flavor "{name}"
Cannot use multiple MultiKueue AdmissionChecks on the same ClusterQueue, found: {names}
Cannot specify MultiKueue AdmissionCheck per flavor, found: {names}
Cannot use both MultiKueue and ProvisioningRequest AdmissionChecks together, found: {names}, {names}
AdmissionCheck(s): {names} cannot be set at flavor level | TAS is not supported for cohorts
only one AdmissionCheck of {names} can be referenced for controller "{name}"
TAS is not supported for preemption within cluster queue | TAS is not supported with MultiKueue admission check
TAS is not supported with ProvisioningRequest admission check

Quota reserved in ClusterQueue {name} | wait time since queued was {n}s | wait time since reservation was {n}s
Admitted by ClusterQueue {name} | Admitted by clusterQueue {name} | The workload is admitted
The workload has no reservation | and not all checks ready | The workload has not all checks ready
There are pending delayed topology requests | The workload is on hold | Previously
Admission is gated by: {names} | Workload admission is gated by: {names}
AdmissionGatedBy cleared, waiting for quota reservation | Admission gate cleared, workload is now admissible
Not all pods are ready or succeeded | All pods reached readiness and the workload is running
All pods were ready or succeeded since the workload admission | At least one pod has failed, waiting for recovery
No pods need replacement | Some Failed pods need replacement | Pods succeeded: {n}/{n}
Created Workload: {name} | Deleted Workload: {name} | Deleted not matching Workload: {name}
Workload '{name}' is declared finished | Deleted finished workload due to elapsed retention

Preempted to accommodate a workload | Evicted to accommodate a workload | Replaced to accommodate a workload
(UID: {name}) | (UID: {name}, JobUID: {value}) | Replaced to accommodate a new workload slice
due to prioritization in the ClusterQueue | due to reclamation within the cohort | while borrowing
due to Fair Sharing within the cohort | due to fair sharing within the cohort | due to workload slice aggregation
due to migration to more favorable resource flavor | preemptor path: {name} | preemptee path: {name}
Preempted workload {name} (UID: {name}) in ClusterQueue {name}
preemptor effective priority: {n} (base: {n}, boost: {n}) | preemptee effective priority: {n} (base: {n}, boost: {n})
Exceeded the PodsReady timeout {name} | The maximum execution time ({n}s) exceeded
The workload is deactivated | The workload was reactivated | The workload backoff was finished
due to | Evicted due to | Deactivated due to | exceeding the maximum execution time
exceeding the maximum number of re-queuing retries | At least one admission check is false
AdmissionCheck in {state} state: "{name}" | AdmissionChecks in {state} state: "{name}"
Admission check(s): {names}, were rejected | Deactivating workload because AdmissionCheck for {name} was Rejected
The ClusterQueue is stopped | The ClusterQueue was restarted after being stopped
The LocalQueue is stopped | The LocalQueue was restarted after being stopped
Workload eviction triggered due to multiple TAS assigned node failures, including: {name}
Workload was evicted as there was no replacement for a failed node: {name}
Workload was evicted as there was no replacement for unhealthy node(s): {names}

{n}/{n} nodes are available | {n} Insufficient {resource} | {n} Too many pods | {n} node(s) were unschedulable
{n} node(s) had untolerated taint {{label}} | {n} node(s) had untolerated taint(s)
{n} node(s) didn't match Pod's node affinity/selector | {n} node(s) didn't match PersistentVolume's node affinity
{n} node(s) didn't match pod affinity rules | {n} node(s) didn't match pod anti-affinity rules
{n} node(s) didn't satisfy existing pods anti-affinity rules | {n} node(s) had volume node affinity conflict
{n} node(s) didn't match pod topology spread constraints | (missing required label)
{n} node(s) didn't have free ports for the requested pod ports | pod has unbound immediate PersistentVolumeClaims
preemption: {n}/{n} nodes are available | {n} No preemption victims found for incoming pod
{n} Preemption is not helpful for scheduling | no new claims to deallocate
Scheduling is blocked due to non-empty scheduling gates
"""
_BLANK = re.compile(r"\{(\w+)\}")
_PUNCTUATION = re.compile(r"(?:[\s,.:;\]]|\[(?!\.))*")
# The reading of a log relies on this ending, so it is kept even after text that was not.
_AWAITED = re.compile(r"\. Pending the preemption of [0-9]{1,9} workload\(s\)\Z")


@lru_cache(maxsize=1024)
def stripped_message(message: str) -> str:
    """Empty if the message does not begin with a known phrase."""
    return with_blanks_changed(message, lambda _, text: text)


def with_blanks_changed(message: str, change: Callable[[str, str], str]) -> str:
    """The stripped message, with `change(blank, text)` in place of the text in each blank."""
    kept: list[str] = []
    end = 0
    while (start := _PUNCTUATION.match(message, end).end()) < len(message):  # type: ignore[union-attr]
        longest = _phrase_at(message, start)
        if longest is None:
            awaited = _AWAITED.search(message, end)
            return f"{''.join(kept)}{message[end:start].rstrip()} {CUT}{awaited[0] if awaited else ''}" if end else ""
        match, blanks = longest
        for number, blank in enumerate(blanks, 1):
            kept += [message[end : match.start(number)], change(blank, match[number])]
            end = match.end(number)
        kept.append(message[end : match.end()])
        end = match.end()
    return "".join(kept) + message[end:] if end else ""


def _phrase_at(message: str, start: int) -> tuple[re.Match[str], list[str]] | None:
    by_opening = _by_opening()
    phrases = by_opening.get(message[start : start + 4]) or by_opening[""]
    found = [(match, blanks) for pattern, blanks in map(_compiled, phrases) if (match := pattern.match(message, start))]
    return max(found, key=lambda each: (each[0].end(), -len(each[1])), default=None)


@cache
def _by_opening() -> dict[str, list[str]]:
    """By their first four characters, so that few need compiling. Those that open with a blank are under no name."""
    phrases = defaultdict(list)
    for phrase in re.split(r" \| |\n+", _PHRASES.strip()):
        phrases["" if phrase.startswith("{") else phrase[:4]].append(phrase)
    return phrases


@cache
def _compiled(phrase: str) -> tuple[re.Pattern[str], list[str]]:
    parts = _BLANK.split(phrase)
    pattern = "".join(f"({_BLANKS[part]})" if place % 2 else re.escape(part) for place, part in enumerate(parts))
    return re.compile(rf"{pattern}(?!\w)", re.ASCII), parts[1::2]
