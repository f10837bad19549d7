"""Arrays and facts in one file, written whole."""

import json
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foodsat_shared.files import whole_file

FORMAT_VERSION = 1


def write_checkpoint(path: Path, facts: dict[str, Any], arrays: dict[str, NDArray[Any]]) -> None:
    text = json.dumps({"format_version": FORMAT_VERSION, **facts})
    with whole_file(path) as draft:
        np.savez(draft, facts=np.frombuffer(text.encode(), np.uint8), **arrays)  # type: ignore[arg-type]


def read_checkpoint(path: Path) -> tuple[dict[str, Any], dict[str, NDArray[Any]]] | None:
    """Return None where there is nothing to go on from, since the work can always be done again."""
    try:
        with np.load(path, allow_pickle=False) as file:
            arrays = dict(file)
        facts = json.loads(arrays.pop("facts").tobytes())
    except (FileNotFoundError, EOFError, KeyError, ValueError, zipfile.BadZipFile):
        return None
    return (facts, arrays) if facts.pop("format_version", None) == FORMAT_VERSION else None
