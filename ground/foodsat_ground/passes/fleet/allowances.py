"""Sharing out each satellite's storage, downlink and energy among its passes, best captures first."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from foodsat_ground.data.grid import Floats
from foodsat_ground.kernels import jitable, kernel
from foodsat_ground.passes.opportunities.layout import OrbitPass, Pass
from foodsat_ground.passes.reservoir import Account, account_of, book, level_at, period_edges, suffices
from foodsat_ground.passes.satellite import HOUR_MS, Satellite
from foodsat_ground.passes.slew import slew_s
from foodsat_ground.passes.solver.table import Allowance

TOP_UP_ROUNDS = 16


class Demand(NamedTuple):
    """What a pass could do with an allowance."""

    gains: Floats  # of one capture after another
    capture_wh: float  # that one usually draws, with its slew


NO_DEMAND = Demand(np.zeros(0), 0.0)


def chains_of(layouts: Sequence[OrbitPass]) -> NDArray[np.intp]:
    """Number the chains of one satellite's passes. A chain is a pass and those that follow on from it."""
    return np.cumsum(
        [index > 0 and not layout.follows_on for index, layout in enumerate(layouts)], dtype=np.intp
    )


def turn_wh(satellite: Satellite, angle_deg: float) -> float:
    return satellite.agility.slew_w * slew_s(satellite.agility, angle_deg) / 3600


def busy_spans(layouts: Sequence[OrbitPass], lead_ms: float = 0) -> tuple[Floats, Floats]:
    """Return when each chain of passes begins and ends."""
    chains = chains_of(layouts)
    firsts = np.flatnonzero(np.diff(chains, prepend=-1))
    times = np.array([(layout.start_unix_ms - lead_ms, layout.end_unix_ms) for layout in layouts], float)
    return np.minimum.reduceat(times[:, 0], firsts), np.maximum.reduceat(times[:, 1], firsts)


class _Uses(NamedTuple):
    """What each chain of one satellite's passes may take from its storage or from its battery."""

    edges: Floats  # of the reservoir's periods
    amounts: Floats


def _uses(layouts: Sequence[OrbitPass], given: Mapping[Pass, Allowance]) -> tuple[_Uses, _Uses]:
    """Return the uses of storage, in pictures, and of the battery, in Wh."""
    if not layouts:
        none = _Uses(period_edges(np.zeros(0), np.zeros(0)), np.zeros(0))
        return none, none
    satellite, chains = layouts[0].satellite, chains_of(layouts)
    captures, energy_wh = np.array([given.get(layout, Allowance(0)) for layout in layouts], float).T
    # The first slew of a pass may be from wherever the last one looked, and begin long before it.
    drawn_wh = np.where((captures > 0) & (energy_wh < np.inf), energy_wh + turn_wh(satellite, 180), 0.0)
    lead_ms = 1e3 * slew_s(satellite.agility, 180.0)
    return (
        _Uses(period_edges(*busy_spans(layouts)), np.bincount(chains, captures).astype(float)),
        _Uses(period_edges(*busy_spans(layouts, lead_ms)), np.bincount(chains, drawn_wh).astype(float)),
    )


def state_after(
    satellite: Satellite, layouts: Sequence[OrbitPass], given: Mapping[Pass, Allowance], unix_ms: float
) -> tuple[float, float]:
    """Return the least charge in Wh and the most MB stored at that time, if the passes spend all they may."""
    (pictures, energy), spacecraft, storage = _uses(layouts, given), satellite.spacecraft, satellite.storage
    charge_wh = used_mb = 0.0
    if spacecraft.power:
        charge_wh = level_at(satellite.battery, unix_ms, *energy) + spacecraft.power.reserve_wh
    if storage.capacity < np.inf:
        stored = storage.capacity - level_at(storage, unix_ms, *pictures)
        used_mb = stored * (spacecraft.imager.capture_mb or 0)
    return charge_wh, used_mb


def is_free(layouts: Sequence[OrbitPass]) -> bool:
    """Tell whether each of one satellite's passes can simply have all it could use."""
    satellite = layouts[0].satellite
    unlimited = satellite.battery.capacity == satellite.storage.capacity == np.inf
    wanted = np.bincount(chains_of(layouts), [layout.most_captures for layout in layouts])
    return unlimited and wanted.max() <= layouts[0].budget


