"""`foodsat train`: from imagery and a survey to a run."""

from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from foodsat_ground.data.files.digest import recorded
from foodsat_ground.data.grid import Floats
from foodsat_ground.data.imagery.appearance import with_appearance
from foodsat_ground.data.model.run import StoredRun, check_run_folder, write_run
from foodsat_ground.data.model.spec import ModelSpec
from foodsat_ground.predict.clouds.pictures import open_cloud_pictures
from foodsat_ground.predict.clouds.tiles import cut_cloud_tiles
from foodsat_ground.predict.examples.opening import Opened, open_examples
from foodsat_ground.predict.kriging.cross_validation import cross_validate_kriging
from foodsat_ground.predict.kriging.model import KrigingInputs, KrigingModel, share_within_interval
from foodsat_ground.predict.kriging.tables import tabulate
from foodsat_ground.predict.network.distilling import UnlabelledTiles
from foodsat_ground.predict.settings import TrainSettings
from foodsat_ground.predict.validation.errors import fit_error_model
from foodsat_ground.predict.validation.scores import best_possible_r2, score
from foodsat_ground.stage import Facts
from foodsat_shared import FoodsatError

LIBRARIES = ("foodsat", "tensorflow", "keras", "scikit-learn", "numpy")


def train(out: Path, settings: TrainSettings) -> Facts:
    check_run_folder(out, settings.input_paths())
    opened = open_examples(settings, out)
    # Folds run side by side. One thread each also keeps the bytes the same on any number of cores.
    with threadpool_limits(1):
        examples, split, pixels = opened.examples, opened.split, opened.pixels
        clouds = None
        if settings.cloud_imagery:
            clouds = cut_cloud_tiles(open_cloud_pictures(settings, pixels), settings.tile_px)
        unlabelled = _unlabelled_tiles(opened, settings) if settings.distil else None
        inputs = KrigingInputs.of(examples, opened.lights, opened.imagery)
        kriging = cross_validate_kriging(inputs, split)
        kriging_model = KrigingModel(inputs, np.arange(len(examples.sites)))

        # Only now, so that a fault in the inputs costs no wait for TensorFlow.
        from foodsat_ground.predict.network.cross_validation import cross_validate_network
        from foodsat_ground.predict.network.training import FlightHyperparameters

        hyperparameters = FlightHyperparameters(settings.seed, settings.epochs, settings.learning_rate)
        network = cross_validate_network(
            examples, split, hyperparameters, clouds, unlabelled, [*kriging.models, kriging_model]
        )
        predictions = {
            "mean": kriging.mean,
            "location": kriging.location,
            "network_float": network.float32,
            "network": network.int8,
            "ground_map": kriging.kriging_map,
        }
        facts = _held_out_facts(opened, predictions, kriging.kriging_std)
        _check_beats_mean(facts, settings)

        kriging_map = None
        if facts["map_from"] == "ground_map":
            kriging_errors = fit_error_model(examples.sites, kriging.kriging_map, network.tile_variance)
            kriging_map = tabulate(kriging_model, examples.sites, opened.lights, kriging_errors)
        errors = fit_error_model(examples.sites, network.int8, network.tile_variance)

    flown = network.flown
    facts |= {
        "target": settings.target,
        "texture": kriging_model.textures is not None,
        "distilled": settings.distil,
        "real_clouds": clouds and clouds.held_out_scores([model.cloud for model in network.of_folds]),
        "errors": errors.model_dump(),
        "network_bytes": len(flown.tflite),
    }
    run = StoredRun(
        spec=with_appearance(
            ModelSpec(tile_px=settings.tile_px, pixels=pixels, outputs=flown.outputs, target=settings.target),
            opened.imagery,
        ),
        tflite=flown.tflite,
        check_tiles=flown.check_tiles,
        check_outputs=flown.float_outputs(flown.check_tiles),
        survey_area=opened.survey_area,
        errors=errors,
        kriging_map=kriging_map,
        card=_card(settings, facts),
    )
    write_run(out, run, _site_rows(opened, predictions | {"ground_map_std": kriging.kriging_std}))
    return {"run": out, **facts}


def _unlabelled_tiles(opened: Opened, settings: TrainSettings) -> UnlabelledTiles:
    if unlabelled := opened.unlabelled_tiles():
        return unlabelled
    raise FoodsatError(
        f"{settings.imagery}: it shows too little land between the sites for the kriging model to label. "
        "Give georeferenced imagery of the whole survey, or leave out --distil."
    )


def _held_out_facts(opened: Opened, predictions: dict[str, Floats], kriging_std: Floats) -> Facts:
    sites, split = opened.examples.sites, opened.split
    scores = {name: asdict(score(sites.value, each, split.groups)) for name, each in predictions.items()}
    scores["ground_map"]["within_90_interval"] = share_within_interval(
        sites, predictions["ground_map"], kriging_std
    )
    r2 = scores["network"]["r2"]
    return {
        "r2": r2,
        "scores": scores,
        "best_possible_r2": None if sites.children is None else best_possible_r2(sites.value, sites.children),
        "map_from": max(("network", "ground_map"), key=lambda name: scores[name]["r2"]),
        "night_lights": opened.lights is not None,
        "held_out": split.facts(),
        "sites": len(sites),
        "pictures": len(opened.examples.pictures),
        "left_out": opened.left_out,
        # The mean of all sites scores 0, and that of each fold's training sites usually a little less.
        "beats_mean": r2 > max(0.0, scores["mean"]["r2"]),
    }


def _check_beats_mean(facts: Facts, settings: TrainSettings) -> None:
    if not facts["beats_mean"] and not settings.insist:
        raise FoodsatError(
            f"{settings.survey}: the network does not beat the mean on held-out places: its R² is "
            f"{facts['r2']:.2f}, and location alone gets {facts['scores']['location']['r2']:.2f}. It found "
            f"no sign of {settings.target} in {settings.imagery}, and plans would rest on noise. "
            "Check the coordinates and the column, or give more sites or other imagery. To keep the network "
            "anyway, add --insist (in a mission file, insist = true under [train])."
        )


def _card(settings: TrainSettings, facts: Facts) -> dict[str, Any]:
    given = {name: getattr(settings, name) for name in TrainSettings.model_fields}
    paths = {name: value for name, value in given.items() if isinstance(value, Path)}
    return {
        "inputs": recorded(paths),
        "settings": {name: value for name, value in given.items() if name not in paths},
        "versions": {name: version(name) for name in LIBRARIES},
        **facts,
    }


def _site_rows(opened: Opened, predictions: dict[str, Floats]) -> list[dict[str, Any]]:
    sites, split = opened.examples.sites, opened.split
    fold_of = {site: number for number, fold in enumerate(split.folds) for site in fold.test.tolist()}
    groups = sites.region if split.by == "regions" and sites.region is not None else split.groups
    return [
        {
            "site": str(sites.name[site]),
            "group": group,
            "fold": fold_of[site],
            "surveyed": float(sites.value[site]),
            **{name: round(float(each[site]), 5) for name, each in predictions.items()},
        }
        for site, group in enumerate(groups.tolist())
    ]
