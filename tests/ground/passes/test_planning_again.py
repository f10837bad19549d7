import foodsat_ground as fg
from foodsat_ground.cli.pass_words import describe_plan
from foodsat_ground.passes.store import read_problem
from tests.ground.passes.test_limits import schedule_of
from tests.passes import fleet_text
from tests.spacecraft import TOWNS, plan_for, spacecraft

LATER = {"start": "2026-06-03", "days": 12}


def test_without_cloud_a_logged_capture_counts_though_no_frame_was_seen(tmp_path):
    targets = "name,lat,lon\nClinic,9.6,6.1\nSchool,-20,30\n"
    first = plan_for(tmp_path, spacecraft(), None, targets, cloud=False, days=8)
    (row,) = (row for row in schedule_of(first) if row["target"] == "Clinic")
    log = tmp_path / "log.csv"
    log.write_text(f"capture,time_utc,latitude,longitude,cloud\n1,{row['start_utc']},9.6,6.1,\n")
    later = plan_for(
        tmp_path, spacecraft(), None, targets, cloud=False, start=row["end_utc"], days=12, captured=log
    )
    assert [each["target"] for each in schedule_of(later)].count("Clinic") == 1
    assert later.summary["unseen_captures"] == 0


def test_a_simulation_counts_the_targets_that_the_logs_showed_imaged(tmp_path):
    targets, log = "name,lat,lon\nClinic,9.6,6.1\nSchool,11,8\n", tmp_path / "log.csv"
    log.write_text("capture,time_utc,latitude,longitude,cloud\n1,2026-06-01T10:00Z,9.6,6.1,0\n")
    flown = fg.simulate(plan_for(tmp_path, spacecraft(), None, targets, cloud=False, captured=log, **LATER))
    assert (flown.summary["targets_already_imaged"], flown.summary["targets_reached"]["ours"]["value"]) == (
        1,
        2,
    )
    assert "<td>already imaged</td>" in flown.report.read_text(encoding="utf-8")


def test_passes_kept_from_a_plan_without_cloud_are_simulated_under_cloud(tmp_path):
    plan_for(tmp_path, spacecraft(), None, TOWNS, cloud=False)
    later = plan_for(tmp_path, spacecraft(), None, TOWNS, **LATER)
    assert later.summary["kept_passes"]
    assert fg.simulate(later, runs=1).summary["passes"] == len(later.summary["policies"])


def test_target_with_a_later_window_is_captured_again(tmp_path):
    plan_for(tmp_path, spacecraft(), None, "name,lat,lon\nClinic,9.6,6.1\n", cloud=False)
    targets = "name,lat,lon,from\nClinic,9.6,6.1,2026-06-03\n"
    later = plan_for(tmp_path, spacecraft(), None, targets, cloud=False, **LATER)
    assert [row["start_utc"] > "2026-06-03" for row in schedule_of(later)] == [False, True]


def test_one_satellites_log_says_nothing_of_anothers_passes(tmp_path):
    fleet = {"elements": fleet_text(), "satellite": "*", "budget": 3}
    first = plan_for(tmp_path, spacecraft(), **fleet)
    last, log = schedule_of(first)[-1], tmp_path / "log.csv"
    values = ",".join(last[key] for key in ("start_utc", "policy", "latitude", "longitude"))
    log.write_text(f"capture,cloud,time_utc,policy,latitude,longitude\n1,0,{values}\n")
    later = plan_for(tmp_path, spacecraft(), start="2026-06-04", captured=log, **fleet)
    own = {each["policy"] for each in first.summary["passes"] if each["satellite"] == last["satellite"]}
    assert read_problem(later.path, "main").flown == own and len(own) < len(first.summary["passes"])


def test_required_targets_that_find_no_room_are_named(tmp_path):
    targets = "name,lat,lon,required,worth\nA,9.6,6.1,yes,2\nB,14,7,yes,1\n"
    reach = plan_for(tmp_path / "all", spacecraft(), None, targets, cloud=False, days=8)
    assert reach.summary["required_left_out"] == []
    full = spacecraft(storage={"capacity_mb": 50})
    assert plan_for(tmp_path, full, None, targets, cloud=False, days=8).summary["required_left_out"] == ["B"]


def test_required_target_of_no_worth_is_named_too(tmp_path):
    targets = "name,lat,lon,required,worth\nA,9.6,6.1,yes,2\nB,14,7,yes,0\n"
    full = spacecraft(storage={"capacity_mb": 50})
    assert plan_for(tmp_path, full, None, targets, cloud=False, days=8).summary["required_left_out"] == ["B"]


def test_a_required_town_in_its_neighbours_footprint_is_scheduled(tmp_path):
    targets = "name,lat,lon,required,worth\nA,9.6,6.1,yes,2\nB,9.61,6.1,yes,1\n"
    full = spacecraft(storage={"capacity_mb": 50})
    facts = plan_for(tmp_path, full, None, targets, cloud=False, days=8).summary
    assert (facts["scheduled_captures"], facts["scheduled_targets"], facts["required_left_out"]) == (1, 2, [])


def test_a_withdrawn_town_does_not_count_as_scheduled(tmp_path):
    plan_for(tmp_path, spacecraft(), None, "name,lat,lon\nA,9.6,6.1\nB,9.61,6.1\n")
    later = plan_for(tmp_path, spacecraft(), None, "name,lat,lon\nA,9.6,6.1\n", **LATER).summary
    assert later["kept_passes"] and (later["scheduled_targets"], later["targets"]) == (1, 1)


def test_an_imaged_target_is_not_listed_as_out_of_reach(tmp_path):
    targets = "name,lat,lon,until\nDone,9.6,6.1,2026-06-02\nMissed,14,7,2026-06-02\nOpen,11,8,\n"
    log = tmp_path / "log.csv"
    log.write_text("capture,time_utc,latitude,longitude,cloud\n1,2026-06-01T10:00Z,9.6,6.1,0\n")
    facts = plan_for(tmp_path, spacecraft(), None, targets, cloud=False, captured=log, **LATER).summary
    assert list(facts["unreachable_targets"]) == ["Missed"]
    assert "Already imaged: 1 of 3 targets." in describe_plan(facts)


def test_a_calendar_month_is_planned_from_elements_that_are_days_old(tmp_path):
    plan = plan_for(tmp_path, spacecraft(), None, TOWNS, cloud=False, start="2026-06-03", days=31)
    assert plan.summary["passes"]
