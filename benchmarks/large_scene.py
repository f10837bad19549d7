"""A large tiled, deflated scene, made in seconds by writing a few compressed blocks again and again."""

import struct
import zlib
from pathlib import Path

import numpy as np
import rasterio
from affine import Affine
from scipy.ndimage import gaussian_filter

from benchmarks.measure import real_data

BLOCK_PX = 512
SHORT, LONG8 = 3, 16


def _blocks():
    if folder := real_data():
        with rasterio.open(folder / "nigeria/day.tif") as dataset:
            picture = dataset.read().transpose(1, 2, 0)
    else:
        noise = gaussian_filter(np.random.default_rng(0).normal(size=(1536, 2048, 3)), (3, 3, 0))
        picture = (90 + 150 * noise).clip(1, 255).astype(np.uint8)
    corners = [(row * BLOCK_PX, col * BLOCK_PX) for row in range(3) for col in range(4)]
    return [zlib.compress(picture[row:, col:][:BLOCK_PX, :BLOCK_PX].tobytes()) for row, col in corners]


def write_large_scene(path: Path, side_px: int, pixel_deg: float = 9e-5) -> Path:
    """Write a BigTIFF by hand, since GDAL would compress each block anew. No two blocks share bytes."""
    blocks = _blocks()
    count = (-(-side_px // BLOCK_PX)) ** 2
    sizes = np.array([len(blocks[index % len(blocks)]) for index in range(count)], "<u8")
    offsets = 16 + sizes.cumsum() - sizes
    tables = 16 + int(sizes.sum())
    # Width, height, bits, deflate, RGB, bands, block width and height, and the blocks' offsets and sizes.
    tags = [(256, LONG8, 1, side_px), (257, LONG8, 1, side_px), (258, SHORT, 1, 8), (259, SHORT, 1, 8)]
    tags += [(262, SHORT, 1, 2), (277, SHORT, 1, 3), (322, SHORT, 1, BLOCK_PX), (323, SHORT, 1, BLOCK_PX)]
    tags += [(324, LONG8, count, tables), (325, LONG8, count, tables + 8 * count)]
    with path.open("wb") as file:
        file.write(struct.pack("<2sHHHQ", b"II", 43, 8, 0, tables + 16 * count))
        file.writelines(blocks[index % len(blocks)] for index in range(count))
        file.write(offsets.tobytes() + sizes.tobytes() + struct.pack("<Q", len(tags)))
        file.writelines(struct.pack("<HHQQ", *tag) for tag in tags)
        file.write(bytes(8))
    with rasterio.open(path, "r+") as dataset:
        dataset.crs, dataset.transform = "EPSG:4326", Affine(pixel_deg, 0, 6, 0, -pixel_deg, 12)
    return path
