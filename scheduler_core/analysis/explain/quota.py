"""The flavors that were tried, and the limit that stopped each."""

from itertools import zip_longest

from scheduler_core.analysis.explain.case import Case
from scheduler_core.causes import AffinityMismatch, LevelMissing, NotCovered, UntoleratedTaint
from scheduler_core.intake.schema.spelling import did_you_mean
from scheduler_core.kueue.cache.quota import QuotaNode
from scheduler_core.kueue.topology import named_levels
from scheduler_core.objects.queues import ResourceFlavor
from scheduler_core.text.causes import clause
from scheduler_core.text.document import Block, Heading, Section, Table, Text, Tone
from scheduler_core.text.links import node_link, node_title
from scheduler_core.text.wording import counted, figure, in_words, listed, scarce_first, sentence, unit
from scheduler_core.trace.evidence import FlavorTrial, Level, ResourceTrial

MOST_HOLDERS = 8

_VERDICTS: dict[str, tuple[str, Tone]] = {
    "fit": ("Fits", "good"),
    "reclaim": ("Fits by preempting", "warn"),
    "preempt": ("Fits by preempting", "warn"),
    "no-candidates": ("Short, and no victims", "bad"),
    "no-fit": ("Does not fit", "bad"),
    "mismatch": ("Ruled out", "bad"),
}


def wanted(resource: ResourceTrial) -> int:
    return resource.earlier + resource.requested


def is_too_big(resource: ResourceTrial) -> bool:
    return wanted(resource) > resource.levels[0].capacity


def lacking(trial: FlavorTrial) -> list[ResourceTrial]:
    """The resources that are short, the one that decided first."""
    short = [each for each in trial.resources if wanted(each) > max(0, each.levels[0].available)]
    return sorted(
        short, key=lambda each: (not is_too_big(each), each.verdict != trial.verdict, scarce_first(each.resource))
    )


def shortage(trial: FlavorTrial) -> str:
    """`needs 8 GPUs in flavor h100, with only 2 available`."""
    resource = lacking(trial)[0]
    name, own = resource.resource, resource.levels[0]
    needs = f"needs {in_words(name, wanted(resource))} in flavor {trial.flavor}"
    if is_too_big(resource):
        most = f"never give it more than {figure(name, own.capacity)}" if own.capacity else "give it none"
        return f"{needs}, and {node_title(own.node)} can {most}"
    return f"{needs}, with {f'only {figure(name, own.available)}' if own.available > 0 else 'none'} available"


def objection(case: Case, trial: FlavorTrial) -> str:
    """Why the flavor does not simply fit, to follow the workload's name."""
    return _mismatch(case, trial) if trial.mismatch else shortage(trial)


def uncovered(trial: FlavorTrial) -> str:
    """The resource for which the queue has no flavor at all, if that is the trouble."""
    return trial.mismatch.resource if isinstance(trial.mismatch, NotCovered) else ""


def _mismatch(case: Case, trial: FlavorTrial) -> str:
    if resource := uncovered(trial):
        size = sum(totals.get(resource, 0) for totals in case.workload.demand.totals)
        covered = [name for group in case.queue.spec.resource_groups for name in group.covered_resources]
        hint = did_you_mean(resource, covered)
        instead = f".{hint}" if hint else f": it covers only {listed(covered, 6)}" if covered else ""
        return f"asks for {in_words(resource, size)}, and {case.queue_title} has no quota for {resource}{instead}"
    flavor = case.scene.find(ResourceFlavor, trial.flavor) or ResourceFlavor()
    pod_sets = [each for each in case.workload.demand.pod_sets if each.name in trial.pod_sets]
    cause = trial.mismatch
    if isinstance(cause, UntoleratedTaint):
        value = f"={cause.value}" if cause.value else ""
        return f"does not tolerate the taint {cause.key}{value}:{cause.effect} of flavor {cause.flavor}"
    if isinstance(cause, AffinityMismatch):
        labels = listed(f"{key}={value}" for key, value in flavor.spec.node_labels.items())
        whose = f", whose nodes have {labels}" if labels else ""
        return f"has a node selector or affinity that rules out flavor {trial.flavor}{whose}"
    if isinstance(cause, LevelMissing):
        levels = case.scene.situation.kueue.model.topologies.levels(trial.flavor)
        asked = [label for pod_set in pod_sets for label in named_levels(pod_set) if label not in levels]
        if asked:
            return (
                f"asks for the topology level {asked[0]}, which flavor {trial.flavor} does not have: "
                f"its levels are {listed(levels, 8)}"
            )
    return clause(cause)


