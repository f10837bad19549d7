"""A pass that the reader can play row by row."""

import base64
import io
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.image import imsave
from numpy.typing import NDArray

from foodsat_ground.data.grid import Floats
from foodsat_ground.orbits.ephemeris import attitudes_deg
from foodsat_ground.passes.campaign.campaign import Campaign
from foodsat_ground.passes.campaign.run import PassRecord
from foodsat_ground.passes.campaign.spots import rows_of
from foodsat_ground.passes.opportunities.layout import OrbitPass, Pass
from foodsat_ground.passes.report.names import three_digits, titles_of, top_of_scale
from foodsat_ground.report import style
from foodsat_ground.report.page import Page
from foodsat_ground.weather.opacity import is_cloudy
from foodsat_shared.times import utc_text

TELLING_COVER = 0.5
CLOUD_RGBA = (244, 246, 250, 225)


def _png(rgba: NDArray[np.uint8]) -> str:
    png = io.BytesIO()
    imsave(png, rgba, format="png")
    return "data:image/png;base64," + base64.b64encode(png.getvalue()).decode()


def _telling_pass(shown: Sequence[PassRecord]) -> PassRecord:
    """Of the passes in which ours captures most, return the one nearest to half cover."""
    enough = np.quantile([record.gains["ours"].sum() for record in shown], 0.75, method="lower")
    busy = [record for record in shown if record.gains["ours"].sum() >= enough]
    return min(busy, key=lambda record: abs(is_cloudy(record.opacity).mean() - TELLING_COVER))


def _columns(layout: Pass) -> tuple[int, Floats]:
    """Return the picture's width, and each spot's column. With no lattice, roll spreads the targets."""
    (rows, cols), visits = layout.shape, layout.visits
    lattice = np.tile(np.arange(cols, dtype=float), rows)
    if not isinstance(layout, OrbitPass) or layout.mapped.any() or not len(visits):
        return cols, np.append(lattice, visits["col"])
    frames = layout.ephemeris.frames((layout.lead_rows + visits["row"] + 0.5) * layout.step_ms)
    roll_deg = attitudes_deg(np.einsum("nij,nj->ni", frames[:, 1:], visits["point"] - frames[:, 0]))[:, 0]
    limit_deg, half = max(layout.satellite.spacecraft.attitude.max_off_nadir_deg, 1), max(rows // 6, 4)
    return 2 * half + 1, np.append(lattice, half * (1 - roll_deg / limit_deg))


def add_player(page: Page, campaign: Campaign, shown_run: int, shown: Sequence[PassRecord]) -> None:
    problem, record = campaign.problem, _telling_pass(shown)
    overflight, cloudy = record.overflight, is_cloudy(record.opacity)
    layout, cells = overflight.layout, overflight.cells
    (width, columns), rows = _columns(layout), rows_of(layout, np.arange(len(cloudy)))
    worth = problem.patch_worth[overflight.patches].sum(axis=1).reshape(layout.shape)
    known: NDArray[np.bool_] = np.zeros(layout.shape, bool)
    if problem.terrain:
        known[:] = (
            np.isfinite(problem.terrain.patch_need[overflight.patches]).any(axis=1).reshape(layout.shape)
        )
    top = top_of_scale(worth[known]) if known.any() else 1.0
    palette = colormaps[style.NEED_COLOURS].with_extremes(bad="#9aa3ad")
    lattice_clouds = cloudy[:cells].reshape(*layout.shape, 1) & known.any()

    def described(spots: NDArray[np.integer], *more: Floats) -> list[Any]:
        parts = rows[spots], columns[spots], cloudy[spots], *more
        return [[float(f"{value:.5g}") for value in spot] for spot in np.column_stack(parts)]

    rows_seen = {"ours": layout.look_ahead, "greedy": layout.look_ahead, "clairvoyant": layout.shape[0]}
    flights = [
        {
            "title": title,
            "ours": name == "ours",
            "rowsSeen": rows_seen.get(name, 0) * bool(campaign.sky),
            "captures": described(record.flown[name].spots, record.gains[name]),
        }
        for name, title in titles_of(campaign).items()
    ]
    player = {
        "rows": layout.shape[0],
        "cols": width,
        "startCol": width // 2,
        "firstStep": int(np.median([*rows[record.flown["ours"].spots], layout.shape[0] // 2])) + 1,
        "stepS": layout.step_ms / 1e3 if isinstance(layout, OrbitPass) else 0,
        "worth": _png(palette(np.where(known, worth / top, np.nan), bytes=True)),
        "clouds": _png(np.where(lattice_clouds, CLOUD_RGBA, 0).astype(np.uint8)),
        "targets": described(np.arange(cells, len(cloudy))),
        "flights": flights,
    }
    which = "The pass in run"
    if isinstance(layout, OrbitPass):
        which = f"The pass of {layout.satellite.name} at {utc_text(layout.start_unix_ms)[:19]}Z, in run"
    sentences = {
        f"{which} {shown_run}.": True,
        f"A footprint's worth runs from purple (nothing) to yellow ({three_digits(top)} or more), and grey "
        "has no data.": known.any(),
        "Squares are targets.": len(layout.visits),
        "Clouds appear in white once the policy can see them, and the blue frame is its view.": campaign.sky,
        "Dots are clear captures, joined in their order, and crosses are cloudy ones.": True,
    }
    caption = " ".join(sentence for sentence, holds in sentences.items() if holds)
    page.include("pass_player.html", player=player, caption=caption)
