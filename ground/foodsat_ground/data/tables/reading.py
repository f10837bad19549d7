"""Reading tables as people save them: delimited text, spreadsheets and files of features."""

import csv
import io
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, pairwise
from pathlib import Path

from foodsat_ground.data.files.features import FEATURE_SUFFIXES, Features, read_features
from foodsat_ground.data.files.inputs import open_zip
from foodsat_ground.data.files.text import read_text
from foodsat_ground.data.tables.columns import NAMES, find_columns
from foodsat_ground.data.tables.table import MAX_COLUMNS, MAX_SITES, Table, cell_text, check_row_count
from foodsat_shared import FoodsatError
from foodsat_shared.files import read_bytes
from foodsat_shared.layers import split_layer

Wanted = Sequence[Sequence[str]]  # for each column that marks the header, the names that it may have

MAX_TABLE_BYTES = 64 * 2**20
MAX_UNPACKED_BYTES = 256 * 2**20
MAX_SHEET_CELLS = 10_000_000
MAX_LINES = 2**20  # a whole sheet of Excel, which may export its empty rows too
HEADER_WITHIN_ROWS = 50
SNIFFED_LETTERS = 2**16
HXL_TAG = re.compile(r"#[a-z]\w*( ?\+\w+)*")
DELIMITERS = ",;\t|"


def _without_hxl(rows: Iterable[Sequence[object]]) -> Iterator[Sequence[object]]:
    """Empty the row of HXL tags below a header. The tags name latitude and longitude, if titles do not."""
    rows = iter(rows)
    head = [list(row) for row in islice(rows, HEADER_WITHIN_ROWS + 1)]
    for above, row in pairwise(head):
        tags = [cell_text(cell).lower() for cell in row[:MAX_COLUMNS]]
        hashtags = sum(bool(HXL_TAG.fullmatch(tag)) for tag in tags)
        if len(above) >= len(row) and 2 * hashtags > sum(map(bool, tags)):
            titles = [cell_text(cell) for cell in above]
            if sum(map(bool, titles)) < sum(map(bool, tags)):  # the tags are the only header
                break
            for axis, attribute in ("latitude", "+lat"), ("longitude", "+lon"):
                tagged = [index for index, tag in enumerate(tags) if "#geo" in tag and attribute in tag]
                if len(tagged) == 1 and not find_columns(titles, NAMES[axis]):
                    above[tagged[0]] = axis
            row.clear()
            break
    return chain(head, rows)


def _header_in(rows: Iterable[Sequence[object]], wanted: Wanted) -> tuple[tuple[int, int], int]:
    """Return how well the likeliest header matches, and its index."""
    best = (0, 0), 0
    for index, row in enumerate(islice(_without_hxl(rows), HEADER_WITHIN_ROWS)):
        titles = [cell_text(cell)[:100] for cell in row[:MAX_COLUMNS]]
        match = sum(bool(find_columns(titles, names)) for names in wanted), sum(map(bool, titles))
        if match > best[0]:
            best = match, index
        if match[0] == len(wanted):
            break
    return best


def _table(source: str, rows: Iterable[Sequence[object]], header_index: int) -> Table:
    numbered = islice(enumerate(_without_hxl(rows), 1), header_index, None)
    _, titles = next(numbered, (0, ()))
    if len(titles) > MAX_COLUMNS:
        raise FoodsatError(
            f"{source}: it has more than {MAX_COLUMNS:,} columns, the limit. Remove unused ones."
        )
    header = [cell_text(cell) for cell in titles]
    if not any(header):
        raise FoodsatError(f"{source}: it is empty. Give a table with a header.")
    filled = ((number, row) for number, row in numbered if "".join(map(str, row)).strip() and row != titles)
    kept = dict(islice(filled, MAX_SITES + 1))
    check_row_count(source, len(kept))
    return Table(source, header, list(kept.values()), list(kept))


def _check_widths(table: Table) -> None:
    """A row of another width has slipped, so its values would be read from the wrong columns."""
    width = max(index for index, title in enumerate(table.header, 1) if title)
    full_rows = sum(len(row) >= width for row in table.rows)
    for index, row in enumerate(table.rows):
        if any(map(cell_text, row[len(table.header) :])) or (
            1 < len(row) < width and full_rows and _slipped(row)
        ):
            raise table.fault(
                index,
                f"it has {len(row)} values under a header of {width}. If a value holds the separator, as a "
                "decimal comma may, put it in quotes; if one is missing, leave its place empty.",
            )


def _slipped(row: Sequence[object]) -> bool:
    # A note below the table is short too, but it holds no bare number.
    return any(re.fullmatch(r"[-+\d.,%]+", cell_text(cell)) for cell in row)


def _rows_of(path: Path, text: str, delimiter: str) -> Iterator[list[str]]:
    try:
        yield from csv.reader(io.StringIO(text, None), delimiter=delimiter, skipinitialspace=True)
    except csv.Error as error:
        raise FoodsatError(
            f"{path}: it is not a table ({error}). Look for a quote that is not closed."
        ) from None


