"""The weather: its speed beside other libraries', and how well it matches and plans for real clouds."""

import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import gstools
import numpy as np
from PIL import Image

from benchmarks.measure import Figure, best_seconds, real_data, speedup
from benchmarks.pass_quality import (
    CLOUDY_BAND,
    SHAPE,
    campaign_of,
    map_problems,
    runs_within,
    tropical_clouds,
)
from foodsat_ground.passes.campaign.run import NEED, fly_runs, prepare
from foodsat_ground.report.intervals import ratio_interval
from foodsat_ground.weather.fields import GeneratedSky, Sky
from foodsat_ground.weather.model import PAPER_WEATHER, Scale, Weather
from foodsat_ground.weather.overlay import cloud_tiles, lay_clouds
from foodsat_ground.weather.settings import CloudSettings
from foodsat_ground.weather.stage import fit_clouds

STRIPS = 200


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


def _captured(data: Path, sky: Sky, weather: Weather, bands: Iterable[tuple[float, float]]) -> np.ndarray:
    """Return [band of cover, window of the map]: the need that plans for that weather capture under `sky`."""
    sums = []
    for problem in map_problems(data, weather):
        campaign = replace(campaign_of(problem, sky), policies=("ours",))
        flown = (fly_runs(campaign, prepare(campaign), runs_within(campaign, band, STRIPS)) for band in bands)
        sums.append([tallies.scores[..., NEED].sum() for tallies in flown])
    return np.transpose(sums)


def planning(data: Path) -> Iterator[Figure]:
    """Plan the same passes with three weathers, and fly them under the same test clouds."""
    clouds = tropical_clouds(data)
    chain = clouds.weather.model_copy(update={"scales": (), "cover_map": None})
    peers = {"the fitted chain": chain, "the paper's chain": PAPER_WEATHER}
    bands = {"50–80% cover": CLOUDY_BAND, "any cover": (0.0, 1.0)}
    ours, *others = (
        _captured(data, clouds.sky, each, bands.values()) for each in (clouds.weather, *peers.values())
    )
    for name, theirs in zip(peers, others, strict=True):
        for band, cover in enumerate(bands):
            ratio = ratio_interval(ours[band], theirs[band])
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
    yield from match(facts)
    yield from planning(data)
