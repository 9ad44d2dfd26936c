"""The releases of Kueue that we know, and which of them a version stands for."""

import re
from functools import lru_cache
from typing import Final, NamedTuple


class Release(NamedTuple):
    """Kueue v0.MINOR.PATCH. Later releases compare as greater."""

    minor: int
    patch: int

    @property
    def name(self) -> str:
        return f"v0.{self.minor}.{self.patch}{'-devel' if self == MAIN else ''}"


class UnreadableVersion(ValueError):
    pass


_LAST_PATCHES: Final = {13: 10, 14: 8, 15: 8, 16: 9, 17: 8, 18: 6, 19: 2}
MAIN: Final = Release(20, 0)  # The main branch at commit ff69552e.
# For input that shows no release. Stored replays that name none ran as this one, so pin them before changing it.
ASSUMED: Final = Release(19, 2)
FIRST_WITH_V1BETA2: Final = Release(15, 0)
RELEASES: Final = (
    *[Release(minor, patch) for minor, last in _LAST_PATCHES.items() for patch in range(last + 1)],
    MAIN,
)
LATEST_PATCHES: Final = (*[Release(minor, last) for minor, last in _LAST_PATCHES.items()], MAIN)
NEWEST: Final = RELEASES[-2]  # The newest tag.

# Images built from a branch are tagged with a date, and then what `git describe` says.
_VERSION: Final = re.compile(
    r"(?:v?[0-9]{8}-)?v?([0-9]{1,4})\.([0-9]{1,4})(?:\.(?:x|([0-9]{1,4})))?([-+][0-9a-z][0-9a-z.+-]{0,63})?"
)
# Any other suffix, as in v0.17.8-acme.1, marks a vendor's build of that release. It may name a company, and is dropped.
_UNRELEASED: Final = re.compile(r"(?:-devel|-(?:rc|alpha|beta)\.?[0-9]+)?(?:-[0-9]+-g[0-9a-f]{4,40})?(?:-dirty)?")


class Version(NamedTuple):
    """A version as somebody named it."""

    name: str  # In Kueue's own spelling.
    release: Release  # Itself, or the nearest one that we know.

    @property
    def is_known(self) -> bool:
        return self.name == self.release.name


@lru_cache(maxsize=256)
def parse_version(text: str) -> Version:
    """Reads `v0.17.8`, `0.17.8`, `main`, and `v0.17` for that line's last patch. Raises UnreadableVersion."""
    spelling = text.strip().lower()
    if spelling == "main":
        return Version(MAIN.name, MAIN)
    match = _VERSION.fullmatch(spelling)
    if match is None:
        raise UnreadableVersion(f"{text[:80]!r} is not a version of Kueue. The known releases are {known_releases()}.")
    major, minor, unreleased = int(match[1]), int(match[2]), _UNRELEASED.match(match[4] or "")
    suffix = unreleased[0] if unreleased else ""
    if match[3] is None and major == 0 and not suffix:
        for release in LATEST_PATCHES:
            if release.minor == minor:
                return Version(release.name, release)
    patch = int(match[3] or 0)
    earlier = [release for release in RELEASES if (0, *release) <= (major, minor, patch)]
    return Version(f"v{major}.{minor}.{patch}{suffix}", earlier[-1] if earlier else RELEASES[0])


def known_releases() -> str:
    lines = [f"v0.{minor}.0 to v0.{minor}.{last}" for minor, last in _LAST_PATCHES.items()]
    return f"{', '.join(lines)}, and main ({MAIN.name})"
