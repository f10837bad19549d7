import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import multivariate_normal, norm

from foodsat_ground.weather import latent
from foodsat_ground.weather.model import PAPER_WEATHER, CoverMap, Scale, Weather, read_weather
from foodsat_shared import FoodsatError

PROBABILITIES = st.floats(0, 1)
MAP = CoverMap(north_deg=10, west_deg=178, block_deg=2, cover=[[0.1, 0.5], [0.9, None]])
RICH = Weather(
    cloud_at_start=0.3,
    cloud_after_clear=0.06,
    cloud_after_cloud=0.86,
    step_km=5,
    scales=[Scale(length_steps=2, share=0.3), Scale(length_steps=16, share=0.68)],
    persistence=0.4,
    cover_map=MAP,
)


def test_the_papers_first_cover_holds_only_at_the_start():
    assert (PAPER_WEATHER.cloud_at_start, PAPER_WEATHER.chain, PAPER_WEATHER.cover) == (0.2, (0.5, 0.5), 0.5)


@given(PROBABILITIES, PROBABILITIES, st.integers(0, 12))
def test_a_chain_at_a_distance_is_its_matrix_power(after_clear, after_cloud, steps):
    weather = Weather(cloud_at_start=0.2, cloud_after_clear=after_clear, cloud_after_cloud=after_cloud)
    matrix = [[1 - after_clear, after_clear], [1 - after_cloud, after_cloud]]
    assert weather.cloud_given(steps) == pytest.approx(np.linalg.matrix_power(matrix, steps)[:, 1], abs=1e-9)


@pytest.mark.parametrize(("cover", "of_latent"), [(0.5, 0.5), (0.2, 0.95), (0.8, -0.3)])
def test_indicators_are_correlated_as_the_bivariate_normal_says(cover, of_latent):
    both = multivariate_normal(cov=[[1, of_latent], [of_latent, 1]]).cdf([norm.ppf(cover)] * 2)
    of_indicators = (both - cover**2) / (cover * (1 - cover))
    assert latent.indicator_correlation(cover, of_latent) == pytest.approx(of_indicators, abs=1e-4)
    assert latent.latent_correlation(cover, of_indicators) == pytest.approx(of_latent, abs=1e-3)


def test_larger_cells_keep_the_cover_and_the_correlation_on_the_ground():
    coarse = RICH.for_cells(15)
    assert coarse.cover == pytest.approx(RICH.cover)
    assert coarse.correlation([1, 4]) == pytest.approx(RICH.correlation([3, 12]))
    assert coarse.chain == pytest.approx(RICH.cloud_given(3))


def test_a_pixel_a_cell_and_a_chain_by_hand_are_not_scaled():
    assert RICH.for_cells(None).chain == RICH.chain
    assert PAPER_WEATHER.for_cells(7.0) == PAPER_WEATHER


def test_cover_follows_the_map_over_the_date_line_and_is_overall_elsewhere():
    cover = RICH.cover_at([9, 9, 9, 7, 7, 50, np.nan], [179, -179, 180, 179, -179, 179, 0])
    assert cover == pytest.approx([0.1, 0.5, 0.3, 0.9, 0.3, 0.3, 0.3])


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode(),
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: json.dumps(json.loads(text), sort_keys=True).encode(),
    ],
)
def test_a_weather_file_reads_the_same_however_it_was_saved(tmp_path, save):
    (tmp_path / "weather.json").write_bytes(save(RICH.to_json()))
    assert read_weather(tmp_path / "weather.json") == RICH


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"format": 1', '"format": 2', "newer"),
        ('"weather"', '"bundle"', "Name a foodsat weather"),
        ("0.86", "86", "cloud_after_cloud: it should be less than or equal to 1"),
        ("0.86", "NaN", "cloud_after_cloud"),
        ("0.86", "true", "cloud_after_cloud: true"),
        ("0.86", "0,86", "not JSON"),
        ("persistence", "persistance", "Did you mean `persistence`"),
        ("0.68", "0.9", "add up to 1.2"),
        ("[0.9, null]", "[0.9]", "same length"),
    ],
)
def test_a_faulty_weather_file_is_refused_with_its_cause(tmp_path, old, new, cause):
    (tmp_path / "w.json").write_text(RICH.to_json().replace(old, new))
    with pytest.raises(FoodsatError, match=rf"w\.json.*{cause}"):
        read_weather(tmp_path / "w.json")
