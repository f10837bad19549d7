"""Frames that the board takes itself: from a folder, or from a command."""

import re
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from foodsat_onboard.camera import Camera, RawPixels
from foodsat_onboard.frames import read_bare_pixels, read_frame, read_raw_frame
from foodsat_shared import FoodsatError
from foodsat_shared.files import natural_order
from foodsat_shared.link.messages import Cells, Observation, Source

FRAME_SUFFIXES, PICTURE_SUFFIXES = (".npy", ".ppm", ".rgb"), (".png", ".jpg", ".jpeg")
CAMERA_TIMEOUT_S = 20
Taken = TypeVar("Taken")


class FrameRequest(NamedTuple):
    """The frame that a step asks for."""

    step: int  # from 1
    view: Cells
    grid: Cells
    cell_px: int
    bands: int


class RawRequest(NamedTuple):
    """A frame of a pass on an orbit."""

    number: int  # of the camera's period since the start of the pass, from 1
    camera: Camera


class BoardCamera(Protocol):
    def take(self, request: FrameRequest) -> Observation: ...

    def take_raw(self, request: RawRequest) -> RawPixels | None: ...


def _observation(path: Path, request: FrameRequest) -> Observation:
    view_shape = request.view.rows * request.cell_px, request.view.cols * request.cell_px, request.bands
    bare = read_bare_pixels(path, view_shape, np.dtype(np.uint8))
    pixels, valid = read_frame(path, request.bands) if bare is None else (bare, None)
    shape = tuple(side_px // request.cell_px for side_px in pixels.shape[:2])
    for cells in (request.view, request.grid):
        if shape == cells[2:]:
            window = slice(cells.rows * request.cell_px), slice(cells.cols * request.cell_px)
            return Observation(Source.PIXELS, cells, pixels[window], None if valid is None else valid[window])
    view, grid = (
        f"{cells.rows * request.cell_px}×{cells.cols * request.cell_px}"
        for cells in (request.view, request.grid)
    )
    raise FoodsatError(
        f"{path}: it has {pixels.shape[0]}×{pixels.shape[1]} pixels. At step {request.step} it must cover "
        f"the view ({view}) or the whole grid ({grid})."
    )


class FolderCamera:
    """One frame a step, in the order of their names. A last one of the whole grid serves to the end."""

    def __init__(self, folder: Path) -> None:
        paths = sorted(
            (path for path in folder.iterdir() if not path.name.startswith(".")), key=natural_order
        )
        frames, pictures = (
            [path for path in paths if path.suffix.lower() in kind]
            for kind in (FRAME_SUFFIXES, PICTURE_SUFFIXES)
        )
        # Beside other frames, pictures are likely to be their previews.
        self._paths = frames or pictures
        if not self._paths:
            kinds = ", ".join(FRAME_SUFFIXES + PICTURE_SUFFIXES)
            raise FoodsatError(f"{folder}: it has no frame. Name a folder of {kinds}.")

    def take(self, request: FrameRequest) -> Observation:
        if request.step <= len(self._paths):
            return _observation(self._paths[request.step - 1], request)
        try:
            return _observation(self._paths[-1], request._replace(view=request.grid))
        except FoodsatError:
            return Observation()

    def take_raw(self, request: RawRequest) -> RawPixels | None:
        has_one = request.number <= len(self._paths)
        return read_raw_frame(self._paths[request.number - 1], request.camera) if has_one else None


class CommandCamera:
    """Runs a command for each frame, which writes a picture or bare pixels to its standard output."""

    def __init__(self, words: Sequence[str]) -> None:
        self._words = words

    def take(self, request: FrameRequest) -> Observation:
        size_px = {
            "height": request.view.rows * request.cell_px,
            "width": request.view.cols * request.cell_px,
        }
        numbers = {"step": request.step, **request.view._asdict(), **size_px}
        return self._run(numbers, lambda path: _observation(path, request))

    def take_raw(self, request: RawRequest) -> RawPixels:
        camera = request.camera
        numbers = {"step": request.number, "height": camera.height_px, "width": camera.width_px}
        return self._run(numbers, lambda path: read_raw_frame(path, camera))

    def _run(self, numbers: dict[str, int], read: Callable[[Path], Taken]) -> Taken:
        field = re.compile(rf"\{{({'|'.join(numbers)})\}}")
        words = [field.sub(lambda found: str(numbers[found[1]]), word) for word in self._words]
        with tempfile.NamedTemporaryFile() as output:
            try:
                subprocess.run(
                    words, stdin=subprocess.DEVNULL, stdout=output, timeout=CAMERA_TIMEOUT_S, check=True
                )
                return read(Path(output.name))
            except subprocess.CalledProcessError as error:
                cause = f"it ended with status {error.returncode}. The server's log has what it said."
            except subprocess.TimeoutExpired:
                cause = f"it gave no frame within {CAMERA_TIMEOUT_S} s."
            except FoodsatError as error:
                cause = str(error).replace(output.name, "its output")
        raise FoodsatError(f"--camera: {cause}")
