"""Opening a user's zip file within limits."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from foodsat_shared import FoodsatError


@contextmanager
def open_zip(path: Path, limit_bytes: int) -> Iterator[zipfile.ZipFile]:
    """Refuse one that unpacks to more than the limit. zipfile never unpacks more than is declared."""
    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
            if size > limit_bytes:
                raise FoodsatError(
                    f"{path}: it unpacks to {size:,} bytes, and the limit is {limit_bytes:,}. "
                    "Check that it is the file you meant."
                )
            if any(member.flag_bits & 1 for member in archive.infolist()):
                raise FoodsatError(f"{path}: it has a password. Unpack it, and name the file inside.")
            yield archive
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError) as error:
        raise FoodsatError(
            f"{path}: it is cut, corrupt or not a zip file ({error}). Fetch it again."
        ) from None
