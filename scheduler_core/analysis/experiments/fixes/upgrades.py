"""An upgrade of Kueue as a fix."""

from collections.abc import Iterator

from scheduler_core.analysis.experiments.edits import Replace
from scheduler_core.analysis.experiments.fixes.proposals import Candidate, Harm, Proposal, Steps
from scheduler_core.cluster import Cluster
from scheduler_core.kueue.compatibility import dropped_in
from scheduler_core.kueue.releases import changed_behaviours, release_of
from scheduler_core.kueue.versions import LATEST_PATCHES, NEWEST, RELEASES, Release


def upgrades(cluster: Cluster) -> Iterator[Candidate]:
    """The steps are the patches of the cluster's own line, and then the last patch of each later line.

    A fix that one step has, the later steps have too. That is not so for the first patches of a line.
    """
    own = release_of(cluster.scenario)
    steps: list[Release] = []
    for release in RELEASES:
        is_step = own < release <= NEWEST and (release.minor == own.minor or release in LATEST_PATCHES)
        if is_step and changed_behaviours(cluster, release) != changed_behaviours(cluster, (steps or [own])[-1]):
            steps.append(release)

    def propose(chosen: Steps) -> Proposal:
        return upgrade_to(cluster, steps[chosen[0] - 1])

    if steps:
        yield Candidate("upgrade", Harm.WIDE, propose, ((len(steps),),))


def upgrade_to(cluster: Cluster, release: Release) -> Proposal:
    own = release_of(cluster.scenario)
    clause = f"Upgrade Kueue from {own.name} to {release.name}"
    caveat = " ".join(each.summary for each in dropped_in(cluster, release))
    harm = Harm.WIDE if release.minor == own.minor else Harm.COSTLY
    return Proposal((Replace(label=clause, release=release.name),), (clause,), caveat=caveat, harm=harm)
