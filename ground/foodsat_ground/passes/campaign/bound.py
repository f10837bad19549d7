"""An upper bound on what a whole campaign can capture, even knowing every cloud of every day.

Flying each pass clairvoyantly is no bound, since a pass might leave ground for a later one. So the rule that
a patch pays once is dropped, by Lagrangian relaxation.

Take any cap. What a patch is worth above the cap is paid once, if it is ever clear. The rest is paid at every
capture, which lets each pass be solved exactly and alone. No flights within the same allowances can earn more
than that sum, whatever the cap.
"""

import numpy as np

from foodsat_ground.data.grid import Floats
from foodsat_ground.data.maps.need_map import Layer
from foodsat_ground.kernels import kernel
from foodsat_ground.passes.campaign.baselines import recent_graph
from foodsat_ground.passes.fleet.pilots import Flags
from foodsat_ground.passes.problem import Overflight
from foodsat_ground.passes.solver.induction import Gains, induce
from foodsat_ground.passes.terrain import Indices

# The best cap is near the worth of the last ground that the allowances could pay for.
ALLOWANCE_MULTIPLES = 2.0 ** np.arange(-5, 2)
ROUNDING = 1e-6  # the values are summed as float32
HASH_SLOTS = 256


def caps_to_try(patch_worth: Layer, target_worth: Floats, patches_a_footprint: int, captures: int) -> Floats:
    """Return caps on the worth of one footprint."""
    thinned = patch_worth[::patches_a_footprint] * patches_a_footprint
    ranked = np.sort(np.concatenate([thinned[thinned > 0], target_worth, [0.0]]))[::-1]
    return np.unique(
        [0, np.inf, *ranked[(ALLOWANCE_MULTIPLES * captures).astype(int).clip(0, len(ranked) - 1)]]
    )


@kernel
def _fill_capped(
    patches: Indices, worth: Layer, cap: float, clear: Flags, ever_clear: Flags, met_in: Indices, gains: Gains
) -> None:
    """Fill the `gains` of the clear cells. `met_in` is a hash table of the last cell to hold a patch."""
    for cell in range(len(patches)):
        for at in range(patches.shape[1] if clear[cell] else 0):
            # A patch that a footprint samples twice pays twice, and its excess is paid apart only once.
            patch, twice = patches[cell, at], False
            for earlier in range(at if met_in[patch % HASH_SLOTS] == cell else 0):
                twice |= patches[cell, earlier] == patch
            gains[cell] += worth[patch] if twice or worth[patch] < cap else cap
            ever_clear[patch], met_in[patch % HASH_SLOTS] = True, cell


class Bound:
    """The bound for one run and one cap, to which the passes are added one by one."""

    def __init__(
        self, patch_worth: Layer, target_worth: Floats, patches_a_footprint: int, cap: float
    ) -> None:
        self._patch_worth, self._target_worth = patch_worth, target_worth
        self._patch_cap, self._target_cap = cap / patches_a_footprint, cap
        self._clear_patches = np.zeros(len(patch_worth), bool)
        self._clear_targets = np.zeros(len(target_worth), bool)
        self._passes = 0.0

    def add(self, overflight: Overflight, clear: Flags, captures: int, roughly: bool = False) -> None:
        """Taken `roughly`, without pitch, it serves only to choose a cap."""
        cells, targets = overflight.cells, overflight.targets
        gains, met_in = np.zeros(len(clear), np.float32), np.full(HASH_SLOTS, -1, np.int32)
        patches, worth = overflight.patches, self._patch_worth
        _fill_capped(patches, worth, self._patch_cap, clear, self._clear_patches, met_in, gains)
        gains[cells:] = np.minimum(self._target_worth[targets], self._target_cap) * clear[cells:]
        self._clear_targets[targets[clear[cells:]]] = True
        graph = recent_graph(overflight.layout, not roughly, optimistic=True)
        # Each rank holds one capture at most, so an allowance for more than that is no limit.
        limit = captures if captures <= graph.rank[graph.order[0]] else None
        self._passes += float(induce(graph, gains, limit).best[-1, limit or 0])

    def add_exactly(self, worth: float) -> None:
        """Take the clairvoyant flight of a pass down the map, which shares nothing and is its own bound."""
        self._passes += worth

    def total(self) -> float:
        patches = self._patch_worth[self._clear_patches] - self._patch_cap
        targets = self._target_worth[self._clear_targets] - self._target_cap
        excess = sum(float(np.maximum(each, 0).sum(dtype=float)) for each in (patches, targets))
        return (self._passes + excess) * (1 + ROUNDING)
