"""Finding the black margins of scenes that do not declare them as no data."""

import numpy as np

from foodsat_ground.data.imagery.scene import Mask, Raw

# A few black pixels are a shadow; a patch of them is filler.
SMALLEST_FILLER_PX = 12


def _may_hold_black(raw: Raw) -> bool:
    """Look for three zeros in a row, which is several times quicker than looking at each pixel's bands."""
    if raw.min() > 0:
        return False
    values = raw.reshape(-1) if raw.dtype.kind != "f" else raw.reshape(-1) != 0
    return not (values[:-2] | values[1:-1] | values[2:]).all()


def mark_filler(raw: Raw, valid: Mask) -> None:
    if not _may_hold_black(raw):
        return
    black = (raw[..., 0] == 0) & (raw[..., 1] == 0) & (raw[..., 2] == 0)
    if np.count_nonzero(black) < SMALLEST_FILLER_PX or not (black & valid).any():
        return
    from scipy import ndimage

    patches = ndimage.label(black, np.ones((3, 3)))[0][black]
    valid[black] &= np.bincount(patches)[patches] < SMALLEST_FILLER_PX
