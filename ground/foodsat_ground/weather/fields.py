"""Skies: seeded sources of cloud fields, generated from a weather or cut from real clouds."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from itertools import count

import numpy as np
from numpy.typing import ArrayLike

from foodsat_ground.data.grid import Floats
from foodsat_ground.weather import latent
from foodsat_ground.weather.drawing import draw_latent
from foodsat_ground.weather.model import Weather
from foodsat_ground.weather.opacity import Opacity, graded, solid
from foodsat_shared import FoodsatError

Shape = tuple[int, int]
Seed = int | Sequence[int]  # such as (the user's seed, the run's number)
Places = tuple[Floats, Floats]  # each cell's latitude and longitude

MAX_TRIES = 2000


class Sky(ABC):
    description: str  # one sentence for a report

    @abstractmethod
    def days(
        self, shape: Shape, seed: Seed, places: Places | None = None, forecast: ArrayLike | None = None
    ) -> Iterator[Opacity]:
        """Yield the opacity of each cell, for one day after another, without end.

        Generated clouds follow `forecast` (p(cloud) in each cell, NaN for none), else the cover at `places`.
        """

    def draw(
        self, shape: Shape, seed: Seed, places: Places | None = None, forecast: ArrayLike | None = None
    ) -> Opacity:
        return next(self.days(shape, seed, places, forecast))


def _chain_components(weather: Weather) -> latent.Components:
    """Return the components whose cloud indicators are correlated as the chain's are."""
    memory = weather.cloud_after_cloud - weather.cloud_after_clear
    if memory == 0 or not 0 < weather.cover < 1:
        return []
    if memory < 0:
        neighbours = min(abs(float(latent.latent_correlation(weather.cover, memory))), 1 - 1e-9)
        return [((-2 * np.log(neighbours)) ** -0.5, 1.0)]
    distances = np.unique(np.geomspace(1, 4 + 5 / (1.001 - memory), 24).round())
    return latent.fit_components(weather.cover, distances, memory**distances)


def _without_longest(components: latent.Components, share: float) -> latent.Components:
    """Take `share` of the variance from the longest components, and scale up what is left."""
    kept, owed = [], share
    for length, own in sorted(components, reverse=True):
        kept.append((length, max(own - owed, 0) / (1 - share)))
        owed = max(owed - own, 0)
    return [component for component in kept if component[1] > 0]


class GeneratedSky(Sky):
    """Clouds drawn from a weather whose step is a cell: see `Weather.for_cells`."""

    def __init__(self, weather: Weather) -> None:
        self.weather = weather
        self.components = [(s.length_steps, s.share) for s in weather.scales] or _chain_components(weather)
        self.mapped_components = self.components
        if weather.cover_map and np.isfinite(weather.cover_map.blocks()).any():
            # The map holds part of the widest patterns, which must not be drawn a second time.
            spread = np.nanvar(latent.threshold(weather.cover_map.blocks().clip(0.01, 0.99)))
            self.mapped_components = _without_longest(self.components, float(spread / (1 + spread)))
        kind = "a correlated cloud field" if weather.scales else "a Markov chain"
        self.description = f"Clouds are generated from {kind} with {weather.cover:.0%} cover overall."

    def days(
        self, shape: Shape, seed: Seed, places: Places | None = None, forecast: ArrayLike | None = None
    ) -> Iterator[Opacity]:
        weather, rng = self.weather, np.random.default_rng(seed)
        components, cover = self.components, np.asarray(weather.cover)
        if places is not None and weather.cover_map:
            mapped = weather.cover_map.at(*places)
            cover = np.where(np.isnan(mapped), cover, mapped)
            components = self.mapped_components if np.isfinite(mapped).mean() > 0.5 else components
        if forecast is not None:
            cover = np.where(np.isnan(forecast), cover, forecast)
        threshold = latent.threshold(cover)
        alternates = not weather.scales and weather.cloud_after_cloud < weather.cloud_after_clear
        sign = 1 - 2 * (np.indices(shape).sum(axis=0) % 2) if alternates else 1
        field = draw_latent(components, shape, rng)
        while True:
            excess = sign * field - threshold
            yield graded(excess) if weather.scales else solid(excess > 0)
            fresh = draw_latent(components, shape, rng)
            field = weather.persistence * field + (1 - weather.persistence**2) ** 0.5 * fresh


class RecordedSky(Sky):
    """Windows of real clouds, each from a random place. Days follow the scenes' order."""

    def __init__(self, scenes: Sequence[Opacity], pixels_per_cell: float, name: str) -> None:
        """`scenes` are NaN where they have no data. No window holds such a pixel."""
        self.scenes, self.pixels_per_cell, self.name = scenes, pixels_per_cell, name
        scale = "a pixel" if pixels_per_cell == 1 else f"{pixels_per_cell:.3g} pixels"
        self.description = f"Clouds are windows of {name}, {scale} to a cell."

    def days(
        self, shape: Shape, seed: Seed, places: Places | None = None, forecast: ArrayLike | None = None
    ) -> Iterator[Opacity]:
        rng = np.random.default_rng(seed)
        rows, cols = ((np.arange(cells) * self.pixels_per_cell + 0.5).astype(int) for cells in shape)
        scenes = [scene for scene in self.scenes if scene.shape[0] > rows[-1] and scene.shape[1] > cols[-1]]
        if not scenes:
            raise FoodsatError(
                f"{self.name}: it has {' × '.join(map(str, self.scenes[0].shape))} pixels, but "
                f"{shape[0]} × {shape[1]} cells need {rows[-1] + 1} × {cols[-1] + 1}. Use a wider cloud "
                "picture, take --pixel-a-cell, or fit a weather to this one with `foodsat clouds`."
            )
        misses = 0
        first, corner = rng.integers(len(scenes)), rng.random(2)
        for day in count():
            scene = scenes[(first + day) % len(scenes)]
            top, left = (corner * np.subtract(scene.shape, (rows[-1], cols[-1]))).astype(int)
            window = scene[top + rows[:, None], left + cols]
            misses = misses + 1 if np.isnan(window).any() else 0
            if misses == MAX_TRIES:
                raise FoodsatError(
                    f"{self.name}: each of {MAX_TRIES:,} windows of {shape[0]} × {shape[1]} cells had gaps. "
                    "Use a cloud picture with fewer gaps, or fit a weather to it with `foodsat clouds`."
                )
            if not misses:
                yield window
            # The same scene in the same place would give the same clouds again.
            if misses or (day + 1) % len(scenes) == 0:
                corner = rng.random(2)
