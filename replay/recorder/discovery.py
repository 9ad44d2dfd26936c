"""Keeps a watcher on each kind that the cluster serves, and keeps up with how Kueue is set up."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from typing import Any

import msgspec

from replay.live.client import ApiError, ApiServer, Endpoint
from replay.live.kinds import EVENTS, served
from replay.live.snapshot import ESSENTIAL, ClusterSnapshot
from replay.problems import API, STARTING
from replay.recorder.journal import Journal
from replay.recorder.watcher import FIRST_PAUSE, KindWatcher
from scheduler_core.cluster import LeftOut
from scheduler_core.intake import Refused
from scheduler_core.intake.kinds.manager import manager_container
from scheduler_core.intake.writing import capture_document
from scheduler_core.objects.scenario import Scenario
from scheduler_core.text.progress import silent
from scheduler_core.text.wording import printable

Raw = dict[str, Any]

DISCOVERY_SECONDS, DISCOVERY_SECONDS_WITHOUT_KUEUE = 30.0, 4.0
SETUP_SECONDS = 600
GONE_SECONDS = 60  # An API server that has just started may not list its CRDs yet.

_NAMESPACES = Endpoint("Namespace", "v1", "namespaces", False)
_SETUP = ("Configuration", "Installation", "Manager")
# A capture makes a Workload of a TrainJob and its runtime, if Kueue has made none. A single change cannot.
_NOT_WATCHED = ("TrainJob", "TrainingRuntime", "ClusterTrainingRuntime")
_PROBLEMS = {0: "unreachable", HTTPStatus.UNAUTHORIZED: "unauthorized", HTTPStatus.FORBIDDEN: "forbidden"}

log = logging.getLogger(__name__)


def identity_of(server: ApiServer) -> str | None:
    """The UID of kube-system, if we may read it. Raises ApiError."""
    try:
        return str(server.get(_NAMESPACES, "kube-system")["metadata"]["uid"])
    except ApiError as error:
        if error.status in (HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND):
            return None
        raise


class Discovery:
    def __init__(
        self, server: ApiServer, reconnect: Callable[[], ApiServer], journal: Journal, kueue_namespace: str | None
    ) -> None:
        """`reconnect` reads the credentials again."""
        self.server, self.journal = server, journal
        self.causes: dict[str, str] = {}  # By problem, in the server's words. They name the user, so are not stored.
        self.ending: Exception | None = None
        self._reconnect, self._kueue_namespace = reconnect, kueue_namespace
        self._watchers: dict[str, KindWatcher] = {}
        self._unserved_since: dict[str, float] = {}
        self._discovered_at = journal.until or journal.cluster.since
        self._wake = threading.Event()
        self._setup_due = 0.0
        self._setup_left_out: list[LeftOut] = []
        journal.problems[API] = STARTING

    def heard(self) -> float | None:
        """The time up to which all Workloads are known, unless a watch is starting. The caller holds the lock."""
        now, problems = self.server.now(), self.journal.problems
        for watcher in self._watchers.values():
            watcher.note_time(now)
        if "Workload" in self._watchers and "Workload" not in problems and problems.get(API) == "unreachable":
            del problems[API]
            self._wake.set()
        if STARTING in problems.values() or problems.get("Workload") not in (None, "no-kueue"):
            return None
        self._note_left_out()
        if "Workload" in self._watchers:
            return self.journal.cursors["Workload"].heard
        return None if API in problems or "Workload" in self.journal.cursors else now

    def notice(self, given: Raw) -> None:
        """Kueue's setup is read again when a part of it changes."""
        kind, name = given["kind"], given["metadata"]["name"]
        if kind == "ConfigMap":
            installation = self.journal.get("Installation", "")
            is_part = "kueue" in name or bool(installation and f'"{name}"'.encode() in bytes(installation.body))
        else:
            is_part = kind == "Kueue" or (kind in ("Deployment", "Pod") and manager_container(given) is not None)
        if is_part:
            self._setup_due = 0
            self._wake.set()

    def complain(self, error: ApiError) -> str:
        """Returns the problem."""
        problem = _PROBLEMS.get(error.status, "failed")
        self.causes[problem] = str(error)
        if error.status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.NOT_FOUND) and API not in self.journal.problems:
            self._wake.set()
        return problem

    def run(self) -> None:
        pause = FIRST_PAUSE
        while self.ending is None:
            self._wake.clear()
            try:
                self._discover()
                is_whole = self._watchers.keys() >= set(ESSENTIAL) and not self._unserved_since
                pause = DISCOVERY_SECONDS if is_whole else DISCOVERY_SECONDS_WITHOUT_KUEUE
            except ApiError as error:
                is_news = self.journal.problems.get(API) in (None, STARTING)
                with self.journal.lock:
                    self.journal.problems[API] = self.complain(error)
                pause = FIRST_PAUSE if is_news else min(pause * 2, DISCOVERY_SECONDS)
                if error.status == HTTPStatus.UNAUTHORIZED or pause == DISCOVERY_SECONDS:
                    with suppress(Refused):
                        self.server = self._reconnect()
                elif not self._watchers:
                    pause = min(pause, DISCOVERY_SECONDS_WITHOUT_KUEUE)
            except Exception as error:
                self.ending = error
            time.sleep(min(pause, 2))
            self._wake.wait(pause - 2)

    def _discover(self) -> None:
        cluster = self.journal.cluster
        if cluster.identity != cluster.address and identity_of(self.server) not in (None, cluster.identity):
            raise Refused(printable(f"Another cluster than {cluster.name} now answers at {self.server.host}."))
        now = self.server.now()
        kinds = {kind: found for kind, found in served(self.server) if kind not in _NOT_WATCHED} | {"Event": [EVENTS]}
        with self.journal.lock:
            self._drop_unserved(set(kinds), now)
            if "Workload" not in kinds and "Workload" not in self._watchers:
                self.journal.problems["Workload"] = "no-kueue"
            for kind, found in kinds.items():
                self._keep_watching(kind, found)
        if time.monotonic() >= self._setup_due:
            self._read_setup()
        self._discovered_at = now
        with self.journal.lock:
            self.journal.problems.pop(API, None)

    def _keep_watching(self, kind: str, found: list[Endpoint] | ApiError) -> None:
        watcher = self._watchers.get(kind)
        if isinstance(found, ApiError):
            if watcher is None:
                self.journal.problems[kind] = self.complain(found)
            return
        if watcher is None:
            watcher = self._watchers[kind] = KindWatcher(self, kind, found, self._discovered_at)
            threading.Thread(target=watcher.run, daemon=True).start()
        elif set(found) != set(watcher.endpoints):
            watcher.endpoints = found
        else:
            return
        if kind == "Workload":  # The setup tells which of its versions are served.
            self._setup_due = 0

    def _drop_unserved(self, kinds: set[str], now: float) -> None:
        journal = self.journal
        unserved = (journal.cursors.keys() | journal.problems.keys()) - kinds - {API}
        self._unserved_since = {kind: self._unserved_since.get(kind, now) for kind in unserved}
        for kind in [kind for kind, since in self._unserved_since.items() if now > since + GONE_SECONDS]:
            if watcher := self._watchers.pop(kind, None):
                watcher.stopped.set()
            for key in list(journal.objects.get(kind, ())):
                journal.put(self._unserved_since[kind], kind, key, "", None)
            journal.cursors.pop(kind, None)
            journal.problems.pop(kind, None)

    def _read_setup(self) -> None:
        self._setup_due = time.monotonic() + SETUP_SECONDS
        try:
            snapshot = ClusterSnapshot(self.server, [self.server.namespace], self._kueue_namespace, silent)
            found = {"Manager" if each["kind"] == "Deployment" else each["kind"]: each for each in snapshot.setup()}
        except ApiError:
            self._setup_due = 0
            raise
        except Refused:
            log.warning("Kueue's Configuration cannot be read, so it is not recorded. `cyclescope capture` says why.")
            found, snapshot.left_out = {}, {"Configuration": LeftOut(kind="Configuration", reason="failed")}
        workloads = self._watchers.get("Workload")
        if workloads and not any(each.api_version.endswith("v1beta2") for each in workloads.endpoints):
            empty = {"apiVersion": Scenario.API_VERSION, "kind": "Installation", "spec": {}}
            found.setdefault("Installation", empty)["spec"]["apiVersion"] = "kueue.x-k8s.io/v1beta1"
        with self.journal.lock:
            # While the API server or the manager restarts, not finding the setup does not mean that it has gone.
            if "Configuration" in snapshot.left_out and self.journal.get("Configuration", ""):
                self._setup_due = min(self._setup_due, time.monotonic() + DISCOVERY_SECONDS)
                return
            self._setup_left_out = list(snapshot.left_out.values())
            for kind in _SETUP:
                self._put_setup(kind, found.get(kind))

    def _note_left_out(self) -> None:
        """The kinds that were never listed, as a capture would tell of them."""
        problems, cursors = self.journal.problems, self.journal.cursors
        if API not in problems:
            left_out = self._setup_left_out + [
                LeftOut(kind=kind, reason="forbidden" if problem == "forbidden" else "failed")
                for kind, problem in sorted(problems.items())
                if problem in ("forbidden", "failed") and not (kind in cursors and cursors[kind].was_listed)
            ]
            self._put_setup("Capture", capture_document(left_out) if left_out else None)

    def _put_setup(self, kind: str, document: Raw | None) -> None:
        at = self.journal.cluster.since if self.journal.until is None else self.server.now()
        self.journal.put(at, kind, "", "", msgspec.json.encode(document) if document else None)
