"""Who flies: each satellite with its spacecraft and its passes, and by name those that cannot be used."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from foodsat_ground.orbits.elements import ElementSet, matching
from foodsat_ground.orbits.ephemeris import check_near_epoch, propagate
from foodsat_ground.passes.fleet.bidders import Reach
from foodsat_ground.passes.opportunities.access import Places, accesses_of, places_for
from foodsat_ground.passes.opportunities.finding import LONGEST_MS, Anchors, PassFinder, anchors_of
from foodsat_ground.passes.satellite import Satellite, satellite_of
from foodsat_ground.passes.spacecraft import Spacecraft
from foodsat_ground.passes.targets import Target
from foodsat_ground.passes.terrain import Terrain
from foodsat_shared import FoodsatError

# A pass that starts within the plan may end this long after it.
OVERRUN_MS = 4 * LONGEST_MS


class Carried(NamedTuple):
    """What an earlier plan's passes may have left a satellite with."""

    free_from_unix_ms: int
    charge_wh: float
    used_mb: float


class Member(NamedTuple):
    satellite: Satellite
    reach: Reach
    obstacles: NDArray[np.int64]  # to each target


def spacecraft_for(
    satellites: Sequence[ElementSet], files: Mapping[str, Spacecraft]
) -> dict[str, Spacecraft]:
    """Give each satellite the file whose `satellites` names it, or else the one that names none."""
    general = [source for source, spacecraft in files.items() if not spacecraft.satellites]
    if len(general) > 1:
        raise FoodsatError(
            f"{' and '.join(general)}: each is for all satellites. Say whose it is with a line such as "
            '`satellites = "SKYSAT*"`.'
        )
    owners: dict[str, str] = {}
    for source, spacecraft in files.items():
        named = [each for pattern in spacecraft.satellites for each in matching(satellites, pattern)]
        for satellite in named:
            if owners.setdefault(satellite.name, source) != source:
                raise FoodsatError(
                    f"{owners[satellite.name]} and {source}: both are for {satellite.name}. Narrow "
                    "`satellites` in one."
                )
    sources = {each.name: owners.get(each.name, general[0] if general else "") for each in satellites}
    return {name: files[source] for name, source in sources.items() if source}


@dataclass(frozen=True)
class FleetBrief:
    """What all satellites of a plan are asked."""

    plan_name: str
    satellites: Sequence[ElementSet]
    terrain: Terrain | None
    targets: Sequence[Target]
    window_unix_ms: tuple[int, int]
    deliver_within_ms: float
    time_step_ms: int
    budget: int
    look_ahead: int | None
    min_sun_deg: float | None

    @cached_property
    def _anchors(self) -> Anchors | None:
        return anchors_of(self.terrain) if self.terrain else None

    @cached_property
    def _places(self) -> Places:
        return places_for(self.targets, self.window_unix_ms)

    @cached_property
    def _demands(self) -> tuple[list[tuple[str, set[str] | None]], list[int]]:
        """Each distinct demand for a sensor and for satellites, and which of them each target makes."""
        numbers: dict[tuple[str, tuple[str, ...]], int] = {}
        which = [
            numbers.setdefault((each.sensor.casefold(), each.satellites), len(numbers))
            for each in self.targets
        ]
        named = [
            (
                sensor,
                {each.name for pattern in patterns for each in matching(self.satellites, pattern)}
                if patterns
                else None,
            )
            for sensor, patterns in numbers
        ]
        return named, which

    def member(self, elements: ElementSet, spacecraft: Spacecraft, carried: Carried | None) -> Member:
        """Raise, with the reason, if this satellite cannot be used."""
        first_ms, last_ms = self.window_unix_ms
        check_near_epoch(elements, first_ms / 1e3, last_ms / 1e3)
        due_ms = last_ms + self.deliver_within_ms
        after_ms = max(
            due_ms if spacecraft.station or spacecraft.power else 0,
            last_ms + (OVERRUN_MS if self.terrain else LONGEST_MS),
        )
        ephemeris = propagate(elements, first_ms - 2 * LONGEST_MS, int(after_ms))
        begin_ms = max(first_ms, carried.free_from_unix_ms if carried else 0)
        satellite = satellite_of(elements.name, spacecraft, ephemeris, (begin_ms, max(due_ms, begin_ms + 1)))
        satellite = _carrying(satellite, carried) if carried else satellite
        satellite.check_usable()

        window_ms = begin_ms - ephemeris.start_unix_ms, last_ms - ephemeris.start_unix_ms
        finder = PassFinder(
            self.plan_name, satellite, ephemeris, window_ms, self.budget, self.look_ahead, self.min_sun_deg
        )
        demands, which = self._demands
        sensor = spacecraft.imager.sensor.casefold()
        suits = [
            wanted in ("", sensor) and (names is None or elements.name in names) for wanted, names in demands
        ]
        places = self._places._replace(windows_ms=self._places.windows_ms.clip(begin_ms))
        start_grid = first_ms, self.time_step_ms
        allowed = np.array(suits, bool)[which]
        accesses = accesses_of(
            ephemeris, spacecraft, finder.step_ms, places, allowed, start_grid, self.min_sun_deg
        )
        spans = (
            finder.map_spans(self.terrain, self._anchors)
            if self.terrain and self._anchors
            else np.zeros((0, 2))
        )
        layouts = list(finder.passes(self.terrain, spans, accesses.safe))
        return Member(satellite, Reach(ephemeris, layouts, accesses.loose), accesses.obstacles)


def _carrying(satellite: Satellite, carried: Carried) -> Satellite:
    """What the spacecraft's file states wins over what is carried."""
    power, storage = satellite.spacecraft.power, satellite.spacecraft.storage
    if power and power.initial_wh is None and carried.charge_wh:
        # The earlier plan was safe, so the charge is at least this, whatever the worst case says.
        least_wh = satellite.least_charge_wh(satellite.span[0])
        satellite = replace(satellite, initial_wh=min(max(carried.charge_wh, least_wh), power.battery_wh))
    if not storage or storage.used_mb is None:
        satellite = replace(
            satellite, used_mb=min(carried.used_mb, storage.capacity_mb if storage else np.inf)
        )
    return satellite
