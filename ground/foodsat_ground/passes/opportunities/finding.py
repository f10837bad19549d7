"""From one satellite's approaches to the map and visits to named places, to its passes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from math import ceil

import numpy as np
from numpy.typing import NDArray

from foodsat_ground.data.grid import EARTH_RADIUS_KM, Floats
from foodsat_ground.orbits.earth import earth_fixed_km
from foodsat_ground.orbits.ephemeris import KNOT_MS, Ephemeris, attitudes_deg, ground_points
from foodsat_ground.orbits.events import sun_is_up
from foodsat_ground.passes.opportunities.access import (
    POINTING_MARGIN_DEG,
    approaches,
    ground_speed_km_s,
    middles_of,
    reach_rad,
    spans_of,
    widest_reach_rad,
)
from foodsat_ground.passes.opportunities.layout import OrbitPass, Visits, centres_at
from foodsat_ground.passes.phases import phase
from foodsat_ground.passes.satellite import Satellite
from foodsat_ground.passes.slew import longest_slew_s
from foodsat_ground.passes.terrain import Terrain
from foodsat_shared.times import utc_text

ANCHORS_A_SIDE = 48
# These keep a policy under 64 KiB, a target out of any one twice, and a decision within its bound.
MOST_CELLS, MOST_VISITS, MOST_ROWS, LONGEST_MS = 24_000, 300, 8000, 1_800_000
MOST_COLUMNS, MOST_CELLS_SEARCHED = 127, 16_384
PITCH_SHARES = (0, 0.45, -0.45, 0.85, -0.85)  # of the furthest that the satellite can look ahead
STEEPEST_VIEW_DEG = 45  # further out, clouds hide other ground than the camera takes them to


@dataclass(frozen=True)
class Anchors:
    """A few unit vectors, each of which stands for the map's data within `radius_rad`."""

    directions: Floats
    radius_rad: float


def anchors_of(terrain: Terrain) -> Anchors:
    grid = terrain.patches.pooled_grid
    block = ceil(max(grid.shape) / ANCHORS_A_SIDE)
    rows, cols = (np.arange(0, size, block) for size in grid.shape)
    known = np.logical_or.reduceat(np.logical_or.reduceat(~np.isnan(terrain.need), rows), cols, axis=1)
    points = earth_fixed_km(*grid.places(*(index * block + (block - 1) / 2 for index in np.nonzero(known))))
    points = points[np.isfinite(points).all(axis=1)]
    radius_km = block * max(grid.cell_size_m()) / 1000
    return Anchors(points / np.linalg.norm(points, axis=1, keepdims=True), radius_km / EARTH_RADIUS_KM)


def _split_where(items: NDArray, apart: NDArray[np.bool_]) -> list[NDArray]:
    """`apart` tells for each two neighbours whether a new group starts between them."""
    return np.split(items, np.flatnonzero(apart) + 1) if len(items) else []


