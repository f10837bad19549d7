import csv
import json
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import r2_score

from foodsat_ground.cli.train import TrainFlags, describe
from foodsat_ground.data.model.run import read_run, write_run
from foodsat_ground.predict.export.checks import quantisation_errors
from foodsat_ground.predict.export.pack import open_predictor
from foodsat_ground.predict.settings import TrainSettings
from foodsat_ground.predict.train import train
from foodsat_ground.settings import fill
from foodsat_ground.weather.overlay import lay_clouds
from foodsat_shared import FoodsatError
from tests.ground.predict.surveys import colour_of, write_country

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def two_regions(survey):
    """Fewer folds, so fewer networks."""
    text = survey.read_text()
    for row in range(10):
        text = text.replace(f"band {row}", "north" if row < 5 else "south")
    survey.write_text(text)


@pytest.fixture(scope="module")
def trained(foodsat, tmp_path_factory):
    folder = tmp_path_factory.mktemp("country")
    imagery, survey = write_country(folder)
    two_regions(survey)
    inputs = "--imagery", imagery, "--survey", survey, "--target", "wasting"
    done = foodsat.run("train", *inputs, "--epochs", 80, "--out", folder / "run", "--json")
    assert done.returncode == 0, done.stderr
    return folder / "run", json.loads(done.stdout), done.stderr


def insist_on(foodsat, settings, out):
    inputs = "--imagery", settings.imagery, "--survey", settings.survey, "--epochs", settings.epochs
    return foodsat.facts("train", *inputs, "--insist", "--distil", "--out", out)


@pytest.fixture(scope="module")
def shuffled(foodsat, tmp_path_factory):
    folder = tmp_path_factory.mktemp("shuffled")
    imagery, survey = write_country(folder, shuffled=True)
    two_regions(survey)
    settings = TrainSettings(imagery=imagery, survey=survey, epochs=8)
    return settings, insist_on(foodsat, settings, folder / "run"), folder / "run"


def plain_tiles(dryness):
    noise = np.random.default_rng(0).normal(0, 3, (len(dryness), 12, 12, 3))
    return (colour_of(dryness)[:, None, None] + noise).clip(0, 255).astype(np.uint8)


def test_the_network_learns_what_location_cannot_tell(trained):
    _, facts, _ = trained
    scores = facts["scores"]
    assert facts["r2"] > 0.9 and scores["location"]["r2"] < 0.1 and scores["network"]["within_groups"] > 0.9
    assert facts["r2"] == pytest.approx(scores["network_float"]["r2"], abs=0.01)
    assert facts["network_bytes"] <= 64 * 1024
    assert "location alone" in "\n".join(describe(facts))


def test_each_long_step_shows_progress_and_tensorflow_prints_nothing(trained):
    steps = "Cutting pictures", "Kriging", "Training", "Quantising", "Recording colours"
    lines = trained[2].splitlines()
    assert len(lines) == len(steps) and all(map(str.startswith, lines, steps)), lines


def test_the_flown_network_gives_the_target_and_its_bin(trained):
    run, dryness = read_run(trained[0]), np.array([0.1, 0.5, 0.7, 0.9])
    predictor = open_predictor(run.tflite, run.spec)
    scores = predictor.tile_scores(plain_tiles(dryness))
    assert run.spec.target == "wasting"
    assert predictor.need(scores) == pytest.approx(0.6 - 0.5 * dryness, abs=0.04)
    assert scores[:, 1:7].argmax(axis=1).tolist() == [5, 4, 3, 2]
    assert quantisation_errors(predictor, run.check_tiles, run.check_outputs)["need"] < 0.005


def test_thick_cloud_is_told_from_ground_brighter_than_any_site(trained):
    run, ground = read_run(trained[0]), plain_tiles(np.linspace(0, 1.2, 50))
    predictor = open_predictor(run.tflite, run.spec)
    assert predictor.cloud(predictor.tile_scores(ground)).max() < 0.5
    for opacity in (0.7, 1.0):
        assert predictor.cloud(predictor.tile_scores(lay_clouds(ground, opacity))).min() > 0.8


def test_the_held_out_table_bears_out_the_score_and_the_card_has_no_site(trained):
    folder, facts, _ = trained
    rows = list(csv.DictReader((folder / "held-out.csv").read_text().splitlines()))
    truth, predicted = ([float(row[name]) for row in rows] for name in ("surveyed", "network"))
    assert r2_score(truth, predicted) == pytest.approx(facts["r2"], abs=1e-3)
    assert rows[0]["site"] == "'=site00"
    card = json.dumps(read_run(folder).card)
    assert "sha256" in card and "site00" not in card and str(folder.parent) not in card


