"""Replay Kubernetes batch scheduling from Python, with no server.

    import cyclescope

    result = cyclescope.replay("dump.yaml")
    result.report                  # As `cyclescope replay --json` prints it.
    print(result.explain("train"))

Each function runs the same code as the command of its name, and raises `Refused` for input that
it cannot use. A result prints as in the terminal, and shows as Markdown in a notebook.
"""

from replay import __version__  # First: importing `replay` switches to the compiled engine.
from replay.local.check import CheckResult, check
from replay.local.diff import DiffResult, diff
from replay.local.explain import ExplainResult, explain
from replay.local.plan import PlanResult, plan
from replay.local.replay import ReplayResult, replay
from replay.local.result import Result
from replay.local.upgrade import UpgradeResult, upgrade
from replay.local.usage import UsageResult, usage
from scheduler_core.intake import Refused

__all__ = [
    "CheckResult",
    "DiffResult",
    "ExplainResult",
    "PlanResult",
    "Refused",
    "ReplayResult",
    "Result",
    "UpgradeResult",
    "UsageResult",
    "__version__",
    "check",
    "diff",
    "explain",
    "plan",
    "replay",
    "upgrade",
    "usage",
]
