"""`foodsat map`."""

from collections.abc import Iterator
from pathlib import Path

import click

import foodsat_ground as fg
from foodsat_ground.cli.command import PATH, command, out_option
from foodsat_ground.predict.map.settings import MapSettings
from foodsat_ground.stage import Facts

NOTABLE_SHARE = 0.05


def describe(facts: Facts) -> Iterator[str]:
    if facts["resumed_windows"]:
        yield f"Resumed with {facts['resumed_windows']:,} of {facts['windows']:,} windows already done."
    if facts["resampled"]:
        yield "The imagery was resampled, to one grid with the model's pixels."
    if facts.get("pixel_size_unmatched"):
        yield "The model states no pixel size, so the imagery's could not be matched to it."
    if facts["stretch"]:
        physical = facts.get("stretch_physical")
        units = ", or {:.4g} to {:.4g} in physical units,".format(*physical) if physical else ""
        low, high = facts["stretch"]
        yield f"Its values {low:g} to {high:g}{units} became 0 to 255."
    cells = f"{facts['rows']:,}×{facts['cols']:,} cells"
    size = f" of {facts['cell_km']:.3g} km" if facts["cell_km"] else ""
    method = "network" if facts["method"] == "network" else "kriging model"
    yield (
        f"The {method} scored {facts['mapped_cells']:,} of {cells}{size}: "
        f"need runs from {facts['lowest_need']:.1%} to {facts['highest_need']:.1%}."
    )
    if facts["area"] == "survey":
        reach = facts["reach_km"]
        where = f"land within about {reach:g} km of a site, in its country" if reach else "the surveyed areas"
        yield f"The map covers only {where}. Give --area to map other ground."
    if facts["cloudy_tiles"]:
        yield f"Left out as cloud: {facts['cloudy_tiles']:,} tiles; --max-cloud 1 keeps them."
    if (facts.get("unlike_share") or 0) >= NOTABLE_SHARE:
        yield f"{facts['unlike_share']:.0%} of the clear tiles are unlike all that the model was trained on."
    neediest = facts["neediest"]
    place = " (latitude {latitude:.3f}, longitude {longitude:.3f})".format(**neediest) if size else ""
    yield "The neediest cell is {},{}{}.".format(*neediest["cell"], place)
    yield f"Wrote {facts['map']}."


@command(describe, MapSettings)
@click.argument("source", type=PATH)
@click.argument("imagery", type=PATH)
@out_option("The GeoTIFF")
def main(source: Path, imagery: Path, out: Path, settings: MapSettings) -> Facts:
    """SOURCE is a run or a bundle. IMAGERY is a GeoTIFF, a VRT, a folder of scenes or bands, or a product.

    Band 1 is need and band 2 its standard deviation. If it is interrupted, the same command resumes.
    """
    return fg.map_need(source, imagery, out=out, **settings.given()).summary
