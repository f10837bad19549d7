"""Adapting a user's own .tflite to int8 pixels and scores, and checking that its outputs vary."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from foodsat_ground.data.model.predictor import Predictor
from foodsat_ground.data.model.spec import OutputSpec
from foodsat_ground.data.model.tflite_file import DAMAGE, damaged, read_ends
from foodsat_ground.predict.export.ends import with_int8_ends, with_pixel_input
from foodsat_ground.predict.export.graph import RESHAPES, Graph, Tensor, read_graph
from foodsat_ground.predict.export.litert_trial import check_litert_survives
from foodsat_ground.predict.export.preprocessing import Preprocessing, preprocessing_of
from foodsat_ground.predict.export.settings import ExportSettings
from foodsat_ground.predict.saturation import MOST_SATURATED, SATURATED_WITHIN, is_saturated
from foodsat_shared import FoodsatError

PROBE_TILES, PROBE_VALUES = 1024, 2**22
LEAST_NEED_SPAN = 0.01


@dataclass(frozen=True)
class OwnNetwork:
    tflite: bytes
    outputs: OutputSpec
    preprocessing: Preprocessing


def _origin(graph: Graph, index: int) -> Tensor:
    """Return the tensor in which output `index` was computed, before it was reshaped or joined to others."""
    tensor = graph.output
    for operator in reversed(graph.operators):
        parts = [part for part in operator.inputs if part]
        if tensor not in operator.outputs:
            continue
        if operator.name in (*RESHAPES, "QUANTIZE", "DEQUANTIZE") and parts[0].scales.size:
            tensor = parts[0]
        elif operator.name == "CONCATENATION":
            places = [np.arange(math.prod(part.shape)).reshape(part.shape) for part in parts]
            owners = [np.full(part.shape, number) for number, part in enumerate(parts)]
            owner, place = (
                np.concatenate(each, operator.options.axis).flat[index] for each in (owners, places)
            )
            tensor, index = parts[owner], int(place)
    return tensor


def _is_probability(graph: Graph, index: int, source: str) -> bool:
    try:
        low, high = _origin(graph, index).span
    except DAMAGE:
        raise damaged(source) from None
    if low >= 0 and high > 1.001:
        raise FoodsatError(
            f"{source}: its output {index} runs from 0 to {high:.3g}, so it is neither a probability of "
            "cloud nor a logit. Check --cloud-output, or end that output in a sigmoid."
        )
    return low >= 0


def adapt(tflite: bytes, settings: ExportSettings, source: str) -> OwnNetwork:
    tflite = with_int8_ends(tflite, source)
    count, graph = read_ends(tflite, source).outputs, read_graph(tflite, source)
    preprocessing = preprocessing_of(graph.input, settings, source)
    if not preprocessing.is_pixel_less_128(graph.input):
        tflite = with_pixel_input(tflite, preprocessing, source)
    check_litert_survives(tflite, source)
    cloud = settings.cloud_output
    is_probability = cloud is not None and cloud < count and _is_probability(graph, cloud, source)
    outputs = OutputSpec(
        need_index=settings.need_output, cloud_index=cloud, cloud_is_probability=is_probability
    )
    return OwnNetwork(tflite, outputs, preprocessing)


def _probe_tiles(tile_px: int, bands: int) -> NDArray[np.uint8]:
    """Tiles from dark to bright, from grey to vivid, and from smooth to rough."""
    rng = np.random.default_rng(0)
    count = int(np.clip(PROBE_VALUES // (tile_px**2 * bands), 64, PROBE_TILES))
    drawn = rng.uniform((10, 0, 0), (250, 30, 30), (count, 3))
    brightness, vividness, roughness = drawn.T.reshape(3, count, 1, 1, 1)
    tints = vividness * rng.normal(size=(count, 1, 1, bands))
    textures = roughness * rng.normal(size=(count, tile_px, tile_px, 1))
    return (brightness + tints + textures).clip(0, 255).astype(np.uint8)


def check_not_saturated(predictor: Predictor, source: str) -> None:
    """Refuse outputs that hardly vary. Cloud may be 0 or 1 on every tile, if it is not the same on all."""
    outputs = predictor.spec.outputs
    scores = predictor.tile_scores(_probe_tiles(predictor.ends.tile_px, predictor.ends.bands))
    shares = {}
    if outputs.need_index is not None:
        need = predictor.need(scores)
        at_limit = np.isin(scores[:, outputs.need_index], (-128, 127))
        shares["need"] = np.mean(at_limit | is_saturated(need))
    if outputs.cloud_index is not None:
        cloud = predictor.cloud(scores)
        shares["cloud"] = max(np.mean(cloud < SATURATED_WITHIN), np.mean(cloud > 1 - SATURATED_WITHIN))
    for name, share in shares.items():
        if share > MOST_SATURATED:
            raise FoodsatError(
                f"{source}: its {name} is saturated on {share:.0%} of test tiles from dark to bright. Check "
                f"--{name}-output, and that it was calibrated on tiles prepared as in training"
                f"{'. Need must be a share from 0 to 1' * (name == 'need')}."
            )
    if "need" in shares and (span := np.ptp(need)) < LEAST_NEED_SPAN:
        raise FoodsatError(
            f"{source}: its need differs by only {span:.2g} among test tiles from dark to bright. Check "
            "--need-output, and that it was calibrated on tiles prepared as in training."
        )