def test_arrays_that_are_flipped_views_are_kept_as_they_are(trained, tmp_path):
    run = read_run(trained[0])
    flipped = run.check_tiles[:, ::-1].swapaxes(1, 2)
    write_run(tmp_path / "run", replace(run, check_tiles=flipped), [{"site": "a"}])
    assert np.array_equal(read_run(tmp_path / "run").check_tiles, flipped)


def test_a_run_knows_its_own_imagery_from_a_copy_with_swapped_bands(foodsat, trained, tmp_path):
    (imagery,) = trained[0].parent.glob("*.tif")
    command = "map", trained[0], imagery, "--out", tmp_path / "need.tif"
    assert foodsat.facts(*command)["unlike_share"] == 0
    assert "unlike all" in foodsat.run(*command, "--bands", "3,2,1").stderr


def test_a_run_opens_without_tensorflow(trained):
    code = "import sys, pathlib, foodsat_ground.data.model.run as r; r.read_run(pathlib.Path(sys.argv[1]))\n"
    code += "sys.exit('tensorflow' in sys.modules or 'sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code, trained[0]]).returncode == 0


@pytest.mark.parametrize(
    ("name", "damage", "cause"),
    [
        ("network.tflite", lambda data: data[:-1], "cut, corrupt or from another run"),
        ("run.json", lambda data: data[:200], "cut or is not JSON"),
        ("run.json", lambda data: data.replace(b'"format": 2', b'"format": 3'), "newer"),
        ("run.json", lambda data: data.replace(b'"range_km"', b'"range"'), "missing or damaged"),
    ],
)
def test_a_damaged_run_is_refused(trained, tmp_path, name, damage, cause):
    path = shutil.copytree(trained[0], tmp_path / "run") / name
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(FoodsatError, match=cause):
        read_run(path.parent)


def test_shuffled_labels_fall_to_chance_and_stop_unless_the_user_insists(shuffled, tmp_path):
    settings, facts, _ = shuffled
    assert facts["distilled"]
    assert not facts["beats_mean"] and max(scores["r2"] for scores in facts["scores"].values()) < 0.05
    with pytest.raises(FoodsatError, match="does not beat the mean"):
        train(tmp_path / "run", settings)
    assert not list(tmp_path.iterdir())


def test_the_same_seed_gives_the_same_bytes(foodsat, shuffled, tmp_path):
    settings, _, first = shuffled
    insist_on(foodsat, settings, tmp_path / "run")
    for path in first.iterdir():
        assert (tmp_path / "run" / path.name).read_bytes() == path.read_bytes(), path.name


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda lines: lines[:8], "at least 10"),
        (
            lambda lines: [lines[0]] + [line.rsplit(",", 2)[0] + ",0.3,0.3" for line in lines[1:]],
            "nothing to",
        ),
        (lambda lines: lines[:13], "only 2 sites to train on"),
    ],
)
def test_a_survey_that_cannot_be_scored_is_refused(tmp_path, change, cause):
    imagery, survey = write_country(tmp_path)
    survey.write_text("\n".join(change(survey.read_text().splitlines())))
    with pytest.raises(FoodsatError, match=cause):
        train(tmp_path / "run", TrainSettings(imagery=imagery, survey=survey))


def test_a_run_is_not_written_into_a_bundle(tmp_path):
    (tmp_path / "manifest.json").write_text("{}")
    with pytest.raises(FoodsatError, match="this is a bundle"):
        train(tmp_path, TrainSettings(imagery=tmp_path, survey=tmp_path))


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"imagery": "."}, "both `imagery` and `survey`"),
        ({"landcover": ".", "survey": "."}, "`survey`: it has an effect only on a survey"),
        ({"clouds": ".", "night": "."}, "`night`: it has an effect only on a survey"),
        ({"clouds": ".", "landcover": "."}, "`landcover`: it has an effect only without `clouds`"),
        ({"imagery": ".", "survey": ".", "network": "paper"}, "only with `landcover`"),
        ({"imagery": ".", "survey": ".", "cloud_mask": "."}, "both `cloud_imagery` and `cloud_mask`"),
        ({"imagery": ".", "survey": ".", "lit_from": 3}, "only with `night`"),
    ],
)
def test_settings_that_would_be_ignored_are_refused(given, cause):
    with pytest.raises(FoodsatError, match=cause):
        fill(TrainFlags, given, ".".join)
