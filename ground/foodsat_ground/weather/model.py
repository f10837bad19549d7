"""The weather: the paper's Markov chain, and beside it structure in space and time.

Distances are in steps. A step is a pixel of the history, until `for_cells` makes it a cell.
"""

import json
import re
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, model_validator

from foodsat_ground.data.grid import Floats
from foodsat_ground.settings import Settings, fill
from foodsat_ground.weather import latent
from foodsat_ground.weather.settings import Probability
from foodsat_shared.manifest import read_versioned

MAX_SIDE = 1000
WEATHER_FORMAT = 1
MAX_SCALES = 64


class CoverMap(Settings):
    """Square blocks of latitude and longitude, in rows from the north-west corner."""

    north_deg: Annotated[float, Field(ge=-90, le=90)]
    west_deg: Annotated[float, Field(ge=-360, le=360)]
    block_deg: Annotated[float, Field(ge=1e-9, le=360)]
    cover: Annotated[tuple[tuple[Probability | None, ...], ...], Field(min_length=1, max_length=MAX_SIDE)]

    @model_validator(mode="after")
    def _check_rows(self) -> "CoverMap":
        if len(set(map(len, self.cover))) > 1 or not 0 < len(self.cover[0]) <= MAX_SIDE:
            raise ValueError(f"the rows of `cover` must all have the same length, from 1 to {MAX_SIDE}.")
        return self

    def blocks(self) -> Floats:
        return np.array(self.cover, float)

    def at(self, latitude: ArrayLike, longitude: ArrayLike) -> Floats:
        """Return the cover at places, blended between blocks; NaN where the history did not reach."""
        blocks = np.pad(self.blocks(), 1, constant_values=np.nan)
        rows = (self.north_deg - np.asarray(latitude, float)) / self.block_deg + 1
        cols = (np.asarray(longitude, float) - self.west_deg) % 360 / self.block_deg + 1
        rows, cols = np.broadcast_arrays(
            np.clip(np.nan_to_num(rows), 0.5, blocks.shape[0] - 0.6),
            np.clip(np.nan_to_num(cols), 0.5, blocks.shape[1] - 0.6),
        )
        own = blocks[rows.astype(int), cols.astype(int)]
        blend = np.zeros(own.shape)
        for row in np.floor(rows - 0.5), np.floor(rows + 0.5):
            for col in np.floor(cols - 0.5), np.floor(cols + 0.5):
                near = blocks[row.astype(int), col.astype(int)]
                weight = (1 - abs(rows - 0.5 - row)) * (1 - abs(cols - 0.5 - col))
                blend += weight * np.where(np.isnan(near), own, near)
        return np.where(np.isnan(own), np.nan, blend.clip(0, 1))


def stationary_cover(chain: tuple[float, float], cover_at_start: float = 0.5) -> float:
    """Return the share of cloud that a chain tends to. One that never changes stays as it starts."""
    changes = chain[0] + 1 - chain[1]
    return min(chain[0] / changes, 1.0) if changes else cover_at_start


class Scale(Settings):
    """One size of cloud pattern: `share` of the latent variance, correlated over `length_steps`."""

    length_steps: Annotated[float, Field(gt=0, le=1e12)]
    share: Probability


