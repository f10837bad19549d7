"""The folder that training leaves. Reading it needs no TensorFlow."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from foodsat_ground.data.files.folders import check_own_folder, whole_folder
from foodsat_ground.data.files.text import json_text
from foodsat_ground.data.maps.survey_area import SurveyArea
from foodsat_ground.data.model.kriging_map import KrigingMap
from foodsat_ground.data.model.spec import ErrorModel, ModelSpec
from foodsat_shared import FoodsatError
from foodsat_shared.files import read_bytes
from foodsat_shared.manifest import read_versioned
from foodsat_shared.tables import write_csv

RUN_FORMAT = 2
RUN_FILE = "run.json"
DETECTOR_FILE = "detector.json"  # stands in its place in a cloud detector's run
NETWORK = "network.tflite"
CHECK_TILES = "check.safetensors"
KRIGING_MAP = "ground-map.safetensors"
HELD_OUT = "held-out.csv"
MAX_FILE_BYTES = 256 * 2**20


@dataclass(frozen=True, eq=False)
class StoredRun:
    spec: ModelSpec
    tflite: bytes  # fully int8
    check_tiles: NDArray[np.uint8]  # tiles that calibration did not use
    check_outputs: NDArray[np.float32]  # the float network's outputs on them
    survey_area: SurveyArea
    errors: ErrorModel  # of the network
    kriging_map: KrigingMap | None  # None where the network alone did better
    card: dict[str, Any]  # inputs' hashes, settings, versions and held-out scores; no survey row


def check_run_folder(folder: Path, inputs: Iterable[Path] = (), index: str = RUN_FILE) -> None:
    check_own_folder(folder, (index, NETWORK, CHECK_TILES, KRIGING_MAP, HELD_OUT), inputs)


def tensor_bytes(arrays: dict[str, NDArray[Any]]) -> bytes:
    # safetensors copies raw memory, whatever an array's strides are.
    return safetensors.numpy.save({name: np.ascontiguousarray(array) for name, array in arrays.items()})


def write_run_folder(
    folder: Path,
    index: str,
    content: dict[str, Any],
    files: dict[str, bytes],
    held_out_rows: list[dict[str, Any]],
) -> None:
    """Write `files` and the held-out table, and `content` with the files' hashes as the JSON file `index`."""
    hashes = {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}
    text = json_text(content | {"sha256": hashes}, indent=2)
    with whole_folder(folder, outdated=lambda name: name == KRIGING_MAP) as draft:
        for name, data in files.items():
            (draft / name).write_bytes(data)
        (draft / index).write_text(f"{text}\n", encoding="utf-8")
        write_csv(draft / HELD_OUT, list(held_out_rows[0]), held_out_rows)


def write_run(folder: Path, run: StoredRun, held_out_rows: list[dict[str, Any]]) -> None:
    files = {
        NETWORK: run.tflite,
        CHECK_TILES: tensor_bytes({"tiles": run.check_tiles, "outputs": run.check_outputs}),
    }
    if run.kriging_map:
        files[KRIGING_MAP] = tensor_bytes(run.kriging_map.tables())
    content = {
        "kind": "run",
        "format": RUN_FORMAT,
        "spec": run.spec,
        "card": run.card,
        "errors": run.errors,
        "ground_map": run.kriging_map and run.kriging_map.to_json(),
        "sha256": None,  # filled in at this place, above the long outline
        "coverage": run.survey_area.to_json(),
    }
    write_run_folder(folder, RUN_FILE, content, files, held_out_rows)


def unchanged_bytes(path: Path, sha256: str) -> bytes:
    data = read_bytes(path, MAX_FILE_BYTES)
    if hashlib.sha256(data).hexdigest() != sha256:
        raise FoodsatError(
            f"{path}: it is cut, corrupt or from another run, since its run records another SHA-256. "
            "Copy the run again, or train again."
        )
    return data


def read_run(folder: Path) -> StoredRun:
    if not (folder / RUN_FILE).is_file():
        raise FoodsatError(
            f"{folder}: it has no {RUN_FILE}, so it is not a run on a survey. "
            "Make one with `foodsat train --imagery PATH --survey FILE`."
        )
    content = read_versioned(folder / RUN_FILE, "run", RUN_FORMAT)

    def part(name: str) -> bytes:
        return unchanged_bytes(folder / name, content["sha256"][name])

    try:
        check, kriging_map = safetensors.numpy.load(part(CHECK_TILES)), None
        if content["ground_map"]:
            tables = safetensors.numpy.load(part(KRIGING_MAP))
            kriging_map = KrigingMap.from_json(content["ground_map"], tables)
        return StoredRun(
            spec=ModelSpec.model_validate(content["spec"]),
            tflite=part(NETWORK),
            check_tiles=check["tiles"],
            check_outputs=check["outputs"],
            survey_area=SurveyArea.from_json(content["coverage"]),
            errors=ErrorModel.model_validate(content["errors"]),
            kriging_map=kriging_map,
            card=dict(content["card"]),
        )
    except (KeyError, TypeError, ValueError):
        raise FoodsatError(
            f"{folder / RUN_FILE}: an entry in it is missing or damaged. Copy the run again, or train again."
        ) from None
