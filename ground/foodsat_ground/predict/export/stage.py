"""Makes the model files that fly, from a run or from a user's own int8 network."""

import zlib
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from foodsat_ground.data.bundle import BundleDraft, check_out_bundle, edit_bundle
from foodsat_ground.data.files.digest import sha256_of
from foodsat_ground.data.model.predictor import Predictor
from foodsat_ground.data.model.spec import ModelSpec, PixelSpec
from foodsat_ground.data.model.tflite_file import MAX_TFLITE_BYTES, read_ends
from foodsat_ground.predict.export.checks import gap_to_litert, quantisation_errors
from foodsat_ground.predict.export.graph import read_graph
from foodsat_ground.predict.export.lowering import Unpackable
from foodsat_ground.predict.export.own_network import adapt, check_not_saturated
from foodsat_ground.predict.export.pack import describe_model, pack
from foodsat_ground.predict.export.settings import OWN_NETWORK_SETTINGS, ExportSettings
from foodsat_ground.quiet import silenced
from foodsat_ground.stage import Facts
from foodsat_onboard import Model, Policy
from foodsat_shared import FoodsatError
from foodsat_shared.files import check_is_file, read_bytes
from foodsat_shared.manifest import (
    CLOUD_NETWORK,
    NEED_MAP,
    NEED_NETWORK,
    NetworkNames,
    policy_file,
    read_manifest,
)

if TYPE_CHECKING:
    from foodsat_ground.data.model.detector import DetectorRun
    from foodsat_ground.data.model.run import StoredRun


@dataclass(frozen=True)
class _Network:
    tflite: bytes
    spec: ModelSpec
    provenance: dict[str, Any] = field(default_factory=dict)  # for the manifest
    run: "StoredRun | DetectorRun | None" = None
    reading: Facts = field(default_factory=dict)  # how a user's file was read, if it is new to foodsat
    names: NetworkNames = NEED_NETWORK


def export(source: Path, out: Path, settings: ExportSettings) -> Facts:
    if not source.is_dir():
        check_is_file(source)  # or a mistyped run would be taken for a .tflite file
    settings.refuse_idle(from_run=source.is_dir())
    network = _from_run(source) if source.is_dir() else _from_file(source, settings)
    names = network.names
    check_out_bundle(out, (names.tflite, names.packed), settings.input_paths(), copied=[source])
    # LiteRT announces its delegate on standard error.
    with silenced():
        section, packed, facts = _prepare(network, str(source), settings)
    with edit_bundle(out) as bundle:
        if names is NEED_NETWORK:
            _drop_stale_plans(bundle, section["id"], out, settings)
        bundle.add(names.tflite, network.tflite)
        if packed:
            bundle.add(names.packed, packed)
        else:
            bundle.drop(names.packed)
        bundle.manifest[names.section] = section | network.provenance | {"export": facts}
    return {"bundle": out, "id": section["id"], "network": names.section, **facts, **network.reading}


def _from_run(folder: Path) -> _Network:
    from foodsat_ground.data.model.detector import is_detector_run, read_detector_run
    from foodsat_ground.data.model.run import read_run

    if is_detector_run(folder):
        detector = read_detector_run(folder)
        measured = {"card": detector.card, "errors": detector.errors}
        return _Network(detector.tflite, detector.spec, measured, detector, names=CLOUD_NETWORK)
    run = read_run(folder)
    provenance = {"card": run.card, "coverage": run.survey_area.to_json(), "errors": run.errors}
    return _Network(run.tflite, run.spec, provenance, run)


