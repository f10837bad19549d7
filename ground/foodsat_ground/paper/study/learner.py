"""What a method is given in each cross-validation fold, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from foodsat_ground.data.grid import Floats
from foodsat_ground.data.imagery import Imagery
from foodsat_ground.paper.resnet_weights import Weights
from foodsat_ground.predict.examples.dataset import Examples, SitePictures, Tiles, whole_tiles
from foodsat_ground.predict.kriging.night_lights import Lights
from foodsat_ground.predict.network.distilling import UnlabelledTiles
from foodsat_ground.predict.validation.folds import FOLD_COUNT, Fold, Split
from foodsat_ground.predict.validation.scores import Indices, bin_of

PAPER_TEST_SHARE = 0.2

FLOAT_BYTES = 4


@dataclass(frozen=True, eq=False)
class FoldData:
    fold: Fold
    train: Examples  # only `fold.train` has labels here, so no method can read a held-out one
    test: Examples


def labelled_only(examples: Examples, sites: ArrayLike = ()) -> Examples:
    """Hide the values of all other sites."""
    values = np.where(np.isin(np.arange(len(examples.sites)), sites), examples.sites.value, np.nan)
    return replace(examples, sites=replace(examples.sites, value=values))


def _fold_data(fold: Fold, train: Examples, test: Examples) -> FoldData:
    return FoldData(fold, labelled_only(train, fold.train), labelled_only(test))


def spatial_folds(examples: Examples, split: Split) -> list[FoldData]:
    return [_fold_data(fold, examples, examples) for fold in split.folds]


def leaky_site_folds(examples: Examples, seed: int) -> list[FoldData]:
    """Assign sites to folds at random, so that each is scored with its neighbours in training."""
    assigned = np.random.default_rng(seed).permutation(len(examples.sites)) % FOLD_COUNT
    pairs = (
        (np.flatnonzero(assigned != fold), np.flatnonzero(assigned == fold)) for fold in range(FOLD_COUNT)
    )
    return [
        _fold_data(Fold(train, test, examples.pictures_of(train)), examples, examples)
        for train, test in pairs
    ]


def leaky_tile_folds(examples: Examples, seed: int) -> list[FoldData]:
    """The paper's split: a fifth of each picture's tiles is scored, and the rest of that picture trains."""
    pictures, whole = examples.pictures, whole_tiles(examples.pictures.valid, examples.pictures.tile_px)
    order = np.where(whole, np.random.default_rng(seed).random(whole.shape), np.inf).reshape(len(whole), -1)
    rank = order.argsort(axis=1).argsort(axis=1).reshape(whole.shape)
    tested = rank < np.maximum(1, np.round(PAPER_TEST_SHARE * whole.sum(axis=(1, 2), keepdims=True)))

    def only(tiles: NDArray[np.bool_]) -> Examples:
        return replace(
            examples,
            pictures=replace(pictures, valid=tiles.repeat(pictures.tile_px, 1).repeat(pictures.tile_px, 2)),
        )

    trained = np.flatnonzero((whole & ~tested).any(axis=(1, 2)))
    fold = Fold(np.unique(pictures.site[trained]), np.arange(len(examples.sites)), trained)
    return [_fold_data(fold, only(whole & ~tested), only(tested))]


def shuffled(examples: Examples, seed: int) -> Examples:
    sites = examples.sites
    moved = sites.take(np.random.default_rng([seed, 1]).permutation(len(sites)))
    return replace(examples, sites=replace(sites, value=moved.value, children=moved.children))


@dataclass(frozen=True, eq=False)
class NightExamples:
    pictures: SitePictures  # by day
    glow: Floats  # [pictures, reaches]; NaN where the lights are unknown


@dataclass(frozen=True, eq=False)
class MethodInputs:
    """It holds no survey value: those come only with a fold."""

    examples: Examples
    budget: int
    seed: int
    flight_epochs: float | None = None
    lights: Lights | None = None
    imagery: Imagery | None = None
    unlabelled: UnlabelledTiles | None = None
    night: NightExamples | None = None
    imagenet: Weights | None = None
    landcover: Any = None  # the paper's network, trained on land cover


@dataclass(frozen=True, eq=False)
class Fitted:
    """A model of one fold. It has either `of_sites`, or `of_pixels` for tiles or whole pictures."""

    size_bytes: int
    of_sites: Callable[[Indices], Floats] | None = None
    # Gives need, or, where there are `bin_values`, the probability of each bin.
    of_pixels: Callable[[Tiles], NDArray[np.floating]] | None = None
    bin_values: Floats | None = None
    fixed_bin: int | None = None

    def need_of(self, outputs: NDArray[np.floating]) -> Floats:
        return np.clip(outputs if self.bin_values is None else outputs @ self.bin_values, 0, 1).astype(float)

    def bin_of(self, outputs: NDArray[np.floating]) -> Indices:
        if self.fixed_bin is not None:
            return np.full(len(outputs), self.fixed_bin)
        return bin_of(self.need_of(outputs)) if self.bin_values is None else outputs.argmax(axis=1)


Learner = Callable[[FoldData], Fitted]


def means_by_owner(rows: NDArray[np.floating], owner: Indices) -> Floats:
    """Average the rows of each owner. `owner` is sorted."""
    _, starts, counts = np.unique(owner, return_index=True, return_counts=True)
    return (np.add.reduceat(rows, starts, dtype=float).T / counts).T


def whole_pictures(pictures: SitePictures, chosen: Indices) -> Tiles:
    """Give missing pixels their picture's mean colour, so that a gap does not look like dark ground."""
    pixels, valid = pictures.pixels[chosen], pictures.valid[chosen]
    if valid.all():
        return pixels
    mean = pixels.mean(axis=(1, 2), where=valid[..., None], keepdims=True)
    return np.where(valid[..., None], pixels, mean.round().astype(np.uint8))
