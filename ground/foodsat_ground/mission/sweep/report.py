"""The report on a sweep."""

import math
from collections.abc import Sequence
from itertools import cycle, islice

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from foodsat_ground.mission.sweep.words import label_of, notes_of, table_of, verdict_of
from foodsat_ground.report import style
from foodsat_ground.report.page import Page
from foodsat_ground.stage import Facts

MARKERS = "os^D"
MOST_LINES, MOST_NOTES, MOST_TICKS, LABEL_LETTERS = 20, 10, 20, 60
LOG_FROM_RATIO = 8


def sweep_page(mission_name: str, summary: Facts, caveat: str) -> Page:
    rows, runs = summary["combinations"], summary["runs"]
    skies = "one sky" if runs == 1 else f"the same {runs:,} skies"
    page = Page(
        f"A sweep of {mission_name}",
        f"{len(rows):,} combinations were planned and flown under {skies}, on {summary['sees']}.",
    )
    for note in filter(None, (caveat, *islice(notes_of(summary), MOST_NOTES))):
        page.note(note)
    page.heading("What each combination delivers")
    page.text(verdict_of(summary))
    caption = "The share of all worth that is captured clear and down in time, with 95% intervals."
    with page.figure("sweep", caption, 4.4) as figure:
        if _draw_shares(figure.subplots(), summary):
            figure.legend(loc="outside right upper")
    header, *lines = table_of(summary)
    caption = (
        "Means for one run. The ratio to the first combination compares each run with the one under the same "
        "clouds. A delay runs from a clear picture's capture until it is down."
    )
    page.table(header, lines, caption)
    page.heading("How it was flown")
    clouds = dict.fromkeys(filter(None, (row.get("clouds") for row in rows)))
    page.details(
        {
            "clouds": " ".join(islice(clouds, MOST_NOTES)) or "Cloud does not matter to this mission.",
            "the total": "All that the map and the targets are worth, whether or not a pass reaches them.",
            "tables": "sweep.csv has every figure with its interval, and sweep-runs.csv has each run.",
        }
    )
    return page


def _numbers(texts: Sequence[str]) -> list[float] | None:
    try:
        return [float(text) for text in texts]
    except ValueError:
        return None


def _scale_x_axis(axes: Axes, places: dict[str, float], numbers: list[float] | None) -> None:
    """Values that grow by factors, such as 1, 2, 4 and 8, get a logarithmic axis."""
    if not numbers:
        axes.set_xlim(-0.5, len(places) - 0.5)
    elif 0 < LOG_FROM_RATIO * min(numbers) <= max(numbers) and np.median(numbers) < np.mean(numbers):
        axes.set_xscale("log")
        axes.minorticks_off()
    ticks = list(places)[:: math.ceil(len(places) / MOST_TICKS)]
    axes.set_xticks([places[text] for text in ticks], [text[-LABEL_LETTERS // 2 :] for text in ticks])


def _draw_shares(axes: Axes, summary: Facts) -> bool:
    """The key with the most values runs along the chart. Return whether it needs a legend."""
    rows = summary["combinations"]
    values = {key: list(dict.fromkeys(row["values"][key] for row in rows)) for key in summary["keys"]}
    along = max(values, key=lambda key: len(values[key]))
    numbers = _numbers(values[along])
    places: dict[str, float] = dict(zip(values[along], numbers or range(len(values[along])), strict=True))
    lines: dict[str, list[tuple[float, ...]]] = {}
    for row in rows:
        label = label_of(
            {key: text for key, text in row["values"].items() if key != along and len(values[key]) > 1}
        )
        if share := row["figures"].get("share"):
            point = places[row["values"][along]], share["value"], share["high"] - share["value"]
            lines.setdefault(label, []).append(point)
    for number, ((label, points), marker) in enumerate(zip(lines.items(), cycle(MARKERS), strict=False)):
        x, share, margin = np.array(sorted(points)).T
        # Categories have no order, so they are not joined, and stand side by side.
        x = x if numbers else x + (number - (len(lines) - 1) / 2) * 0.3 / len(lines)
        form = marker + "-" * bool(numbers)
        axes.errorbar(x, share, np.nan_to_num(margin), fmt=form, capsize=3, label=label[:LABEL_LETTERS])
    _scale_x_axis(axes, places, numbers)
    if goal := summary["goal"]:
        axes.axhline(goal, color=style.MUTED, linestyle="--", linewidth=1)
        axes.annotate(
            "goal", (0.005, goal), xycoords=("axes fraction", "data"), va="bottom", color=style.MUTED
        )
    axes.set(xlabel=along, ylabel="share of the total", ylim=(0, 1.05 * axes.get_ylim()[1]))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid()
    return 1 < len(lines) <= MOST_LINES
