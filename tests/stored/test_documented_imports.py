"""The manual of 0.1.0 showed these imports, so programs that follow it must keep working."""

from itertools import islice
from pathlib import Path

import numpy as np

from foodsat_ground.data.imagery import open_imagery
from foodsat_ground.data.model.run import read_run
from foodsat_ground.data.survey import read_survey
from foodsat_ground.weather.fields import GeneratedSky
from foodsat_ground.weather.model import Weather
from foodsat_ground.weather.opacity import is_cloudy
from tests.scenes import landscape, write_scene


def test_imagery(tmp_path):
    imagery = open_imagery(write_scene(tmp_path / "scene.tif", landscape()))
    pixels, valid = imagery.read((0, 0, 120, 240))
    assert imagery.grid.shape == (240, 360) and imagery.pixels.pixel_size_m > 0
    assert np.array_equal(pixels, landscape()[:120, :240]) and valid.all()


def test_a_survey(tmp_path):
    (tmp_path / "typed.csv").write_text("Site;Lat;Lon;Stunting (%)\nAba;5,11;7,37;28,1\nYola;9,2;12,48;n/a\n")
    sites = read_survey(tmp_path / "typed.csv")
    assert (list(sites.name), list(sites.value), sites.left_out) == (["Aba"], [0.281], {"no value": 1})


def test_a_run():
    run = read_run(Path(__file__).parent / "format-1/run")
    assert run.card["r2"] <= 1 and run.errors.held_out_std > 0


def test_generated_clouds():
    weather = Weather(cloud_at_start=0.3, cloud_after_clear=0.1, cloud_after_cloud=0.8, persistence=0.5)
    masks = [is_cloudy(opacity) for opacity in islice(GeneratedSky(weather).days((100, 100), seed=0), 40)]
    assert abs(np.mean(masks) - 1 / 3) < 0.03
