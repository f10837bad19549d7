"""`foodsat clouds`."""

from collections.abc import Iterator
from pathlib import Path

import click

import foodsat_ground as fg
from foodsat_ground.cli.command import PATH, command, out_option
from foodsat_ground.stage import Facts
from foodsat_ground.weather.settings import CloudSettings
from foodsat_shared.words import aligned, counted, number_text

AXES = {"rows": "along rows", "columns": "down columns", "dates": "from scene to scene"}


def _history(history: Facts) -> str:
    scenes = counted(history["scenes"], "scene")
    dates = f" ({' to '.join(dict.fromkeys(history['dates']))})" if history["dates"] else ""
    return (
        f"Read {scenes}{dates} as {history['read_as']}: {history['valid_pixels']:,} pixels, "
        f"leaving out {history['fill_pixels']:,} of nodata."
    )


def _persistence(facts: Facts) -> str:
    used = f"Persistence from day to day: {facts['persistence']:.2f}"
    if fit := facts.get("persistence_fit"):
        doubt = "" if fit["low"] else ", which chance could explain"
        gap = counted(fit["median_gap_days"], "day")
        return (
            f"{used}. Scenes {gap} apart (median) give {fit['estimate']:.2f} "
            f"(95%: {fit['low']:.2f} to {fit['high']:.2f}){doubt}."
        )
    if "history" in facts and not facts["persistence"]:
        return f"{used}, not fitted. That takes five dated days of one place, within four months."
    return f"{used}."


def _match(match: Facts) -> Iterator[str]:
    rows = [["", "history", "generated", "chain alone"]]
    for key in match["history"]:
        name, spec = key.replace("_", " "), ".1%"
        if key.endswith("_run_px"):
            name, spec = f"mean {key.removesuffix('_run_px')} run, px", ".1f"
        rows.append([name, *(number_text(source[key], spec) for source in match.values())])
    return aligned(rows)


def describe_weather(facts: Facts) -> Iterator[str]:
    """Put `weather_facts` into words."""
    step = f"{facts['step_km']:.3g} km" if facts["step_km"] else "one cell"
    yield (
        f"Chain: p(cloud) is {facts['cloud_at_start']:.3f} at the start, {facts['cloud_after_clear']:.4f} "
        f"after clear and {facts['cloud_after_cloud']:.4f} after cloud. A step is {step}."
    )
    if "history" in facts and not facts["step_km"] and facts["chain_along"] != "dates":
        yield "  The history is not georeferenced. With --pixel-km, plans scale it to their cells."
    for axis, (after_clear, after_cloud) in facts.get("chains", {}).items():
        if axis in AXES and axis != facts["chain_along"]:
            yield f"  {AXES[axis]}: {after_clear:.4f} and {after_cloud:.4f} (for --chain-along {axis})"
    places = (
        ", and {:.0%} to {:.0%} by place".format(*facts["cover_by_place"]) if facts["cover_by_place"] else ""
    )
    yield f"Cover: {facts['cover']:.1%} in the long run{places}."
    if facts["scales"] and facts["half_correlation_steps"]:
        steps = round(facts["half_correlation_steps"])
        yield f"Spatial correlation: it falls to a half within {counted(steps, 'step')}."
    yield _persistence(facts)


def describe(facts: Facts) -> Iterator[str]:
    if "history" in facts:
        yield _history(facts["history"])
    yield from describe_weather(facts)
    if "match" in facts:
        yield from _match(facts["match"])
    yield f"Wrote {facts['out']}."


@command(describe, CloudSettings)
@click.argument("history", nargs=-1, type=PATH)
@out_option("The weather file")
def main(history: tuple[Path, ...], out: Path, settings: CloudSettings) -> Facts:
    """HISTORY is files or folders of cloud masks, cover or brightness: rasters, NetCDF, GRIB or .npy."""
    return fg.fit_weather(history, out=out, **settings.given()).summary
