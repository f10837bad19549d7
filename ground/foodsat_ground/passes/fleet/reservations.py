"""The ground and the targets that each pass means to capture, which earlier passes then avoid.

A policy cannot learn where the clouds sent the passes before it, and would capture the same places again.
"""

import numpy as np
from numpy.typing import NDArray

from foodsat_ground.data.grid import Floats
from foodsat_ground.passes.fleet.ledger import Ledger
from foodsat_ground.passes.opportunities.graph import graph_of, start_of
from foodsat_ground.passes.opportunities.layout import Pass
from foodsat_ground.passes.problem import Overflight
from foodsat_ground.passes.solver.paths import best_path
from foodsat_ground.passes.solver.table import Allowance

LEAST_COVER = 0.02  # even under a forecast of clear sky, so that a required target is still tried earlier


class _Holdings:
    """The reservations on one array of worth, of patches or of targets."""

    def __init__(self, worth: NDArray) -> None:
        self._worth, self._whole, self._held = worth, worth.copy(), dict[Pass, NDArray]()
        self.expected = worth.copy()  # what the reserved schedules are expected to leave

    def reserve(self, layout: Pass, places: NDArray, cover: Floats) -> None:
        free, cover = self.expected[places] == self._whole[places], np.maximum(cover, LEAST_COVER)
        self._held[layout] = places[free]
        self._worth[places[free]] *= cover[free]
        self.expected[places] *= cover

    def release(self, layout: Pass) -> None:
        if (places := self._held.pop(layout, None)) is not None:
            self._worth[places] = self._whole[places]


class Reservations:
    """While a place is reserved, its worth in `ledger` is scaled by the chance that cloud hides it then."""

    def __init__(self, ledger: Ledger) -> None:
        self._patches, self._targets = _Holdings(ledger.patch_worth), _Holdings(ledger.target_worth)
        self._expected = ledger.valued(self._patches.expected, self._targets.expected)

    def reserve(self, overflight: Overflight, cover: Floats, allowance: Allowance) -> None:
        """Reserve the best schedule for the expected cloud, given the schedules of the earlier passes."""
        layout, cells = overflight.layout, overflight.cells
        gains = (self._expected.worth_left(overflight) * (1 - cover)).astype(np.float32)
        graph = graph_of(layout, pitches=False)
        spots = graph.spot[best_path(graph, gains, start_of(layout), *allowance)]
        footprints, named = spots[spots < cells], spots[spots >= cells]
        patches, first = np.unique(overflight.patches[footprints], return_index=True)
        self._patches.reserve(layout, patches, cover[footprints[first // overflight.patches.shape[1]]])
        self._targets.reserve(layout, overflight.targets[named - cells], cover[named])

    def release(self, layout: Pass) -> None:
        """Give a pass its places back, when its own turn to be planned has come."""
        self._patches.release(layout)
        self._targets.release(layout)
