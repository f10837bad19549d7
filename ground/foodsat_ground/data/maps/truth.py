"""True need, to grade a plan on."""

from pathlib import Path

import numpy as np

from foodsat_ground.data.maps.need_map import Layer, NeedMap, check_shares, read_onto


def read_truth(path: Path, need_map: NeedMap) -> tuple[Layer, float]:
    """Return need on the map's cells, and the share of them where the map's own had to fill a gap."""
    truth, mapped = read_onto(path, need_map.grid), ~np.isnan(need_map.need)
    known = mapped & ~np.isnan(truth)
    if_empty = "it has no data where the need map has. Name a map of the plan's area."
    check_shares(path, truth[mapped], "need", if_empty)
    return np.where(known, truth, need_map.need), float(1 - known.sum() / mapped.sum())
