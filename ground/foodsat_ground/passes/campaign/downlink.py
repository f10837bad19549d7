"""What reaches the ground, and when. libfoodsat's queue decides, for our policy and the baselines alike."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from foodsat_ground.data.grid import Floats
from foodsat_ground.passes.fleet.pilots import Flags, PassFlown
from foodsat_ground.passes.fleet.planner import by_satellite
from foodsat_ground.passes.opportunities.layout import OrbitPass, Pass
from foodsat_ground.passes.satellite import HOUR_MS, Satellite
from foodsat_ground.report.intervals import Interval, mean_interval, ratio_interval
from foodsat_onboard.downlink import DownlinkQueue, step_worth
from foodsat_shared.grid import UNKNOWN
from foodsat_shared.times import utc_text

FATES = ("delivered", "waiting", "overwritten", "no room")
# A tally has a count for each fate, and then these of the clear pictures that were delivered.
DELIVERED, WAITING, OVERWRITTEN, NO_ROOM, CLEAR, SUMMED_DELAY_H, LONGEST_DELAY_H = range(7)
ENDLESS_BYTES = 2**62
EARLIER_DATA = 0  # the id of what was on board before the plan

Levels = NDArray[np.uint8]


class Deliveries(NamedTuple):
    fates: NDArray[np.intp]
    down_unix_ms: Floats  # NaN for a picture that is not down in time


class Pictures(NamedTuple):
    """Those of one pass."""

    ids: slice  # in their satellite's queue
    taken_unix_ms: Floats
    clear: Flags  # in truth


@lru_cache(maxsize=1024)
def _link_clock(satellite: Satellite) -> tuple[Floats, Floats]:
    """Return times, and the number of bytes that the satellite's contacts can carry up to each."""
    unix_ms, sendable_mb = satellite.sendable_mb(0)
    return unix_ms, sendable_mb * 1e6


class _Storage:
    """One satellite's queue. Its clock is the number of bytes that the link could have carried so far."""

    def __init__(self, satellite: Satellite, most_pictures: int) -> None:
        craft = satellite.spacecraft
        self._picture_bytes = int((craft.imager.capture_mb or 0) * 1e6)
        capacity = math.ceil(craft.storage.capacity_mb * 1e6) if craft.storage else ENDLESS_BYTES
        self._queue = DownlinkQueue(capacity, most_pictures + 1, craft.downlink.overwrite_cloudy)
        if earlier := int(satellite.used_mb * 1e6):
            self._queue.add(EARLIER_DATA, earlier, math.inf)
        self._unix_ms, self._carried = _link_clock(satellite)
        self._now, self._next_id = 0, EARLIER_DATA + 1
        self.fates = np.full(most_pictures + 1, WAITING)  # by id
        self._done_at = np.full(most_pictures + 1, np.nan)

    def add(self, taken_unix_ms: Floats, worth: Floats, cloud: Levels) -> slice:
        """Queue pictures in order of time, and send in the contacts before each. Return their ids."""
        first, moments = self._next_id, np.interp(taken_unix_ms, self._unix_ms, self._carried)
        for moment, own_worth, own_cloud in zip(moments.astype(np.int64).tolist(), worth, cloud, strict=True):
            self._send_until(moment)
            for given_up in self._queue.make_room(self._picture_bytes):
                self.fates[given_up] = OVERWRITTEN
            if not self._queue.add(self._next_id, self._picture_bytes, own_worth, own_cloud):
                self.fates[self._next_id] = NO_ROOM
            self._next_id += 1
        return slice(first, self._next_id)

    def _send_until(self, moment: int) -> None:
        for part in self._queue.send(moment - self._now) if moment > self._now else ():
            self._now += part.size_bytes
            if part.last:
                self.fates[part.id], self._done_at[part.id] = DELIVERED, self._now
        self._now = max(self._now, moment)

    def final_deliveries(self, ids: slice) -> Deliveries:
        """Use all the contacts that are left, and return what became of these pictures."""
        self._send_until(int(self._carried[-1]))
        return Deliveries(self.fates[ids], np.interp(self._done_at[ids] - 0.5, self._carried, self._unix_ms))


