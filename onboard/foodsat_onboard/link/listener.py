"""Opening the board's end of a link. It is closed to the network unless there is a key."""

import ipaddress
import socket
from typing import Any

from foodsat_shared import FoodsatError
from foodsat_shared.link.address import TcpAddress
from foodsat_shared.link.keys import MAKE_KEY


def allowed_endpoint(address: TcpAddress, keyed: bool) -> tuple[socket.AddressFamily, Any]:
    """Resolve the host once, so that the address which is judged is the one that is bound."""
    family, *_, endpoint = socket.getaddrinfo(address.host, address.port, type=socket.SOCK_STREAM)[0]
    if not keyed and not ipaddress.ip_address(endpoint[0]).is_loopback:
        raise FoodsatError(
            f"{address}: other machines can reach this address, so it needs a shared key. Make one with "
            f"`{MAKE_KEY}`, and give it to both ends with --key-file."
        )
    return family, endpoint


def listen(address: TcpAddress, keyed: bool) -> socket.socket:
    family, endpoint = allowed_endpoint(address, keyed)
    listener = socket.create_server(endpoint, family=family)
    listener.setblocking(False)
    return listener
