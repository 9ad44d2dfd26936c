"""The findings of small clusters that are written by hand."""

from scheduler_core.analysis.run import replay
from tests.kit.kueue import cohort, configuration, queue, with_flavor, written
from tests.kit.reading import cluster_of


def findings_of(*items, probes=False, **scenario):
    return replay(cluster_of(with_flavor(*items), **scenario), probes=probes).findings


def kinds(findings):
    return [(finding.kind, finding.facts.cause) for finding in findings]


def fill_back_loop(**settings):
    """Evicting sweep would make ranker fair game for pretrain, but sweep is put back."""
    policies = {"cohort": "all", "reclaim": "Any", "within": "LowerPriority"}
    return with_flavor(
        configuration(**{"fairSharing": {}, **settings}),
        cohort("all", 10),
        queue("research", **policies),
        queue("product", **policies),
        written("research/sweep", 3),
        written("product/ranker", 6, priority=1000),
        written("research/pretrain", 5, priority=1000),
    )
