"""Topology: the domains that a workload got, or why none would take it."""

from scheduler_core.analysis.explain.case import Case
from scheduler_core.kueue.topology import NoRoom
from scheduler_core.kueue.topology.tree import HOSTNAME
from scheduler_core.text.document import Block, Items, Section, Table, Text
from scheduler_core.text.wording import amounts, counted, in_words, listed, scarce_first, unit
from scheduler_core.trace.frames import PodSetGrant

MOST_DOMAINS = 12
IGNORED = {"label": "without the label {}", "cordoned": "cordoned", "not-ready": "not ready"}


def level_name(label: str) -> str:
    """`rack`, for `example.com/topology-rack`."""
    return (
        "node"
        if label == HOSTNAME
        else label.rpartition("/")[2].removeprefix("topology-").removeprefix("gce-topology-")
    )


def missing_labels(failure: NoRoom) -> list[str]:
    return [label for why, label in failure.left_out if why == "label"]


def no_room(case: Case, failure: NoRoom) -> str:
    """What follows the workload's name."""
    return _lack(case, failure) + _other_blocker(failure)


def _scarcest(failure: NoRoom) -> str:
    return min((name for name, size in failure.per_pod.items() if size), key=scarce_first, default="")


def _other_blocker(failure: NoRoom) -> str:
    """What rules out the most nodes, unless that is the resource which the sentence has named."""
    worst = max(failure.excluded, key=lambda each: each.count, default=None)
    if worst is None or failure.room or (worst.cause, worst.subject) == ("resource", _scarcest(failure)):
        return ""
    nodes = counted(worst.count, "node" if failure.leaves_are_nodes else "lowest domain")
    return f" ({nodes} {exclusion(worst.cause, worst.subject)})"


def _lack(case: Case, failure: NoRoom) -> str:
    if not failure.level:
        return f"has a topology request that Kueue cannot follow: {failure.cause.message()}"
    if not failure.leaf_count:
        return f"has no node to go to: {_no_nodes(case, failure)}"
    scarce = _scarcest(failure)
    pods = counted(failure.count, "pod") + (f" of {in_words(scarce, failure.per_pod[scarce])}" if scarce else "")
    level = level_name(failure.level)
    if not failure.leader_fits:
        return f"has a leader pod ({failure.leader}) that fits on no node of flavor {failure.flavor}"
    if failure.leader:
        pods += " and their leader"
    if failure.slices:
        pods += f" (in groups of {listed(f'{size} per {level_name(label)}' for label, size in failure.slices)})"
    if failure.required and failure.room:
        return (
            f"needs {pods} in one {level}, and the roomiest {level} "
            f"({'/'.join(failure.best[0].values)}) takes only {failure.room:,}"
        )
    if failure.required and failure.count > 1:
        least = "one group" if failure.slices else "one"
        return f"needs {pods} in one {level}, and no {level} of flavor {failure.flavor} has room for even {least}"
    return (
        f"needs room for {pods}, and the nodes of flavor {failure.flavor} take "
        f"{f'only {failure.room:,}' if failure.room else 'none'}"
    )


def _no_nodes(case: Case, failure: NoRoom) -> str:
    levels = case.scene.situation.kueue.model.topologies.levels(failure.flavor)
    total = sum(failure.left_out.values())
    if not total:
        return f"no Node in the input has the labels of flavor {failure.flavor}"
    if not (labels := missing_labels(failure)):
        return f"those of flavor {failure.flavor} are {listed(IGNORED[why] for why, _ in failure.left_out)}"
    label, count = labels[0], failure.left_out["label", labels[0]]
    which = f"the {counted(total, 'node')}" if count == total else f"{count:,} of the {total:,} nodes"
    place = "the top level" if label == levels[0] and len(levels) > 1 else "a level"
    aside = "" if label == failure.level else f", although Kueue's message names {failure.level}"
    lack = "lacks" if count == 1 else "lack"
    return f"{which} of flavor {failure.flavor} {lack} the label {label}, {place} of Topology {failure.topology}{aside}"


def placed(grants: tuple[PodSetGrant, ...]) -> list[Section]:
    rows = [
        ["/".join(domain.values), grant.name, f"{domain.count:,}"]
        for grant in grants
        for domain in grant.topology or ()
    ]
    blocks: list[Block] = [Table(["Domain", "Pod set", "Pods"], rows[:MOST_DOMAINS], text_columns=2)]
    if len(rows) > MOST_DOMAINS:
        blocks.append(Text(f"And {len(rows) - MOST_DOMAINS:,} more domains.", quiet=True))
    return [Section("Where its pods go", blocks)] if rows else []


def failure_section(case: Case) -> list[Section]:
    now, empty = case.no_room("now"), case.no_room("empty")
    failure = empty or now
    if failure is None or not failure.level:
        return []
    blocks: list[Block] = []
    if failure.leaf_count:
        spread = "must share one" if failure.required else "may be spread over any"
        blocks.append(
            Text(
                f"Pod set {failure.pod_set} has {counted(failure.count, 'pod')} of {amounts(failure.per_pod)}, which "
                f"{spread} {failure.level} of Topology {failure.topology}."
            )
        )
        blocks += _room(now, "now") + _room(empty, "with no workload running")
    if lines := _exclusions(now or failure):
        blocks += [Text("Nodes that take none:", quiet=True), Items(lines)]
    return [Section("Topology", blocks)] if blocks else []


def _room(failure: NoRoom | None, when: str) -> list[Block]:
    if failure is None:
        return []
    rows = [["/".join(domain.values), f"{domain.count:,}"] for domain in failure.best]
    level = level_name(failure.level)
    blocks: list[Block] = [
        Table([f"Roomiest of {counted(failure.domain_count, level)}", f"Pods that fit {when}"], rows)
    ]
    if failure.room_anywhere >= failure.count:
        blocks.append(
            Text(f"There is room for {counted(failure.room_anywhere, 'pod')} in all, but not together.", quiet=True)
        )
    return blocks


def _exclusions(failure: NoRoom) -> list[str]:
    noun = "node" if failure.leaves_are_nodes else "lowest domain"
    lines = [f"{counted(each.count, noun)} {exclusion(each.cause, each.subject)}." for each in failure.excluded]
    return lines + [
        f"{counted(count, 'node')} {IGNORED[why].format(label)}, which Kueue leaves out."
        for (why, label), count in failure.left_out.items()
    ]


def exclusion(cause: str, subject: str) -> str:
    """Why a node takes no pod, to follow the word node."""
    if (cause, subject) == ("resource", "pods"):
        return "with no pod slot left"
    return {
        "taint": f"with the taint {subject}, which it does not tolerate",
        "nodeSelector": "ruled out by its nodeSelector",
        "affinity": "ruled out by its node affinity",
        "resource": f"without enough {unit(subject)} free for one pod",
    }[cause]
