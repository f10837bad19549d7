"""Reading within a limit, and writing whole or not at all."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from foodsat_shared.drafts import draft_folder, is_in_draft
from foodsat_shared.errors import FoodsatError, describe_os_error


def check_is_file(path: Path) -> None:
    if not path.is_file():
        raise FoodsatError(f"{path}: there is no such file. Check the path.")


def refuse_folder_or_device(out: Path) -> None:
    if out.exists() and not out.is_file():
        raise FoodsatError(
            f"{out}: this is a {'folder' if out.is_dir() else 'device'}. Name a file to write."
        )


def read_bytes(path: str | os.PathLike[str], limit_bytes: int) -> bytes:
    try:
        size = Path(path).stat().st_size
        if size > limit_bytes:
            raise FoodsatError(
                f"{path}: it has {size:,} bytes, and the limit for this kind of file is {limit_bytes:,}. "
                "Check that it is the file you meant."
            )
        with Path(path).open("rb") as file:
            # A pipe or a device has no size to go by.
            return file.read(size or limit_bytes)
    except OSError as error:
        raise FoodsatError(f"{describe_os_error(error)} Check the path.") from None


def natural_order(path: Path) -> str:
    """Return a sort key that puts day_2 before day_10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(path))


def flush_to_disk(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def naming_write_faults(path: Path) -> Iterator[None]:
    """A failed write, as on a full disk, names no file by itself, or only a draft that is gone by then."""
    try:
        yield
    except OSError as error:
        if error.errno and (not error.filename or is_in_draft(Path(str(error.filename)))):
            error.filename = str(path)
        raise


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """Yield a draft to write, which takes the place of `path` only if the block succeeds."""
    refuse_folder_or_device(path)
    path = path.resolve()
    with naming_write_faults(path), draft_folder(path) as folder:
        # It has the same name, since libraries choose a format by the suffix.
        draft = folder / path.name
        yield draft
        if path.exists():
            shutil.copymode(path, draft)
        flush_to_disk(draft)
        draft.replace(path)
        flush_to_disk(path.parent)


def write_whole(path: Path, content: bytes | str) -> None:
    encoded = content.encode() if isinstance(content, str) else content
    if is_in_draft(path):
        # The draft around it lands whole, and is flushed once.
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(encoded)
        return
    with whole_file(path) as draft:
        draft.write_bytes(encoded)
