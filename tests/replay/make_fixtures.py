"""Save what this release stores, for later ones to open: python -m tests.service.make_fixtures

Run it once for each release. The fixtures of a release that is out must never be made again.
"""

import gzip
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from replay import __version__
from tests.kit.runs import FIXTURES, stuck
from tests.kit.servers import Up

# One for each kind of frame: Kueue's cycles, pods on nodes, and recorded cycles.
EXAMPLES = ("fair-sharing-loop", "argo-preferred-affinity", "recorded-loop")


def main():
    folder = FIXTURES / __version__
    folder.mkdir(parents=True)
    with tempfile.TemporaryDirectory() as data:
        with Up(data) as server:
            replays = {name: server.http.post(f"/examples/{name}").headers["Location"][3:] for name in EXAMPLES}
            replays["folded"] = server.upload(stuck(cycles=50))
            for name, replay_id in replays.items():
                server.wait(replay_id)
                server.http.patch(f"/api/replays/{replay_id}", json={"name": name}).raise_for_status()
                exported = server.http.get(f"/api/replays/{replay_id}/export").raise_for_status()
                (folder / f"{name}.cyclescope").write_bytes(exported.content)
        compact = Path(data, "compact")
        with closing(sqlite3.connect(Path(data, "cyclescope.sqlite3"))) as database:
            database.execute("VACUUM INTO ?", [str(compact)])
        (folder / "cyclescope.sqlite3.gz").write_bytes(gzip.compress(compact.read_bytes(), mtime=0))


if __name__ == "__main__":
    main()
