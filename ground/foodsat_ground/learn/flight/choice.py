"""The flight network's whole course: trained on each fold with and without a teacher, scored, and chosen."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from foodsat_ground.data.grid import Floats
from foodsat_ground.learn.examples import Examples, summarise_tiles
from foodsat_ground.learn.flight.batches import Diet
from foodsat_ground.learn.flight.distilling import SpareTiles
from foodsat_ground.learn.flight.outputs import FlightModel
from foodsat_ground.learn.flight.training import Recipe, fit_flight_networks
from foodsat_ground.learn.folds import Split
from foodsat_ground.learn.ground.held_out import in_site_order
from foodsat_ground.learn.ground.model import GroundModel
from foodsat_ground.learn.real_clouds import CloudTiles


@dataclass(frozen=True, eq=False)
class HeldOutNetwork:
    models: list[FlightModel]  # one a fold
    int8: Floats
    float32: Floats
    undistilled: Floats  # int8, trained on the training sites' own pictures alone
    tile_variance: float
    distilling_helps: bool


def _site_needs(examples: Examples, split: Split, models: Sequence[FlightModel]) -> Floats:
    pairs = zip(split.folds, models, strict=True)
    return in_site_order(
        split, [summarise_tiles(examples, fold.test, m.need).site_means for fold, m in pairs]
    )


def held_out_network(
    examples: Examples,
    split: Split,
    recipe: Recipe,
    clouds: CloudTiles | None,
    spare: SpareTiles | None,
    teachers: Sequence[GroundModel],
) -> HeldOutNetwork:
    """`teachers` has each fold's ground model, fitted to its training sites."""
    folds = split.folds
    diets = [
        Diet(fold.train_pictures, clouds and clouds.for_fold(number, len(folds)))
        for number, fold in enumerate(folds)
    ]
    taught = [
        spare.taught_by(teacher, examples, fold.test) if spare else None
        for fold, teacher in zip(folds, teachers, strict=True)
    ]
    if all(taught):
        diets += [replace(diet, taught=tiles) for diet, tiles in zip(diets, taught, strict=True)]
    models = fit_flight_networks(examples, diets, recipe, "Training on folds")
    plain, distilled = models[: len(folds)], models[-len(folds) :]

    undistilled, truth = _site_needs(examples, split, plain), examples.sites.value
    gains = (undistilled - truth) ** 2 - (_site_needs(examples, split, distilled) - truth) ** 2
    # A fold is scored with the kind that did better on the other folds, so its own sites choose nothing.
    chosen = [
        taught_one if np.delete(gains, fold.test).sum() > 0 else plain_one
        for fold, plain_one, taught_one in zip(folds, plain, distilled, strict=True)
    ]
    pairs = list(zip(folds, chosen, strict=True))
    int8 = [summarise_tiles(examples, fold.test, model.need) for fold, model in pairs]
    float32 = [summarise_tiles(examples, fold.test, model.float_need) for fold, model in pairs]
    pictures = [len(examples.pictures_of(fold.test)) for fold in folds]
    return HeldOutNetwork(
        chosen,
        int8=in_site_order(split, [summary.site_means for summary in int8]),
        float32=in_site_order(split, [summary.site_means for summary in float32]),
        undistilled=undistilled,
        tile_variance=float(np.average([each.variance_within_pictures for each in int8], weights=pictures)),
        distilling_helps=bool(gains.sum() > 0),
    )


def final_network(
    examples: Examples,
    recipe: Recipe,
    clouds: CloudTiles | None,
    spare: SpareTiles | None,
    teacher: GroundModel,
) -> FlightModel:
    taught = spare.taught_by(teacher, examples, held_out=np.empty(0, np.intp)) if spare else None
    diet = Diet(np.arange(len(examples.pictures)), clouds, taught)
    return fit_flight_networks(examples, [diet], recipe, "Training on all sites")[0]
