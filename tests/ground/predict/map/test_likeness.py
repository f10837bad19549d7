import re

import numpy as np
import pytest
import rasterio
from hypothesis import given
from hypothesis import strategies as st

import foodsat_ground as fg
from foodsat_ground.data.files.journal import Journal
from foodsat_ground.data.imagery import appearance, open_imagery
from foodsat_ground.data.imagery.appearance import appearance_of
from foodsat_ground.data.maps.need_map import read_need_map
from foodsat_ground.data.model.kriging_map import tile_colours
from foodsat_ground.mission.demo.stage import TRAINING_BOX_DEG, write_blue_marble
from foodsat_ground.predict.map import likeness, stage, windows
from foodsat_ground.predict.map.settings import MapSettings
from foodsat_shared import FoodsatError
from tests.products import LEVELS
from tests.scenes import write_bundle, write_scene


@pytest.fixture(scope="module")
def training(tmp_path_factory):
    path = tmp_path_factory.mktemp("training") / "nigeria.tif"
    write_blue_marble(path, TRAINING_BOX_DEG)
    imagery = open_imagery(path)
    return imagery.read(imagery.grid.window)[0], appearance_of(imagery, 12)


@pytest.fixture
def mapped(training, tmp_path):
    model = {"source_dtype": "uint8", "pixel_size_m": 110.6, "appearance": training[1].to_text()}

    def make(pixels, **settings):
        bundle, scene = write_bundle(tmp_path / "b", **model), write_scene(tmp_path / "a.tif", pixels)
        return stage.map_need(bundle, scene, tmp_path / "need.tif", MapSettings(**settings))

    return make


def scaled(pixels, gain, offset=0):
    return (pixels * float(gain) + offset).clip(1, 255).astype(np.uint8)


@given(st.integers(0, 476), st.integers(0, 626), st.integers(2, 20))
def test_any_part_of_the_training_imagery_passes(training, row, col, tiles):
    part = training[0][row:, col:][: 12 * tiles, : 12 * tiles]
    whole = part[: len(part) // 12 * 12, : part.shape[1] // 12 * 12]
    assert training[1].holds(tile_colours(whole, 12).reshape(-1, 3)).mean() >= 0.75


UNLIKE = {
    "swapped": lambda pixels: pixels[..., ::-1],
    "brighter": lambda pixels: scaled(pixels, 1.5),
    "darker": lambda pixels: scaled(pixels, 0.5),
    "offset": lambda pixels: scaled(pixels, 1, 60),
}


@pytest.mark.parametrize("fault", UNLIKE)
def test_unlike_imagery_is_refused_unless_the_user_insists(training, mapped, tmp_path, fault):
    pixels = UNLIKE[fault](training[0][:400, 100:500])
    with pytest.raises(FoodsatError, match="unlike all that the model was trained on") as refusal:
        mapped(pixels)
    assert {path.name for path in tmp_path.iterdir()} == {"a.tif", "b"}
    assert ("--bands" in str(refusal.value)) == (fault == "swapped")
    assert mapped(pixels, insist=True)["unlike_share"] > 0.5


@pytest.mark.parametrize("insist", [False, True])
def test_a_simulation_refuses_unlike_imagery_unless_the_map_insisted(training, mapped, tmp_path, insist):
    pixels = training[0][100:220, 200:320]
    mapped(pixels, insist=insist)
    plan = fg.plan_passes(tmp_path / "need.tif", out=tmp_path / "b", budget=2)
    imagery = write_scene(tmp_path / "swapped.tif", pixels[..., ::-1])
    if not insist:
        with pytest.raises(FoodsatError, match=r"swapped\.tif: .* unlike all that the model was trained on"):
            fg.simulate(plan, imagery=imagery, runs=1)
        imagery = tmp_path / "a.tif"
    assert fg.simulate(plan, imagery=imagery, runs=1).report.exists()


def test_the_advice_for_swapped_bands_gives_the_right_map(training, mapped, tmp_path):
    mapped(training[0])
    right = read_need_map(tmp_path / "need.tif").need
    with pytest.raises(FoodsatError) as refusal:
        mapped(training[0][..., ::-1])
    mapped(training[0][..., ::-1], bands=re.findall(r"--bands ([\w,]+)", str(refusal.value))[0])
    assert np.array_equal(read_need_map(tmp_path / "need.tif").need, right, equal_nan=True)


@pytest.mark.parametrize("gain", [0.9, 1.1])
def test_other_light_and_much_cloud_pass(training, mapped, gain):
    pixels = scaled(training[0], gain)
    pixels[:, 120:] = 250
    assert mapped(pixels, max_cloud=1)["unlike_share"] < 0.1


def test_a_long_job_is_refused_early(training, mapped, monkeypatch, tmp_path):
    monkeypatch.setattr(windows, "WINDOW_PX", 24)
    monkeypatch.setattr(likeness, "FEWEST_TRIAL_TILES", 50)
    saved, add = [], Journal.add
    monkeypatch.setattr(Journal, "add", lambda *given: saved.append(add(*given)))
    with pytest.raises(FoodsatError, match="unlike"):
        mapped(training[0][:400, ..., ::-1])
    assert len(saved) == stage.TRIAL_WINDOWS and not list(tmp_path.glob(".*"))


def test_near_infrared_has_its_own_record(tmp_path):
    record = appearance_of(open_imagery(write_scene(tmp_path / "a.tif", LEVELS), bands=(1, 2, 3, 4)), 12)
    record = appearance.Appearance.from_text(record.to_text(), 4)
    colours = tile_colours(LEVELS, 12).reshape(-1, 4)
    assert record.holds(colours).all() and not record.holds(colours * [1, 1, 1, 0] + [0, 0, 0, 220]).any()


def test_imagery_too_large_to_read_whole_is_sampled_all_over(training, tmp_path, monkeypatch):
    monkeypatch.setattr(appearance, "WINDOW_PX", 24)
    monkeypatch.setattr(appearance, "MOST_PIXELS", training[0][..., 0].size // 4)
    record = appearance_of(open_imagery(write_scene(tmp_path / "a.tif", training[0])), 12)
    assert record.holds(tile_colours(training[0][:492, :648], 12).reshape(-1, 3)).mean() > 0.95


def test_a_damaged_record_is_refused(tmp_path):
    bundle, scene = write_bundle(tmp_path / "b", appearance="abcd"), write_scene(tmp_path / "a.tif", LEVELS)
    with pytest.raises(FoodsatError, match="damaged"):
        stage.map_need(bundle, scene, tmp_path / "need.tif", MapSettings())


def test_night_lights_are_unlike_the_day(real_data):
    record = appearance_of(open_imagery(real_data / "nigeria/day.tif"), 12)
    with rasterio.open(real_data / "nigeria/night.tif") as night:
        assert record.holds(tile_colours(night.read().transpose(1, 2, 0), 12).reshape(-1, 3)).mean() < 0.1
