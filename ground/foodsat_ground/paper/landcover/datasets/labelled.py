"""A labelled land-cover dataset, and its split into training, validation and test sets."""

import shutil
import tempfile
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from foodsat_ground.progress import track
from foodsat_shared import FoodsatError

MOST_PICTURES = 5_000_000
MOST_CLASSES = 1000
LIMIT_BYTES = 2**38
SAT6_SHAPE = (28, 28, 4)

TEST_SHARE = 0.2
VALIDATION_SHARE = 0.1
MOST_VALIDATION = 10_000
# Not the user's seed: no choice of seed may move a picture out of the test part.
SPLIT_SEED = 0


class Part(IntEnum):
    TRAIN = 0
    VALIDATION = 1
    TEST = 2


@dataclass(frozen=True)
class Labelled:
    pixels: NDArray[np.uint8]  # [picture, row, column, band], mapped from disk
    labels: NDArray[np.intp]
    classes: tuple[str, ...]
    parts: NDArray[np.intp]  # the Part that the source gives each picture; TRAIN where it gives none


def check_room(pixel_bytes: int, source: Path, scratch: Path) -> None:
    room = min(LIMIT_BYTES, shutil.disk_usage(scratch).free)
    if pixel_bytes > room:
        raise FoodsatError(
            f"{source}: its pixels take {pixel_bytes / 2**30:,.1f} GiB, and there is room for "
            f"{room / 2**30:,.1f} in {scratch}. Give fewer or smaller pictures, or an --out on a larger disk."
        )


def spool(
    blocks: Iterable[NDArray[np.uint8]], count: int, shape: tuple[int, ...], scratch: Path
) -> NDArray[np.uint8]:
    """Join blocks of `count` pictures in a nameless file, which even a killed process cannot leave behind."""
    pictures = (picture for block in blocks for picture in block.reshape(-1, *shape))
    with tempfile.TemporaryFile(dir=scratch) as file:
        for picture in track(pictures, "Reading pictures", count):
            file.write(picture.tobytes())
        file.flush()
        return np.asarray(np.memmap(file, np.uint8, "r")).reshape(-1, *shape)


def labels_of_one_hot(rows: NDArray[np.number], source: str) -> NDArray[np.intp]:
    wrong = np.flatnonzero(((rows == 1).sum(axis=1) != 1) | ((rows != 0).sum(axis=1) != 1))
    if len(wrong):
        raise FoodsatError(
            f"{source}: label {wrong[0] + 1} is {rows[wrong[0]].tolist()}, but a label holds a single 1 "
            "among zeros. Correct it, or download the file again."
        )
    return rows.argmax(axis=1)


def number_classes(count: int) -> tuple[str, ...]:
    return tuple(f"class {number + 1}" for number in range(count))


def name_classes(names: list[str], codes: NDArray[np.number], count: int, source: str) -> tuple[str, ...]:
    """Put names in the order of their one-hot codes."""
    order = labels_of_one_hot(codes, source)
    if sorted(order) != list(range(count)):
        raise FoodsatError(
            f"{source}: the labels have {count} classes, and it does not name each of them once. "
            "Give one row a class: its name, then its one-hot code."
        )
    return tuple(names[row] for row in np.argsort(order))


def _first_copies(pixels: NDArray[np.uint8]) -> NDArray[np.intp]:
    """Return, for each picture, the first one with the same pixels."""
    sums = np.array([zlib.crc32(picture) << 32 | zlib.adler32(picture) for picture in pixels], np.uint64)  # type: ignore[arg-type]
    _, first, group = np.unique(sums, return_index=True, return_inverse=True)
    return first[group]


def _set_aside(
    parts: NDArray[np.intp], labels: NDArray[np.intp], first: NDArray[np.intp], part: Part, share: float
) -> None:
    rng = np.random.default_rng([SPLIT_SEED, part])
    for label in np.unique(labels):
        free = np.unique(first[(parts == Part.TRAIN) & (labels == label)])
        chosen = rng.permutation(free)[: min(max(1, round(share * len(free))), len(free) - 1)]
        parts[np.isin(first, chosen) & (parts == Part.TRAIN)] = part


def split_pictures(data: Labelled) -> dict[Part, NDArray[np.intp]]:
    """Keep the source's own parts, and take those that it lacks from each class alike.

    Copies of one picture never lie in two parts: test keeps them before validation, and that before training.
    """
    parts, first = data.parts.copy(), _first_copies(data.pixels)
    if Part.TEST not in parts:
        _set_aside(parts, data.labels, first, Part.TEST, TEST_SHARE)
    if Part.VALIDATION not in parts:
        share = min(VALIDATION_SHARE, MOST_VALIDATION / max(1, np.sum(parts == Part.TRAIN)))
        _set_aside(parts, data.labels, first, Part.VALIDATION, share)
    latest = np.zeros_like(parts)
    np.maximum.at(latest, first, parts)
    split = {part: np.flatnonzero((parts == part) & (latest[first] == part)) for part in Part}
    for part, chosen in split.items():
        if not len(chosen):
            raise FoodsatError(
                f"no picture is left for the {part.name.lower()} part. Give each class at least three "
                "different pictures."
            )
    return split
