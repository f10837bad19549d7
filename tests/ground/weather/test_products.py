"""Cloud history as its makers publish it."""

import shutil
from datetime import date

import numpy as np
import pytest
import rasterio

import foodsat_ground as fg
from foodsat_ground.tasking.sky import recorded_sky
from foodsat_ground.weather.history.reading import open_history
from foodsat_ground.weather.model import read_weather
from foodsat_ground.weather.opacity import is_cloudy
from foodsat_ground.weather.settings import CloudCoding
from foodsat_shared import FoodsatError
from tests.clouds import save_grib, save_netcdf, save_raster

COVER = np.random.default_rng(0).choice(np.float32([0, 0.2, 0.45, 0.55, 0.8, 1]), (3, 20, 24))
CLOUDY = COVER > 0.5
DAYS = [date(2024, 1, day) for day in (1, 2, 3)]
HOURS = [10, 34, 58]
TOTAL_COVER, TEMPERATURE = (6, 1), (0, 0)
WHOLE_SKY, PRESSURE_LEVEL = 10, 100


def history_of(path, **coding):
    return open_history([path], CloudCoding(**coding))


def cloudy_in(path, **coding):
    cloudy, valid = zip(*history_of(path, **coding).masks(), strict=True)
    assert np.all(valid)
    return np.array(cloudy)


def test_packed_netcdf_gives_its_cover_place_and_dates(tmp_path):
    scale, offset = 1 / 65533, 0.49999
    packed = np.round((COVER - offset) / scale).clip(-32766, 32767).astype(np.int16)
    variables = {"t2m": packed[::-1], "tcc": packed, "lcc": packed[::-1]}
    path = save_netcdf(tmp_path / "era5.nc", variables, HOURS, scale_factor=scale, add_offset=offset)
    history = history_of(path)
    assert (cloudy_in(path) == CLOUDY).all()
    assert history.dates == DAYS
    assert history.scenes[0].grid.places(0, 0) == pytest.approx((12.875, 3.125))
    assert history.pixel_km() == pytest.approx(27.5, abs=0.1)
    assert (cloudy_in(path, cloud_variable="lcc") == CLOUDY[::-1]).all()


def test_rows_from_the_south_are_turned_over(tmp_path):
    path = save_netcdf(tmp_path / "a.nc", {"clt": COVER[:, ::-1]}, HOURS, latitude=np.arange(20) / 4)
    assert (cloudy_in(path) == CLOUDY).all()


def test_a_folder_may_mix_percent_and_shares_with_a_scalar_time_in_each_file(tmp_path):
    for name, cover, hour, units in zip("cba", COVER, HOURS, ("%", "(0 - 1)", "percent"), strict=True):
        save_netcdf(tmp_path / f"{name}.nc", {"tcc": cover * (1 if "1" in units else 100)}, hour, units=units)
    assert history_of(tmp_path).dates == DAYS
    assert (cloudy_in(tmp_path) == CLOUDY).all()
    assert (cloudy_in(tmp_path, cloudy_from=30) == (COVER > 0.3)).all()
    with pytest.raises(FoodsatError, match="in percent too, such as 30"):
        cloudy_in(tmp_path, cloudy_from=0.3)


def test_a_nearly_clear_sky_in_percent_is_clear(tmp_path):
    assert not cloudy_in(save_netcdf(tmp_path / "a.nc", {"tcc": COVER}, HOURS, units="%")).any()


def test_hourly_steps_give_one_morning_scene_a_day(tmp_path):
    hours = np.arange(24 * 20)
    cover = np.float32(hours % 24 == 10)[:, None, None] * np.ones((2, 2), np.float32)
    cloudy = cloudy_in(save_netcdf(tmp_path / "a.nc", {"tcc": cover}, hours))
    assert len(cloudy) == 20 and cloudy.all()


@pytest.mark.parametrize(
    ("variables", "extra", "cause"),
    [
        ({"lcc": COVER, "hcc": COVER}, None, "lcc, hcc, and none is clearly"),
        ({"cc": np.stack([COVER, COVER], 1)}, {"level": ([500, 850], "hPa")}, "2 layers along `level`"),
    ],
)
def test_a_part_of_the_sky_is_not_taken_for_all_of_it(tmp_path, variables, extra, cause):
    with pytest.raises(FoodsatError, match=cause):
        history_of(save_netcdf(tmp_path / "a.nc", variables, HOURS, extra=extra))


def test_grib_gives_its_total_cover_among_other_fields(tmp_path):
    fields = [
        field
        for cover, hour in zip(COVER, HOURS, strict=True)
        for field in (
            (300 - 80 * cover, *TEMPERATURE, 1, hour),
            (0 * cover, *TOTAL_COVER, PRESSURE_LEVEL, hour),
            (100 * cover, *TOTAL_COVER, WHOLE_SKY, hour),
        )
    ]
    path = save_grib(tmp_path / "gfs.t00z.pgrb2.0p25.f024", fields)
    assert history_of(tmp_path).dates == DAYS
    assert (cloudy_in(path) == CLOUDY).all()
    assert (cloudy_in(path, cloud_variable="TMP", cloudy_below=260) == CLOUDY).all()


def test_ecmwfs_own_numbers_are_told_apart(tmp_path):
    fields = [(1 - COVER[0], 6, 193, 1, 10), (COVER[0], 6, 192, 1, 10)]
    assert (cloudy_in(save_grib(tmp_path / "ifs.grib2", fields, centre=98)) == CLOUDY[:1]).all()


