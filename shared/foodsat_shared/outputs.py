"""Which files foodsat may replace: those that it wrote, unless they are inputs or parts of a bundle."""

import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from foodsat_shared.errors import FoodsatError, check_platform
from foodsat_shared.files import refuse_folder_or_device
from foodsat_shared.manifest import MANIFEST, read_json

# The index of each kind of folder that checks its files by their hashes, and its key for them.
HASHED_FILES = {MANIFEST: "files", "run.json": "sha256"}
HEAD_BYTES = 4096


def is_among(path: Path, inputs: Iterable[Path | None]) -> bool:
    """Say whether `path` is one of `inputs`, under whatever name."""
    return path.exists() and any(given and given.exists() and path.samefile(given) for given in inputs)


def input_refusal(path: Path) -> FoodsatError:
    return FoodsatError(f"{path}: it is an input of this command, and would be lost. Write somewhere else.")


def foreign_refusal(path: Path) -> FoodsatError:
    return FoodsatError(
        f"{path}: it is not an earlier result of this kind, and would be lost. Move it away, or write "
        "somewhere else."
    )


def check_may_write_beside(out: Path) -> None:
    check_platform()
    above = next(folder for folder in out.resolve().parents if folder.exists())
    if not above.is_dir():
        raise FoodsatError(f"{out}: {above} is a file, so nothing can lie inside it. Write somewhere else.")
    if not os.access(above, os.W_OK | os.X_OK):
        raise FoodsatError(f"{out}: you may not write in {above}, where it is made. Write somewhere else.")


def _refuse_part_of_folder(out: Path) -> None:
    real = out.resolve()
    for folder in real.parents[:3]:
        for index, key in HASHED_FILES.items():
            names = []
            with suppress(FoodsatError, KeyError, TypeError):
                content = read_json(folder / index)
                names = [index, *content[key]] if content["kind"] in ("bundle", "run") else []
            if is_among(real, (folder / name for name in names if name.lower().endswith(real.name.lower()))):
                raise FoodsatError(
                    f"{out}: it is a part of the {content['kind']} {folder}, which would be corrupted. "
                    "Write to a file outside it."
                )


def check_out_file(
    out: Path, is_earlier: Callable[[Path], object], inputs: Iterable[Path | None] = ()
) -> None:
    """Refuse to write `out` over anything but an earlier result. Call this before long work.

    `is_earlier` says whether a file is of the kind to be written. It may raise FoodsatError for no.
    """
    check_may_write_beside(out)
    if not out.exists():
        return
    refuse_folder_or_device(out)
    if is_among(out, inputs):
        raise input_refusal(out)
    _refuse_part_of_folder(out)
    with suppress(FoodsatError):
        if not out.stat().st_size or is_earlier(out):
            return
    raise foreign_refusal(out)


def head_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(HEAD_BYTES)


def starts_with(text: str) -> Callable[[Path], bool]:
    """Make an `is_earlier` for a file that is known by its start, as a table is by its header."""
    return lambda path: head_of(path).startswith(text.encode())
