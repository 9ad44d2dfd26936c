"""The optional compiled build of the engine.

mypyc turns the hot modules into C, several times faster, with the same results. The build is
kept outside the source tree, under a digest of the sources that it was made from. So it can never
be stale: after an edit or an upgrade, plain Python runs until `cyclescope compile` is run again.
"""

import os
import sys
import zlib
from collections.abc import Sequence
from importlib.machinery import EXTENSION_SUFFIXES, ModuleSpec
from importlib.util import spec_from_file_location
from pathlib import Path

SOURCES = Path(__file__).resolve().parent.parent
BUILDS = Path(sys.prefix) / "share" / "cyclescope" / "native"
GROUP = "cyclescope_engine"
SWITCH = "CYCLESCOPE_PLAIN_PYTHON"

_PATTERNS = (
    "kueue/*.py",
    "kueue/preemption/*.py",
    "kueue/topology/*.py",
    "kueue/charging/charger.py",
    "agenda.py",
    "clock.py",
    "repeats.py",
)
# mypyc cannot compile msgspec's structs, and the rest is not worth the time to build.
_LEFT_PLAIN = {"__init__.py", "evidence.py", "gates.py", "settings.py", "rerun.py", "edits.py", "failures.py"}


def compiled_sources() -> list[Path]:
    """Relative to `SOURCES`."""
    found = [path for pattern in _PATTERNS for path in (SOURCES / "scheduler_core").glob(pattern)]
    return sorted(path.relative_to(SOURCES) for path in found if path.name not in _LEFT_PLAIN)


def build_folder() -> Path:
    """Where the build of today's sources is, or would be."""
    # Compiled code also relies on the signatures and constants of the plain modules that it calls.
    core = SOURCES / "scheduler_core"
    paths = [*core.glob("*.py"), *core.glob("objects/*.py"), *core.glob("kueue/**/*.py"), Path(__file__)]
    digest = zlib.crc32(EXTENSION_SUFFIXES[0].encode())
    for path in sorted(paths):
        digest = zlib.crc32(path.read_bytes(), digest)
    return BUILDS / f"{digest:08x}"


class _Finder:
    def __init__(self, folder: Path, modules: set[str]) -> None:
        self._folder = folder
        self._modules = modules

    def find_spec(self, name: str, path: Sequence[str] | None = None, target: object = None) -> ModuleSpec | None:
        if name not in self._modules:
            return None
        return spec_from_file_location(name, self._folder / (name.replace(".", "/") + EXTENSION_SUFFIXES[0]))


def activate() -> None:
    """Import the engine from its build from now on, if there is one and none of it is imported yet."""
    if os.environ.get(SWITCH) or not BUILDS.is_dir() or not (folder := build_folder()).is_dir():
        return
    modules = {".".join(path.with_suffix("").parts) for path in compiled_sources()}
    if modules.isdisjoint(sys.modules):
        sys.meta_path.insert(0, _Finder(folder, modules | {f"{GROUP}__mypyc"}))
