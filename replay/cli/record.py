"""`cyclescope record`: watch a cluster, read-only, and store its history."""

import argparse
import logging
import signal
import sys
import threading
from contextlib import ExitStack
from typing import TYPE_CHECKING

from django.conf import settings
from django.db import Error

from replay.cli import health
from replay.cli.options import add_cluster_options
from replay.cli.service import add_data_option, open_store
from replay.live.client import ApiError, ApiServer
from replay.live.kinds import served
from replay.live.snapshot import ESSENTIAL
from replay.processes import collect_rarely, end_with_parent
from scheduler_core.intake import Refused
from scheduler_core.text.wording import printable

if TYPE_CHECKING:
    from django.contrib.auth.models import User

    from replay.models import RecordedCluster

log = logging.getLogger(__name__)


def configure(parser: argparse.ArgumentParser) -> None:
    add_data_option(parser)
    add_cluster_options(parser)
    parser.add_argument("--name", help="what to call the cluster at first; default: the context's name")
    parser.add_argument("--owner", metavar="USER", help="for a team: the account that may see and share the history")


def run(args: argparse.Namespace) -> int:
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: stop.set())
    end_with_parent()
    server = ApiServer(args.kubeconfig, args.context)
    open_store(args.data)
    try:
        _record(server, _cluster(server, args), args, stop)
    except (Error, OSError) as error:
        raise Refused(f"The history cannot be stored: {str(error).strip()}. What was stored before is safe.") from None
    return 0


def _record(server: ApiServer, cluster: "RecordedCluster", args: argparse.Namespace, stop: threading.Event) -> None:
    from replay.recorder.claiming import claim
    from replay.recorder.discovery import Discovery
    from replay.recorder.journal import Journal
    from replay.recorder.recorder import ClusterRecorder
    from replay.work.leases import LeaseLost

    def reconnect() -> ApiServer:
        """By the context's name, since the current one may be switched to another cluster meanwhile."""
        return ApiServer(args.kubeconfig, server.context or None)

    with ExitStack() as cleanup:
        owner = _owner(args) or cluster.owner
        claim(cluster, server.now(), cleanup)
        cluster.row.update(address=server.host, owner=owner)
        recorder = ClusterRecorder(Discovery(server, reconnect, Journal(cluster), args.kueue_namespace))
        collect_rarely()
        if settings.ACCOUNTS:
            log.info("recording", extra={"cluster": cluster.id})
        else:
            print(printable(f"Recording {cluster.name} into {settings.DATA_DIR}."), file=sys.stderr, flush=True)
        try:
            recorder.run(stop, health.beat if settings.ACCOUNTS else lambda: None)
        except LeaseLost:
            cause = "another recorder has taken over" if cluster.row.exists() else "its history was deleted"
            raise Refused(printable(f"Stopped recording {cluster.name}: {cause}.")) from None


def _owner(args: argparse.Namespace) -> "User | None":
    from django.contrib.auth.models import User

    owner = User.objects.filter(username=args.owner).first() if args.owner else None
    if args.owner and owner is None:
        raise Refused(printable(f"There is no account {args.owner}. Make it with `cyclescope manage adduser`."))
    return owner


def _cluster(server: ApiServer, args: argparse.Namespace) -> "RecordedCluster":
    """One that was recorded before is waited for, but a first start says at once what is wrong."""
    from replay.recorder.claiming import known_cluster, new_cluster
    from replay.recorder.discovery import identity_of

    identity = None
    try:
        identity = identity_of(server)
        if known := known_cluster(identity, server.host):
            return known
        _check_rights(server)
    except ApiError as error:
        if identity is None and (known := known_cluster(None, server.host)):
            return known
        raise server.refusal(error) from None
    owner = _owner(args)
    if settings.ACCOUNTS and owner is None:
        raise Refused("With login on, a cluster's history needs an owner. Name an account with --owner.")
    return new_cluster(identity, server.host, args.name or server.context or "This cluster", owner)


def _check_rights(server: ApiServer) -> None:
    for kind, endpoints in served(server):
        if kind in ESSENTIAL and isinstance(endpoints, list):
            try:
                version = next(server.pages(endpoints[0], limit="1")).resource_version
                server.may_watch(endpoints[0], version)
            except ApiError as error:
                if error.is_forbidden:
                    advice = "Ask for the read-only role in deploy/cluster-role.yaml, or use `cyclescope capture`."
                    need = f"Recording needs the right to list and watch each {kind} of the cluster"
                    raise Refused(printable(f"{need}: {error}. {advice}")) from None
