"""The captures in flight logs, real or simulated, and what they leave to be captured."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from foodsat_ground.data.grid import Floats
from foodsat_ground.data.maps.need_map import Layer
from foodsat_ground.orbits.earth import earth_fixed_km
from foodsat_ground.passes.targets import Target
from foodsat_ground.passes.terrain import PatchGrid

if TYPE_CHECKING:
    from scipy.spatial import KDTree

AIMED_WITHIN_KM = 0.2
CLEAR_BELOW = 0.25  # from here on the downlink queue takes a picture as cloudy, and may overwrite it
# Two rows this close in time and in place are one capture. A spreadsheet drops the milliseconds.
SAME_S, SAME_DEG = 1.0, 1e-4

Pairs = tuple[NDArray[np.intp], NDArray[np.intp]]  # a capture, and a place that it holds


class Captures(NamedTuple):
    """NaN stands for what a log does not say."""

    # [capture, 2]: latitude and longitude or, on a map that is not georeferenced, row and column
    where: Floats
    cloud: Floats  # the chance that it was cloudy
    unix_s: Floats
    footprint_km: Floats
    heading_deg: Floats

    def only(self, chosen: NDArray[np.bool_] | NDArray[np.intp]) -> "Captures":
        return Captures(*(part[chosen] for part in self))

    @property
    def clear(self) -> NDArray[np.bool_]:
        """A capture whose cloud is not known is not clear."""
        return self.cloud < CLEAR_BELOW

    def axes(self) -> Floats:
        """Return [capture, ahead | right, 3], level and Earth-fixed. With no heading, north is ahead."""
        (latitude, longitude), turn = np.radians(self.where.T), np.radians(np.nan_to_num(self.heading_deg))
        east = np.array([-np.sin(longitude), np.cos(longitude), 0 * longitude])
        north = np.array([-np.sin(latitude) * east[1], np.sin(latitude) * east[0], np.cos(latitude)])
        cos, sin = np.cos(turn), np.sin(turn)
        return np.transpose([cos * north + sin * east, cos * east - sin * north], (2, 0, 1))

    def identities(self) -> NDArray[np.intp]:
        """Number the rows, with one number for those that tell of the same capture."""
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components
        from scipy.spatial import KDTree

        # With no time, a cloudy and a clear capture of one place may be of different days.
        when = np.where(np.isnan(self.unix_s), -1e3 * np.nan_to_num(self.cloud, nan=2), self.unix_s / SAME_S)
        rows, which = np.unique(np.column_stack([self.where / SAME_DEG, when]), axis=0, return_inverse=True)
        pairs = KDTree(rows).query_pairs(1, p=np.inf, output_type="ndarray")
        links = coo_array((np.ones(len(pairs)), tuple(pairs.T)), shape=(len(rows),) * 2)
        return connected_components(links, directed=False)[1][which.ravel()]

    def without(self, others: "Captures") -> "Captures":
        if not (len(self.cloud) and len(others.cloud)):
            return self
        own, other = np.split(joined([self, others]).identities(), [len(self.cloud)])
        return self.only(~np.isin(own, other))

    def left_of_patches(self, patches: PatchGrid | None) -> Layer:
        """Return the chance that each patch has not been captured clear."""
        if patches is None or not len(self.cloud):
            return np.ones(1, np.float32)
        left = np.ones(patches.count + 1, np.float32)
        for under, cloud in self._footprints(patches):
            np.fmin.at(left, under, cloud[:, None].astype(np.float32))
        return left

    def _footprints(self, patches: PatchGrid) -> Sequence[tuple[NDArray[np.integer], Floats]]:
        """Return [capture, patch] and each capture's cloud, for one size of footprint after another."""
        grid = patches.map_grid
        if patches.footprint_km is None:
            rows, cols = np.floor(grid.locate(*self.where.T)) if grid.crs else self.where.T
            cells = np.where(grid.holds(rows, cols), rows * grid.cols + cols, patches.count).astype(int)
            return [(cells[:, None], self.cloud)]
        sizes = np.nan_to_num(self.footprint_km, nan=patches.footprint_km)
        radians, found = np.radians(np.nan_to_num(self.heading_deg)), []
        for size in np.unique(sizes):
            (latitude, longitude), turn = self.where[sizes == size].T.copy(), radians[sizes == size]
            under = patches.under(latitude, longitude, np.column_stack([np.cos(turn), np.sin(turn)]), size)
            found.append((under, self.cloud[sizes == size]))
        return found

    def left_of_targets(self, targets: Sequence[Target], footprint_km: float | None) -> Floats:
        """Return the chance that each target has not been captured clear."""
        left = np.ones(len(targets))
        captures, held = TargetIndex(targets).held_by(self, footprint_km)
        np.fmin.at(left, held, self.cloud[captures])
        return left

    def of_use(
        self,
        patches: PatchGrid | None,
        worth: Layer | None,
        targets: Sequence[Target],
        footprint_km: float | None,
    ) -> NDArray[np.bool_]:
        """Tell which captures lie on the map's data, or at a target."""
        used = np.zeros(len(self.cloud), bool)
        if patches and worth is not None and len(used):
            one_size = self._replace(footprint_km=np.full(len(used), np.nan))
            used = worth[one_size._footprints(patches)[0][0]].any(axis=1)
        used[TargetIndex(targets).held_by(self, footprint_km)[0]] = True
        return used


class TargetIndex:
    """Tells which targets a capture counts for: those that lie in its footprint, within their windows.

    One that has a duration, or asks for a sensor or a satellite, counts only where it was aimed at.
    """

    def __init__(self, targets: Sequence[Target]) -> None:
        self.targets = targets

    @cached_property
    def _tree(self) -> "KDTree":
        from scipy.spatial import KDTree

        return KDTree(earth_fixed_km(*np.transpose([(one.latitude, one.longitude) for one in self.targets])))

    @cached_property
    def _demands(self) -> Floats:
        """Return [target, when its window opens | when it closes | whether it must be aimed at]."""
        rows = [
            (one.from_unix_s, one.until_unix_s, bool(one.duration_s or one.sensor or one.satellites))
            for one in self.targets
        ]
        return np.array(rows, float)

    def held_by(self, captures: Captures, usual_km: float | None) -> Pairs:
        if not (self.targets and len(captures.cloud) and usual_km):
            return np.zeros(0, np.intp), np.zeros(0, np.intp)
        centres = earth_fixed_km(*captures.where.T)
        halves = np.nan_to_num(captures.footprint_km, nan=usual_km) / 2
        near = self._tree.query_ball_point(centres, 1.5 * halves)  # a corner lies √2 half sides away
        capture = np.repeat(np.arange(len(near)), list(map(len, near)))
        target = np.concatenate(near).astype(int)
        offsets_km = np.einsum(
            "nij,nj->ni", captures.axes()[capture], self._tree.data[target] - centres[capture]
        )
        opens, closes, must_aim = self._demands[target].T
        inside = np.abs(offsets_km).max(axis=1) <= np.where(must_aim, AIMED_WITHIN_KM, halves[capture])
        inside &= ~((captures.unix_s[capture] < opens) | (captures.unix_s[capture] > closes))
        return capture[inside], target[inside]


def captures_of(columns: Floats) -> Captures:
    return Captures(columns[:, :2], *columns[:, 2:].T)


def no_captures() -> Captures:
    return captures_of(np.zeros((0, 6)))


def joined(parts: Sequence[Captures]) -> Captures:
    return captures_of(np.concatenate([np.column_stack(part) for part in [no_captures(), *parts]]))
