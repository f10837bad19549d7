"""What a link's URL names."""

from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

from foodsat_shared.errors import FoodsatError

LOOPBACK = "127.0.0.1"
DEFAULT_PORT = 7411
DEFAULT_BAUD = 115_200
BAUD_RANGE = range(300, 20_000_001)
EXAMPLES = f"tcp://HOST:{DEFAULT_PORT} or serial:///dev/ttyUSB0?baud=921600"


class TcpAddress(NamedTuple):
    host: str
    port: int

    def __str__(self) -> str:
        return f"tcp://{f'[{self.host}]' if ':' in self.host else self.host}:{self.port}"


class SerialAddress(NamedTuple):
    device: str
    baud: int

    def __str__(self) -> str:
        return f"serial://{self.device}?baud={self.baud}"


Address = TcpAddress | SerialAddress


def parse_address(url: str) -> Address:
    """A URL with no host means loopback, and a bare path a serial port."""
    try:
        parts = urlsplit(url.strip())
        if parts.scheme == "tcp" and not (parts.path.strip("/") or parts.query or parts.username):
            host = (parts.hostname or LOOPBACK).encode("idna").decode()
            return TcpAddress(host, DEFAULT_PORT if parts.port is None else parts.port)
        if parts.scheme == "serial" or (not parts.scheme and parts.path.startswith("/")):
            options = dict(parse_qsl(parts.query.lower(), keep_blank_values=True))
            baud = int(options.pop("baud", DEFAULT_BAUD))
            if parts.path and not options and baud in BAUD_RANGE:
                return SerialAddress("/" + (parts.netloc + parts.path).lstrip("/"), baud)
    except ValueError:
        pass
    raise FoodsatError(f"--link: {url} is not a link. Write it as {EXAMPLES}.")
