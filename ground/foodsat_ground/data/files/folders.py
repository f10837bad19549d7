"""Changing a folder of files in one step."""

import ctypes
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from foodsat_shared import FoodsatError
from foodsat_shared.files import draft_beside, flush_to_disk, naming_write_faults
from foodsat_shared.manifest import MANIFEST

AT_FDCWD = -100
RENAME_EXCHANGE = 2
SIGNS_OF_WORK = (MANIFEST, "model.tflite", "report.html")


def _files_in(folder: Path) -> list[Path]:
    return [path.relative_to(folder) for path in folder.rglob("*") if path.is_symlink() or not path.is_dir()]


def _exchange(draft: Path, folder: Path) -> None:
    rename = getattr(ctypes.CDLL(None), "renameat2", None)
    if rename and rename(AT_FDCWD, bytes(draft), AT_FDCWD, bytes(folder), RENAME_EXCHANGE) == 0:
        return
    # Only Linux swaps at once. Elsewhere a kill at this point leaves the old folder whole, beside.
    old = draft_beside(folder)
    folder.rename(old)
    draft.rename(folder)
    old.rename(draft)


def _carry_over(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        os.link(source, target, follow_symlinks=False)
    except OSError:
        shutil.copy2(source, target, follow_symlinks=False)


def scratch_for(out: Path) -> Path:
    """Return the nearest folder above `out`, since the system's temporary one is often held in memory."""
    return next(folder for folder in out.resolve().parents if folder.is_dir())


def check_replaceable(folder: Path) -> None:
    """Call this before long work, so that a bad `--out` costs no time."""
    if folder.exists() and not folder.is_dir():
        raise FoodsatError(f"{folder}: this is a file. Name a folder to write.")
    if Path.cwd().is_relative_to(folder.resolve()) or folder.is_mount():
        raise FoodsatError(
            f"{folder}: it is written by replacing it whole, so it cannot be the current folder or a mount "
            "point. Name a folder inside it."
        )


def check_own_folder(folder: Path, own_index: str) -> None:
    """As `check_replaceable`, and refuse a bundle, a model or a report that has no `own_index` beside it."""
    check_replaceable(folder)
    if not (folder / own_index).is_file() and any((folder / name).exists() for name in SIGNS_OF_WORK):
        raise FoodsatError(
            f"{folder}: it holds another command's work, which would be lost. Name another folder."
        )


@contextmanager
def whole_folder(folder: Path, outdated: Callable[[str], bool] = lambda name: False) -> Iterator[Path]:
    """Yield an empty draft. If the block succeeds, all its files enter `folder` at once.

    Files already there stay, unless the draft has the same name or `outdated` picks it.
    """
    check_replaceable(folder)
    folder = folder.resolve()
    draft = draft_beside(folder)
    draft.mkdir()
    try:
        with naming_write_faults(folder):
            yield draft
            for name in _files_in(draft):
                flush_to_disk(draft / name)
        if folder.exists():
            for name in _files_in(folder):
                if not (draft / name).exists() and not outdated(name.as_posix()):
                    _carry_over(folder / name, draft / name)
            _exchange(draft, folder)
        else:
            draft.rename(folder)
        flush_to_disk(folder.parent)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
