"""Whether generated clouds look like the history, in cover and in the lengths of runs."""

import numpy as np

from foodsat_ground.weather.fields import GeneratedSky
from foodsat_ground.weather.model import Weather
from foodsat_ground.weather.opacity import is_cloudy
from foodsat_ground.weather.tally import LONGEST_RUN_PX, Tally

RUN_LENGTHS_PX = (4, 16, LONGEST_RUN_PX)
FIELD_SIDE_PX = 96
FIELDS = 1000


def cloud_statistics(tally: Tally) -> dict[str, float]:
    """Return the cover, the mean lengths of runs, and the shares of runs that reach some lengths."""
    neighbours = tally.along_rows + tally.along_columns
    edges = neighbours[0, 1] + neighbours[1, 0]
    figures = {"cover": tally.cover}
    for name, cloudy in ("cloud", True), ("clear", False):
        within = 2 * neighbours[int(cloudy), int(cloudy)]
        figures[f"{name}_run_px"] = 1 + within / edges if edges else np.nan
        for length in RUN_LENGTHS_PX:
            figures[f"{name}_runs_reaching_{length}_px"] = tally.runs.share_reaching(cloudy, length)
    return figures


def generated_statistics(weather: Weather, seed: int) -> dict[str, float]:
    """Return `cloud_statistics` of many small fields, since one large field's cover is mostly chance."""
    sky, tally = GeneratedSky(weather), Tally()
    valid = np.ones((FIELD_SIDE_PX,) * 2, bool)
    for index in range(FIELDS):
        tally.add(is_cloudy(sky.draw(valid.shape, (seed, index))), valid, distances=False)
    return cloud_statistics(tally)


def chain_statistics(weather: Weather) -> dict[str, float]:
    """Return what `cloud_statistics` would be under the chain alone, whose runs are geometric."""
    figures = {"cover": weather.cover}
    for name, stays in ("cloud", weather.cloud_after_cloud), ("clear", 1 - weather.cloud_after_clear):
        figures[f"{name}_run_px"] = 1 / (1 - stays) if stays < 1 else np.nan
        figures |= {f"{name}_runs_reaching_{length}_px": stays ** (length - 1) for length in RUN_LENGTHS_PX}
    return figures
