"""Reading a few columns of a DHS or MICS file: Stata, SPSS or CSV, alone or in its zip."""

import csv
import shutil
import sys
import tempfile
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import accumulate, islice
from pathlib import Path
from typing import Any

from foodsat_ground.data.files.inputs import open_zip
from foodsat_ground.data.files.text import open_text
from foodsat_ground.data.tables.reading import SNIFFED_LETTERS, find_header
from foodsat_shared import FoodsatError
from foodsat_shared.files import check_is_file

ZIPPED_SUFFIXES = (".dta", ".sav", ".csv")  # in order of preference; a .txt in a zip is a read-me
SUFFIXES = (*ZIPPED_SUFFIXES, ".tsv", ".txt")
MAX_RECODE_BYTES = 8 * 2**30
MAX_PERSONS = 5_000_000
MAX_LINE_LETTERS = 2**20
SLOW_FROM_BYTES = 2**27


@dataclass(frozen=True, eq=False)
class Recode:
    source: str
    columns: dict[str, list[Any]]  # by lower-case name; numbers, text or None
    labels: dict[str, dict[float, str]] = field(default_factory=dict)
    first_row: int = 1


def _check_count(source: str, persons: int) -> None:
    if persons > MAX_PERSONS:
        raise FoodsatError(f"{source}: it has more than {MAX_PERSONS:,} rows, the limit. Give one survey.")


def _retyped(cell: Any) -> Any:
    """Recover UTF-8 that was read as Latin-1, in which every byte is a letter."""
    with suppress(UnicodeError):
        return cell.encode("latin-1").decode() if isinstance(cell, str) else cell
    return cell


def _read_columns(path: Path, source: str, names: Collection[str], encoding: str | None) -> Recode:
    import pyreadstat

    read = pyreadstat.read_dta if path.suffix.lower() == ".dta" else pyreadstat.read_sav
    # Kept, SPSS's "user missing" codes are counted for what they are.
    options: dict[str, Any] = {"output_format": "dict", "user_missing": path.suffix.lower() == ".sav"}
    meta = read(str(path), metadataonly=True, encoding=encoding, **options)[1]
    _check_count(source, meta.number_rows or 0)
    present = [name for name in meta.column_names if name.lower() in names]
    if not present:
        return Recode(source, {})
    columns, meta = read(str(path), usecols=present, encoding=encoding, **options)
    labels = {name.lower(): labels for name, labels in meta.variable_value_labels.items()}
    return Recode(source, {name.lower(): list(values) for name, values in columns.items()}, labels)


def _read_binary(path: Path, source: str, names: Collection[str]) -> Recode:
    from pyreadstat import PyreadstatError, ReadstatError

    # One stray byte in any of thousands of labels stops the reader, though we use none but the regions'.
    with suppress(ReadstatError, PyreadstatError, UnicodeDecodeError):
        return _read_columns(path, source, names, None)
    try:
        recode = _read_columns(path, source, names, "latin1")
    except (ReadstatError, PyreadstatError, UnicodeDecodeError) as error:
        raise FoodsatError(f"{source}: it is cut or corrupt ({error}). Download it again.") from None
    labels = {
        name: {code: _retyped(text) for code, text in own.items()} for name, own in recode.labels.items()
    }
    return Recode(
        source, {name: list(map(_retyped, cells)) for name, cells in recode.columns.items()}, labels
    )


def _check_lines(path: Path, source: str) -> None:
    """Counting line ends is a hundred times quicker than parsing up to the limit."""
    with path.open("rb") as file:
        for lines in accumulate(block.count(b"\n") for block in iter(lambda: file.read(2**22), b"")):
            _check_count(source, lines - 1)


def _read_csv(path: Path, source: str, names: Collection[str]) -> Recode:
    _check_lines(path, source)
    with open_text(path) as file:
        delimiter, above = find_header(path, file.read(SNIFFED_LETTERS), [("hv001", "v001", "hh1", "hwline")])
        file.seek(0)
        lines = iter(lambda: file.readline(MAX_LINE_LETTERS), "")
        rows = islice(csv.reader(lines, delimiter=delimiter, skipinitialspace=True), above, None)
        try:
            header = next(rows, [])
            titles = [title.strip().lower() for title in header]
            places = {title: place for place, title in enumerate(titles) if title in names}
            columns: dict[str, list[Any]] = {name: [] for name in places}
            texts: dict[str, str] = {}  # one copy of each, or millions of rows would fill the memory
            for number, row in enumerate(rows if places else (), above + 2):
                _check_count(source, number - 1)
                if not "".join(row).strip() or row == header:
                    row = [""] * len(header)
                if len(row) <= max(places.values()) or any(row[len(header) :]):
                    raise FoodsatError(
                        f"{source}, row {number}: it has {len(row)} values under a header of {len(header)}, "
                        "so the file is cut or the row has slipped. Export it again."
                    )
                for name, place in places.items():
                    columns[name].append(texts.setdefault(row[place], row[place]))
        except csv.Error as error:
            raise FoodsatError(f"{source}: it is not a table ({error}). Export it again.") from None
    return Recode(source, columns, first_row=above + 2)


def _read(path: Path, source: str, names: Collection[str]) -> Recode:
    # pyreadstat reads a file in one call, so there are no steps for a progress bar to count.
    if (size := path.stat().st_size) >= SLOW_FROM_BYTES:
        print(f"Reading {source} ({size / 1e6:,.0f} MB).", file=sys.stderr)
    return (_read_binary if path.suffix.lower() in (".dta", ".sav") else _read_csv)(path, source, names)


def _read_zipped(path: Path, names: Collection[str]) -> Recode:
    with open_zip(path, MAX_RECODE_BYTES) as archive, tempfile.TemporaryDirectory() as scratch:
        members = [name for name in archive.namelist() if "__MACOSX" not in name]
        by_suffix = (
            [name for name in members if name.lower().endswith(suffix)] for suffix in ZIPPED_SUFFIXES
        )
        found = next(filter(None, by_suffix), [])
        # MICS packs all of its files together.
        found = [name for name in found if Path(name).stem.lower() == "ch"] or found
        if len(found) != 1:
            raise FoodsatError(
                f"{path}: it holds {len(found)} Stata, SPSS or CSV files. Give the download of one recode in "
                "Stata or SPSS form (such as NGPR7BDT.zip), and the GPS file with --gps."
            )
        # The member's own name could point anywhere, so only its suffix is used.
        unpacked = Path(scratch) / f"recode{Path(found[0]).suffix}"
        with archive.open(found[0]) as member, unpacked.open("wb") as file:
            shutil.copyfileobj(member, file)
        return _read(unpacked, f"{path}, {found[0]}", names)


def read_recode(path: Path, names: Collection[str]) -> Recode:
    """Return those of the named columns that the file has."""
    check_is_file(path)
    if path.stat().st_size > MAX_RECODE_BYTES:
        raise FoodsatError(
            f"{path}: it is over the limit of {MAX_RECODE_BYTES:,} bytes. Drop unused columns."
        )
    if path.suffix.lower() == ".zip":
        return _read_zipped(path, names)
    if path.suffix.lower() not in SUFFIXES:
        raise FoodsatError(
            f"{path}: it is not Stata (.dta), SPSS (.sav), CSV or a zip of one. Download the Stata form."
        )
    return _read(path, str(path), names)
