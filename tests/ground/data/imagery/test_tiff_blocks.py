"""GDAL is the authority on what a GeoTIFF holds."""

import numpy as np
import pytest
import rasterio
from rasterio.windows import Window as GdalWindow
from scipy.ndimage import gaussian_filter

from foodsat_ground.data.grid import Window
from foodsat_ground.data.imagery import open_imagery
from foodsat_shared import FoodsatError
from tests.scenes import INLAND, write_scene

TILED = {"tiled": True, "blockxsize": 48, "blockysize": 32}
SMOOTH = 120 + 400 * gaussian_filter(np.random.default_rng(0).normal(size=(150, 170, 4)), (5, 5, 0))
WINDOWS = [Window(0, 0, 150, 170), Window(32, 48, 64, 96), Window(31, 47, 2, 2), Window(100, 90, 50, 80)]


def scene_of(path, bands=None):
    (scene,) = open_imagery(path, bands, stretch=(0, 255)).scenes
    assert scene.files[0].read_by_blocks
    return scene


def largest_difference(path, bands):
    scene = scene_of(path, bands)
    with rasterio.open(path) as dataset:
        known = dataset.read(bands).transpose(1, 2, 0).astype(float)
    return max(np.abs(scene.read(at, at[2:])[0] - known[at.slices]).max() for at in WINDOWS)


@pytest.mark.parametrize("bands", [(1, 2, 3, 4), (3, 2, 1)])
@pytest.mark.parametrize(
    ("dtype", "profile"),
    [
        ("uint8", {"compress": "deflate", "predictor": 2, "photometric": "minisblack"}),
        ("uint16", {"compress": "deflate", "predictor": 2, "endianness": "big"}),
        ("int16", {"compress": "zstd", "predictor": 2, "bigtiff": "yes"}),
        ("float32", {"compress": "zstd", "predictor": 3, "nodata": float(np.finfo("float32").min)}),
        ("float32", {"compress": "deflate", "predictor": 2}),
        ("float64", {"compress": "deflate"}),
    ],
)
def test_lossless_blocks_are_gdals(tmp_path, dtype, profile, bands):
    path = write_scene(tmp_path / "a.tif", SMOOTH.astype(dtype), **TILED, **profile)
    assert largest_difference(path, bands) == 0


@pytest.mark.parametrize("photometric", ["ycbcr", "rgb", "minisblack"])
def test_jpeg_comes_as_near_to_the_original_as_with_gdal(tmp_path, photometric):
    """Decoders may differ in how they enlarge the colour planes."""
    pixels = SMOOTH[..., :3].astype("uint8")
    path = write_scene(tmp_path / "a.tif", pixels, compress="jpeg", photometric=photometric, **TILED)
    with rasterio.open(path) as dataset:
        reads = open_imagery(path, (1, 2, 3)).read(WINDOWS[0])[0], dataset.read().transpose(1, 2, 0)
    our_error, gdals_error = (np.abs(read.astype(int) - pixels).mean() for read in reads)
    assert our_error <= 1.05 * gdals_error


@pytest.mark.parametrize("kind", ["alpha", "mask"])
def test_hidden_pixels_have_no_data(tmp_path, kind):
    pixels, shown = SMOOTH.astype("uint8"), SMOOTH[..., 3] > 120
    pixels[..., 3] = 255 * shown
    given = (pixels, {}) if kind == "alpha" else (pixels[..., :3], {"mask": shown})
    scene = scene_of(write_scene(tmp_path / "a.tif", given[0], compress="deflate", **TILED, **given[1]))
    assert all(np.array_equal(scene.read(at, at[2:])[1], shown[at.slices]) for at in WINDOWS)


@pytest.mark.parametrize("nodata", [None, 7])
def test_blocks_that_a_sparse_file_leaves_out_have_no_data(tmp_path, nodata):
    profile = {"height": 150, "width": 170, "count": 3, "dtype": "int16", "transform": INLAND, "crs": 4326}
    profile |= TILED | {"compress": "deflate", "sparse_ok": True, "nodata": nodata}
    with rasterio.open(tmp_path / "a.tif", "w", **profile) as file:
        file.write(np.full((3, 32, 48), 99, "int16"), window=GdalWindow(48, 32, 48, 32))
    valid = scene_of(tmp_path / "a.tif").read(WINDOWS[0], WINDOWS[0][2:])[1]
    assert valid[32:64, 48:96].all() and valid.sum() == 32 * 48


def test_no_flipped_bit_in_deflate_changes_the_pixels_unnoticed(tmp_path):
    pixels = SMOOTH[..., :3].astype("uint8")
    whole = write_scene(tmp_path / "a.tif", pixels, compress="deflate", **TILED).read_bytes()
    refused = 0
    for place in np.random.default_rng(1).integers(len(whole) // 2, len(whole), 40):
        (path := tmp_path / f"{place}.tif").write_bytes(
            whole[:place] + bytes([whole[place] ^ 4]) + whole[place + 1 :]
        )
        try:
            assert np.array_equal(scene_of(path).read(WINDOWS[0], WINDOWS[0][2:])[0], pixels)
        except FoodsatError as error:
            refused += "corrupt" in str(error)
    assert refused > 30


def test_a_cut_jpeg_file_is_refused(tmp_path):
    path = write_scene(
        tmp_path / "a.tif", SMOOTH[..., :3].astype("uint8"), compress="jpeg", photometric="ycbcr", **TILED
    )
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(FoodsatError, match="cut"):
        scene_of(path).read(WINDOWS[0], WINDOWS[0][2:])
