"""The facts of the files that a board reads, as libfoodsat finds them. Each function names its kind."""

from math import isfinite
from pathlib import Path

from foodsat_ground.stage import Facts
from foodsat_onboard import Model, Policy
from foodsat_onboard.frames import read_frame
from foodsat_onboard.native import OlderFormat, check, ffi, lib, name_and_bytes
from foodsat_onboard.scorer import Scorer
from foodsat_shared.times import utc_text


def model(path: Path) -> Facts:
    loaded = Model(path)
    loaded.selftest()
    native = loaded.native
    return {
        "id": loaded.id,
        "bytes": native.size,
        "tile_px": loaded.tile_px,
        "bands": loaded.bands,
        "pixel_size_m": native.pixel_size_mm / 1000 or None,
        "outputs": loaded.outputs,
        "need_output": native.outputs.need_index if loaded.sees_need else None,
        "cloud_output": native.outputs.cloud_index if loaded.sees_cloud else None,
        "multiply_adds": native.tile_work,
        "arena_bytes": native.arena_bytes,
        "kernel": loaded.kernel,
    }


def tflite(path: Path) -> Facts:
    from foodsat_ground.data.model.spec import ModelSpec
    from foodsat_ground.data.model.tflite_file import read_ends
    from foodsat_ground.predict.export.ends import with_int8_ends
    from foodsat_ground.predict.export.graph import read_graph
    from foodsat_ground.predict.export.lowering import Unpackable
    from foodsat_ground.predict.export.pack import pack

    name, stored = name_and_bytes(path, "model")
    content = with_int8_ends(stored, name)
    ends, lacking = read_ends(content, name), []
    try:
        pack(content, ModelSpec(tile_px=ends.tile_px), name)
    except Unpackable as refusal:
        lacking = refusal.reasons
    return {
        "bytes": len(stored),
        "tile_px": ends.tile_px,
        "bands": ends.bands,
        "outputs": ends.outputs,
        "operators": [operator.name for operator in read_graph(content, name).operators],
        "lacking": lacking,
    }


def policy(path: Path, model: Model | None = None, detector: Model | None = None) -> Facts:
    try:
        loaded = Policy(path)
    except OlderFormat:
        return {"mission": "pass", "bytes": path.stat().st_size, "needs_upgrade": True}
    rows, cols = loaded.shape
    corners = loaded.place(0, 0), loaded.place(rows - 1, cols - 1)
    return {
        "id": loaded.id,
        "bytes": len(loaded.content),
        "mission": loaded.mission,
        "shape": loaded.shape,
        "tiles_per_cell": loaded.tiles_per_cell,
        "look_ahead": loaded.look_ahead,
        "start": loaded.start().position,
        "max_steps": loaded.max_steps,
        "model_id": loaded.model_id or None,
        "corners": [place[:2] for place in corners if place],
        "satellite": loaded.satellite or None,
        "start_utc": None if loaded.start_unix_ms is None else utc_text(loaded.start_unix_ms),
        "end_utc": None if loaded.end_unix_ms is None else utc_text(loaded.end_unix_ms),
        "max_captures": loaded.max_captures if loaded.mission == "pass" else None,
        "max_energy_wh": loaded.max_energy_wh if isfinite(loaded.max_energy_wh) and loaded.step_us else None,
        "targets": len(loaded.targets),
        "needs_upgrade": False,
        "step_s": loaded.step_us / 1e6 or None,
        "flight_bytes": loaded.native.flight_bytes,
        "saved_bytes": loaded.native.saved_bytes,
        "look_bytes": _look_bytes(loaded, model, detector),
    }


def _look_bytes(flown: Policy, model: Model | None, detector: Model | None) -> int | None:
    """The arena for one frame. On an orbit the frame is raw, and the cloud detector scores it."""
    if not flown.step_us:
        return lib.fs_flight_look_bytes(flown.native, model.native) if model else None
    return lib.fs_flight_see_bytes(Scorer(detector).native) if detector and flown.camera else None


def saved_flight(path: Path) -> Facts:
    name, content = name_and_bytes(path, "saved flight")
    # The library checks the bytes before it compares the policy, so a mismatch means that they are whole.
    no_policy = ffi.new("fs_policy *", {"bytes": ffi.from_buffer("uint8_t[]", content)})
    status = lib.fs_flight_resume(ffi.NULL, no_policy, ffi.NULL, 0, content, len(content))
    check(lib.FS_OK if status == lib.FS_MISMATCH else status, name)
    return {"bytes": len(content)}


def frame(path: Path) -> Facts:
    return {"shape": read_frame(path).pixels.shape[:2]}
