"""`cyclescope compile`: build the engine with mypyc. See `replay.native`."""

import argparse
import importlib.util
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

from replay import native

_SETUP = """
import sys
from mypyc.build import mypycify
from setuptools import setup

# No configuration file: the project's own names a plugin that only developers install.
flags = ["--config-file=", "--follow-imports=silent", "--ignore-missing-imports"]
modules = mypycify([*flags, *sys.argv[2:]], opt_level="2", debug_level="0", group_name=sys.argv[1])
for module in modules:
    module.extra_compile_args.append("-fno-semantic-interposition")  # Or no call within the engine is inlined.
command = ["build_ext", "--build-lib", "built", "--parallel", "2"]
setup(name="engine", packages=[], ext_modules=modules, script_args=command)
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = f"Without a build, or with {native.SWITCH}=1, the engine runs as plain Python and decides the same."


def run(args: argparse.Namespace) -> int:
    target = native.build_folder()
    if target.is_dir():
        return 0
    problem = _missing_tool() or _build(target)
    if problem:
        print(f"The engine was not compiled, and runs as plain Python: {problem}", file=sys.stderr)
    return 1 if problem else 0


def _missing_tool() -> str:
    compiler = (os.environ.get("CC") or sysconfig.get_config_var("CC") or "cc").split()[0]
    if shutil.which(compiler) is None:
        return f"there is no C compiler ({compiler})."
    if not all(importlib.util.find_spec(name) for name in ("mypyc", "setuptools")):
        return "it needs mypy and setuptools (pip install mypy setuptools)."
    return ""


def _build(target: Path) -> str:
    print("Compiling the engine. This is done once, and takes about a minute.", file=sys.stderr)
    try:
        native.BUILDS.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=native.BUILDS.parent) as scratch:
            shutil.copytree(
                native.SOURCES / "scheduler_core",
                Path(scratch, "scheduler_core"),
                ignore=shutil.ignore_patterns("__pycache__"),
            )
            command = [sys.executable, "-c", _SETUP, native.GROUP, *map(str, native.compiled_sources())]
            result = subprocess.run(command, cwd=scratch, capture_output=True, text=True, check=False)
            if result.returncode:
                return "mypyc failed.\n" + (result.stdout + result.stderr)[-2000:]
            for outdated in native.BUILDS.iterdir():
                shutil.rmtree(outdated)
            Path(scratch, "built").rename(target)  # Whole or not at all.
    except OSError as error:
        return str(error)
    return ""
