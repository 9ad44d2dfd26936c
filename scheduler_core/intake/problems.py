"""What reading has to tell the user: problems that refuse the input, and remarks that go with it."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from scheduler_core.cluster import Correction, Notice
from scheduler_core.intake import limits
from scheduler_core.intake.field_lines import FieldLines
from scheduler_core.text.wording import printable, some_names
from scheduler_core.trace.assumptions import Assumption

PARTIAL = "The dump is partial"


class Refused(Exception):
    """Input that cannot be read. `str()` is the whole message."""


class Place(NamedTuple):
    file: str
    line: int = 0  # 0 where it is not known.
    subject: str = ""  # The object, as `ClusterQueue research`.
    fields: FieldLines | None = None

    def about(self, subject: str) -> "Place":
        return self._replace(subject=subject)

    def at(self, path: str) -> "Place":
        """The place of one of the object's fields, where its line is known."""
        return self._replace(line=(self.fields and self.fields.of(path)) or self.line)

    def __str__(self) -> str:
        where = f"{self.file}, line {self.line}" if self.line else self.file
        return f"{where}: {self.subject}" if self.subject else where


class Remarks:
    """Gathers everything, so that all of a file's problems are reported at once."""

    def __init__(self) -> None:
        self.problems: list[str] = []
        self.ignored: Counter[str] = Counter()
        # A sentence with `{}` in it, and the names that go there: one remark serves many objects.
        self._assumed: dict[tuple[str, str], list[str]] = {}
        self._noticed: dict[tuple[str, str, str, str], list[str]] = {}
        self._workloads: dict[tuple[str, str, str, str], list[str]] = {}
        self._left_out: dict[str, set[str]] = {}  # By topic: the LocalQueues of the jobs that are left out.
        # By a notice's sentence and its remedy's: the name of each object that is corrected, and how.
        self._corrections: dict[str, dict[str, list[tuple[str, Correction]]]] = {}

    def problem(self, place: Place, cause: str) -> None:
        self.problems.append(printable(f"{place}: {cause}"))
        if len(self.problems) >= limits.MAX_PROBLEMS:
            raise Refused("\n".join([*self.problems, f"Stopped after {limits.MAX_PROBLEMS} problems."]))

    def refuse_if_any(self) -> None:
        if self.problems:
            raise Refused("\n".join(self.problems))

    def assume(self, kind: str, sentence: str, name: str = "") -> None:
        self._assumed.setdefault((kind, sentence), []).append(name)

    def notice(
        self, kind: str, topic: str, sentence: str, name: str = "", workloads: Sequence[str] = (), title: str = ""
    ) -> None:
        self._noticed.setdefault((kind, sentence, title, topic), []).append(name)
        self._workloads.setdefault((kind, sentence, title, topic), []).extend(workloads)

    def leave_out(self, topic: str, sentence: str, name: str, local_queue: str) -> None:
        """A job that Kueue would queue there, and that the replay cannot."""
        self.notice("not-modelled", topic, sentence, name, title="A job is left out of the replay")
        self._left_out.setdefault(topic, set()).add(local_queue)

    def correct(self, sentence: str, name: str, correction: Correction) -> None:
        """Offers a correction with the notice of that sentence. Its summary has `{}` where the names go."""
        self._corrections.setdefault(sentence, {}).setdefault(correction.summary, []).append((name, correction))

    def withdraw(self, topics: Collection[str]) -> None:
        self._noticed = {key: names for key, names in self._noticed.items() if key[-1] not in topics}

    def assumptions(self) -> tuple[Assumption, ...]:
        return tuple(Assumption(kind, _filled(sentence, names)) for (kind, sentence), names in self._assumed.items())

    def notices(self) -> tuple[Notice, ...]:
        return tuple(
            Notice(
                kind=kind,
                summary=_filled(sentence, names),
                workloads=tuple(sorted(self._workloads[kind, sentence, title, topic])),
                local_queues=tuple(sorted(self._left_out.get(topic, ()))) if kind == "not-modelled" else (),
                title=title,
                topic=topic,
                corrections=tuple(map(_joined, self._corrections.get(sentence, {}).values())),
            )
            for (kind, sentence, title, topic), names in sorted(self._noticed.items())
        )


def _joined(named: list[tuple[str, Correction]]) -> Correction:
    parts = [correction for _, correction in named]
    return Correction(
        summary=_filled(parts[0].summary, [name for name, _ in named]),
        objects=tuple({(item.kind, item.key): item for part in parts for item in part.objects}.values()),
        submit_at={key: at for part in parts for key, at in part.submit_at.items()},
        removed=tuple(key for part in parts for key in part.removed),
    )


def _filled(sentence: str, names: list[str]) -> str:
    return printable(sentence.replace("{}", some_names(names), 1) if any(names) else sentence)


def too_much(place: Place | str, what: str, limit: int, unit: str = "") -> Refused:
    amount = f"{limit // 1024**2:,} MiB" if unit == "bytes" else f"{limit:,} {unit}".rstrip()
    return Refused(printable(f"{place}: {what} is over the limit of {amount}."))
