"""The colours that tiles had in a model's training imagery, by which unlike imagery is known.

Colour space is cut into cells, and the record has a bit for each: whether a tile's mean fell in it or beside
it. Red, green and blue share a cube of brightness and two colour differences. Each further band has a square
of brightness and its own level.
"""

import base64
import zlib
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from foodsat_ground.data.executors import in_order, open_executor
from foodsat_ground.data.grid import Window
from foodsat_ground.data.imagery.scene import Scene
from foodsat_ground.data.imagery.source import Imagery
from foodsat_ground.data.imagery.stretch import to_pixels
from foodsat_ground.data.model.kriging_map import tile_colours
from foodsat_ground.data.model.spec import ModelSpec
from foodsat_ground.progress import track

# With these steps, a tenth more or less light still passes, and swapped bands do not.
LEVEL_STEP, DIFFERENCE_STEP = 8, 4
GAMMA = 0.7  # makes the cells finer in the dark, where night lights would pass for the sea
CUBE = (256 // LEVEL_STEP, 256 // DIFFERENCE_STEP, 256 // DIFFERENCE_STEP)
SQUARE = (256 // LEVEL_STEP,) * 2
WINDOW_PX = 512
MOST_PIXELS = 2**30
WINDOWS_A_TASK = 16

Colours = NDArray[np.float32]  # [tiles, bands]: each tile's mean


def _shapes(bands: int) -> list[tuple[int, ...]]:
    return [CUBE, *[SQUARE] * (bands - 3)]


def _cells(colours: Colours) -> list[tuple[NDArray[np.intp], ...]]:
    red, green, blue, *others = 255 * (colours.T / 255) ** GAMMA
    brightness = ((red + green + blue) / (3 * LEVEL_STEP)).astype(np.intp)
    differences = (((band - green + 128).clip(0, 255) / DIFFERENCE_STEP) for band in (red, blue))
    return [
        (brightness, *(each.astype(np.intp) for each in differences)),
        *((brightness, (band / LEVEL_STEP).astype(np.intp)) for band in others),
    ]


@dataclass(frozen=True, eq=False)
class Appearance:
    tables: list[NDArray[np.bool_]]

    @classmethod
    def of(cls, colours: Iterable[Colours], bands: int) -> "Appearance":
        from scipy.ndimage import maximum_filter

        tables = [np.zeros(shape, bool) for shape in _shapes(bands)]
        for some in colours:
            for table, cells in zip(tables, _cells(some), strict=True):
                table[cells] = True
        return cls([maximum_filter(table, 3) for table in tables])

    def holds(self, colours: Colours) -> NDArray[np.bool_]:
        found = [table[cells] for table, cells in zip(self.tables, _cells(colours), strict=True)]
        return np.logical_and.reduce(found)

    def to_text(self) -> str:
        bits = np.packbits(np.concatenate([table.ravel() for table in self.tables]))
        return base64.b64encode(zlib.compress(bits.tobytes(), 9)).decode()

    @classmethod
    def from_text(cls, text: str, bands: int) -> "Appearance":
        """Raises ValueError if the text is damaged."""
        shapes = _shapes(bands)
        ends = np.cumsum([np.prod(shape) for shape in shapes])
        try:
            content = zlib.decompressobj().decompress(base64.b64decode(text), ends[-1] // 8 + 1)
        except zlib.error as error:
            raise ValueError(error) from None
        parts = np.split(np.unpackbits(np.frombuffer(content, np.uint8)).view(bool), ends[:-1])
        return cls([part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)])


def _colours_in(scene: Scene, window: Window, tile_px: int) -> Colours:
    raw, valid = scene.read(window, window[2:])
    pixels, colours = to_pixels(raw, scene.stretch), [np.empty((0, scene.depth), np.float32)]
    # A part of the imagery may start at any pixel, and so have other tiles.
    for start in (0, tile_px // 2):
        rows, cols = ((side - start) // tile_px for side in valid.shape)
        if rows > 0 and cols > 0:
            part = np.s_[start : start + rows * tile_px, start : start + cols * tile_px]
            whole = valid[part].reshape(rows, tile_px, -1).all(1).reshape(rows, cols, tile_px).all(2)
            colours.append(tile_colours(pixels[part], tile_px)[whole])
    return np.concatenate(colours)


def appearance_of(imagery: Imagery, tile_px: int) -> Appearance:
    """Look at all of the imagery, or at windows drawn from all over it where it is too large."""
    scenes = imagery.scenes
    across = np.array([-(-scene.grid.cols // WINDOW_PX) for scene in scenes])
    counts = across * [-(-scene.grid.rows // WINDOW_PX) for scene in scenes]
    share = min(1, MOST_PIXELS / sum(scene.grid.rows * scene.grid.cols for scene in scenes))
    starts, total = counts.cumsum() - counts, int(counts.sum())
    chosen = np.sort(np.random.default_rng(0).choice(total, max(1, round(total * share)), replace=False))

    def colours_of(number: int) -> Colours:
        index = np.searchsorted(starts, number, "right") - 1
        row, col = divmod(int(number - starts[index]), int(across[index]))
        window = Window(row, col, 1, 1).scaled(WINDOW_PX).overlap(scenes[index].grid.window)
        assert window
        return _colours_in(scenes[index], window, tile_px)

    tasks = np.array_split(chosen, -(-len(chosen) // WINDOWS_A_TASK))
    with open_executor(None) as executor:
        colours = in_order(executor, lambda task: np.concatenate(list(map(colours_of, task))), tasks, ahead=8)
        return Appearance.of(track(colours, "Recording colours", len(tasks)), scenes[0].depth)


def with_appearance(spec: ModelSpec, imagery: Imagery) -> ModelSpec:
    record = {"appearance": appearance_of(imagery, spec.tile_px).to_text()}
    return spec.model_copy(update={"pixels": spec.pixels.model_copy(update=record)})
