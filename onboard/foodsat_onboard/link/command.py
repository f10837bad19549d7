"""`foodsat-onboard serve`. This module loads without the link extra, and quickly."""

import argparse
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from foodsat_shared import FoodsatError
from foodsat_shared.link.address import DEFAULT_PORT, LOOPBACK


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--link",
        default=f"tcp://{LOOPBACK}:{DEFAULT_PORT}",
        metavar="URL",
        help="tcp://HOST:PORT or serial:///dev/serial0?baud=921600 (default: %(default)s)",
    )
    add("--key-file", type=Path, metavar="FILE", help="the shared key; any address but loopback needs one")
    add(
        "--store",
        type=Path,
        default=Path("~/.local/state/foodsat"),
        metavar="DIR",
        help="where the live and the previous bundle are kept (default: %(default)s)",
    )
    own = parser.add_mutually_exclusive_group().add_argument
    own("--frames", type=Path, metavar="DIR", help="the board's own frames, in the order of their names")
    own(
        "--camera",
        metavar="COMMAND",
        help="prints a frame, such as raw RGB; may hold {width} {height} {step} {row} {col} {rows} {cols}",
    )
    add("--fly", metavar="COMMAND", help="score and decide in this foodsat-fly, which may run under qemu")
    add(
        "--allow-faults",
        action="store_true",
        help="let the host flip a bit in a table, and restart the server",
    )
    add("--until-input-ends", action="store_true", help="stop when standard input closes")


def serve(arguments: argparse.Namespace) -> dict[str, Any]:
    if not all(find_spec(library) for library in ("spacepackets", "sliplib", "serial")):
        raise FoodsatError(
            "serve: it needs the extra foodsat[link]. In the source folder: pip install '.[link]'"
        )
    from foodsat_onboard.link.service import run_service

    return run_service(arguments)


def describe(facts: dict[str, Any]) -> Iterator[str]:
    live = f"Bundle {facts['live'][:12]} is live." if facts["live"] else "No bundle is live."
    yield f"Stopped after {facts['commands']:,} commands on {facts['link']}. {live}"
