import numpy as np
import pytest

from foodsat_ground.cli.pass_words import describe_plan
from foodsat_ground.data.maps.need_map import read_need_map
from foodsat_ground.data.model.spec import ModelSpec, PixelSpec
from foodsat_ground.mission.plan import plan
from foodsat_ground.mission.settings import PlanSettings
from foodsat_ground.passes.plan_stage import plan_passes
from foodsat_ground.passes.store import problem_file, read_problem
from foodsat_ground.settings import fill
from foodsat_ground.tasking.plan import PlanInputs
from foodsat_ground.weather.model import PAPER_WEATHER
from foodsat_onboard import Policy
from foodsat_shared import FoodsatError
from tests.passes import FROM, captured_cells, hilly_need, tle_text, write_map
from tests.scenes import write_scene

SPEC = ModelSpec(pixels=PixelSpec(pixel_size_m=921, stretch=((0, 3000),) * 3))


@pytest.fixture
def solve(tmp_path):
    need_map = read_need_map(write_map(tmp_path / "need.tif", hilly_need()))
    (tmp_path / "one.tle").write_text(tle_text())

    def solve(orbit=False, spec=None, **options):
        real = {"tle": "one.tle", "from_": FROM, "days": 3} if orbit else {}
        settings = fill(PlanSettings, {"mission": "pass", "budget": 6} | real | options, ".".join, tmp_path)
        return plan_passes(PlanInputs("need.tif", need_map, PAPER_WEATHER, 0, spec, tmp_path, None), settings)

    return solve


def clear_day_captures(solved):
    """Return the latitudes and longitudes that the first policy captures under no cloud."""
    policy = Policy(next(iter(solved.policies.values())))
    cells = np.transpose(captured_cells(policy.fly(np.zeros(policy.shape, np.uint8))))
    return np.array([policy.place(*cell)[:2] for cell in cells])


def test_pass_starts_from_the_middle_column_and_is_the_same_each_time(solve):
    assert Policy(solve().policies["main"]).start().position[1] == 30
    assert solve(orbit=True) == solve(orbit=True)


@pytest.mark.parametrize("orbit", [False, True])
def test_ground_captured_clear_is_not_captured_again(solve, tmp_path, orbit):
    first = clear_day_captures(solve(orbit))
    for cloud, repeats in (0, 0), ("", len(first)):
        lines = [f"1,{latitude},{longitude},{cloud}" for latitude, longitude in first]
        (tmp_path / "log.csv").write_text("\n".join(["capture,latitude,longitude,cloud", *lines, ""]))
        second = clear_day_captures(solve(orbit, captured="log.csv"))
        assert len(second) == 6
        assert (np.linalg.norm(first[:, None] - second, axis=2) < 0.05).sum() == repeats


@pytest.mark.parametrize("orbit", [False, True])
def test_weight_counts_the_children_under_a_capture(solve, tmp_path, orbit):
    children = np.full((250, 300), np.nan)
    children[:, ::5] = 10  # the rest is marked as it is where nobody lives
    write_map(tmp_path / "children.tif", children, step_deg=0.02)
    solved = solve(orbit, weight="children.tif")
    (tmp_path / "plans").mkdir()
    (tmp_path / problem_file("main")).write_bytes(solved.files[problem_file("main")])
    weight = read_problem(tmp_path, "main").terrain.weight
    footprint_pixels = 10**2 / (2.224 * 2.224 * np.cos(np.radians(9.5))) if orbit else 25
    assert np.nanmean(weight[-20:]) == pytest.approx(2 * footprint_pixels, rel=0.03)


def test_map_beyond_the_weights_is_not_read_as_empty(solve, tmp_path):
    write_map(tmp_path / "east.tif", np.full((50, 30), 7.0), west=7.0)
    solved = solve(weight="east.tif")
    assert clear_day_captures(solved).tolist() == clear_day_captures(solve()).tolist()
    assert solved.facts["share_beyond_weights"] == pytest.approx(1350 / 2850)