def binding_level(resource: ResourceTrial) -> Level:
    """The lowest node whose borrowingLimit is what stops it, or else the root."""
    for level, above in zip(resource.levels, resource.levels[1:], strict=False):
        if level.borrowing_limit is None:
            continue
        if is_too_big(resource):
            binds = level.subtree + level.borrowing_limit < level.kept + above.capacity
        else:
            binds = level.subtree - max(level.used, level.kept) + level.borrowing_limit < above.available
        if binds:
            return level
    return resource.levels[-1]


def keepers(case: Case, flavor: str, resource: str) -> list[tuple[QuotaNode, int]]:
    """The other nodes of its tree whose lendingLimit keeps quota idle, with how much, the most first."""
    model, path = case.scene.situation.kueue.model, case.queue.path()
    slot = model.slot(flavor, resource)
    others = [node for node in model.nodes if node.kept[slot] and node not in path and path[-1].is_above(node)]
    idle = [(node, node.unused_kept(slot)) for node in others]
    return sorted([each for each in idle if each[1]], key=lambda each: -each[1])


def limit(case: Case, flavor: str, resource: ResourceTrial) -> str:
    """Which limit, at which level of the tree, leaves it short."""
    name, level = resource.resource, binding_level(resource)
    title, used = node_title(level.node), figure(name, level.used)
    if level is not resource.levels[-1] and level.borrowing_limit is not None:
        return (
            f"The limit is the borrowingLimit of {title}: it may use its own {in_words(name, level.subtree)} "
            f"and {figure(name, level.borrowing_limit)} borrowed, and uses {used}."
        )
    if len(resource.levels) == 1:
        return (
            f"The limit is the nominalQuota of {title}, which has no cohort: "
            f"{used} of {in_words(name, level.subtree)} in use."
        )
    text = f"The queues of {title} share {in_words(name, level.subtree)} in this flavor, and already use {used}."
    if idle := keepers(case, flavor, name):
        owners = listed(node_link(node.id) for node, _ in idle)
        text += f" The lendingLimit of {owners} keeps another {figure(name, sum(size for _, size in idle))} idle."
    return text


def to_borrow(resource: ResourceTrial) -> int:
    """How much of the request lies beyond the queue's unused nominal quota."""
    own = resource.levels[0]
    return max(0, wanted(resource) - max(0, own.nominal - own.used))


def cohort_quota(trials: list[FlavorTrial]) -> list[str]:
    """People take a Cohort's own quota for a cap, so say what it is wherever it is drawn on."""
    for trial in trials:
        for resource in sorted(trial.resources, key=lambda each: scarce_first(each.resource)):
            for level in resource.levels[1:]:
                if level.nominal and level.subtree > level.nominal:
                    name = resource.resource
                    return [
                        f"A Cohort's quota adds to its queues' and is no cap: {node_title(level.node)} has "
                        f"{in_words(name, level.nominal)} of its own and {figure(name, level.subtree - level.nominal)} "
                        f"from its members, {figure(name, level.subtree)} in all."
                    ]
    return []


def flavors_section(case: Case, title: str = "Flavors tried") -> list[Section]:
    blocks: list[Block] = []
    several = len(case.workload.demand.pod_sets) > 1
    pod_sets: list[str] = []
    for scan, following in zip_longest(case.scans, case.scans[1:]):
        pod_sets += scan[0].pod_sets
        if following and _speaks_for(following, scan):
            continue
        for trial in scan:
            if trial.flavor:
                blocks += _trial_blocks(case, trial, f" for {listed(pod_sets)}" if several else "")
            if pod_sets == trial.pod_sets and any(each.earlier for each in trial.resources):
                blocks.append(Text("What it asks includes the pod sets before it that got this flavor.", quiet=True))
        blocks += _untried(case, scan)
        pod_sets = []
    return [Section(title, blocks)] if blocks else []


