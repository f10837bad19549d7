"""True need, to grade a plan on."""

from pathlib import Path

import numpy as np

from foodsat_ground.data.need_map import Layer, NeedMap, read_onto
from foodsat_shared import FoodsatError


def read_truth(path: Path, need_map: NeedMap) -> tuple[Layer, float]:
    """Return need on the map's cells, and the share of them where the map's own had to fill a gap."""
    truth, mapped = read_onto(path, need_map.grid), ~np.isnan(need_map.need)
    known = mapped & ~np.isnan(truth)
    if not known.any():
        raise FoodsatError(f"{path}: it has no data where the need map has. Name a map of the plan's area.")
    low, high = truth[known].min(), truth[known].max()
    if low < 0 or high > 1:
        raise FoodsatError(
            f"{path}: its values run from {low:g} to {high:g}, but need is a share from 0 to 1. "
            "Divide percentages by 100, and mark missing cells as no data or NaN."
        )
    return np.where(known, truth, need_map.need), float(1 - known.sum() / mapped.sum())
