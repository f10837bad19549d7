"""When the camera's frames are exposed and when they arrive, and how the body was turned at the time."""

from bisect import bisect_right
from collections.abc import Iterator
from math import hypot
from typing import NamedTuple

import numpy as np

from foodsat_ground.orbits.events import sun_is_up
from foodsat_ground.passes.opportunities.layout import OrbitPass
from foodsat_ground.passes.slew import slew_s
from foodsat_ground.weather.fields import Seed
from foodsat_onboard import Flight, Pose

Attitude = tuple[float, float]  # roll and pitch, in degrees


class Exposure(NamedTuple):
    number: int
    pose: Pose  # as the attitude control reports it
    sunlit: bool


class _Turn(NamedTuple):
    start_unix_ms: int
    duration_ms: float
    first: Attitude
    last: Attitude
    from_rest: bool  # a slew, as against tracking


class Shutter:
    """The frames of one flight. It follows the flight's slews, to know the attitude at each exposure."""

    def __init__(self, layout: OrbitPass, seed: Seed, share_lost: float = 0.0) -> None:
        assert layout.camera
        self._agility, self._latency_ms = layout.satellite.agility, round(layout.camera.latency_s * 1e3)
        rng = np.random.default_rng((*np.atleast_1d(seed), *b"frames"))
        period_ms = layout.camera.period_s * 1e3
        at_ms = np.arange(-self._latency_ms - rng.random() * period_ms, layout.end_ms, period_ms).astype(int)
        unix_ms = layout.start_unix_ms + at_ms
        self.count = len(at_ms)
        self._unix_ms: list[int] = unix_ms.tolist()
        self._arrives: list[bool] = (rng.random(self.count) >= share_lost).tolist()
        self._sunlit: list[bool] = sun_is_up(-layout.ephemeris.frames(at_ms)[:, 3], unix_ms / 1e3, 0).tolist()
        self._turns: list[_Turn] = []
        self._next = self._before = 0

    def arrived(self, flight: Flight) -> Iterator[Exposure]:
        """Yield the frames that are ready before the flight's next step. Call it once after every step."""
        now = flight.unix_ms
        assert now is not None
        ready = bisect_right(self._unix_ms, now - self._latency_ms)
        if not self._turns:
            self._turns.append(_Turn(0, 1, flight.attitude_deg, flight.attitude_deg, False))
            self._next = max(ready - 1, 0)
        elif flight.attitude_deg != self._turns[-1].last:
            self._follow(flight, now)
        numbers, self._next, self._before = range(self._next, ready), ready, now
        for number in numbers:
            if self._arrives[number]:
                yield Exposure(number, self._pose_at(self._unix_ms[number]), self._sunlit[number])

    def _follow(self, flight: Flight, now: int) -> None:
        """Add the turns since the last call: a slew and, where a target was tracked, that tracking.

        A flight that was synchronised or resumed has no step to tell how it came to its attitude.
        """
        held, wanted, start, step = self._turns[-1].last, flight.attitude_deg, now, flight.last_step
        if step["capture"] and step["end_unix_ms"] == now:
            wanted, start = (step["roll_microdeg"] / 1e6, step["pitch_microdeg"] / 1e6), step["start_unix_ms"]
        turn_ms = 1e3 * slew_s(self._agility, hypot(wanted[0] - held[0], wanted[1] - held[1]))
        turn_ms = min(turn_ms, start - self._before) - 1e3 * self._agility.settle_s
        self._turns.append(_Turn(self._before, max(turn_ms, 1), held, wanted, True))
        if flight.attitude_deg != wanted:
            self._turns.append(_Turn(start, now - start, wanted, flight.attitude_deg, False))

    def _pose_at(self, unix_ms: int) -> Pose:
        latest = self._turns[-1]
        if unix_ms >= latest.start_unix_ms + latest.duration_ms:
            return Pose(unix_ms, *latest.last)
        start, duration_ms, first, last, from_rest = next(
            turn for turn in reversed(self._turns) if turn.start_unix_ms <= unix_ms
        )
        share = min((unix_ms - start) / duration_ms, 1)
        if from_rest:
            share *= share * (3 - 2 * share)  # it speeds up, and slows down again
        return Pose(unix_ms, first[0] + share * (last[0] - first[0]), first[1] + share * (last[1] - first[1]))
