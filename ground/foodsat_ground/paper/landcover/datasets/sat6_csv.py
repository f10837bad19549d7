"""SAT-6 as CSV files with no header: X_train_sat6.csv, y_train_sat6.csv, their test twins, and the names."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from foodsat_ground.paper.landcover.datasets.labelled import (
    SAT6_SHAPE,
    Labelled,
    Part,
    labels_of_one_hot,
    name_classes,
    number_classes,
    spool,
)
from foodsat_shared import FoodsatError

BLOCK_ROWS = 512
LONGEST_LINE = 2**20
FILE_NAME = re.compile(r"(?:([xy]_(?:train|test))(?:_sat\d)?|sat\d_?(annotations))\.csv", re.IGNORECASE)
TO_SPACES = str.maketrans(',;|"', "    ")
SEPARATOR = re.compile(r"[,;|\t]")


def find_sat6_csv(folder: Path) -> dict[str, Path]:
    """Return the files that are there, under keys such as "x_train" and "annotations"."""
    matches = ((FILE_NAME.fullmatch(path.name), path) for path in sorted(folder.iterdir()))
    found = {(match[1] or match[2]).lower(): path for match, path in matches if match}
    return found if set(found) - {"annotations"} else {}


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        for number, line in enumerate(iter(lambda: file.readline(LONGEST_LINE), ""), 1):
            if line.strip(',;|" \t\n'):
                yield number, line


def _parse(lines: list[str], width: int) -> NDArray[np.uint8] | None:
    try:
        # Not as uint8, which older numpy would silently wrap or round into.
        values = np.loadtxt(lines, np.float32, comments=None, ndmin=2)
    except ValueError:
        return None
    are_bytes = (values == np.clip(np.rint(values), 0, 255)).all()
    return values.astype(np.uint8) if are_bytes and values.shape[1] == width else None


def _blocks(path: Path, width: int | None = None) -> Iterator[NDArray[np.uint8]]:
    lines = ((number, line.translate(TO_SPACES)) for number, line in _lines(path))
    while block := dict(islice(lines, BLOCK_ROWS)):
        width = width or len(next(iter(block.values())).split())
        values = _parse(list(block.values()), width)
        if values is None:
            number = next(number for number, line in block.items() if _parse([line], width) is None)
            raise FoodsatError(
                f"{path}, line {number}: each line holds {width:,} whole numbers from 0 to 255, with no "
                f"header, but this one starts {block[number][:30].strip()!r} and has "
                f"{len(block[number].split()):,} values. Correct or remove it."
            )
        yield values


def _read_labels(path: Path, width: int | None = None) -> NDArray[np.uint8]:
    if not (blocks := list(_blocks(path, width))):
        raise FoodsatError(f"{path}: it is empty. Download it again.")
    return np.concatenate(blocks)


def _counted(path: Path, labels: Path, count: int) -> Iterator[NDArray[np.uint8]]:
    found = 0
    for block in _blocks(path, int(np.prod(SAT6_SHAPE))):
        found += len(block)
        yield block
    if found != count:
        raise FoodsatError(
            f"{path}: it has {found:,} pictures, but {labels.name} has {count:,} labels. Download both again."
        )


def _read_classes(path: Path | None, count: int) -> tuple[str, ...]:
    if path is None:
        return number_classes(count)
    names, codes = [], []
    for _, line in islice(_lines(path), 10 * count):
        cells = [cell for part in SEPARATOR.split(line) if (cell := part.strip(' "\n'))]
        # A title or a header has no code, and a class that lacks one is missed below.
        with suppress(ValueError):
            if len(cells) > count:
                codes.append([float(cell) for cell in cells[-count:]])
                names.append(", ".join(cells[:-count]))
    return name_classes(names, np.array(codes).reshape(-1, count), count, str(path))


def read_sat6_csv(folder: Path, files: dict[str, Path], scratch: Path) -> Labelled:
    parts = {"train": Part.TRAIN} | ({"test": Part.TEST} if {"x_test", "y_test"} & set(files) else {})
    for key in (f"{kind}_{part}" for part in parts for kind in "Xy"):
        if key.lower() not in files:
            raise FoodsatError(f"{folder}: {key}_sat6.csv is missing. Put it beside SAT-6's other files.")
    count, labels, blocks = None, [], []
    for part in parts:
        one_hot = _read_labels(files[f"y_{part}"], count)
        count = one_hot.shape[1]
        labels.append(labels_of_one_hot(one_hot, str(files[f"y_{part}"])))
        blocks.append(_counted(files[f"x_{part}"], files[f"y_{part}"], len(one_hot)))
    classes = _read_classes(files.get("annotations"), one_hot.shape[1])
    pixels = spool(chain.from_iterable(blocks), sum(map(len, labels)), SAT6_SHAPE, scratch)
    given = np.repeat(list(parts.values()), [len(some) for some in labels])
    return Labelled(pixels, np.concatenate(labels), classes, given)
