"""The methods that need no TensorFlow: baselines, ridge regression on features, and kriging."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from sklearn.linear_model import Ridge
from sklearn.preprocessing import StandardScaler

from foodsat_ground.data.grid import Floats
from foodsat_ground.paper.study.learner import (
    FLOAT_BYTES,
    Fitted,
    FoldData,
    Learner,
    MethodInputs,
    means_by_owner,
    whole_pictures,
)
from foodsat_ground.predict.examples.dataset import Examples, Tiles
from foodsat_ground.predict.kriging.cross_validation import predict_by_location, predict_mean
from foodsat_ground.predict.kriging.model import KrigingInputs, KrigingModel
from foodsat_ground.predict.validation.folds import group_sites, held_out_masks
from foodsat_ground.predict.validation.scores import Indices, bin_of
from foodsat_ground.predict.whitening import Whitening

PENALTIES = np.logspace(-2, 6, 17)

Extractor = Callable[[Tiles], NDArray[np.floating]]

RANDOM_FILTERS = 128
PATCH_PX = 3
TILES_A_PRODUCT = 64
# A Gaussian process keeps a place and a weight for each training site.
PROCESS_FLOATS_A_SITE = 4


def mean_over_tiles(examples: Examples, extract: Extractor) -> Floats:
    everything = np.arange(len(examples.pictures))
    return np.concatenate(
        [means_by_owner(extract(tiles), picture) for tiles, picture in examples.tiles_of(everything)]
    )


def of_whole_pictures(examples: Examples, extract: Extractor) -> Floats:
    reads = examples.in_reads(np.arange(len(examples.pictures)))
    return np.concatenate([extract(whole_pictures(examples.pictures, some)) for some in reads]).astype(float)


def _best_penalty(features: Floats, values: Floats, groups: Indices) -> float:
    """Hold whole places out here too: neighbours in both parts would favour too little penalty."""
    errors = np.zeros(len(PENALTIES))
    for held_out in held_out_masks(groups):
        targets = np.tile(values[~held_out, None], len(PENALTIES))
        ridge = Ridge(PENALTIES, solver="svd").fit(features[~held_out], targets)
        errors += np.square(ridge.predict(features[held_out]) - values[held_out, None]).sum(axis=0)
    return float(PENALTIES[errors.argmin()])


def ridge_on(features: Floats, extractor_bytes: int = 0) -> Learner:
    """`features` has a row for each picture."""

    def learn(data: FoldData) -> Fitted:
        site, chosen = data.train.pictures.site, data.fold.train_pictures
        known, scaler = data.train.sites.take(data.fold.train), StandardScaler()
        scaled = scaler.fit_transform(means_by_owner(features[chosen], site[chosen]))
        ridge = Ridge(_best_penalty(scaled, known.value, group_sites(known)[0])).fit(scaled, known.value)
        predicted = ridge.predict(scaler.transform(means_by_owner(features, site)))
        return Fitted(extractor_bytes + FLOAT_BYTES * (features.shape[1] + 1), of_sites=predicted.__getitem__)

    return learn


def commonest_bin(given: MethodInputs) -> Learner:
    def learn(data: FoldData) -> Fitted:
        sites, fold = data.train.sites, data.fold
        commonest = int(np.bincount(bin_of(sites.value[fold.train])).argmax())
        return Fitted(
            FLOAT_BYTES + 1, lambda test: predict_mean(sites, replace(fold, test=test)), fixed_bin=commonest
        )

    return learn


def latitude(given: MethodInputs) -> Learner:
    return ridge_on(given.examples.sites.latitude[given.examples.pictures.site, None])


def location(given: MethodInputs) -> Learner:
    return lambda data: Fitted(
        FLOAT_BYTES * PROCESS_FLOATS_A_SITE * len(data.fold.train),
        lambda test: predict_by_location(data.train.sites, replace(data.fold, test=test)),
    )


def colour(given: MethodInputs) -> Learner:
    def moments(tiles: Tiles) -> NDArray[np.floating]:
        bands = np.ascontiguousarray(tiles.reshape(len(tiles), -1, tiles.shape[-1]).swapaxes(1, 2), float)
        return np.hstack([bands.mean(axis=2), np.square(bands).mean(axis=2)])

    mean, square = np.hsplit(mean_over_tiles(given.examples, moments), 2)
    return ridge_on(np.hstack([mean, np.sqrt((square - mean**2).clip(0))]))


def _patches(tiles: NDArray[np.floating]) -> NDArray[np.floating]:
    shape = PATCH_PX, PATCH_PX, tiles.shape[-1]
    return sliding_window_view(tiles, shape, (1, 2, 3)).reshape(len(tiles), -1, np.prod(shape))


def random_features(given: MethodInputs) -> Learner:
    """Filters are patches of the imagery, and each is rectified both ways, as in MOSAIKS."""
    examples, rng = given.examples, np.random.default_rng(given.seed)
    sources = np.sort(rng.permutation(len(examples.pictures))[:RANDOM_FILTERS])
    sample = np.concatenate(
        [tiles[rng.integers(len(tiles), size=RANDOM_FILTERS)] for tiles, _ in examples.tiles_of(sources)]
    )
    whiten = Whitening.of(sample)
    filters = rng.choice(np.concatenate(_patches(whiten(sample))), RANDOM_FILTERS).T

    def rectified(tiles: Tiles) -> NDArray[np.floating]:
        responses = _patches(whiten(tiles)) @ filters
        mean, above = responses.mean(axis=1), responses.clip(0).mean(axis=1)
        return np.hstack([above, above - mean])

    def extract(tiles: Tiles) -> NDArray[np.floating]:
        return np.concatenate(
            [rectified(tiles[at : at + TILES_A_PRODUCT]) for at in range(0, len(tiles), TILES_A_PRODUCT)]
        )

    return ridge_on(mean_over_tiles(examples, extract), filters.nbytes)


def kriging(given: MethodInputs) -> Learner:
    inputs = KrigingInputs.of(given.examples, given.lights, given.imagery)

    def learn(data: FoldData) -> Fitted:
        model = KrigingModel(replace(inputs, sites=data.train.sites).for_fold(data.fold), data.fold.train)
        floats = PROCESS_FLOATS_A_SITE * (len(data.fold.train) + len(model.ridge.coefficients))
        return Fitted(FLOAT_BYTES * floats, lambda test: model.predict(test)[0])

    return learn
