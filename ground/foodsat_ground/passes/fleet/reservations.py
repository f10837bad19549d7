"""The ground that each pass means to capture, so that earlier passes which dodge clouds keep off it.

A policy cannot learn where the clouds sent the passes before it, and would capture that ground again.
"""

import numpy as np

from foodsat_ground.data.grid import Floats
from foodsat_ground.passes.fleet.ledger import Ledger
from foodsat_ground.passes.opportunities.graph import graph_of, start_of
from foodsat_ground.passes.opportunities.layout import Pass
from foodsat_ground.passes.problem import Overflight
from foodsat_ground.passes.solver.paths import best_path
from foodsat_ground.passes.solver.table import Allowance
from foodsat_ground.passes.terrain import Indices


class Reservations:
    """While a patch is reserved, its worth in `ledger` is scaled by the chance that cloud hides it then."""

    def __init__(self, ledger: Ledger) -> None:
        self._worth, self._whole_worth = ledger.patch_worth, ledger.patch_worth.copy()
        self._expected = ledger.valued(ledger.patch_worth.copy(), ledger.target_worth.copy())
        self._held: dict[Pass, Indices] = {}

    def reserve(self, overflight: Overflight, cover: Floats, allowance: Allowance) -> None:
        """Reserve the best schedule for the expected cloud, given the schedules of the earlier passes."""
        layout, cells, expected = overflight.layout, overflight.cells, self._expected
        gains = (expected.worth_left(overflight) * (1 - cover)).astype(np.float32)
        graph = graph_of(layout, pitches=False)
        spots = graph.spot[best_path(graph, gains, start_of(layout), *allowance)]
        footprints, named = spots[spots < cells], spots[spots >= cells]
        patches, first = np.unique(overflight.patches[footprints], return_index=True)
        patch_cover = cover[footprints[first // overflight.patches.shape[1]]]

        free = expected.patch_worth[patches] == self._whole_worth[patches]
        self._held[layout] = patches[free]
        self._worth[patches[free]] *= patch_cover[free]
        expected.patch_worth[patches] *= patch_cover
        expected.target_worth[overflight.targets[named - cells]] *= cover[named]

    def release(self, layout: Pass) -> None:
        """Give a pass its ground back, when its own turn to be planned has come."""
        if (patches := self._held.pop(layout, None)) is not None:
            self._worth[patches] = self._whole_worth[patches]