def _speaks_for(later: list[FlavorTrial], scan: list[FlavorTrial]) -> bool:
    """A pod set's numbers include those of the sets before it that got the same flavor."""
    fates = [[(trial.flavor, trial.verdict, trial.mismatch, trial.chosen) for trial in each] for each in (scan, later)]
    return fates[0] == fates[1] and all(trial.chosen or trial.mismatch for trial in scan)


def _trial_blocks(case: Case, trial: FlavorTrial, whose: str) -> list[Block]:
    verdict, tone = _VERDICTS["mismatch" if trial.mismatch else trial.verdict]
    short = lacking(trial)
    if trial.verdict == "fit" and any(map(to_borrow, trial.resources)):
        verdict = "Fits by borrowing"
    is_given = trial.chosen and trial.verdict != "no-candidates"
    if is_given:
        lacks_nodes = case.entry.outcome in ("no-fit", "no-candidates") and case.no_room("now")
        verdict = f"{'The quota' if lacks_nodes else 'Chosen:'} {verdict.lower()}"
    heading = Heading(f"{trial.flavor}{whose}", verdict, tone)
    if trial.mismatch:
        return [heading, Text(sentence(f"it {_mismatch(case, trial)}"))]
    resources = sorted(trial.resources, key=lambda each: scarce_first(each.resource))
    table = Table(
        ["Resource", "Asks", "Available", "Nominal", "In use", "Borrowed"],
        [_row(each) for each in resources],
        marked=[index for index, each in enumerate(resources) if each in short],
    )
    return [heading, table, *(Text(limit(case, trial.flavor, each)) for each in short[:2])]


def _row(resource: ResourceTrial) -> list[str]:
    own = resource.levels[0]
    amounts = wanted(resource), max(0, own.available), own.nominal, own.used, max(0, own.used - own.nominal)
    return [unit(resource.resource), *(figure(resource.resource, each) for each in amounts)]


def _untried(case: Case, scan: list[FlavorTrial]) -> list[Block]:
    groups = [[flavor.name for flavor in group.flavors] for group in case.queue.spec.resource_groups]
    flavors = next((names for names in groups if scan[0].flavor in names), [])
    if not flavors:
        return []
    before, after = flavors[: flavors.index(scan[0].flavor)], flavors[flavors.index(scan[-1].flavor) + 1 :]
    lines = [f"Not tried again: {listed(before)}. The scan goes on from where its last turn stopped."] if before else []
    if after:
        policy = "whenCanPreempt" if scan[-1].verdict != "fit" else "whenCanBorrow"
        plain_fit = scan[-1].verdict == "fit" and not any(each.borrowing for each in scan[-1].resources)
        why = "the first flavor that fits is taken" if plain_fit else f"{policy}: MayStopSearch ends the scan here"
        lines.append(f"Not tried: {listed(after)}. Flavors go in the ClusterQueue's order, and {why}.")
    return [Text(line, quiet=True) for line in lines]


def holders_section(case: Case, flavor: str, resource: str) -> list[Section]:
    """The workloads of its tree that hold what it is short of."""
    slot = case.scene.situation.kueue.model.slot(flavor, resource)
    holders = [each for queue in case.queue.tree.queues for each in queue.holders if each.usage.of(slot)]
    holders.sort(key=lambda each: (-each.usage.of(slot), each.workload.key))
    rows = [
        [
            case.names(each.workload.key),
            node_link(each.queue.id),
            f"{each.priority:,}",
            figure(resource, each.usage.of(slot)),
        ]
        for each in holders[:MOST_HOLDERS]
    ]
    blocks: list[Block] = [Table(["Workload", "ClusterQueue", "Priority", unit(resource)], rows, text_columns=2)]
    if rest := holders[MOST_HOLDERS:]:
        total = in_words(resource, sum(each.usage.of(slot) for each in rest))
        blocks.append(Text(f"And {counted(len(rest), 'other')} with {total} in all.", quiet=True))
    return [Section(f"Who holds the {unit(resource)} of {flavor}", blocks, folded=True)] if rows else []
