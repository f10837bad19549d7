"""One satellite over the span of a plan: its contacts, and what its battery and its storage can give."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from foodsat_ground.data.grid import Floats
from foodsat_ground.orbits.ephemeris import Ephemeris
from foodsat_ground.orbits.events import contacts, eclipses
from foodsat_ground.passes.reservoir import LevelNeeded, Reservoir, lasts_unused, unlimited
from foodsat_ground.passes.slew import Agility, agility_of
from foodsat_ground.passes.spacecraft import Spacecraft
from foodsat_shared import FoodsatError

# Each eclipse and each contact is taken to begin and end this much to our disadvantage.
ECLIPSE_MARGIN_MS, CONTACT_MARGIN_MS = 5000, 1000
HOUR_MS = 3_600_000
ENDLESS_MB = 1e9


@dataclass(frozen=True, eq=False)
class Satellite:
    """Times are Unix milliseconds.

    Its span runs from the plan's start until every picture is due on the ground.
    """

    name: str
    spacecraft: Spacecraft
    span: tuple[float, float]
    eclipses: Floats  # [eclipse, start | end]
    contacts: Floats  # [contact, start | end | station], in order of time
    initial_wh: float
    used_mb: float

    @cached_property
    def agility(self) -> Agility:
        return agility_of(self.spacecraft)

    def _integral(self, *terms: tuple[Floats, Floats | float], base: float = 0.0) -> tuple[Floats, Floats]:
        """Return times, and up to each the integral over hours of `base` and of the terms.

        A term is spans of time and their rates. Where its spans overlap, the largest rate counts.
        """
        times = np.unique(
            np.concatenate([self.span, *(spans.ravel() for spans, _ in terms)]).clip(*self.span)
        )
        total = np.full(len(times) - 1, base)
        for spans, rates in terms:
            under_way = np.zeros(len(total))
            for (first, end), rate in zip(
                np.searchsorted(times, spans), np.broadcast_to(rates, len(spans)), strict=True
            ):
                under_way[first:end] = np.where(
                    abs(under_way[first:end]) > abs(rate), under_way[first:end], rate
                )
            total += under_way
        return times, np.append(0, np.cumsum(total * np.diff(times) / HOUR_MS))

    def battery_with(self, caution: float) -> Reservoir:
        """In Wh above the reserve. `caution` is 1 for the margins, and -1 for their opposite."""
        if not (power := self.spacecraft.power):
            return unlimited()
        dark = self.eclipses + caution * ECLIPSE_MARGIN_MS * np.array([-1, 1])
        sending = self.contacts[:, :2] + caution * CONTACT_MARGIN_MS * np.array([-1, 1])
        supply = self._integral(
            (dark, -power.solar_w), (sending, -power.downlink_w), base=power.solar_w - power.idle_w
        )
        return Reservoir(*supply, self.initial_wh - power.reserve_wh, power.battery_wh - power.reserve_wh)

    def sendable_mb(self, caution: float) -> tuple[Floats, Floats]:
        """Return times, and what the contacts can carry up to each."""
        rates_mb_h = np.array([station.downlink_mbit_s / 8 * 3600 for station in self.spacecraft.station])
        sending = self.contacts[:, :2] - caution * CONTACT_MARGIN_MS * np.array([-1, 1])
        return self._integral((sending, rates_mb_h[self.contacts[:, 2].astype(int)]))

    def storage_with(self, caution: float) -> Reservoir:
        """In pictures of free room. With stations it must end empty, since every picture is then due.

        An overbooked downlink is planned as if it were that much faster.
        """
        storage, stations = self.spacecraft.storage, self.spacecraft.station
        if not ((picture_mb := self.spacecraft.imager.capture_mb) and (storage or stations)):
            return unlimited()
        times, sent_mb = self.sendable_mb(caution)
        sent_mb *= self.spacecraft.downlink.overbook
        capacity_mb = storage.capacity_mb if storage else min(sent_mb[-1], ENDLESS_MB) + self.used_mb
        room, capacity = (capacity_mb - self.used_mb) / picture_mb, capacity_mb / picture_mb
        return Reservoir(times, sent_mb / picture_mb, room, capacity, capacity if stations else 0.0)

    @cached_property
    def battery(self) -> Reservoir:
        return self.battery_with(1)

    @cached_property
    def storage(self) -> Reservoir:
        return self.storage_with(1)

    @cached_property
    def _battery_needed(self) -> LevelNeeded:
        return LevelNeeded(self.battery)

    def least_charge_wh(self, unix_ms: float) -> float:
        """Return the charge that keeps the battery above its reserve from then on, with no more captures."""
        power = self.spacecraft.power
        return power.reserve_wh + self._battery_needed(unix_ms) if power else 0.0

    def next_contact(self, unix_ms: float) -> float:
        """Return the first moment from then on at which logs can come down and policies go up."""
        if not self.spacecraft.station:
            return unix_ms
        later = self.contacts[self.contacts[:, 1] > unix_ms]
        return max(float(later[0, 0]), unix_ms) if len(later) else np.inf

    def last_contact(self, unix_ms: float) -> float:
        """Return the last such moment up to then."""
        if not self.spacecraft.station:
            return unix_ms
        return min(float(self.contacts[self.contacts[:, 0] < unix_ms, 1].max(initial=-np.inf)), unix_ms)

    def check_usable(self) -> None:
        if not lasts_unused(self.battery):
            raise FoodsatError(
                "its battery falls below the reserve even with no captures. Check [power] in its spacecraft "
                "file."
            )
        storage = self.storage
        if storage.initial + storage.supplied[-1] - storage.final < 1 or storage.capacity < 1:
            raise FoodsatError(
                "it cannot store and deliver even one picture in time. Check its storage and stations, or "
                "raise --deliver-within-h."
            )


def satellite_of(
    name: str, spacecraft: Spacecraft, ephemeris: Ephemeris, span: tuple[float, float]
) -> Satellite:
    origin, power, storage = ephemeris.start_unix_ms, spacecraft.power, spacecraft.storage
    within = span[0] - origin, span[1] - origin
    found = [np.zeros((0, 3))]
    for number, station in enumerate(spacecraft.station):
        spans = contacts(ephemeris, station.lat, station.lon, station.min_elevation_deg, *within) + origin
        found.append(np.column_stack([spans, np.full(len(spans), number)]))
    every = np.concatenate(found)
    return Satellite(
        name,
        spacecraft,
        span,
        eclipses(ephemeris, *within) + origin if power else np.zeros((0, 2)),
        every[np.argsort(every[:, 0], kind="stable")],
        (power.battery_wh if power.initial_wh is None else power.initial_wh) if power else 0.0,
        (storage.used_mb or 0.0) if storage else 0.0,
    )
