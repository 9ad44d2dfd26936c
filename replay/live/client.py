"""One API server, read through the official Kubernetes client.

The library deals with kubeconfigs, credentials, TLS and proxies. Its models are not used: they drop the fields that
they do not know, and intake decodes the JSON faster.
"""

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple
from urllib.parse import quote

import msgspec
import urllib3
import yaml
from kubernetes import client, config
from kubernetes.config.kube_config import KubeConfigLoader, KubeConfigMerger

from replay import __version__
from scheduler_core.intake import Refused
from scheduler_core.intake.documents import dig
from scheduler_core.intake.files.encoding import stream_of
from scheduler_core.intake.schema.decoding import KUEUE_GROUP
from scheduler_core.text.wording import clipped, printable

PAGE_SIZE = 500  # As kubectl has it.
_CONNECT_SECONDS = 10
_READ_SECONDS = 90  # An API server ends a request after 60 s, unless it is a watch.
_BLOCK = 1 << 20
_RETRIES = urllib3.Retry(
    total=3, read=1, backoff_factor=0.2, status_forcelist=(429, 502, 503, 504), raise_on_status=False
)
_KUEUE_VERSIONS = ("v1beta2", "v1beta1", "v1alpha1")  # Those that intake knows, with the newest first.
_CREDENTIAL_ERRORS = (config.ConfigException, OSError, urllib3.exceptions.HTTPError, client.ApiException)
_OWN_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")


