"""The flight network's speed beside the paper's, and, in full, the two EuroSAT targets."""

import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from benchmarks.measure import Figure, best_seconds, real_data, speedup
from foodsat_ground.data.model.spec import ModelSpec
from foodsat_ground.paper.landcover.settings import LandcoverOptions
from foodsat_ground.paper.landcover.stage import train_landcover
from foodsat_ground.paper.network import ResponseNormalisation, build_paper_network
from foodsat_ground.predict.export.convert import converter_for, to_int8
from foodsat_ground.predict.export.pack import open_predictor
from foodsat_ground.predict.network.architecture import build_flight_network, initial_weights
from foodsat_ground.predict.network.outputs import OUTPUT_NAMES
from foodsat_ground.predict.network.tensorflow_setup import keras, tf
from foodsat_ground.predict.validation.scores import BIN_NAMES
from foodsat_ground.quiet import silenced
from foodsat_onboard.tiles import split_tiles
from foodsat_shared.grid import TILE_PX

FRAME_PX = 400
BATCH_SIZES = (1, 3, 11, 33)  # each divides a frame's 1,089 tiles


def _in_litert(tflite: bytes, tiles: np.ndarray, batch_size: int) -> Callable[[], None]:
    interpreter = Interpreter(model_content=tflite, num_threads=1)
    index = interpreter.get_input_details()[0]["index"]
    interpreter.resize_tensor_input(index, (batch_size, *tiles.shape[1:]))
    interpreter.allocate_tensors()

    def score() -> None:
        for batch in tiles.reshape(-1, batch_size, *tiles.shape[1:]):
            interpreter.set_tensor(index, batch)
            interpreter.invoke()

    return score


def _paper_tflite() -> bytes:
    """Give LiteRT its own response normalisation, which it runs faster than the form that we train with."""
    layers = [
        keras.layers.Lambda(tf.nn.local_response_normalization)
        if isinstance(layer, ResponseNormalisation)
        else layer
        for layer in build_paper_network(len(BIN_NAMES)).layers
    ]
    network = keras.Sequential([keras.Input((TILE_PX, TILE_PX, 3)), *layers])
    with silenced():
        return bytes(converter_for(network).convert())


def _frame_time() -> Figure:
    """Neither time depends on the weights, so both networks are untrained. One thread each."""
    frame = np.random.default_rng(0).integers(256, size=(FRAME_PX, FRAME_PX, 3), dtype=np.uint8)
    tiles = split_tiles(frame, TILE_PX)
    network = build_flight_network(initial_weights(3, len(OUTPUT_NAMES), np.random.default_rng(0)), TILE_PX)
    network.set_weights([np.random.default_rng(0).normal(0, 0.1, each.shape) for each in network.weights])
    flight = open_predictor(to_int8(network, tiles), ModelSpec()).model
    paper = _paper_tflite()
    floats = tiles.astype(np.float32)
    trials = best_seconds(*(_in_litert(paper, floats[: max(BATCH_SIZES)], size) for size in BATCH_SIZES))
    (paper_s,) = best_seconds(_in_litert(paper, floats, BATCH_SIZES[np.argmin(trials)]), least_rounds=2)
    (flight_s,) = best_seconds(lambda: flight.scores(frame))
    return speedup(
        "400×400 frame: flight network over the paper's in LiteRT", flight_s, paper_s, at_least=2000
    )


def _eurosat(pictures: Path) -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as scratch:
        flight = train_landcover(Path(scratch, "flight"), LandcoverOptions(landcover=pictures))
        yield Figure("EuroSAT: flight-size network, int8", 100 * flight["accuracy"], "%", at_least=93)
        yield Figure("EuroSAT: its size", flight["size_bytes"] / 1024, "KiB", at_most=64)
        best = train_landcover(
            Path(scratch, "resnet"), LandcoverOptions(landcover=pictures, network="resnet")
        )
        yield Figure("EuroSAT: ResNet-18", 100 * best["accuracy"], "%", at_least=97)
        note = f"{best['cpu_s'] / 60:.0f} min of CPU"
        yield Figure("EuroSAT: its training", best["wall_s"] / 60, "min", at_most=60, note=note)


def figures(full: bool) -> Iterator[Figure]:
    yield _frame_time()
    if full and (data := real_data()):
        yield from _eurosat(data / "landcover/eurosat-rgb.zip")
