"""The one model of a mission of passes, which the planner, the simulator and every baseline share."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from foodsat_ground.data.grid import Floats, Grid
from foodsat_ground.data.maps.need_map import Layer
from foodsat_ground.orbits.ephemeris import places_of
from foodsat_ground.passes.flight_log import CLEAR_BELOW, Captures, no_captures
from foodsat_ground.passes.opportunities.layout import MapPass, OrbitPass, Pass
from foodsat_ground.passes.satellite import Satellite
from foodsat_ground.passes.settings import DAY_MS
from foodsat_ground.passes.sky import DailySky, sky_grid
from foodsat_ground.passes.targets import Target
from foodsat_ground.passes.terrain import Indices, Terrain, values_at
from foodsat_ground.tasking.policy_file import PolicyHead
from foodsat_ground.weather.fields import GeneratedSky, Sky
from foodsat_ground.weather.model import Weather

# More than any pass can capture, so that no number of other targets outweighs a required one.
REQUIRED_FACTOR = 1000
KEPT_BYTES = 2**29  # of overflights; past this they are laid again whenever they are needed


@dataclass(frozen=True)
class Choices:
    seed: int = 0
    blend: float = 0.0
    model_id: int = 0
    tiles_per_cell: int = 1
    cell_km: float | None = None  # the smallest footprint; None where a map is not georeferenced
    pixel_a_cell: bool = False  # a step of the weather is a cell, whatever their sizes
    miss: float = 0.0  # the shares of cloudy and of clear footprints that the detector gets wrong
    false_alarm: float = 0.0


@dataclass(frozen=True)
class Forecasts:
    grid: Grid
    days: list[Layer]  # p(cloud), for one day after another from the plan's start


@dataclass(frozen=True, eq=False)
class Overflight:
    """A pass, laid on the ground that all passes share."""

    layout: Pass
    day: int
    patches: Indices  # [cell, patch]
    sky_cells: Indices  # of each spot

    @property
    def targets(self) -> NDArray[np.int64]:
        return self.layout.visits["target"]

    @property
    def cells(self) -> int:
        return len(self.patches)

    @property
    def inner_patches(self) -> Indices:
        """One patch of each cell, near its middle, to stand for the cell."""
        return self.patches[:, self.patches.shape[1] // 3]


@dataclass(frozen=True, eq=False)
class Problem:
    passes: list[Pass]  # in order of time
    terrain: Terrain | None
    targets: list[Target]  # each with its worth
    weather: Weather | None  # None where cloud does not matter
    choices: Choices = Choices()
    fleet: list[Satellite] = field(default_factory=list)  # a satellite stands once for each planning
    window_unix_ms: tuple[int, int] = (0, 0)  # of the latest planning; passes before it were kept
    forecasts: Forecasts | None = None
    logged: Captures = field(default_factory=no_captures)
    flown: frozenset[str] = frozenset()  # kept passes that the logs account for
    _overflights: dict[Pass, Overflight] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def to_fly(self) -> list[Pass]:
        return [layout for layout in self.passes if layout.name not in self.flown]

    @property
    def on_orbit(self) -> bool:
        return not any(isinstance(layout, MapPass) for layout in self.passes[:1])

    @property
    def is_certain(self) -> bool:
        """With only named places and no cloud, the ground can settle every capture."""
        return not (self.weather or self.terrain)

    @cached_property
    def head(self) -> PolicyHead:
        grid = self.terrain.patches.map_grid if self.terrain else None
        place_of = grid.places if grid and grid.crs else None
        return PolicyHead("pass", (1, 1), 0, self.choices.tiles_per_cell, self.choices.model_id, place_of)

    @cached_property
    def _left_by_logs(self) -> tuple[Layer, Floats]:
        patches = self.terrain.patches if self.terrain else None
        of_targets = self.logged.left_of_targets(self.targets, self.choices.cell_km)
        return self.logged.left_of_patches(patches), of_targets

    def patch_worth_by(self, need: Layer | None = None) -> Layer:
        """Return what each patch is still worth, by this pooled need or by the map's."""
        if not self.terrain:
            return np.zeros(1, np.float32)
        return (self.terrain.worth if need is None else self.terrain.worth_by(need)) * self._left_by_logs[0]

    @cached_property
    def patch_worth(self) -> Layer:
        return self.patch_worth_by()

    @cached_property
    def target_worth(self) -> Floats:
        return np.array([target.worth for target in self.targets], float) * self._left_by_logs[1]

    @cached_property
    def highest_worth(self) -> float:
        """Of any one capture."""
        on_map = self.terrain.highest_worth if self.terrain else 0
        return max([on_map, *(each.worth or 0 for each in self.targets)]) or 1.0

    @property
    def targets_imaged(self) -> NDArray[np.bool_]:
        """Those that a log shows clear."""
        return self._left_by_logs[1] < CLEAR_BELOW

    @cached_property
    def target_priority(self) -> Floats:
        """What planning takes each target to be worth."""
        required = np.array([target.required for target in self.targets], bool)
        return self.target_worth + required * REQUIRED_FACTOR * self.highest_worth * self._left_by_logs[1]

    @cached_property
    def sky_grid(self) -> Grid:
        map_grid = self.terrain.patches.map_grid if self.terrain else None
        if map_grid and not self.on_orbit:
            return map_grid
        assert self.choices.cell_km
        return sky_grid(map_grid, self.targets, self.choices.cell_km)

    @property
    def sky_cell_km(self) -> float | None:
        """None takes a step of the weather for a cell."""
        if self.choices.pixel_a_cell:
            return None
        return self.sky_grid.cell_size_m()[0] / 1000 if self.on_orbit else self.choices.cell_km

    @cached_property
    def _first_day(self) -> int:
        """Counted from the window's start: below 0 where kept passes have yet to fly."""
        return min((self.to_fly[0].start_unix_ms - self.window_unix_ms[0]) // DAY_MS, 0) if self.to_fly else 0

    def day_of(self, layout: Pass) -> int:
        return max((layout.start_unix_ms - self.window_unix_ms[0]) // DAY_MS - self._first_day, 0)

    def daily_sky(self, sky: Sky) -> DailySky:
        grid, forecasts = self.sky_grid, self.forecasts
        places = grid.all_places()
        layers = {
            day - self._first_day: values_at(layer, forecasts.grid, *places)
            if self.on_orbit and places
            else layer.astype(float)
            for day, layer in enumerate(forecasts.days if forecasts else ())
            if forecasts and not np.isnan(layer).all()
        }
        return DailySky(sky, grid, places, layers)

    @cached_property
    def expected_sky(self) -> DailySky | None:
        return (
            self.daily_sky(GeneratedSky(self.weather.for_cells(self.sky_cell_km))) if self.weather else None
        )

    def overflight(self, layout: Pass) -> Overflight:
        if not (laid := self._overflights.get(layout)):
            if isinstance(layout, MapPass):
                cells = np.arange(layout.shape[0] * layout.shape[1], dtype=np.int32)
                laid = Overflight(layout, 0, cells[:, None].copy(), cells)
            else:
                laid = self._laid(layout)
            if (len(self._overflights) + 1) * (laid.patches.nbytes + laid.sky_cells.nbytes) < KEPT_BYTES:
                self._overflights[layout] = laid
        return laid

    def _laid(self, layout: OrbitPass) -> Overflight:
        rows, cols = layout.shape
        patches = np.full((rows * cols, 1), len(self.patch_worth) - 1, np.int32)
        if not (self.weather or self.terrain):
            return Overflight(
                layout, self.day_of(layout), patches, np.zeros(rows * cols + len(layout.visits), np.int32)
            )
        latitude, longitude, heading = layout.centres()
        if self.terrain and layout.mapped.any():
            patches = self.terrain.patches.under(
                latitude.ravel(), longitude.ravel(), heading.reshape(-1, 2), layout.footprint_km
            )
            patches.reshape(rows, -1)[~layout.mapped] = self.terrain.patches.count
        named = places_of(layout.visits["point"])
        located = self.sky_grid.locate(np.append(latitude, named[0]), np.append(longitude, named[1]))
        # Cells off the sky's grid take the clouds of its edge; they are worth nothing anyway.
        row, col = (
            np.clip(index, 0, size - 1).astype(np.int32)
            for index, size in zip(located, self.sky_grid.shape, strict=True)
        )
        return Overflight(layout, self.day_of(layout), patches, row * self.sky_grid.cols + col)
