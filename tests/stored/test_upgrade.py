"""`foodsat upgrade`, on bundles that 0.1.0 wrote.

passes-0.1.0 was planned on the inputs of `write_inputs`, with the options in PLANS.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from affine import Affine

import foodsat_ground as fg
from foodsat_ground.cli.inspect import describe
from foodsat_ground.data.files.text import json_text
from foodsat_ground.hil.bundle import open_bundle
from foodsat_ground.hil.settings import HilSettings
from foodsat_ground.hil.stage import hil
from foodsat_ground.mission import upgrade as stage
from foodsat_ground.mission.inspect.stage import inspect
from foodsat_ground.orbits.elements import ElementSet
from foodsat_ground.orbits.ephemeris import propagate
from foodsat_ground.orbits.fitting import fit_elements
from foodsat_ground.passes import terrain
from foodsat_ground.passes.store import read_problem
from foodsat_onboard import Model, Policy
from foodsat_onboard.native import ffi, lib
from foodsat_onboard.scorer import Scorer
from foodsat_shared import FoodsatError
from tests.passes import EPOCH, FROM, fleet_text, hilly_need, orbit, write_map
from tests.scenes import write_scene
from tests.stored.test_stored import decisions

STORED = Path(__file__).parent
ORBIT = {"satellite": "*", "start": FROM, "days": 3, "cell_km": 20, "look_ahead": 8, "off_nadir_deg": 25}
PLANS = {
    "main": {"budget": 6, "slew": 1, "min_gap": 1, "blend": 0.5},
    "fleet": {"budget": 5, "blend": 0.25, "slew_deg_s": 3, "settle_s": 4, **ORBIT},
}


def write_inputs(folder):
    rows, cols = np.indices((30, 36))
    write_map(folder / "need.tif", hilly_need((30, 36)))
    layers = {
        "people": 10 + 1000 * np.exp(-((rows - 15) ** 2 + (cols - 25) ** 2) / 40),
        "day1": np.where(cols < 12, 0.9, 0.1),
        "day2": np.where(rows < 10, 0.8, 0.2),
    }
    for name, layer in layers.items():
        transform = Affine(0.1, 0, 4, 0, -0.1, 12)
        write_scene(folder / f"{name}.tif", layer[..., None].astype(np.float32), transform=transform)
    (folder / "fleet.tle").write_text(fleet_text())
    (folder / "log.csv").write_text(
        "capture,cloud,latitude,longitude\n1,0,10.45,6.55\n1,0,10.45,6.45\n1,1,10.05,6.05\n"
    )


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def said(path):
    return "\n".join(describe(json.loads(json_text(inspect(path)))))


@pytest.fixture
def older(tmp_path):
    """It has a model, a route called main, and real passes called real."""
    return shutil.copytree(STORED / "format-1", tmp_path / "stored") / "bundle"


@pytest.fixture(scope="module")
def upgraded_and_fresh(tmp_path_factory):
    folder = tmp_path_factory.mktemp("upgrade")
    upgraded = shutil.copytree(STORED / "passes-0.1.0", folder / "upgraded")
    assert list(fg.upgrade(upgraded).summary["plans"]) == ["main", "fleet"]
    write_inputs(folder)
    shared = {"weight": folder / "people.tif", "captured": folder / "log.csv", "out": folder / "fresh"}
    days = [folder / "day1.tif", folder / "day2.tif"]
    fg.plan_passes(folder / "need.tif", forecast=days[0], **shared, **PLANS["main"])
    real = {"name": "fleet", "tle": folder / "fleet.tle", "forecast": days}
    fg.plan_passes(folder / "need.tif", **real, **shared, **PLANS["fleet"])
    return upgraded, folder / "fresh"


def test_a_pass_down_the_map_gets_the_bytes_of_a_fresh_plan(upgraded_and_fresh):
    upgraded, fresh = (contents(each) for each in upgraded_and_fresh)
    assert upgraded["policies/main.bin"] == fresh["policies/main.bin"]


def test_a_fleet_keeps_its_orbits_weights_logs_forecasts_and_limits(upgraded_and_fresh):
    upgraded, fresh = (read_problem(each, "fleet") for each in upgraded_and_fresh)
    assert np.allclose(upgraded.patch_worth, fresh.patch_worth) and len(upgraded.logged.cloud) == 2
    assert upgraded.choices == fresh.choices and upgraded.choices.blend == 0.25
    for day in 0, 1:
        # They were resampled in different ways, and so differ along edges.
        differences = np.subtract(*(each.expected_sky.forecasts[day] for each in (upgraded, fresh)))
        assert np.nanmean(np.abs(differences)) < 0.03
    assert len(upgraded.passes) == len(fresh.passes) == 6
    for ours, true in zip(upgraded.passes, fresh.passes, strict=True):
        assert (ours.satellite.name, ours.look_ahead, ours.budget) == (true.satellite.name, 8, 5)
        assert ours.satellite.spacecraft == true.satellite.spacecraft
        at_ms = np.linspace(0, ours.end_ms, 9)
        true_km = true.ephemeris.states(at_ms + ours.start_unix_ms - true.start_unix_ms)[:, 0]
        assert np.linalg.norm(ours.ephemeris.states(at_ms)[:, 0] - true_km, axis=1).max() < 0.02
    assert fg.simulate(upgraded_and_fresh[0], name="fleet", runs=2).summary["passes"] == 6


def test_a_large_map_is_pooled_anew_and_keeps_its_people(upgraded_and_fresh, tmp_path, monkeypatch):
    density = read_problem(upgraded_and_fresh[0], "fleet").terrain.weight.mean()
    monkeypatch.setattr(terrain, "USUAL_PATCHES", 1)
    coarse = fg.upgrade(shutil.copytree(STORED / "passes-0.1.0", tmp_path / "bundle")).path
    pooled = read_problem(coarse, "fleet").terrain
    assert pooled.need.shape == (15, 18) and pooled.weight.mean() == pytest.approx(density, rel=1e-4)


@pytest.mark.parametrize(("inclination", "revs"), [(0, 15), (51.6, 15.5), (97.4, 15.2), (90, 12), (140, 14)])
@pytest.mark.parametrize("arc_s", [10, 200, 9000])
def test_a_fitted_orbit_holds_beyond_its_arc(inclination, revs, arc_s):
    first_ms = round(EPOCH.timestamp() * 1e3) + 86_400_000
    span = first_ms - 60_000, first_ms + arc_s * 1000 + 60_000
    true = propagate(ElementSet("A", "1", orbit(inclination=inclination, revs=revs)), *span)
    at_ms = 60_000 + np.linspace(0, arc_s * 1e3, max(arc_s // 3, 2))
    fitted = fit_elements("A", (true.start_unix_ms + at_ms) / 1e3, true.states(at_ms)[:, 0])
    assert np.abs(propagate(fitted, *span).knots - true.knots).max() < 0.05


def test_until_upgraded_the_route_flies_and_the_passes_ask_for_it(older, onboard):
    assert onboard.facts("run", older, "--policy", "main")["mission"] == "route"
    assert (
        onboard.facts("selftest", older)["policies"] == list(open_bundle(older, "auto").policies) == ["main"]
    )
    assert "foodsat upgrade" in said(older)
    assert fg.simulate(older, name="main", runs=2).summary["mission"] == "route"
    for fly in fg.simulate, fg.pass_environment:
        with pytest.raises(FoodsatError, match="foodsat upgrade"):
            fly(older, name="real")
    with pytest.raises(FoodsatError, match="foodsat upgrade"):
        open_bundle(STORED / "passes-0.1.0", "auto")


def test_until_upgraded_the_route_passes_on_a_board(older, tmp_path):
    assert hil(older, tmp_path / "hil", HilSettings(link="local", runs=1))["passed"]


def test_routes_and_models_keep_their_bytes_and_the_passes_fly(older):
    before = contents(older)
    fg.upgrade(older)
    after, flown = contents(older), decisions(older)
    kept = {name for name in before if after.get(name) == before[name]}
    assert kept == {"model.bin", "model.tflite", "need.tif", "weather.json", "policies/main.bin"}
    assert [steps.count("*") for name, steps in flown.items() if name != "main"] == [8, 8]
    assert "foodsat upgrade" not in said(older)
    assert fg.upgrade(older).summary["plans"] == {} and contents(older) == after


def test_a_plan_that_was_added_later_stays_the_newest(older):
    again = {"tle": older.parent / "example.tle", "start": FROM, "days": 3, "budget": 3}
    fg.plan_passes(older / "need.tif", out=older, name="later", **again)
    schedule = (older / "schedule.csv").read_text()
    fg.upgrade(older)
    assert (older / "schedule.csv").read_text() == schedule


def test_a_failure_changes_nothing(older, monkeypatch):
    before = contents(older)
    monkeypatch.setattr(stage, "renew_schedule", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        fg.upgrade(older)
    assert contents(older) == before


def test_a_run_is_left_as_it_is_and_anything_else_is_refused(older):
    before = contents(older.parent)
    assert fg.upgrade(older.parent / "run").summary["kind"] == "run" and contents(older.parent) == before
    with pytest.raises(FoodsatError, match="not the folder of a bundle or of a run"):
        fg.upgrade(older / "need.tif")


def test_the_old_default_view_gives_way_to_the_cameras(older):
    view = fg.upgrade(older).summary["plans"]["real"]["look_ahead"]
    elements = {"tle": older.parent / "example.tle", "start": "2026-05-31", "days": 3}
    cell_km = read_problem(older, "real").choices.cell_km
    fresh = fg.plan_passes(older / "need.tif", **elements, budget=8, cell_km=cell_km, products=False)
    assert view == fresh.summary["look_ahead"] > 4


def test_the_arena_that_inspect_gives_a_real_pass_is_the_least_for_a_raw_frame(older):
    fg.upgrade(older)
    name, facts = next(each for each in inspect(older)["policies"].items() if each[1]["start_utc"])
    policy, scorer = Policy(older / "policies" / f"{name}.bin"), Scorer(Model(older / "cloud.bin"))
    flight, (height, width, _) = policy.start(), policy.camera.shape
    pixels, arena = ffi.new("uint8_t[]", height * width * 3), ffi.new("uint8_t[]", facts["look_bytes"])
    frame = ffi.new("fs_raw_frame *", (pixels, height, width, width * 3, (policy.start_unix_ms, 0, 0, 0)))
    assert lib.fs_flight_see(flight.native, scorer.native, frame, arena, len(arena)) == lib.FS_OK
    assert lib.fs_flight_see(flight.native, scorer.native, frame, arena, len(arena) - 1) == lib.FS_NO_MEMORY


def test_inspect_shows_the_values_in_force(upgraded_and_fresh, tmp_path):
    plans = inspect(upgraded_and_fresh[1])["plans"]
    assert {"slew", "min_gap"} <= plans["main"]["in_force"].keys() - plans["fleet"]["in_force"].keys()
    assert {"days", "min_sun_deg"} <= plans["fleet"]["in_force"].keys() - plans["main"]["in_force"].keys()
    assert all("3°/s, 0.5°/s², 4 s to settle, roll to 25°" in said(each) for each in upgraded_and_fresh)
    assert "made by 3 satellites, from 2026-05-31" in said(upgraded_and_fresh[1] / "schedule.csv")
    (tmp_path / "craft.toml").write_text("[attitude]\nsettle_s = 7\n")
    assert "max_accel_deg_s2 0.5; settle_s 7.0" in said(tmp_path / "craft.toml")
