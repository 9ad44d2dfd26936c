"""What the node layer's trace means: findings, explanations, fixes and the page's tracks."""

from scheduler_core.analysis.placement.findings import PodFindings
from scheduler_core.analysis.placement.summary import summary_lines

__all__ = ["PodFindings", "summary_lines"]
