"""Where a server listens, and whom it lets in: of phones, only those that were shown the link."""

import ipaddress
import secrets
import socket
from urllib.parse import unquote

import psutil
from starlette.exceptions import HTTPException
from starlette.requests import Request

from leaflab.core.errors import LeaflabError

# Adapters of containers, virtual machines and tunnels, which a phone on the Wi-Fi can't reach.
_VIRTUAL = (
    *("docker", "br-", "bridge", "veth", "virbr", "vmnet", "vmware", "vbox", "virtualbox"),
    *("tun", "utun", "tap", "wg", "tailscale", "zt"),
)


def listen(host: str, port: int, typed: str) -> socket.socket:
    """`typed` names the options that a user would have to change."""
    try:
        listener = socket.create_server((host, port))
    except (OSError, OverflowError) as error:
        raise LeaflabError(f"can't listen on {typed}: {error}") from None
    # Otherwise each answer's body waits 40 ms for its header to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def own_addresses() -> list[str]:
    """This computer's addresses on its networks, the likeliest for a phone first."""
    states = psutil.net_if_stats()
    found = [
        (adapter.lower().startswith(_VIRTUAL), ipaddress.IPv4Address(entry.address))
        for adapter, entries in psutil.net_if_addrs().items()
        for entry in entries
        if entry.family == socket.AF_INET and adapter in states and states[adapter].isup
    ]
    found.sort(key=lambda pair: (pair[0], pair[1].is_link_local, not pair[1].is_private))
    return [str(address) for _, address in found if not address.is_loopback]


def check_token(request: Request, token: str | None) -> None:
    """Programs on this computer need none."""
    client = request.client.host if request.client else ""
    if token is None or client == "::1" or client.startswith("127."):
        return
    bearer = unquote(request.headers.get("authorization", "").partition(" ")[2])
    given = bearer or request.query_params.get("token", "")
    if not secrets.compare_digest(given.encode(), token.encode()):
        reason = "scan the code, or use the link with its token, that `leaflab serve` printed"
        raise HTTPException(401, reason, {"WWW-Authenticate": "Bearer"})
