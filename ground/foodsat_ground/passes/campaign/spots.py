"""Where the spots of a pass lie, for drawing them."""

import numpy as np
from numpy.typing import NDArray

from foodsat_ground.data.grid import Floats
from foodsat_ground.orbits.ephemeris import places_of
from foodsat_ground.passes.opportunities.layout import OrbitPass, Pass, centres_at


def rows_of(layout: Pass, spots: NDArray[np.integer]) -> NDArray[np.int64]:
    rows, cols = layout.shape
    return np.append(np.arange(rows).repeat(cols), layout.visits["row"])[spots]


def places_of_spots(layout: OrbitPass, spots: NDArray[np.integer]) -> Floats:
    """Return [latitude | longitude, spot]."""
    (rows, cols), places = layout.shape, np.empty((2, len(spots)))
    named = spots >= rows * cols
    places[:, named] = places_of(layout.visits["point"][spots[named] - rows * cols])
    row, col = np.divmod(spots[~named], cols)
    middles_ms = (layout.lead_rows + row + 0.5) * layout.step_ms
    centres = centres_at(layout.ephemeris, middles_ms, layout.attitudes[0, :, 0])
    places[:, ~named] = [part[np.arange(len(row)), col] for part in centres[:2]]
    return places
