"""The model in a bundle."""

from pathlib import Path

from pydantic import ValidationError

from foodsat_ground.data.model.predictor import Predictor
from foodsat_ground.data.model.spec import ModelSpec
from foodsat_ground.data.model.tflite_file import Ends
from foodsat_onboard.model import Model
from foodsat_shared import FoodsatError
from foodsat_shared.manifest import MANIFEST, read_manifest


def read_predictor(bundle: Path, engine: str = "auto") -> Predictor:
    section = read_manifest(bundle).get("model")
    model = Model(bundle, engine)
    try:
        assert isinstance(section, dict)  # or Model had refused it
        spec = ModelSpec.model_validate(section["spec"])
        scale, zero_point = float(section["output_scale"]), int(section["output_zero_point"])
    except (KeyError, TypeError, ValueError, ValidationError):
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
