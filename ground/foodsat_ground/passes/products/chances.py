"""Each target's chance of a clear picture by each day, from flights of the uploaded bytes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from foodsat_ground.data.grid import Floats
from foodsat_ground.passes.campaign.campaign import RunSky
from foodsat_ground.passes.campaign.downlink import DELIVERED, Downlinks
from foodsat_ground.passes.campaign.eyes import watch_for
from foodsat_ground.passes.campaign.spots import PlacesHeld
from foodsat_ground.passes.fleet.outlook import FIELDS_FOR_ONE_PASS, PLANNING_RUN
from foodsat_ground.passes.fleet.pilots import Flags, PassFlown, Rests
from foodsat_ground.passes.fleet.planner import by_satellite
from foodsat_ground.passes.fleet.upload import Uploaded
from foodsat_ground.passes.opportunities.layout import OrbitPass
from foodsat_ground.passes.phases import phase
from foodsat_ground.passes.problem import Problem
from foodsat_ground.passes.settings import DAY_MS, CampaignOptions
from foodsat_ground.weather.opacity import cloud_levels, is_cloudy
from foodsat_shared.times import utc_text

# Neither the planner nor `simulate` has flown under the skies of these runs.
FIRST_RUN = PLANNING_RUN + FIELDS_FOR_ONE_PASS
# A count of work, and not a time, so that the same inputs give the same bytes.
USUAL_FLIGHTS, USUAL_SKY_CELLS, USUAL_RUNS = 600, 20_000_000, (20, 200)
NORMAL_QUANTILE = 1.959964
MOST_ROWS = 200_000


@dataclass(frozen=True)
class Chances:
    days: list[str]  # in UTC
    runs: int
    chance: Floats  # [target, day]: by the end of that day
    low: Floats
    high: Floats

    def rows(self, names: Sequence[str]) -> Iterator[dict[str, Any]]:
        """A long table leaves out the days on which nothing changes, but for the last."""
        shown = (np.diff(self.chance, prepend=0) > 0) | (self.chance.size <= MOST_ROWS)
        shown[:, -1] = True
        figures = np.stack([self.chance, self.low, self.high], axis=-1)[shown].round(4).tolist()
        for (target, day), (chance, low, high) in zip(np.argwhere(shown).tolist(), figures, strict=True):
            yield {"target": names[target], "day": self.days[day], "chance": chance, "low": low, "high": high}


def wilson_interval(share: Floats, runs: int) -> tuple[Floats, Floats]:
    spread = NORMAL_QUANTILE**2 / runs
    middle, margin = share + spread / 2, np.sqrt(spread * share * (1 - share) + spread**2 / 4)
    return (middle - margin).clip(0) / (1 + spread), ((middle + margin) / (1 + spread)).clip(None, 1)


class _Pass(NamedTuple):
    layout: OrbitPass
    spots: NDArray[np.intp]  # each holds the entry of `targets` at the same index
    targets: NDArray[np.intp]
    led_to: NDArray[np.intp]  # the targets of the passes that follow on, which start as this one ends


def _passes(problem: Problem, orders: Uploaded) -> list[_Pass]:
    places, passes, none = PlacesHeld(problem), [], np.zeros(0, np.intp)
    for layouts in by_satellite(orders).values():
        led_to = none
        for layout in reversed(layouts):
            cells = np.flatnonzero(np.repeat(layout.mapped, layout.shape[1]))
            spots = np.append(cells, orders[layout].listed_spots())
            index, targets = places.pairs(layout, spots)
            passes.append(_Pass(layout, spots[index], targets, led_to))
            led_to = np.union1d(led_to, targets) if layout.follows_on else none
    return sorted(passes, key=lambda each: each.layout.start_unix_ms)


def _enter(first_days: Floats, one: _Pass, flown: PassFlown, counts: Flags) -> None:
    """Enter a flight in `first_days`. `counts` tells which captures are clear and reach the ground."""
    assert flown.steps is not None
    days = flown.steps["start_unix_ms"][flown.steps["capture"]][counts] // DAY_MS
    capture, pair = np.nonzero(flown.spots[counts, None] == one.spots)
    np.minimum.at(first_days, one.targets[pair], days[capture])


class _Flights:
    """Flies runs as `simulate` does, but only the passes that could give a target its first clear picture."""

    def __init__(self, problem: Problem, orders: Uploaded, imaged: Flags) -> None:
        self.problem, self.orders, self.imaged = problem, orders, imaged
        self.passes = _passes(problem, orders)
        self.flights = self.sky_cells = 0
        self._options = CampaignOptions.model_validate({})

    @property
    def has_worked_enough(self) -> bool:
        return self.flights > USUAL_FLIGHTS or self.sky_cells > USUAL_SKY_CELLS

    def first_clear_days(self, number: int) -> Floats:
        """Return the Unix day of each target's first clear picture; infinity for none."""
        problem, first_days = self.problem, np.where(self.imaged, -np.inf, np.inf)
        sky = RunSky(problem.expected_sky, problem.choices.seed, number)
        rests, downlinks = Rests(), Downlinks(self.orders)
        queued = []
        for index, one in enumerate(self.passes):
            layout, rest = one.layout, rests.before(one.layout)
            today = layout.start_unix_ms // DAY_MS
            wanting = first_days[one.targets] > today
            # On an overbooked downlink, any picture may take the place of a target's.
            overbooked = layout.satellite.spacecraft.downlink.overbook > 1
            needed = overbooked or (first_days[one.led_to] > today).any()
            if not (needed or wanting.any()):
                continue
            before, opacity = sky.today, sky.over(problem.overflight(layout))
            clear = ~is_cloudy(opacity)
            self.sky_cells += sky.today.size * (sky.today is not before)
            if not (needed or clear[one.spots[wanting]].any()):
                continue
            watch = watch_for(layout, opacity, None, self._options, (*sky.seed, index), sky.around)
            rests.after(layout, flown := self.orders[layout].fly(clear, rest, watch))
            self.flights += 1
            if not overbooked:
                _enter(first_days, one, flown, clear[flown.spots])
            elif len(flown.spots):
                downlinks.store(layout, flown, cloud_levels(opacity[flown.spots]), clear[flown.spots])
                queued.append((one, flown, clear[flown.spots]))
        downlinks.send()
        for one, flown, clear in queued:
            _enter(first_days, one, flown, clear & (downlinks.deliveries[one.layout].fates == DELIVERED))
        return first_days


