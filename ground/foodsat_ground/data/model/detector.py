"""The cloud detector: the run that training leaves, its place in a bundle, and the one that ships."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field

from foodsat_ground.data.bundle import BundleDraft
from foodsat_ground.data.model.run import (
    CHECK_TILES,
    DETECTOR_FILE,
    NETWORK,
    tensor_bytes,
    unchanged_bytes,
    write_run_folder,
)
from foodsat_ground.data.model.spec import ModelSpec
from foodsat_onboard.model import Model
from foodsat_shared import FoodsatError
from foodsat_shared.manifest import CLOUD_NETWORK, MANIFEST, read_manifest, read_versioned

DETECTOR_FORMAT = 1
BUILT_IN = Path(__file__).with_name("built_in")


class ErrorRates(BaseModel):
    """How often the int8 detector is wrong on tiles from places that it was not trained on.

    It calls a tile cloudy from a probability of one half.
    """

    model_config = ConfigDict(frozen=True)

    miss: float = Field(ge=0, le=1)  # the share of cloudy tiles that it calls clear
    false_alarm: float = Field(ge=0, le=1)  # the share of clear tiles that it calls cloudy

    @property
    def balanced_accuracy(self) -> float:
        return 1 - (self.miss + self.false_alarm) / 2


class DetectorErrors(BaseModel):
    model_config = ConfigDict(frozen=True)

    real: ErrorRates  # on the held-out scenes
    rendered: ErrorRates  # on generated clouds over held-out Blue Marble, as a simulation draws them


@dataclass(frozen=True, eq=False)
class DetectorRun:
    spec: ModelSpec
    tflite: bytes
    check_tiles: NDArray[np.uint8]  # tiles that calibration did not use
    check_outputs: NDArray[np.float32]  # the float network's outputs on them
    errors: DetectorErrors
    card: dict[str, Any]  # the input's hash, settings, versions and held-out scores


def is_detector_run(folder: Path) -> bool:
    return (folder / DETECTOR_FILE).is_file()


def write_detector_run(folder: Path, run: DetectorRun, held_out_rows: list[dict[str, Any]]) -> None:
    files = {
        NETWORK: run.tflite,
        CHECK_TILES: tensor_bytes({"tiles": run.check_tiles, "outputs": run.check_outputs}),
    }
    content = {
        "kind": "detector",
        "format": DETECTOR_FORMAT,
        "spec": run.spec,
        "card": run.card,
        "errors": run.errors,
    }
    write_run_folder(folder, DETECTOR_FILE, content, files, held_out_rows)


def read_detector_run(folder: Path) -> DetectorRun:
    content = read_versioned(folder / DETECTOR_FILE, "detector", DETECTOR_FORMAT)
    try:
        tflite, check = (
            unchanged_bytes(folder / name, content["sha256"][name]) for name in (NETWORK, CHECK_TILES)
        )
        arrays = safetensors.numpy.load(check)
        return DetectorRun(
            spec=ModelSpec.model_validate(content["spec"]),
            tflite=tflite,
            check_tiles=arrays["tiles"],
            check_outputs=arrays["outputs"],
            errors=DetectorErrors.model_validate(content["errors"]),
            card=dict(content["card"]),
        )
    except (KeyError, TypeError, ValueError):
        raise FoodsatError(
            f"{folder / DETECTOR_FILE}: an entry in it is missing or damaged. Copy the run, or train again."
        ) from None


@dataclass(frozen=True, eq=False)
class Detector:
    """A bundle's cloud detector. Its probability is calibrated for a sky that is half cloudy."""

    bundle: Path
    files: tuple[Path, ...]  # cloud.bin and cloud.tflite
    spec: ModelSpec
    errors: DetectorErrors
    section: dict[str, Any]  # of the manifest

    def model(self, engine: str = "auto") -> Model:
        return Model(self.bundle / CLOUD_NETWORK.packed, engine)

    def add_to(self, draft: BundleDraft) -> None:
        """Copy it into a bundle that is being written, in place of any other detector."""
        for path in self.files:
            draft.add(path.name, path)
        draft.manifest[CLOUD_NETWORK.section] = self.section


def read_detector(bundle: Path) -> Detector | None:
    """Return the bundle's detector, if it has one."""
    section = read_manifest(bundle).get(CLOUD_NETWORK.section)
    if section is None:
        return None
    try:
        spec = ModelSpec.model_validate(section["spec"])
        errors = DetectorErrors.model_validate(section["errors"])
    except (KeyError, TypeError, ValueError):
        raise FoodsatError(
            f'{bundle / MANIFEST}: its "{CLOUD_NETWORK.section}" section is damaged. Export it again.'
        ) from None
    return Detector(
        bundle, (bundle / CLOUD_NETWORK.packed, bundle / CLOUD_NETWORK.tflite), spec, errors, section
    )


def detector_for(bundle: Path) -> Detector:
    """Return the detector for the bundle's passes on an orbit: its own, or else the built-in one."""
    return ((bundle / MANIFEST).is_file() and read_detector(bundle)) or built_in_detector()


def built_in_detector() -> Detector:
    """Return the detector that ships with foodsat. `make detector` is its recipe."""
    detector = read_detector(BUILT_IN)
    assert detector
    return detector
