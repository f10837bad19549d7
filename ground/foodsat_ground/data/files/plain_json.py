"""Facts as JSON that any parser takes."""

from typing import Any

from pydantic_core import to_json


def json_text(value: Any, indent: int | None = None) -> str:
    """Take paths, dates, models and numpy's types too. NaN becomes null."""
    return to_json(value, indent=indent, inf_nan_mode="null", fallback=lambda array: array.tolist()).decode()
