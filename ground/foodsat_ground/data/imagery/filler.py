"""Finding the margins of scenes that do not declare them as no data."""

import numpy as np

from foodsat_ground.data.imagery.scene import Mask, Raw

# A few black pixels are a shadow; a patch of them is filler.
SMALLEST_FILLER_PX = 12
HIGHEST_NEGATIVE_CODE = -999


def _zero_where_blank(raw: Raw) -> Raw:
    """Return a byte for each value: 0 for black, and for codes such as −9999 and 65535."""
    if raw.itemsize == 1:
        return raw
    measured = raw != 0
    if raw.dtype.kind != "u":
        measured &= raw > HIGHEST_NEGATIVE_CODE
    if raw.dtype.kind != "f":
        measured &= raw != np.iinfo(raw.dtype).max
    return measured


def mark_filler(raw: Raw, valid: Mask) -> None:
    values = _zero_where_blank(raw)
    # Two of a blank pixel's three zeros form an aligned pair, and pairs are far quicker to search.
    pairs = values.reshape(-1)[: values.size // 2 * 2].view(np.uint16)
    if pairs.min() > 0:
        return
    blank = (values[..., 0] | values[..., 1] | values[..., 2]) == 0
    if np.count_nonzero(blank) < SMALLEST_FILLER_PX or not (blank & valid).any():
        return
    from scipy import ndimage

    patches = ndimage.label(blank, np.ones((3, 3)))[0][blank]
    valid[blank] &= np.bincount(patches)[patches] < SMALLEST_FILLER_PX