def chances_of(problem: Problem, orders: Uploaded, runs: int | None) -> Chances:
    """`orders` are those still to fly. With no number of `runs`, it takes as many as keep planning quick."""
    imaged = problem.targets_imaged
    flights, possible = _Flights(problem, orders, imaged), np.full(len(imaged), np.inf)
    first_ms, last_ms = problem.window_unix_ms[0], problem.window_unix_ms[1] - 1
    for layout, _, targets, _ in flights.passes:
        np.minimum.at(possible, targets, layout.start_unix_ms // DAY_MS)
        last_ms = max(last_ms, layout.end_unix_ms)
    days = np.arange(first_ms // DAY_MS, last_ms // DAY_MS + 1)
    hits, done, (fewest, most) = np.zeros((len(imaged), len(days))), 0, USUAL_RUNS
    planned = (runs or most) if problem.weather and flights.passes else 1
    for _ in phase(range(planned), "Estimating chances", may_end_early=True):
        hits += flights.first_clear_days(FIRST_RUN + done)[:, None] <= days
        done += 1
        if not runs and done >= fewest and flights.has_worked_enough:
            break
    certain = imaged[:, None] | (days < possible[:, None]) | (not problem.weather)
    low, high = (np.where(certain, hits / done, edge) for edge in wilson_interval(hits / done, done))
    return Chances([utc_text(int(day) * DAY_MS)[:10] for day in days], done, hits / done, low, high)
