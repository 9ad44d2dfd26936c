"""What a user gets from pip, in a clean environment outside the checkout."""

import json
import re
import shutil
import subprocess
import sys

import pytest

from tests.kit.paths import ROOT
from tests.kit.runs import busy
from tests.kit.servers import Up, environment

pytestmark = pytest.mark.install


def run(*words, cwd):
    return subprocess.run(words, cwd=cwd, env=environment(PYTHONPATH=""), stdout=subprocess.PIPE, check=True).stdout


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A clone of what is committed, and an empty virtual environment."""
    home = tmp_path_factory.mktemp("install")
    run("git", "clone", "--quiet", ROOT, "clone", cwd=home)
    run(sys.executable, "-m", "venv", "venv", cwd=home)
    (home / "busy.json").write_bytes(busy()[1])
    return home


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_cyclescope_replays_and_serves(home, source, monkeypatch):
    pip = [home / "venv/bin/pip", "--quiet", "--disable-pip-version-check"]
    requirement = f"git+{(home / 'clone').as_uri()}"
    if source == "wheel":
        run(*pip, "wheel", "--no-deps", "--wheel-dir", "dist", "./clone", cwd=home)
        (requirement,) = (home / "dist").glob("*.whl")
    run(*pip, "install", "--no-compile", requirement, cwd=home)
    monkeypatch.chdir(home)
    cyclescope = home / "venv/bin/cyclescope"
    try:
        printed = json.loads(run(cyclescope, "replay", "--json", "busy.json", cwd=home))
        script = "import cyclescope, json; print(json.dumps(cyclescope.replay('busy.json').report))"
        assert json.loads(run(home / "venv/bin/python", "-c", script, cwd=home)) == printed
        assert list(home.glob("venv/lib/*/site-packages/cyclescope/py.typed"))
        with Up(home / "data", command=[cyclescope], PYTHONPATH="") as server:
            assert server.report(server.upload(home / "busy.json")) == printed
            check_pages(server)
    finally:
        run(*pip, "uninstall", "--yes", "cyclescope", cwd=home)
        shutil.rmtree(home / "data", ignore_errors=True)


def check_pages(server):
    examples = re.findall(r'"(/examples/[\w-]+)"', server.http.get("/").raise_for_status().text)
    assert examples
    for example in examples:
        started = server.http.post(example)
        page = started.headers.get("Location") or started.json()["url"]
        assert server.wait(page.split("/")[2])["status"] == "done", example
    server.http.get(page).raise_for_status()
    server.http.get("/api/openapi.json").raise_for_status()
    server.http.get("/static/plotly/plotly.min.js").raise_for_status()
    for name in run("git", "ls-files", "static", cwd="clone").decode().splitlines():
        server.http.get(f"/{name}").raise_for_status()
