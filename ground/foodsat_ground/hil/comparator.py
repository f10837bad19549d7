"""The host's own flight, and how each of the board's answers differs from it."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from foodsat_onboard import Model, Policy
from foodsat_onboard.link.cues import FlightHere, cells_in_frame, check_cue
from foodsat_onboard.model import Scores
from foodsat_shared.grid import UNKNOWN
from foodsat_shared.link.messages import Answer, Cells, Cue, Decision, Observation, Source, Standing, View

SCORES, LEVELS, DECISION, VIEW, STANDING = "scores", "cell levels", "decision", "view", "state"
Cell = tuple[int, int]


class Reference(NamedTuple):
    """A network on the engine that the simulation uses, and how the board runs it."""

    model: Model
    tolerance: int = 0  # how far the board's scores may lie from this model's
    on_litert: bool = False


class Exchange(NamedTuple):
    cue: Cue  # with the frame that the board scored
    answer: Answer
    round_trip_ns: int
    # Version 1 of the link gave the scores of the whole frame row by row, and levels of that frame alone.
    is_older: bool = False


@dataclass(frozen=True)
class Difference:
    step: int
    kind: str
    where: str
    host: str
    board: str
    cue: Cue
    cell: Cell | None = None

    def __str__(self) -> str:
        return f"step {self.step}, {self.kind}{self.where}: the host has {self.host}, the board {self.board}"


def _decision_words(decision: Decision) -> str:
    return f"row {decision.row}, column {decision.col}, {'capture' if decision.capture else 'no capture'}"


def _view_words(view: View) -> str:
    row, col, rows, cols = view.cells
    return "an ended flight" if view.done else f"{rows}×{cols} cells from row {row}, column {col}"


class Comparator:
    """Scores may lie within the reference's tolerance. All that follows from the scores must be equal."""

    def __init__(self, policy: Policy, reference: Reference | None) -> None:
        self.flight, self.reference = policy.start(), reference
        self.model = reference.model if reference else None
        self._cued = FlightHere(self.flight, self.model, self._compare_scores)
        self.steps = self.steps_without_frame = self.scores = self.largest_gap = 0
        self.frame_faults: Counter[str] = Counter()
        self.differences: dict[str, Difference] = {}  # the first of each kind
        self._cue: Cue = Observation()
        self._step = 0  # that the cue leads up to

    @property
    def has_diverged(self) -> bool:
        """After this, the two no longer fly the same flight."""
        return not self.differences.keys().isdisjoint((DECISION, VIEW, STANDING))

    def compare_view(self, view: View) -> None:
        if view != (own := self._cued.view()):
            self._note(VIEW, "", _view_words(own), _view_words(view))

    def compare(self, exchange: Exchange) -> None:
        cue, answer, policy = exchange.cue, exchange.answer, self.flight.policy
        check_cue(cue, policy, self.model)
        self._exchange, self._cue, self._step, self._scores_met = exchange, cue, self.steps + 1, 0
        own_scores, _ = self._cued.follow(cue)
        self.scores += len(own_scores)
        if len(own_scores) != len(answer.scores):
            self._note(SCORES, "", f"{len(own_scores)} bytes", str(len(answer.scores)))
        if cells := cells_in_frame(cue, policy):
            self.frame_faults.update(filter(None, [self.flight.frame_fault]))
            self._compare_levels(cells, exchange)
        if isinstance(cue, Observation):
            self.steps += 1
            if cue.source == Source.NOTHING and not policy.on_orbit:
                self.steps_without_frame += not self._cued.view().cells.is_empty
            self._compare_decision(self._cued.decide(), answer.decision)
        if not self.has_diverged:
            self.compare_view(answer.view)
        if not (self.has_diverged or exchange.is_older):
            self._compare_fields(STANDING, self._cued.standing(), answer.standing)

    def _compare_decision(self, own: Decision, theirs: Decision) -> None:
        if own[:3] != theirs[:3]:
            self._note(DECISION, "", _decision_words(own), _decision_words(theirs), (own.row, own.col))
        else:
            self._compare_fields(DECISION, own, theirs)

    def _compare_fields(self, kind: str, own: Decision | Standing, theirs: Decision | Standing) -> None:
        for name, host, board in zip(own._fields, own, theirs, strict=True):
            if host != board:
                self._note(kind, f", {name}", str(host), str(board))

    def _compare_levels(self, cells: Cells, exchange: Exchange) -> None:
        own, answered = self._cued.levels(cells), exchange.answer.levels
        if len(own) != len(answered):
            self._note(LEVELS, "", f"{len(own)} bytes", str(len(answered)))
            return
        if own == answered:
            return
        theirs = np.frombuffer(answered, np.uint8)
        differs = (np.frombuffer(own, np.uint8) != theirs) & ((theirs != UNKNOWN) | (not exchange.is_older))
        for at in np.flatnonzero(differs)[:1].tolist():
            (plane, row), col = divmod(at // cells.cols, cells.rows), at % cells.cols
            cell = (cells.row + row, cells.col + col) if plane < 2 else None
            where = (
                f", {('cloud', 'need')[plane]} in row {cell[0]}, column {cell[1]}"
                if cell
                else f", cloud at listed target {at - 2 * cells.rows * cells.cols}"
            )
            self._note(LEVELS, where, str(own[at]), str(answered[at]), cell)

    def _compare_scores(self, tiles: NDArray[np.uint8], own: Scores) -> Scores:
        """libfoodsat calls this for each block of tiles. Return the scores to go on with."""
        assert self.reference
        first, self._scores_met = self._scores_met, self._scores_met + own.size
        theirs, tolerance = self._boards_scores(tiles, own, first), self.reference.tolerance
        if theirs.size != own.size or theirs.tobytes() == own.tobytes():
            return own
        theirs = np.ascontiguousarray(theirs).reshape(own.shape)
        gaps = np.abs(own.astype(np.int16) - theirs)
        self.largest_gap = max(self.largest_gap, int(gaps.max()))
        if gaps.max() <= tolerance:
            return theirs
        row, col, output = at = tuple(np.argwhere(gaps > tolerance)[0].tolist())
        cell, tile = None, f"tile {first // own.shape[2] + row} of a raw frame"
        if isinstance(self._cue, Observation):
            (top, left), k = self._first_tile(self._cue, tiles), self.flight.policy.tiles_per_cell
            cell = self._cue.cells.row + (top + row) // k, self._cue.cells.col + (left + col) // k
            tile = f"a tile in row {cell[0]}, column {cell[1]}"
        self._note(SCORES, f", output {output} of {tile}", str(own[at]), str(theirs[at]), cell)
        return own

    def _boards_scores(self, tiles: NDArray[np.uint8], own: Scores, first: int) -> Scores:
        """Return the part of the board's answer that is for this block of tiles."""
        assert self.model
        answered = np.frombuffer(self._exchange.answer.scores, np.int8)
        if self._exchange.is_older and isinstance(self._cue, Observation):
            rows, cols = (side_px // self.model.tile_px for side_px in self._cue.pixels.shape[:2])
            top, left = self._first_tile(self._cue, tiles)
            if answered.size == rows * cols * own.shape[2]:
                return answered.reshape(rows, cols, -1)[top : top + own.shape[0], left : left + own.shape[1]]
        return answered[first : first + own.size]

    def _first_tile(self, frame: Observation, block: NDArray[np.uint8]) -> Cell:
        """libfoodsat hands over a window of the frame itself, so its address says where it lies."""
        assert self.model and frame.pixels.flags.c_contiguous
        top_px, left = divmod(block.ctypes.data - frame.pixels.ctypes.data, frame.pixels[0].size)
        return top_px // self.model.tile_px, left // self.model.bands // self.model.tile_px

    def _note(self, kind: str, where: str, host: str, board: str, cell: Cell | None = None) -> None:
        self.differences.setdefault(kind, Difference(self._step, kind, where, host, board, self._cue, cell))
