"""Knowledge distillation: the kriging model gives pseudo-labels to unlabelled tiles between the sites."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.spatial import KDTree

from foodsat_ground.data.executors import in_order, open_executor
from foodsat_ground.data.grid import KM_PER_DEGREE, Floats
from foodsat_ground.data.imagery import Imagery
from foodsat_ground.data.maps.survey_area import SurveyArea
from foodsat_ground.data.survey import Sites
from foodsat_ground.predict.examples.dataset import Examples, Tiles
from foodsat_ground.predict.kriging.model import KrigingModel
from foodsat_ground.predict.kriging.night_lights import Lights, lights_at
from foodsat_ground.predict.network.batches import PseudoLabels
from foodsat_ground.predict.validation.places import points_km, spacing_km
from foodsat_ground.predict.validation.scores import Indices

TILES_DRAWN = 30_000
FEWEST_TILES = 500
# Points give no borders, so a tile must be this many times nearer to a training site than to a test site.
TIMES_NEARER = 3
BLOCK_PX = 512
# Where each tile costs a block of its own to decode, fewer are read.
MOST_BLOCKS = 4000


@dataclass(frozen=True, eq=False)
class UnlabelledTiles:
    tiles: Tiles
    origin: NDArray[np.int64]  # on the grid of the labelled pictures
    points: Floats
    lights: Floats

    def labelled_by(
        self, teacher: KrigingModel, examples: Examples, held_out: Indices
    ) -> PseudoLabels | None:
        """Label those that lie well outside the `held_out` sites' land, if there are enough."""
        sites = points_km(examples.sites.latitude, examples.sites.longitude)
        size_px, tile_px = examples.pictures.pixels.shape[1], examples.pictures.tile_px
        to_test_km, _ = KDTree(sites[held_out]).query(self.points)
        to_train_km, _ = KDTree(np.delete(sites, held_out, axis=0)).query(self.points)
        tested = KDTree(examples.pictures.origin[examples.pictures_of(held_out)] + size_px / 2)
        gaps_px, _ = tested.query(self.origin + tile_px / 2, p=np.inf)
        apart = (to_test_km > TIMES_NEARER * to_train_km) & (gaps_px >= (size_px + tile_px) / 2)
        if apart.sum() < FEWEST_TILES:
            return None
        need = teacher.by_place(self.points[apart], self.lights[apart]).clip(0, 1)
        return PseudoLabels(self.tiles[apart], need.astype(np.float32))


def _places_around(sites: Sites, least_km: float, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Scatter places about as far from the sites as those lie from each other: most where people live."""
    site = rng.integers(len(sites), size=TILES_DRAWN)
    north, east = rng.normal(0, max(0.75 * spacing_km(sites), least_km) / KM_PER_DEGREE, (2, TILES_DRAWN))
    latitude = (sites.latitude[site] + north).clip(-89, 89)
    return latitude, sites.longitude[site] + east / np.cos(np.radians(latitude))


def _read_together(
    imagery: Imagery, origin: NDArray[np.int64], tile_px: int
) -> tuple[Tiles, NDArray[np.bool_]]:
    corner = origin.min(axis=0)
    pixels, valid = imagery.read((*corner, *(origin.max(axis=0) - corner + tile_px)))
    rows, cols = (origin - corner).T
    whole = sliding_window_view(valid, (tile_px, tile_px))[rows, cols].all(axis=(1, 2))
    return sliding_window_view(pixels, (tile_px, tile_px, pixels.shape[-1]))[rows, cols, 0], whole


def draw_unlabelled_tiles(
    imagery: Imagery, examples: Examples, survey_area: SurveyArea, lights: Lights | None
) -> UnlabelledTiles | None:
    """Read tiles within the survey's reach. It uses no survey value. Plain pictures have none to give."""
    grid, rng = imagery.grid, np.random.default_rng(0)
    sites, tile_px = examples.sites, examples.pictures.tile_px
    if not grid.crs:
        return None
    latitude, longitude = _places_around(sites, 2 * tile_px * grid.cell_size_m()[0] / 1000, rng)
    corners = np.column_stack(grid.locate(latitude, longitude)) - tile_px / 2
    inside = ((corners >= 0) & (corners <= np.subtract(grid.shape, tile_px))).all(axis=1)
    kept = inside & survey_area.contains(latitude, longitude)
    if kept.sum() < FEWEST_TILES:
        return None
    origin = corners[kept].astype(np.int64)

    _, block, counts = np.unique(origin // BLOCK_PX, axis=0, return_inverse=True, return_counts=True)
    blocks = np.split(np.argsort(block.ravel(), kind="stable"), np.cumsum(counts)[:-1])
    chosen = [blocks[index] for index in np.sort(rng.permutation(len(blocks))[:MOST_BLOCKS])]
    with open_executor(None) as threads:
        parts = list(
            in_order(threads, lambda members: _read_together(imagery, origin[members], tile_px), chosen)
        )
    tiles, whole = (np.concatenate(part) for part in zip(*parts, strict=True))
    read = np.concatenate(chosen)[whole]
    if len(read) < FEWEST_TILES:
        return None
    latitude, longitude = grid.places(*(origin[read] + (tile_px - 1) / 2).T)
    glow = lights_at(lights, latitude, longitude)
    return UnlabelledTiles(tiles[whole], origin[read], points_km(latitude, longitude), glow)
