"""From an int8 .tflite to model.bin, and to what LiteRT needs in its place."""

import hashlib
import zlib
from typing import Any

import numpy as np

from foodsat_ground.data.model.predictor import Predictor, share_tables
from foodsat_ground.data.model.spec import ModelSpec
from foodsat_ground.data.model.tflite_file import Ends, damaged, read_ends
from foodsat_ground.predict.export.graph import read_graph
from foodsat_ground.predict.export.litert_trial import reference_interpreter
from foodsat_ground.predict.export.lowering import Unpackable, lower
from foodsat_ground.predict.export.model_file import ModelHeader, limits_passed, tile_work, write_model_file
from foodsat_onboard.litert import SCORE_TOLERANCE, LiteRtEngine
from foodsat_onboard.model import Model
from foodsat_onboard.native import lib
from foodsat_onboard.tiles import network_input, selftest_frame, split_tiles
from foodsat_shared import FoodsatError
from foodsat_shared.grid import LEVEL_ONE
from foodsat_shared.manifest import MODEL_TFLITE

# 12 + 4 + 1, so that the self-test meets each size of batch that a kernel has.
TEST_TILES = 17


def _test_pixels(tiles: int, tile_px: int, bands: int) -> bytes:
    """Noise on a ramp from dark to bright: noise alone would give all tiles much the same scores."""
    pixels = (tile_px - 1) * (tile_px + 1) + tiles * tile_px
    # A hash gives the same bytes in every numpy.
    digest = hashlib.shake_128(b"foodsat").digest(pixels * bands)
    noise = np.frombuffer(digest, np.int8).reshape(pixels, bands)
    ramp = np.arange(pixels)[:, None] * 384 // pixels - 64
    return (ramp + noise // 2).clip(0, 255).astype(np.uint8).tobytes()


def _header(tflite: bytes, spec: ModelSpec, ends: Ends, test_tiles: int, source: str) -> ModelHeader:
    levels = {}
    for name, (index, shares) in share_tables(ends, spec.outputs).items():
        if not 0 <= index < ends.outputs:
            raise FoodsatError(
                f"{source}: it has no output {index} to read as {name}. Choose 0 to {ends.outputs - 1}."
            )
        levels[name] = index, np.rint(shares * LEVEL_ONE).astype(np.uint8).tobytes()
    pixel_size_mm = min(round((spec.pixels.pixel_size_m or 0) * 1000), 2**32 - 1)
    pixels = _test_pixels(test_tiles, ends.tile_px, ends.bands)
    sizes = ends.tile_px, ends.bands, ends.outputs
    return ModelHeader(zlib.crc32(tflite), pixel_size_mm, *sizes, levels, test_tiles, pixels)


def _test_scores(model: Model, header: ModelHeader) -> bytes:
    return model.scores(
        selftest_frame(header.test_pixels, header.test_tiles, header.tile_px, header.bands)
    ).tobytes()


def pack(tflite: bytes, spec: ModelSpec, source: str = MODEL_TFLITE) -> bytes:
    """Return model.bin, or raise Unpackable. `source` names the file in messages."""
    ends = read_ends(tflite, source)
    layers = lower(read_graph(tflite, source), source)
    if passed := limits_passed(layers, ends.tile_px, ends.bands):
        raise Unpackable(source, passed)
    tiles = min(TEST_TILES, lib.FS_MAX_TILE_WORK // tile_work(layers))
    header = _header(tflite, spec, ends, tiles, source)
    # The known scores are libfoodsat's own, since LiteRT's last bit depends on the host's CPU.
    untested = Model(write_model_file(header, layers, bytes(tiles * ends.outputs)), kernel="auto")
    return write_model_file(header, layers, _test_scores(untested, header))


def _litert_selftest(tflite: bytes, header: ModelHeader, source: str) -> dict[str, Any]:
    engine = LiteRtEngine(source, tflite, None)
    if (engine.tile_px, engine.bands, engine.outputs.count) != (header.tile_px, header.bands, header.outputs):
        raise damaged(source)
    frame = selftest_frame(header.test_pixels, header.test_tiles, header.tile_px, header.bands)
    scores = np.empty((1, header.test_tiles, header.outputs), np.int8)
    engine.score(frame, scores)
    # The reference kernels round in another way, which shows how far a sound runtime may stray.
    reference = reference_interpreter(source, tflite)
    tiles = network_input(split_tiles(frame, header.tile_px))
    others = [
        reference.run(np.resize(tile, reference.input["shape"])).flat[: header.outputs] for tile in tiles
    ]
    tolerance = SCORE_TOLERANCE + int(np.abs(scores[0].astype(int) - others).max())
    return {"pixels": header.test_pixels.hex(), "scores": scores.tobytes().hex(), "tolerance": tolerance}


def describe_model(tflite: bytes, spec: ModelSpec, source: str = MODEL_TFLITE) -> dict[str, Any]:
    """Return what the manifest says of a .tflite, and model.bin says of itself."""
    ends = read_ends(tflite, source)
    header = _header(tflite, spec, ends, TEST_TILES, source)
    return {
        "id": header.id,
        "spec": spec.model_dump(mode="json"),
        "output_scale": ends.scale,
        "output_zero_point": ends.zero_point,
        "levels": {
            name: {"index": index, "hex": table.hex()} for name, (index, table) in header.levels.items()
        },
        "selftest": _litert_selftest(tflite, header, source),
    }


def open_predictor(tflite: bytes, spec: ModelSpec) -> Predictor:
    """Open a network on libfoodsat, or on LiteRT where libfoodsat cannot take it."""
    try:
        model = Model(pack(tflite, spec))
    except Unpackable:
        model = Model(tflite, description=describe_model(tflite, spec))
    return Predictor(model, spec, read_ends(tflite))
