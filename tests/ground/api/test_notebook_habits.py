"""What people do in a notebook: they pass results and numpy's values, and fork workers."""

import multiprocessing

import numpy as np
import pytest

import foodsat_ground as fg
from foodsat_ground.data.grid import Grid
from foodsat_ground.data.maps.need_map import NeedMap, write_need_map
from tests.policies import need_grid
from tests.scenes import INLAND, landscape, write_bundle, write_scene


@pytest.fixture
def need(tmp_path):
    np.save(tmp_path / "need.npy", need_grid((40, 40)))
    return tmp_path / "need.npy"


def test_an_option_may_be_an_array_but_an_input_may_not(need):
    assert fg.plan_route(need, start=np.array([1, 2])).summary["start"] == [1, 2]
    with pytest.raises(fg.FoodsatError, match="not ndarray"):
        fg.plan_route(np.load(need))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_worker_writes_what_its_parent_does(need, tmp_path):
    # Many blocks make GDAL start all its threads.
    large = NeedMap(np.zeros((2048, 2048), np.float32), None, Grid(2048, 2048, INLAND, "EPSG:4326"))
    write_need_map(tmp_path / "large.tif", large)
    own = fg.plan_route(need)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        forked = pool.apply_async(fg.plan_route, [need], {"out": tmp_path / "forked"}).get(timeout=60)
    assert (forked.path / "need.tif").read_bytes() == (own.path / "need.tif").read_bytes()


def test_a_map_serves_as_an_array(tmp_path):
    mapped = fg.map_need(
        write_bundle(tmp_path / "bundle"), write_scene(tmp_path / "a.tif", landscape(96, 96))
    )
    assert np.array_equal(fg.find_route(mapped, (0, 0)).cells, fg.find_route(mapped.need, (0, 0)).cells)
