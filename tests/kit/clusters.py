"""A real kube-apiserver and etcd on loopback, for the tests marked `cluster`.

No controller runs, so objects stay as a test writes them. A small stand-in for the kubelet serves pods' logs.
"""

import shutil
import ssl
import subprocess
import threading
from contextlib import ExitStack, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import httpx
import yaml

from tests.kit.servers import until
from tests.kit.stacks import free_port, missing

# Each user's token is its name. Only admin has any rights to begin with.
USERS = ("admin", "reader", "tenant", "viewer", "nobody")
KUEUE_KINDS = "ResourceFlavor Topology AdmissionCheck WorkloadPriorityClass Cohort ClusterQueue LocalQueue Workload"
_SET_BY_THE_SERVER = ("uid", "resourceVersion", "creationTimestamp", "generation", "managedFields", "finalizers")


def plural(kind):
    name = kind.lower()
    return f"{name[:-1]}ies" if name.endswith("y") else f"{name}es" if name.endswith("s") else f"{name}s"


def crd(group, kind, versions, namespaced):
    """It takes any fields, its status among them. The first version is the stored one."""
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural(kind)}.{group}", "annotations": {"api-approved.kubernetes.io": "unapproved"}},
        "spec": {
            "group": group,
            "names": {"kind": kind, "plural": plural(kind)},
            "scope": "Namespaced" if namespaced else "Cluster",
            "versions": [
                {"name": each, "served": True, "storage": each == versions[0], "schema": schema} for each in versions
            ],
        },
    }


def kueue_crds(*versions):
    return [crd("kueue.x-k8s.io", kind, versions, kind in ("LocalQueue", "Workload")) for kind in KUEUE_KINDS.split()]


