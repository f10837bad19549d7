"""Training a cloud detector on pictures and masks."""

import numpy as np
import pytest
from PIL import Image
from scipy.special import expit

import foodsat_ground as fg
from foodsat_ground.data.model.run import check_run_folder
from foodsat_ground.predict.clouds.cross_validation import assign_folds
from foodsat_ground.predict.clouds.labelled_tiles import MaskedPicture
from foodsat_ground.predict.clouds.rendered import blue_marble
from foodsat_ground.predict.clouds.scenes import find_scene_files, read_scenes
from foodsat_ground.predict.clouds.scoring import calibration_error, fit_logit_gain
from foodsat_ground.predict.clouds.settings import DetectorSettings
from foodsat_onboard import Model
from foodsat_shared import FoodsatError

SIDE_PX = 96


def scene(seed):
    """Dark ground, with grey cloud over its top third."""
    pixels = np.random.default_rng(seed).integers(30, 50, (SIDE_PX, SIDE_PX, 3), np.uint8)
    mask = np.zeros((SIDE_PX, SIDE_PX), np.uint8)
    pixels[:36] += 110
    mask[:36] = 255
    return pixels, mask


def write_scenes(folder, count):
    folder.mkdir(exist_ok=True)
    for index in range(count):
        for ending, layer in zip(("", "_mask"), scene(index), strict=True):
            Image.fromarray(layer).save(folder / f"s{index}{ending}.png")
    return folder


def read(folder, **options):
    return [picture for picture, _ in read_scenes(find_scene_files(folder), DetectorSettings(**options))]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = write_scenes(tmp_path_factory.mktemp("scenes"), 2)
    # Ground so white that it passes for cloud, unless the network has seen this very scene.
    Image.new("RGB", (SIDE_PX, SIDE_PX), (200, 200, 200)).save(folder / "snow.png")
    Image.new("L", (SIDE_PX, SIDE_PX)).save(folder / "snow_mask.png")
    return fg.train_model(clouds=folder, epochs=100)


def test_each_scene_is_scored_by_a_network_that_never_saw_it(run):
    rows = run.held_out
    assert list(rows["scene"]) == ["s0", "s1", "snow"] and list(rows["cloudy"]) == [24, 24, 0]
    assert list(rows["missed"]) == [0, 0, 0] and list(rows["false_alarms"]) == [0, 0, 64]
    assert run.summary["errors"]["real"] == {"miss": 0, "false_alarm": pytest.approx(64 / 144)}
    assert run.summary["balanced_accuracy"] == pytest.approx(1 - 32 / 144)


def test_its_bundle_flies_it_as_the_only_network(run, onboard):
    bundle = fg.export_model(run).path
    assert {path.name for path in bundle.iterdir()} == {"cloud.bin", "cloud.tflite", "manifest.json"}
    model = Model(bundle)
    pixels, mask = scene(9)
    cloud, need = model.cells(model.scores(pixels))
    assert ((cloud > 127) == (mask[::12, ::12] > 0)).all() and (need == 255).all()
    assert onboard.facts("selftest", bundle)["kernel"] == model.kernel


def test_a_saved_run_is_explained_and_not_trained_over(run, foodsat, tmp_path):
    saved = run.save(tmp_path / "run")
    assert "3 scenes held out in 3 folds" in foodsat.run("inspect", saved).stdout
    with pytest.raises(FoodsatError, match=r"network\.tflite"):
        check_run_folder(saved)
    (saved / "network.tflite").write_bytes(b"cut")
    with pytest.raises(FoodsatError, match="cut, corrupt"):
        fg.export_model(saved)


def test_the_command_refuses_a_survey_option_and_too_few_scenes(foodsat, tmp_path):
    words = "train", "--clouds", write_scenes(tmp_path / "scenes", 1), "--out", tmp_path / "run"
    assert "it has an effect only on a survey" in foodsat.refusal(*words, "--distil")
    assert "have cloudy tiles" in foodsat.refusal(*words)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("name", "saved"),
    [
        ("S0_MASK.PNG", Image.fromarray),
        ("s0-mask.tif", lambda mask: Image.fromarray(mask // 255)),
        ("s0_mask.tif", lambda mask: Image.fromarray(mask / np.float32(255))),
        ("s0_mask.png", lambda mask: Image.fromarray(mask > 0)),
        ("s0_mask.png", lambda mask: Image.fromarray(mask).convert("RGBA")),
        ("s0_mask.png", lambda mask: Image.fromarray(mask).quantize(2)),
    ],
)
def test_a_mask_reads_the_same_however_it_was_saved(tmp_path, name, saved):
    (write_scenes(tmp_path, 1) / "s0_mask.png").unlink()
    mask = scene(0)[1]
    saved(mask).save(tmp_path / name)
    assert (read(tmp_path)[0].cloud == mask / 255).all()


@pytest.mark.parametrize(
    ("name", "layer", "cause"),
    [
        ("s0_mask.png", scene(0)[1][:50], "same size"),
        ("s0_mask.png", scene(0)[1] // 51, "classes or flags"),
        ("s0_mask.png", scene(0)[1] | 128, "classes or flags"),
        ("s0_mask.png", scene(0)[0], "in colour"),
        ("s1_mask.png", scene(0)[1], "picture is not beside it"),
        ("s1.png", scene(0)[0], "has no mask"),
        ("s0.jpg", scene(0)[0], "same name"),
    ],
)
def test_a_faulty_folder_is_refused_by_file_and_cause(tmp_path, name, layer, cause):
    Image.fromarray(layer).save(write_scenes(tmp_path, 1) / name)
    with pytest.raises(FoodsatError, match=cause) as refusal:
        read(tmp_path)
    assert name in str(refusal.value)


def test_the_pictures_of_a_folder_stay_in_one_fold(tmp_path):
    write_scenes(tmp_path / "north", 5)
    assert assign_folds(find_scene_files(tmp_path)) == [0, 1, 2, 3, 0]
    write_scenes(tmp_path / "south", 2)
    assert assign_folds(find_scene_files(tmp_path)) == [0, 0, 0, 0, 0, 1, 1]


def test_a_tile_is_cloudy_over_half_and_left_out_with_any_gap():
    cloud = np.zeros((12, 36), np.float32)
    cloud[:7, :12], cloud[:6, 12:24], cloud[0, 30] = 1, 1, np.nan
    tiles = MaskedPicture(np.zeros((12, 36, 3), np.uint8), cloud).grid_tiles(9, np.random.default_rng(0))
    assert list(tiles.cloudy) == [True, False]


def test_binning_is_pillows_reduction():
    pixels, mask = scene(0)
    binned = MaskedPicture(pixels, mask / np.float32(255)).binned(8)
    assert np.abs(binned.pixels.astype(int) - Image.fromarray(pixels).reduce(8)).max() <= 1
    assert list(binned.cloud[3:6, 0]) == [1, 0.5, 0]


def test_the_held_out_longitudes_are_left_out_of_the_training_ground():
    seen, unseen = (
        {column.tobytes() for column in blue_marble(held).swapaxes(0, 1)} for held in (False, True)
    )
    assert len(unseen) == 25 * 15 and not seen & unseen


def test_calibration_undoes_a_known_overconfidence():
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 3, 50_000)
    cloudy = rng.random(len(logits)) < expit(logits)
    assert fit_logit_gain(cloudy, 2.5 * logits) == pytest.approx(0.4, abs=0.01)
    assert (
        calibration_error(cloudy, expit(logits))
        < 0.01
        < 0.05
        < calibration_error(cloudy, expit(2.5 * logits))
    )
