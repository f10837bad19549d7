"""How fast this machine scores frames, beside LiteRT where that is installed."""

import os
import platform
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foodsat_onboard.litert import RUNTIMES, BatchInterpreter, installed_runtime
from foodsat_onboard.model import MAX_THREADS, Model
from foodsat_onboard.model_source import find_model
from foodsat_onboard.native_engine import available_kernels
from foodsat_onboard.progress import track
from foodsat_onboard.tiles import network_input, split_tiles
from foodsat_shared import FoodsatError
from foodsat_shared.words import aligned

# The flight network's shape, with random weights.
EXAMPLE = Path(__file__).with_name("example")
# In tiles. At 12 pixels a tile: a 400×400 frame, the strip that a pass infers each step, and one tile.
SIZES = {"frame": (33, 33), "strip": (1, 33), "tile": (1, 1)}
LARGEST_BATCH = 1100
BUDGET_S = 0.2

Job = Callable[[], object]


def _best_s(job: Job, budget_s: float) -> float:
    best, rounds, deadline = float("inf"), 0, time.perf_counter() + budget_s
    while rounds < 2 or time.perf_counter() < deadline:
        started = time.perf_counter()
        job()
        best, rounds = min(best, time.perf_counter() - started), rounds + 1
    return best


def _batch_job(batch: BatchInterpreter, tiles: NDArray[np.int8]) -> Job:
    if batch.size == len(tiles):
        return partial(batch.run, tiles)
    parts = np.split(tiles, len(tiles) // batch.size)
    return lambda: [batch.run(part) for part in parts]


def litert_at_its_best(tflite: bytes, frame: NDArray[np.uint8], tile_px: int) -> Job:
    """Return LiteRT on `frame` at its best batch size. Its tiles are cut beforehand, untimed."""
    tiles = network_input(split_tiles(frame, tile_px))
    batches = []
    for size in range(1, min(len(tiles), LARGEST_BATCH) + 1):
        if len(tiles) % size == 0 and (batch := BatchInterpreter.if_it_takes("model.tflite", tflite, size)):
            batches.append(batch)
    if not batches:
        raise FoodsatError("model.tflite: its fixed batch does not divide the frame's tiles.")
    best = min(batches, key=lambda batch: _best_s(partial(batch.run, tiles[: batch.size]), 0.02) / batch.size)
    return _batch_job(best, tiles)


def _cpu_name() -> str:
    """A Raspberry Pi names its board; other Linux machines their CPU."""
    info = Path("/proc/cpuinfo")
    lines = info.read_text(encoding="utf-8", errors="replace").splitlines() if info.exists() else []
    fields = {key.strip(): value.strip() for key, _, value in (line.partition(":") for line in lines)}
    return fields.get("Model") or fields.get("model name") or platform.machine()


def _row(name: str, jobs: dict[str, Job]) -> dict[str, Any]:
    return {"name": name} | {f"{size}_ms": 1000 * _best_s(job, BUDGET_S) for size, job in jobs.items()}


def _litert_facts(source: Path, model: Model, frames: dict[str, NDArray[np.uint8]]) -> dict[str, Any]:
    runtime = installed_runtime()
    if runtime is None:
        return {"litert_absent": "it is not installed; the extra is foodsat[litert]"}
    try:
        tflite = find_model(source.with_suffix(".tflite") if source.is_file() else source, "litert").content
        theirs = Model(tflite)
        if theirs.id != model.id:
            return {"litert_absent": "the .tflite beside the model is another network"}
        jobs = {
            size: litert_at_its_best(tflite, frame, model.tile_px)
            for size, frame in track(frames.items(), "Frame sizes for which LiteRT is tuned")
        }
    except FoodsatError as error:
        return {"litert_absent": str(error).rstrip(".")}
    gap = np.abs(model.scores(frames["frame"]).astype(int) - theirs.scores(frames["frame"])).max()
    return {"litert": _row(RUNTIMES[runtime], jobs), "gap_to_litert": int(gap)}


def bench(path: str | os.PathLike[str] | None = None) -> dict[str, Any]:
    """Time a model or a bundle, or else a built-in network of the flight network's shape."""
    source = Path(path) if path else EXAMPLE / "model.bin"
    model = Model(source)
    rng = np.random.default_rng(0)
    frames = {
        size: rng.integers(0, 256, (rows * model.tile_px, cols * model.tile_px, model.bands), np.uint8)
        for size, (rows, cols) in SIZES.items()
    }
    models = {model.kernel: model}
    if (cores := min(os.cpu_count() or 1, MAX_THREADS)) > 1:
        models[f"{model.kernel}, {cores} threads"] = Model(source, threads=cores)
    if model.native:
        others = [kernel for kernel in reversed(available_kernels()) if kernel != model.kernel]
        models |= {kernel: Model(source, kernel=kernel) for kernel in others}
    rows = [
        _row(name, {size: partial(each.scores, frame) for size, frame in frames.items()})
        for name, each in track(models.items(), "Kernels timed")
    ]
    facts: dict[str, Any] = {
        "cpu": _cpu_name(),
        "model": str(path) if path else None,
        "kernel": model.kernel,
        "rows": rows,
    }
    facts["sizes_px"] = {size: frame.shape[:2] for size, frame in frames.items()}
    if model.native:
        facts |= _litert_facts(source, model, frames)
    if "litert" in facts:
        facts["speedup"] = {size: facts["litert"][f"{size}_ms"] / rows[0][f"{size}_ms"] for size in SIZES}
    return facts


def describe(facts: dict[str, Any]) -> Iterator[str]:
    model = facts["model"] or "a built-in network of the flight network's shape"
    yield f"{facts['cpu']}, {model}. Best times, on one thread unless stated:"
    litert = facts.get("litert")
    table = [["", *(f"{size} {height}×{width}" for size, (height, width) in facts["sizes_px"].items())]]
    for row in facts["rows"] + ([litert] if litert else []):
        table.append([row["name"], *(f"{row[f'{size}_ms']:.4f} ms" for size in SIZES)])
    if litert:
        speedups = (f"{facts['speedup'][size]:.2f}×" for size in SIZES)
        table.append([f"{facts['kernel']} over {litert['name']}", *speedups])
    yield from aligned(table)
    if litert:
        name, gap = litert["name"], facts["gap_to_litert"]
        scores = f"Their scores differ by up to {gap}." if gap else "Their scores are equal."
        yield f"{name} runs at its best batch size, on tiles that were cut for it beforehand. {scores}"
    elif "litert_absent" in facts:
        yield f"LiteRT was left out: {facts['litert_absent']}."
