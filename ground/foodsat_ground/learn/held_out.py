"""Predicting every site from the folds that held it out."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from foodsat_ground.data.executors import core_count
from foodsat_ground.data.grid import Floats
from foodsat_ground.learn.baselines import predict_by_location, predict_mean
from foodsat_ground.learn.examples import Examples, summarise_tiles
from foodsat_ground.learn.folds import Fold, Split
from foodsat_ground.learn.ground_map import GroundInputs, GroundModel

if TYPE_CHECKING:
    from foodsat_ground.learn.flight_outputs import FlightModel


@dataclass(frozen=True, eq=False)
class HeldOutNetwork:
    int8: Floats
    float32: Floats
    tile_variance: float


@dataclass(frozen=True, eq=False)
class HeldOutGround:
    mean: Floats
    location: Floats
    ground_map: Floats
    ground_map_std: Floats


def in_site_order(split: Split, parts: Sequence[Floats]) -> Floats:
    """Join each fold's predictions [..., test sites]."""
    order = np.argsort(np.concatenate([fold.test for fold in split.folds]))
    return np.concatenate(parts, axis=-1)[..., order]


def over_folds(split: Split, predict: Callable[[Fold], Floats]) -> Floats:
    with ThreadPoolExecutor(core_count()) as threads:
        return in_site_order(split, list(threads.map(predict, split.folds)))


def held_out_network(examples: Examples, split: Split, models: Sequence["FlightModel"]) -> HeldOutNetwork:
    pairs = list(zip(split.folds, models, strict=True))
    int8 = [summarise_tiles(examples, fold.test, model.need) for fold, model in pairs]
    float32 = [summarise_tiles(examples, fold.test, model.float_need) for fold, model in pairs]
    pictures = [len(examples.pictures_of(fold.test)) for fold in split.folds]
    return HeldOutNetwork(
        int8=in_site_order(split, [summary.site_means for summary in int8]),
        float32=in_site_order(split, [summary.site_means for summary in float32]),
        tile_variance=float(np.average([each.variance_within_pictures for each in int8], weights=pictures)),
    )


def held_out_ground(inputs: GroundInputs, split: Split) -> HeldOutGround:
    def predict(fold: Fold) -> Floats:
        baselines = predict_mean(inputs.sites, fold), predict_by_location(inputs.sites, fold)
        return np.array([*baselines, *GroundModel(inputs, fold.train).predict(fold.test)])

    return HeldOutGround(*over_folds(split, predict))
