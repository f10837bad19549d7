"""Reading a text file that a person may have saved."""

from pathlib import Path

from foodsat_shared import FoodsatError
from foodsat_shared.files import read_bytes


def read_text(path: Path, limit_bytes: int) -> str:
    try:
        return read_bytes(path, limit_bytes).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise FoodsatError(f"{path}: it is not UTF-8 text. Save it as UTF-8 (in Excel, CSV UTF-8).") from None