@dataclass(frozen=True)
class PassFinder:
    """Times are the ephemeris's."""

    plan_name: str
    satellite: Satellite
    ephemeris: Ephemeris
    window_ms: tuple[int, int]
    budget: int
    look_ahead: int | None  # None takes the camera's
    min_sun_deg: float | None

    @cached_property
    def step_ms(self) -> int:
        """The time in which one footprint passes."""
        knots_ms = np.arange(min(len(self.ephemeris.knots), 1440)) * KNOT_MS
        speed_km_s = ground_speed_km_s(self.ephemeris, knots_ms)
        return int(1e3 * self.satellite.spacecraft.imager.footprint_km / speed_km_s)

    @cached_property
    def _slew_rows(self) -> int:
        return ceil(1e3 * longest_slew_s(self.satellite.spacecraft) / self.step_ms)

    @cached_property
    def _rows_in_view(self) -> int:
        spacecraft = self.satellite.spacecraft
        if self.look_ahead is not None or not (camera := spacecraft.lookahead):
            return self.look_ahead or 0
        half_height = np.arctan(np.tan(np.radians(camera.hfov_deg / 2)) * camera.height_px / camera.width_px)
        furthest_deg = min(camera.tilt_deg + np.degrees(half_height), STEEPEST_VIEW_DEG)
        radius_km = np.linalg.norm(self.ephemeris.knots[:, :3], axis=1).mean()
        ahead_km = EARTH_RADIUS_KM * reach_rad(radius_km, furthest_deg, EARTH_RADIUS_KM)
        return int(ahead_km / spacecraft.imager.footprint_km)

    def _lattice(self, middle_ms: float) -> tuple[tuple[int, ...], Floats]:
        """Return how many rows each pitch looks ahead, and the attitudes that put footprints side by side."""
        spacecraft, (frame,) = self.satellite.spacecraft, self.ephemeris.frames(middle_ms)
        limit_deg = max(spacecraft.attitude.max_off_nadir_deg - POINTING_MARGIN_DEG, 0)
        radius_km, earth_km = np.linalg.norm([frame[0], ground_points(frame[0], frame[3])], axis=1)
        # Short of the horizon, which the Earth's flattening may bring nearer.
        limit_deg = min(limit_deg, 0.95 * np.degrees(np.arcsin(earth_km / radius_km)))
        reach, cell = reach_rad(radius_km, limit_deg, earth_km), spacecraft.imager.footprint_km / earth_km
        shares = PITCH_SHARES if spacecraft.attitude.pitch else (0,)
        rows_ahead = tuple(dict.fromkeys(int(share * reach / cell) for share in shares))
        # Small footprints get columns with gaps between them.
        searched_rows = max(self._rows_in_view, self._slew_rows + 1) + max(rows_ahead)
        each_side = (int(np.clip(MOST_CELLS_SEARCHED // searched_rows, 3, MOST_COLUMNS)) - 1) // 2
        spacing = cell * max(ceil(int(reach / cell) / each_side), 1)
        angles = spacing * np.arange(int(reach / spacing), -int(reach / spacing) - 1, -1)
        rightwards, downwards = np.sin(angles), radius_km - earth_km * np.cos(angles)
        rays = np.outer(rightwards, frame[2]) * earth_km + np.outer(downwards, frame[3])
        earlier = self.ephemeris.frames(middle_ms - np.multiply(rows_ahead, self.step_ms))
        directions = (ground_points(frame[0], rays) - earlier[:, :1]) @ earlier[:, 1:].swapaxes(1, 2)
        attitudes = np.round(attitudes_deg(directions), 6) + 0.0  # the sum turns -0 into 0
        off_nadir_deg = np.degrees(
            np.arctan2(np.linalg.norm(directions[..., :2], axis=-1), directions[..., 2])
        )
        attitudes[1:][off_nadir_deg[1:] > limit_deg] = np.nan
        return rows_ahead, attitudes

    def _mapped_rows(self, terrain: Terrain, first_ms: int, rows: int, roll_deg: Floats) -> NDArray[np.bool_]:
        """Tell which rows have need within reach, by daylight."""
        middles_ms = first_ms + np.arange(rows) * self.step_ms + self.step_ms // 2
        mapped = np.ones(rows, bool)
        if self.min_sun_deg is not None:
            unix_s = (self.ephemeris.start_unix_ms + middles_ms) / 1e3
            mapped = sun_is_up(-self.ephemeris.frames(middles_ms)[:, 3], unix_s, self.min_sun_deg)
        if mapped.any():
            latitude, longitude, heading = centres_at(self.ephemeris, middles_ms[mapped], roll_deg)
            footprint_km = self.satellite.spacecraft.imager.footprint_km
            under = terrain.patches.under(
                latitude.ravel(), longitude.ravel(), heading.reshape(-1, 2), footprint_km
            )
            mapped[mapped] = terrain.worth[under].reshape(len(latitude), -1).any(axis=1)
        return mapped

    def map_spans(self, terrain: Terrain, anchors: Anchors) -> Floats:
        """Return [span, start | end] over the map, for the flights that would start within the window."""
        spacecraft = self.satellite.spacecraft
        spans: list[tuple[float, float]] = []
        reach = widest_reach_rad(self.ephemeris, spacecraft.attitude.max_off_nadir_deg) + anchors.radius_rad
        reach += spacecraft.imager.footprint_km / EARTH_RADIUS_KM
        for begin, end in phase(
            list(approaches(self.ephemeris, anchors.directions, reach)), "Finding passes"
        ):
            if end >= self.window_ms[0] and begin <= self.window_ms[1] + LONGEST_MS:
                spans += self._spans_within(terrain, begin, end)
        return np.array(spans).reshape(-1, 2)

    def _spans_within(self, terrain: Terrain, begin: float, end: float) -> Iterator[tuple[float, float]]:
        """Yield the runs of an approach's rows that have need within reach, with room to pitch."""
        (rows_ahead, attitudes), step = self._lattice((begin + end) / 2), self.step_ms
        rows, margin = int(end - begin) // step + 1, max(rows_ahead)
        (mapped,) = np.nonzero(self._mapped_rows(terrain, int(begin), rows, attitudes[0, :, 0]))
        for run in _split_where(mapped, np.diff(mapped) > 2 * (self._slew_rows + margin)):
            first, last = begin + (run[0] - margin) * step, begin + (run[-1] + 1 + margin) * step
            if self.window_ms[0] <= first - self._slew_rows * step < self.window_ms[1]:
                yield first, last

    def passes(self, terrain: Terrain | None, map_spans: Floats, visits: Visits) -> Iterator[OrbitPass]:
        """Spans join into one pass unless there is time between them to slew to nadir and away again."""
        spans = np.concatenate([map_spans, spans_of(visits, self.step_ms)])
        order = np.argsort(spans[:, 0], kind="stable")
        gaps_ms = spans[order[1:], 0] - np.maximum.accumulate(spans[order, 1])[:-1]
        groups = _split_where(order, gaps_ms > 2 * self._slew_rows * self.step_ms)
        for group in phase(groups, "Laying out passes"):
            over_map = group < len(map_spans)
            own = visits[np.sort(group[~over_map]) - len(map_spans)]
            first_ms, last_ms = int(spans[group, 0].min()), int(spans[group, 1].max())
            yield from self._chain(terrain if over_map.any() else None, first_ms, last_ms, own)

    def _chain(
        self, terrain: Terrain | None, first_ms: int, last_ms: int, visits: Visits
    ) -> Iterator[OrbitPass]:
        """Cut a long pass into policies."""
        step = self.step_ms
        origin_ms = max(first_ms - self._slew_rows * step, self.window_ms[0])
        first_row, end_row = (first_ms - origin_ms) // step, ceil((last_ms - origin_ms) / step)
        visit_rows = ((middles_of(visits, step) - origin_ms) // step).astype(int)
        columns = 1
        if terrain:
            _, attitudes = self._lattice((first_ms + last_ms) / 2)
            columns = attitudes.shape[1]
            mapped = self._mapped_rows(
                terrain, origin_ms + first_row * step, end_row - first_row, attitudes[0, :, 0]
            )
            used = np.concatenate([first_row + np.flatnonzero(mapped), visit_rows])
            if not len(used):
                return
            first_row, end_row = int(used.min()), int(used.max()) + 1
        most_rows = max(min(MOST_CELLS // columns, MOST_ROWS, LONGEST_MS // step), 1)
        cuts = np.linspace(first_row, end_row, ceil((end_row - first_row) / most_rows) + 1).astype(int)
        cuts = np.union1d(cuts, visit_rows[MOST_VISITS::MOST_VISITS])
        for number, (row, end) in enumerate(pairwise(cuts.tolist())):
            own = visits[(row <= visit_rows) & (visit_rows < end)]
            yield self._pass(terrain, origin_ms, row, end, own, follows_on=number > 0)

    def _pass(
        self,
        terrain: Terrain | None,
        origin_ms: int,
        row: int,
        end_row: int,
        visits: Visits,
        follows_on: bool,
    ) -> OrbitPass:
        step, rows = self.step_ms, end_row - row
        row_ms, spans = origin_ms + row * step, spans_of(visits, step)
        rows_ahead: tuple[int, ...] = (0,)
        attitudes, mapped = np.zeros((1, 1, 2)), np.zeros(rows, bool)
        if terrain:
            rows_ahead, attitudes = self._lattice(row_ms + rows * step / 2)
            mapped = self._mapped_rows(terrain, row_ms, rows, attitudes[0, :, 0])
        earliest_ms = spans[:, 0].min(initial=row_ms - max(rows_ahead) * step)
        lead_rows = min(ceil((row_ms - earliest_ms) / step) + self._slew_rows, row)
        start_ms = row_ms - lead_rows * step
        end_ms = int(spans[:, 1].max(initial=row_ms + (rows - min(rows_ahead)) * step)) - start_ms

        visits, middles_ms = visits.copy(), spans.mean(axis=1)
        visits["first_ms"] -= start_ms
        visits["row"] = (middles_ms - row_ms) // step
        if terrain and len(visits):
            frames = self.ephemeris.frames(middles_ms)
            directions = np.einsum("nij,nj->ni", frames[:, 1:], visits["point"] - frames[:, 0])
            roll_deg = attitudes_deg(directions)[:, :1]
            visits["col"] = np.abs(roll_deg - attitudes[0, :, 0]).argmin(axis=1)
        ephemeris = self.ephemeris.part(start_ms, end_ms)
        in_view = min(self._rows_in_view, MOST_CELLS_SEARCHED // attitudes.shape[1] + min(rows_ahead))
        return OrbitPass(
            self._policy_name(ephemeris.start_unix_ms),
            self.satellite,
            ephemeris,
            end_ms,
            step,
            lead_rows,
            self._slew_rows,
            rows_ahead,
            attitudes,
            mapped,
            visits,
            max(in_view, 0),
            self.budget,
            follows_on,
        )

    def _policy_name(self, start_unix_ms: int) -> str:
        moment = re.sub(r"[-:]|\.\d+", "", utc_text(start_unix_ms))
        satellite = "-".join(re.findall(r"[A-Za-z0-9]+", self.satellite.name))[:32]
        return f"{self.plan_name}-{moment}-{satellite}".rstrip("-")
