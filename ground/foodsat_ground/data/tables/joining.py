"""Giving a table of named places the shapes of a boundary file."""

import difflib
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from foodsat_ground.data.files.features import read_layers
from foodsat_ground.data.tables.columns import NAMES, find_columns, folded
from foodsat_ground.data.tables.numbers import BLANKS
from foodsat_ground.data.tables.reading import table_of
from foodsat_ground.data.tables.table import Table
from foodsat_shared import FoodsatError

ROW_NUMBERS = {"id", "fid", "gid", "objectid", "no", "n", "index", "row", ""}


@dataclass(frozen=True, eq=False)
class ColumnMatch:
    """A column of the table and one of a layer, which share names or codes."""

    column: int
    keys: list[str]  # of each row
    layer: Table
    layer_column: int
    features: dict[str, list[int]]  # by key

    @property
    def strength(self) -> tuple[int, int]:
        """How many places it finds, and then how few features it takes for them."""
        found = self.features.keys() & self.keys
        return len(found), -sum(len(self.features[key]) for key in found)

    def matches(self, row: int) -> list[int]:
        return self.features.get(self.keys[row], [])


def _keys(table: Table, column: int) -> list[str]:
    return ["" if text.lower() in BLANKS else folded(text) for text in table.texts(column)]


def _matching_columns(table: Table, layer: Table) -> list[ColumnMatch]:
    pairs, own = [], [_keys(table, column) for column in range(len(table.header))]
    for layer_column, title in enumerate(map(folded, layer.header)):
        features: dict[str, list[int]] = {}
        for index, key in enumerate(_keys(layer, layer_column)):
            if key:
                features.setdefault(key, []).append(index)
        # Numbers agree by chance, so they count only as codes under one title.
        numbers = "".join(features).isdigit()
        for column, keys in enumerate(own):
            same_code = title == folded(table.header[column]) and title not in ROW_NUMBERS
            if (same_code or not numbers) and not features.keys().isdisjoint(keys):
                pairs.append(ColumnMatch(column, keys, layer, layer_column, features))
    return pairs


def _features_of(table: Table, row: int, main: ColumnMatch, others: list[ColumnMatch]) -> list[int]:
    name, found = table.take([row]).texts(main.column)[0], main.matches(row)
    if not found:
        known = main.layer.texts(main.layer_column)
        nearest = difflib.get_close_matches(name, known, n=1)
        hint = f" Is it `{nearest[0]}`?" if nearest else ""
        raise table.fault(
            row,
            f"`{name[:80]}` is not under {main.layer.header[main.layer_column]} in "
            f"{main.layer.source}.{hint} Spell it as that file does, or remove the row.",
        )
    for pair in others:  # two states may each have a district of this name
        if len(found) > 1 and pair.matches(row):
            found = sorted(set(found) & set(pair.matches(row))) or found
    # Where most names repeat, the file is finer than the table, and a place is all of its features.
    finer = 2 * sum(len(features) > 1 for features in main.features.values()) > len(main.features)
    if len(found) > 1 and not finer:
        raise table.fault(
            row,
            f"{main.layer.source} has {len(found)} places named `{name[:80]}`. Add a column with their "
            "regions or codes, spelled as in that file.",
        )
    return found


def with_boundaries(table: Table, value_column: int, boundaries: Path) -> Table:
    """Join by the pair of columns that finds most places. A row with no value needs no shape."""
    import shapely

    layers = map(table_of, read_layers(boundaries))
    pairs = [
        pair for layer in layers for pair in _matching_columns(table, layer) if pair.column != value_column
    ]
    if not pairs:
        raise FoodsatError(
            f"{table.source}: none of its columns has the names or codes of {boundaries}. Give the "
            "boundaries of these places; codes that are plain numbers need the same title in both files."
        )
    main, *others = sorted(pairs, key=lambda pair: pair.strength, reverse=True)
    others = [pair for pair in others if pair.layer is main.layer and pair.column != main.column]
    assert main.layer.shapes is not None
    shapes = np.full(len(table.rows), None)
    for row, value in enumerate(table.texts(value_column)):
        if value.lower() not in BLANKS or len(main.matches(row)) == 1:
            shapes[row] = shapely.union_all(main.layer.shapes[_features_of(table, row, main, others)])
    if find_columns(table.header, NAMES["name"]):
        return replace(table, shapes=shapes)
    named = [(name, *row) for name, row in zip(table.texts(main.column), table.rows, strict=True)]
    return replace(table, header=["name", *table.header], rows=named, shapes=shapes)