class KubeCluster:
    def __init__(self, folder):
        for program in ("etcd", "kube-apiserver"):
            if not shutil.which(program):
                missing(f"{program} is not on the PATH. conda-forge has it in etcd and kubernetes-server.")
        self.folder, self._exits = Path(folder), ExitStack()
        self._port, self._etcd = free_port(), f"http://127.0.0.1:{free_port()}"
        self.url, self.certificate = f"https://127.0.0.1:{self._port}", self.folder / "server.crt"
        self.logs = {}  # By pod name, and whether it is the previous one.
        self.log_queries = []

    def __enter__(self):
        with ExitStack() as self._exits:
            self._make_keys()
            peer = f"http://127.0.0.1:{free_port()}"
            self._run(
                "etcd",
                *(f"--{each}-client-urls={self._etcd}" for each in ("listen", "advertise")),
                *(f"--{each}-peer-urls={peer}" for each in ("listen", "initial-advertise")),
                f"--initial-cluster=default={peer}",
                f"--data-dir={self.folder / 'etcd'}",
                "--unsafe-no-fsync",
            )
            trust = ssl.create_default_context(cafile=self.certificate)
            headers = {"Authorization": "Bearer admin"}
            self.http = self._exits.enter_context(
                httpx.Client(base_url=self.url, headers=headers, verify=trust, trust_env=False, timeout=60)
            )
            self.start_server()
            self._start_kubelet()
            self._exits = self._exits.pop_all()
        return self

    def __exit__(self, *_):
        self._exits.close()

    def _make_keys(self):
        subject = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
        files = ["-keyout", self.folder / "server.key", "-out", self.certificate]
        command = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "2", *subject, *files]
        subprocess.run(command, check=True, capture_output=True)
        lines = (f"{name},{name},{name},{'system:masters' if name == 'admin' else 'people'}\n" for name in USERS)
        (self.folder / "tokens.csv").write_text("".join(lines))

    def _run(self, *command):
        with (self.folder / f"{command[0]}.log").open("ab") as log:
            process = subprocess.Popen(command, stdout=log, stderr=log)
        self._exits.callback(process.wait)
        self._exits.callback(process.kill)
        return process

    def start_server(self):
        key = self.folder / "server.key"
        self.server = self._run(
            "kube-apiserver",
            f"--etcd-servers={self._etcd}",
            f"--secure-port={self._port}",
            *("--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none"),
            *(f"--tls-cert-file={self.certificate}", f"--tls-private-key-file={key}"),
            *(f"--service-account-key-file={key}", f"--service-account-signing-key-file={key}"),
            *("--service-account-issuer=test", "--service-cluster-ip-range=10.0.0.0/24"),
            *(f"--token-auth-file={self.folder / 'tokens.csv'}", "--authorization-mode=RBAC"),
            "--disable-admission-plugins=ServiceAccount,StorageObjectInUseProtection,TaintNodesByCondition",
            "--kubelet-preferred-address-types=InternalIP",
        )

        def is_ready():
            assert self.server.poll() is None, (self.folder / "kube-apiserver.log").read_text()[-2000:]
            with suppress(httpx.TransportError):
                return self.http.get("/readyz").is_success and self.http.get("/api/v1/namespaces/default").is_success

        until(is_ready, what="kube-apiserver")

    def restart_server(self):
        """By kill -9. It then has none of the changes from before."""
        self.server.kill()
        self.server.wait()
        self.start_server()

    def _start_kubelet(self):
        cluster = self

        class Logs(BaseHTTPRequestHandler):
            def do_GET(self):
                url = urlsplit(self.path)
                cluster.log_queries.append(query := parse_qs(url.query))
                log = cluster.logs.get((url.path.split("/")[3], "previous" in query))
                self.send_response(400 if log is None else 200)
                self.end_headers()
                self.wfile.write(log or b"")

            def log_message(self, *_):
                pass

        kubelet = self._exits.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Logs))
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(self.certificate, self.folder / "server.key")
        kubelet.socket = tls.wrap_socket(kubelet.socket, server_side=True)
        threading.Thread(target=kubelet.serve_forever, daemon=True).start()
        self._exits.callback(kubelet.shutdown)
        # Pods on a Node with this status have their logs served.
        self.node_status = {
            "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": kubelet.server_port}},
        }

    def config(self, user="admin", namespace=None, credentials=None):
        """A kubeconfig, whose one context has the user's name."""
        cluster = {"server": self.url, "certificate-authority": str(self.certificate)}
        context = {"cluster": "test", "user": user, **({"namespace": namespace} if namespace else {})}
        return {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": user, "user": credentials or {"token": user}}],
            "contexts": [{"name": user, "context": context}],
            "current-context": user,
        }

    def kubeconfig(self, user="admin", **options):
        path = self.folder / f"{user}.kubeconfig"
        path.write_text(yaml.safe_dump(self.config(user, **options)))
        return path

    def path(self, item):
        version, metadata = item["apiVersion"], item["metadata"]
        within = f"/namespaces/{metadata['namespace']}" if "namespace" in metadata else ""
        return f"/{'apis' if '/' in version else 'api'}/{version}{within}/{plural(item['kind'])}/{metadata['name']}"

    def apply(self, *items):
        """Creates or changes each, with its status."""
        for given in items:
            metadata = {key: value for key, value in given["metadata"].items() if key not in _SET_BY_THE_SERVER}
            item = {**given, "metadata": metadata}
            self._patch(self.path(item), item)
            if "status" in item and item["kind"] in ("Pod", "Node", "Deployment", "Job"):
                self._patch(f"{self.path(item)}/status", item)
        for spec in (each["spec"] for each in items if each["kind"] == "CustomResourceDefinition"):
            self._await_served(spec)

    def _patch(self, path, item):
        headers = {"Content-Type": "application/apply-patch+yaml"}
        answer = self.http.patch(path, json=item, params={"fieldManager": "test", "force": "true"}, headers=headers)
        assert answer.is_success, answer.text

    def _await_served(self, spec):
        path, name = f"/apis/{spec['group']}/{spec['versions'][0]['name']}", spec["names"]["plural"]
        until(lambda: f'"{name}"' in self.http.get(path).text and path[6:] in self.http.get("/apis").text, what=name)

    def delete(self, *items):
        for item in items:
            self.http.delete(self.path(item), params={"gracePeriodSeconds": 0, "propagationPolicy": "Background"})
        until(lambda: not any(self.http.get(self.path(each)).is_success for each in items), what="the deletions")

    def bind(self, user, role, namespace=None):
        """Gives a ClusterRole, across the cluster or in one namespace. Returns the binding."""
        group = "rbac.authorization.k8s.io"
        binding = {
            "apiVersion": f"{group}/v1",
            "kind": "RoleBinding" if namespace else "ClusterRoleBinding",
            "metadata": {"name": f"{user}-{role}", **({"namespace": namespace} if namespace else {})},
            "roleRef": {"apiGroup": group, "kind": "ClusterRole", "name": role},
            "subjects": [{"apiGroup": group, "kind": "User", "name": user}],
        }
        self.apply(binding)
        return binding
