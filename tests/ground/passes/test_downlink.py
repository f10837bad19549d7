"""What reaches the ground in a simulation."""

import numpy as np
import pytest
import rasterio
from affine import Affine

import foodsat_ground as fg
from foodsat_ground.passes.campaign.downlink import CLEAR, DELIVERED, NO_ROOM, OVERWRITTEN, WAITING
from foodsat_ground.passes.campaign.opening import open_campaign
from foodsat_ground.passes.campaign.run import CAPTURES, NEED, CampaignRun, fly_runs, prepare
from foodsat_ground.passes.settings import CampaignOptions
from foodsat_ground.tasking.opened import open_plan
from foodsat_onboard.downlink import step_worth
from foodsat_shared import FoodsatError
from tests.flight_rules import unix_s
from tests.policies import write_bundle
from tests.spacecraft import STATION, plan_for, random_spacecraft, referee_for, spacecraft

CRAFT = spacecraft(station=[STATION], storage={"capacity_mb": 2000})
del CRAFT["lookahead"]
OPTIONS = {"days": 6, "deliver_within_h": 12}


def campaign_of(plan, **options):
    return open_campaign(open_plan(plan.path, plan.name), CampaignOptions(**options))


def tallies_of(plan, runs=4, **options):
    campaign = campaign_of(plan, **options)
    return fly_runs(campaign, prepare(campaign), range(runs))


@pytest.fixture(scope="module")
def overbooked(tmp_path_factory):
    return plan_for(tmp_path_factory.mktemp("overbooked"), CRAFT, overbook=2, **OPTIONS)


@pytest.mark.parametrize("seed", range(3))
def test_by_default_every_policy_delivers_every_picture(tmp_path, seed):
    tallies = tallies_of(plan_for(tmp_path, random_spacecraft(seed), deliver_within_h=6), runs=2)
    captures = tallies.scores[..., CAPTURES].sum(axis=1)
    assert captures.any() and (tallies.downlinks[..., DELIVERED] == captures).all()


def test_the_board_knows_each_captures_worth_in_the_plans_unit(overbooked):
    campaign = campaign_of(overbooked)
    record = next(
        each for each in CampaignRun(campaign, prepare(campaign), 0).passes() if len(each.flown["ours"].spots)
    )
    flown = record.flown["ours"]
    on_board = [step_worth(flown.flight.policy, step) for step in flown.steps[flown.steps["capture"]]]
    on_the_map = campaign.problem.patch_worth[record.overflight.patches[flown.spots]].sum(axis=1)
    assert on_board == pytest.approx(on_the_map, rel=0.01)


def test_choosing_on_board_delivers_more_than_first_in_first_out(overbooked):
    chosen, in_turn = tallies_of(overbooked), tallies_of(overbooked, downlink_order="fifo")
    assert (chosen.downlinks[..., DELIVERED] <= in_turn.downlinks[..., DELIVERED]).all()
    for policy in map(chosen.policies.index, ("ours", "blind")):
        assert chosen.downlinks[:, policy, CLEAR].sum() > in_turn.downlinks[:, policy, CLEAR].sum()
        assert chosen.scores[:, :, policy, NEED].sum() > in_turn.scores[:, :, policy, NEED].sum()


def test_a_capture_counts_only_if_it_came_down_in_a_real_contact(overbooked):
    flown = fg.simulate(overbooked, runs=2, show_run=0)
    captures, referee = flown.table("captures"), referee_for(CRAFT, **OPTIONS)
    down = captures["fate"] == "delivered"
    assert 0 < down.sum() < len(down)
    assert not captures["worth"][~down].any() and not (captures["cloud"][~down] == 0).any()
    assert captures["worth"].sum() == pytest.approx(flown.runs["ours"][0], rel=1e-4)

    taken_s, down_s = (np.array([*map(unix_s, captures[key][down])]) for key in ("end_utc", "down_utc"))
    carried_mb = np.append(0, np.cumsum(referee.downlink_mb_s * 2))
    taken_mb, down_mb = (np.interp(times, referee.times, carried_mb) for times in (taken_s, down_s))
    # The referee samples contacts every two seconds.
    assert (down_mb - taken_mb > 48).all() and (np.diff(np.sort(down_mb)) > 48).all()
    assert (np.diff(np.interp([down_s - 3, down_s + 3], referee.times, carried_mb), axis=0) > 0).all()
    assert "What reached the ground" in flown.report.read_text(encoding="utf-8")


def test_cloudy_pictures_are_overwritten_only_if_the_mission_allows_it(tmp_path):
    craft = CRAFT | {"storage": {"capacity_mb": 500}}
    kept, overwritten = (
        tallies_of(plan_for(tmp_path / str(allowed), craft, overbook=4, overwrite_cloudy=allowed, **OPTIONS))
        .downlinks[:, 2]
        .sum(axis=0)
        for allowed in (False, True)
    )
    assert kept[OVERWRITTEN] == 0 < overwritten[OVERWRITTEN]
    assert overwritten[NO_ROOM] < kept[NO_ROOM] and overwritten[CLEAR] > kept[CLEAR]


def test_the_options_are_refused_without_a_station(tmp_path):
    with pytest.raises(FoodsatError, match=r"craft.toml: `overbook` needs a downlink"):
        plan_for(tmp_path, spacecraft(), overbook=2)
    with pytest.raises(FoodsatError, match="only where a spacecraft has a station"):
        fg.simulate(plan_for(tmp_path, spacecraft(), budget=2), downlink_order="fifo")


def test_with_imagery_the_bundles_network_decides_what_is_cloudy(tmp_path):
    """This network takes bright for cloud, so over snow it cannot choose."""
    write_bundle(tmp_path)
    plan = plan_for(tmp_path, CRAFT, overbook=2, replace=True, **OPTIONS)
    layout = {"width": 300, "height": 300, "count": 3, "dtype": "uint8", "crs": "EPSG:4326"}
    clear = {}
    for name, level in (("sand.tif", 155), ("snow.tif", 250)):
        with rasterio.open(
            tmp_path / name, "w", transform=Affine(0.03, 0, 3, 0, -0.03, 13), **layout
        ) as file:
            file.write(np.full((3, 300, 300), level, np.uint8))
        clear[name] = tallies_of(plan, runs=2, imagery=tmp_path / name).downlinks[:, 2, CLEAR].sum()
    assert clear["snow.tif"] < clear["sand.tif"] <= tallies_of(plan, runs=2).downlinks[:, 2, CLEAR].sum() + 1


def test_planning_again_does_not_write_off_a_picture_that_found_no_room(tmp_path):
    plan = plan_for(tmp_path, CRAFT | {"storage": {"capacity_mb": 500}}, overbook=4, **OPTIONS)
    campaign = campaign_of(plan, replan_every_h=24)
    run = CampaignRun(campaign, prepare(campaign), 0)
    list(run.passes())
    ours, kept, lost = run.operators["ours"], campaign.planner.nothing_known(), 0
    for layout in ours.reported & ours.grader.downlinks.deliveries.keys():
        spots, clear = ours.grader.grades[layout].spots, ours.grader.grades[layout].clear
        stored = np.isin(ours.grader.downlinks.deliveries[layout].fates, (DELIVERED, WAITING))
        kept.take(campaign.problem.overflight(layout), spots[clear & stored])
        lost += np.count_nonzero(clear & ~stored)
    assert lost and np.array_equal(ours.known.patches_taken, kept.patches_taken)