def find_header(path: Path, text: str, wanted: Wanted) -> tuple[str, int]:
    """Return the delimiter under which the wanted columns appear, and the index of their row."""
    headers = {mark: _header_in(_rows_of(path, text[:SNIFFED_LETTERS], mark), wanted) for mark in DELIMITERS}
    delimiter = max(headers, key=lambda mark: headers[mark][0])
    return delimiter, headers[delimiter][1]


def read_text_table(path: Path, wanted: Wanted) -> Table:
    text = read_text(path, MAX_TABLE_BYTES)
    # Past these counts, splitting the text would take more memory than any table within the limits.
    if max(text.count("\n"), text.count("\r")) > MAX_LINES:
        check_row_count(path, MAX_LINES)
    if max(map(text.count, DELIMITERS)) > MAX_SHEET_CELLS:
        raise FoodsatError(
            f"{path}: it has more than {MAX_SHEET_CELLS:,} cells, the limit. Remove unused columns."
        )

    delimiter, header_index = find_header(path, text, wanted)
    table = _table(str(path), _rows_of(path, text, delimiter), header_index)
    _check_widths(table)
    for index, row in enumerate(table.rows):
        if any("\n" in cell and cell.count(delimiter) >= len(table.header) - 1 for cell in map(str, row)):
            raise table.fault(index, "a quote opens here and swallows the rows below. Close or remove it.")
    return table


def _check_extent(path: Path) -> None:
    """A sheet is unpacked to its last cell, so one stray value far away could fill the memory."""
    with open_zip(path, MAX_UNPACKED_BYTES) as archive:
        for name in archive.namelist():
            if name.startswith("xl/worksheets/") and name.endswith(".xml"):
                xml = archive.read(name)
                check_row_count(path, xml.count(b"</c></row>") - HEADER_WITHIN_ROWS)
                cells = re.findall(rb"""c [^>]*?r=["']([A-Z]{1,3})(\d{1,9})["'][^>]*(?<!/)>""", xml)
                last = max((letters for letters, _ in cells), key=lambda text: (len(text), text), default=b"")
                cols = sum((letter - ord("@")) * 26**power for power, letter in enumerate(reversed(last)))
                rows = max((int(row) for _, row in cells), default=0)
                if rows * cols > MAX_SHEET_CELLS:
                    raise FoodsatError(
                        f"{path}: a sheet reaches column {last.decode()} and row {rows:,}, and the limit is "
                        f"{MAX_SHEET_CELLS:,} cells. Copy the table alone to a new workbook."
                    )


def read_workbook(path: Path, wanted: Wanted) -> Table:
    from python_calamine import CalamineError, CalamineWorkbook

    content = read_bytes(path, MAX_TABLE_BYTES)
    if content.startswith(b"PK"):
        _check_extent(path)
    # calamine warns unless it is told, but its last release for Python 3.10 lacks the option.
    options = {"load_merged_cells": False} if sys.version_info >= (3, 11) else {}
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheets = {
            name: book.get_sheet_by_name(name, **options).to_python(skip_empty_area=False)
            for name in book.sheet_names
        }
    except CalamineError as error:
        raise FoodsatError(
            f"{path}: it is not a readable workbook ({error}). Save it again as .xlsx."
        ) from None
    headers = {name: _header_in(rows, wanted) for name, rows in sheets.items()}
    complete = [name for name, ((matches, _), _) in headers.items() if matches == len(wanted)]
    if len(complete) > 1:
        raise FoodsatError(
            f"{path}: the sheets {' and '.join(complete)} each hold such a table. Keep one of them."
        )
    name = max(headers, key=lambda name: headers[name][0])
    return _table(f"{path}, sheet {name}", sheets[name], headers[name][1])


def table_of(features: Features) -> Table:
    columns = [column.tolist() for column in features.columns.values()]
    rows = list(zip(*columns, strict=True)) or [()] * len(features.shapes)
    return Table(
        features.source, list(features.columns), rows, range(1, len(rows) + 1), "feature", features.shapes
    )


def read_table(path: Path, wanted: Wanted) -> Table:
    """Read delimited text, a workbook or a file of features. `wanted` finds the header, sheet or layer."""
    suffix = split_layer(path)[0].suffix.lower()
    if suffix in (".dta", ".sav"):
        raise FoodsatError(
            f"{path}: this looks like a survey's file of persons. Make sites of it with `foodsat survey`."
        )
    if suffix in FEATURE_SUFFIXES:
        # Shapes give the place, so a layer is no better for having columns of it.
        others = [names for names in wanted if names not in (NAMES["latitude"], NAMES["longitude"])]
        return table_of(
            read_features(path, lambda titles: all(find_columns(titles, names) for names in others))
        )
    if suffix in (".xlsx", ".xlsm", ".xls"):
        return read_workbook(path, wanted)
    return read_text_table(path, wanted)
