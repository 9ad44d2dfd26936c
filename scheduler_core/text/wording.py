"""Small pieces of plain English: counts, lists, amounts and durations."""

from collections.abc import Callable, Iterable

from scheduler_core.trace.frames import WEIGHTLESS, Share

_TIME_UNITS = (("d", 86400), ("h", 3600), ("min", 60))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def counts_in_words(counts: dict[str, int]) -> str:
    """`94 running, 188 waiting.`"""
    return ", ".join(f"{count:,} {label}" for label, count in counts.items()) + "."


def capitalised(clause: str) -> str:
    return clause[:1].upper() + clause[1:]


def sentence(clause: str) -> str:
    return f"{capitalised(clause)}{'' if clause.endswith(('.', '?')) else '.'}"


def times(number: int) -> str:
    return {1: "once", 2: "twice"}.get(number, f"{number:,} times")


def listed(items: Iterable[str], most: int = 3) -> str:
    """`a`, `a and b`, or `a, b, c and 12 more`."""
    names = list(items)
    if len(names) > most + 1:
        names = [*names[:most], f"{len(names) - most:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def some_names(names: Iterable[str], most: int = 4) -> str:
    return listed(sorted(set(names)), most)


def clipped(text: str, most: int = 80) -> str:
    return text if len(text) <= most else f"{text[:most]}..."


def printable(text: str, keep: str = "") -> str:
    """Users' text with its control characters spelt out, except `keep`, so that it cannot steer a terminal."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() or each in keep else ascii(each)[1:-1] for each in text)


def printable_lines(text: str) -> str:
    return printable(text, keep="\n\t")


def verb(subjects: list[str], one: str, several: str) -> str:
    return one if len(subjects) == 1 else several


def first_few(lines: list[str], most: int = 10) -> list[str]:
    return lines if len(lines) <= most + 1 else [*lines[:most], f"And {len(lines) - most:,} more."]


def is_device(resource: str) -> bool:
    return resource not in ("cpu", "memory", "ephemeral-storage", "pods")


def scarce_first(resource: str) -> tuple[bool, str]:
    """A sort key: devices are what people run short of."""
    return not is_device(resource), resource


def devices_first(resources: Iterable[str]) -> list[str]:
    return sorted(resources, key=scarce_first)


def unit_of(resource: str) -> tuple[str, int]:
    """The unit that people count a resource in, and the amount that makes one."""
    if resource == "cpu":
        return "cores", 1000
    if resource.endswith(("memory", "storage")) or resource.startswith("hugepages-"):
        return "GiB", 2**30
    return "GPUs" if resource.rpartition("/")[2] in ("gpu", "gpus") else resource, 1


def in_words(resource: str, value: int) -> str:
    """An amount in the units that people use: `2 GPUs`, `1.5 cores`, `16 GiB of memory`."""
    name, one = unit_of(resource)
    if name == "GiB":
        power = min(max(abs(value).bit_length() - 1, 0) // 10, 5)
        size, prefix = value / 1024**power, ["bytes", "KiB", "MiB", "GiB", "TiB", "PiB"][power]
        return f"{_number(round(size, 2 if size < 10 else 1))} {prefix} of {resource}"
    if name in ("cores", "GPUs", "pods"):
        return f"{_number(value / one)} {name[:-1] if value == one else name}"
    return f"{value:,} {resource}"


def _number(value: float) -> str:
    return f"{value:,.3f}".rstrip("0").rstrip(".")


def figure(resource: str, value: int) -> str:
    """An amount whose resource has just been named: `2`, or `16 GiB`."""
    text = in_words(resource, value)
    return text.partition(" of ")[0] if value and " of " in text else text.partition(" ")[0]


def unit(resource: str) -> str:
    """`GPUs`, `cores` or `memory`."""
    return resource if (name := unit_of(resource)[0]) == "GiB" else name


def more(resource: str, value: int) -> str:
    """`2 more GPUs`, or `4 GiB more memory`."""
    text = in_words(resource, value)
    return text.replace(" of " if " of " in text else " ", " more ", 1)


def amounts(requests: dict[str, int]) -> str:
    return listed(in_words(name, requests[name]) for name in devices_first(requests) if requests[name]) or "nothing"


def in_flavors(totals: dict[tuple[str, str], int], spell: Callable[[str, int], str] = in_words) -> str:
    """`8 GPUs and 16 cores in flavor h100`, from totals by flavor and resource."""
    by_flavor: dict[str, list[str]] = {}
    for (flavor, resource), size in sorted(totals.items(), key=lambda item: scarce_first(item[0][1])):
        if size:
            by_flavor.setdefault(flavor, []).append(spell(resource, size))
    return ", and ".join(f"{listed(sizes)} in flavor {flavor}" for flavor, sizes in by_flavor.items()) or "no quota"


def exact_duration(seconds: float) -> str:
    """`36 ms`, `14.004 s` or `1 h 3 min 10 s`. The time axis spells it the same way, in `lib/format.js`."""
    rest = round(abs(seconds), 4)
    if 0 < rest < 1:
        return f"{_number(rest * 1000)} ms"
    rest, parts = round(rest, 3), []
    for name, size in _TIME_UNITS:
        whole, rest = divmod(rest, size)
        parts += [f"{whole:,.0f} {name}"] if whole else []
    return " ".join([*parts, f"{_number(rest)} s"] if round(rest, 3) or not parts else parts)


def duration(seconds: float) -> str:
    """Rounded to what a reader takes in: `44.1 s`, `3 min 10 s`, `2 h 5 min` or `3 d 4 h`."""
    step = next(
        step for least, step in ((86400, 3600), (3600, 60), (60, 1), (1, 0.1), (0, 0.001)) if abs(seconds) >= least
    )
    return exact_duration(round(seconds / step) * step)


def share(value: Share) -> str:
    return "infinite" if isinstance(value, str) else f"{value:,.1f}".removesuffix(".0")


def usage_figure(value: float) -> str:
    """A LocalQueue's recent usage, over its weight."""
    return "infinite" if value >= WEIGHTLESS else f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
