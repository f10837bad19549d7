import json
from dataclasses import replace
from datetime import timedelta

import numpy as np
import pyogrio
import pytest
import shapely
from ccsds_ndm.ndm_io import NdmIo
from scipy.stats import binomtest, fisher_exact
from skyfield.api import EarthSatellite, load, wgs84

import foodsat_ground as fg
from foodsat_ground.hil.bundle import open_bundle
from foodsat_ground.mission.settings import SimulateSettings
from foodsat_ground.passes.campaign.opening import open_campaign
from foodsat_ground.passes.campaign.run import fly_runs, prepare
from foodsat_ground.passes.products.chances import FIRST_RUN, wilson_interval
from foodsat_ground.passes.products.resources import _levels
from foodsat_ground.passes.reservoir import Reservoir
from foodsat_ground.passes.schedule import targets_scheduled
from foodsat_ground.tasking.opened import open_plan
from foodsat_shared import FoodsatError
from foodsat_shared.times import parse_utc
from tests.operations import mission, rows_of, square
from tests.passes import fleet_text

CLOCK = load.timescale(builtin=True)
LINES = fleet_text().splitlines()
FLEET = {LINES[at]: EarthSatellite(*LINES[at + 1 : at + 3], ts=CLOCK) for at in range(0, len(LINES), 3)}


def sight(satellite, latitude, longitude, time):
    vector = (wgs84.latlon(float(latitude), float(longitude)) - FLEET[satellite]).at(time).xyz.km
    return vector / np.linalg.norm(vector)


@pytest.fixture(scope="module")
def plan(tmp_path_factory):
    folder = tmp_path_factory.mktemp("products")
    return fg.plan_passes(**mission(folder), chance_runs=200, out=folder / "bundle")


@pytest.fixture(scope="module")
def tracking(tmp_path_factory):
    """Named places alone, of which some are tracked, by satellites that pitch."""
    towns = (
        "name,lat,lon,duration_s\nA,9.5,6.5,20\nB,10.2,8.1,0\nC,-17,179.99,10\nD,-17.3,-179.9,0\nE,84,20,0\n"
    )
    options = mission(tmp_path_factory.mktemp("tracking"), pitch=True, towns=towns)
    return fg.plan_passes(**options | {"need": None}, cloud=False, daylight=False)


def campaign_of(plan):
    return replace(open_campaign(open_plan(plan.path, None), SimulateSettings()), policies=("ours",))


def test_skipping_passes_changes_no_run_even_on_an_overbooked_downlink(tmp_path):
    towns = "lat,lon,worth\n" + "".join(f"{8 + n // 5},{5 + n % 5},0.3\n" for n in range(20))
    options = mission(tmp_path, towns=towns) | {"look_ahead": 0, "deliver_within_h": 0, "chance_runs": 4}
    for overbook in 1, 4:
        campaign = campaign_of(plan := fg.plan_passes(**options, overbook=overbook))
        flown = fly_runs(campaign, prepare(campaign), range(FIRST_RUN, FIRST_RUN + 4)).targets.mean(axis=0)
        assert plan.table("products/main/chances")["chance"][2::3].tolist() == flown.tolist() and flown.any()


def test_chances_agree_with_200_simulated_runs(plan):
    campaign = campaign_of(plan)
    hits = fly_runs(campaign, prepare(campaign), range(200)).targets.sum(axis=0).astype(int)
    table = plan.table("products/main/chances")
    chance = table["chance"].reshape(len(hits), -1)
    assert (np.diff(chance) >= 0).all() and ((chance[:, -1] > 0.2) & (chance[:, -1] < 0.98)).any()
    assert (table["low"] <= table["chance"]).all() and (table["chance"] <= table["high"]).all()
    for stated, flown in zip((200 * chance[:, -1]).round().astype(int), hits, strict=True):
        assert fisher_exact([[stated, 200 - stated], [flown, 200 - flown]]).pvalue > 0.01
    assert table["high"][table["target"] == "Far"].tolist() == [0] * 3


