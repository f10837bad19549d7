"""Writing a cloud-optimised GeoTIFF of any size, whole or not at all."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import rasterio
import rasterio.shutil
from numpy.typing import NDArray

from foodsat_ground.data import raster  # noqa: F401  (it bounds GDAL's memory)
from foodsat_ground.data.grid import Grid, Window
from foodsat_shared.files import draft_beside, whole_file


def write_cog(
    path: Path,
    grid: Grid,
    band_names: Sequence[str],
    tags: dict[str, str],
    pieces: Iterable[tuple[Window, NDArray[np.float32]]],
) -> None:
    # The COG driver only copies, so the pieces go into a plain tiled file first.
    tiled = draft_beside(path)
    profile = {"height": grid.rows, "width": grid.cols, "transform": grid.transform, "crs": grid.crs}
    try:
        with rasterio.open(
            tiled,
            "w",
            "GTiff",
            count=len(band_names),
            dtype="float32",
            nodata=np.nan,
            tiled=True,
            sparse_ok=True,
            bigtiff="IF_SAFER",
            **profile,
        ) as dataset:
            dataset.descriptions = tuple(band_names)
            dataset.update_tags(**tags)
            for window, layers in pieces:
                dataset.write(layers, window=rasterio.windows.Window.from_slices(*window.slices))
        with whole_file(path) as draft:
            rasterio.shutil.copy(
                tiled,
                draft,
                driver="COG",
                compress="DEFLATE",
                level=1,
                num_threads="ALL_CPUS",
                bigtiff="IF_SAFER",
                resampling="AVERAGE",
            )
    finally:
        tiled.unlink(missing_ok=True)
