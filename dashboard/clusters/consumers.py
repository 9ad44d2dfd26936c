"""The socket that tells of each change in a recorded cluster's state."""

import msgspec

from dashboard.api.clusters import ClusterState, state
from dashboard.api.consumers import SubjectConsumer
from dashboard.api.watch import Snapshot
from replay.models import RecordedCluster


class ClusterConsumer(SubjectConsumer):
    model = RecordedCluster
    _told: ClusterState | None = None

    async def catch_up(self, snapshot: Snapshot) -> None:
        assert isinstance(snapshot.subject, RecordedCluster)
        if (current := state(snapshot.subject)) != self._told:
            self._told = current
            await self.send(text_data=msgspec.json.encode(current).decode())
