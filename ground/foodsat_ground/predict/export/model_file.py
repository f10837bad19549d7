"""Writing model.bin, as docs/reference/model-format.md lays it out."""

import math
import struct
from dataclasses import dataclass

import numpy as np

from foodsat_ground.data.flight_file import seal
from foodsat_ground.predict.export.layers import Axis, Kind, Layer, PointwiseLayer, WindowLayer
from foodsat_onboard.native import lib

MAGIC, VERSION = b"FSMO", 2
# A short chain of convolutions is written in version 1, which every release of libfoodsat loads.
CHAIN_VERSION, MAX_CHAIN_LAYERS = 1, 64
GROUP, OWN_TAPS, BLOCK, LINE_BYTES = 4, 3, 16, 64
NO_OUTPUT = 0xFFFF
LARGEST_AXIS_FIELD = 255


@dataclass(frozen=True)
class ModelHeader:
    id: int
    pixel_size_mm: int
    tile_px: int
    bands: int
    outputs: int
    levels: dict[str, tuple[int, bytes]]  # "cloud" and "need": the output's index, and each score's level
    test_tiles: int
    test_pixels: bytes


def _padded(array: np.ndarray, axis: int, step: int, value: int = 0) -> np.ndarray:
    widths = [(0, -size % step if i == axis else 0) for i, size in enumerate(array.shape)]
    return np.pad(array, widths, constant_values=value)


def _fields(axis: Axis) -> tuple[int, ...]:
    return axis.kernel, axis.stride, axis.pad, axis.convolved, axis.pool, axis.out, len(axis.clippings())


def _record(layer: Layer) -> bytes:
    axes = (*_fields(layer.rows), *_fields(layer.cols))
    return struct.pack("<14BH3b", *axes, layer.channels, layer.zero, layer.low, layer.high)


def _starts(layer: WindowLayer, offset: int) -> np.ndarray:
    """Return what a sum starts from in each window, for kernels that store an activation plus `offset`."""
    taps = layer.weights.sum(axis=3, dtype=np.int64)
    sums = [taps[:, r, c].sum(axis=(1, 2)) for r in layer.rows.clippings() for c in layer.cols.clippings()]
    return _padded(layer.biases - (layer.in_zero + offset) * np.array(sums), 1, BLOCK).astype("<i4")


def _taps_as_groups(layer: WindowLayer) -> np.ndarray:
    """Return [channels, column windows, kernel rows, steps, 3]: the taps that each window has, in threes."""
    weights = layer.weights[..., 0]
    if layer.kind == Kind.AVERAGE:
        weights = np.ones((BLOCK, 1, layer.cols.kernel), np.int8)
    width = layer.cols.kernel + -layer.cols.kernel % OWN_TAPS
    taps = np.stack([_padded(weights[..., part], 2, width) for part in layer.cols.clippings()], axis=1)
    return taps.reshape(*taps.shape[:3], -1, OWN_TAPS)


def _weights(layer: WindowLayer) -> bytes:
    weights = layer.weights if layer.kind == Kind.CONVOLUTION else _taps_as_groups(layer)
    weights = _padded(_padded(weights, 0, BLOCK), weights.ndim - 1, GROUP)
    return weights.reshape(len(weights) // BLOCK, BLOCK, -1, GROUP).swapaxes(1, 2).tobytes()


def _arrays(layer: Layer) -> bytes:
    if isinstance(layer, PointwiseLayer):
        return layer.numbers
    assert isinstance(layer, WindowLayer)
    parts = _padded(layer.scales, 0, BLOCK, 1).astype("<f4"), _starts(layer, 128), _starts(layer, 0)
    return b"".join(part.tobytes() for part in parts) + _weights(layer)


def _work(layer: Layer) -> int:
    depth = layer.weights.shape[3] if isinstance(layer, WindowLayer) else 1
    if layer.kind == Kind.CONVOLUTION:
        depth += -depth % GROUP
    sums = layer.rows.convolved * layer.cols.convolved * (layer.channels + -layer.channels % BLOCK)
    return sums * layer.rows.kernel * layer.cols.kernel * depth


def tile_work(layers: list[Layer]) -> int:
    return sum(map(_work, layers))


def buffers_of(layers: list[Layer]) -> list[int]:
    """Give the tile and then each layer's result a buffer: the free one that is nearest to it in size."""
    last_reader = {source: number for number, layer in enumerate(layers) for source in layer.sources}
    buffers, sizes = [0], {0: 0}
    for number, layer in enumerate(layers):
        taken = {buffer for result, buffer in enumerate(buffers) if last_reader.get(result, -1) >= number}
        size = math.prod(layer.shape)
        free = {buffer: abs(sizes[buffer] - size) for buffer in sizes if buffer not in taken}
        buffers.append(min(free, key=free.__getitem__, default=len(sizes)))
        sizes[buffers[-1]] = max(sizes.get(buffers[-1], 0), size)
    return buffers


def _records(layers: list[Layer]) -> tuple[int, bytes]:
    """Return the format's version, and the layers' records."""
    chained = (layer.kind == Kind.CONVOLUTION and layer.sources == (n,) for n, layer in enumerate(layers))
    if len(layers) <= MAX_CHAIN_LAYERS and all(chained):
        return CHAIN_VERSION, b"".join(map(_record, layers))
    buffers = buffers_of(layers)
    return VERSION, b"".join(
        _record(layer) + bytes([layer.kind, buffers[layer.sources[0]], buffers[layer.sources[-1]], output])
        for layer, output in zip(layers, buffers[1:], strict=True)
    )


def limits_passed(layers: list[Layer], tile_px: int, bands: int) -> list[str]:
    """Name each limit of the format that the network goes beyond."""
    shapes = [(tile_px, tile_px, bands), *(layer.shape for layer in layers)]
    fields = [field for layer in layers for field in (*_fields(layer.rows), *_fields(layer.cols))]
    sizes = {
        "pixels on a tile's side": (tile_px, lib.FS_MAX_TILE_PX),
        "bands": (bands, lib.FS_MAX_BANDS),
        "layers": (len(layers), lib.FS_MAX_LAYERS),
        "results to keep at one time": (max(buffers_of(layers[: lib.FS_MAX_LAYERS])) + 1, lib.FS_MAX_BUFFERS),
        "channels": (max(shape[2] for shape in shapes), lib.FS_MAX_CHANNELS),
        "values in a layer": (max(r * c * (n + -n % GROUP) for r, c, n in shapes), lib.FS_MAX_ACTIVATIONS),
        "multiply-adds a tile": (tile_work(layers), lib.FS_MAX_TILE_WORK),
        "outputs": (int(np.prod(shapes[-1])), NO_OUTPUT - 1),
        "pixels in a kernel, stride or pool": (max(fields), LARGEST_AXIS_FIELD),
    }
    return [f"{size:,} {what} (the limit is {most:,})" for what, (size, most) in sizes.items() if size > most]


def write_model_file(header: ModelHeader, layers: list[Layer], test_scores: bytes) -> bytes:
    cloud, need = (header.levels.get(name, (NO_OUTPUT, bytes(256))) for name in ("cloud", "need"))
    counts = (header.tile_px, header.bands, len(layers), header.test_tiles, header.outputs, cloud[0], need[0])
    version, records = _records(layers)
    parts = (
        struct.pack("<II7H26x", header.id, header.pixel_size_mm, *counts),
        cloud[1],
        need[1],
        records + bytes(-len(records) % LINE_BYTES),
        *map(_arrays, layers),
        header.test_pixels,
        test_scores,
    )
    return seal(MAGIC, version, b"".join(parts))
