"""Spacecraft files, named targets, fleets, and planning on from a later day."""

import numpy as np
import pytest
import tomlkit

import foodsat_ground as fg
from foodsat_ground.cli.pass_words import describe_plan
from foodsat_ground.passes.campaign.opening import open_campaign
from foodsat_ground.passes.fleet.reservations import Reservations
from foodsat_ground.passes.settings import CampaignOptions
from foodsat_ground.passes.spacecraft import read_spacecraft
from foodsat_ground.passes.store import read_problem
from foodsat_ground.tasking.opened import open_plan
from foodsat_ground.weather.built_in import BUILT_IN_WEATHER
from foodsat_shared import FoodsatError
from foodsat_shared.times import utc_text
from tests.flight_rules import unix_s
from tests.ground.passes.test_limits import schedule_of
from tests.passes import FROM, hilly_need, tle_text, write_map
from tests.spacecraft import AGILE, POWER, STATION, TOWNS, flown_rows, plan_for, referee_for, spacecraft

TRAIN = "".join(tle_text(f"FOOD-{n}", number=n, anomaly=(30 - 20 * n) % 360) for n in range(1, 5))


def said(plan):
    return " ".join(describe_plan(plan.summary))


def test_with_no_file_a_stated_spacecraft_and_real_weather_are_assumed(tmp_path):
    plan = plan_for(tmp_path, {}, spacecraft=[], slew_deg_s=0.4)
    assert "assumed: 0.4°/s, 0.5°/s², 2 s to settle" in said(plan)
    assert read_problem(plan.path, "main").weather == BUILT_IN_WEATHER
    attitude = {"max_rate_deg_s": 0.4, "max_accel_deg_s2": 0.5, "settle_s": 2, "max_off_nadir_deg": 30}
    assert referee_for({"attitude": attitude}).faults(schedule_of(plan)) == []


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[attitude]\nmax_rate = 1", "Did you mean `max_rate_deg_s`"),
        ("[attitude]\nsettle_s = -1", r"attitude\.settle_s"),
        ("[storage]\ncapacity_mb = 100", "Add `capture_mb`"),
        ("initial_wh = 50\n[power]\nbattery_wh = 40\nsolar_w = 9", "`initial_wh` is more than"),
        ("[power]\nsolar_w = 9", r"power\.battery_wh: it is required"),
        ("format = 9", "newer"),
        ("", "it is empty"),
    ],
)
def test_faulty_spacecraft_is_refused_with_its_cause(tmp_path, text, cause):
    (tmp_path / "craft.toml").write_text(text)
    with pytest.raises(FoodsatError, match=cause):
        read_spacecraft(tmp_path / "craft.toml")


def test_each_satellite_gets_its_own_file_and_one_that_cannot_fly_is_named(tmp_path):
    files = {
        "wide": spacecraft(footprint_km=40) | {"satellites": "FOOD-2"},
        "flat": spacecraft(power=POWER | {"solar_w": 1}) | {"satellites": ["FOOD-3"]},
        "rest": spacecraft(),
    }
    for name, craft in files.items():
        (tmp_path / f"{name}.toml").write_text(tomlkit.dumps(craft))
    elements = (
        TRAIN + tle_text("FOOD-HIGH", number=9, revs=2) + tle_text("FOOD-OLD", number=8, days_later=-90)
    )
    plan = plan_for(
        tmp_path,
        {},
        elements=elements,
        satellite="FOOD",
        spacecraft=[tmp_path / f"{name}.toml" for name in files],
    )
    assert {row["satellite"]: float(row["footprint_km"]) for row in schedule_of(plan)} == {
        "FOOD-1": 20,
        "FOOD-2": 40,
        "FOOD-4": 20,
    }
    skipped = plan.summary["skipped_satellites"]
    assert skipped.keys() == {"FOOD-3", "FOOD-HIGH", "FOOD-OLD"}
    assert (
        "battery" in skipped["FOOD-3"]
        and "2,000 km" in skipped["FOOD-HIGH"]
        and "epoch" in skipped["FOOD-OLD"]
    )


