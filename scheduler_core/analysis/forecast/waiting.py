"""When the workloads that wait at the end of a replay will start, as data and in words."""

from collections.abc import Iterable

from scheduler_core.analysis.forecast.starts import REPLAYS, Forecast, StartRange
from scheduler_core.analysis.not_known import not_known
from scheduler_core.analysis.replayed import Replayed
from scheduler_core.objects.times import format_time
from scheduler_core.text.document import Document, Items, Section, Table, Text
from scheduler_core.text.progress import Progress, silent
from scheduler_core.text.wording import counted, duration, printable
from scheduler_core.trace.frames import Record

MOST_ROWS = 500
# docs/usage.md has the back-test.
_ACCURACY = (
    "In back-tests, about eight true starts in ten lay inside the range. The best guess is rough: for a job that "
    "starts within hours, it is little better than its queue's median wait."
)


class StartTime(Record, frozen=True, omit_defaults=False):
    name: str
    cluster_queue: str
    starts_in: StartRange | None
    horizon: int | None  # In seconds. A percentile that is null lies beyond it.
    words: str


class StartTimes(Record, frozen=True, omit_defaults=False):
    at: str  # What the seconds count from.
    workloads: dict[str, StartTime]
    basis: list[str]


def start_times(replayed: Replayed, only: Iterable[str] | None = None, progress: Progress = silent) -> StartTimes:
    standings = replayed.end.workloads
    keys = [key for key in sorted(standings if only is None else only) if key in standings]
    keys = [key for key in keys if standings[key].phase == "waiting"]
    forecast = Forecast(replayed.input)
    reasons = {key: doubt.reason for key, doubt in not_known(replayed.objects, replayed.findings).items()}
    reasons |= {key: "It does not wait in the dump." for key in keys if not forecast.waits(key)}
    if not forecast.is_supported:
        reasons = dict.fromkeys(keys, "Nothing tells how long jobs run.")
    ranges = forecast.starts([key for key in keys if key not in reasons], progress)

    def told(key: str) -> StartTime:
        name, queue = replayed.timeline.name_of(key), standings[key].cluster_queue
        if key in reasons:
            return StartTime(name, queue, None, None, f"When {name} will start is not known. {reasons[key]}")
        starts_in, horizon = ranges[key]
        return StartTime(name, queue, starts_in, horizon, f"Estimated: {name} {_in_words(starts_in, horizon)}.")

    now = format_time(forecast.now)
    method = [f"The times count from {now}, and come from {counted(REPLAYS, 'seeded replay')}.", _ACCURACY]
    return StartTimes(now, {key: told(key) for key in keys}, method * forecast.is_drawn + forecast.basis())


def start_section(times: StartTimes, key: str) -> Section:
    start = times.workloads[key]
    return Section("When it will start", [Text(printable(start.words)), Text(" ".join(times.basis), quiet=True)])


def starts_document(times: StartTimes) -> Document:
    def order(start: StartTime) -> tuple[float, ...]:
        given = start.starts_in or StartRange(None, None, None)
        return start.starts_in is None, *(float("inf") if each is None else each for each in (given.p50, given.p10))

    def cells(start: StartTime) -> list[str]:
        if (given := start.starts_in) is None:
            return ["not known"] * 3
        beyond = f"over {_roughly(start.horizon or 0)}"
        return [beyond if each is None else _roughly(each) for each in (given.p10, given.p50, given.p90)]

    starts = sorted(times.workloads.values(), key=order)
    rows = [[printable(each.name), printable(each.cluster_queue), *cells(each)] for each in starts[:MOST_ROWS]]
    table = Table(["Workload", "ClusterQueue", "Hardly before", "Best guess", "Likely by"], rows, text_columns=2)
    more = [Text(f"And {len(starts) - len(rows):,} later ones.", quiet=True)] * (len(starts) > len(rows))
    sections = [Section("Waiting workloads", [table, *more])] * bool(rows)
    return Document(_headline(starts), [Items(times.basis)] if rows else [], sections=sections, subtitle="Estimated")


def _headline(starts: list[StartTime]) -> str:
    known = [each.starts_in for each in starts if each.starts_in is not None]
    if not known:
        return "No start time can be estimated." if starts else "No workload waits."
    hour, day = (sum(each.p50 is not None and each.p50 <= most for each in known) for most in (3600, 86_400))
    reach = min(each.horizon for each in starts if each.horizon is not None)
    later = f", and {day:,} within a day" if reach >= 86_400 else f". The estimate looks {_roughly(reach)} ahead"
    return f"Of {counted(len(starts), 'waiting workload')}, about {hour:,} should start within an hour{later}."


def _roughly(seconds: float) -> str:
    """An estimate has one good figure, or two."""
    step = next(step for most, step in ((60, 1), (900, 60), (7200, 300), (float("inf"), 3600)) if seconds < most)
    return duration(round(seconds / step) * step)


def _in_words(start: StartRange, horizon: int) -> str:
    reach = _roughly(horizon)
    if start.p10 is None:
        return f"is not likely to start within {reach}, which is as far as the estimate looks"
    if start.p50 is None:
        return f"may start in {_roughly(start.p10)}, but more likely waits for longer than {reach}"
    first, middle = _roughly(start.p10), _roughly(start.p50)
    if start.p90 is None:
        return f"is likely to start in about {middle}: hardly before {first}, but perhaps not within {reach}"
    if first == _roughly(start.p90):
        return f"is likely to start in about {middle}"
    return f"is likely to start in {first} to {_roughly(start.p90)}, with {middle} as the best guess"
