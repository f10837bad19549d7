"""A plan of passes in format 1, as today's problem. It needs nothing but what the bundle holds.

That format keeps no elements, only the ground track under each pass, so an orbit is fitted to each track.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from math import ceil
from typing import Any

import numpy as np
from affine import Affine
from pyproj import Geod

from foodsat_ground.data.grid import Floats, Grid
from foodsat_ground.data.maps.need_map import Layer, NeedMap
from foodsat_ground.data.model.detector import ErrorRates
from foodsat_ground.orbits.earth import earth_fixed_km
from foodsat_ground.orbits.ephemeris import propagate
from foodsat_ground.orbits.fitting import fit_elements
from foodsat_ground.passes.flight_log import Captures
from foodsat_ground.passes.opening import OpenedProblem, spacecraft_facts, with_flags
from foodsat_ground.passes.opportunities.finding import PassFinder, anchors_of
from foodsat_ground.passes.opportunities.layout import VISIT, MapPass, OrbitPass
from foodsat_ground.passes.problem import Choices, Forecasts, Problem
from foodsat_ground.passes.satellite import Satellite, satellite_of
from foodsat_ground.passes.settings import PassOptions
from foodsat_ground.passes.slew import longest_slew_s
from foodsat_ground.passes.spacecraft import Spacecraft, assumed_spacecraft
from foodsat_ground.passes.store import Arrays
from foodsat_ground.passes.terrain import PatchGrid, Terrain
from foodsat_ground.stage import Facts
from foodsat_ground.weather.model import Weather
from foodsat_shared.times import parse_utc

OLDER_PATCHES_A_SIDE = 4
# The old default. So few rows leave no time for a real slew, so the camera's view takes over.
OLDER_LOOK_AHEAD = 4
# Today's lattice may begin and end this far from the old one.
ARC_MARGIN_MS = 180_000


@dataclass(frozen=True)
class OlderPasses:
    record: dict[str, Any]
    arrays: Arrays
    need_map: NeedMap
    entry: dict[str, Any]  # the manifest's: settings and facts

    @cached_property
    def recorded_settings(self) -> dict[str, Any]:
        """0.1.0 recorded a settling time of 0 where none was given. The assumed spacecraft's takes over."""
        defaults = {name: field.default for name, field in PassOptions.model_fields.items()}
        return defaults | self.entry["settings"] | {"settle_s": self.entry["settings"]["settle_s"] or None}

    @cached_property
    def settings(self) -> PassOptions:
        """They are not validated, since the files that they name may be gone."""
        values = dict(self.recorded_settings)
        values["from_"] = values["from_"] and parse_utc(values["from_"])
        return PassOptions.model_construct(**values)

    def opened(self, errors: ErrorRates) -> OpenedProblem:
        options, settings, cell_km = self.record["options"], self.settings, self.record["cell_km"]
        choices = Choices(
            **{name: options[name] for name in ("seed", "blend", "model_id", "tiles_per_cell")},
            cell_km=cell_km or self.need_map.grid.cell_km(),
            pixel_a_cell=settings.pixel_a_cell,
        )
        problem = Problem(
            [],
            self._terrain,
            [],
            Weather.model_validate(self.record["weather"]),
            choices,
            forecasts=self._forecasts(),
            logged=self._logged(),
        )
        facts: Facts = {
            "earlier_captures": len(problem.logged.cloud),
            "unseen_captures": self.entry["facts"].get("unseen_captures", 0),
            "share_beyond_weights": self.entry["facts"]["share_beyond_weights"],
        }
        if not cell_km:
            (only,) = self.record["passes"]
            layout = MapPass(only["name"], self.need_map.grid.shape, options["look_ahead"], **only["rules"])
            return OpenedProblem(replace(problem, passes=[layout]), facts)
        choices = replace(
            choices, model_id=0, tiles_per_cell=1, miss=errors.miss, false_alarm=errors.false_alarm
        )
        layouts = sorted(self._orbit_passes(), key=lambda each: each.start_unix_ms)
        fleet = list(dict.fromkeys(layout.satellite for layout in layouts))
        facts |= {
            "spacecraft_assumed": True,
            "spacecraft": spacecraft_facts(sorted(fleet, key=lambda each: each.name)),
            "skipped_satellites": {},
            "targets": 0,
            "unreachable_targets": {},
        }
        return OpenedProblem(
            replace(
                problem,
                passes=list(layouts),
                choices=choices,
                fleet=fleet,
                window_unix_ms=self.settings.window_unix_ms,
            ),
            facts,
        )

    @cached_property
    def _pool(self) -> int:
        """How many of the map's cells, a side, went into one of the stored layers'."""
        cell_km, grid = self.record["cell_km"], self.need_map.grid
        return ceil(cell_km / OLDER_PATCHES_A_SIDE / (min(grid.cell_size_m()) / 1000)) if cell_km else 1

    @cached_property
    def _terrain(self) -> Terrain:
        patches, shape = PatchGrid(self.need_map.grid, self.record["cell_km"]), self.need_map.grid.shape

        def pooled_anew(layer: Layer) -> Layer:
            if layer.shape == patches.pooled_grid.shape:
                return layer
            return patches.pooled(layer[np.ix_(*(np.arange(size) // self._pool for size in shape))])

        need, weight = pooled_anew(self.arrays["need"]), pooled_anew(self.arrays["weight"])
        return Terrain(patches, need, weight, self.record["weighted"])

    def _forecasts(self) -> Forecasts | None:
        days = [self.arrays[f"forecast_{day}"] for day in range(self.record["forecasts"])]
        grid = self.need_map.grid
        rows, cols = self.arrays["need"].shape
        pooled = Grid(rows, cols, grid.transform @ Affine.scale(self._pool), grid.crs)
        return Forecasts(pooled, days) if days else None

    def _logged(self) -> Captures:
        cloud = self.arrays["captured_cloud"]
        unknown = np.full(len(cloud), np.nan)
        return Captures(self.arrays["captured_where"], cloud, unknown, unknown, unknown).only(cloud < 1)

    @cached_property
    def _spacecraft(self) -> Spacecraft:
        return with_flags(assumed_spacecraft(), self.settings).overridden(
            "imager", footprint_km=self.record["cell_km"]
        )

    def _track(self, older: dict[str, Any]) -> Floats:
        """Return [row, Unix seconds | Earth-fixed position]."""
        latitude, longitude, height_km, heading_deg, speed_km_s = self.arrays[f"track_{older['name']}"]
        start_unix_ms, step_us, rows = older["clock"]
        if rows == 1:
            ahead = Geod(ellps="WGS84").fwd(longitude, latitude, heading_deg, speed_km_s * step_us / 1e3)
            longitude, latitude = np.append(longitude, ahead[0]), np.append(latitude, ahead[1])
        unix_s = start_unix_ms / 1e3 + np.arange(len(latitude)) * step_us / 1e6
        return np.column_stack(
            [unix_s, earth_fixed_km(latitude, longitude, np.resize(height_km, len(unix_s)))]
        )

    def _arcs(self, margin_ms: int) -> Iterator[tuple[str, Floats]]:
        """Yield each satellite's tracks, joined where their margins would overlap."""
        tracks: dict[str, list[Floats]] = {}
        for older in self.record["passes"]:
            tracks.setdefault(older["satellite"], []).append(self._track(older))
        for name, own in tracks.items():
            track = np.concatenate(own)
            for arc in np.split(track, np.flatnonzero(np.diff(track[:, 0]) > 2 * margin_ms / 1e3) + 1):
                yield name, arc

    def _orbit_passes(self) -> Iterator[OrbitPass]:
        settings, terrain, window = self.settings, self._terrain, self.settings.window_unix_ms
        assert settings.budget
        margin_ms, anchors = ARC_MARGIN_MS + ceil(1e3 * longest_slew_s(self._spacecraft)), anchors_of(terrain)
        look_ahead = None if settings.look_ahead == OLDER_LOOK_AHEAD else settings.look_ahead
        fleet: dict[str, Satellite] = {}
        for name, arc in self._arcs(margin_ms):
            first_ms, last_ms = round(arc[0, 0] * 1e3), round(arc[-1, 0] * 1e3)
            elements = fit_elements(name, arc[:, 0], arc[:, 1:])
            ephemeris = propagate(elements, first_ms - 2 * margin_ms, last_ms + 2 * margin_ms)
            satellite = fleet.setdefault(name, satellite_of(name, self._spacecraft, ephemeris, window))
            origin_ms = ephemeris.start_unix_ms
            starts_ms = first_ms - margin_ms - origin_ms, last_ms - origin_ms
            limits = settings.budget, look_ahead, settings.min_sun_deg
            finder = PassFinder(settings.name, satellite, ephemeris, starts_ms, *limits)
            yield from finder.passes(terrain, finder.map_spans(terrain, anchors), np.zeros(0, VISIT))