def test_a_town_inside_a_scheduled_footprint_of_the_map_counts_as_scheduled(tmp_path):
    row = rows_of(fg.plan_passes(**mission(tmp_path), products=False).path / "schedule.csv")[0]
    towns = f"name,lat,lon,worth\nInside,{float(row['latitude']) + 0.03},{row['longitude']},0\nFar,60,0,1\n"
    problem = campaign_of(fg.plan_passes(**mission(tmp_path, towns=towns), products=False)).problem
    numbers = {key: float(row[key]) for key in ("latitude", "longitude", "footprint_km", "heading_deg")}
    assert targets_scheduled(problem, [row | numbers]).tolist() == [True, False]


def test_the_interval_is_wilsons():
    for hits in 0, 7, 40:
        assert wilson_interval(np.array(hits / 40), 40) == pytest.approx(
            binomtest(hits, 40).proportion_ci(method="wilson"), abs=1e-6
        )


def test_without_cloud_a_scheduled_target_is_certain_from_its_day(tracking):
    days = {row["target"]: row["start_utc"][:10] for row in rows_of(tracking.path / "schedule.csv")}
    for row in rows_of(tracking.path / "products/main/chances.csv"):
        assert (
            row["low"]
            == row["chance"]
            == row["high"]
            == str(float(row["day"] >= days.get(row["target"], "9")))
        )


def test_contacts_are_skyfields_within_a_second(plan):
    rows = plan.table("products/main/contacts")
    for name, satellite in FLEET.items():
        times, kinds = satellite.find_events(
            wgs84.latlon(9.0, 7.4), CLOCK.utc(2026, 5, 31), CLOCK.utc(2026, 6, 5), 10
        )
        for kind, column in (0, "start_utc"), (2, "end_utc"):
            ours = [parse_utc(text).timestamp() for text in rows[column][rows["satellite"] == name]]
            assert ours == pytest.approx(
                [each.timestamp() for each in times[kinds == kind].utc_datetime()], abs=1, rel=0
            )


@pytest.mark.parametrize("which", ["plan", "tracking"])
def test_another_library_reads_the_attitude_back_to_the_same_lines_of_sight(request, which):
    bundle = request.getfixturevalue(which).path
    rows = rows_of(bundle / "schedule.csv")
    assert which == "plan" or {"A", "C"} <= {row["target"] for row in rows}
    for policy in sorted({row["policy"] for row in rows})[:4]:
        message = NdmIo().from_path(bundle / f"products/main/attitude/{policy}.aem")
        states = [
            each.quaternion_state for segment in message.body.segment for each in segment.data.attitude_state
        ]
        times = [parse_utc(state.epoch).timestamp() for state in states]
        parts = [[getattr(state.quaternion, name) for state in states] for name in ("q1", "q2", "q3", "qc")]
        for row in (each for each in rows if each["policy"] == policy):
            start, end = parse_utc(row["start_utc"]), parse_utc(row["end_utc"])
            for share in (0, 0.5, 1) if row["target"] in ("A", "C") else (0.5,):
                when = start + share * (end - start)
                q1, q2, q3, qc = (np.interp(when.timestamp(), times, part) for part in parts)
                # The last row of the standard's matrix from frame A to frame B.
                z = np.array(
                    [2 * (q1 * q3 + q2 * qc), 2 * (q2 * q3 - q1 * qc), qc**2 + q3**2 - q1**2 - q2**2]
                )
                wanted = sight(row["satellite"], row["latitude"], row["longitude"], CLOCK.from_datetime(when))
                assert np.degrees(np.linalg.norm(z / np.linalg.norm(z) - wanted)) < 0.003


