"""What a workload is charged, as Kueue works it out."""

from scheduler_core.kueue.charging.charger import Charge, Charger, PodSetCharge
from scheduler_core.kueue.charging.requests import pod_amounts

__all__ = ["Charge", "Charger", "PodSetCharge", "pod_amounts"]
