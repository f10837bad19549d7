"""Night lights around the survey, as a few layers that say how much light is near each place."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from scipy.ndimage import gaussian_filter

from foodsat_ground.data.files.raster import open_raster
from foodsat_ground.data.grid import Floats, Grid
from foodsat_ground.data.maps.need_map import read_onto
from foodsat_ground.data.model.kriging_map import Layer, look_up
from foodsat_shared import FoodsatError

# A village, a town, a city and its surroundings.
REACHES_KM = (2.5, 7.5, 22.0, 60.0)
# A colour picture of the night, such as NASA's Black Marble, shows unlit land up to this red.
PICTURE_BACKGROUND = 60.0
LEAST_SITES_COVERED = 0.9


@dataclass(frozen=True, eq=False)
class Lights:
    grid: Grid
    layers: Layer  # [reaches, rows, cols]; NaN where the file has no data that near

    def at(self, latitude: ArrayLike, longitude: ArrayLike) -> Floats:
        """Return [places, reaches]."""
        place = np.array(self.grid.locate(latitude, longitude)) - 0.5
        return np.column_stack([look_up(layer, place) for layer in self.layers]).astype(float)


def lights_at(lights: Lights | None, latitude: Floats, longitude: Floats) -> Floats:
    """Return [places, reaches], with no columns where there are no night lights."""
    return lights.at(latitude, longitude) if lights else np.empty((len(latitude), 0))


def _glow(light: Layer, cell_km: float) -> Layer:
    known = np.isfinite(light)
    filled, weight = np.where(known, light, 0), known.astype(np.float32)
    layers = np.full((len(REACHES_KM), *light.shape), np.nan, np.float32)
    for layer, reach_km in zip(layers, REACHES_KM, strict=True):
        total, share = (
            gaussian_filter(part, reach_km / cell_km, mode="constant") for part in (filled, weight)
        )
        # The root keeps a few cities from outweighing every town.
        np.sqrt(total / np.maximum(share, 1e-6), out=layer, where=share > 0.1)
    return layers


def read_lights(
    path: Path, grid: Grid, latitude: Floats, longitude: Floats, lit_from: float | None
) -> Lights:
    """Read the first band onto `grid`, whose unit is the metre. It must cover the places given."""
    with open_raster(path) as dataset:
        is_picture = dataset.count >= 3 and dataset.dtypes[0] == "uint8"
    if lit_from is None:
        lit_from = PICTURE_BACKGROUND if is_picture else 0.0
    # A mean of values that all equal `lit_from` may round to just above it.
    light = np.maximum(read_onto(path, grid) - lit_from - 1e-5 * abs(lit_from), 0)
    lights = Lights(grid, _glow(light, grid.transform.a / 1000))
    at_sites = lights.at(latitude, longitude)
    covered = np.isfinite(at_sites).all(axis=1)
    if covered.mean() < LEAST_SITES_COVERED:
        raise FoodsatError(
            f"{path}: it has data at only {covered.sum():,} of the {len(at_sites):,} sites. Give night "
            "lights that cover the survey, or leave out --night."
        )
    if not at_sites[covered].any():
        raise FoodsatError(f"{path}: nothing near any site is brighter than {lit_from:g}. Lower --lit-from.")
    return lights
