import json
from datetime import date

import numpy as np
import pytest
from affine import Affine

from foodsat_ground.weather.history.dates import date_in, read_dates
from foodsat_ground.weather.history.reading import open_history
from foodsat_ground.weather.settings import CloudCoding
from foodsat_shared import FoodsatError
from tests.clouds import DEGREES, save_raster

CLEAR, CLOUD, NODATA = 0, 1, 2
STATES = np.random.default_rng(0).integers(0, 3, (9, 11))


def states_of(path, **coding):
    history = open_history([path], CloudCoding(**coding))
    return np.array([np.where(valid, cloudy, NODATA) for cloudy, valid in history.masks()])


@pytest.mark.parametrize(
    ("name", "values", "nodata", "coding"),
    [
        ("mask.tif", np.uint8([0, 1, 9]), 9, {}),
        ("mask.tif", np.uint8([0, 1, 255]), None, {}),
        ("mask.tif", np.uint8([0, 1, 255]), None, {"cloudy_from": 1}),
        ("mask.tif", np.int16([0, 1, -9999]), None, {}),
        ("mask.tif", np.uint8([0, 1, 7]), 0, {"fill": 7}),
        ("mask.tif", np.uint8([0, 255, 7]), 7, {"coding": "mask"}),
        ("probability.tif", np.float32([0.49, 0.5, np.nan]), None, {}),
        ("probability.tif", np.float32([0.69, 0.7, np.inf]), None, {"cloudy_from": 0.7}),
        ("brightness.tif", np.uint8([63, 64, 200]), 200, {"cloudy_from": 64}),
        ("LC08_QA_PIXEL.TIF", np.uint16([21824, 22280, 1]), None, {}),
        ("shadow_qa_pixel.tif", np.uint16([23888, 55052, 0]), None, {}),
        ("quality.tif", np.float32([21824, 22280, 1]), None, {"coding": "qa-pixel"}),
        ("T33TVM_SCL_20m.tif", np.uint8([4, 9, 0]), None, {}),
        ("scl.tif", np.uint8([11, 10, 1]), 0, {}),
    ],
)
def test_every_coding_gives_the_same_clear_cloud_and_fill(tmp_path, name, values, nodata, coding):
    assert (states_of(save_raster(tmp_path / name, values[STATES], nodata=nodata), **coding) == STATES).all()


@pytest.mark.parametrize("count", [2, 3, 4, 5])
def test_bands_of_masks_are_scenes_though_gdal_calls_them_colours(tmp_path, count):
    series = np.random.default_rng(0).integers(0, 2, (count, 9, 11), np.uint8)
    assert (states_of(save_raster(tmp_path / "series.tif", series)) == series).all()


def test_a_grey_picture_is_one_scene_and_its_alpha_is_fill(tmp_path):
    grey, alpha = np.uint8([10, 200, 200])[STATES], np.uint8([255, 255, 0])[STATES]
    path = save_raster(tmp_path / "grey.tif", np.stack([grey, grey, grey, alpha]), alpha="yes")
    assert states_of(path, cloudy_from=64).tolist() == [STATES.tolist()]


@pytest.mark.parametrize(
    ("name", "values", "nodata", "coding", "cause"),
    [
        ("a.tif", np.uint8([0, 90, 255])[STATES], None, {}, "--cloudy-from N"),
        ("a.tif", np.uint8([0, 1, 1])[STATES], None, {"cloudy_from": 64}, "none reaches 64"),
        ("a.tif", np.uint8([0, 30, 90])[STATES], None, {"cloudy_from": 0.5}, "stored units"),
        ("a.tif", np.uint8([0, 1, 1])[STATES], 0, {}, "can also mean clear"),
        ("a.tif", np.uint8([[*range(101), 255]]), None, {"cloudy_from": 40}, "looks like fill"),
        ("a.tif", np.full((3, 3), np.nan, np.float32), None, {}, "every pixel is nodata"),
        (
            "a.tif",
            np.arange(192, dtype=np.uint8).reshape(3, 8, 8),
            None,
            {"cloudy_from": 64},
            "colour picture",
        ),
        ("qa_pixel.tif", np.uint16([[21824]]), None, {"cloudy_from": 64}, "not brightness"),
        ("scl.tif", np.float32([[4, 6.5]]), None, {}, "nearest neighbours"),
    ],
)
def test_values_that_could_mean_two_things_are_refused(tmp_path, name, values, nodata, coding, cause):
    with pytest.raises(FoodsatError, match=f"{name}.*{cause}"):
        states_of(save_raster(tmp_path / name, values, nodata=nodata), **coding)