class ApiError(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(printable(clipped(message, 400)))
        self.status = status  # 0 if there was no answer.

    @property
    def is_forbidden(self) -> bool:
        return self.status == HTTPStatus.FORBIDDEN

    @property
    def is_expired(self) -> bool:
        """Whether the server has forgotten the resourceVersion, so that the list must start again."""
        return self.status == HTTPStatus.GONE or "Too large resource version" in str(self)


class Endpoint(NamedTuple):
    """Where one version of a kind is served."""

    kind: str
    api_version: str
    plural: str
    is_namespaced: bool

    def path(self, namespace: str = "") -> str:
        within = f"/namespaces/{quote(namespace, safe='')}" if namespace else ""
        return f"{_root(self.api_version)}{within}/{self.plural}"


PODS = Endpoint("Pod", "v1", "pods", True)
CONFIG_MAPS = Endpoint("ConfigMap", "v1", "configmaps", True)
DEPLOYMENTS = Endpoint("Deployment", "apps/v1", "deployments", True)


class Page(NamedTuple):
    endpoint: Endpoint
    body: bytes  # The list as it was sent.
    resource_version: str  # To watch from. All pages of a list have the same.

    def items(self) -> list[dict[str, Any]]:
        """With the kind, which the API leaves out of the items of its own lists."""
        header = {"apiVersion": self.endpoint.api_version, "kind": self.endpoint.kind}
        return [header | item for item in msgspec.json.decode(self.body).get("items") or ()]


class WatchEvent(msgspec.Struct):
    type: str  # ADDED, MODIFIED, DELETED or BOOKMARK.
    object: dict[str, Any]


class _Listed(msgspec.Struct):
    metadata: dict[str, Any] = {}


class ApiServer:
    """Each method raises ApiError."""

    def __init__(self, kubeconfig: Path | None = None, context: str | None = None) -> None:
        """Finds the cluster as kubectl does. Raises Refused."""
        settings = client.Configuration(retries=_RETRIES)
        self.context = ""  # Empty inside a cluster.
        self._renewing = threading.Lock()  # Or each watch would run the exec plugin when a token expires.
        self._skew = 0.0  # How far its clock is ahead of ours.
        self.namespace = "default"  # The context's.
        self._headers = [("Accept", "application/json, */*"), ("User-Agent", f"cyclescope/{__version__}")]
        given = (
            [str(kubeconfig)] if kubeconfig else (os.environ.get("KUBECONFIG") or "~/.kube/config").split(os.pathsep)
        )
        paths = [path for each in given if (path := Path(each).expanduser()).is_file() and path.stat().st_size]
        try:
            if paths:
                self._load(paths, context, settings)
            elif not (kubeconfig or context) and "KUBERNETES_SERVICE_HOST" in os.environ:
                config.load_incluster_config(settings)  # type: ignore[no-untyped-call]
                self.namespace = _OWN_NAMESPACE.read_text().strip()
            else:
                raise Refused(printable(f"There is no kubeconfig at {', '.join(given)}. Name one with --kubeconfig."))
        except _CREDENTIAL_ERRORS as error:
            raise Refused(printable(f"The kubeconfig cannot be used: {error}")) from None
        except (yaml.YAMLError, AttributeError, KeyError, TypeError, ValueError):
            # The library checks little, and a parser's message would quote the file, which holds credentials.
            raise Refused(printable(f"{', '.join(map(str, paths))}: this is not a valid kubeconfig.")) from None
        self.host: str = settings.host
        self._client = client.ApiClient(settings)

    def _load(self, paths: list[Path], context: str | None, settings: client.Configuration) -> None:
        files: Any = KubeConfigMerger(os.pathsep.join(map(str, paths)))  # type: ignore[no-untyped-call]
        # The library would take the last file's current context, where kubectl takes the first file's.
        context = context or next(
            filter(None, (each.get("current-context") for each in files.config_files.values())), ""
        )
        contexts = {each["name"]: each["context"] for each in files.config.value["contexts"]}
        if context not in contexts:
            missing = f"no context {context}" if context else "no current context"
            known = ", ".join(sorted(contexts)) or "none"
            raise Refused(printable(f"The kubeconfig has {missing}. Give --context one of its own: {known}."))
        loader: Any = KubeConfigLoader(  # type: ignore[no-untyped-call]
            files.config, context, config_base_path=None, config_persister=files.save_changes
        )
        loader.load_and_set(settings)
        self.context, chosen = context, contexts[context].value
        self.namespace = chosen.get("namespace") or "default"
        # The library does not impersonate.
        users = {each["name"]: each.value.get("user") for each in files.config.value["users"]}
        if name := dig(users, chosen.get("user"), "as"):
            groups = dig(users, chosen["user"], "as-groups") or ()
            self._headers += [("Impersonate-User", name), *(("Impersonate-Group", each) for each in groups)]

    def groups(self) -> dict[str, list[str]]:
        """The API versions of each group, with the one to prefer first."""
        found = {"": ["v1"]}
        for group in self._json("/apis").get("groups") or ():
            versions = [each["version"] for each in group["versions"]]
            if group["name"] == KUEUE_GROUP:
                versions.sort(key=lambda each: (*_KUEUE_VERSIONS, each).index(each))
            found[group["name"]] = [f"{group['name']}/{each}" for each in versions]
        return found

    def endpoints(self, api_version: str) -> list[Endpoint]:
        return [
            Endpoint(each["kind"], api_version, each["name"], each["namespaced"])
            for each in self._json(_root(api_version)).get("resources") or ()
            if "list" in each["verbs"] and "/" not in each["name"]
        ]

    def get(self, endpoint: Endpoint, name: str, namespace: str = "") -> dict[str, Any]:
        return self._json(f"{endpoint.path(namespace)}/{quote(name, safe='')}")

    def pages(self, endpoint: Endpoint, namespace: str = "", **options: str) -> Iterator[Page]:
        """One consistent list, across all namespaces if none is given. It takes the API's ListOptions."""
        query = {"limit": str(PAGE_SIZE), **options}
        while True:
            with self._open(endpoint.path(namespace), query) as stream:
                body = stream.read()
            listed = _decoded(body, _Listed).metadata
            yield Page(endpoint, body, listed.get("resourceVersion", ""))
            if not listed.get("continue"):
                return
            query = {name: value for name, value in query.items() if not name.startswith("resourceVersion")}
            query["continue"] = listed["continue"]

    def items(self, endpoint: Endpoint, namespace: str = "", **selectors: str) -> Iterator[dict[str, Any]]:
        return (item for page in self.pages(endpoint, namespace, **selectors) for item in page.items())

    def watch(
        self, endpoint: Endpoint, resource_version: str, seconds: int, opened: Callable[[], None], /, **selectors: str
    ) -> Iterator[WatchEvent]:
        """The changes after that version, with bookmarks, until the server ends the watch after `seconds`."""
        query = {"watch": "true", "allowWatchBookmarks": "true", "resourceVersion": resource_version, **selectors}
        with self._open(endpoint.path(), query | {"timeoutSeconds": str(seconds)}, seconds) as stream:
            opened()
            for line in stream:
                event = _decoded(line, WatchEvent)
                if event.type == "ERROR":
                    raise ApiError(event.object.get("code", 0), event.object.get("message", ""))
                yield event

    def may_watch(self, endpoint: Endpoint, resource_version: str) -> None:
        with self._open(endpoint.path(), {"watch": "true", "resourceVersion": resource_version}):
            pass

    def now(self) -> float:
        """On the cluster's clock, by which its objects are dated."""
        return time.time() + self._skew

    def refusal(self, error: ApiError) -> Refused:
        is_refusal = error.status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN)
        what = "did not accept your credentials" if is_refusal else "could not be reached"
        return Refused(printable(f"The cluster at {self.host} {what}: {error}"))

    @contextmanager
    def log(self, namespace: str, pod: str, container: str, previous: bool, seconds: int | None) -> Iterator[BinaryIO]:
        query = {"container": container, "previous": str(previous).lower()}
        query |= {"sinceSeconds": str(seconds)} if seconds else {}
        with self._open(f"{PODS.path(namespace)}/{pod}/log", query) as stream:
            yield stream

    def _json(self, path: str) -> dict[str, Any]:
        with self._open(path, {}) as stream:
            found: dict[str, Any] = _decoded(stream.read(), dict)
        return found

    @contextmanager
    def _open(self, path: str, query: dict[str, str], wait: int = 0) -> Iterator[BinaryIO]:
        try:
            with self._renewing:
                _, url, credentials, _, _ = self._client.param_serialize(
                    "GET", path, query_params=list(query.items()), header_params={}, auth_settings=["BearerToken"]
                )
        except _CREDENTIAL_ERRORS as error:
            raise ApiError(HTTPStatus.UNAUTHORIZED, f"the token could not be renewed: {error}") from None
        headers = urllib3.HTTPHeaderDict(self._headers)
        headers.extend({name: value for name, value in credentials.items() if name not in headers})
        try:
            sent = self.now()
            timeout = (_CONNECT_SECONDS, _READ_SECONDS + wait)
            response = self._client.call_api("GET", url, headers, _request_timeout=timeout).response
            try:
                self._set_clock(sent, response.headers.get("Date", ""))
                if response.status != HTTPStatus.OK:
                    raise ApiError(response.status, _message(response.read(_BLOCK), response.reason))
                yield stream_of(b"", lambda: response.read1(_BLOCK))
            finally:
                response.close()
                response.release_conn()
        except (urllib3.exceptions.HTTPError, client.ApiException) as error:
            cause = getattr(error, "reason", None) or error
            raise ApiError(0, str(cause.__cause__ if getattr(cause, "__cause__", None) else cause)) from None

    def _set_clock(self, sent: float, date: str) -> None:
        """An answer's date tells whole seconds, so our own clock is kept while it is less than one off."""
        with suppress(ValueError):
            second, received = parsedate_to_datetime(date).timestamp(), self.now()
            if not sent - 2 <= second <= received + 1:
                self._skew += second + 0.5 - min(max(second, sent), received)

    def close(self) -> None:
        self._client.close()  # type: ignore[no-untyped-call]


def _root(api_version: str) -> str:
    return f"/apis/{api_version}" if "/" in api_version else f"/api/{api_version}"


def _decoded(body: bytes, shape: Any) -> Any:
    try:
        return msgspec.json.decode(body, type=shape)
    except (msgspec.DecodeError, UnicodeDecodeError):
        raise ApiError(0, "the answer is not that of a Kubernetes API server") from None


def _message(body: bytes, reason: str) -> str:
    try:
        return str(_decoded(body, dict).get("message") or reason)
    except ApiError:
        return reason
