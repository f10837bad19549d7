from itertools import islice

import numpy as np
import pytest

from foodsat_ground.tasking.settings import SkyOptions
from foodsat_ground.tasking.sky import open_sky
from foodsat_ground.weather.drawing import draw_latent
from foodsat_ground.weather.fields import GeneratedSky, RecordedSky
from foodsat_ground.weather.model import PAPER_WEATHER, CoverMap, Scale, Weather
from foodsat_ground.weather.opacity import is_cloudy
from foodsat_shared import FoodsatError
from tests.clouds import save_raster


def chain(after_clear, after_cloud, **more):
    return Weather(cloud_at_start=0.2, cloud_after_clear=after_clear, cloud_after_cloud=after_cloud, **more)


def masks(sky, count=200, **options):
    return np.array([is_cloudy(sky.draw((30, 36), run, **options)) for run in range(count)])


@pytest.mark.parametrize("length", [0.5, 0.9, 1, 3, 40])
def test_the_latent_field_has_its_components_correlation_in_every_direction(length):
    rng = np.random.default_rng(0)
    fields = np.array([draw_latent([(length, 0.9)], (12, 12), rng) for _ in range(3000)])
    assert fields.var() == pytest.approx(1, abs=0.07)
    for down, across in (0, 1), (1, 0), (1, 1), (3, 4):
        apart = np.mean((fields[:, down:, across:] - fields[:, : 12 - down, : 12 - across]) ** 2) / 2
        assert apart == pytest.approx(1 - 0.9 * np.exp(-(down**2 + across**2) / 2 / length**2), rel=0.04)


@pytest.mark.parametrize("pair", [(0.5, 0.5), (0.04, 0.9), (0.3, 0.6), (0.8, 0.3)])
def test_generated_clouds_follow_the_chain_along_rows_and_columns(pair):
    cloudy = masks(GeneratedSky(chain(*pair)))
    for lines in cloudy, cloudy.swapaxes(1, 2):
        before, after = lines[:, :-1], lines[:, 1:]
        assert (after[~before].mean(), after[before].mean()) == pytest.approx(pair, abs=0.01)


def test_no_cloud_and_total_cloud_are_just_that():
    assert not masks(GeneratedSky(chain(0, 0)), 3).any()
    assert masks(GeneratedSky(chain(1, 1)), 3).all()


def test_the_seed_alone_decides_the_field():
    first, again, other = (
        GeneratedSky(chain(0.1, 0.8)).draw((9, 9), seed) for seed in ((1, 2), (1, 2), (1, 3))
    )
    assert (first == again).all() and (first != other).any()


def test_a_forecast_overrides_the_cover_map_where_it_has_data():
    cover_map = CoverMap(north_deg=2, west_deg=0, block_deg=1, cover=[[0.8, 0.8], [0.1, 0.1]])
    sky = GeneratedSky(chain(0.2, 0.8, scales=[Scale(length_steps=1, share=0.8)], cover_map=cover_map))
    latitude = np.repeat([1.5, 0.5, 40], 10)[:, None] + np.zeros(36)
    forecast = np.where(np.arange(36) < 18, np.nan, 0.95) + np.zeros((30, 1))
    cover = masks(sky, places=(latitude, np.ones((30, 36))), forecast=forecast).reshape(-1, 3, 10, 2, 18)
    expected = np.array([[0.8, 0.95], [0.1, 0.95], [0.5, 0.95]])
    assert cover.mean((0, 2, 4)) == pytest.approx(expected, abs=0.02)


def test_days_are_as_alike_as_the_persistence_says():
    days = np.array(
        [
            is_cloudy(day)
            for day in islice(GeneratedSky(chain(0.5, 0.5, persistence=0.5)).days((50, 50), 0), 40)
        ]
    )
    # Sheppard's formula, for a threshold at the median.
    assert np.mean(days[1:] != days[:-1]) == pytest.approx(np.arccos(0.5) / np.pi, abs=0.01)


def test_real_windows_never_hold_fill():
    scene = np.full((40, 40), 0.5, np.float32)
    scene[:, 18:22] = np.nan
    assert all((day == 0.5).all() for day in islice(RecordedSky([scene], 1, "x").days((10, 10), 0), 50))
    with pytest.raises(FoodsatError, match="had gaps"):
        RecordedSky([scene], 1, "x").draw((10, 30), 0)
    with pytest.raises(FoodsatError, match="cells need 41 × 9"):
        RecordedSky([scene], 2, "x").draw((21, 5), 0)


def test_brightness_becomes_opacity_at_the_cells_size_on_the_ground(tmp_path):
    ramp = np.tile(np.arange(256, dtype=np.uint8), (60, 1))
    path = save_raster(tmp_path / "clouds.tif", ramp)
    whole = open_sky(SkyOptions(clouds=path, pixel_a_cell=True), PAPER_WEATHER, 16.5).draw((60, 256), 0)
    assert whole == pytest.approx(ramp / 255, abs=1e-6)
    assert (is_cloudy(whole) == (ramp >= 64)).all()
    scaled = open_sky(SkyOptions(clouds=path), PAPER_WEATHER, 16.5).draw((5, 9), 0)  # 0.05° is 5.5 km
    assert np.diff(scaled) * 255 == pytest.approx(3, abs=1e-3)


def test_real_clouds_take_the_threshold_that_the_weather_was_fitted_with(tmp_path):
    ramp = np.arange(256, dtype=np.uint8).reshape(16, 16)
    np.save(tmp_path / "clouds.npy", ramp)
    for given, threshold in (None, 150), (30, 30):
        options = SkyOptions(clouds=tmp_path / "clouds.npy", cloudy_from=given)
        opacity = open_sky(options, chain(0.1, 0.8, cloudy_from=150), 5).draw((16, 16), 0)
        assert (is_cloudy(opacity) == (ramp >= threshold)).all()
