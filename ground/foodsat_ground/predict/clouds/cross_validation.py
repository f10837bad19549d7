"""Assigning whole scenes to folds, and scoring each with the detector that never saw it."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from foodsat_ground.data.model.detector import ErrorRates
from foodsat_ground.data.model.spec import ModelSpec, PixelSpec
from foodsat_ground.predict.clouds.labelled_tiles import LabelledTiles
from foodsat_ground.predict.clouds.scenes import MASK_RULE, SceneFiles, find_scene_files, read_scenes
from foodsat_ground.predict.clouds.scoring import (
    Logits,
    calibration_error,
    error_rates,
    exposed,
    fit_logit_gain,
)
from foodsat_ground.predict.clouds.settings import DetectorSettings
from foodsat_ground.predict.clouds.tiles import best_threshold
from foodsat_ground.predict.examples.dataset import Tiles
from foodsat_ground.predict.export.pack import open_predictor
from foodsat_ground.progress import track
from foodsat_ground.stage import Facts
from foodsat_ground.weather.history.legend import Mask
from foodsat_shared import FoodsatError

FOLDS = 4
MOST_TRAINING_TILES, MOST_SCORED_TILES = 300_000, 300_000
TRAINING_TILES_A_SCORED_TILE = 3
OTHER_GAINS = (0.8, 1.25)


@dataclass(frozen=True, eq=False)
class SceneTiles:
    name: str
    fold: int
    training: LabelledTiles
    scored: LabelledTiles  # as a frame would be cut
    pixels: PixelSpec


class HeldOutScores(NamedTuple):
    errors: ErrorRates
    logit_gain: float  # calibrates the probability
    facts: Facts
    rows: list[dict[str, Any]]  # one for each scene


def assign_folds(scenes: list[SceneFiles]) -> list[int]:
    """Assign scenes to folds in turn. Each of several folders stays whole, as it may show one place."""
    folders = [scene.picture.parent for scene in scenes]
    groups = folders if len(set(folders)) > 1 else [scene.picture for scene in scenes]
    turns = {group: turn for turn, group in enumerate(dict.fromkeys(groups))}
    return [turns[group] % FOLDS for group in groups]


def cut_scenes(settings: DetectorSettings, rng: np.random.Generator) -> list[SceneTiles]:
    assert settings.clouds
    found, scenes = find_scene_files(settings.clouds), []
    pictures = track(read_scenes(found, settings), "Reading scenes", len(found))
    for (picture, pixels), files, fold in zip(pictures, found, assign_folds(found), strict=True):
        scored = picture.grid_tiles(MOST_SCORED_TILES // len(found), rng)
        count = min(TRAINING_TILES_A_SCORED_TILE * len(scored), MOST_TRAINING_TILES // len(found))
        scenes.append(SceneTiles(files.name, fold, picture.random_tiles(count, rng), scored, pixels))
    for kind, cloudy in (("cloudy", True), ("clear", False)):
        having = {
            scene.fold
            for scene in scenes
            if cloudy in scene.scored.cloudy and cloudy in scene.training.cloudy
        }
        if len(having) < 2:
            raise FoodsatError(
                f"{settings.clouds}: too few of its scenes have {kind} tiles to hold some out and learn "
                f"from the others. Add scenes, or check the masks. {MASK_RULE}"
            )
    return scenes


def int8_logits(tflite: bytes, tiles: Tiles) -> Logits:
    """Score on the flight engine."""
    predictor = open_predictor(tflite, ModelSpec())
    return predictor.outputs(predictor.tile_scores(tiles))[:, 0]


def _scene_rows(
    scenes: list[SceneTiles], scene_of: NDArray[np.intp], cloudy: Mask, called: Mask
) -> list[dict[str, Any]]:
    kinds = {
        "tiles": np.ones_like(cloudy),
        "cloudy": cloudy,
        "missed": cloudy & ~called,
        "false_alarms": called & ~cloudy,
    }
    counts = {name: np.bincount(scene_of[chosen], minlength=len(scenes)) for name, chosen in kinds.items()}
    return [
        {"scene": scene.name, "fold": scene.fold, **{name: int(each[index]) for name, each in counts.items()}}
        for index, scene in enumerate(scenes)
    ]


def score_held_out(scenes: list[SceneTiles], networks: list[bytes]) -> HeldOutScores:
    """Pool the tiles of all folds. `networks` has the .tflite that was trained without each fold."""
    scenes = sorted(scenes, key=lambda scene: scene.fold)
    tiles = LabelledTiles.joined([scene.scored for scene in scenes])
    scene_of = np.repeat(range(len(scenes)), [len(scene.scored) for scene in scenes])
    in_folds = [np.array([scene.fold == fold for scene in scenes])[scene_of] for fold in range(len(networks))]

    def logits_at(gain: float) -> Logits:
        return np.concatenate(
            [
                int8_logits(network, exposed(tiles.tiles[held_out], gain))
                for network, held_out in zip(networks, in_folds, strict=True)
            ]
        )

    cloudy, logits, blue = tiles.cloudy, logits_at(1), tiles.tiles[..., 2].mean(axis=(1, 2))
    called, by_blue, probability = logits >= 0, np.zeros_like(cloudy), np.zeros(len(tiles))
    for held_out in in_folds:
        rest = ~held_out
        by_blue[held_out] = blue[held_out] >= best_threshold(blue[rest], cloudy[rest])
        probability[held_out] = expit(fit_logit_gain(cloudy[rest], logits[rest]) * logits[held_out])
    errors = error_rates(cloudy, called)
    scores = {
        "balanced_accuracy": errors.balanced_accuracy,
        "balanced_accuracy_at_gain": {
            str(gain): error_rates(cloudy, logits_at(gain) >= 0).balanced_accuracy for gain in OTHER_GAINS
        },
        "blue_balanced_accuracy": error_rates(cloudy, by_blue).balanced_accuracy,
        "calibration_error": calibration_error(cloudy, probability),
        "tiles": len(tiles),
        "cloudy_share": float(cloudy.mean()),
    }
    rows = _scene_rows(scenes, scene_of, cloudy, called)
    return HeldOutScores(errors, fit_logit_gain(cloudy, logits), scores, rows)
