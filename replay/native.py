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

# By package of `scheduler_core`. A module that has moved fails the build, and cannot silently become slow.
COMPILED = {
    "analysis/indexes": "builder",
    "clock": "agenda cap repeats step",
    "kueue/cache": "heap model pending queues quota",
    "kueue/charging": "charger demand",
    "kueue/controller": "arrivals lifecycle node_failures readiness slices timers updates",
    "kueue": "engine messages settings signature workloads",
    "kueue/preemption": "branches classic fair search victims",
    "kueue/queueing": "heads manager obstacles usage_history",
    "kueue/scheduler": "cycle domains flavors ordering plans slices",
    "kueue/topology": "capacity choice records requests topologies tree",
    "kueue/tracing": "entries readout",
}
# Compiled code also relies on the signatures and constants of the plain modules that it calls.
_BUILT_AGAINST = ("objects", "trace", "text", "kueue", "clock", "analysis/indexes")


def compiled_sources() -> list[Path]:
    """Relative to `SOURCES`."""
    return [
        Path("scheduler_core", package, f"{name}.py") for package, names in COMPILED.items() for name in names.split()
    ]


def build_folder() -> Path:
    """Where the build of today's sources is, or would be."""
    core = SOURCES / "scheduler_core"
    paths = [*core.glob("*.py"), Path(__file__)]
    paths += [path for package in _BUILT_AGAINST for path in (core / package).rglob("*.py")]
    digest = zlib.crc32(EXTENSION_SUFFIXES[0].encode())
    for path in sorted(paths):
        digest = zlib.crc32(path.read_bytes(), digest)
    return BUILDS / f"{digest:08x}"


class _BuildFinder:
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
        sys.meta_path.insert(0, _BuildFinder(folder, modules | {f"{GROUP}__mypyc"}))
