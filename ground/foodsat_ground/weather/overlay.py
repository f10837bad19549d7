"""Laying clouds over pixels, and generated clouds for training tiles."""

from functools import lru_cache

import numpy as np
from numba import njit
from numpy.typing import ArrayLike, NDArray

from foodsat_ground.weather.drawing import Field, draw_latent
from foodsat_ground.weather.opacity import Opacity

Pixels = NDArray[np.uint8]

WHITE = 255
TEXTURE_PX = 512
TEXTURE_COMPONENTS = ((1.0, 0.1), (2.0, 0.25), (4.0, 0.35), (8.0, 0.3))


@njit(cache=True, nogil=True)
def _blend(pixels: Pixels, opacity: Opacity, colours: NDArray[np.float32], bands: tuple[int, ...]) -> Pixels:
    """Blend pictures, each one flat row of pixels, towards each picture's colour."""
    clouded = np.empty_like(pixels)
    for picture in range(len(pixels)):
        source, shares, target = pixels[picture], opacity[picture], clouded[picture]
        colour = colours[picture]
        # A tuple's length is fixed when it compiles, which lets the compiler use vectors.
        for pixel in range(len(shares)):
            share = min(max(shares[pixel], np.float32(0)), np.float32(1))
            for band in range(len(bands)):
                ground = np.float32(source[len(bands) * pixel + band])
                mixed = ground + share * (colour[band] - ground) + np.float32(0.5)
                target[len(bands) * pixel + band] = np.int32(mixed)
    return clouded


def _clouded(pixels: Pixels, opacity: ArrayLike, colours: NDArray[np.float32]) -> Pixels:
    bands = pixels.shape[-1]
    each = np.ascontiguousarray(np.broadcast_to(opacity, pixels.shape[:-1]), np.float32)
    rows = len(colours), each.size // max(len(colours), 1)
    flat = np.ascontiguousarray(pixels).reshape(rows[0], bands * rows[1])
    return _blend(flat, each.reshape(rows), colours, (0,) * bands).reshape(pixels.shape)


def lay_clouds(pixels: Pixels, opacity: ArrayLike) -> Pixels:
    """Return `pixels` [..., bands] under white cloud. `opacity` (0 to 1) broadcasts to [...]."""
    return _clouded(pixels, opacity, np.full((1, pixels.shape[-1]), WHITE, np.float32))


@lru_cache(maxsize=4)
def _textures(tile_px: int) -> Field:
    sheet = draw_latent(TEXTURE_COMPONENTS, (TEXTURE_PX + tile_px,) * 2, np.random.default_rng(0))
    return np.lib.stride_tricks.sliding_window_view(sheet, (tile_px, tile_px))


def cloud_textures(count: int, tile_px: int, rng: np.random.Generator) -> Opacity:
    """Return [count, tile_px, tile_px] opacities: even veils to broken cloud, about half of them cloudy."""
    opacity = _textures(tile_px)[tuple(rng.integers(TEXTURE_PX, size=(2, count)))]
    level, roughness = rng.random((2, count, 1, 1), np.float32)
    # Squaring puts most tiles near the limit between clear and cloudy, where the network has most to learn.
    level *= level
    opacity *= np.maximum(roughness - 0.3, 0) * np.minimum(level * 2, 0.6)
    opacity += level
    return np.clip(opacity, 0, 1, out=opacity)


def cloud_tiles(tiles: Pixels, rng: np.random.Generator) -> tuple[Pixels, Opacity]:
    """Lay a generated cloud over each of `tiles` [N, px, px, bands]. Return them and their opacities.

    A tile is cloudy where its mean opacity `is_cloudy`.
    """
    count, tile_px, _, bands = tiles.shape
    opacity = cloud_textures(count, tile_px, rng)
    # Real cloud is seldom pure white: it has shade, and a tint from the air.
    shade = 35 * rng.random((count, 1), np.float32) ** 3 + 6 * rng.random((count, bands), np.float32)
    return _clouded(tiles, opacity, WHITE - shade), opacity