def test_a_pickle_a_cut_file_and_too_many_scenes_are_refused(tmp_path):
    np.save(tmp_path / "objects.npy", np.array([{}]), allow_pickle=True)
    np.save(tmp_path / "many.npy", np.zeros((5001, 2, 2), bool))
    cut = save_raster(tmp_path / "cut.tif", np.ones((300, 300), np.uint8))
    cut.write_bytes(cut.read_bytes()[:40_000])
    for name, cause in ("objects.npy", "plain numbers"), ("many.npy", "5,001 scenes"), ("cut.tif", "cut"):
        with pytest.raises(FoodsatError, match=cause):
            states_of(tmp_path / name)


def test_a_folder_as_downloaded_gives_its_quality_bands_in_order_of_date(tmp_path):
    for name, value in (
        ("LC08_L2SP_008059_20200301_20200825", 22280),
        ("LC09_L2SP_008059_20191201_20210101", 21824),
    ):
        save_raster(tmp_path / f"{name}_02_T1_QA_PIXEL.TIF", np.uint16([[value]]))
        save_raster(tmp_path / f"{name}_02_T1_SR_B4.TIF", np.uint16([[9000]]))
    assert open_history([tmp_path], CloudCoding()).dates == [date(2019, 12, 1), date(2020, 3, 1)]
    assert states_of(tmp_path).ravel().tolist() == [CLEAR, CLOUD]


def test_a_series_takes_the_dates_beside_it_if_they_fit(tmp_path):
    np.save(tmp_path / "CLM.npy", np.uint8([1, 0]).reshape(2, 1, 1, 1) * np.ones((3, 3, 1), np.uint8))
    (tmp_path / "timestamps.json").write_text(json.dumps(["2016-02-01T10:00:08", "2016-01-05T10:00:09"]))
    assert states_of(tmp_path / "CLM.npy")[:, 0, 0].tolist() == [CLEAR, CLOUD]
    (tmp_path / "timestamps.json").write_text('["2016-02-01"]')
    with pytest.raises(FoodsatError, match="1 dates for 2 scenes"):
        states_of(tmp_path / "CLM.npy")


def test_scenes_of_different_pixel_sizes_are_refused(tmp_path):
    save_raster(tmp_path / "a.tif", np.uint8([[0, 1]]))
    save_raster(tmp_path / "b.tif", np.uint8([[0, 1]]), DEGREES @ Affine.scale(3))
    with pytest.raises(FoodsatError, match="one pixel size"):
        open_history([tmp_path], CloudCoding()).pixel_km()


@pytest.mark.parametrize(
    "name",
    ["T33TVM_20200203T100319_SCL_20m.jp2", "mask 2020-2-3.tif", "MOD35_L2.A2020034.1015.061.2021001.tif"],
)
def test_dates_are_found_in_names(name):
    assert date_in(name) == date(2020, 2, 3)


def test_dates_may_have_a_title_but_not_a_doubtful_order(tmp_path):
    path = tmp_path / "dates.csv"
    path.write_bytes("Scenes\r\n\r\ndate;n\r\n2020/02/03 10:15;1\r\n20200204;2\r\n".encode("utf-8-sig"))
    assert read_dates(path) == [date(2020, 2, 3), date(2020, 2, 4)]
    path.write_text("03/02/2020\n")
    with pytest.raises(FoodsatError, match=r"line 1.*year first"):
        read_dates(path)


def test_listed_dates_go_to_numbered_files_in_natural_order(tmp_path):
    np.save(tmp_path / "day_2.npy", [[CLEAR]])
    np.save(tmp_path / "day_10.npy", [[CLOUD]])
    (tmp_path / "dates.txt").write_text("2020-01-02\n2020-01-10\n")
    history = open_history([tmp_path], CloudCoding(), tmp_path / "dates.txt")
    assert [(scene.path.stem, scene.day.day) for scene in history.scenes] == [("day_2", 2), ("day_10", 10)]


@pytest.mark.parametrize("count", [3, 200])
def test_only_a_long_history_shows_progress_while_it_opens(tmp_path, capsys, count):
    for number in range(count):
        np.save(tmp_path / f"day_{number}.npy", [[CLEAR, CLOUD]])
    open_history([tmp_path], CloudCoding())
    assert capsys.readouterr().err.count("100%") == (2 if count == 200 else 0)


def test_a_colour_picture_is_not_read_as_a_series_of_thin_scenes(tmp_path):
    np.save(tmp_path / "picture.npy", np.zeros((40, 50, 3), np.uint8))
    with pytest.raises(FoodsatError, match=r"shape \(40, 50, 3\)"):
        states_of(tmp_path / "picture.npy")
