"""Cloud history with known statistics, made without foodsat's own generator."""

import numpy as np
import rasterio
from affine import Affine
from scipy.ndimage import gaussian_filter
from scipy.stats import norm

DEGREES = Affine(0.05, 0, 3, 0, -0.05, 13)


def markov_lines(after_clear, after_cloud, shape, seed=0):
    """Return 0s and 1s that follow the chain along the first axis, and are independent along the others."""
    draws = np.random.default_rng(seed).random(shape)
    states = np.empty(shape, np.uint8)
    states[0] = draws[0] < after_clear / (after_clear + 1 - after_cloud)
    for step in range(1, shape[0]):
        states[step] = draws[step] < np.where(states[step - 1], after_cloud, after_clear)
    return states


def blurred_days(days, side, cover, sigma_px=2.0, persistence=0.0, seed=0):
    """Return masks cut from blurred noise, whose correlation at d pixels is exp(-d² / 4 sigma²)."""
    noise = np.random.default_rng(seed).standard_normal((days, side, side))
    for day in range(1, days):
        noise[day] = persistence * noise[day - 1] + (1 - persistence**2) ** 0.5 * noise[day]
    hidden = gaussian_filter(noise, (0, sigma_px, sigma_px), mode="wrap")
    return (hidden / hidden.std() > norm.isf(cover)).astype(np.uint8)


def save_raster(path, bands, transform=DEGREES, crs="EPSG:4326", names=None, **options):
    bands = bands[None] if bands.ndim == 2 else bands
    count, height, width = bands.shape
    with rasterio.open(
        path, "w", "GTiff", width, height, count, crs, transform, bands.dtype, **options
    ) as raster:
        raster.write(bands)
        if names:
            raster.descriptions = names
    return path
