"""Frames from .npy and binary PPM files, which need no image library."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from foodsat_shared import FoodsatError
from foodsat_shared.errors import describe_os_error

_GAP = rb"(?:\s|#[^\r\n]*[\r\n])+"
PPM_HEADER = re.compile(rb"P6%s(\d{1,7})%s(\d{1,7})%s(\d{1,5})\s" % (_GAP, _GAP, _GAP))
MAX_PPM_HEADER_BYTES = 4096


class Frame(NamedTuple):
    pixels: NDArray[np.uint8]
    valid: NDArray[np.bool_] | None = None


def read_frame(path: Path | str, bands: int = 3) -> Frame:
    """Map a frame from disk. In a .npy, one band more than the model's is a mask, with 0 for no data."""
    path = Path(path)
    try:
        with path.open("rb") as file:
            head = file.read(MAX_PPM_HEADER_BYTES)
        is_array = head.startswith(np.lib.format.MAGIC_PREFIX)
        pixels = np.load(path, mmap_mode="r", allow_pickle=False) if is_array else _map_ppm(path, head)
    except OSError as error:
        raise FoodsatError(f"{describe_os_error(error)} Check the path.") from None
    except ValueError as error:
        raise FoodsatError(f"{path}: it is cut or corrupt ({error}). Save the frame again.") from None
    if pixels.dtype != np.uint8 or pixels.shape[2:] not in ((bands,), (bands + 1,)):
        raise FoodsatError(
            f"{path}: it is {pixels.dtype} {list(pixels.shape)}, not uint8 [height, width, {bands}]."
        )
    if pixels.shape[2] == bands:
        return Frame(np.ascontiguousarray(pixels))
    return Frame(np.ascontiguousarray(pixels[..., :bands]), pixels[..., bands] != 0)


def _map_ppm(path: Path, head: bytes) -> NDArray[np.uint8]:
    header = PPM_HEADER.match(head)
    if not header:
        raise FoodsatError(f"{path}: it is neither a .npy array nor a binary PPM (P6). Save it as one.")
    width_px, height_px, largest = map(int, header.groups())
    if largest != 255:
        raise FoodsatError(f"{path}: its largest value is {largest}, not 255. Save it with 8 bits a band.")
    return np.memmap(path, np.uint8, "r", header.end(), (height_px, width_px, 3))


def ppm_bytes(pixels: NDArray[np.uint8]) -> bytes:
    return b"P6\n%d %d\n255\n" % (pixels.shape[1], pixels.shape[0]) + pixels.tobytes()
