"""Choosing the reader for a survey file."""

from pathlib import Path

from foodsat_ground.data.features import FEATURE_SUFFIXES, read_features
from foodsat_ground.data.survey.checking import sites_from
from foodsat_ground.data.survey.columns import NAMES, target_names
from foodsat_ground.data.survey.npy import read_arrays, with_squares
from foodsat_ground.data.survey.numbers import Unit
from foodsat_ground.data.survey.sheets import Wanted, read_text_table, read_workbook
from foodsat_ground.data.survey.sites import Sites
from foodsat_ground.data.survey.table import Table
from foodsat_shared import FoodsatError


def read_table(path: Path, wanted: Wanted) -> Table:
    """Read delimited text, a workbook or a file of features. `wanted` finds the header."""
    suffix = path.suffix.lower()
    if suffix in (".dta", ".sav"):
        raise FoodsatError(
            f"{path}: this looks like a DHS file of persons. Make sites of it with `foodsat survey`."
        )
    if suffix in FEATURE_SUFFIXES:
        features = read_features(path)
        rows = list(zip(*(column.tolist() for column in features.columns.values()), strict=True))
        return Table(
            str(path), list(features.columns), rows, range(1, len(rows) + 1), "feature", features.shapes
        )
    if suffix in (".xlsx", ".xlsm", ".xls"):
        return read_workbook(path, wanted)
    return read_text_table(path, wanted)


def read_survey(path: Path, target: str = "stunting", unit: Unit | None = None) -> Sites:
    """Read a table, a file of points or areas, or .npy arrays. `target` names the column of values."""
    if path.suffix.lower() == ".npy" or path.is_dir():
        return with_squares(sites_from(read_arrays(path, target), target, unit))
    wanted = target_names(target), NAMES["latitude"], NAMES["longitude"]
    return sites_from(read_table(path, wanted), target, unit)
