"""Which rows of a view need a frame. libfoodsat passes over a pass's known rows, so they need not travel."""

import numpy as np

from foodsat_onboard.model import Model
from foodsat_onboard.policy import Policy
from foodsat_shared.grid import UNKNOWN
from foodsat_shared.link.messages import Cells


class NewRows:
    def __init__(self, policy: Policy, model: Model | None) -> None:
        passes_over = policy.mission == "pass" and model is not None and model.native is not None
        self._known = np.zeros(policy.shape, bool) if passes_over else None

    def of(self, view: Cells) -> Cells:
        row, end = view.row, view.row + view.rows
        while self._known is not None and row < end and self._known[row].all():
            row += 1
        return Cells(row, view.col, end - row, view.cols)

    def saw(self, cells: Cells, levels: bytes) -> None:
        if self._known is not None and levels:
            cloud = np.frombuffer(levels, np.uint8, cells.rows * cells.cols)
            self._known[cells.slices] |= cloud.reshape(cells.rows, cells.cols) != UNKNOWN