class Weather(Settings):
    cloud_at_start: Probability
    cloud_after_clear: Probability
    cloud_after_cloud: Probability
    step_km: Annotated[float, Field(ge=1e-6, le=1e4)] | None = None  # None: a step is a cell of any size
    scales: Annotated[tuple[Scale, ...], Field(max_length=MAX_SCALES)] = ()  # none: the chain alone
    persistence: Probability = 0.0  # the latent Gaussian field's correlation with the day before
    cloudy_from: Annotated[float, Field(gt=0)] | None = None  # the threshold that the history was read with
    cloudy_below: float | None = None  # likewise, where low meant cloud
    cover_map: CoverMap | None = None

    @model_validator(mode="after")
    def _check_shares(self) -> "Weather":
        total = sum(scale.share for scale in self.scales)
        if total > 1.001:
            raise ValueError(f"the shares of `scales` add up to {total:.3g}. Make them add up to 1 or less.")
        return self

    @property
    def chain(self) -> tuple[float, float]:
        """p(cloud | clear a step before) and p(cloud | cloud a step before)."""
        return self.cloud_after_clear, self.cloud_after_cloud

    @property
    def cover(self) -> float:
        """The share of cloudy cells in the long run."""
        return stationary_cover(self.chain, self.cloud_at_start)

    def cover_at(self, latitude: ArrayLike, longitude: ArrayLike) -> Floats:
        """Return p(cloud) at places: the cover map's where it has one, else the overall cover."""
        if self.cover_map is None:
            return np.full(np.broadcast(latitude, longitude).shape, self.cover)
        mapped = self.cover_map.at(latitude, longitude)
        return np.where(np.isnan(mapped), self.cover, mapped)

    def correlation(self, distance_steps: ArrayLike) -> Floats:
        """Return the correlation between the cloud indicators of two cells."""
        distance = np.asarray(distance_steps, float)
        if self.scales and 0 < self.cover < 1:
            of_latent = latent.correlation([(s.length_steps, s.share) for s in self.scales], distance)
            return latent.indicator_correlation(self.cover, of_latent)
        memory = self.cloud_after_cloud - self.cloud_after_clear
        return abs(memory) ** distance * (np.cos(np.pi * distance) if memory < 0 else 1.0)

    def cloud_given(self, distance_steps: ArrayLike) -> tuple[Floats, Floats]:
        """Return p(cloud) at a distance from a cell seen clear, and from one seen cloudy."""
        kept = self.correlation(distance_steps)
        after_clear = self.cover * (1 - kept)
        return np.clip(after_clear, 0, 1), np.clip(after_clear + kept, 0, 1)

    def for_cells(self, cell_km: float | None) -> "Weather":
        """Return the same weather with a cell of `cell_km` as its step. None takes a pixel for a cell."""
        if cell_km is None or self.step_km is None:
            return self.model_copy(update={"step_km": None})
        stride = cell_km / self.step_km
        after_clear, after_cloud = self.cloud_given(stride)
        scales = [s.model_copy(update={"length_steps": s.length_steps / stride}) for s in self.scales]
        return self.model_copy(
            update={
                "cloud_after_clear": float(after_clear),
                "cloud_after_cloud": float(after_cloud),
                "step_km": cell_km,
                "scales": tuple(scales),
            }
        )

    def to_json(self) -> str:
        fields = {"kind": "weather", "format": WEATHER_FORMAT} | self.model_dump(exclude_none=True)
        # A row of the cover map, or a scale, reads best on one line.
        innermost = r"[\[{][^\[\]{}]*[\]}](?!\Z)"
        text = re.sub(innermost, lambda part: json.dumps(json.loads(part[0])), json.dumps(fields, indent=2))
        return text + "\n"


PAPER_WEATHER = Weather(cloud_at_start=0.2, cloud_after_clear=0.5, cloud_after_cloud=0.5)


def read_weather(path: Path) -> Weather:
    fields = read_versioned(path, "weather", WEATHER_FORMAT)
    del fields["kind"], fields["format"]
    return fill(Weather, fields, lambda key: f"{path}, {'.'.join(key)}" if key else str(path))


def weather_facts(weather: Weather) -> dict[str, Any]:
    """Return the weather in brief, for a command's result."""
    distances = np.geomspace(1, 1e6, 601)
    faded = distances[np.abs(weather.correlation(distances)) <= 0.5]
    blocks = weather.cover_map.blocks() if weather.cover_map else np.full(1, np.nan)
    return weather.model_dump(exclude={"cover_map"}) | {
        "cover": weather.cover,
        "half_correlation_steps": float(faded[0]) if len(faded) else None,
        "cover_by_place": [np.nanmin(blocks), np.nanmax(blocks)] if np.isfinite(blocks).any() else None,
    }