def test_a_target_is_within_the_limit_off_nadir_all_through_its_windows(tracking):
    places = {"A": (9.5, 6.5), "C": (-17, 179.99)}
    windows = [row for row in rows_of(tracking.path / "products/main/access.csv") if row["target"] in places]

    def off_nadir_deg(row, key, later_s=0):
        time = CLOCK.from_datetime(parse_utc(row[key]) + timedelta(seconds=later_s))
        up = FLEET[row["satellite"]].at(time).xyz.km
        return np.degrees(
            np.arccos(-sight(row["satellite"], *places[row["target"]], time) @ up / np.linalg.norm(up))
        )

    assert len(windows) > 2 == sum(bool(row["policy"]) for row in windows)
    for row in windows:
        assert off_nadir_deg(row, "start_utc") <= 30 < off_nadir_deg(row, "start_utc", -5.1)
        assert off_nadir_deg(row, "end_utc") <= 30 < off_nadir_deg(row, "end_utc", 5.1)


@pytest.mark.parametrize("which", ["plan", "tracking"])
def test_gdal_opens_the_layers_and_footprints_lie_in_their_corridors(request, which):
    folder = request.getfixturevalue(which).path / "products/main"
    shapes = {}
    for name in "footprints", "corridors", "contacts":
        meta, _, geometry, columns = pyogrio.raw.read(folder / f"{name}.geojson")
        found = shapely.from_wkb(geometry)
        assert meta["crs"] == "EPSG:4326" and shapely.is_valid(found).all()
        assert np.abs(shapely.get_coordinates(found)).max() <= 180
        shapes[name] = list(
            zip(
                columns[-1 if name != "footprints" else list(meta["fields"]).index("policy")],
                found,
                strict=True,
            )
        )
    corridors, rows = dict(shapes["corridors"]), rows_of(folder.parents[1] / "schedule.csv")
    for (policy, footprint), row in zip(shapes["footprints"], rows, strict=True):
        assert (
            corridors[policy].contains(shapely.Point(row["longitude"], row["latitude"]))
            and footprint.area < 1
        )
        assert which == "tracking" or footprint.hausdorff_distance(square(row)) < 1e-4


def test_levels_are_those_of_a_step_by_step_count():
    rng = np.random.default_rng(0)
    times, supplied = np.arange(0.0, 201, 10), np.append(0, np.cumsum(rng.uniform(-3, 5, 20)))
    uses = [(12, 15, 4.0), (15, 31, 6.0), (120, 121, 3.0)]
    level, expected = 8.0, [8.0]
    for second in range(200):
        drawn = sum(amount / (end - start) for start, end, amount in uses if start <= second < end)
        expected.append(level := min(level + np.diff(supplied)[second // 10] / 10 - drawn, 10))
    at, levels = _levels(Reservoir(times, supplied, 8.0, 10.0), uses)
    assert levels == pytest.approx(np.array(expected)[at.astype(int)]) and levels.max() == pytest.approx(10)


def test_products_stay_on_the_ground_keep_names_as_text_and_can_be_left_out(plan, tmp_path):
    folder = plan.path / "products/main"
    assert "<script>" not in (folder / "report.html").read_text(encoding="utf-8")
    for name, column in ("chances", "target"), ("access", "target"), ("contacts", "station"):
        assert rows_of(folder / f"{name}.csv")[0][column].startswith("'=")
    bare = fg.plan_passes(**mission(tmp_path), products=False)
    assert not (bare.path / "products").exists()
    assert open_bundle(bare.path, "auto").upload.listing == open_bundle(plan.path, "auto").upload.listing
    with pytest.raises(FoodsatError, match="only where `products` are written"):
        fg.plan_passes(**mission(tmp_path), products=False, chance_runs=50)


def test_the_same_inputs_give_the_same_bytes(tmp_path):
    options = mission(tmp_path) | {"days": 1, "chance_runs": 5}
    files = [
        json.loads((fg.plan_passes(**options).path / "manifest.json").read_text())["files"] for _ in "ab"
    ]
    assert files[0] == files[1] and "products/main/report.html" in files[0]
