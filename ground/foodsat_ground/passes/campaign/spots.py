"""Where the spots of a pass lie, and which targets and districts a capture of each reaches."""

import numpy as np
from numpy.typing import NDArray

from foodsat_ground.orbits.ephemeris import boresights, ground_points, places_of
from foodsat_ground.passes.coverage.outlines import cell_corners, outlines_of, square_corners
from foodsat_ground.passes.districts import Districts
from foodsat_ground.passes.flight_log import Captures, Pairs, TargetIndex
from foodsat_ground.passes.opportunities.access import middles_of
from foodsat_ground.passes.opportunities.layout import OrbitPass, Pass, headings_at
from foodsat_ground.passes.problem import Problem

Numbers = NDArray[np.integer]


def rows_of(layout: Pass, spots: Numbers) -> NDArray[np.int64]:
    rows, cols = layout.shape
    return np.append(np.arange(rows).repeat(cols), layout.visits["row"])[spots]


def captures_at(layout: OrbitPass, spots: Numbers) -> Captures:
    """Return the clear captures that these spots would give."""
    (rows, cols), step_ms = layout.shape, layout.step_ms
    row, col = np.divmod(spots, cols)
    named, visits = row >= rows, layout.visits[spots[row >= rows] - rows * cols]
    middles_ms = (layout.lead_rows + row) * step_ms + step_ms // 2.0
    middles_ms[named] = middles_of(visits, step_ms)
    frames = layout.ephemeris.frames(middles_ms)
    sights = np.einsum("ni,nij->nj", boresights(layout.attitudes[0, col, 0], 0), frames[:, 1:])
    where = np.column_stack(places_of(np.where(named[:, None], 0, ground_points(frames[:, 0], sights))))
    where[named] = np.column_stack(places_of(visits["point"]))
    starts_s = (layout.start_unix_ms + middles_ms - step_ms // 2) / 1e3
    sizes = np.full(len(spots), layout.footprint_km)
    return Captures(where, 0 * sizes, starts_s, sizes, headings_at(layout.ephemeris, middles_ms, *where.T))


class PlacesHeld:
    """Finds the places in a spot's footprint, by the rule that holds for a logged capture.

    Places are numbered: first the targets, then the districts. Runs capture much the same spots, so each
    spot's places are remembered.
    """

    def __init__(self, problem: Problem, districts: Districts | None = None) -> None:
        self.problem, self.districts, self._targets = problem, districts, TargetIndex(problem.targets)
        self.count = len(problem.targets) + (districts.count if districts else 0)
        self._known: dict[str, dict[int, list[int]]] = {}

    def by(self, layout: Pass, spots: Numbers) -> list[int]:
        if not self.count:
            return []
        known, wanted = self._known.setdefault(layout.name, {}), spots.tolist()
        if new := [spot for spot in wanted if spot not in known]:
            found: dict[int, list[int]] = {spot: [] for spot in new}
            for index, place in np.transpose(self.pairs(layout, np.array(new))).tolist():
                found[new[index]].append(place)
            known.update(found)
        return [place for spot in wanted for place in known[spot]]

    def pairs(self, layout: Pass, spots: Numbers) -> Pairs:
        """Return indices into `spots`, and a place that each holds."""
        found = []
        if isinstance(layout, OrbitPass):
            captures, cells = captures_at(layout, spots), layout.shape[0] * layout.shape[1]
            (named,) = np.nonzero(spots >= cells)
            found += [(named, layout.visits["target"][spots[named] - cells])]
            found += [self._targets.held_by(captures, layout.footprint_km)]
        if self.districts:
            if isinstance(layout, OrbitPass):
                corners = square_corners(captures, layout.footprint_km)
            else:
                assert self.problem.terrain
                corners = cell_corners(
                    self.problem.terrain.patches.map_grid, *np.divmod(spots, layout.shape[1])
                )
            footprint, district = self.districts.held_by(outlines_of(corners))
            found += [(footprint, district + len(self.problem.targets))]
        indices, places = np.hstack(found)
        return indices, places