def test_a_geotiff_is_read_with_its_scale_and_offset(tmp_path):
    path = save_raster(tmp_path / "a.tif", np.uint16(COVER[0] * 10_000 + 1000.5))
    with rasterio.open(path, "r+") as raster:
        raster.scales, raster.offsets = [1e-4], [-0.1]
    assert (cloudy_in(path) == CLOUDY[0]).all()


@pytest.mark.parametrize(
    ("name", "titles"),
    [
        ("20240101_093012_24_3B_udm2_clip.tif", None),
        ("mask.tif", ("clear", "snow", "shadow", "haze_light", "haze_heavy", "cloud", "confidence", "udm1")),
    ],
)
def test_udm2_is_one_scene(tmp_path, name, titles):
    bands = np.zeros((8, 1, 7), np.uint8)
    bands[:6, 0, :6], bands[6], bands[7, 0] = np.eye(6), 90, [0, 0, 0, 0, 2, 2, 1]
    ((cloudy, valid),) = history_of(save_raster(tmp_path / name, bands, names=titles, nodata=0)).masks()
    assert cloudy.tolist() == [[0, 0, 0, 0, 1, 1, 0]]
    assert valid.tolist() == [[1, 1, 1, 1, 1, 1, 0]]


@pytest.mark.parametrize("form", ["folder", "zip", "tar", "both"])
def test_a_safe_gives_its_finest_scl_once(tmp_path, form):
    safe = tmp_path / "in/S2B_MSIL2A.SAFE"
    for band, step in ("SCL_20m", 1), ("SCL_60m", 3), ("B04_20m", 1):
        folder = safe / f"GRANULE/L2A/IMG_DATA/R{band[-3:]}"
        folder.mkdir(parents=True, exist_ok=True)
        save_raster(
            folder / f"T32PMR_20240101T095309_{band}.tif", np.uint8(4 + 5 * CLOUDY[0, ::step, ::step])
        )
    archive = shutil.make_archive(safe, "tar" if form == "tar" else "zip", safe)
    path = {"folder": safe, "both": safe.parent}.get(form, tmp_path / archive)
    assert history_of(path).dates == DAYS[:1]
    assert (cloudy_in(path) == CLOUDY[:1]).all()


@pytest.mark.parametrize("form", ["zip", "tar"])
def test_dates_go_to_an_archives_scenes_in_natural_order(tmp_path, form):
    (tmp_path / "masks").mkdir()
    for number, cloudy in zip((1, 2, 10), CLOUDY, strict=True):
        save_raster(tmp_path / f"masks/day_{number}.tif", np.uint8(cloudy))
    (tmp_path / "dates.txt").write_text("\n".join(map(str, DAYS)))
    archive = tmp_path / shutil.make_archive(tmp_path / "masks", form, tmp_path / "masks")
    history = open_history([archive], CloudCoding(), tmp_path / "dates.txt")
    assert history.dates == DAYS
    assert np.array_equal([cloudy for cloudy, _ in history.masks()], CLOUDY)


def test_colour_bands_are_not_taken_for_clouds(tmp_path):
    save_raster(tmp_path / "T32PMR_20240101T095309_B04.tif", COVER[0])
    with pytest.raises(FoodsatError, match="no band of clouds"):
        history_of(tmp_path)
    with pytest.raises(FoodsatError, match="B2, B3, B4, which are not dates"):
        history_of(save_raster(tmp_path / "export.tif", COVER, names=("B2", "B3", "B4")))
    with pytest.raises(FoodsatError, match="no band `tcc`, only B2, B3, B4"):
        history_of(tmp_path / "export.tif", cloud_variable="tcc")


@pytest.mark.parametrize(
    ("values", "names", "below", "advice"),
    [
        (
            np.uint8(3 - np.digitize(COVER[0], [0.1, 0.5, 0.9])),
            None,
            2,
            "--cloudy-below N if the lowest do .2 in MODIS",
        ),
        (300 - 80 * COVER[0], None, 260, "cold means cloud"),
        (30 - 80 * COVER[0] + np.linspace(0, 1, 24), None, -10, "cold means cloud"),
        (1 - COVER[0], ["cs"], 0.5, "measures clear sky"),
    ],
)
def test_low_may_mean_cloud(tmp_path, values, names, below, advice):
    path = save_raster(tmp_path / "a.tif", values, names=names)
    with pytest.raises(FoodsatError, match=advice):
        history_of(path)
    assert (cloudy_in(path, cloudy_below=below) == CLOUDY[0]).all()
    fg.fit_weather([path], cloudy_below=below, out=tmp_path / "weather.json")
    sky = recorded_sky(path, CloudCoding(), read_weather(tmp_path / "weather.json"), None)
    assert is_cloudy(sky.draw(CLOUDY[0].shape, 0)).mean() == CLOUDY[0].mean()


def test_packed_values_that_lost_their_scale_get_no_guess(tmp_path):
    values = np.random.default_rng(0).integers(-32000, 32000, (20, 20), np.int16)
    with pytest.raises(FoodsatError, match="with its scale and offset") as refusal:
        history_of(save_raster(tmp_path / "a.tif", values))
    assert "64 for" not in str(refusal.value)