def _from_file(path: Path, settings: ExportSettings) -> _Network:
    tflite = read_bytes(path, MAX_TFLITE_BYTES)
    names = CLOUD_NETWORK if path.name == CLOUD_NETWORK.tflite else NEED_NETWORK
    if path.name == names.tflite and all(getattr(settings, name) is None for name in OWN_NETWORK_SETTINGS):
        # A bundle's own file keeps its meaning. Other tools write a manifest.json too.
        with suppress(FoodsatError, KeyError, TypeError, ValueError):
            known = read_manifest(path.parent)[names.section]
            if known["id"] == zlib.crc32(tflite):
                provenance = {key: known[key] for key in ("card", "coverage", "errors") if key in known}
                return _Network(tflite, ModelSpec.model_validate(known["spec"]), provenance, names=names)
    pixels = PixelSpec(pixel_size_m=settings.pixel_size_m)
    own = adapt(tflite, settings, str(path))
    spec = ModelSpec(tile_px=read_ends(own.tflite).tile_px, pixels=pixels, outputs=own.outputs)
    reading = {
        "input_range": [own.preprocessing.black.tolist(), own.preprocessing.white.tolist()],
        "cloud_is_probability": own.outputs.cloud_is_probability,
    }
    card = {"inputs": {"network": {"name": path.name, "sha256": sha256_of(path), **reading}}}
    return _Network(own.tflite, spec, {"card": card}, reading=reading)


def _prepare(network: _Network, source: str, settings: ExportSettings) -> tuple[Facts, bytes | None, Facts]:
    """Return the manifest's section, model.bin where there can be one, and what the checks found."""
    tflite, spec = network.tflite, network.spec
    packed: bytes | None
    try:
        packed, lacking = pack(tflite, spec, source), []
        gap = gap_to_litert(Model(packed), tflite, source)
    except Unpackable as refusal:
        if settings.require_bin:
            raise
        packed, lacking = None, refusal.reasons
    try:
        section = describe_model(tflite, spec, source)
    except FoodsatError as error:
        also = f" libfoodsat cannot take {'; '.join(lacking)}." if lacking else ""
        raise FoodsatError(f"{error}{also}") from None
    model = Model(packed) if packed else Model(tflite, description=section)
    operators = sorted({operator.name for operator in read_graph(tflite, source).operators})
    facts = {
        "engine": model.engine,
        "lacking": lacking,
        "operators": operators,
        "tile_px": model.tile_px,
        "outputs": model.outputs,
        "need_output": spec.outputs.need_index,
        "cloud_output": spec.outputs.cloud_index,
        "tflite_bytes": len(tflite),
    }
    if packed:
        facts["bin_bytes"], facts["arena_bytes"] = len(packed), model.native.arena_bytes
        facts["gap_to_litert"] = gap
    predictor = Predictor(model, spec, read_ends(tflite))
    if network.run:
        facts |= _compare_with_float(predictor, network.run, source, settings)
    if network.reading:
        check_not_saturated(predictor, source)
    return section, packed, facts


def _compare_with_float(
    predictor: Predictor, run: "StoredRun | DetectorRun", source: str, settings: ExportSettings
) -> Facts:
    errors = quantisation_errors(predictor, run.check_tiles, run.check_outputs)
    for name, error in errors.items():
        allowed = getattr(settings, f"max_{name}_error")
        if not error <= allowed:
            raise FoodsatError(
                f"{source}: quantisation broke the model. On {len(run.check_tiles):,} tiles, int8 {name} is "
                f"{error:.3g} from float (root mean square), and `max_{name}_error` allows {allowed}. "
                "Train again, with another seed or more epochs."
            )
    return {"check_tiles": len(run.check_tiles), "int8_errors": errors}


def _drop_stale_plans(bundle: BundleDraft, model_id: int, out: Path, settings: ExportSettings) -> None:
    manifest = bundle.manifest
    if all(Policy(out / policy_file(name)).model_id in (0, model_id) for name in manifest["policies"]):
        return
    if not settings.replace:
        raise FoodsatError(
            f"{out}: its plans were made for another model, and would be refused on board with this one. "
            "Export into a new bundle, or remove them with --replace."
        )
    for plan in manifest.pop("plans", {}).values():
        for name in plan["files"]:
            bundle.drop(name)
    bundle.drop(NEED_MAP)
    manifest["policies"] = {}
