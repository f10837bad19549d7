"""Turning a fitted ground model into tables, which hold no site and which `map` only looks up."""

from collections.abc import Callable

import numpy as np
from affine import Affine

from foodsat_ground.data.error_model import ErrorModel
from foodsat_ground.data.grid import WGS84, Floats, Grid, reproject_points
from foodsat_ground.data.ground_map import GroundMap, Layer, look_up
from foodsat_ground.data.night import Lights
from foodsat_ground.data.survey import Sites
from foodsat_ground.learn.ground_map import GroundModel
from foodsat_ground.learn.places import points_km

FINEST_CELL_M = 2000.0
MOST_CELLS_A_SIDE = 2048
MARGIN_SHARE, LEAST_MARGIN_M = 0.25, 200_000.0
# The process is smooth, so it is worked out at fewer nodes and interpolated.
LEVEL_NODES, STD_NODES = 256, 96
CUBE_NODES, CUBE_REACH = 41, 6.0  # in whitened colour


def survey_grid(sites: Sites) -> Grid:
    """Return a grid in metres around the sites, centred on them so that the date line is no edge."""
    x, y, z = points_km(sites.latitude, sites.longitude).mean(axis=0)
    latitude, longitude = np.degrees([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)])
    crs = f"+proj=aeqd +lat_0={latitude:.0f} +lon_0={longitude:.0f} +datum=WGS84 +units=m"
    east, north = reproject_points(WGS84, crs, sites.longitude, sites.latitude)
    extent_m = max(np.ptp(east), np.ptp(north))
    margin_m = max(MARGIN_SHARE * extent_m, LEAST_MARGIN_M)
    cell_m = max(FINEST_CELL_M, float(np.ceil((extent_m + 2 * margin_m) / MOST_CELLS_A_SIDE)))
    rows, cols = (int((np.ptp(axis) + 2 * margin_m) / cell_m) + 1 for axis in (north, east))
    left, top = (float(round(edge, -4)) for edge in (east.min() - margin_m, north.max() + margin_m))
    return Grid(rows, cols, Affine(cell_m, 0, left, 0, -cell_m, top), crs)


def _over_grid(function: Callable[[Floats], Floats], grid: Grid, nodes: int) -> Layer:
    rows, cols = (np.linspace(0, count - 1, min(nodes, count)) for count in grid.shape)
    points = points_km(*grid.places(*np.meshgrid(rows, cols, indexing="ij")))
    coarse = function(points.reshape(-1, 3)).reshape(len(rows), len(cols)).astype(np.float32)
    between = (np.linspace(0, few - 1, many) for few, many in zip(coarse.shape, grid.shape, strict=True))
    return look_up(coarse, np.meshgrid(*between, indexing="ij"))


def tabulate(model: GroundModel, grid: Grid, lights: Lights | None, errors: ErrorModel) -> GroundMap:
    share = model.colour_share
    by_place = (1 - share) * _over_grid(model.place.level, grid, LEVEL_NODES) + share * model.colour.intercept
    if lights:
        slopes = (1 - share) * model.place.slopes + share * model.colour.slopes
        by_place += model.standard_lights(np.moveaxis(lights.layers, 0, -1)) @ slopes

    axis = np.linspace(-CUBE_REACH, CUBE_REACH, CUBE_NODES)
    cube = np.stack(np.meshgrid(axis, axis, axis, indexing="ij"), axis=-1)
    by_colour = share * np.array([model.basis.at(plane.reshape(-1, 3)) @ model.colour.heights for plane in cube])
    whitening, step = model.basis.whitening, axis[1] - axis[0]
    colour_axes = np.vstack([whitening.matrix, CUBE_REACH - whitening.mean @ whitening.matrix]) / step
    return GroundMap(
        grid,
        by_place=by_place.astype(np.float32),
        std=_over_grid(model.std_at, grid, STD_NODES),
        by_colour=by_colour.reshape(cube.shape[:3]).astype(np.float32),
        colour_axes=colour_axes.astype(np.float32),
        errors=errors,
    )
