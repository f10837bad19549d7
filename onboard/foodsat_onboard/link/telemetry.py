"""What the board can say of itself. What it does not report is None."""

import platform
import re
import socket
import subprocess
from importlib.metadata import version
from pathlib import Path
from typing import Any

BOARD_MODEL = Path("/proc/device-tree/model")
PROCESS_STATUS = Path("/proc/self/status")
TEMPERATURE = Path("/sys/class/thermal/thermal_zone0/temp")


def _text(path: Path) -> str:
    try:
        return path.read_text(errors="replace").strip("\0\n ")
    except OSError:
        return ""


def _number(pattern: str, text: str, base: int = 10) -> int | None:
    found = re.search(pattern, text)
    return int(found[1], base) if found else None


def _throttled() -> int | None:
    try:
        said = subprocess.run(["vcgencmd", "get_throttled"], capture_output=True, text=True, timeout=2)
    except (OSError, subprocess.TimeoutExpired):
        return None
    return _number(r"throttled=0x([0-9a-fA-F]+)", said.stdout, 16)


def identity() -> dict[str, Any]:
    return {
        "name": socket.gethostname(),
        "machine": " ".join(filter(None, (_text(BOARD_MODEL), platform.machine()))),
        "software": f"foodsat {version('foodsat')} on Python {platform.python_version()}",
    }


def health() -> dict[str, Any]:
    # getrusage would count the memory of the process that started this one.
    status, millidegrees = _text(PROCESS_STATUS), _number(r"^(-?\d+)$", _text(TEMPERATURE))
    return {
        "memory_kib": _number(r"VmRSS:\s*(\d+)", status),
        "peak_memory_kib": _number(r"VmHWM:\s*(\d+)", status),
        "temperature_c": None if millidegrees is None else millidegrees / 1000,
        "throttled": _throttled(),
    }
