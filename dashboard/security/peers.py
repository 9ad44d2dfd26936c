"""Keeping the machine's other users out.

With no login, every user of the machine can connect to our port on loopback. So we ask the system who owns the
other end of each connection. A browser, `curl` and the far end of `ssh -L` all run as the person who started them.
"""

import asyncio
import os
import socket
import struct
import sys
from contextlib import suppress
from ipaddress import ip_address
from typing import Any

from dashboard.responses import Application, Receive, Send, send_error

Address = tuple[str, int]

REFUSAL = (
    "This Cyclescope belongs to another user of this machine. Start your own with `cyclescope up --port 0`. "
    "To serve several people, set CYCLESCOPE_URL, which turns login on."
)

# From Linux's sock_diag(7).
_NETLINK_SOCK_DIAG, _SOCK_DIAG_BY_FAMILY, _NLM_F_REQUEST = 4, 20, 1
_HEADER = struct.Struct("=IHHII")  # nlmsghdr
_REQUEST = struct.Struct("=BBxxI4s16s16sI8s")  # inet_diag_req_v2
_ANSWER = struct.Struct("=4x4s56xII")  # Of inet_diag_msg: the two ports, the owner and the inode.
_ANY_STATE, _NO_COOKIE = 0xFFFFFFFF, b"\xff" * 8


def only_for_owner(application: Application) -> Application:
    async def checked(scope: dict[str, Any], receive: Receive, send: Send) -> None:
        client, server = scope.get("client"), scope.get("server")
        if scope["path"] == "/healthz" or (client and server and await asyncio.to_thread(is_owner, client, server)):
            await application(scope, receive, send)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        else:
            await send_error(send, REFUSAL, 403)

    return checked


def is_owner(client: Address, server: Address) -> bool:
    """Whether a connection comes from our own user, or from root, who can read our files anyway."""
    if not ip_address(client[0]).is_loopback:
        return False
    users = {os.geteuid(), 0}
    user = _user_from_kernel(client, server)
    return _held_by_process_of(users, client, server) if user is None else user in users


def _user_from_kernel(client: Address, server: Address) -> int | None:
    """Who made the client's socket. None if the system cannot say, as macOS and some sandboxes cannot."""
    if sys.platform != "linux":
        return None
    source, target = ip_address(client[0]), ip_address(server[0])
    family = socket.AF_INET if source.version == 4 else socket.AF_INET6
    ports = struct.pack("!HH", client[1], server[1])
    request = _REQUEST.pack(family, socket.IPPROTO_TCP, _ANY_STATE, ports, source.packed, target.packed, 0, _NO_COOKIE)
    header = _HEADER.pack(_HEADER.size + len(request), _SOCK_DIAG_BY_FAMILY, _NLM_F_REQUEST, 0, 0)
    with suppress(OSError), socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM, _NETLINK_SOCK_DIAG) as kernel:
        kernel.settimeout(5)
        kernel.send(header + request)
        answer = kernel.recv(4096)
        if _HEADER.unpack_from(answer)[1] == _SOCK_DIAG_BY_FAMILY:
            found_ports, user, inode = _ANSWER.unpack_from(answer, _HEADER.size)
            # A socket that was closed has no inode, and is reported as root's. Where there is no such connection,
            # the answer may be about a socket that listens on the client's port.
            return int(user) if inode and found_ports == ports else -1
    return None


def _held_by_process_of(users: set[int], client: Address, server: Address) -> bool:
    """The slower way, which needs no privilege on any system: look through the sockets of our user's processes."""
    import psutil

    def plain(address: Any) -> Address | None:
        return (address[0].removeprefix("::ffff:"), address[1]) if address else None

    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if process.uids().effective in users and any(
                (plain(each.laddr), plain(each.raddr)) == (plain(client), plain(server))
                for each in process.net_connections("tcp")
            ):
                return True
    return False
