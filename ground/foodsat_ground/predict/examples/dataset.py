"""The labelled dataset: pictures cut from imagery into files, and streamed from disk a few at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np
from numpy.typing import NDArray

from foodsat_ground.data.executors import in_order, open_executor
from foodsat_ground.data.grid import Floats, Window
from foodsat_ground.data.imagery import Imagery
from foodsat_ground.data.survey import Sites
from foodsat_ground.predict.examples.site_windows import windows_in_pictures, windows_on_grid
from foodsat_ground.predict.validation.scores import Indices
from foodsat_ground.progress import track
from foodsat_onboard.tiles import split_tiles
from foodsat_shared import FoodsatError
from foodsat_shared.files import naming_write_faults

Tiles = NDArray[np.uint8]

PICTURES_A_TASK = 64
PIXELS_A_READ = 2**22


@dataclass(frozen=True, eq=False)
class SitePictures:
    pixels: NDArray[np.uint8]  # [N, size, size, bands]
    valid: NDArray[np.bool_]  # [N, size, size]
    site: NDArray[np.int64]  # [N], rising: whose label each picture has
    origin: NDArray[np.int64]  # [N, 2]: the row and column of each top left pixel, on one grid
    tile_px: int

    def __len__(self) -> int:
        return len(self.site)


def whole_tiles(valid: NDArray[np.bool_], tile_px: int) -> NDArray[np.bool_]:
    """From masks [..., height, width], return [..., row, column]: the tiles with no missing pixel."""
    rows, cols = (side // tile_px for side in valid.shape[-2:])
    tiles = valid[..., : rows * tile_px, : cols * tile_px]
    return np.asarray(tiles.reshape(*valid.shape[:-2], rows, tile_px, cols, tile_px).all(-3).all(-1))


def read_windows(
    imagery: Imagery, windows: list[Window]
) -> Iterator[tuple[NDArray[np.uint8], NDArray[np.bool_]]]:
    tasks = (windows[start : start + PICTURES_A_TASK] for start in range(0, len(windows), PICTURES_A_TASK))
    with open_executor(None) as executor:
        for pictures in in_order(executor, lambda task: list(map(imagery.read, task)), tasks, ahead=8):
            yield from pictures


def cut_pictures(
    imagery: Imagery, sites: Sites, size_px: int, tile_px: int, scratch: Path, most_per_site: int = 16
) -> SitePictures:
    """Cut one picture around each point, and up to `most_per_site` from each area or plain picture.

    A picture with no whole valid tile is left out, so a site may have none. The files go in `scratch`.
    """
    find = windows_on_grid if imagery.grid.crs else windows_in_pictures
    cuts = find(imagery, sites, size_px, most_per_site)
    scratch.mkdir(parents=True, exist_ok=True)
    kept = []
    # The files have no names, so the system frees their space even after a kill.
    with (
        naming_write_faults(scratch),
        TemporaryFile(dir=scratch) as pixels_file,
        TemporaryFile(dir=scratch) as valid_file,
    ):
        pictures = read_windows(imagery, [cut.window for cut in cuts])
        for (pixels, valid), cut in zip(track(pictures, "Cutting pictures", len(cuts)), cuts, strict=True):
            if whole_tiles(valid, tile_px).any():
                # A plain picture that is smaller than the cut leaves the rest without data.
                missing = (0, size_px - valid.shape[0]), (0, size_px - valid.shape[1])
                whole = valid.shape == (size_px, size_px)
                pixels_file.write((pixels if whole else np.pad(pixels, (*missing, (0, 0)))).tobytes())
                valid_file.write((valid if whole else np.pad(valid, missing)).tobytes())
                kept.append(cut)
        if not kept:
            raise FoodsatError(
                f"{sites.source}: all of its {len(sites):,} sites miss the imagery, since {imagery.path} has "
                "no data around them. Give imagery of the surveyed places."
            )
        pixels_file.flush()
        valid_file.flush()
        shape = len(kept), size_px, size_px
        return SitePictures(
            np.asarray(np.memmap(pixels_file, np.uint8, "r", shape=(*shape, len(imagery.pixels.bands)))),
            np.asarray(np.memmap(valid_file, bool, "r", shape=shape)),
            np.array([cut.site for cut in kept], np.int64),
            np.array([cut.origin for cut in kept], np.int64),
            tile_px,
        )


@dataclass(frozen=True, eq=False)
class Examples:
    sites: Sites  # each has at least one picture
    pictures: SitePictures

    def pictures_of(self, sites: Indices) -> Indices:
        return np.flatnonzero(np.isin(self.pictures.site, sites))

    def in_reads(self, chosen: Indices) -> list[Indices]:
        """Split the chosen pictures into groups that fit in memory."""
        step = max(1, PIXELS_A_READ // self.pictures.pixels.shape[1] ** 2)
        return [chosen[start : start + step] for start in range(0, len(chosen), step)]

    def tiles_of(self, chosen: Indices) -> Iterator[tuple[Tiles, Indices]]:
        """Yield the chosen pictures' whole valid tiles, with the picture that each comes from."""
        tile_px = self.pictures.tile_px
        for some in self.in_reads(chosen):
            valid, pixels = whole_tiles(self.pictures.valid[some], tile_px), self.pictures.pixels[some]
            tiles = split_tiles(pixels.reshape(-1, *pixels.shape[2:]), tile_px)
            yield tiles[valid.ravel()], some[np.nonzero(valid)[0]]


@dataclass(frozen=True, eq=False)
class TileSummary:
    site_means: Floats
    variance_within_pictures: float


def summarise_tiles(examples: Examples, sites: Indices, value_of: Callable[[Tiles], NDArray]) -> TileSummary:
    """Give each tile of `sites` a value, and average them."""
    count = len(examples.pictures.site)
    tiles_in, sums, squares = np.zeros((3, count))
    for tiles, picture in examples.tiles_of(examples.pictures_of(sites)):
        values = value_of(tiles).astype(float)
        tiles_in += np.bincount(picture, minlength=count)
        sums += np.bincount(picture, values, count)
        squares += np.bincount(picture, values**2, count)
    site_sums, site_tiles = (np.bincount(examples.pictures.site, each)[sites] for each in (sums, tiles_in))
    seen = tiles_in > 0
    variances = squares[seen] / tiles_in[seen] - (sums[seen] / tiles_in[seen]) ** 2
    return TileSummary(site_sums / site_tiles, float(variances.clip(0).mean()))
