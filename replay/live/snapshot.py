"""All that a user may read of a cluster at one moment, stripped as it arrives, and a record of the rest."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from http import HTTPStatus
from itertools import islice
from typing import IO, Any

import msgspec

from replay.live.client import CONFIG_MAPS, ApiError, ApiServer, Endpoint, Page
from replay.live.kinds import EVENTS, SELECTORS, served
from replay.live.manager import USUAL_NAMESPACES, find_manager, mounted_configuration
from scheduler_core.cluster import LeftOut
from scheduler_core.intake import Refused
from scheduler_core.intake.capturing import captured
from scheduler_core.intake.kinds.manager import manager_container
from scheduler_core.intake.kinds.node_layer import claims
from scheduler_core.intake.logs.controller import useful_lines
from scheduler_core.intake.logs.events import stripped_event

Raw = dict[str, Any]

_MOST_NAMESPACES = 200  # Of those that are asked for one by one.
ESSENTIAL = ("ClusterQueue", "LocalQueue", "Workload")


class ClusterSnapshot:
    def __init__(
        self,
        server: ApiServer,
        namespaces: Sequence[str],
        kueue_namespace: str | None,
        progress: Callable[[str], object],
    ) -> None:
        """`namespaces` are read where a kind may not be listed across the cluster. Raises ApiError."""
        self._server = server
        self._progress = progress
        self._kinds = dict(served(server))
        self._kueue_namespace = kueue_namespace
        self._namespaces = list(dict.fromkeys(namespaces)) or self._own_namespaces()
        self._with_queues: set[str] = set()  # The namespaces that have a LocalQueue.
        self._manager = find_manager(server, kueue_namespace)
        self.left_out: dict[str, LeftOut] = {}
        self.causes: dict[str, str] = {}  # By kind, in the server's words. They name the user, so they are not stored.

    def documents(self) -> list[Raw]:
        """Raises Refused and ApiError."""
        while True:
            try:
                return captured(self._lists())
            except Refused as refusal:
                # Someone's broken Workflow must not cost an on-call engineer the queues.
                broken = {line.replace(",", ":").partition(":")[0]: line for line in str(refusal).splitlines()}
                kinds = broken.keys() & self._kinds.keys()
                if not kinds or kinds.intersection(ESSENTIAL):
                    raise
                for kind in kinds:
                    del self._kinds[kind]
                    self._leave_out(kind, ApiError(0, broken[kind]))

    def setup(self) -> list[Raw]:
        """Only how Kueue is configured and installed. Raises Refused and ApiError."""
        operator = self._kinds.get("Kueue")
        pages = self._pages("Kueue", operator) if isinstance(operator, list) else ()
        return captured([*self._of_manager(), *(("Kueue", page.body) for page in pages)])

    def events(self) -> list[Raw]:
        found = (stripped_event(each) for page in self._pages("Event", [EVENTS]) for each in page.items())
        return [each for each in found if each]

    def logs(self, seconds: int | None) -> Iterator[tuple[str, IO[bytes]]]:
        """Of every replica, and from before its last restart, cut down to what is read."""
        if not (self._manager and self._manager.pods):
            self._leave_out("Log", ApiError(0, "no pod of Kueue's manager was found (see --kueue-namespace)"))
            return
        for pod in self._manager.pods:
            name, container = pod["metadata"]["name"], (manager_container(pod) or {})["name"]
            for previous in (True, False):
                self._progress(f"Reading the log of {name}")
                with tempfile.TemporaryFile() as log:
                    try:
                        with self._server.log(self._manager.namespace, name, container, previous, seconds) as stream:
                            log.writelines(useful_lines(stream))
                    except ApiError as error:
                        if not previous:  # Most pods have never restarted.
                            self._leave_out("Log", error)
                    if log.tell():
                        yield f"{name}{'-previous' * previous}.log", log

    def _own_namespaces(self) -> list[str]:
        """The context's, unless the user may read no Workloads there, but may in others."""
        own, workloads, namespaces = self._server.namespace, self._kinds.get("Workload"), self._kinds.get("Namespace")
        if not isinstance(workloads, list) or not isinstance(namespaces, list) or self._may_list(workloads[0], own):
            return [own]
        with suppress(ApiError):
            names = (each["metadata"]["name"] for each in islice(self._server.items(namespaces[0]), _MOST_NAMESPACES))
            return [name for name in names if self._may_list(workloads[0], name)] or [own]
        return [own]

    def _may_list(self, endpoint: Endpoint, namespace: str) -> bool:
        try:
            next(self._server.pages(endpoint, namespace, fieldSelector="metadata.name=-"))
        except ApiError as error:
            return not error.is_forbidden
        return True

    def _of_manager(self) -> Iterator[tuple[str, bytes]]:
        if self._manager:
            yield "The manager", msgspec.json.encode(self._manager.deployment)
        if "ConfigMap" in self._kinds:
            yield "ConfigMap", msgspec.json.encode(self._configuration())

    def _lists(self) -> Iterator[tuple[str, bytes]]:
        """Each kind with JSON that holds objects of it."""
        yield from self._of_manager()
        for kind, endpoints in self._kinds.items():
            self._progress(f"Reading each {kind}")
            if isinstance(endpoints, ApiError):
                self._leave_out(kind, endpoints)
                continue
            for page in self._pages(kind, endpoints):
                yield kind, self._wanted(page)
        yield "Namespace", msgspec.json.encode(list(self._namespaces_by_name()))

    def _wanted(self, page: Page) -> bytes:
        """Without the configurations and managers that are not in force."""
        match page.endpoint.kind:
            case "ConfigMap":
                return msgspec.json.encode(list(filter(claims, page.items())))
            case "Deployment":
                return msgspec.json.encode([each for each in page.items() if not manager_container(each)])
            case "LocalQueue":
                self._with_queues.update(each["metadata"]["namespace"] for each in page.items())
        return page.body

    def _configuration(self) -> list[Raw]:
        if self._manager:
            try:
                return list(mounted_configuration(self._server, self._manager))
            except ApiError as error:
                self._leave_out("Configuration", error)
                return []
        failure = ApiError(0, "Kueue's manager was not found (see --kueue-namespace)")
        for namespace in [self._kueue_namespace] if self._kueue_namespace else USUAL_NAMESPACES:
            try:
                found = self._server.items(CONFIG_MAPS, namespace)
                if named := [each for each in found if "kueue-manager-config" in each["metadata"]["name"]]:
                    self._leave_out("Manager", failure)
                    return named
            except ApiError as error:
                failure = error
        self._leave_out("Configuration", failure)
        return []

    def _namespaces_by_name(self) -> Iterator[Raw]:
        """Many who may not list Namespaces may get their own."""
        endpoints = self._kinds.get("Namespace")
        if "Namespace" in self.left_out and isinstance(endpoints, list):
            for name in sorted(self._with_queues)[:_MOST_NAMESPACES]:
                with suppress(ApiError):
                    yield self._server.get(endpoints[0], name)

    def _pages(self, kind: str, endpoints: list[Endpoint]) -> Iterator[Page]:
        try:
            yield from self._pages_in("", endpoints)
        except ApiError as error:
            if error.status == HTTPStatus.UNAUTHORIZED or (not error.status and kind in ESSENTIAL):
                raise
            read = []
            for namespace in self._namespaces if error.is_forbidden and endpoints[0].is_namespaced else ():
                with suppress(ApiError):
                    yield from self._pages_in(namespace, endpoints)
                    read.append(namespace)
            self._leave_out(kind, error, read)

    def _pages_in(self, namespace: str, endpoints: list[Endpoint]) -> Iterator[Page]:
        """While Kueue's manager is down, so is its conversion webhook, and only the stored version can be listed."""
        endpoint, *others = endpoints
        selectors = SELECTORS.get(endpoint.kind, {})
        try:
            yield from self._server.pages(endpoint, namespace, **selectors)
        except ApiError as error:
            # Of an object that comes twice, intake keeps the newer copy.
            if error.is_expired:
                yield from self._server.pages(endpoint, namespace, **selectors)
            elif others and not error.is_forbidden:
                yield from self._pages_in(namespace, others)
            else:
                raise

    def _leave_out(self, kind: str, error: ApiError, read_in: Sequence[str] = ()) -> None:
        reason = "forbidden" if error.is_forbidden else "failed"
        self.left_out[kind] = LeftOut(kind=kind, reason=reason, read_in=tuple(read_in))
        self.causes[kind] = str(error)
