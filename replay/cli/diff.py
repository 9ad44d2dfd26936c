"""`cyclescope diff A B`: replay two inputs, and say how they differ."""

import argparse
from collections.abc import Iterator, Sequence

import msgspec

from replay.cli.files import read_paths, read_text
from scheduler_core.analysis.experiments.compare.comparison import Comparison, Fate, compare
from scheduler_core.analysis.experiments.edits import ApplyYaml, CannotEdit
from scheduler_core.analysis.experiments.forking import fork
from scheduler_core.analysis.run import simulate
from scheduler_core.cluster import Cluster
from scheduler_core.intake import Refused
from scheduler_core.text.wording import duration, printable_lines

SHOWN_WORKLOADS = 20


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("a", metavar="A", help="a file or folder")
    parser.add_argument("b", metavar="B", help="another")
    parser.add_argument("--apply", action="store_true", help="B holds only changed objects, to be applied to A")
    parser.add_argument("--json", action="store_true", help="print the comparison as JSON")


def run(args: argparse.Namespace) -> int:
    a = _read(args.a)
    b = _applied(a, args.b) if args.apply else _read(args.b)
    comparison = compare(simulate(a), simulate(b))
    if args.json:
        print(msgspec.json.encode(comparison).decode())
    else:
        print(printable_lines("\n".join([f"A: {args.a}", f"B: {args.b}", "", *_lines(comparison)])))
    return 0


def _read(path: str) -> Cluster:
    cluster = read_paths([path])
    if cluster.history is not None:
        from scheduler_core.analysis import recorded  # Slow to import.

        if not recorded.has_dump(cluster):
            raise Refused(f"{path}: a log alone cannot be replayed. Give a folder that holds a dump too.")
    return msgspec.structs.replace(cluster, history=None)


def _applied(cluster: Cluster, path: str) -> Cluster:
    text = read_text(path)
    try:
        return fork(cluster, (ApplyYaml(text),)).cluster
    except (CannotEdit, Refused) as error:
        raise Refused(f"{path}: {error}") from None


def _lines(comparison: Comparison) -> Iterator[str]:
    yield f"{comparison.headline} {comparison.detail}"
    if divergence := comparison.divergence:
        yield f"\nThe first decision that differs, in cycle {divergence.cycle:,}"
        for decision in divergence.decisions:
            yield f"  A: {decision.subject} {decision.a}"
            yield f"  B: {decision.subject} {decision.b}"
    if comparison.findings:
        yield "\nFindings"
        yield from _columns([[each.status, each.kind, each.title] for each in comparison.findings])
    yield f"\nOver {duration(comparison.seconds)}"
    yield from _columns([["", "A", "B"], *([each.label, each.a, each.b] for each in comparison.figures)])
    if comparison.workloads:
        yield "\nWorkloads that fare differently"
        shown = comparison.workloads[:SHOWN_WORKLOADS]
        yield from _columns([["", "A", "B"], *([each.name, _fate(each.a), _fate(each.b)] for each in shown)])
        if more := len(comparison.workloads) - len(shown) + comparison.more_workloads:
            yield f"  and {more:,} more"


def _fate(fate: Fate) -> str:
    waited = f", waited {duration(fate.waited)}" if fate.waited else ""
    return fate.phase + waited + (f", evicted {fate.evictions:,}x" if fate.evictions else "")


def _columns(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield ("  " + "   ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True))).rstrip()
