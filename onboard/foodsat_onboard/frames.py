"""Frames from files: .npy, binary PPM and bare pixels with no image library, and PNG and JPEG with Pillow."""

import math
import re
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from foodsat_onboard.camera import Camera, RawPixels
from foodsat_shared import FoodsatError
from foodsat_shared.errors import describe_os_error

_GAP = rb"(?:\s|#[^\r\n]*[\r\n])+"
PPM_HEADER = re.compile(rb"P6%s(\d{1,7})%s(\d{1,7})%s(\d{1,5})\s" % (_GAP, _GAP, _GAP))
MAX_PPM_HEADER_BYTES = 4096
PILLOW_STARTS = (b"\x89PNG", b"\xff\xd8\xff")


class UnknownFormat(FoodsatError):
    pass


class Frame(NamedTuple):
    pixels: NDArray[np.uint8]
    valid: NDArray[np.bool_] | None = None


def read_frame(path: Path | str, bands: int = 3) -> Frame:
    """Read a rectified frame. One band more than the model's is a mask, with 0 for no data."""
    pixels, _ = _read(Path(path))
    if pixels.dtype != np.uint8 or pixels.shape[2:] not in ((bands,), (bands + 1,)):
        raise FoodsatError(
            f"{path}: it is {pixels.dtype.name} {list(pixels.shape)}, not uint8 [height, width, {bands}]. "
            f"Save it with {bands} bands of 8 bits."
        )
    if pixels.shape[2] == bands:
        return Frame(np.ascontiguousarray(pixels))
    return Frame(np.ascontiguousarray(pixels[..., :bands]), pixels[..., bands] != 0)


def read_raw_frame(path: Path, camera: Camera) -> RawPixels:
    """Read a frame of the look-ahead camera, in the camera's order of bands.

    Bare pixels and a .npy already have that order, whereas a picture's format settles which band is red.
    """
    # Bare pixels may begin with any bytes, so only their number tells them.
    if (bare := read_bare_pixels(path, camera.shape, camera.dtype)) is not None:
        return bare
    try:
        pixels, is_picture = _read(path)
    except UnknownFormat:
        raise FoodsatError(
            f"{path}: it has {path.stat().st_size:,} bytes, but the bare pixels of the policy's camera take "
            f"{math.prod(camera.shape) * camera.dtype.itemsize:,}. Save {camera.width_px}×{camera.height_px} "
            "pixels with no header and no padding, or as .npy, binary PPM, PNG or JPEG."
        ) from None
    if is_picture and pixels.shape[2:] == (4,):
        pixels = pixels[..., :3] * (pixels[..., 3:] > 0)
    return pixels[..., ::-1] if is_picture and camera.blue_first else pixels


def read_bare_pixels(path: Path, shape: tuple[int, int, int], dtype: np.dtype[Any]) -> NDArray[Any] | None:
    """Read a file that has the size of just these pixels, as `rpicam-still --encoding rgb` writes it."""
    try:
        is_bare = path.stat().st_size == math.prod(shape) * dtype.itemsize
        return np.fromfile(path, dtype).reshape(shape) if is_bare else None
    except OSError as error:
        raise FoodsatError(f"{describe_os_error(error)} Check the path.") from None


def _read(path: Path) -> tuple[NDArray[Any], bool]:
    """Return the pixels, and whether the file is a picture rather than a .npy array."""
    try:
        with path.open("rb") as file:
            head = file.read(MAX_PPM_HEADER_BYTES)
        if head.startswith(np.lib.format.MAGIC_PREFIX):
            return np.load(path, mmap_mode="r", allow_pickle=False), False
        return _decode(path) if head.startswith(PILLOW_STARTS) else _map_ppm(path, head), True
    except OSError as error:
        raise FoodsatError(f"{describe_os_error(error)} Check the path.") from None
    except ValueError as error:
        raise FoodsatError(f"{path}: it is cut or corrupt ({error}). Save the frame again.") from None


def _decode(path: Path) -> NDArray[Any]:
    if not find_spec("PIL"):
        raise FoodsatError(f"{path}: PNG and JPEG need Pillow. Run `pip install pillow`, or save it as PPM.")
    from PIL import Image

    try:
        with Image.open(path, formats=("PNG", "JPEG")) as picture:
            # Pillow would keep only the high byte.
            if picture.tile[0][3] in ("RGB;16B", "RGBA;16B"):
                raise FoodsatError(f"{path}: Pillow cannot read colour of 16 bits. Save it as PPM or .npy.")
            return np.asarray(picture.convert("RGBA") if picture.mode == "P" else picture)
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise ValueError(error) from None


def _map_ppm(path: Path, head: bytes) -> NDArray[Any]:
    header = PPM_HEADER.match(head)
    if not header:
        raise UnknownFormat(
            f"{path}: it is neither a .npy array nor a binary PPM (P6), PNG or JPEG. Save it as one."
        )
    width_px, height_px, largest = map(int, header.groups())
    if largest < 255:
        raise FoodsatError(f"{path}: its largest value is {largest}. Save it with 8 bits a band or more.")
    return np.memmap(path, "u1" if largest == 255 else ">u2", "r", header.end(), (height_px, width_px, 3))


def ppm_bytes(pixels: NDArray[np.uint8]) -> bytes:
    return b"P6\n%d %d\n255\n" % (pixels.shape[1], pixels.shape[0]) + pixels.tobytes()