@pytest.mark.parametrize("orbit", [False, True])
def test_forecast_steers_a_flight_that_sees_nothing(solve, tmp_path, orbit):
    for clear_rows, in_the_north in (slice(25), True), (slice(25, None), False):
        cover = np.full((50, 60), 0.95)
        cover[clear_rows] = 0.05
        write_map(tmp_path / "forecast.tif", cover)
        solved = solve(orbit, look_ahead=0, forecast=["forecast.tif"] * (3 if orbit else 1))
        assert ((clear_day_captures(solved)[:, 0] > 9.5) == in_the_north).all()


def test_only_a_cell_down_the_map_holds_a_whole_number_of_the_models_tiles(solve):
    stated = {"camera_pixel_m": 920, "camera_stretch": "0,3000"}
    assert Policy(solve(spec=SPEC, **stated).policies["main"]).tiles_per_cell == 1
    solved = solve(orbit=True, spec=SPEC, cell_km=17)
    assert {Policy(content).tiles_per_cell for content in solved.policies.values()} == {1}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"budget": None}, "--budget: a pass down the map needs it"),
        ({"look_ahead": 33}, "at most 32 rows"),
        ({"days": 3}, "only with `tle`"),
        ({"orbit": True, "slew": 3}, "see `slew_deg_s`"),
        ({"orbit": True, "from_": None}, "--from"),
        ({"orbit": True, "from_": "01/06/2026"}, "is not a date"),
        ({"spec": SPEC, "camera_pixel_m": 500}, "trained on 921 m"),
        ({"spec": SPEC, "camera_stretch": [0, 255]}, "trained on 0,3000"),
        ({"camera_pixel_m": 500}, "no model to check it against"),
        ({"weight": "elsewhere.tif"}, "no weight above 0"),
        ({"weight": "three.tif"}, "3 bands"),
        ({"forecast": "three.tif"}, "a file for each day"),
        ({"weight": "odd.tif"}, "negative"),
        ({"forecast": "odd.tif"}, "Divide percentages"),
        ({"forecast": "elsewhere.tif"}, "no data over the need map"),
    ],
)
def test_faulty_plan_is_refused_with_its_cause(solve, tmp_path, options, cause):
    write_map(tmp_path / "elsewhere.tif", np.ones((5, 5)), west=100)
    write_scene(tmp_path / "three.tif", np.ones((5, 5, 3), np.uint8))
    write_map(tmp_path / "odd.tif", hilly_need() * 100 - 30)
    with pytest.raises(FoodsatError, match=cause):
        solve(**options)


def test_board_picks_a_pass_by_the_time_and_its_log_enters_the_next_plan(tmp_path, foodsat, onboard):
    need, bundle = write_map(tmp_path / "need.tif", hilly_need()), tmp_path / "bundle"
    (tmp_path / "one.tle").write_text(tle_text())
    orbit = "--tle", tmp_path / "one.tle", "--satellite", "food-1", "--from", FROM, "--days", 4
    last = foodsat.facts("plan", need, "--mission", "pass", "--budget", 5, *orbit, "--out", bundle)["passes"][
        -1
    ]
    onboard.facts("run", bundle, "--time", last["start_utc"], "--out", tmp_path / "log.csv")
    lines = (tmp_path / "log.csv").read_text().splitlines()
    assert lines[1].startswith(last["policy"]) and last["start_utc"] in lines[1]
    assert "2026" in onboard.refusal("run", bundle, "--time", "2026-05-30T00:00:00Z")
    # It flew with no frames, so none of its captures is known to be clear.
    settings = PlanSettings(mission="pass", budget=5, captured=tmp_path / "log.csv")
    facts = plan(need, tmp_path / "next", settings)
    assert (facts["earlier_captures"], facts["unseen_captures"]) == (0, 5)
    assert "`cloud` is empty: 5" in " ".join(describe_plan(facts))
