"""`cyclescope explain`."""

import argparse
import re
import shutil
import sys

from replay.cli.files import read_paths
from scheduler_core import nodes
from scheduler_core.analysis import recorded
from scheduler_core.analysis import run as runs
from scheduler_core.analysis.explain import Explanation, explain
from scheduler_core.analysis.explain.lookup import find
from scheduler_core.analysis.indexes.cycles import cursor
from scheduler_core.analysis.replayed import Replayed
from scheduler_core.cluster import Cluster
from scheduler_core.intake import Refused
from scheduler_core.intake.schema.spelling import did_you_mean
from scheduler_core.kueue.controller.arrivals import is_finished
from scheduler_core.objects.workloads import Workload
from scheduler_core.text import terminal
from scheduler_core.text.wording import printable_lines

MOST_EXPLAINED = 4
MOST_LISTED = 20


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="a Job, Workload or pod, with or without NAMESPACE/ before it")
    parser.add_argument(
        "files", nargs="+", metavar="FILE", help="a dump, manifests or logs; a folder; or - for standard input"
    )
    parser.add_argument("--cycle", type=int, metavar="N", help="explain it as of this cycle, and not at the end")
    parser.add_argument(
        "--suggest", action="store_true", help="also search for changes that a whole replay proves to admit it"
    )


def run(args: argparse.Namespace) -> int:
    cluster = read_paths(args.files)
    replay = runs.run(cluster)
    timeline = replay.timeline
    if args.cycle is not None and cursor(timeline, args.cycle) is None:
        has = f"cycles {timeline.first_cycle:,} to {timeline.last_cycle:,}" if timeline.last_cycle else "no cycles"
        raise Refused(f"There is no cycle {args.cycle}: the replay has {has}.")
    keys = find(cluster, timeline, args.name)
    if len(keys) > MOST_EXPLAINED:
        shown = "".join(f"\n  {key}" for key in keys[:MOST_LISTED]) + ("\n  ..." if len(keys) > MOST_LISTED else "")
        raise Refused(f"{len(keys):,} workloads match {args.name}. Name one of them:{shown}")
    explanations = [each for key in keys for each in _explanations(replay, key, args.cycle)]
    if nodes.wanted(cluster):
        explanations = _with_pods(replay, args, explanations)
    if not explanations:
        raise Refused(_not_found(cluster, replay, args.name))
    width = min(shutil.get_terminal_size().columns, 110) if sys.stdout.isatty() else 110
    texts = [terminal.render(each.document, width) for each in explanations]
    print(printable_lines(f"\n\n{'-' * width}\n\n".join(texts)), flush=True)
    for key in keys if args.suggest else ():
        print(printable_lines("\n".join(["", f"Fixes for {key}", *_fixes(cluster, key)])))
    return 0


def _explanations(replay: Replayed, key: str, cycle: int | None) -> list[Explanation]:
    """A terminal has no link to follow, so an earlier preemption is explained too."""
    first = explain(replay, key, cycle)
    if first.preempted_in is None or cycle is not None:
        return [first]
    earlier = explain(replay, key, first.preempted_in)
    earlier.sections = [section for section in earlier.sections if section not in first.sections]
    earlier.notes = [note for note in earlier.notes if note not in first.notes]
    return [first, earlier]


def _fixes(cluster: Cluster, key: str) -> list[str]:
    from scheduler_core.analysis.experiments.fixes.suggest import NothingToFix, fix_lines, search_to_admit

    try:
        found = search_to_admit(recorded.forward(cluster), key).run()
    except NothingToFix as why:
        return [f"  {why}"]
    return [f"  {line}" for line in [*(fix_lines(found.fixes) or ["No fix was found."]), found.note] if line]


def _with_pods(replay: Replayed, args: argparse.Namespace, explanations: list[Explanation]) -> list[Explanation]:
    from scheduler_core.analysis.placement.explaining import explain_pod, gang_section  # Most inputs do without.
    from scheduler_core.analysis.placement.history import PodHistory

    history = PodHistory(replay.cluster)
    for frame in replay.frames:
        history.see(frame)
    for each in explanations:
        if section := gang_section(history, each.workload, each.cycle):
            each.sections.insert(0, section)
    return explanations or [explain_pod(history, key, args.cycle) for key in history.find(args.name)[:1]]


def _not_found(cluster: Cluster, replay: Replayed, name: str) -> str:
    wanted = name.rpartition("/")[2]
    for item in cluster.all(Workload):
        names = item.metadata.name, *(owner.name for owner in item.metadata.owner_references)
        if wanted in names and is_finished(item):
            return f"{item.key} had finished when the dump was taken, so the replay decides nothing about it."
    about_it = re.compile(rf"/{re.escape(wanted)}(?![\w-])")
    remarks = [*(each.summary for each in cluster.reading.notices), *map(str, cluster.reading.assumptions)]
    if said := list(filter(about_it.search, remarks)):
        return " ".join([f"{name} has no workload in the replay.", *said])
    known = {lane.name for lane in replay.timeline.lanes.values()}
    return f"The input has no job, workload or pod named {name}.{did_you_mean(wanted, known)}"
