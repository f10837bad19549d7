"""Pasting pieces into a picture, where the first that has data shows."""

import numpy as np

from foodsat_ground.data.grid import Window
from foodsat_ground.data.imagery.scene import Mask, Raw


def _each_band(mask: Mask) -> Mask:
    # numpy is ten times slower to broadcast along an axis of three.
    return np.stack([mask] * 3, axis=-1)


class Canvas:
    """Most pictures are one whole piece, so nothing is allocated or copied until that proves untrue."""

    def __init__(self, shape: tuple[int, int], dtype: str) -> None:
        self._shape, self._dtype = shape, dtype
        self._picture: tuple[Raw, Mask] | None = None

    def picture(self) -> tuple[Raw, Mask]:
        """Return the values, which are 0 where there is no data, and their mask."""
        if self._picture is None:
            self._picture = np.zeros((*self._shape, 3), self._dtype), np.zeros(self._shape, bool)
        return self._picture

    def has_gaps(self, place: Window) -> bool:
        if self._picture is None:
            return place.rows > 0 and place.cols > 0
        return not self._picture[1][place.slices].all()

    def fill_gaps(self, place: Window, piece: Raw, piece_valid: Mask) -> None:
        if self._picture is None and piece_valid.shape == self._shape:
            if not piece_valid.all():
                np.copyto(piece, 0, where=_each_band(~piece_valid))
            self._picture = piece, piece_valid
            return
        values, valid = (array[place.slices] for array in self.picture())
        wanted = piece_valid & ~valid
        np.copyto(values, piece, where=True if wanted.all() else _each_band(wanted))
        valid |= wanted
