"""Findings: what is wrong in a replay, worst first.

A finder is a function from a `Replayed` to its findings. To add a kind, write one in a
module of its own, and list it in `detectors.FINDERS` and `ranking.KINDS`.
"""

from scheduler_core.analysis.findings.detectors import detect
from scheduler_core.analysis.findings.probes import probe
from scheduler_core.analysis.findings.ranking import ranked, same_problem

__all__ = ["detect", "probe", "ranked", "same_problem"]
