"""Why a workload waits, was preempted, or got its flavor.

Nothing here decides anything. The scheduler's own code decides a cycle again with a recorder
(`case`), and the other modules put what it noted into words. `answers` is the way in.
"""

from scheduler_core.analysis.explain.answers import explain
from scheduler_core.analysis.explain.explanation import Explanation

__all__ = ["Explanation", "explain"]
