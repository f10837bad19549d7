"""What a user gets, by the public functions: passes from raw frames, in one upload, under all skies."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import foodsat_ground as fg
from benchmarks.measure import Figure, real_data
from foodsat_ground.weather.opacity import CLOUDY_BRIGHTNESS

RIVALS = {"greedy": "a greedy policy that knows the clouds", "blind": "the best plan that sees no clouds"}


def _campaign(data: Path, title: str, satellite: str, days: int, runs: int) -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as scratch:
        plan = fg.plan_passes(
            data / "nigeria/stunting.tif",
            weather=fg.fit_weather(data / "clouds/tropics-history.tif", cloudy_from=CLOUDY_BRIGHTNESS).path,
            spacecraft=data / "spacecraft/cubesat.toml",
            tle=data / "orbits/resource.tle",
            satellite=satellite,
            start="2026-05-31",
            days=days,
            budget=15,
            products=False,
            out=Path(scratch, "bundle"),
        )
        for sight, imagery in (("raw frames", data / "nigeria/day.tif"), ("exact flags", None)):
            flown = fg.simulate(plan, clouds=data / "clouds/tropics-test.tif", imagery=imagery, runs=runs)
            yield from _figures_of(f"{title}, on {sight}", flown.summary)


def _figures_of(title: str, summary: dict) -> Iterator[Figure]:
    overall = summary["overall"]
    need = {name: each["need"]["value"] for name, each in overall["policies"].items()}
    note = (
        f"{summary['runs']} runs of {summary['passes']} passes, at a mean cover of "
        f"{overall['mean_cover']:.0%}"
    )
    yield Figure(f"{title}: of the clairvoyant", 100 * need["ours"] / need["clairvoyant"], "%", note=note)
    for name, rival in RIVALS.items():
        ratio = overall[f"ours_over_{name}"]
        yield Figure(f"over {rival}", ratio["value"], "×", note=f"{ratio['low']:.3f} to {ratio['high']:.3f}")


def figures(full: bool) -> Iterator[Figure]:
    if data := real_data():
        yield from _campaign(data, "one CubeSat for four weeks", "SKYSAT-C1", 28, 20 if full else 5)
        yield from _campaign(
            data, "a CubeSat on each SkySat's orbit for a week", "SKYSAT*", 7, 10 if full else 3
        )
