"""`foodsat train --clouds`: from pictures and masks to a cloud detector, scored on held-out scenes."""

from importlib.metadata import version
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from foodsat_ground.data.files.digest import recorded
from foodsat_ground.data.model.detector import DetectorErrors, DetectorRun, write_detector_run
from foodsat_ground.data.model.run import DETECTOR_FILE, check_run_folder
from foodsat_ground.data.model.spec import ModelSpec, OutputSpec
from foodsat_ground.predict.clouds.cross_validation import cut_scenes, int8_logits, score_held_out
from foodsat_ground.predict.clouds.labelled_tiles import LabelledTiles
from foodsat_ground.predict.clouds.rendered import ground_tiles, under_clouds
from foodsat_ground.predict.clouds.scoring import error_rates
from foodsat_ground.predict.clouds.settings import DetectorSettings
from foodsat_ground.progress import track
from foodsat_ground.stage import Facts

MOST_RENDERED_TILES, RENDERED_TEST_TILES = 100_000, 20_000
DEFAULT_EPOCHS = 12
FEWEST_STEPS = 500
LIBRARIES = ("foodsat", "tensorflow", "keras", "numpy", "basemap-data")


def train_detector(out: Path, settings: DetectorSettings) -> Facts:
    check_run_folder(out, settings.input_paths(), DETECTOR_FILE)
    rng = np.random.default_rng(settings.seed)
    with threadpool_limits(1):
        scenes = cut_scenes(settings, rng)

        # Only now, so that a fault in the inputs costs no wait for TensorFlow.
        from foodsat_ground.predict.clouds.network import REAL_TILES, RENDERED_TILES, fit_detector

        folds = 1 + max(scene.fold for scene in scenes)
        epochs = settings.epochs or DEFAULT_EPOCHS
        steps = round(epochs * sum(len(scene.scored) for scene in scenes) / REAL_TILES)
        steps = max(steps, 1 if settings.epochs else FEWEST_STEPS)
        count = int(np.clip(steps * RENDERED_TILES, RENDERED_TEST_TILES, MOST_RENDERED_TILES))
        rendered = under_clouds(ground_tiles(count, False, rng), rng)
        # The last fold holds no scene, so its network learns from all. That is the one that flies.
        *of_folds, flown = (
            fit_detector(
                LabelledTiles.joined([scene.training for scene in scenes if scene.fold != fold]),
                rendered,
                steps,
                settings.learning_rate,
                settings.seed,
            )
            for fold in track(range(folds + 1), "Training")
        )
        held_out = score_held_out(scenes, [network.tflite for network in of_folds])
        unseen = under_clouds(ground_tiles(RENDERED_TEST_TILES, True, rng), rng)
        rendered_errors = error_rates(unseen.cloudy, int8_logits(flown.tflite, unseen.tiles) >= 0)

    errors = DetectorErrors(real=held_out.errors, rendered=rendered_errors)
    sizes_m = [scene.pixels.pixel_size_m for scene in scenes if scene.pixels.pixel_size_m]
    facts = held_out.facts | {
        "rendered_balanced_accuracy": rendered_errors.balanced_accuracy,
        "errors": errors.model_dump(),
        "scenes": len(scenes),
        "folds": folds,
        "scene_pixel_sizes_m": [min(sizes_m), max(sizes_m)] if sizes_m else None,
        "steps": steps,
        "network_bytes": len(flown.tflite),
    }
    # It is trained over many pixel sizes, so no imagery is to be resampled for it.
    pixels = scenes[0].pixels.at_any_size()
    outputs = OutputSpec(cloud_index=0, cloud_gain=held_out.logit_gain, names=("cloud",))
    card = {
        "inputs": recorded({"clouds": settings.clouds}),
        "settings": {
            name: getattr(settings, name) for name in DetectorSettings.model_fields if name != "clouds"
        },
        "versions": {name: version(name) for name in LIBRARIES},
    }
    spec = ModelSpec(pixels=pixels, outputs=outputs, target="cloud")
    write_detector_run(
        out,
        DetectorRun(spec, flown.tflite, flown.check_tiles, flown.check_outputs, errors, card | facts),
        held_out.rows,
    )
    return {"run": out, **facts}
