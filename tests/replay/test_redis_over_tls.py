"""Each client of a `rediss://` address checks the server's certificate."""

import shutil
import subprocess
import sys

import pytest

from tests.kit.servers import environment, until
from tests.kit.stacks import free_port, missing

pytestmark = pytest.mark.chaos

# Prints what each client makes of the server: the sender of tasks, a worker, and the channel layer.
CLIENTS = """
from replay.cli.service import boot
boot()
from asgiref.sync import async_to_sync
from channels.layers import get_channel_layer
from replay.work.celery import TAKE_JOBS, app

for use in (
    lambda: app.send_task(TAKE_JOBS, retry=False, ignore_result=True),
    lambda: app.connection_for_read().connect(),
    lambda: async_to_sync(get_channel_layer().group_send)("group", {"type": "changed"}),
):
    try:
        use()
        print("connected")
    except Exception as error:
        print("refused" if "CERTIFICATE_VERIFY_FAILED" in str(error) else repr(error))
"""


@pytest.fixture(scope="module")
def redis(tmp_path_factory):
    """A server whose certificate is its own authority, and is for the name localhost alone."""
    if not shutil.which("redis-server"):
        missing("redis-server is not installed")
    folder, port = tmp_path_factory.mktemp("redis"), free_port()
    certify = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out ca.pem -subj /CN=localhost"
    subprocess.run([*certify.split(), "-addext", "subjectAltName=DNS:localhost"], cwd=folder, check=True)
    serve = f"redis-server --bind 127.0.0.1 --port 0 --tls-port {port} --tls-auth-clients no --logfile log"
    with subprocess.Popen(
        [*serve.split(), "--tls-cert-file", "ca.pem", "--tls-key-file", "key.pem"], cwd=folder
    ) as run:
        try:
            until(lambda: (folder / "log").exists() and "Ready" in (folder / "log").read_text(), 30)
            yield {"port": port, "ca": folder / "ca.pem"}
        finally:
            run.kill()


@pytest.mark.parametrize(
    ("address", "outcome"),
    [
        ("rediss://localhost:{port}", "refused"),
        ("rediss://127.0.0.1:{port}/0?ssl_ca_certs={ca}", "refused"),
        ("rediss://localhost:{port}/0?ssl_ca_certs={ca}", "connected"),
        ("rediss://localhost:{port}?ssl_cert_reqs=CERT_REQUIRED&ssl_ca_certs={ca}", "connected"),
    ],
    ids=["unknown authority", "wrong name", "trusted", "as Celery writes it"],
)
def test_every_client_checks_the_authority_and_the_name(redis, tmp_path, address, outcome):
    env = environment(REDIS_URL=address.format(**redis), CYCLESCOPE_DATA=tmp_path)
    printed = subprocess.run([sys.executable, "-c", CLIENTS], env=env, capture_output=True, text=True)

    assert printed.stdout.splitlines() == [outcome] * 3, printed.stderr
