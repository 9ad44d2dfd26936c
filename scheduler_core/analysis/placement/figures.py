"""The node layer's rows in the comparison of two replays."""

from collections import Counter

from scheduler_core.analysis.placement.binds import missed_deadline
from scheduler_core.analysis.placement.history import PodHistory
from scheduler_core.analysis.placement.words import why_chosen
from scheduler_core.objects.argo import ArgoResource
from scheduler_core.text.wording import exact_duration, listed


class Figures(PodHistory):
    def figures(self) -> dict[str, str]:
        lives, failures = list(self.latest()), self.failures()
        bound = [life.bound.at for life in lives if life.bound]
        found = {
            "Pods placed": f"{len(bound):,} of {len(lives):,}",
            "Last pod placed": f"at {exact_duration(max(bound))}" if bound else "never",
            "Nodes used": f"{len({life.node for life in lives if life.bound}):,}",
            "Attempts": f"{failures.total():,}",
        }
        if any(placement.worker is not None for _, placement in self.attempts()):
            found["Bind conflicts"] = f"{failures['conflict']:,}"
        if self.cluster.scenario.deadline_seconds is not None:
            late = sum(len(finding.workloads) for finding in missed_deadline(self))
            found["Bound by the deadline"] = f"{len(lives) - late:,} of {len(lives):,}"
        if self.groups:
            added: Counter[str] = Counter()
            for _, scan in self.scans:
                added.update({scan.chosen: scan.added} if scan.chosen else {})
            found["Nodes added"] = listed(f"{count:,} in {group}" for group, count in added.most_common()) or "none"
            found["First scale-up's options"] = next(
                (listed((o.group for o in scan.options if not o.skipped), 5) for _, scan in self.scans if scan.chosen),
                "none",
            )
            found["First scale-up's choice"] = next(
                (f"{scan.chosen}, because {why_chosen(scan)}" for _, scan in self.scans if scan.chosen), "none"
            )
        if self.cluster.all(ArgoResource):
            ends = [moment.at for moment, _ in self.workflows_ended.values()]
            found["Last workflow finishes"] = f"at {exact_duration(max(ends))}" if ends else "never"
        return found
