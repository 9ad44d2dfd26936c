"""What the node layer's trace means: findings, explanations, fixes and the page's tracks."""

from scheduler_core.analysis.placement.findings import PodFindings

__all__ = ["PodFindings"]
