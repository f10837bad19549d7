"""The settings of `sweep`."""

import math
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from foodsat_ground.mission.settings import BuildSettings
from foodsat_ground.settings import as_list

MAX_COMBINATIONS = 1000
USUAL_RUNS = 5
SWEEP_FILES = ("sweep.csv", "sweep-runs.csv", "report.html", "sweep.png")


def _axes(value: Any) -> list[tuple[str, list[Any]]]:
    """Take `KEY=A,B,C`, several of those, or a mapping from keys to values."""
    if isinstance(value, Mapping):
        axes = [(str(key), _values(values)) for key, values in value.items()]
    else:
        axes = [_axis(each) if isinstance(each, str) else each for each in as_list(value)]
    if not axes:
        raise ValueError("name something to vary, such as satellites=1,2,4.")
    if (count := math.prod(len(values) for _, values in axes)) > MAX_COMBINATIONS:
        raise ValueError(f"these make {count:,} combinations, and the limit is {MAX_COMBINATIONS:,}.")
    for key, values in axes:
        if not (key and values) or "" in values:
            raise ValueError(f"`{key}` lacks a key or a value. Write it as KEY=A,B,C.")
        if len({str(each) for each in values}) < len(values):
            raise ValueError(f"`{key}` has a value twice. Give each once.")
    return axes


def _axis(text: str) -> tuple[str, list[Any]]:
    key, _, values = text.partition("=")
    return key.strip(), [each.strip() for each in values.split(",")]


def _values(given: Any) -> list[Any]:
    listed = given.tolist() if hasattr(given, "tolist") else given
    return list(listed[: MAX_COMBINATIONS + 1] if isinstance(listed, range) else as_list(listed))


def _share(value: Any) -> Any:
    return float(value[:-1]) / 100 if isinstance(value, str) and value.endswith("%") else value


class SweepSettings(BuildSettings):
    vary: Annotated[list[Any], BeforeValidator(_axes)] = Field(
        description="KEY=A,B,C: a setting, or a field of the spacecraft or the constellation. It may repeat."
    )
    runs: int | None = Field(
        None,
        ge=1,
        le=100_000,
        description=f"How many cloud fields to fly under. By default the mission's, or {USUAL_RUNS}.",
    )
    goal: Annotated[float, BeforeValidator(_share), Field(gt=0, le=1)] | None = Field(
        None, description="A share of the total worth, such as 0.8. It tells which combinations reach it."
    )
    baselines: bool = Field(False, description="Also fly the baselines, which takes longer.")
    pixels: bool = Field(False, description="Fly from the mission's imagery, and not from exact cloud flags.")
    scheduler: str | None = Field(None, description="The address of a Dask scheduler to run on.")
