"""The survey area: an outline that can travel in a bundle, since it gives away no site's place."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import shapely
import shapely.affinity
from numpy.typing import ArrayLike, NDArray

from foodsat_ground.data.files.features import read_features
from foodsat_ground.data.grid import KM_PER_DEGREE, Floats, Grid, nearest_turn
from foodsat_ground.data.maps.countries import BORDER_CUT_DEG, land_pieces
from foodsat_shared import FoodsatError

if TYPE_CHECKING:
    from foodsat_ground.data.survey import Sites

REACH_IN_SPACINGS = 1.5
REACH_LIMITS_KM = (1, 250)
LATTICE_IN_REACHES = 0.4
MOST_OFFSHORE_KM = 10
ISLET_REACH_KM = 10
CLUSTER_SIDE_DEG = 0.2  # of a square that holds the 10 km by which DHS may move a cluster
MOST_LONE_SHARE = 0.1
DISC_CORNERS = 24


@dataclass(frozen=True, eq=False)
class SurveyArea:
    outline: shapely.Geometry  # in longitude and latitude; longitudes may run past 180
    reach_km: float | None = None  # from a site; None where the outline was given

    def contains(self, latitude: ArrayLike, longitude: ArrayLike) -> NDArray[np.bool_]:
        """Not for several threads at once: each needs an outline of its own."""
        west, _, east, _ = self.outline.bounds
        shapely.prepare(self.outline)
        turned = nearest_turn(np.asarray(longitude, float), (west + east) / 2)
        return shapely.intersects_xy(self.outline, turned, latitude)

    def near(self, west: float, south: float, east: float, north: float) -> "SurveyArea":
        """Return the part that a box may touch, as an outline of its own, in the box's longitudes."""
        margin = 0.01 * max(east - west, north - south)
        low, _, high, _ = self.outline.bounds
        parts = []
        for turn in (-360, 0, 360):
            if low <= east + turn and west + turn <= high:
                box = shapely.box(west + turn - margin, south - margin, east + turn + margin, north + margin)
                part = self.outline & box
                parts.append(shapely.affinity.translate(part, -turn) if turn else part)
        return SurveyArea(parts[0] if len(parts) == 1 else shapely.union_all(parts))

    def cells_in(self, grid: Grid) -> NDArray[np.bool_]:
        """Mark the cells whose centres lie inside. Threads may call this at once."""
        bounds = grid.bounds_deg()
        near = self.near(*bounds)
        if near.outline.is_empty or near.outline.covers(shapely.box(*bounds)):
            return np.full(grid.shape, not near.outline.is_empty)
        return near.contains(*grid.places(*np.indices(grid.shape)))

    def to_json(self) -> dict[str, Any]:
        return {"reach_km": self.reach_km, "outline_wkt": shapely.to_wkt(self.outline, rounding_precision=5)}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "SurveyArea":
        """Raise ValueError if `stored` is corrupt."""
        try:
            return cls(shapely.from_wkt(stored["outline_wkt"]), stored["reach_km"])
        except (KeyError, TypeError, shapely.errors.ShapelyError) as error:
            raise ValueError(f"the survey's outline is corrupt ({error})") from None


def _reach_km(places: Floats) -> float:
    """Follow the sparse part of the survey, so that the land between its sites is covered."""
    from scipy.spatial import KDTree

    flat_km = np.unique(places, axis=0) * KM_PER_DEGREE * [np.cos(np.radians(places[:, 1].mean())), 1]
    spacing_km = np.percentile(KDTree(flat_km).query(flat_km, k=2)[0][:, 1], 95) if len(flat_km) > 1 else 0
    return float(f"{np.clip(REACH_IN_SPACINGS * spacing_km, *REACH_LIMITS_KM):.2g}")


def discs(latitude: Floats, longitude: Floats, radius_deg: Floats | float) -> NDArray[np.object_]:
    """Return a polygon around each place, round on the ground. Its radius is in degrees of latitude."""
    angles, radius = np.linspace(0, 2 * np.pi, DISC_CORNERS, endpoint=False), np.reshape(radius_deg, (-1, 1))
    x = longitude[:, None] + radius * np.cos(angles) / np.cos(np.radians(latitude[:, None].clip(-85, 85)))
    return shapely.polygons(np.stack([x, latitude[:, None] + radius * np.sin(angles)], axis=-1))


