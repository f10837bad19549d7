"""What choosing on board delivers, beside first in, first out; and how fast a picture is scored."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import foodsat_ground as fg
from benchmarks.measure import Figure, best_seconds, real_data
from benchmarks.sizing import nigeria_mission
from foodsat_ground.predict.export.pack import pack
from foodsat_ground.report.intervals import ratio_interval
from foodsat_ground.weather.built_in import BUILT_IN_WEATHER
from foodsat_onboard import Model
from foodsat_onboard.downlink import score_picture
from foodsat_onboard.native import ffi, lib
from tests.networks import FLIGHT_SPEC, flight_tflite

COVER, RUNS, PICTURE_PX = 0.4, 40, 4096


def _scoring() -> Iterator[Figure]:
    model = Model(pack(flight_tflite(), FLIGHT_SPEC))
    pixels = np.random.default_rng(0).integers(0, 256, (PICTURE_PX, PICTURE_PX, 3), np.uint8)
    strips_s, whole_s = best_seconds(lambda: score_picture(model, pixels), lambda: model.scores(pixels))
    note = f"{PICTURE_PX} pixels a side, in {strips_s:.2f} s"
    yield Figure("time in strips, over inferring the whole picture", strips_s / whole_s, "×", note=note)
    arena_bytes = lib.fs_picture_bytes(ffi.new("fs_scorer *", lib.fs_model_scorer(model.native)))
    yield Figure("working memory, for a picture of any size", arena_bytes / 1e3, "kB")


def _gains(name: str, mission: Path, target: float | None, **fixed: object) -> Iterator[Figure]:
    vary = {"overbook": [1, 2], "downlink_order": ["fifo", "worth"], "lookahead": False, **fixed}
    runs = fg.sweep(mission, vary, runs=RUNS).table("sweep-runs")
    plain, _, in_turn, chosen = runs["worth"].reshape(4, RUNS)
    captures, lost, delivered = (
        runs[key][-RUNS:].sum() for key in ("captures", "lost_to_cloud", "delivered")
    )
    for rival, worth in (("the same captures", in_turn), ("only what can be sent", plain)):
        ratio = ratio_interval(chosen, worth)
        note = f"{ratio:.2f}; {lost / captures:.0%} of captures cloudy, {delivered / captures:.0%} sent"
        yield Figure(f"{name}, over first in, first out of {rival}", ratio.value, "×", target, note=note)


def figures(full: bool) -> Iterator[Figure]:
    yield from _scoring()
    if not (data := real_data()):
        return
    with tempfile.TemporaryDirectory() as scratch:
        folder, after_cloud = Path(scratch), BUILT_IN_WEATHER.cloud_after_cloud
        cloudier = {"cloud_at_start": COVER, "cloud_after_clear": (1 - after_cloud) * COVER / (1 - COVER)}
        (folder / "weather.json").write_text(BUILT_IN_WEATHER.model_copy(update=cloudier).to_json())
        month = nigeria_mission(folder, data, weather="weather.json")
        yield from _gains("a month", month, 1.4, overwrite_cloudy=True)
        if full:
            yield from _gains("a week", month, None, days=7)
            yield from _gains("a month with no overwriting", month, None)
