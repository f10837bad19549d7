"""Choosing the reader for a survey file."""

from pathlib import Path

from foodsat_ground.data.survey.checking import sites_from
from foodsat_ground.data.survey.npy import read_arrays, with_squares
from foodsat_ground.data.survey.sites import Sites
from foodsat_ground.data.tables.columns import NAMES, target_names
from foodsat_ground.data.tables.numbers import Unit
from foodsat_ground.data.tables.reading import read_table


def read_survey(path: Path, target: str = "stunting", unit: Unit | None = None) -> Sites:
    """Read a table, a file of points or areas, or .npy arrays. `target` names the column of values."""
    if path.suffix.lower() == ".npy" or path.is_dir():
        return with_squares(sites_from(read_arrays(path, target), target, unit))
    wanted = target_names(target), NAMES["latitude"], NAMES["longitude"]
    return sites_from(read_table(path, wanted), target, unit)
