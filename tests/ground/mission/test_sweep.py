"""`foodsat sweep`."""

import json

import numpy as np
import pytest
import tomlkit
from click.testing import CliRunner

import foodsat_ground as fg
from foodsat_ground.cli.group import foodsat
from foodsat_ground.mission.mission_file import read_mission
from foodsat_ground.mission.sweep.combinations import combinations_of
from foodsat_ground.mission.sweep.flying import Flights
from foodsat_ground.mission.sweep.opening import Opener
from foodsat_ground.passes.campaign.campaign import Interruption
from foodsat_shared import FoodsatError
from tests.cluster import dask_cluster
from tests.passes import hilly_need, write_map
from tests.spacecraft import POWER, STATION, TOWNS, spacecraft

MISSION = """need = "need.tif"
mission = "pass"
spacecraft = "craft.toml"
from = 2026-06-01
days = 3
runs = 3

[constellation]
altitude_km = 500
local_time = 10:30:00
satellites = 2
"""


@pytest.fixture
def mission(tmp_path):
    write_map(tmp_path / "need.tif", hilly_need())
    craft = spacecraft(footprint_km=30, power=POWER, station=[STATION, STATION | {"lat": 52.0, "lon": -1.0}])
    (tmp_path / "craft.toml").write_text(tomlkit.dumps(craft))
    (tmp_path / "mission.toml").write_text(MISSION)
    return tmp_path / "mission.toml"


def combinations(mission, **axes):
    read = read_mission(mission)
    return combinations_of(read, read.plans[0], list(axes.items()), pixels=False)


def test_a_combination_gives_what_building_and_simulating_it_gives(mission):
    swept = fg.sweep(mission, {"satellites": [1, 3], "replan_every_h": [None, 24]}, baselines=True)
    mission.write_text(MISSION.replace("satellites = 2", "satellites = 3"))
    flown, runs = fg.simulate(mission, replan_every_h=24), swept.table("sweep-runs")
    own = (runs["satellites"] == 3) & (runs["replan_every_h"] == "24")
    assert runs["worth"][own] == pytest.approx(flown.runs["ours"], rel=1e-6)
    assert runs["share_blind"][own] * flown.summary["total_worth"] == pytest.approx(
        flown.runs["blind"], rel=1e-5
    )
    expected = flown.summary["overall"]["policies"]["ours"]["share_of_total"]
    assert swept.summary["combinations"][3]["figures"]["share"] == pytest.approx(expected)


def test_the_command_says_which_combination_reaches_the_goal(mission, tmp_path):
    words = ["sweep", str(mission), "--vary", "stations=1,2", "--vary", "lookahead=off,on", "--goal", "1%"]
    done = CliRunner().invoke(foodsat, [*words, "--out", str(tmp_path / "out"), "--json"])
    one_blind, one, _, two = (row["figures"] for row in json.loads(done.stdout)["combinations"])
    assert one_blind["share"]["value"] < one["share"]["value"] < two["share"]["value"]
    assert one["lost_to_cloud"]["value"] < one_blind["lost_to_cloud"]["value"]
    said = CliRunner().invoke(foodsat, [*words, "--out", str(tmp_path / "out")]).stdout
    assert "4 were finished before" in said and "The first to reach 1% is stations=1" in said
    assert (tmp_path / "out/sweep.png").is_file()


def test_a_stopped_sweep_goes_on_but_not_from_changed_inputs(mission, tmp_path, monkeypatch):
    vary, out, fly = {"days": [1, 2, 3]}, tmp_path / "out", Flights.__call__
    whole = fg.sweep(mission, vary)

    def stopping(flights):
        if np.ptp(flights.campaign.problem.window_unix_ms) < 1e8:
            raise KeyboardInterrupt
        return fly(flights)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Flights, "__call__", stopping)
        patch.setattr("foodsat_ground.mission.sweep.stage.core_count", lambda: 0)
        fg.sweep(mission, vary, out=out)
    assert not (out / "sweep.csv").exists()
    assert fg.sweep(mission, vary, out=out).summary["resumed"] == 2
    assert (out / "sweep.csv").read_bytes() == (whole.path / "sweep.csv").read_bytes()
    write_map(tmp_path / "need.tif", hilly_need()[::-1])
    assert fg.sweep(mission, {"days": 1}, out=out).summary["resumed"] == 0


