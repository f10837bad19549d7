import csv
import json
import shutil
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pytest
from affine import Affine

from foodsat_ground import pass_environment
from foodsat_ground.mission.plan import plan
from foodsat_ground.mission.settings import PlanSettings, SimulateSettings
from foodsat_ground.mission.simulate import simulate
from foodsat_ground.passes.campaign import run
from foodsat_ground.passes.campaign import stage as simulate_pass
from foodsat_ground.passes.campaign.opening import open_campaign
from foodsat_ground.passes.campaign.spots import captures_at
from foodsat_ground.tasking.opened import open_plan
from foodsat_shared import FoodsatError
from tests.cluster import dask_cluster
from tests.passes import FROM, hilly_need, tle_text, write_map
from tests.scenes import write_bundle, write_scene
from tests.spacecraft import STATION, plan_for, spacecraft

HOSTILE_NAME = "=1+1 <script>alert(1)</script>"
SHAPE = (30, 36)


def rows_of(path):
    return list(csv.DictReader(path.read_text().splitlines()))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Dark imagery, and a bundle with a model that takes bright for cloud, and the plans main and real."""
    folder = tmp_path_factory.mktemp("passes")
    need, bundle = write_map(folder / "need.tif", hilly_need(SHAPE)), write_bundle(folder / "bundle")
    pixels = np.random.default_rng(0).integers(20, 90, (SHAPE[0] * 12, SHAPE[1] * 12, 3), np.uint8)
    write_scene(folder / "day.tif", pixels, transform=Affine(0.1 / 12, 0, 4, 0, -0.1 / 12, 12))
    (folder / "one.tle").write_text(tle_text(HOSTILE_NAME) + tle_text("FOOD-2", number=2, anomaly=100))
    plan(need, bundle, PlanSettings(mission="pass", budget=6))
    orbit = {"tle": folder / "one.tle", "satellite": "*", "from_": FROM, "days": 5, "cell_km": 22.2}
    # The paper's clouds are thick. This model cannot see thin ones.
    orbit["weather"] = shutil.copy(bundle / "weather.json", folder)
    plan(need, bundle, PlanSettings(mission="pass", budget=6, name="real", **orbit))
    return folder


def test_board_decides_as_the_simulator_did_and_the_log_enters_the_next_plan(folder, tmp_path, onboard):
    settings = SimulateSettings(imagery=folder / "day.tif", runs=4)
    facts = simulate(folder / "bundle", tmp_path / "out", settings)
    assert facts["overall"]["policies"]["ours"]["share_of_bound"]["value"] > 0.85
    onboard.facts(
        "run",
        folder / "bundle",
        tmp_path / "out/frame.ppm",
        "--policy",
        "main",
        "--out",
        tmp_path / "log.csv",
    )
    assert (tmp_path / "log.csv").read_bytes() == (tmp_path / "out/decisions.csv").read_bytes()
    again = PlanSettings(mission="pass", budget=6, captured=tmp_path / "out/decisions.csv")
    assert plan(folder / "need.tif", tmp_path / "next", again)["earlier_captures"] == 6


def test_real_passes_fly_from_pixels_and_names_stay_text(folder, tmp_path):
    halves = [[[west, 9], [west + 1.8, 9], [west + 1.8, 12], [west, 12], [west, 9]] for west in (4, 5.8)]
    areas = [{"type": "Feature", "geometry": {"type": "Polygon", "coordinates": [ring]}} for ring in halves]
    (tmp_path / "two.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": areas}))
    options = {"imagery": folder / "day.tif", "districts": tmp_path / "two.geojson"}
    facts = simulate(folder / "bundle", tmp_path / "out", SimulateSettings(name="real", runs=2, **options))
    ours, blind = (facts["overall"]["policies"][name] for name in ("ours", "blind"))
    assert ours["share_lost"]["value"] < 0.1 < 0.3 < blind["share_lost"]["value"]
    assert facts["districts"] == facts["districts_reached"]["ours"]["value"] == 2
    assert facts["passes"] == len({row["policy"] for row in rows_of(tmp_path / "out/decisions.csv")}) > 2
    totals = [float(row["ours"]) for row in rows_of(tmp_path / "out/runs.csv")]
    assert np.mean(totals) == pytest.approx(ours["need"]["value"])
    page = facts["report"].read_text()
    assert "<script>alert" not in page and "&lt;script&gt;alert" in page


def test_dask_gives_the_same_bytes_though_a_worker_is_killed(folder, tmp_path, monkeypatch):
    simulate(folder / "bundle", tmp_path / "here", SimulateSettings(name="real", runs=12))
    with dask_cluster(tmp_path) as (client, workers):

        @contextmanager
        def kill_after_the_first_batch(description, total):
            yield lambda passes: description == "Flying passes" and workers[0].kill()

        monkeypatch.setattr(simulate_pass, "progress_bar", kill_after_the_first_batch)
        monkeypatch.setattr(run, "FLIGHTS_A_BATCH", 1)
        settings = SimulateSettings(name="real", runs=12, scheduler=client.scheduler.address)
        simulate(folder / "bundle", tmp_path / "there", settings)
        assert workers[0].wait() == -9
    for path in (tmp_path / "here").iterdir():
        assert path.read_bytes() == (tmp_path / "there" / path.name).read_bytes(), path.name


@pytest.mark.parametrize(("runs", "bars"), [(1, 2), (3, 3)])
def test_progress_goes_pass_by_pass_to_the_end_even_in_one_run(folder, tmp_path, monkeypatch, runs, bars):
    totals = []

    @contextmanager
    def checked_bar(description, total):
        steps = []
        yield steps.append
        assert steps == [1] * total
        totals.append(total)

    monkeypatch.setattr(simulate_pass, "progress_bar", checked_bar)
    facts = simulate(folder / "bundle", tmp_path / "out", SimulateSettings(name="real", runs=runs))
    assert len(totals) == bars and totals[1] >= runs * facts["passes"]
    page = facts["report"].read_text()
    assert "exact cloud flags" in page and ("only one run" if runs == 1 else "few runs") in page


def test_the_work_of_daily_uploads_does_not_grow_with_the_days_that_are_left(tmp_path, monkeypatch):
    bundle = plan_for(tmp_path, spacecraft(station=[STATION]), days=14).path
    campaign = open_campaign(open_plan(bundle, None), SimulateSettings(replan_every_h=24))
    campaign = replace(campaign, policies=("ours",))
    prepared, share_out, spans_ms = run.prepare(campaign), campaign.planner.allowances, []

    def watched(layouts, known, fixed):
        spans_ms.append(np.ptp([layout.start_unix_ms for layout in layouts]))
        assert campaign.problem.to_fly[-1] in [*layouts, *fixed]
        return share_out(layouts, known, fixed)

    monkeypatch.setattr(campaign.planner, "allowances", watched)
    run.fly_runs(campaign, prepared, [0])
    assert len(spans_ms) > 4 and max(spans_ms) < 3 * 86_400_000


def test_too_many_flights_are_refused(folder, tmp_path, monkeypatch):
    monkeypatch.setattr(simulate_pass, "MAX_FLIGHTS", 100)
    with pytest.raises(FoodsatError, match="limit of 100 flights"):
        simulate(folder / "bundle", tmp_path / "out", SimulateSettings(name="real", runs=60))


@pytest.mark.parametrize("cloud", [True, False])
def test_the_report_needs_no_map_and_no_cloud(folder, tmp_path, cloud):
    (tmp_path / "towns.csv").write_text(f"name,latitude,longitude\n{HOSTILE_NAME},10,5\nPole,89.9,0\n")
    orbit = {"tle": folder / "one.tle", "satellite": "FOOD-2", "from_": FROM, "days": 5, "cloud": cloud}
    plan(None, tmp_path / "bundle", PlanSettings(mission="pass", targets=tmp_path / "towns.csv", **orbit))
    facts = simulate(tmp_path / "bundle", tmp_path / "out", SimulateSettings(runs=3))
    page, reached = facts["report"].read_text(), facts["targets_reached"]["ours"]["value"]
    assert f"<dt>of 2 targets reached</dt><dd>{reached:.1f}" in page and reached > 0
    assert '<th scope="row">Pole</th><td>1</td><td>0</td><td>0%</td>' in page
    assert ("By cloud cover" in page) == cloud and "<script>alert" not in page
    assert {path.stem for path in (tmp_path / "out").glob("*.png")} >= {"time", "captures"}


def test_the_maps_draw_captures_where_the_board_says_they_are(folder):
    campaign = open_campaign(open_plan(folder / "bundle", "real"), SimulateSettings())
    for layout, orders in campaign.uploaded.items():
        flown = orders.fly(np.ones(np.prod(layout.shape), bool), None)
        steps = map(orders.policy.manoeuvre, flown.steps[flown.steps["capture"]])
        logged = [(step.latitude, step.longitude) for step in steps]
        assert pytest.approx(np.array(logged), abs=0.01) == captures_at(layout, flown.spots).where


def test_an_agent_sees_through_the_network(folder):
    down = pass_environment(folder / "bundle", name="main", imagery=folder / "day.tif")
    exact = pass_environment(folder / "bundle", name="main")
    (seen, _), (true, _) = down.reset(seed=1), exact.reset(seed=1)
    assert seen in down.observation_space and seen["frame"].any()
    assert np.mean((seen["cloud"] > 127) == (true["cloud"] > 127)) > 0.95

    orbit, clear, done = (
        pass_environment(folder / "bundle", name="real", imagery=folder / "day.tif"),
        [],
        False,
    )
    seen, _ = orbit.reset(seed=1)
    while not done:
        seen, _, done, _, info = orbit.step((seen["cloud"] < 127).argmax())
        clear += [info["clear"]] if info["capture"] else []
    assert len(clear) > 6 and np.mean(clear) > 0.9
