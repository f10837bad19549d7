"""Opening the ground that a simulated camera looks at."""

from pathlib import Path

from foodsat_ground.data.grid import Grid
from foodsat_ground.data.imagery import open_imagery
from foodsat_ground.data.model.spec import PixelSpec
from foodsat_ground.simulate.camera import Ground, pixel_grid
from foodsat_shared import FoodsatError


def ground_on_grid(imagery: Path, grid: Grid, cell_px: int, like: PixelSpec | None = None) -> Ground:
    """Read the ground under a need map's grid of cells."""
    source = open_imagery(imagery, like=like, grid=pixel_grid(grid, cell_px))
    pixels, valid = source.read(source.grid.window)
    if not valid.any():
        raise FoodsatError(f"{imagery}: it has no data under the plan. Name imagery of the need map's area.")
    return Ground(pixels, valid, cell_px)
