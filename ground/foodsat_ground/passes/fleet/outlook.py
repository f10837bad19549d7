"""The clouds that a plan is made on: a few skies drawn from the weather, which no simulation flies under."""

from functools import cached_property
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from foodsat_ground.data.grid import Floats
from foodsat_ground.passes.fleet.ledger import EVERY_WORLD, WORLDS, Bits
from foodsat_ground.passes.phases import phase
from foodsat_ground.passes.problem import Overflight, Problem
from foodsat_ground.passes.sky import DailySky
from foodsat_ground.passes.solver.table import TREND_ROWS, Outlook
from foodsat_ground.weather.opacity import is_cloudy

PLANNING_RUN = 2**31  # no simulated run has this number
FIELDS_FOR_ONE_PASS = 32


class Forecaster:
    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self._sky = sky = problem.expected_sky
        # One pass shares nothing, and can afford more fields than there are worlds.
        self.fields = 1 if sky is None else FIELDS_FOR_ONE_PASS if len(problem.to_fly) == 1 else WORLDS
        self._clear = self._draw_clear(sky) if sky else {}

    def _draw_clear(self, sky: DailySky) -> dict[int, NDArray[np.uint32]]:
        """Return each day's cells of the sky, with a bit set for each field in which the cell is clear."""
        days_flown = set(map(self.problem.day_of, self.problem.to_fly))
        clear = {day: np.zeros(sky.grid.shape, np.uint32).ravel() for day in days_flown}
        for field in phase(range(self.fields), "Drawing clouds"):
            days = sky.days((self.problem.choices.seed, PLANNING_RUN + field))
            for day, opacity in enumerate(islice(days, max(clear, default=-1) + 1)):
                if day in clear:
                    clear[day] |= ~is_cloudy(opacity).ravel() * np.uint32(1 << field)
        return clear

    @cached_property
    def _usual_cover(self) -> Floats:
        sky, weather = self._sky, self.problem.weather
        assert sky and weather
        return (
            weather.cover_at(*sky.places) if sky.places else np.full(sky.grid.shape, weather.cover)
        ).ravel()

    @cached_property
    def _persistence(self) -> Floats:
        weather, choices = self.problem.weather, self.problem.choices
        if not weather:
            return np.zeros(TREND_ROWS)
        return weather.for_cells(None if choices.pixel_a_cell else choices.cell_km).correlation(
            np.arange(TREND_ROWS) + 1
        )

    def forecast(self, overflight: Overflight) -> Floats:
        """Return each spot's forecast chance of cloud; NaN where there is none."""
        layer = self._sky.forecasts.get(overflight.day) if self._sky else None
        return (
            np.full(len(overflight.sky_cells), np.nan)
            if layer is None
            else layer.ravel()[overflight.sky_cells]
        )

    def cover(self, overflight: Overflight) -> Floats:
        """Return each spot's chance of cloud: the forecast's, or else the weather's."""
        forecast = self.forecast(overflight)
        return np.where(np.isnan(forecast), self._usual_cover[overflight.sky_cells], forecast)

    def clear_worlds(self, overflight: Overflight) -> Bits:
        if not self._sky:
            return np.full(len(overflight.sky_cells), EVERY_WORLD, np.uint16)
        return self._clear[overflight.day][overflight.sky_cells].astype(np.uint16)

    def outlook(self, overflight: Overflight) -> Outlook:
        spots = len(overflight.sky_cells)
        if not self._sky:
            return Outlook(np.zeros(spots), np.ones((1, spots), bool), self._persistence)
        bits = 1 << np.arange(self.fields, dtype=np.uint32)[:, None]
        clear, choices = self._clear[overflight.day][overflight.sky_cells] & bits > 0, self.problem.choices
        return Outlook(self.cover(overflight), clear, self._persistence, choices.miss, choices.false_alarm)
