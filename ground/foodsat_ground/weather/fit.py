"""Fitting a weather to cloud history."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np

from foodsat_ground.data.grid import Floats, Grid
from foodsat_ground.weather import latent
from foodsat_ground.weather.history.legend import Mask
from foodsat_ground.weather.lattice import Lattice, lattice_over
from foodsat_ground.weather.model import Scale, Weather
from foodsat_ground.weather.persistence import NODATA, Persistence, fit_persistence
from foodsat_ground.weather.settings import Axis, CloudSettings
from foodsat_ground.weather.tally import DISTANCES_PX, Tally, transitions
from foodsat_shared import FoodsatError

UNPLACED_POINTS = 2**15
FEWEST_PAIRS = 1000  # at a distance, for its correlation to be fitted
FEWEST_DISTANCES = 4


@dataclass(frozen=True)
class Fit:
    weather: Weather
    tally: Tally
    counts: dict[Axis, Floats]  # pairs of neighbours, by [state before, state after]
    axis: Axis  # the one that the weather's chain is from
    persistence: Persistence | None


def chain_of(counts: Floats, cover: float) -> tuple[float, float]:
    """Return the maximum-likelihood p(cloud | clear) and p(cloud | cloud). An unseen state gets the cover."""
    after_clear, after_cloud = (float(row[1] / row.sum()) if row.any() else cover for row in counts)
    return after_clear, after_cloud


def _scales(tally: Tally, chain: Weather) -> tuple[Scale, ...]:
    measured = tally.pairs >= FEWEST_PAIRS
    if measured.sum() < FEWEST_DISTANCES or not 0 < chain.cover < 1:
        return ()
    unlike_share = tally.unlike_pairs[measured] / tally.pairs[measured]
    of_indicators = 1 - unlike_share / (2 * tally.cover * (1 - tally.cover))
    of_indicators[0] = chain.cloud_after_cloud - chain.cloud_after_clear
    if of_indicators[0] <= 0:
        return ()
    components = latent.fit_components(tally.cover, DISTANCES_PX[measured], of_indicators)
    return tuple(
        Scale(length_steps=float(f"{length:.6g}"), share=float(f"{share:.6g}"))
        for length, share in components
    )


def _sample(cloudy: Mask, valid: Mask, grid: Grid, lattice: Lattice | None) -> np.ndarray:
    if lattice:
        return lattice.sample(cloudy, valid, grid)
    stride = int(np.ceil((valid.size / UNPLACED_POINTS) ** 0.5))
    return np.where(valid[::stride, ::stride], cloudy[::stride, ::stride], NODATA).astype(np.int8).ravel()


def fit_weather(
    masks: Iterable[tuple[Mask, Mask]],
    grids: Sequence[Grid],
    dates: Sequence[date] | None,
    pixel_km: float | None,
    settings: CloudSettings,
    name: str,
) -> Fit:
    """Fit to scenes in order of date, each as (cloudy, valid). Only two are in memory at a time."""
    lattice = lattice_over(grids) if all(grid.crs for grid in grids) else None
    one_grid = len(set(grids)) == 1
    tally, date_counts = Tally(), np.zeros((2, 2))
    by_day: dict[int, np.ndarray] = {}
    before = None
    for index, (grid, (cloudy, valid)) in enumerate(zip(grids, masks, strict=True)):
        tally.add(cloudy, valid, distances=settings.chain_along is None)
        if one_grid and before:
            date_counts += transitions(before[0], cloudy, before[1] & valid)
        before = cloudy, valid
        if (lattice or one_grid) and settings.chain_along is None:
            # Scenes of one day make one mosaic.
            day, states = dates[index].toordinal() if dates else index, _sample(cloudy, valid, grid, lattice)
            by_day[day] = np.where(states == NODATA, by_day.get(day, states), states)
    if not tally.valid:
        raise FoodsatError(f"{name}: every pixel is nodata. Give a cloud history that has data.")

    both_ways = tally.along_rows + tally.along_columns
    counts: dict[Axis, Floats] = {
        "space": both_ways + both_ways.T,  # a flight may cross a pair from either side
        "rows": tally.along_rows,
        "columns": tally.along_columns,
        "dates": date_counts,
    }
    axis = settings.chain_along or ("space" if both_ways.any() else "dates")
    if not counts[axis].any():
        raise FoodsatError(
            f"{name}: it has no two valid neighbours along {axis}, so no chain can be fitted there. Give "
            "more history (for dates, scenes on one grid), or the chain by hand with --chain."
        )
    after_clear, after_cloud = chain_of(counts[axis], tally.cover)
    weather = Weather(
        cloud_at_start=tally.cover,
        cloud_after_clear=after_clear,
        cloud_after_cloud=after_cloud,
        step_km=None if axis == "dates" else pixel_km,
    )
    persistence = None
    richer: dict[str, object] = {"scales": _scales(tally, weather)}
    if by_day:
        states = np.stack(list(by_day.values()))
        if lattice:
            richer["cover_map"] = lattice.cover_map(states, tally.cover)
        if dates and (persistence := fit_persistence(states, np.array(list(by_day)), settings.seed)):
            richer["persistence"] = persistence.shown
    return Fit(weather.model_copy(update=richer), tally, counts, axis, persistence)
