"""Kueue's reasons for turning a workload down for good, in plain words."""

import re

from scheduler_core.analysis.inventory import Inventory
from scheduler_core.intake.schema.spelling import did_you_mean
from scheduler_core.objects.quantity import amount
from scheduler_core.objects.queues import ClusterQueue
from scheduler_core.text.wording import devices_first, in_words, listed
from scheduler_core.trace.frames import Entry

_TOO_BIG = re.compile(
    r"insufficient quota for (\S+) in flavor (\S+), previously considered podsets requests \((\S+)\) "
    r"\+ current podset request \((\S+)\) > maximum capacity \((\S+)\)"
)
_NOT_COVERED = re.compile(r"resource (\S+) unavailable in ClusterQueue")
_PLAIN = {
    r"untolerated taint \{(\S+) .*?\} in flavor ([^\s,;]+)": r"does not tolerate the taint \1 of flavor \2",
    r"flavor (\S+) doesn't match node affinity": r"has a node selector or affinity that rules out flavor \1",
    r'Flavor "(\S+)" does not contain the requested level': r"asks for a topology level that flavor \1 does not have",
    r'Flavor "(\S+)" does not support TopologyAwareScheduling': r"asks for topology, which flavor \1 does not have",
    r'Flavor "(\S+)" supports only TopologyAwareScheduling': r"asks for no topology, which flavor \1 requires",
    r'topology "(\S+)" allows to fit only (\d+) out of (\d+) (\w+)\(s\)': (
        r"needs \3 \4s together where Topology \1 fits only \2"
    ),
    r'topology "(\S+)" doesn.t allow to fit any of \d+ (\w+)\(s\)': r"has \2s that fit nowhere in Topology \1",
    r'Invalid value: \["(\S+)"\]: requests must not be above the limitRange max': (
        r"asks for more \1 than the LimitRange allows"
    ),
    r'Invalid value: \["(\S+)"\]: requests must not be below the limitRange min': (
        r"asks for less \1 than the LimitRange allows"
    ),
    r'Invalid value: \["(\S+)"\]: requests must not exceed its limits': r"requests more \1 than its own limit",
    r"DeviceClass (\S+) is not mapped": (
        r"claims DeviceClass \1, which is not in the configuration's deviceClassMappings"
    ),
    r'ResourceClaimTemplate\S* "(\S+)" not found': r"names ResourceClaimTemplate \1, which is not in the input",
    r"ResourceClaimTemplate (\S+): AllocationMode 'All'": (
        r"claims devices with allocationMode: All (in \1), which Kueue cannot count"
    ),
    r"ResourceClaimTemplate (\S+): FirstAvailable": (
        r"claims devices with firstAvailable (in \1), which Kueue cannot count"
    ),
    r"ResourceClaimTemplate (\S+): AdminAccess": (
        r"claims devices with adminAccess (in \1), which Kueue does not support"
    ),
    r"ResourceClaimTemplate (\S+): insufficient matching devices.*?: (\d+) device.* but (\d+)": (
        r"has a device selector (in \1) that matches \2 of the \3 needed"
    ),
    r"does not support use of resource claims": "names a ResourceClaim directly, and Kueue counts only templates",
    r"KueueDRAIntegration feature gate is not enabled": "claims devices while the KueueDRAIntegration gate is off",
}


def topic(message: str) -> str:
    """Tells sorts of reason apart, so that a long list of one does not hide another."""
    patterns = [_TOO_BIG.pattern, _NOT_COVERED.pattern, *_PLAIN]
    return next((str(index) for index, pattern in enumerate(patterns) if re.search(pattern, message)), "")


def in_plain_words(objects: Inventory, entry: Entry) -> str:
    """What follows "it" or "each", to the end of the summary."""
    queue = objects.of(ClusterQueue).get(entry.cluster_queue)
    if queue is not None and "namespace doesn't match" in entry.message:
        if queue.spec.namespace_selector is None:
            return "is turned away, since a queue with no namespaceSelector admits no namespace. Use {} for all."
        return f"is in namespace {entry.workload.partition('/')[0]}, which the queue's namespaceSelector rules out."
    if queue is not None and (match := _NOT_COVERED.search(entry.message)):
        covered = [name for group in queue.spec.resource_groups for name in group.covered_resources]
        return f"asks for {match[1]}, for which the queue has no quota.{did_you_mean(match[1], covered)}"
    return f"{refusal(entry.message)}."


def refusal(message: str) -> str:
    """What the message alone tells, as a clause that follows the workload's name."""
    reasons = _too_big(message)
    for pattern, plain in _PLAIN.items():
        reasons += [match.expand(plain) for match in re.finditer(pattern, message)]
    return listed(dict.fromkeys(reasons)) if reasons else f"is turned down with: {message}"


def _too_big(message: str) -> list[str]:
    """The one resource that rules out the most flavors, against the roomiest of them."""
    short: dict[str, list[tuple[int, str, int]]] = {}
    for resource, flavor, *quantities in _TOO_BIG.findall(message):
        earlier, request, most = (amount(resource, each) for each in quantities)
        short.setdefault(resource, []).append((most, flavor, earlier + request))
    if not short:
        return []
    resource = max(devices_first(short), key=lambda name: len(short[name]))
    most, flavor, needed = max(short[resource])
    best = f", the best of {len(short[resource])}," if len(short[resource]) > 1 else ""
    return [
        f"needs {in_words(resource, needed)} where flavor {flavor}{best} can give at most {in_words(resource, most)}"
    ]
