"""Two runs side by side: A, and then B.

Runs end at different times, so both are measured over one span. It reaches the later end,
because a settled run stays as it is and an endless repeat goes on. But nothing is known of a
run after it was cut short, and then the span stops there.
"""

from collections.abc import Iterable

from msgspec.structs import replace

from scheduler_core.analysis.experiments.compare.divergence import Divergence, first_divergence
from scheduler_core.analysis.experiments.compare.tally import Life, Tally
from scheduler_core.analysis.experiments.trials import LOOP, node_figures
from scheduler_core.analysis.findings import same_problem
from scheduler_core.analysis.inventory import every_version, job_name
from scheduler_core.analysis.report import Finding
from scheduler_core.analysis.run import Run
from scheduler_core.cluster import Cluster
from scheduler_core.objects.workloads import Workload
from scheduler_core.text.wording import counted, duration
from scheduler_core.trace.frames import Ending, Final, Frame, Record

MOST_WORKLOADS = 100
MOST_SLOTS = 8
_ENDINGS = {
    "settled": "settles after {}",
    "repeats": "repeats for ever, as {} show",
    "max-cycles": "is stopped after {}",
    "cap": "hits the cap after {}",
    "recorded": "is recorded for {}",
}


class Figure(Record, frozen=True, omit_defaults=False):
    label: str
    a: str
    b: str


class Fate(Record, frozen=True, omit_defaults=False):
    phase: str  # At the end of the span. `looping` for one that a loop keeps evicting, and `absent` if it is not there.
    waited: float
    evictions: int


class Changed(Record, frozen=True, omit_defaults=False):
    workload: str
    name: str
    a: Fate
    b: Fate


class Problem(Record, frozen=True, omit_defaults=False):
    status: str  # gone, new or stays.
    kind: str
    title: str
    summary: str  # From B, unless it is gone.
    severity: str


class Comparison(Record, frozen=True, omit_defaults=False):
    headline: str
    detail: str
    seconds: float  # The span.
    divergence: Divergence | None
    findings: list[Problem]
    figures: list[Figure]
    workloads: list[Changed]  # Those that fare differently, by how much.
    more_workloads: int


class Side:
    """One finished, simulated run."""

    def __init__(self, cluster: Cluster, frames: Iterable[Frame], findings: list[Finding] | None = None) -> None:
        self.cluster = cluster
        self.findings = findings or []
        self.frames: list[Frame] = []
        watcher = node_figures(cluster)
        for frame in frames:
            if watcher is not None:
                watcher.see(frame)
            # These are most of a frame's size, and are not compared.
            self.frames.append(replace(frame, balances=[], balances_before=[], tree=None))
        self.pod_figures: dict[str, str] = watcher.figures() if watcher else {}
        self.ending = self.frames[-1].ending or Ending("cap", 0, Final([], [], []))

    @classmethod
    def of(cls, cluster: Cluster) -> "Side":
        run = Run(replace(cluster, history=None))
        side = cls(cluster, run.frames())
        side.findings = run.report().findings
        return side

    @property
    def is_cut(self) -> bool:
        return self.ending.reason not in ("settled", "repeats")

    @property
    def end(self) -> float:
        """A cycle takes a second."""
        return self.frames[-1].at + 1

    @property
    def looping(self) -> set[str]:
        loops = [each for each in self.findings if each.kind == LOOP and self.ending.reason != "settled"]
        return {key for loop in loops for key in loop.facts.get("victims", ())}


def compare(a: Side, b: Side) -> Comparison:
    span = min((side.end for side in (a, b) if side.is_cut), default=max(a.end, b.end))
    tallies = Tally(a.cluster, a.frames, span), Tally(b.cluster, b.frames, span)
    items = every_version(a.cluster) + every_version(b.cluster)
    sources = {item.key: item for item in items if isinstance(item, Workload)}

    def name(key: str) -> str:
        return job_name(sources[key]) if key in sources else key

    looping = a.looping, b.looping
    changed = []
    for key in sorted(tallies[0].lives.keys() | tallies[1].lives.keys()):
        one, other = (_fate(tally.lives.get(key), key in loop) for tally, loop in zip(tallies, looping, strict=True))
        if one != other:
            changed.append(Changed(key, name(key), one, other))
    changed.sort(key=_by_size)
    divergence, problems = first_divergence(a.frames, b.frames, name), _problems(a.findings, b.findings)
    figures = [
        Figure("The run", *(_ending(side) for side in (a, b))),
        *(_kueue_figures(*tallies) if tallies[0].lives or tallies[1].lives else ()),
        *(
            Figure(label, a.pod_figures.get(label, "none"), b.pod_figures.get(label, "none"))
            for label in a.pod_figures | b.pod_figures
        ),
    ]
    headline, detail = _headline(b, problems, bool(divergence or changed)), _detail(divergence, changed)
    more = max(0, len(changed) - MOST_WORKLOADS)
    return Comparison(headline, detail, span, divergence, problems, figures, changed[:MOST_WORKLOADS], more)


