from datetime import date, timedelta

import numpy as np
import pytest
from affine import Affine

import foodsat_ground as fg
from foodsat_ground.weather.built_in import BUILT_IN_WEATHER
from foodsat_ground.weather.model import PAPER_WEATHER, read_weather
from foodsat_ground.weather.settings import CloudSettings
from foodsat_ground.weather.stage import fit_clouds
from foodsat_shared import FoodsatError
from tests.clouds import DEGREES, blurred_days, markov_lines, save_raster


@pytest.fixture
def fit(tmp_path):
    def run(history, **settings):
        if isinstance(history, np.ndarray):
            np.save(tmp_path / "history.npy", history)
            history = tmp_path / "history.npy"
        facts = fit_clouds([history], tmp_path / "weather.json", CloudSettings(**settings))
        return read_weather(tmp_path / "weather.json"), facts

    return run


def day_names(count, gap_days=1):
    return [str(date(2020, 1, 1) + timedelta(gap_days * day)) for day in range(count)]


@pytest.mark.parametrize(
    ("history", "along"),
    [
        (markov_lines(0.1, 0.7, (400, 400)), "columns"),
        (markov_lines(0.1, 0.7, (400, 400)).T, "rows"),
        (markov_lines(0.1, 0.7, (100, 40, 40)), "dates"),
        (markov_lines(0.1, 0.7, (60_000,)), None),
    ],
)
def test_the_fit_recovers_a_known_chain_through_gaps(fit, history, along):
    gappy = np.where(np.random.default_rng(1).random(history.shape) < 0.2, np.nan, history)
    weather, _ = fit(gappy, chain_along=along)
    assert weather.chain == pytest.approx((0.1, 0.7), abs=0.012)
    assert weather.cloud_at_start == pytest.approx(0.25, abs=0.01)


def test_the_fit_recovers_a_known_correlation_and_its_run_lengths(fit):
    weather, facts = fit(blurred_days(4, 400, 0.5, sigma_px=4))
    distances = np.array([1, 3, 6, 12, 40])
    assert weather.correlation(distances) == pytest.approx(
        2 / np.pi * np.arcsin(np.exp(-(distances**2) / 64)), abs=0.03
    )
    assert facts["match"]["generated"] == pytest.approx(facts["match"]["history"], rel=0.1, abs=0.02)


@pytest.mark.parametrize(("persistence", "gap_days"), [(0.0, 1), (0.6, 1), (0.8, 3)])
def test_persistence_is_recovered_and_not_mistaken_for_climate(fit, tmp_path, persistence, gap_days):
    cover = np.where(np.arange(80) < 40, 0.25, 0.7)[:, None]
    days = blurred_days(30, 80, cover, persistence=persistence**gap_days)
    weather, _ = fit(save_raster(tmp_path / "days.tif", days, names=day_names(30, gap_days)))
    assert weather.persistence == pytest.approx(persistence, abs=0.05)
    assert weather.cover_at([12.2, 9.8], 5) == pytest.approx([0.25, 0.7], abs=0.08)


def test_scenes_in_two_projections_over_the_date_line_make_one_map(fit, tmp_path):
    (tmp_path / "scenes").mkdir()
    west, east = blurred_days(8, 60, 0.2, 1), blurred_days(8, 60, 0.8, 1, seed=1)
    for day, name in enumerate(day_names(8)):
        utm = Affine(5500, 0, 500_000, 0, -5500, 330_000)
        save_raster(tmp_path / f"scenes/west_{name}.tif", west[day], utm, "EPSG:32660")
        save_raster(tmp_path / f"scenes/east_{name}.tif", east[day], Affine.translation(-183, -10) @ DEGREES)
    weather, _ = fit(tmp_path / "scenes")
    assert weather.cover_at(1.5, [178.5, -178.5, 0]) == pytest.approx([0.2, 0.8, 0.5], abs=0.08)
    assert weather.step_km == pytest.approx(5.5, abs=0.1)


def test_places_that_differ_only_by_chance_get_the_same_cover(fit, tmp_path):
    weather, _ = fit(save_raster(tmp_path / "days.tif", blurred_days(12, 100, 0.4)))
    assert weather.cover_at(np.linspace(8.1, 12.9, 50)[:, None], np.linspace(3.1, 7.9, 50)).std() < 0.02


@pytest.mark.parametrize("state", [0, 1])
def test_a_history_that_never_changes_gives_that_sky(fit, tmp_path, state):
    weather, _ = fit(
        save_raster(tmp_path / "same.tif", np.full((6, 50, 50), state, np.uint8), names=day_names(6))
    )
    assert (weather.cover, *weather.chain) == (state,) * 3


def test_a_refused_history_leaves_the_old_weather(fit, tmp_path):
    (tmp_path / "weather.json").write_text(PAPER_WEATHER.to_json())
    with pytest.raises(FoodsatError, match="no two valid neighbours"):
        fit(np.array([[1, np.nan, 0]]))
    assert read_weather(tmp_path / "weather.json") == PAPER_WEATHER


def test_the_command_takes_a_chain_by_hand_or_history(foodsat, tmp_path):
    out = tmp_path / "weather.json"
    assert foodsat.facts("clouds", "--chain", "0.2,0.5,0.5", "--out", out)["cover"] == 0.5
    assert read_weather(out) == PAPER_WEATHER
    assert "--chain 0.2,0.5,0.5" in foodsat.refusal("clouds", "--out", out)
    days = save_raster(tmp_path / "days.tif", blurred_days(6, 60, 0.4), names=day_names(6))
    words = foodsat.run("clouds", days, "--out", out).stdout
    assert "6 scenes (2020-01-01 to 2020-01-06)" in words and "cloud runs reaching 16 px" in words


def test_generated_clouds_match_the_real_tropics_better_than_the_chain(fit, real_data):
    _, facts = fit(real_data / "clouds/tropics-history.tif", cloudy_from=64)
    history, generated, chain = facts["match"].values()
    assert history["cover"] == pytest.approx(0.26, abs=0.005)
    assert generated == pytest.approx(history, rel=0.05, abs=0.05)
    runs = [key for key in history if "reaching" in key]
    ours, papers = (sum(abs(model[key] - history[key]) for key in runs) for model in (generated, chain))
    assert ours < papers / 4


def test_the_built_in_weather_is_the_fit_to_the_tropics(real_data, tmp_path):
    history = real_data / "clouds/tropics-history.tif"
    fg.fit_weather([history], cloudy_from=64, out=tmp_path / "weather.json")
    fitted, distances = read_weather(tmp_path / "weather.json"), [1, 4, 16, 64, 256]
    assert (BUILT_IN_WEATHER.cover, BUILT_IN_WEATHER.step_km) == pytest.approx(
        (fitted.cover, fitted.step_km), rel=1e-4
    )
    assert BUILT_IN_WEATHER.correlation(distances) == pytest.approx(fitted.correlation(distances), abs=1e-3)
