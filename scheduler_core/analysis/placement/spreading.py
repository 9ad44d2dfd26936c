"""The pods in each domain of a pending pod's spread constraints."""

from scheduler_core.analysis.placement.history import PodLifecycle
from scheduler_core.nodes.kube.inter_pod import Neighbours
from scheduler_core.nodes.kube.ledger import NodeLedger
from scheduler_core.text.document import Block, Section, Table, Text
from scheduler_core.text.wording import counted, listed

MOST_DOMAINS = 12


def spread_sections(ledger: NodeLedger, life: PodLifecycle) -> list[Section]:
    shape, sections = ledger.shapes.of(life.shape.template.metadata, life.shape.spec), []
    for spread, pods in Neighbours(shape, ledger.fleet).hard_spreads():
        rule, most = spread.rule, spread.minimum + spread.rule.max_skew - spread.selects_itself
        # The emptiest set the limit, so they must show.
        ordered = sorted(pods, key=lambda domain: (len(pods[domain]), domain))
        rows = [
            [
                domain,
                listed(key.partition("/")[2] for key in pods[domain]) or "none",
                "allowed" if len(pods[domain]) <= most else "too far ahead",
                f"{len(pods[domain]):,}",
            ]
            for domain in ordered[:MOST_DOMAINS]
        ]
        blocks: list[Block] = [
            Text(f"With maxSkew {rule.max_skew}, it may join only a domain that has at most {counted(most, 'pod')}."),
            Table(["Domain", "Pods that count", "For this pod", "Count"], rows, 3),
        ]
        if rest := ordered[MOST_DOMAINS:]:
            blocks.append(Text(f"And {counted(len(rest), 'more domain')}, none of them emptier.", quiet=True))
        sections += [Section(f"Spread over {rule.topology_key}", blocks)] if rows else []
    return sections
