"""What a campaign's report calls its policies and bands, and how it colours them."""

import numpy as np
from numpy.typing import NDArray

from foodsat_ground.passes.campaign.campaign import Campaign
from foodsat_ground.passes.campaign.results import BandResult
from foodsat_ground.report import style

OURS, BOUND = "foodsat", "upper bound"
COLOURS = {
    "straight_down": style.PURPLE,
    "blind": style.ORANGE,
    "greedy": style.GREEN,
    "ours": style.BLUE,
    "clairvoyant": style.MUTED,
}


def titles_of(campaign: Campaign) -> dict[str, str]:
    """Return each policy's title, from the simplest to the best."""
    problem = campaign.problem
    # Only down a map is the clairvoyant flight itself the bound.
    clairvoyant = "clairvoyant, pass by pass" if problem.on_orbit else BOUND
    blind = "sees no clouds" if campaign.sky else "best flight, pass by pass"
    titles = dict(zip(COLOURS, ["straight down", blind, "greedy", OURS, clairvoyant], strict=True))
    if not problem.terrain:
        del titles["straight_down"]  # it takes only the map's footprints
    return titles


def top_of_scale(worth: NDArray[np.floating]) -> float:
    """Leave the very highest off a colour scale, or one city would darken a whole map of children."""
    return float(np.nanquantile(worth, 0.99) or np.nanmax(worth) or 1)


def three_digits(value: float) -> str:
    return f"{float(f'{value:.3g}'):,.12g}"


def cover_text(band: BandResult) -> str:
    return f"{100 * band.cover_from:.0f}–{band.cover_to:.0%}"