def test_other_footprints_meet_the_same_clouds(mission):
    both = combinations(mission, footprint_km=[15, 45])
    opener = Opener(both, mission.with_name("need.tif"), mission.with_name("none"), 1, False, Interruption())
    fine, coarse = (opener.flights(each)[0].campaign.sky for each in both)
    inner = tuple(place[3:-3, 3:-3] for place in coarse.places)
    under = tuple(index.astype(int) for index in fine.grid.locate(*inner))
    assert fine.grid.rows > 2 * coarse.grid.rows
    assert (next(coarse.days((0, 1)))[3:-3, 3:-3] == next(fine.days((0, 1)))[under]).all()


def test_cloud_may_be_switched_off_in_a_mission_that_has_weather(mission):
    fg.fit_weather(chain=(0.2, 0.5, 0.5), out=mission.with_name("weather.json"))
    mission.write_text('weather = "weather.json"\n' + MISSION)
    assert [bool(each.plan.weather) for each in combinations(mission, cloud=["on", "off"])] == [True, False]


def test_a_key_reaches_its_field(mission):
    axes = {"attitude.max_rate_deg_s": ["4"], "downlink_mbit_s": [9], "inclination_deg": [20], "seed": [7]}
    (one,) = combinations(mission, **axes, power=["off"], **{"from": ["2030-01-01"]})
    (craft,) = one.designs.values()
    assert (craft.attitude.max_rate_deg_s, craft.power) == (4, None)
    assert [station.downlink_mbit_s for station in craft.station] == [9, 9]
    assert (one.plan.constellation.inclination_deg, one.plan.constellation.local_time) == (20, None)
    assert (one.plan.seed, one.simulate.seed, one.plan.from_.year) == (7, 7, 2030)


@pytest.mark.parametrize(
    ("vary", "cause"),
    [
        (["satelites=1,2"], "Did you mean `satellites`"),
        (["satellites"], "KEY=A,B,C"),
        (["satellites=1,1"], "a value twice"),
        (["satellites=1,0"], "satellites=0: constellation.satellites: it should be greater"),
        (["satellites=1", "constellation.satellites=2"], "varied twice"),
        (["stations=2,3"], "first so many of the 2"),
        (["lookahead=maybe"], "on or off"),
        (["storage.capacity_mb=500"], r"no \[storage\]"),
        (["runs=1,2"], "does not change what is flown"),
        (["slew=1,2"], "only on a pass down the map"),
        (["gain=1,2"], "only with `pixels`"),
        ({"seed": range(40), "days": range(1, 40)}, "limit is 1,000"),
    ],
)
def test_a_fault_is_named_before_anything_is_flown(mission, tmp_path, vary, cause):
    with pytest.raises(FoodsatError, match=cause):
        fg.sweep(mission, vary, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_combination_that_cannot_fly_gets_its_reason_and_no_figures(mission):
    swept = fg.sweep(mission, {"solar_w": [1, 18], "days": [0.01, 2]})
    table = swept.table("sweep")
    assert np.isnan(table["share"][:2]).all() and "battery falls below" in table["note"][0]
    assert table["share"][2] == 0 < table["share"][3]


def test_values_stay_text_and_no_file_of_the_users_is_lost(mission, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = ["=1+1.csv", "<script>.csv"]
    for name in names:
        (tmp_path / name).write_text("name,lat,lon\nTown,9,7\n")
    swept = fg.sweep(mission, {"targets": names, "days": 1}, runs=1)
    assert "'=1+1.csv" in (swept.path / "sweep.csv").read_text()
    assert "<script>.csv" not in swept.report.read_text(encoding="utf-8")
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/sweep.csv").write_text("mine")
    with pytest.raises(FoodsatError, match=r"sweep\.csv"):
        fg.sweep(mission, {"days": 1}, out="mine")
    assert (tmp_path / "mine/sweep.csv").read_text() == "mine"


def test_a_cluster_gives_the_same_table(mission, tmp_path):
    vary = {"satellites": [1, 2]}
    with dask_cluster(tmp_path) as (client, _):
        there = fg.sweep(mission, vary, scheduler=client.scheduler.address)
    assert (there.path / "sweep.csv").read_bytes() == (
        fg.sweep(mission, vary).path / "sweep.csv"
    ).read_bytes()


def test_a_mission_of_named_places_needs_no_map(mission):
    mission.with_name("towns.csv").write_text(TOWNS)
    mission.write_text(MISSION.replace('need = "need.tif"', 'targets = "towns.csv"'))
    reached = fg.sweep(mission, {"satellites": [1, 2]}).table("sweep")["targets_reached"]
    assert 0 < reached[1] == pytest.approx(fg.simulate(mission).summary["targets_reached"]["ours"]["value"])