def test_satellites_on_one_track_share_the_ground_out(tmp_path):
    plan = plan_for(tmp_path, spacecraft(AGILE), elements=TRAIN, satellite="*", budget=8)
    np.save(tmp_path / "clear.npy", np.zeros((99, 99), bool))
    ours = fg.simulate(plan, clouds=tmp_path / "clear.npy", runs=1).summary["overall"]["policies"]["ours"]
    assert ours["captures"] == 8 * len(plan.summary["passes"]) >= 40
    assert ours["share_new"]["value"] > 0.93


def test_a_view_too_short_to_slew_by_does_about_as_well_as_none(tmp_path):
    none, short = (
        plan_for(tmp_path / str(rows), spacecraft(), budget=8, look_ahead=rows, days=10) for rows in (0, 4)
    )
    assert short.summary["scheduled_worth"] > 0.9 * none.summary["scheduled_worth"]


def test_targets_are_centred_and_those_out_of_reach_are_explained(tmp_path):
    targets = """name,lat,lon,duration_s,from,until,satellites,sensor
        Here,9.6,6.1,,,,,
        Stare,8.8,7.3,12,,,,
        Past,9.6,6.2,,2026-05-01,2026-05-02,,
        Theirs,9.6,6.3,,,,OTHER*,
        Warm,9.6,6.4,,,,,infrared
        Pole,-90,0,,,,,
        Winter,-78,0,,,,,
    """
    plan = plan_for(tmp_path, spacecraft(), None, targets, days=6)
    reasons = {
        "Stare": "pitch",
        "Past": "window",
        "Theirs": "satellites",
        "Warm": "sensor",
        "Pole": "off nadir",
        "Winter": "dark",
    }
    assert plan.summary["unreachable_targets"].keys() == reasons.keys()
    assert all(reason in plan.summary["unreachable_targets"][name] for name, reason in reasons.items())
    assert {(row["target"], row["latitude"], row["longitude"]) for row in schedule_of(plan)} == {
        ("Here", "9.6", "6.1")
    }
    assert referee_for(spacecraft()).faults(schedule_of(plan)) == []


@pytest.mark.parametrize("cloud", [False, True])
def test_target_is_tracked_for_its_duration_within_its_window(tmp_path, cloud):
    targets = "name,lat,lon,duration_s,from\nStare,8.8,7.3,25,2026-06-02T00:00Z\n"
    row = schedule_of(plan_for(tmp_path, spacecraft(AGILE), None, targets, days=8, cloud=cloud))[0]
    start_s, end_s = unix_s(row["start_utc"]), unix_s(row["end_utc"])
    assert end_s - start_s == 25 and start_s % 5 == 0 and row["start_utc"] > "2026-06-02"


def test_required_target_outranks_the_map_and_is_tried_again_after_cloud(tmp_path):
    targets = "name,lat,lon,worth,required\nClinic,9.6,6.1,0.001,yes\n"
    plan = plan_for(
        tmp_path, spacecraft(), targets=targets, elements=TRAIN, satellite="*", budget=1, days=8, look_ahead=0
    )
    runs = [
        [row["cloud"] for row in rows if row["target"]] for rows in flown_rows(plan, 12, replan_every_h=0.01)
    ]
    assert all(tries and all(tries[:-1]) for tries in runs)
    assert any(len(tries) > 1 for tries in runs)


@pytest.mark.parametrize("cloud", [False, True])
def test_required_target_gets_its_last_pass_before_one_that_can_wait(tmp_path, cloud):
    def rows(targets):
        header, options = "name,lat,lon,worth,required,until\n", {"budget": 1, "days": 8, "cloud": cloud}
        plan = plan_for(
            tmp_path, spacecraft(), targets=header + targets, elements=TRAIN, satellite="*", **options
        )
        return [row for row in schedule_of(plan) if row["target"]]

    first_end = rows("Urgent,9.0,6.1,1,yes,\n")[0]["end_utc"]
    until = utc_text(round(1e3 * unix_s(first_end)) + 60_000)
    names = [row["target"] for row in rows(f"Patient,9.6,6.1,2,yes,\nUrgent,9.0,6.1,1,yes,{until}\n")]
    assert names[:2] == ["Urgent", "Patient"]


