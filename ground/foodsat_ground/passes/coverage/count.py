"""What the captures in a log achieved, against a bundle's plans."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foodsat_ground.data.grid import Floats
from foodsat_ground.data.maps.need_map import Layer, NeedMap
from foodsat_ground.passes.coverage.ground import Imaged, imaged_of, imaged_on
from foodsat_ground.passes.coverage.logs import Log
from foodsat_ground.passes.coverage.outlines import Shapes, cell_corners, outlines_of, square_corners
from foodsat_ground.passes.districts import Districts
from foodsat_ground.passes.flight_log import Pairs, TargetIndex
from foodsat_ground.passes.opportunities.layout import MapPass, OrbitPass, Pass
from foodsat_ground.passes.targets import Target
from foodsat_shared.tables import Row
from foodsat_shared.times import utc_text


def _moment_text(unix_s: float) -> str | None:
    return None if np.isnan(unix_s) else utc_text(round(unix_s * 1e3))


@dataclass(frozen=True, eq=False)
class Coverage:
    log: Log
    passes: list[Pass]  # of all the bundle's plans
    uploaded: set[str]  # those that have a policy
    schedule: Sequence[Row]
    targets: list[Target]
    usual_km: float | None  # the footprint of a capture that is of no known pass
    need_map: NeedMap | None
    amounts: Mapping[str, Layer]  # what each cell of the map holds: area, need and so on
    districts: Districts | None

    @property
    def is_placed(self) -> bool:
        return not self.need_map or self.need_map.grid.crs is not None

    @cached_property
    def corners(self) -> Floats:
        captures = self.log.captures
        if self.need_map and not self.is_placed:
            return cell_corners(self.need_map.grid, *captures.where.T)
        corners = square_corners(captures, self.usual_km or 0)
        if self.need_map and any(isinstance(layout, MapPass) for layout in self.passes):
            cells, grid = np.isnan(captures.footprint_km), self.need_map.grid
            corners[cells] = cell_corners(grid, *np.floor(grid.locate(*captures.where[cells].T)))
        return corners

    @cached_property
    def footprints(self) -> Shapes:
        return outlines_of(self.corners)

    @cached_property
    def clear(self) -> NDArray[np.intp]:
        return np.flatnonzero(self.log.captures.clear)

    @cached_property
    def imaged(self) -> Imaged | None:
        """Its footprints are numbered as `clear` lists them."""
        return (
            imaged_on(self.need_map.grid, self.corners[self.clear], self.amounts) if self.need_map else None
        )

    @cached_property
    def shares(self) -> dict[str, Floats]:
        """The share of each amount that had been imaged, before any clear capture and then after each."""
        return {
            name: np.append(0, gains).cumsum() / (self.amounts[name].sum(dtype=float) or 1)
            for name, gains in (self.imaged.gains.items() if self.imaged else ())
        }

    @cached_property
    def targets_held(self) -> Pairs:
        return TargetIndex(self.targets).held_by(self.log.captures, self.usual_km)

    def _first_text(self, capture: int) -> str | None:
        return None if capture < 0 else _moment_text(self.log.captures.unix_s[capture])

    @cached_property
    def target_rows(self) -> list[dict[str, Any]]:
        (capture, target), count = self.targets_held, len(self.targets)
        clear, first = self.log.captures.clear[capture], np.full(count, -1)
        reached, at = np.unique(target[clear], return_index=True)
        first[reached] = capture[clear][at]
        tries, hits = (np.bincount(each, minlength=count).tolist() for each in (target, target[clear]))
        return [
            {"target": one.name, "required": int(one.required), "reached": int(hits[index] > 0)}
            | {"first_clear_utc": self._first_text(first[index])}
            | {"captures": tries[index], "clear_captures": hits[index]}
            for index, one in enumerate(self.targets)
        ]

    @cached_property
    def district_rows(self) -> list[dict[str, Any]]:
        if not self.districts:
            return []
        firsts, shares = imaged_of(self.districts, self.footprints[self.clear])
        return [
            {"district": name, "reached": int(first >= 0), "first_clear_utc": self._first_text(first)}
            | {"share_imaged": round(share, 4)}
            for name, first, share in zip(
                self.districts.names, np.append(self.clear, -1)[firsts].tolist(), shares.tolist(), strict=True
            )
        ]

    @cached_property
    def as_scheduled(self) -> NDArray[np.bool_]:
        """Tell which captures the schedule expected, of the same pass at the same place."""
        from scipy.spatial import KDTree

        keys, within = (("latitude", "longitude"), 2e-3) if self.is_placed else (("row", "col"), 0.5)
        numbers = {layout.name: number for number, layout in enumerate(self.passes)}
        planned = [(numbers.get(row["policy"], -2), *(row[key] for key in keys)) for row in self.schedule]
        made = np.column_stack(
            [[numbers.get(name, -1) for name in self.log.details["policy"]], self.log.captures.where]
        )
        return KDTree(np.reshape(planned, (-1, 3))).query(made, distance_upper_bound=within)[0] < np.inf

    @cached_property
    def pass_rows(self) -> list[dict[str, Any]]:
        names = self.log.details["policy"]
        counts = {
            "scheduled": Counter(row["policy"] for row in self.schedule),
            "captures": Counter(names),
            "as_scheduled": Counter(names[self.as_scheduled]),
            "clear_captures": Counter(names[self.clear]),
        }
        return [
            {
                "policy": layout.name,
                "logged": int(layout.name in self.log.policies or layout.name in counts["captures"]),
            }
            | (
                {"satellite": layout.satellite.name, "start_utc": utc_text(layout.start_unix_ms)}
                if isinstance(layout, OrbitPass)
                else {}
            )
            | {name: count[layout.name] for name, count in counts.items()}
            for layout in self.passes
            if layout.name in self.uploaded
        ]

    @cached_property
    def capture_rows(self) -> list[dict[str, Any]]:
        captures, details = self.log.captures, self.log.details
        held: list[list[str]] = [[] for _ in details]
        for capture, target in zip(*self.targets_held, strict=True):
            held[capture].append(self.targets[target].name)
        places = ("latitude", "longitude") if self.is_placed else ("row", "col")
        numbers = dict(zip(places, captures.where.T, strict=True)) | {
            "roll_deg": details["roll_deg"],
            "pitch_deg": details["pitch_deg"],
            "footprint_km": captures.footprint_km,
            "heading_deg": captures.heading_deg.round(2),
            "cloud": captures.cloud,
            "need": details["need"],
        }
        columns = {
            "satellite": details["satellite"].tolist(),
            "start_utc": list(map(_moment_text, captures.unix_s.tolist())),
            "end_utc": list(map(_moment_text, details["end_unix_s"].tolist())),
            **{
                name: [one if one == one else None for one in each.tolist()] for name, each in numbers.items()
            },
            "clear": captures.clear.astype(int).tolist(),
            "targets": ["; ".join(names) for names in held],
            "policy": details["policy"].tolist(),
            "as_scheduled": self.as_scheduled.astype(int).tolist(),
        }
        return [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]
