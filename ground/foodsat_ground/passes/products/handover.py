"""What a plan's products are made from: its passes that are still to fly, and what they are to capture."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foodsat_ground.data.grid import Floats
from foodsat_ground.orbits.earth import WGS84_RADIUS_KM
from foodsat_ground.passes.coverage.outlines import square_corners
from foodsat_ground.passes.fleet.upload import Uploaded
from foodsat_ground.passes.opportunities.access import spans_of
from foodsat_ground.passes.opportunities.layout import OrbitPass, centres_at
from foodsat_ground.passes.phases import phase
from foodsat_ground.passes.problem import Problem
from foodsat_ground.passes.products.attitude import Strip, strips_of
from foodsat_ground.passes.satellite import Satellite
from foodsat_ground.passes.schedule import clear_captures
from foodsat_shared.tables import Row
from foodsat_shared.times import utc_text

CORRIDOR_STEP_MS = 10_000


def _times(start_unix_ms: float, end_unix_ms: float) -> dict[str, Any]:
    return {"start_utc": utc_text(round(start_unix_ms)), "end_utc": utc_text(round(end_unix_ms))}


def corridor_of(layout: OrbitPass) -> Floats:
    """Return a ring of [longitude | latitude] around the ground that the pass can reach."""
    times_ms = np.linspace(0, layout.end_ms, layout.end_ms // CORRIDOR_STEP_MS + 2)
    radii_km = np.linalg.norm(layout.ephemeris.knots[:, :3], axis=1)
    half_footprint_deg = np.degrees(layout.footprint_km / 2 / (radii_km.min() - WGS84_RADIUS_KM))
    horizon_deg = 0.96 * np.degrees(np.arcsin(WGS84_RADIUS_KM / radii_km.max()))
    roll_deg = min(layout.satellite.spacecraft.attitude.max_off_nadir_deg + half_footprint_deg, horizon_deg)
    edges = np.stack(centres_at(layout.ephemeris, times_ms, np.array([roll_deg, -roll_deg]))[1::-1], axis=-1)
    return np.vstack([edges[:, 0], edges[::-1, 1]])


@dataclass(frozen=True, eq=False)
class Handover:
    problem: Problem
    orders: Uploaded  # in order of time
    schedule: Sequence[Row]

    @cached_property
    def passes(self) -> list[OrbitPass]:
        return [layout for layout in self.orders if isinstance(layout, OrbitPass)]

    @cached_property
    def fleet(self) -> list[Satellite]:
        """Each satellite as the latest planning left it."""
        latest = {satellite.name: satellite for satellite in self.problem.fleet}
        return [each for _, each in sorted(latest.items()) if each.span[0] >= self.problem.window_unix_ms[0]]

    @cached_property
    def strips(self) -> dict[OrbitPass, list[Strip]]:
        numbers = {target.name: number for number, target in enumerate(self.problem.targets)}
        rows: dict[str, list[Row]] = {layout.name: [] for layout in self.passes}
        for row in self.schedule:
            rows[row["policy"]].append(row)
        return {layout: strips_of(layout, rows[layout.name], numbers) for layout in self.passes}

    @cached_property
    def corners(self) -> Floats:
        return square_corners(clear_captures(self.schedule), 0)

    @cached_property
    def corridors(self) -> list[Floats]:
        return list(map(corridor_of, self.passes))

    @cached_property
    def pass_rows(self) -> list[dict[str, Any]]:
        return [
            {"satellite": layout.satellite.name, **_times(layout.start_unix_ms, layout.end_unix_ms)}
            | {"scheduled": sum(strip.captures for strip in self.strips[layout])}
            | {"most_captures": self.orders[layout].policy.max_captures, "policy": layout.name}
            for layout in self.passes
        ]

    @cached_property
    def contact_rows(self) -> list[dict[str, Any]]:
        rows = []
        for satellite in self.fleet:
            for start_ms, end_ms, number in satellite.contacts.tolist():
                station = satellite.spacecraft.station[int(number)]
                rows.append(
                    {"satellite": satellite.name, "station": station.name or f"station {number + 1:.0f}"}
                    | _times(start_ms, end_ms)
                    | {"latitude": station.lat, "longitude": station.lon - 360 * (station.lon > 180)}
                    | {"downlink_mb": round(station.downlink_mbit_s / 8 * (end_ms - start_ms) / 1e3, 1)}
                )
        return sorted(rows, key=lambda row: row["start_utc"])

    @cached_property
    def _accessing(self) -> list[OrbitPass]:
        return [each for each in self.problem.to_fly if isinstance(each, OrbitPass)]

    @cached_property
    def access_targets(self) -> NDArray[np.int64]:
        """The target of each access window, pass after pass."""
        return np.concatenate([np.zeros(0, int), *(layout.visits["target"] for layout in self._accessing)])

    def access_rows(self) -> Iterator[dict[str, Any]]:
        """Yield the access windows by target, and then in order of time."""
        spans_ms, satellites, policies = [np.zeros((0, 2))], [], []
        for layout in self._accessing:
            listed = self.orders[layout].policy.targets if layout in self.orders else []
            included = np.isin(layout.visits["target"], [one.number for one in listed])
            spans_ms.append(spans_of(layout.visits, layout.step_ms) + layout.start_unix_ms)
            satellites += [layout.satellite.name] * len(included)
            policies += [layout.name if each else None for each in included.tolist()]
        times = np.vstack(spans_ms).round().astype(np.int64).astype("datetime64[ms]")
        starts, ends = np.datetime_as_string(times, timezone="UTC").T.tolist()
        names = [self.problem.targets[target].name for target in self.access_targets.tolist()]
        for index in phase(np.lexsort((times[:, 0], self.access_targets)).tolist(), "Writing access windows"):
            yield {
                "target": names[index],
                "satellite": satellites[index],
                "start_utc": starts[index],
                "end_utc": ends[index],
                "policy": policies[index],
            }
