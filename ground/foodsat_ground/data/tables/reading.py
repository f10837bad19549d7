"""Choosing the reader for a table."""

from pathlib import Path

from foodsat_ground.data.files.features import FEATURE_SUFFIXES, read_features
from foodsat_ground.data.tables.sheets import Wanted, read_text_table, read_workbook
from foodsat_ground.data.tables.table import Table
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
