"""An int8 network with the meaning of its scores, which it turns into need and cloud."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foodsat_ground.data.grid import Float32s
from foodsat_ground.data.model.spec import ModelSpec, OutputSpec
from foodsat_ground.data.model.tflite_file import Ends
from foodsat_onboard.model import Model
from foodsat_shared import FoodsatError
from foodsat_shared.manifest import MANIFEST, read_manifest

Scores = NDArray[np.int8]
ALL_SCORES = np.arange(-128, 128)


def shares_of(values: NDArray[Any], outputs: OutputSpec) -> dict[str, Float32s]:
    """Read dequantised outputs as "cloud", and as "need"."""
    cloud = values if outputs.cloud_is_probability else 0.5 + 0.5 * np.tanh(outputs.cloud_gain * values / 2)
    return {
        "cloud": np.clip(cloud, 0, 1).astype(np.float32),
        "need": np.clip(outputs.need_offset + outputs.need_gain * values, 0, 1).astype(np.float32),
    }


def share_tables(ends: Ends, outputs: OutputSpec) -> dict[str, tuple[int, Float32s]]:
    """Return, for "cloud" and "need" where the network has them, the index and each score's share."""
    shares = shares_of((ALL_SCORES - ends.zero_point) * ends.scale, outputs)
    indices = {"cloud": outputs.cloud_index, "need": outputs.need_index}
    return {name: (index, shares[name]) for name, index in indices.items() if index is not None}


@dataclass(frozen=True)
class Predictor:
    """A model and what its scores mean. It can be pickled, and threads may share it."""

    model: Model
    spec: ModelSpec
    ends: Ends

    def tile_scores(self, tiles: NDArray[np.uint8]) -> Scores:
        """uint8 [N, tile_px, tile_px, bands] -> int8 [N, outputs]"""
        if not len(tiles):
            return np.empty((0, self.model.outputs), np.int8)
        return self.model.scores(tiles.reshape(-1, *tiles.shape[2:]))[:, 0]

    def outputs(self, scores: Scores) -> Float32s:
        return (scores.astype(np.float32) - self.ends.zero_point) * np.float32(self.ends.scale)

    def need(self, scores: Scores) -> Float32s:
        return self._share("need", scores)

    def cloud(self, scores: Scores) -> Float32s:
        return self._share("cloud", scores)

    def _share(self, name: str, scores: Scores) -> Float32s:
        tables = share_tables(self.ends, self.spec.outputs)
        if name not in tables:
            raise FoodsatError(
                f"{self.model.source}: none of its outputs is known to be {name}. "
                f"Say which one is, with `foodsat export --{name}-output N`."
            )
        index, table = tables[name]
        return table[scores[..., index].astype(np.intp) + 128]


def read_predictor(bundle: Path, engine: str = "auto") -> Predictor:
    section = read_manifest(bundle).get("model")
    model = Model(bundle, engine)
    if section is None:
        raise FoodsatError(f"{bundle}: it has only a cloud detector. Add a need model with `foodsat export`.")
    try:
        spec = ModelSpec.model_validate(section["spec"])
        scale, zero_point = float(section["output_scale"]), int(section["output_zero_point"])
    except (KeyError, TypeError, ValueError):
        raise FoodsatError(
            f'{bundle / MANIFEST}: its "model" section is damaged. Export the model again.'
        ) from None
    if section.get("id") != model.id:
        raise FoodsatError(
            f"{model.source}: it is another model than the manifest's. Export the model again."
        )
    return Predictor(model, spec, Ends(model.tile_px, model.bands, model.outputs, scale, zero_point))


def read_model(bundle: Path, engine: str = "auto") -> tuple[Model, ModelSpec]:
    predictor = read_predictor(bundle, engine)
    return predictor.model, predictor.spec
