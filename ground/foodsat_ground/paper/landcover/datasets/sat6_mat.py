"""SAT-6 as a MATLAB file. SciPy reads its labels; its gigabyte of pixels is streamed."""

import math
import struct
import zlib
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from foodsat_ground.paper.landcover.datasets.labelled import (
    MOST_CLASSES,
    MOST_PICTURES,
    SAT6_SHAPE,
    Labelled,
    Part,
    check_room,
    labels_of_one_hot,
    name_classes,
    number_classes,
    spool,
)
from foodsat_shared import FoodsatError

HEADER_BYTES = 128
TYPE_UINT8, TYPE_COMPRESSED = 2, 15
BLOCK_PICTURES = 256
PARTS = {"train": Part.TRAIN, "test": Part.TEST}


class _Inflating:
    def __init__(self, file: BinaryIO) -> None:
        self.file, self.inflater = file, zlib.decompressobj()

    def read(self, size: int) -> bytes:
        found = bytearray()
        while len(found) < size and not self.inflater.eof:
            packed = self.inflater.unconsumed_tail or self.file.read(2**18)
            more = self.inflater.decompress(packed, size - len(found))
            if not packed and not more:
                raise EOFError("it ends early")
            found += more
        return bytes(found)


def _tag(stream: BinaryIO | _Inflating) -> tuple[int, int]:
    return struct.unpack("<II", stream.read(8))


def _stream_pictures(path: Path, position: int, count: int) -> Iterator[NDArray[np.uint8]]:
    """Yield the pictures of the file's variable number `position`."""
    with path.open("rb") as file:
        file.seek(HEADER_BYTES)
        for _ in range(position):
            file.seek(_tag(file)[1], 1)
        stream: BinaryIO | _Inflating = file
        if _tag(file)[0] == TYPE_COMPRESSED:
            stream = _Inflating(file)
            _tag(stream)
        for _ in ("flags", "dimensions", "name"):
            stream.read(-(-_tag(stream)[1] // 8) * 8)
        if _tag(stream)[0] != TYPE_UINT8:
            raise ValueError("its pixels are not uint8")
        for start in range(0, count, BLOCK_PICTURES):
            shape = (min(BLOCK_PICTURES, count - start), *SAT6_SHAPE[::-1])
            block = np.frombuffer(stream.read(math.prod(shape)), np.uint8).reshape(shape)
            yield block.transpose(0, 3, 2, 1)  # MATLAB's first index runs fastest
        if isinstance(stream, _Inflating):
            stream.read(16)  # past the padding, so that zlib meets its checksum


def _check_shapes(path: Path, shapes: dict[str, tuple[int, ...]]) -> None:
    for part in PARTS:
        pixels, labels = shapes.get(f"{part}_x", ()), shapes.get(f"{part}_y", ())
        if (
            pixels[:3] != SAT6_SHAPE
            or len(pixels) != 4
            or labels != (*shapes.get("train_y", ())[:1], pixels[3])
        ):
            raise FoodsatError(
                f"{path}: SAT-6 has {part}_x of 28×28×4×N and {part}_y of classes×N, but here they are "
                f"{pixels or 'missing'} and {labels or 'missing'}. Give sat-6-full.mat."
            )
        if not 0 < pixels[3] <= MOST_PICTURES or labels[0] > MOST_CLASSES:
            raise FoodsatError(
                f"{path}: {part}_y is {labels}. Give 1 to {MOST_PICTURES:,} pictures, "
                f"in at most {MOST_CLASSES} classes."
            )


def _classes(annotations: Any, count: int, source: str) -> tuple[str, ...]:
    if annotations is None:
        return number_classes(count)
    names, codes = [], []
    for row in annotations:
        # Each row has a code such as "100000" and a name.
        code, name = sorted((str(np.squeeze(cell)) for cell in row), key=lambda text: not text.isdigit())
        names.append(name)
        codes.append([int(digit) for digit in code])
    return name_classes(names, np.array(codes), count, source)


def _read(path: Path, scratch: Path) -> Labelled:
    import scipy.io

    listed = scipy.io.whosmat(path)
    shapes = {name: shape for name, shape, _ in listed}
    _check_shapes(path, shapes)
    check_room(sum(math.prod(shapes[f"{part}_x"]) for part in PARTS), path, scratch)
    small = scipy.io.loadmat(path, variable_names=["train_y", "test_y", "annotations"])
    labels = [labels_of_one_hot(small[f"{part}_y"].T, f"{path}, {part}_y") for part in PARTS]
    classes = _classes(small.get("annotations"), shapes["train_y"][0], f"{path}, annotations")
    names = [name for name, _, _ in listed]
    blocks = (_stream_pictures(path, names.index(f"{part}_x"), shapes[f"{part}_x"][3]) for part in PARTS)
    pixels = spool(chain.from_iterable(blocks), sum(map(len, labels)), SAT6_SHAPE, scratch)
    parts = np.repeat(list(PARTS.values()), [len(some) for some in labels])
    return Labelled(pixels, np.concatenate(labels), classes, parts)


def read_sat6_mat(path: Path, scratch: Path) -> Labelled:
    from scipy.io.matlab import MatReadError

    try:
        return _read(path, scratch)
    except NotImplementedError:
        raise FoodsatError(f"{path}: it is a MATLAB 7.3 file. Save it again with `save -v7`.") from None
    except (
        MatReadError,
        ValueError,
        TypeError,
        IndexError,
        EOFError,
        OSError,
        struct.error,
        zlib.error,
    ) as error:
        if isinstance(error, OSError) and error.errno:
            raise
        raise FoodsatError(f"{path}: it cannot be read as SAT-6 ({error}). Download it again.") from None
