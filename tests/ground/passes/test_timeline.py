"""The longest path through crowded targets, against SciPy's shortest path over every slew."""

import numpy as np
import pytest
from scipy.sparse.csgraph import csgraph_from_dense, shortest_path

from foodsat_ground.passes.fleet.timeline import BLOCK, Timeline, longest_path
from foodsat_ground.passes.slew import Agility, least_cosines, slew_s

NADIR = (0.0, 0.0, 1.0)


def crowded_timeline(rng):
    count, span_ms = rng.integers(3 * BLOCK, 6 * BLOCK), rng.choice([20_000, 60_000, 600_000])
    agility = Agility(rng.uniform(1, 5), rng.uniform(0.3, 3), rng.choice([0.0, 2.5]), 20.0, 10.0)
    start = np.sort(rng.integers(0, span_ms, count)).astype(float)
    end = start + rng.integers(1, 3000, count)
    sights = rng.normal(NADIR, 0.25, (count, 2, 3))
    sights = (sights / np.linalg.norm(sights, axis=2, keepdims=True)).reshape(count, 6)
    visit = np.argsort(np.argsort(start + rng.normal(0, span_ms / 10, count))) // 3
    first_after = np.searchsorted(start, end + 1e3 * agility.settle_s)
    cosines = least_cosines(agility, 1.0, int(slew_s(agility, 180.0)) + 3)
    return Timeline(start, end, sights, visit % 20, visit, agility, 0.0, NADIR, first_after, cosines)


def edge_values(line, gains, wh_prices, ordered):
    """Return [from, to], with -inf where there is no edge. The last node is the plan's start."""
    cosines = np.vstack([line.sights[:, 3:], NADIR]) @ line.sights[:, :3].T
    slews_s = np.vectorize(lambda angle: slew_s(line.agility, angle))(np.degrees(np.arccos(cosines)))
    allowed = 1e3 * slews_s <= line.start - np.append(line.end, line.begin)[:, None]
    allowed[:-1] &= line.target != line.target[:, None]
    if ordered:
        allowed[:-1] &= line.visit >= line.visit[:, None]
    drawn_ws = line.agility.slew_w * slews_s + line.agility.imaging_w * (line.end - line.start) / 1e3
    values = np.where(allowed, gains - wh_prices * drawn_ws / 3600, -np.inf)
    return np.pad(values, [(0, 0), (0, 1)], constant_values=-np.inf)


@pytest.mark.parametrize("ordered", [False, True])
@pytest.mark.parametrize("highest_wh_price", [0, 10])
@pytest.mark.parametrize("seed", range(6))
def test_longest_path_is_the_best_of_all_feasible_ones(seed, highest_wh_price, ordered):
    rng = np.random.default_rng(seed)
    line = crowded_timeline(rng)
    count = len(line.start)
    gains = rng.uniform(-0.2, 1, count)
    wh_prices = rng.uniform(-0.3, 1, count).clip(0) * highest_wh_price
    edges = edge_values(line, gains, wh_prices, ordered)
    best = -shortest_path(csgraph_from_dense(-edges, null_value=np.inf), "BF", indices=count).min()

    path, value = longest_path(line, gains, wh_prices, ordered=ordered, exact=True)
    assert value == pytest.approx(best)
    assert edges[np.append(count, path[:-1]), path].sum() == pytest.approx(best)

    path, value = longest_path(line, gains, wh_prices, ordered=ordered)
    assert edges[np.append(count, path[:-1]), path].sum() == pytest.approx(value)