@jitable
def _try_to_add(account: Account, uses: _Uses, chain: int, more: float) -> bool:
    """Raise a chain's use, unless the reservoir would then not suffice."""
    period = 2 * chain + 1
    begin, end = uses.edges[period], uses.edges[period + 1]
    book(account, period, begin, end, uses.amounts[chain] + more)
    if suffices(account):
        uses.amounts[chain] += more
        return True
    book(account, period, begin, end, uses.amounts[chain])
    return False


@kernel
def _grant(
    wishes: NDArray[np.intp],
    chains: NDArray[np.intp],
    budget: int,
    costs_wh: Floats,
    accounts: tuple[Account, Account],
    uses: tuple[_Uses, _Uses],
    granted: Floats,
) -> None:
    """`wishes` names a pass for each capture, best first. A pass gets no more once it has been refused.

    `costs_wh` is [pass, to begin | a usual capture | the worst]. `granted` is filled as [pass, captures |
    their energy in Wh | whether it was refused].
    """
    (storage, battery), (pictures, energy) = accounts, uses
    for wish in range(len(wishes)):
        index, chain = wishes[wish], chains[wishes[wish]]
        if granted[index, 2] or pictures.amounts[chain] + 1 > budget:
            continue
        granted[index, 2] = True
        if _try_to_add(storage, pictures, chain, 1.0):
            if _try_to_add(
                battery, energy, chain, costs_wh[index, 1] + costs_wh[index, 0] * (granted[index, 0] == 0)
            ):
                granted[index, 0] += 1
                granted[index, 1], granted[index, 2] = granted[index, 0] * costs_wh[index, 1], False
            else:
                _try_to_add(storage, pictures, chain, -1.0)
    # Energy that is left over goes to longer slews.
    for _ in range(TOP_UP_ROUNDS):
        for index in range(len(chains)):
            more = granted[index, 0] * (costs_wh[index, 2] - costs_wh[index, 1]) / TOP_UP_ROUNDS
            if more > 0 and _try_to_add(battery, energy, chains[index], more):
                granted[index, 1] += more


def share_out(
    layouts: Sequence[OrbitPass], demands: Mapping[Pass, Demand], fixed: Mapping[Pass, Allowance]
) -> dict[Pass, Allowance]:
    """Give allowances to one satellite's passes that have a demand, beside those that are `fixed`."""
    satellite, wanted = layouts[0].satellite, [demands.get(layout, NO_DEMAND) for layout in layouts]
    # The first slew of a pass starts from nadir.
    first_wh = turn_wh(satellite, satellite.spacecraft.attitude.max_off_nadir_deg)
    widest_wh, costs_wh = turn_wh(satellite, 180), np.zeros((len(layouts), 3))
    for costs, layout, demand in zip(costs_wh, layouts, wanted, strict=True):
        longest_ms = max(layout.step_ms, layout.visits["duration_ms"].max(initial=0))
        worst_wh = widest_wh + satellite.agility.imaging_w * longest_ms / HOUR_MS
        costs[:] = widest_wh + first_wh, demand.capture_wh, worst_wh

    uses, granted = _uses(layouts, fixed), np.zeros((len(layouts), 3))
    accounts = account_of(satellite.storage, *uses[0]), account_of(satellite.battery, *uses[1])
    _grant(_best_first(wanted), chains_of(layouts), layouts[0].budget, costs_wh, accounts, uses, granted)
    return {
        layout: Allowance(int(captures), energy_wh + first_wh if satellite.spacecraft.power else np.inf)
        for layout, (captures, energy_wh, _) in zip(layouts, granted.tolist(), strict=True)
        if layout in demands
    }


def _best_first(demands: Sequence[Demand]) -> NDArray[np.intp]:
    """Name a pass for each capture that is wished for. Among equal gains, the passes take turns."""
    counts = [len(demand.gains) for demand in demands]
    gains = np.concatenate([np.sort(demand.gains)[::-1] for demand in demands])
    turns = np.concatenate([np.arange(count) for count in counts])
    return np.repeat(np.arange(len(demands)), counts)[np.lexsort((turns, -gains))]
