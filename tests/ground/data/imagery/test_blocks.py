import numpy as np
import pytest
import rasterio

from foodsat_ground.data.grid import Window
from foodsat_ground.data.imagery.blocks import unpack_blocks
from foodsat_shared import FoodsatError
from tests.ground.data.imagery.test_reading import PIXELS, copied, whole
from tests.scenes import write_scene

TILED = {"tiled": True, "blockxsize": 64, "blockysize": 64, "compress": "deflate"}


@pytest.mark.parametrize("window", [Window(0, 0, 240, 360), Window(128, 64, 100, 290)])
def test_blocks_of_a_cog_are_unpacked_directly(tmp_path, window):
    pixels = np.zeros((*window[2:], 3), np.uint8)
    with rasterio.open(copied(tmp_path, "cog.tif", "COG", compress="deflate", blocksize=64)) as dataset:
        assert unpack_blocks(dataset, window, pixels)
    assert np.array_equal(pixels, PIXELS[window.slices])


@pytest.mark.parametrize(
    "options",
    [{"predictor": 2}, {"interleave": "band"}, {"compress": "lzw"}, {"nbits": 7}, {"endianness": "big"}, {}],
)
def test_every_way_of_storing_blocks_reads_as_in_gdal(tmp_path, options):
    holed = PIXELS // 2
    holed[64:128, :64] = 0  # a block that is left out of the file
    for name, pixels in (("whole.tif", PIXELS // 2), ("holed.tif", holed)):
        path = write_scene(tmp_path / name, pixels, sparse_ok=True, **TILED | options)
        assert np.array_equal(whole(path)[0], pixels)


def test_a_corrupt_block_is_refused(tmp_path):
    path = write_scene(tmp_path / "scene.tif", PIXELS, **TILED)
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)
    with pytest.raises(FoodsatError, match="corrupt"):
        whole(path)
