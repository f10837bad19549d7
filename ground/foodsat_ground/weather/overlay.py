"""Laying clouds over pixels, and generated clouds for training tiles."""

from functools import lru_cache

import numpy as np
from numba import njit
from numpy.typing import ArrayLike, NDArray

from foodsat_ground.weather import latent
from foodsat_ground.weather.opacity import Opacity

Pixels = NDArray[np.uint8]

WHITE = 255
TEXTURE_PX = 512
TEXTURE_BELLS = ((1.0, 0.1), (2.0, 0.25), (4.0, 0.35), (8.0, 0.3))


@njit(cache=True, nogil=True)
def _blend(pixels: Pixels, opacity: Opacity, colours: NDArray[np.float32]) -> Pixels:
    """Blend [pictures, pixels, bands] towards each picture's colour."""
    clouded = np.empty_like(pixels)
    for picture in range(pixels.shape[0]):
        for pixel in range(pixels.shape[1]):
            share = opacity[picture, pixel]
            for band in range(pixels.shape[2]):
                ground = np.float32(pixels[picture, pixel, band])
                mixed = ground + share * (colours[picture, band] - ground) + np.float32(0.5)
                clouded[picture, pixel, band] = np.int32(mixed)
    return clouded


def lay_clouds(pixels: Pixels, opacity: ArrayLike) -> Pixels:
    """Return `pixels` [..., bands] under white cloud. `opacity` (0 to 1) broadcasts to [...]."""
    bands = pixels.shape[-1]
    each = np.broadcast_to(np.asarray(opacity, np.float32), pixels.shape[:-1]).clip(0, 1)
    flat = np.ascontiguousarray(pixels).reshape(1, -1, bands)
    return _blend(flat, each.reshape(1, -1), np.full((1, bands), WHITE, np.float32)).reshape(pixels.shape)


@lru_cache(maxsize=4)
def _textures(tile_px: int) -> latent.Field:
    sheet = latent.draw(TEXTURE_BELLS, (TEXTURE_PX + tile_px,) * 2, np.random.default_rng(0))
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
    flat = np.ascontiguousarray(tiles).reshape(count, tile_px**2, bands)
    clouded = _blend(flat, np.ascontiguousarray(opacity).reshape(count, tile_px**2), WHITE - shade)
    return clouded.reshape(tiles.shape), opacity
