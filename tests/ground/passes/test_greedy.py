"""The greedy baseline keeps the spacecraft's limits, and is no straw man."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given

from foodsat_ground.passes.campaign.campaign import RunSky
from foodsat_ground.passes.campaign.greedy import count_better_ahead, greedy_pilot
from foodsat_ground.passes.campaign.opening import open_campaign
from foodsat_ground.passes.campaign.run import NEED, fly_runs, prepare
from foodsat_ground.passes.opportunities.graph import can_follow, energy_wh, graph_of, start_of
from foodsat_ground.passes.problem import Overflight
from foodsat_ground.passes.settings import CampaignOptions
from foodsat_ground.passes.solver.table import Allowance, Outlook
from foodsat_ground.tasking.opened import open_plan
from foodsat_ground.weather.opacity import is_cloudy
from tests.passes import brute_force, small_passes
from tests.spacecraft import plan_for, random_spacecraft, spacecraft

TOWNS = "name,lat,lon,worth\nNorth,11.2,8.5,5\nMiddle,9.6,6.1,5\nSouth,7.7,9.0,5\n"


def campaign_of(plan):
    return open_campaign(open_plan(plan.path, "main"), CampaignOptions())


def test_better_spots_ahead_are_those_of_a_plain_count():
    rng = np.random.default_rng(0)
    rows, worth = rng.integers(0, 9, 40), rng.integers(0, 12, 40) / 7
    rivals = worth * (rng.random(40) < 0.7)
    plain = ((rivals > worth[:, None]) & (rows > rows[:, None])).sum(axis=1)
    assert count_better_ahead(rows, worth, rivals).tolist() == plain.tolist()


@given(small_passes())
def test_down_a_map_it_keeps_the_rules_and_takes_no_cloud(case):
    need, clear, rules = case
    worth, cells = np.nan_to_num(need).ravel(), np.arange(need.size, dtype=np.int32)
    outlook = Outlook(np.zeros(need.size), np.ones((1, need.size), bool), np.zeros(6))
    overflight, allowance = Overflight(rules, 0, cells[:, None], cells), Allowance(rules.most_captures)
    spots = greedy_pilot(None, overflight, worth, allowance, outlook).fly(clear.ravel(), None).spots
    rows, cols = np.divmod(spots, need.shape[1])
    assert clear.ravel()[spots].all() and len(spots) <= rules.budget and (np.diff(rows) > rules.min_gap).all()
    assert (abs(np.diff(cols, prepend=rules.start_col)) <= rules.slew * np.diff(rows, prepend=-1)).all()
    assert worth[spots].sum() <= brute_force(np.nan_to_num(need) * clear, rules) + 1e-9


@pytest.mark.parametrize("seed", range(4))
def test_on_an_orbit_every_slew_fits_and_the_energy_suffices(tmp_path, seed):
    campaign = campaign_of(plan_for(tmp_path, random_spacecraft(seed), targets=TOWNS, deliver_within_h=12))
    sky, captures = RunSky(campaign.sky, 0, 0), 0
    for layout, orders in campaign.first_orders("greedy").items():
        graph, start = graph_of(layout), start_of(layout)
        path = orders.path(graph, start, ~is_cloudy(sky.over(campaign.problem.overflight(layout))))
        slews = list(pairwise([-1, *path.tolist()]))
        assert all(can_follow(graph, start, *slew) for slew in slews)
        assert sum(energy_wh(graph, start, *slew) for slew in slews) <= orders.allowance.energy_wh
        captures += len(path)
    assert captures


def test_knowing_the_clouds_it_beats_the_plan_that_sees_none_though_slews_are_slow(tmp_path):
    campaign = campaign_of(plan_for(tmp_path, spacecraft(), targets=TOWNS, days=8))
    captured = fly_runs(campaign, prepare(campaign), range(10)).scores[..., NEED].sum(axis=(0, 1))
    need = dict(zip(campaign.policies, captured, strict=True))
    assert need["blind"] < need["greedy"] < need["clairvoyant"]
