import numpy as np
import pytest

from foodsat_ground.orbits.elements import ElementSet
from foodsat_ground.orbits.ephemeris import propagate
from foodsat_ground.passes.opportunities.access import approaches
from tests.passes import EPOCH_MS, orbit

SPAN_MS = 3 * 86_400_000


@pytest.mark.parametrize("inclination", [0.1, 20, 53, 97.4, 170])
@pytest.mark.parametrize("revs", [12, 15.8])
def test_approaches_hold_every_moment_within_reach_and_little_more(inclination, revs):
    satellite = ElementSet("one", "1", orbit(inclination=inclination, revs=revs, drag=0))
    ephemeris, rng = propagate(satellite, EPOCH_MS, EPOCH_MS + SPAN_MS), np.random.default_rng(0)
    times = np.arange(0, SPAN_MS, 5000.0)
    up = ephemeris.states(times)[:, 0]
    up /= np.linalg.norm(up, axis=1, keepdims=True)
    for reach in rng.uniform(0.01, 0.3, 10):
        place = up[rng.integers(len(up))]
        angles, held = np.arccos((up @ place).clip(-1, 1)), np.zeros(len(times), bool)
        for begin, end in approaches(ephemeris, place[None].copy(), reach):
            held |= (begin <= times) & (times <= end)
        assert held[angles <= reach].all()
        assert angles[held].max() < reach + 0.06
