import csv
import shutil
from pathlib import Path

import numpy as np
import pytest
import rasterio
from affine import Affine
from matplotlib.figure import Figure

from foodsat_ground.cli.route_words import describe_plan, describe_simulation
from foodsat_ground.data.grid import Grid
from foodsat_ground.data.maps.need_map import NeedMap, write_need_map
from foodsat_ground.mission.plan import plan
from foodsat_ground.mission.settings import PlanSettings, SimulateSettings
from foodsat_ground.mission.simulate import simulate
from foodsat_ground.report.maps import draw_picture
from foodsat_ground.route.simulation.results import DISCOUNTED, PAPER
from foodsat_onboard import Model, Policy
from foodsat_onboard.frames import read_frame
from foodsat_shared import FoodsatError
from tests.networks import Network
from tests.scenes import landscape, write_bundle, write_scene

GRID = Grid(12, 14, Affine(0.24, 0, 4, 0, -0.24, 14), "EPSG:4326")
NEED = np.random.default_rng(0).uniform(0.3, 0.6, GRID.shape).astype(np.float32)
NEED[1, 12], NEED[5:7, 3:6] = 0.65, np.nan


@pytest.fixture
def need(tmp_path):
    write_need_map(tmp_path / "need.tif", NeedMap(NEED, None, GRID))
    return tmp_path / "need.tif"


def test_bundle_without_a_model_is_compared_with_the_bound(need, tmp_path):
    planned = plan(need, tmp_path / "bundle", PlanSettings(start=(11, 0), discount=0.95))
    assert (planned["distance"], planned["horizon"]) == (22, 44)
    assert "does not arrive" in "\n".join(describe_plan(planned))
    facts = simulate(tmp_path / "bundle", tmp_path / "out", SimulateSettings(runs=40))
    ours, papers = facts["policies"]["look-ahead 4"], facts["policies"][PAPER]
    assert ours["arrived"] == papers["arrived"] == 1 > facts["policies"][DISCOUNTED]["arrived"]
    assert facts["bound"]["value"] < ours["cost"]["value"] and ours["excess_share"]["high"] < 0.5
    runs = list(csv.DictReader((tmp_path / "out/runs.csv").open()))
    above_bound = [float(run["cost"]) >= float(run["bound"]) for run in runs if run["arrived"] == "1"]
    assert len(runs) == 160 and len(above_bound) >= 120 and all(above_bound)
    page = Path(facts["report"]).read_text()
    assert "graded on predicted need" in page and page.index("<img") < page.index("<table")
    assert (tmp_path / "out/panel.png").exists()
    assert "clairvoyant bound" in "\n".join(describe_simulation(facts))


def test_network_drives_the_flight_and_the_board_repeats_it_from_the_frame(small_bundle, need, tmp_path):
    bundle, out, imagery = tmp_path / "bundle", tmp_path / "out", tmp_path / "day.tif"
    # Bright ground on the straight way, which this network takes for cloud though the sky is clear.
    pixels = np.full((3, 144, 168), 60, np.uint8)
    pixels[:, 12:24, 72:84] = 255
    profile = {"count": 3, "height": 144, "width": 168, "dtype": "uint8", "crs": GRID.crs}
    with rasterio.open(imagery, "w", transform=GRID.transform @ Affine.scale(1 / 12), **profile) as dataset:
        dataset.write(pixels)
    flat = np.where(np.isnan(NEED), np.nan, 0.6).astype(np.float32)
    flat[11, 0], flat[1, 12] = 0, 0.61
    write_need_map(need, NeedMap(flat, None, GRID))
    np.save(tmp_path / "clear.npy", np.zeros((30, 30), np.uint8))
    np.save(tmp_path / "truth.npy", np.where(np.arange(14) == 0, np.nan, flat))
    shutil.copytree(small_bundle, bundle)
    plan(need, bundle, PlanSettings(start=(1, 1), replace=True))
    settings = SimulateSettings(
        runs=2, imagery=imagery, clouds=tmp_path / "clear.npy", truth=tmp_path / "truth.npy"
    )
    facts = simulate(bundle, out, settings)
    assert facts["from_pixels"] and facts["graded_on"] == "true need (truth.npy)"
    assert "no data in 7.4% of" in facts["notes"][0]
    assert (
        facts["policies"]["look-ahead 4"]["moves"] == 11 and facts["policies"][facts["ours"]]["moves"] == 13
    )
    flight, model, flown = Policy(bundle / "policies/main.bin").start(), Model(bundle), []
    while not flight.done:
        flight.look(model, *read_frame(out / "frame.ppm"))
        flown.append(list(flight.step()[:2]))
    logged = [[int(row["row"]), int(row["col"])] for row in csv.DictReader((out / "decisions.csv").open())]
    assert flown == logged == facts["example"]["cells"][1:].tolist()


def test_one_cell_and_one_run_give_a_report(tmp_path):
    np.save(tmp_path / "one.npy", [[0.4]])
    plan(tmp_path / "one.npy", tmp_path / "bundle", PlanSettings(look_ahead=0))
    facts = simulate(tmp_path / "bundle", tmp_path / "out", SimulateSettings(runs=1))
    assert facts["policies"][facts["ours"]]["arrived"] == 1 and facts["bound"]["value"] == 0


def test_short_horizon_and_long_look_ahead_write_no_bundle(need, tmp_path):
    with pytest.raises(FoodsatError, match=r"need\.tif: the horizon of 21 moves is too short"):
        plan(need, tmp_path / "bundle", PlanSettings(start=(11, 0), horizon=21))
    with pytest.raises(FoodsatError, match="0 to 32"):
        plan(need, tmp_path / "bundle", PlanSettings(look_ahead=33))
    assert not (tmp_path / "bundle").exists()


@pytest.mark.parametrize(("truth", "cause"), [(NEED * 100, "divide them by 100"), (NEED * np.nan, "no data")])
def test_unusable_truth_is_refused(need, tmp_path, truth, cause):
    plan(need, tmp_path / "bundle", PlanSettings())
    np.save(tmp_path / "truth.npy", truth)
    with pytest.raises(FoodsatError, match=cause):
        simulate(tmp_path / "bundle", tmp_path / "out", SimulateSettings(truth=tmp_path / "truth.npy"))


def test_a_fourth_band_reaches_the_frame_and_does_not_fade_the_picture(need, tmp_path):
    pixels = np.dstack([landscape(144, 168), np.full((144, 168), 9, np.uint8)])
    bands, transform = ("red", "green", "blue", "nir"), GRID.transform @ Affine.scale(1 / 12)
    imagery = write_scene(tmp_path / "a.tif", pixels, transform, descriptions=bands, photometric="minisblack")
    tflite = Network(bands=4).conv(2, (12, 12), same=False, activation="NONE").tflite()
    bundle = write_bundle(tmp_path / "bundle", tflite, bands=bands)
    plan(need, bundle, PlanSettings(start=(1, 1)))
    np.save(tmp_path / "clear.npy", np.zeros((30, 30), np.uint8))
    simulate(
        bundle, tmp_path / "out", SimulateSettings(runs=1, imagery=imagery, clouds=tmp_path / "clear.npy")
    )
    assert np.array_equal(read_frame(tmp_path / "out/frame.npy", bands=4).pixels, pixels)

    axes = Figure().subplots()
    draw_picture(axes, pixels, GRID.shape)
    assert np.array_equal(axes.images[0].get_array(), pixels[..., :3])
