"""The weather: its speed beside other libraries', and how well it matches and plans for real clouds."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import gstools
import numpy as np
from PIL import Image

from benchmarks.measure import Figure, best_seconds, real_data, speedup
from foodsat_ground.data.need_map import read_need_map
from foodsat_ground.pipeline.clouds import fit_clouds
from foodsat_ground.plan.pass_problem import PassCells, PassRules, captured_cells
from foodsat_ground.plan.pass_table import pass_table
from foodsat_ground.plan.pass_tasking import expected_clouds
from foodsat_ground.plan.policy_file import PolicyHead, policy_bytes
from foodsat_ground.settings.clouds import CloudCoding, CloudSettings
from foodsat_ground.simulate.intervals import ratio_interval
from foodsat_ground.simulate.pass_flight import cloud_levels
from foodsat_ground.weather.fields import GeneratedSky
from foodsat_ground.weather.model import PAPER_WEATHER, Scale, Weather, read_weather
from foodsat_ground.weather.opacity import is_cloudy
from foodsat_ground.weather.overlay import cloud_tiles, lay_clouds
from foodsat_ground.weather.sources import recorded_sky
from foodsat_onboard import Policy

SHAPE = (100, 33)
RULES = PassRules(budget=20, slew=2, min_gap=0, start_col=16)
WINDOWS, STRIPS = 40, 200


def speed() -> Iterator[Figure]:
    scales = [Scale(length_steps=2**octave, share=1 / 9) for octave in range(9)]
    sky = GeneratedSky(
        Weather(cloud_at_start=0.3, cloud_after_clear=0.04, cloud_after_cloud=0.9, scales=scales)
    )
    peer = gstools.SRF(gstools.Exponential(dim=2, len_scale=30), mode_no=100, seed=0)
    for shape in SHAPE, (500, 500):
        axes = [np.arange(side) for side in shape]
        times = best_seconds(lambda shape=shape: sky.draw(shape, 0), lambda axes=axes: peer.structured(axes))
        yield speedup(
            f"a {shape[0]}×{shape[1]} cloud field, against GSTools with 100 modes", *times, at_least=2
        )

    rng = np.random.default_rng(0)
    frame, opacity = rng.integers(0, 256, (400, 400, 3), np.uint8), rng.random((400, 400), np.float32)
    white = Image.new("RGB", (400, 400), "white")

    def composite() -> np.ndarray:
        mask = Image.fromarray((opacity * 255).astype(np.uint8))
        return np.asarray(Image.composite(white, Image.fromarray(frame), mask))

    times = best_seconds(lambda: lay_clouds(frame, opacity), composite)
    yield speedup("laying clouds over a 400×400 frame, against Pillow", *times, at_least=2)
    tiles = rng.integers(0, 256, (1000, 12, 12, 3), np.uint8)
    yield Figure(
        "generated clouds over training tiles",
        1000 / best_seconds(lambda: cloud_tiles(tiles, rng))[0],
        "tiles/s",
    )


def match(facts: dict) -> Iterator[Figure]:
    history, generated, chain = facts["match"].values()
    yield Figure(
        "generated cover, less the history's", 100 * (generated["cover"] - history["cover"]), "points", -2, 2
    )
    runs = [key for key in history if "reaching" in key]
    ours, papers = (100 * max(abs(model[key] - history[key]) for key in runs) for model in (generated, chain))
    note = f"the chain alone: {papers:.1f}"
    yield Figure(
        "largest error in the share of runs that reach a length", ours, "points", at_most=5, note=note
    )


def planning(data: Path, fitted: Weather) -> Iterator[Figure]:
    """Plan the same passes with three weathers, a pixel a cell, and fly them under the test clouds."""
    need = read_need_map(data / "nigeria/stunting.tif").need.astype(float)
    views = np.lib.stride_tricks.sliding_window_view(need, SHAPE)
    corners = np.random.default_rng(0).choice(np.argwhere(np.isnan(views).mean(axis=(2, 3)) < 0.02), WINDOWS)
    sky = recorded_sky(data / "clouds/tropics-test.tif", CloudCoding(), fitted, None)
    peers = {"the fitted chain": fitted.model_copy(update={"scales": ()}), "the paper's chain": PAPER_WEATHER}
    bands = {"50–80% cover": (0.5, 0.8), "any cover": (0.0, 1.0)}
    captured = np.zeros((1 + len(peers), len(bands), WINDOWS))
    for window, corner in enumerate(corners):
        cells = PassCells(views[tuple(corner)], np.ones(SHAPE))
        strips = [
            [sky.draw_within(band, SHAPE, (window, n)) for n in range(STRIPS)] for band in bands.values()
        ]
        for sums, weather in zip(captured, (fitted, *peers.values()), strict=True):
            table = pass_table(cells, RULES, expected_clouds(weather, SHAPE, window, None))
            policy, worth = Policy(policy_bytes(PolicyHead("pass", SHAPE, 4), table)), cells.worth
            for band, opacities in enumerate(strips):
                for opacity in opacities:
                    at = captured_cells(policy.fly(cloud_levels(opacity)))
                    sums[band, window] += worth[at] @ ~is_cloudy(opacity[at])
    for name, theirs in zip(peers, captured[1:], strict=True):
        for band, cover in enumerate(bands):
            ratio = ratio_interval(captured[0, band], theirs[band])
            yield Figure(
                f"need captured by planning with the fitted field, against {name}, at {cover}",
                100 * (ratio.value - 1),
                "% more",
                at_least=0,
                note=f"95% interval {100 * (ratio.low - 1):.2f} to {100 * (ratio.high - 1):.2f}",
            )


def figures(full: bool) -> Iterator[Figure]:
    yield from speed()
    if not (data := real_data()):
        return
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch) / "weather.json"
        facts = fit_clouds([data / "clouds/tropics-history.tif"], out, CloudSettings(cloudy_from=64))
        fitted = read_weather(out)
    yield from match(facts)
    yield from planning(data, fitted)