def _fate(life: Life | None, is_looping: bool) -> Fate:
    if life is None:
        return Fate("absent", 0, 0)
    return Fate("looping" if is_looping and life.evictions else life.phase, round(life.waited, 3), life.evictions)


def _by_size(each: Changed) -> tuple[bool, int, float]:
    a, b = each.a, each.b
    return a.phase == b.phase, -abs(a.evictions - b.evictions), -abs(a.waited - b.waited)


def _ending(side: Side) -> str:
    return _ENDINGS[side.ending.reason].format(counted(side.ending.cycles, "cycle"))


def _kueue_figures(a: Tally, b: Tally) -> list[Figure]:
    def rows(tally: Tally) -> dict[str, str]:
        lives = list(tally.lives.values())
        waits = [life.waited for life in lives if life.waited or life.admissions or life.phase == "waiting"]
        return {
            "Admissions": f"{sum(life.admissions for life in lives):,}",
            "Evictions": f"{sum(life.evictions for life in lives):,}",
            "Waiting at the end": f"{sum(life.phase == 'waiting' for life in lives):,}",
            "Time spent waiting": duration(sum(waits)),
            "Longest wait": duration(max(waits, default=0)),
        }

    def percent(share: float | None) -> str:
        return "no quota" if share is None else f"{share:.0%}"

    shares = {slot: (a.utilisation(slot), b.utilisation(slot)) for slot in sorted(a.used.keys() | b.used.keys())}
    # The most changed first, and then the busiest.
    ordered = sorted(shares.items(), key=lambda each: (-abs((each[1][0] or 0) - (each[1][1] or 0)), -(each[1][0] or 0)))
    return [
        *(Figure(label, value, rows(b)[label]) for label, value in rows(a).items()),
        *(
            Figure(f"Utilisation of {resource} ({flavor})", percent(one), percent(other))
            for (flavor, resource), (one, other) in ordered[:MOST_SLOTS]
        ),
    ]


def _problems(a: list[Finding], b: list[Finding]) -> list[Problem]:
    def problem(status: str, finding: Finding) -> Problem:
        return Problem(status, finding.kind, finding.title or finding.kind, finding.summary, finding.severity)

    return [
        *(problem("gone", old) for old in a if not any(same_problem(old, new) for new in b)),
        *(problem("stays" if any(same_problem(old, new) for old in a) else "new", new) for new in b),
    ]


def _headline(b: Side, problems: list[Problem], differs: bool) -> str:
    serious = [each for each in problems if each.severity != "note"]
    gone, new = ([each.title for each in serious if each.status == status] for status in ("gone", "new"))
    loops = {each.status for each in serious if each.kind == LOOP}
    if "new" in loops:
        return "B falls into a loop that A does not have."
    if "stays" in loops:
        return "It still loops."
    if "gone" in loops:
        return f"The loop is gone: B {_ending(b)}."
    if len(gone) + len(new) == 1:
        return f'"{gone[0]}" is gone.' if gone else f'"{new[0]}" is new.'
    if gone and new:
        return f"{counted(len(gone), 'finding')} gone, and {len(new)} new."
    if gone or new:
        return f"{len(gone or new)} findings are {'gone' if gone else 'new'}."
    return "The decisions change." if differs else "Nothing changes."


def _detail(divergence: Divergence | None, changed: list[Changed]) -> str:
    parting = f"The runs part in cycle {divergence.cycle:,}" if divergence else "Each cycle decides the same"
    fares = f"{counted(len(changed), 'workload')} {'fares' if len(changed) == 1 else 'fare'} differently"
    return f"{parting}, and {fares}." if changed else f"{parting}."