class Downlinks:
    """Those of all satellites, under one policy in one run of `layouts`."""

    def __init__(self, layouts: Iterable[Pass], by_worth: bool = True) -> None:
        """Unless they go `by_worth`, pictures are sent first in, first out."""
        self._passes, self._by_worth = by_satellite(layouts), by_worth
        self._storages: dict[Satellite, _Storage] = {}
        self._pictures: dict[OrbitPass, Pictures] = {}
        self.deliveries: dict[Pass, Deliveries] = {}
        self.tally = np.zeros(LONGEST_DELAY_H + 1)

    def store(self, layout: OrbitPass, flown: PassFlown, cloud: Levels, clear: Flags) -> None:
        """`cloud` is as the board scores each picture. Of its worth, the board knows only the plan's."""
        if flown.flight and flown.steps is not None:
            steps = flown.steps[flown.steps["capture"]]
            taken = steps["end_unix_ms"].astype(float)
            worth = np.array([step_worth(flown.flight.policy, step) for step in steps])
        else:
            assert flown.end_ms is not None and flown.worth is not None
            taken, worth = flown.end_ms + float(layout.start_unix_ms), flown.worth
        if not self._by_worth:
            worth, cloud = np.zeros_like(worth), np.full_like(cloud, UNKNOWN)
        if (satellite := layout.satellite) not in self._storages:
            most_pictures = sum(each.most_captures for each in self._passes[satellite])
            self._storages[satellite] = _Storage(satellite, most_pictures)
        self._pictures[layout] = Pictures(self._storages[satellite].add(taken, worth, cloud), taken, clear)

    def clear_ones_kept(self, layout: OrbitPass) -> Flags | slice:
        """Pick those of a pass's clear pictures that are down, or still on board."""
        if not (pictures := self._pictures.get(layout)):
            return slice(None)
        fates = self._storages[layout.satellite].fates[pictures.ids]
        return np.isin(fates[pictures.clear], (DELIVERED, WAITING))

    def send(self) -> None:
        """Fill `deliveries` and `tally`, once the run's last picture is stored."""
        for layout, (ids, taken_unix_ms, clear) in self._pictures.items():
            fates, down_unix_ms = self.deliveries[layout] = self._storages[layout.satellite].final_deliveries(
                ids
            )
            delays_h = (down_unix_ms - taken_unix_ms)[clear & (fates == DELIVERED)] / HOUR_MS
            self.tally[:CLEAR] += np.bincount(fates, minlength=len(FATES))
            self.tally[CLEAR:LONGEST_DELAY_H] += len(delays_h), delays_h.sum()
            self.tally[LONGEST_DELAY_H] = delays_h.max(initial=self.tally[LONGEST_DELAY_H])


def with_deliveries(rows: list[dict[str, Any]], deliveries: Deliveries | None) -> list[dict[str, Any]]:
    """Add each capture's fate. A log must not claim ground for a clear picture that never came down."""
    if not deliveries:
        return rows
    return [
        row
        | {"fate": FATES[fate]}
        | ({"down_utc": utc_text(round(down_ms))} if fate == DELIVERED else {"cloud": row["cloud"] or None})
        for row, fate, down_ms in zip(rows, *deliveries, strict=True)
    ]


@dataclass(frozen=True)
class DownlinkResult:
    """Numbers of pictures in one run, and how long the clear ones that were delivered took."""

    delivered: Interval
    delivered_clear: Interval
    waiting: Interval
    overwritten: Interval
    no_room: Interval
    mean_delay_h: Interval
    longest_delay_h: float  # in any run


def downlink_result(tallies: Floats) -> DownlinkResult:
    """`tallies` has one for each run."""
    counts = (mean_interval(tallies[:, each]) for each in (DELIVERED, CLEAR, WAITING, OVERWRITTEN, NO_ROOM))
    delivered, clear, waiting, overwritten, no_room = counts
    delay_h = ratio_interval(tallies[:, SUMMED_DELAY_H], tallies[:, CLEAR])
    longest_h = float(tallies[:, LONGEST_DELAY_H].max())
    return DownlinkResult(delivered, clear, waiting, overwritten, no_room, delay_h, longest_h)
