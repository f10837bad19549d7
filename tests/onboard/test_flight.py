"""What all missions share: observing, looking, saving."""

import numpy as np
import pytest

from foodsat_onboard import Model, Policy
from foodsat_shared import FoodsatError
from tests.networks import brightness_model
from tests.policies import MISSIONS, cloud_levels, clouded_frame, policy_file, steps_of

SHAPE = (9, 8)
pytestmark = pytest.mark.parametrize("mission", MISSIONS)


@pytest.fixture
def policy(mission):
    return Policy(policy_file(mission, SHAPE))


@pytest.fixture(scope="module")
def model():
    return Model(brightness_model())


def pixels_of(frame, cells, cell_px=12):
    return frame[tuple(slice(side.start * cell_px, side.stop * cell_px) for side in cells)]


@pytest.mark.parametrize("seed", range(5))
def test_views_the_whole_grid_and_one_call_give_the_same_flight(policy, seed):
    cloud = cloud_levels(SHAPE, seed)
    by_view = steps_of(policy.start(), lambda flight: flight.observe(cloud[flight.view]))
    assert steps_of(policy.start(), lambda flight: flight.observe(cloud)) == by_view
    assert list(zip(*policy.fly(cloud), strict=True)) == by_view


def test_clouds_change_the_flight(policy):
    blind = steps_of(policy.start())
    flights = [list(zip(*policy.fly(cloud_levels(SHAPE, seed)), strict=True)) for seed in range(5)]
    assert any(flight != blind for flight in flights)


def test_cells_beyond_the_view_stay_unknown(policy):
    flight = policy.start()
    flight.observe(np.zeros(SHAPE, np.uint8))
    assert flight.seen(1, 1)[0] == 0
    assert flight.seen(8, 1) == (255, 255)


@pytest.mark.parametrize("k", [1, 2, 33])
def test_looking_equals_scoring_reducing_and_observing(mission, model, k):
    shape = (3, 3) if k > 2 else SHAPE
    policy, frame = Policy(policy_file(mission, shape, tiles_per_cell=k)), clouded_frame(shape, 1, 12 * k)
    cloud, need = model.cells(model.scores(frame), tiles_per_cell=k)
    expected = steps_of(policy.start(), lambda flight: flight.observe(cloud, need))
    assert steps_of(policy.start(), lambda flight: flight.look(model, frame)) == expected
    by_view = steps_of(
        policy.start(), lambda flight: flight.look(model, pixels_of(frame, flight.view, 12 * k))
    )
    assert by_view == expected


def test_only_a_route_infers_a_cell_again(policy, model, mission):
    flight = policy.start()
    for brightness in (30, 250):
        flight.look(model, np.full((108, 96, 3), brightness, np.uint8))
    assert flight.seen(1, 1)[0] == {"route": 254, "pass": 0}[mission]


def test_a_tile_with_a_pixel_of_no_data_stays_unknown(policy, model):
    flight, valid = policy.start(), np.ones((108, 96), bool)
    valid[23, 12] = False
    flight.look(model, clouded_frame(SHAPE), valid)
    assert flight.seen(1, 1) == (255, 255)
    assert flight.seen(1, 0)[0] != 255


@pytest.mark.parametrize("size", [(11, 11), (0, 0), (107, 96), (120, 96), (96, 108)])
def test_a_frame_of_another_size_is_refused_and_changes_nothing(policy, model, size):
    flight = policy.start()
    before = flight.save()
    with pytest.raises(FoodsatError, match=r"must cover the view .* or the whole grid \(108×96\)"):
        flight.look(model, np.zeros((*size, 3), np.uint8))
    assert flight.save() == before


def test_a_policy_for_another_model_is_refused(mission, model):
    flight = Policy(policy_file(mission, model_id=model.id ^ 1)).start()
    with pytest.raises(FoodsatError, match="another model"):
        flight.look(model, clouded_frame(SHAPE))


def test_a_finished_flight_takes_no_step(policy):
    flight = policy.start()
    steps_of(flight)
    with pytest.raises(FoodsatError, match="over"):
        flight.step()


def test_a_reset_before_every_step_changes_no_decision(policy):
    cloud, flight, steps = cloud_levels(SHAPE, 2), policy.start(), []
    while not flight.done:
        flight.observe(cloud)
        flight = policy.resume(flight.save())
        steps.append(tuple(flight.step()))
    assert steps == list(zip(*policy.fly(cloud), strict=True))
    assert policy.resume(flight.save()).done


def test_a_saved_flight_suits_only_its_own_policy(policy, mission):
    saved = policy.start().save()
    with pytest.raises(FoodsatError, match="mismatched"):
        Policy(policy_file(mission, SHAPE, seed=1)).resume(saved)
    with pytest.raises(FoodsatError, match="corrupt"):
        policy.resume(saved[:-1] + bytes([saved[-1] ^ 1]))
