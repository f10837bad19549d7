"""A reservoir's account, against stepping its level through time."""

import numpy as np
import pytest

from foodsat_ground.passes.reservoir import (
    LevelNeeded,
    Reservoir,
    account_of,
    lasts_unused,
    level_at,
    period_edges,
    shortfall,
    suffices,
)

END = 60


def random_case(seed):
    """Each use takes no time, so that there is only one moment at which it can be drawn."""
    rng = np.random.default_rng(seed)
    supplied = np.append(0, np.cumsum(rng.uniform(-1, 1.6, END)))
    reservoir = Reservoir(np.arange(END + 1.0), supplied, rng.uniform(2, 8), 8.0, rng.choice([0.0, 5.0]))
    moments = np.sort(rng.choice(np.arange(1.0, END), rng.integers(0, 12), replace=False))
    return reservoir, moments, rng.uniform(0, 3, len(moments))


def stepped(reservoir, moments, uses):
    """Return the level after each unit of time, and whether supply was lost in it."""
    level, levels, spilt = reservoir.initial, [], []
    for now, change in enumerate(np.diff(reservoir.supplied), 1):
        spilt.append(level + change > reservoir.capacity)
        level = min(level + change, reservoir.capacity) - uses[moments == now].sum()
        levels.append(level)
    return np.array(levels), np.array(spilt)


@pytest.mark.parametrize("seed", range(60))
def test_account_finds_the_levels_and_the_shortfall_that_stepping_finds(seed):
    reservoir, moments, uses = random_case(seed)
    levels, spilt = stepped(reservoir, moments, uses)
    edges = period_edges(moments, moments)
    account = account_of(reservoir, edges, uses)
    assert level_at(reservoir, END, edges, uses) == pytest.approx(levels[-1])
    assert suffices(account) == (levels.min() >= 0 and levels[-1] >= reservoir.final)
    if levels.min() < 0:
        empty_at = np.argmax(levels < 0) + 1
        first, end = shortfall(account)
        assert end == np.count_nonzero(moments <= empty_at)
        last_use = moments[end - 1] if end else 0
        full_at = np.flatnonzero(spilt[: int(last_use)]).max(initial=-1) + 1
        assert first == np.count_nonzero(moments < full_at)


@pytest.mark.parametrize("seed", range(20))
def test_level_needed_is_the_least_that_lasts_with_no_use(seed):
    reservoir, none = random_case(seed)[0]._replace(final=0.0, capacity=100.0), np.zeros(0)
    needed = LevelNeeded(reservoir)(0.0)
    assert min(stepped(reservoir._replace(initial=needed), none, none)[0].min(), needed) == pytest.approx(0)
    assert lasts_unused(reservoir._replace(initial=needed))
    assert not lasts_unused(reservoir._replace(initial=needed - 0.01))
