import numpy as np
import pytest
from affine import Affine

from foodsat_ground.data.grid import Grid
from foodsat_ground.data.maps.need_map import NeedMap, read_need_map, read_onto, write_need_map
from foodsat_shared import FoodsatError
from tests.scenes import INLAND, write_scene

NEED = np.array([[0.1, 0.3, np.nan, np.nan], [0.5, np.nan, np.nan, np.nan]], np.float32)
GRID = Grid(2, 4, INLAND, "EPSG:4326")


@pytest.mark.parametrize("grid", [GRID, Grid(2, 4, Affine.identity(), None)])
def test_a_map_comes_back_as_it_was_written(tmp_path, grid):
    write_need_map(tmp_path / "a.tif", NeedMap(NEED, NEED / 2, grid, {"model_id": "7", "errors": '{"a": 1}'}))
    back = read_need_map(tmp_path / "a.tif")
    assert np.array_equal([back.need, back.std], [NEED, NEED / 2], equal_nan=True)
    assert (back.grid, back.model_id, back.tiles_per_cell, back.errors) == (grid, 7, 1, {"a": 1})


def test_nodata_is_never_low_need(tmp_path):
    path = write_scene(tmp_path / "a.tif", np.nan_to_num(NEED), nodata=0)
    assert np.array_equal(read_need_map(path).need, NEED, equal_nan=True)


@pytest.mark.parametrize(
    ("array", "cause"),
    [(NEED * 100, "percentages"), (NEED * np.nan, "no cell"), (NEED[0], "rows and columns")],
)
def test_what_is_not_a_need_map_is_refused(tmp_path, array, cause):
    np.save(tmp_path / "a.npy", array)
    with pytest.raises(FoodsatError, match=cause):
        read_need_map(tmp_path / "a.npy")


@pytest.mark.parametrize(
    ("tags", "cause"), [({"foodsat_need_format": 2}, "newer"), ({"model_id": "x"}, "corrupt")]
)
def test_a_newer_or_damaged_map_is_refused(tmp_path, tags, cause):
    import rasterio

    with rasterio.open(write_scene(tmp_path / "a.tif", NEED), "r+") as dataset:
        dataset.update_tags(**tags)
    with pytest.raises(FoodsatError, match=cause):
        read_need_map(tmp_path / "a.tif")


def test_a_raster_is_averaged_or_summed_onto_a_grid(tmp_path):
    path = write_scene(tmp_path / "a.tif", NEED)
    assert np.allclose(read_onto(path, GRID.coarsened(2)), [[0.3, np.nan]], equal_nan=True)
    assert read_onto(path, GRID.coarsened(2), total=True)[0, 0] == pytest.approx(0.9)


def test_a_folder_is_called_a_folder(tmp_path):
    with pytest.raises(FoodsatError, match="this is a folder"):
        read_need_map(tmp_path)
