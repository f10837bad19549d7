"""Surveyed places and their values."""

from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from foodsat_ground.data.grid import Floats

Texts = NDArray[np.str_]


@dataclass(frozen=True, eq=False)
class Sites:
    """One entry a site in each array."""

    name: Texts
    latitude: Floats
    longitude: Floats
    value: Floats  # a share, 0 to 1
    region: Texts | None = None
    children: Floats | None = None  # how many were measured
    displacement_m: Floats | float = 0.0  # how far the true place may lie from the stated one
    areas: NDArray[np.object_] | None = None  # shapely geometries in longitude and latitude
    squares: bool = False  # whether `areas` are only squares around points
    picture: Texts | None = None  # names of files, parted by ; or |
    left_out: dict[str, int] = field(default_factory=dict)  # rows of the file, by reason
    source: str = "the survey"  # for messages

    def __len__(self) -> int:
        return len(self.value)

    def take(self, index: ArrayLike) -> "Sites":
        values: dict[str, Any] = {part.name: getattr(self, part.name) for part in fields(self)}
        arrays = {name: value for name, value in values.items() if isinstance(value, np.ndarray)}
        return replace(self, **{name: array[np.asarray(index)] for name, array in arrays.items()})
