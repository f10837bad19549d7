"""Flights against a referee that shares no code with the planner, and against brute force."""

import csv
from itertools import combinations, pairwise

import numpy as np
import pytest

from foodsat_ground.passes.campaign.campaign import Campaign
from foodsat_ground.passes.campaign.opening import open_campaign
from foodsat_ground.passes.campaign.run import NEED, CampaignRun, fly_runs, prepare
from foodsat_ground.passes.opportunities.graph import graph_of, start_of
from foodsat_ground.passes.settings import CampaignOptions
from foodsat_ground.passes.solver.paths import best_path
from foodsat_ground.passes.solver.table import Allowance, pass_policy
from foodsat_ground.passes.store import read_problem
from foodsat_ground.tasking.opened import open_plan
from foodsat_onboard import Policy
from foodsat_shared.times import utc_text
from tests.flight_rules import angle_deg, slew_s
from tests.spacecraft import (
    AGILE,
    POWER,
    SLOW,
    STATION,
    TOWNS,
    flown_rows,
    plan_for,
    random_spacecraft,
    referee_for,
    spacecraft,
)

TRACKED = {"Stare", "Gaze"}


def schedule_of(plan):
    with (plan.path / "schedule.csv").open(newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("seed", range(8))
def test_no_flight_of_a_random_spacecraft_breaks_a_limit(tmp_path, seed):
    craft = random_spacecraft(seed)
    plan, referee = plan_for(tmp_path, craft, targets=TOWNS, deliver_within_h=12), referee_for(craft, 3, 12)
    for rows in [schedule_of(plan), *flown_rows(plan, 3), *flown_rows(plan, 1, replan_every_h=12)]:
        assert referee.faults(rows, TRACKED) == []
    assert schedule_of(plan)


@pytest.mark.parametrize(
    ("table", "key", "value", "fault"),
    [
        ("attitude", "max_accel_deg_s2", 0.01, "slew"),
        ("attitude", "max_off_nadir_deg", 3, "off nadir"),
        ("power", "imaging_w", 5000, "battery"),
        ("storage", "capacity_mb", 200, "storage"),
        ("imager", "capture_mb", 100, "delivery"),
    ],
)
def test_referee_catches_a_plan_that_was_made_for_a_better_spacecraft(tmp_path, table, key, value, fault):
    craft = spacecraft(power=POWER, storage={"capacity_mb": 8000}, station=[STATION])
    rows = schedule_of(plan_for(tmp_path, craft))
    assert referee_for(craft).faults(rows) == []
    assert fault in referee_for(craft | {table: craft[table] | {key: value}}).faults(rows)


@pytest.mark.parametrize("seed", range(4))
def test_schedule_of_named_places_keeps_limits_that_bind_and_stays_under_its_bound(tmp_path, seed):
    rng, craft = np.random.default_rng(seed), random_spacecraft(seed)
    craft["attitude"]["pitch"] = True
    places = zip(rng.uniform(-40, 40, 400), rng.uniform(-60, 60, 400), rng.integers(1, 9, 400), strict=True)
    targets = "name,lat,lon,worth,duration_s\n" + "".join(
        f"T{n},{a},{b},{w},{n % 2 * 10}\n" for n, (a, b, w) in enumerate(places)
    )
    plan = plan_for(
        tmp_path, craft, None, targets, days=1, cloud=False, daylight=False, deliver_within_h=12, budget=6
    )
    rows = schedule_of(plan)
    assert referee_for(craft, 1, 12).faults(rows, {f"T{n}" for n in range(1, 400, 2)}) == []
    assert len({row["target"] for row in rows}) == len(rows) > 0
    assert 0.8 * plan.summary["upper_bound"] <= plan.summary["scheduled_worth"] <= plan.summary["upper_bound"]


def test_long_pass_is_a_chain_of_small_policies_that_share_its_budget(tmp_path):
    craft, tall = spacecraft(AGILE, 4), np.tile(np.linspace(0.2, 0.6, 40), (220, 1))
    plan = plan_for(tmp_path, craft, tall, budget=30, days=5)
    layouts = read_problem(plan.path, "main").passes
    assert any(layout.follows_on for layout in layouts) and max(plan.summary["policies"].values()) < 2**16
    for rows in flown_rows(plan, 2):
        assert referee_for(craft).faults(rows) == []
        assert 0 < len(rows) <= 30 * sum(not layout.follows_on for layout in layouts)


def sights_of(referee, layout, graph, nodes):
    """Return the referee's own lines of sight at the start and the end of each node of the lattice."""
    attitudes = layout.attitudes[~np.isnan(layout.attitudes[..., 0])][nodes % graph.lanes]
    times = ((layout.start_unix_ms + each[nodes].astype(float)) / 1e3 for each in (graph.start, graph.end))
    return [referee.held_sights(each, *attitudes.T) for each in times]


@pytest.mark.parametrize("seed", range(12))
def test_ground_and_board_equal_brute_force_on_a_few_footprints(tmp_path_factory, seed):
    rng, attitude = np.random.default_rng(seed), (AGILE | {"max_rate_deg_s": 1.5}) if seed % 2 else SLOW
    craft = spacecraft(attitude, 40)
    problem = read_problem(
        plan_for(tmp_path_factory.mktemp("few"), craft, cloud=False, look_ahead=60).path, "main"
    )
    layout, captures = problem.passes[0], int(rng.integers(2, 5))
    graph, worth = graph_of(layout), np.zeros(layout.shape[0] * layout.shape[1])
    # Squares, which a policy holds exactly.
    worth[rng.choice(len(worth), 7 if seed % 2 else 16, replace=False)] = (
        rng.integers(100, 255, 7 if seed % 2 else 16) ** 2
    )
    worth[worth.argmax()] = 255**2
    (nodes,) = np.nonzero(worth[graph.spot])
    first, last = sights_of(referee_for(craft), layout, graph, nodes)
    idle_s = (graph.start[nodes] - graph.end[nodes, None]) / 1e3
    follows = (idle_s >= slew_s(angle_deg(last[:, None], first), attitude)) | (
        (nodes - nodes[:, None]) % graph.lanes == 0
    )
    follows &= nodes // graph.lanes > nodes[:, None] // graph.lanes
    flights = (each for count in range(1, captures + 1) for each in combinations(range(len(nodes)), count))
    best = max(
        worth[graph.spot[nodes[list(each)]]].sum()
        for each in flights
        if all(follows[pair] for pair in pairwise(each))
    )

    assert (
        worth[graph.spot[best_path(graph, worth.astype(np.float32), start_of(layout), captures)]].sum()
        == best
    )
    track = Policy(pass_policy(layout, problem.head, worth, Allowance(captures), None)).fly(
        np.zeros(layout.shape, np.uint8)
    )
    assert worth.reshape(layout.shape)[track.rows, track.cols][track.captures].sum() == best


@pytest.mark.parametrize("seed", range(4))
def test_baselines_keep_the_allowances_and_none_beats_the_bound(tmp_path, seed):
    plan = plan_for(tmp_path, random_spacecraft(seed), targets=TOWNS, deliver_within_h=12)
    campaign: Campaign = open_campaign(open_plan(plan.path, "main"), CampaignOptions())
    prepared = prepare(campaign)
    for record in CampaignRun(campaign, prepared, 0).passes():
        allowed = campaign.first_allowances[record.overflight.layout].captures
        assert all(len(flown.spots) <= allowed for flown in record.flown.values())
    tallies = fly_runs(campaign, prepared, range(4))
    assert (tallies.scores[..., NEED].sum(axis=1).max(axis=1) <= tallies.bounds).all()
    assert tallies.bounds.max() <= campaign.total_worth


@pytest.mark.parametrize("attitude", [SLOW, AGILE])
def test_best_flight_of_the_baselines_is_one_that_the_spacecraft_can_fly(tmp_path, attitude):
    craft = spacecraft(attitude)
    layout = read_problem(plan_for(tmp_path, craft, cloud=False).path, "main").passes[0]
    graph, gains = graph_of(layout), np.random.default_rng(0).random(layout.shape).ravel() ** 8
    path = best_path(graph, gains.astype(np.float32), start_of(layout), 20)
    attitudes = layout.attitudes[~np.isnan(layout.attitudes[..., 0])][path % graph.lanes]
    rows = [
        {
            "start_utc": utc_text(layout.start_unix_ms + int(graph.start[node])),
            "end_utc": utc_text(layout.start_unix_ms + int(graph.end[node])),
        }
        | {"latitude": 0, "longitude": 0, "roll_deg": roll, "pitch_deg": pitch}
        for node, (roll, pitch) in zip(path, attitudes, strict=True)
    ]
    assert len(set(attitudes[:, 0])) > 1 and referee_for(craft).faults(rows) == ["aim"]


def test_small_footprints_leave_the_held_column_for_better_ground(tmp_path):
    """The whole pass is in view at once, and holds far more footprints than the board can weigh."""
    need = np.full((20, 60), 0.6)
    need[:, ::6] = 0.9
    plan = plan_for(tmp_path, spacecraft(footprint_km=1), need, cloud=False, budget=30)
    rows = schedule_of(plan)
    assert np.mean([float(row["worth"]) for row in rows]) > 0.85
    assert referee_for(spacecraft()).faults(rows) == []