def _near(places: Floats, reach_km: float) -> shapely.Geometry:
    """Return all within reach of the places, each first moved to a coarse lattice to hide where it is."""
    radius_deg = reach_km / KM_PER_DEGREE
    step_deg = LATTICE_IN_REACHES * radius_deg
    centres = np.unique(np.round(places / step_deg), axis=0) * step_deg
    return shapely.union_all(discs(centres[:, 1], centres[:, 0], radius_deg))


def _around_points(places: Floats) -> SurveyArea:
    reach_km = _reach_km(places)
    pieces = land_pieces(_near(places, reach_km).buffer(0.1).bounds)
    homes = np.full(len(places), -1)
    offshore_deg = max(BORDER_CUT_DEG, min(MOST_OFFSHORE_KM, reach_km / 4) / KM_PER_DEGREE)
    tree, points = shapely.STRtree(pieces), shapely.points(places)
    piece, site = shapely.STRtree(points).query(pieces, "intersects")
    homes[site] = piece
    astray = np.flatnonzero(homes < 0)
    site, piece = tree.query_nearest(points[astray], max_distance=offshore_deg, all_matches=False)
    homes[astray[site]] = piece

    # A survey is national, so a site speaks for no land across a border or a strait.
    parts = [
        _near(places[homes == home], reach_km) & shapely.buffer(pieces[home], BORDER_CUT_DEG, quad_segs=2)
        for home in np.unique(homes[homes >= 0])
    ]
    if (homes < 0).any():
        # These are on islands too small for the outlines. If most are, the outlines say nothing here.
        parts.append(
            _near(places[homes < 0], reach_km if np.mean(homes < 0) > 0.5 else min(reach_km, ISLET_REACH_KM))
        )
    return SurveyArea(shapely.union_all(parts).simplify(min(0.002, reach_km / KM_PER_DEGREE / 50)), reach_km)


def one_turn(shapes: NDArray[np.object_]) -> NDArray[np.object_]:
    """Move shapes by whole turns so that those on either side of the date line lie together."""
    parts = shapely.get_parts(shapes)
    bounds = shapely.bounds(parts)
    middles = (bounds[:, 0] + bounds[:, 2]) / 2
    shifts = _unwrapped(middles) - middles
    for index in np.flatnonzero(shifts):
        parts[index] = shapely.affinity.translate(parts[index], shifts[index])
    return parts


def _unwrapped(longitude: Floats) -> Floats:
    return nearest_turn(longitude, np.angle(np.exp(1j * np.radians(longitude)).sum(), deg=True))


def _stand_for_points(areas: NDArray[np.object_]) -> bool:
    """Small areas that lie apart were drawn around clusters, and would give their centres away."""
    small = np.flatnonzero(shapely.area(areas) < CLUSTER_SIDE_DEG**2)
    boxes = shapely.envelope(areas)
    touching = np.bincount(shapely.STRtree(boxes).query(boxes[small])[0], minlength=len(small))
    return bool(np.count_nonzero(touching == 1) > MOST_LONE_SHARE * len(areas))


def survey_area_of(sites: "Sites") -> SurveyArea:
    """Return the areas' outline, or the land within reach of the points and in their countries."""
    if sites.areas is None or sites.squares or _stand_for_points(sites.areas):
        return _around_points(np.column_stack([_unwrapped(sites.longitude), sites.latitude]))
    parts = one_turn(sites.areas)
    # Closing the slivers between neighbours also removes the inner boundaries.
    gap_deg = min(0.005, np.sqrt(np.median(shapely.area(parts[shapely.area(parts) > 0]))) / 20)
    grown = shapely.buffer(shapely.simplify(parts, gap_deg / 2), gap_deg, join_style="mitre")
    return SurveyArea(shapely.union_all(grown).buffer(-gap_deg, join_style="mitre"))


def area_of_box(west: float, south: float, east: float, north: float) -> SurveyArea:
    """A box whose east lies before its west crosses the date line."""
    return SurveyArea(shapely.box(west, south, east + 360 * (east < west), north))


def read_area(path: Path) -> SurveyArea:
    shapes = read_features(path).shapes
    polygons = shapes[shapely.area(shapes) > 0]
    if not len(polygons):
        raise FoodsatError(f"{path}: it holds no polygon. Give areas, not points or lines.")
    return SurveyArea(shapely.union_all(one_turn(polygons)))
