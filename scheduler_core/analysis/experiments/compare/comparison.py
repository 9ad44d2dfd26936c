"""Two runs side by side: A, and then B.

Runs end at different times, so both are measured over one span. It reaches the later end,
because a settled run stays as it is and an endless repeat goes on. But nothing is known of a
run after it was cut short, and then the span stops there.
"""

from scheduler_core.analysis.experiments.compare.divergence import Divergence, first_divergence
from scheduler_core.analysis.experiments.compare.tally import Tally, WorkloadTally
from scheduler_core.analysis.experiments.compare.verdicts import ComparedFinding, judge
from scheduler_core.analysis.experiments.trials import node_figures
from scheduler_core.analysis.inventory import every_version, job_name
from scheduler_core.analysis.replayed import Replayed
from scheduler_core.objects.workloads import Workload
from scheduler_core.text.outcomes import ending
from scheduler_core.text.wording import counted, duration
from scheduler_core.trace.frames import Record

MOST_WORKLOADS = 100
MOST_SLOTS = 8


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


class Comparison(Record, frozen=True, omit_defaults=False):
    headline: str
    detail: str
    seconds: float  # The span.
    divergence: Divergence | None
    findings: list[ComparedFinding]
    figures: list[Figure]
    workloads: list[Changed]  # Those that fare differently, by how much.
    more_workloads: int


def compare(a: Replayed, b: Replayed) -> Comparison:
    """Both are finished, simulated runs."""
    span = min((_end(side) for side in (a, b) if not side.is_complete), default=max(_end(a), _end(b)))
    tallies = Tally(a.cluster, a.frames, span), Tally(b.cluster, b.frames, span)
    items = every_version(a.cluster) + every_version(b.cluster)
    sources = {item.key: item for item in items if isinstance(item, Workload)}

    def name(key: str) -> str:
        return job_name(sources[key]) if key in sources else key

    divergence = first_divergence(a.frames, b.frames, name)
    judged = judge(a, b, divergence.cycle if divergence else 0)
    pods_a, pods_b = _pod_figures(a), _pod_figures(b)
    changed = []
    for key in sorted(tallies[0].lifecycles.keys() | tallies[1].lifecycles.keys()):
        one, other = (
            _fate(tally.lifecycles.get(key), key in loop) for tally, loop in zip(tallies, judged.looping, strict=True)
        )
        if one != other:
            changed.append(Changed(key, name(key), one, other))
    changed.sort(key=_by_size)
    figures = [
        Figure("The run", *(_ending(side) for side in (a, b))),
        *(_kueue_figures(*tallies) if tallies[0].lifecycles or tallies[1].lifecycles else ()),
        *(Figure(label, pods_a.get(label, "none"), pods_b.get(label, "none")) for label in pods_a | pods_b),
    ]
    headline, detail = (
        judged.headline or ("The decisions change." if divergence or changed else "Nothing changes."),
        _detail(divergence, changed),
    )
    more = max(0, len(changed) - MOST_WORKLOADS)
    return Comparison(headline, detail, span, divergence, judged.findings, figures, changed[:MOST_WORKLOADS], more)


def _end(side: Replayed) -> float:
    """A cycle takes a second."""
    return side.frames[-1].at + 1


def _pod_figures(side: Replayed) -> dict[str, str]:
    if (watcher := node_figures(side.cluster)) is None:
        return {}
    for frame in side.frames:
        watcher.see(frame)
    return dict(watcher.figures())


def _fate(life: WorkloadTally | None, is_looping: bool) -> Fate:
    if life is None:
        return Fate("absent", 0, 0)
    return Fate("looping" if is_looping and life.evictions else life.phase, round(life.waited, 3), life.evictions)


def _by_size(each: Changed) -> tuple[bool, int, float]:
    a, b = each.a, each.b
    return a.phase == b.phase, -abs(a.evictions - b.evictions), -abs(a.waited - b.waited)


def _ending(side: Replayed) -> str:
    reason, cycles = (side.ending.reason, side.ending.cycles) if side.ending else ("cap", 0)
    return ending(reason, cycles)


def _kueue_figures(a: Tally, b: Tally) -> list[Figure]:
    def rows(tally: Tally) -> dict[str, str]:
        lives = list(tally.lifecycles.values())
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


def _detail(divergence: Divergence | None, changed: list[Changed]) -> str:
    parting = (
        f"The two runs first differ in cycle {divergence.cycle:,}"
        if divergence
        else "Every cycle decides the same in both"
    )
    fares = f"{counted(len(changed), 'workload')} {'fares' if len(changed) == 1 else 'fare'} differently"
    return f"{parting}, and {fares}." if changed else f"{parting}."
