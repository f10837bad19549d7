"""Finding the files in a user's folder, within a limit."""

import os
from collections.abc import Container
from pathlib import Path

from foodsat_shared import FoodsatError

MAX_FILES = 100_000


def files_below(folder: Path, suffixes: Container[str], kinds: str) -> list[Path]:
    """Return the visible files with those suffixes, by folder and name. `kinds` names them in a message."""
    names = []
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith((".", "__MACOSX"))]
        names += [(parent, name) for name in files if not name.startswith(".")]
        if len(names) > MAX_FILES:
            raise FoodsatError(
                f"{folder}: it holds more than {MAX_FILES:,} files, the limit. Name a folder within it."
            )
    paths = [path for name in sorted(names) if (path := Path(*name)).suffix.lower() in suffixes]
    if not paths:
        raise FoodsatError(f"{folder}: it holds no {kinds} file. Check the path.")
    return paths
