"""The two ways to run the service, as real processes on loopback that a test can kill."""

import os
import random
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx
import psutil
import pytest
import yaml

from tests.kit.paths import ROOT
from tests.kit.servers import CYCLESCOPE, Site, Up, environment, until

COMPOSE = ROOT / "docker-compose.yml"
# Short enough to wait for. One test keeps the default.
IMPATIENT = {"CYCLESCOPE_LEASE_SECONDS": 3}


def missing(reason):
    """Skip on a developer's machine. In CI a skipped test would pass unnoticed."""
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


# Test processes run side by side, so each has an order of its own.
_PORTS = iter(random.SystemRandom().sample(range(12000, 32000), 2000))


def free_port():
    """Below the system's own range of ports, where no connection can take it before its server starts."""
    for port in _PORTS:
        with suppress(OSError), socket.socket() as probe:
            probe.bind(("127.0.0.1", port))
            return port
    raise OSError("No port is free.")


def family(pid):
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(pid)
        return [process, *process.children(recursive=True)]
    return []


def kill(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def job_processes(worker_pids):
    """A worker's children are its fork server and a tracker. The fork server's children run the jobs."""
    found = []
    for pid in worker_pids:
        with suppress(psutil.NoSuchProcess):
            found += [job for child in psutil.Process(pid).children() for job in child.children()]
    return [process for process in found if alive(process)]


def limit_file_size(processes, size, user=None):
    """With a size of 0 every write to a file fails, as on a full disk, but only for these processes."""
    code = (
        "import resource, sys\n"
        "for pid in sys.argv[2:]:\n"
        "    try: resource.prlimit(int(pid), resource.RLIMIT_FSIZE, (int(sys.argv[1]), -1))\n"
        "    except ProcessLookupError: pass"
    )
    python = shutil.which("python3", path="/usr/bin") if user else sys.executable
    subprocess.run([python, "-c", code, str(size), *(str(p.pid) for p in processes)], check=True, **(user or {}))


class Local(Up):
    """`cyclescope up`, which restarts its own children."""

    @property
    def site(self):
        return self

    def pids(self, command):
        children = psutil.Process(self.process.pid).children()
        return [child.pid for child in children if alive(child) and command in child.cmdline()]

    def crash(self, command):
        kill([psutil.Process(pid) for pid in self.pids(command)])

    def crash_everything(self):
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        self.start()

    def fill_disk(self):
        limit_file_size(family(self.process.pid), 0)

    def free_disk(self):
        limit_file_size(family(self.process.pid), -1)


class Team:
    """The commands of docker-compose.yml, with Redis and PostgreSQL. No two processes share a directory."""

    def __init__(self, webs=2, workers=2, **variables):
        self._postgres_bin = _postgres_programs()
        if not shutil.which("redis-server"):
            missing("redis-server is not installed")
        self._counts = {"web": webs, "worker": workers, "sweeper": 1}
        self._ports = {name: free_port() for name in ["postgres", "redis", *(f"web-{n}" for n in range(webs))]}
        self._services = yaml.safe_load(COMPOSE.read_text())["services"]
        # PostgreSQL refuses to run as root.
        self._postgres_user = {"user": "nobody", "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}
        self.urls = [f"http://127.0.0.1:{self._ports[f'web-{n}']}" for n in range(webs)]
        self.processes = {}
        self.kubeconfig = None  # Set it to start the recorder.
        self.variables = {
            "CYCLESCOPE_URL": self.urls[0],
            "CYCLESCOPE_SECRET_KEY": os.urandom(32).hex(),
            "DATABASE_URL": f"postgresql://cyclescope@127.0.0.1:{self._ports['postgres']}/postgres",
            "REDIS_URL": f"redis://127.0.0.1:{self._ports['redis']}",
            **variables,
        }

    def __enter__(self):
        with ExitStack() as cleanup:
            self.root = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="cyclescope-team-")))
            cleanup.callback(self._kill_all)
            self._make_database()
            self.start("postgres", "redis")
            self.command(*self._services["migrate"]["command"][1:])
            self.start(*(f"{service}-{n}" for service, count in self._counts.items() for n in range(count)))
            self.sites = self.sign_up("owner")
            self.site = self.sites[0]
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *_):
        self._cleanup.close()

    def command(self, *words, stdin=""):
        env = environment(**self.variables)
        return subprocess.run(
            [*CYCLESCOPE, *words], env=env, input=stdin, stdout=subprocess.PIPE, text=True, check=True
        ).stdout

    def sign_up(self, username):
        """A new user's clients, one for each web process."""
        self.command("manage", "adduser", username, stdin=f"the password of {username}")
        token = self.command("manage", "addtoken", username).strip()
        return [Site(url, {"Authorization": f"Bearer {token}"}) for url in self.urls]

    def start(self, *names):
        for name in names:
            home = self.root / name
            home.mkdir(exist_ok=True)
            with (self.root / f"{name}.log").open("ab") as log:
                self.processes[name] = subprocess.Popen(
                    self._command_of(name),
                    cwd=home,
                    env=environment(**self.variables, HOME=home, TMPDIR=home, XDG_DATA_HOME=home),
                    stdout=log,
                    stderr=log,
                    start_new_session=True,
                    **(self._postgres_user if name == "postgres" else {}),
                )
        for name in names:
            until(lambda name=name: self._ready(name), 90, f"{name} to start")

    def stop(self, *names, how=signal.SIGKILL):
        for name in names:
            process = self.processes[name]
            # PostgreSQL's children leave its process group.
            victims = family(process.pid) if name == "postgres" and how == signal.SIGKILL else []
            process.send_signal(how)
            kill(victims)
            process.wait(30)
            until(lambda victims=victims: not any(map(alive, victims)), 30, f"{name} to end")

    def names(self, service):
        return [name for name in self.processes if name.startswith(service)]

    def pids(self, service):
        return [self.processes[name].pid for name in self.names(service)]

    def crash(self, service):
        self.stop(*self.names(service))
        self.start(*self.names(service))

    def crash_everything(self):
        self._kill_all()
        self.start("postgres", "redis")
        self.start(*self.names("web"), *self.names("worker"), *self.names("sweeper"))

    def fill_disk(self):
        limit_file_size(family(self.processes["postgres"].pid), 0, self._postgres_user)

    def free_disk(self):
        self.crash("postgres")  # It shuts down when it cannot write its log.

    def log(self, name):
        return (self.root / f"{name}.log").read_text()

    def _kill_all(self):
        everything = [member for process in self.processes.values() for member in family(process.pid)]
        kill(everything)
        for process in self.processes.values():
            process.wait()
        until(lambda: not any(map(alive, everything)), 30, "the stack to end")

    def _make_database(self):
        self.root.chmod(0o711)
        home = self.root / "postgres"
        home.mkdir()
        if self._postgres_user:
            shutil.chown(home, self._postgres_user["user"])
        words = [self._postgres_bin / "initdb", "-U", "cyclescope", "-A", "trust", "-E", "UTF8", "--no-sync", "data"]
        subprocess.run(words, cwd=home, stdout=subprocess.DEVNULL, check=True, **self._postgres_user)

    def _command_of(self, name):
        port = str(self._ports.get(name))
        if name == "postgres":
            return [self._postgres_bin / "postgres", "-D", "data", "-h", "127.0.0.1", "-p", port, "-k", ""]
        program, *words = self._services[name.partition("-")[0]]["command"]
        if name == "redis":
            return [program, *words, "--bind", "127.0.0.1", "--port", port]
        if name == "recorder":
            words = [
                re.sub(r"\$\{.*\}", "owner", word).replace("/run/secrets/kubeconfig", str(self.kubeconfig))
                for word in words
            ]
        return [*CYCLESCOPE, *({"0.0.0.0": "127.0.0.1", "8000": port}.get(word, word) for word in words)]

    def _ready(self, name):
        assert self.processes[name].poll() is None, self.log(name)
        port = self._ports.get(name)
        if name == "postgres":
            words = [self._postgres_bin / "pg_isready", "-q", "-h", "127.0.0.1", "-p", str(port), "-U", "cyclescope"]
            return subprocess.run([*words, "-d", "postgres"]).returncode == 0
        try:
            if name.startswith("web"):
                return httpx.get(f"http://127.0.0.1:{port}/healthz", trust_env=False, timeout=30).is_success
            if name == "redis":
                socket.create_connection(("127.0.0.1", port)).close()
                return True
        except (OSError, httpx.TransportError):
            return False
        return (self.root / name / "cyclescope-pulse").exists()


def _postgres_programs():
    on_path = [Path(found).resolve()] if (found := shutil.which("initdb")) else []
    for initdb in [*on_path, *sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), reverse=True)]:
        return initdb.parent
    return missing("PostgreSQL's initdb is not installed")