def test_upload_knows_only_the_logs_that_have_come_down(tmp_path):
    """With its one station far away, a satellite's success is not yet known to the one behind it."""
    targets = "name,lat,lon,required\nClinic,9.6,6.1,yes\n"
    far = spacecraft(station=[STATION | {"lat": -30, "lon": 140, "downlink_mbit_s": 50}])
    tries = []
    for craft in spacecraft(), far:
        plan = plan_for(tmp_path / str(len(tries)), craft, None, targets, TRAIN, satellite="*", days=3)
        runs = flown_rows(plan, 6, replan_every_h=0.01)
        tries.append(max(sum(not row["cloud"] for row in rows) for rows in runs))
    assert tries[0] == 1 < tries[1]


def test_planning_from_a_later_day_keeps_earlier_passes_and_what_they_stored(tmp_path):
    craft = spacecraft(storage={"capacity_mb": 1500}, station=[STATION | {"downlink_mbit_s": 1}])
    first = plan_for(tmp_path, craft, targets=TOWNS, days=8)
    before = {name: (first.path / f"policies/{name}.bin").read_bytes() for name in first.summary["policies"]}
    earlier = [name for name in before if name < "main-20260603"]
    early_rows = [row for row in schedule_of(first) if row["policy"] in earlier]
    later = plan_for(tmp_path, craft, targets=TOWNS, start="2026-06-03", days=5)
    assert earlier and all(
        (later.path / f"policies/{name}.bin").read_bytes() == before[name] for name in earlier
    )
    assert later.summary["replaced_passes"] == [name for name in before if name not in earlier]
    assert f"Kept {len(earlier)}" in said(later) and "Replaced" in said(later)
    assert schedule_of(later)[: len(early_rows)] == early_rows
    for rows in schedule_of(later), *flown_rows(later, 3):
        assert referee_for(craft, 8).faults(rows) == []
    assert plan_for(tmp_path, craft, start="2026-06-03", days=5, replace=True).summary["kept_passes"] == 0


def test_log_from_elsewhere_lowers_nothing_and_one_of_another_grid_is_refused(tmp_path):
    (tmp_path / "log.csv").write_text("capture,latitude,longitude,row,col,cloud\n1,40,100,70,3,0\n")
    options = {"budget": 3, "captured": tmp_path / "log.csv"}
    plan = fg.plan_passes(write_map(tmp_path / "need.tif", hilly_need()), **options)
    assert plan.summary["earlier_captures"] == 0 and "on the map or at a target: 0." in said(plan)
    np.save(tmp_path / "need.npy", hilly_need())
    with pytest.raises(FoodsatError, match="another grid"):
        fg.plan_passes(tmp_path / "need.npy", **options)


def test_plan_needs_something_to_capture(tmp_path):
    (tmp_path / "one.tle").write_text(tle_text())
    with pytest.raises(FoodsatError, match="nothing to plan for"):
        fg.plan_passes(tle=tmp_path / "one.tle", start=FROM)


def test_baselines_may_use_every_pass_that_the_battery_can_spare(tmp_path):
    """Which of two equal targets an earlier pass takes is not known when the allowances are given."""
    plan = plan_for(tmp_path, spacecraft(power=POWER), None, TOWNS, TRAIN, satellite="*", cloud=False)
    allowances = open_campaign(open_plan(plan.path, None), CampaignOptions()).first_allowances
    assert len(allowances) > 2 and all(each.captures for each in allowances.values())


def test_reserving_ground_keeps_a_fleet_from_capturing_it_twice(tmp_path, monkeypatch):
    def clear_worth(name):
        plan = plan_for(tmp_path / name, spacecraft(), elements=TRAIN, satellite="FOOD", budget=12)
        return sum(row["worth"] for rows in flown_rows(plan, 12) for row in rows)

    reserved = clear_worth("reserved")
    monkeypatch.setattr(Reservations, "reserve", lambda *_: None)
    assert reserved > 1.01 * clear_worth("unreserved")
