"""Turning the arguments of a Python function into the paths and settings that a stage takes."""

import functools
import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from foodsat_ground.api.keywords import StrPath
from foodsat_ground.settings import SettingsT, fill
from foodsat_ground.spelling import key_of_field, spelt_as_keywords
from foodsat_shared import FoodsatError


@contextmanager
def settings_from(
    model: type[SettingsT], options: Mapping[str, Any], renamed: Mapping[str, str] | None = None
) -> Iterator[SettingsT]:
    """Validate keyword options. An error, here or in the block, names them as keywords.

    `renamed` gives the keyword of each field that has another name in Python.
    """
    fields = {keyword: field for field, keyword in (renamed or {}).items()}
    keywords = {key_of_field(field): keyword for keyword, field in fields.items()}
    given = {fields.get(keyword, keyword): _plain(value) for keyword, value in options.items()}
    with spelt_as_keywords([*model.model_fields, "out"], renamed):
        yield fill(model, given, lambda key: keywords.get(key_of_field(key[0]), key[0]) if key else "")


def _plain(value: Any) -> Any:
    """Turn results into paths, and numpy's values into Python's, which is all that the settings know."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return Path(value) if isinstance(value, os.PathLike) else value


def as_path(given: StrPath) -> Path:
    if not isinstance(given, str | os.PathLike):
        raise FoodsatError(
            f"A path or an earlier result is needed, not {type(given).__name__}. Save an array as .npy first."
        )
    return Path(given).expanduser()


@functools.cache
def _scratch() -> tempfile.TemporaryDirectory[str]:
    """It lasts until Python exits, so that a result's path stays good when the result is gone."""
    return tempfile.TemporaryDirectory(prefix="foodsat-")


def output_path(out: StrPath | None, name: str) -> Path:
    """Return `out`, or else a new temporary path that ends in `name`."""
    return Path(tempfile.mkdtemp(dir=_scratch().name), name) if out is None else as_path(out)
