"""The report of a comparison, with its figures."""

import re

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from foodsat_ground.data.grid import Floats
from foodsat_ground.data.survey import Sites
from foodsat_ground.paper.study.methods import METHODS
from foodsat_ground.paper.study.predictions import Predictions
from foodsat_ground.paper.study.saliency import SHOWN, Extremes
from foodsat_ground.paper.study.scoring import RESAMPLES, SCORE_NAMES
from foodsat_ground.paper.study.words import (
    LEAKY_WARNING,
    cautions,
    interval_text,
    rows_by_split,
    score_text,
    size_text,
    summary,
)
from foodsat_ground.report import style
from foodsat_ground.report.intervals import Interval, draw_intervals
from foodsat_ground.report.page import Page
from foodsat_ground.stage import Facts

PANELS_A_ROW = 4
MOST_POINTS = 5000
OWN_PICTURES = re.compile(rf"(flattery|drivers-({'|'.join(METHODS)}))\.png")
OURS = "flight"
Cell = tuple[str, str]  # its text, and the small type below that


def draw_predictions(figure: Figure, truth: Floats, by_method: dict[str, Predictions], target: str) -> None:
    shown = slice(None, None, len(truth) // MOST_POINTS + 1)
    margin = 0.08 * np.ptp(truth)
    limits = truth.min() - margin, truth.max() + margin
    panels = figure.subplots(-(-len(by_method) // PANELS_A_ROW), PANELS_A_ROW, squeeze=False).ravel()
    for axes, (name, predictions) in zip(panels, by_method.items(), strict=False):
        axes.axline((0, 0), slope=1, color=style.MUTED, linewidth=0.8)
        axes.plot(
            truth[shown],
            predictions.need[shown].clip(*limits),
            ".",
            markersize=3,
            alpha=0.45,
            markeredgewidth=0,
        )
        axes.set(title=name, xlim=limits, ylim=limits, aspect=1)
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(PercentFormatter(1, decimals=0))
        axes.locator_params(nbins=4)
    for axes in panels[len(by_method) :]:
        axes.remove()
    figure.supxlabel(f"surveyed {target}", size="medium")
    figure.supylabel("predicted", size="medium")


def draw_saliency(figure: Figure, extremes: Extremes, truth: Floats) -> None:
    """The lowest predictions on the left, the highest on the right, and each one's saliency beneath it."""
    count = min(SHOWN, len(extremes.need) // 2)
    reach = max(100 * float(np.abs(extremes.saliency).max()), 0.01)
    # One gain for all keeps their colours comparable.
    colours = extremes.pixels[..., :3]
    gain = 1 / max(float(np.percentile(colours, 99.5)), 1)
    panels = figure.subplots(2, 2 * count + 1, width_ratios=[*[1] * count, 0.2, *[1] * count])
    for axes in panels.ravel():
        axes.set_axis_off()
    for column in range(-count, count):
        above, below = panels[:, column]
        above.imshow(np.minimum(gain * colours[column], 1))
        above.set_title(
            f"{extremes.need[column]:.0%} ({truth[extremes.site[column]]:.0%})",
            size=8,
            weight="normal",
            loc="center",
        )
        image = below.imshow(
            100 * extremes.saliency[column], cmap=style.DIFFERENCE_COLOURS, vmin=-reach, vmax=reach
        )
    figure.colorbar(image, ax=panels, label="points of need", aspect=14, pad=0.01)


def _table(page: Page, header: list[str], rows: list[list[Cell]], caption: str) -> None:
    page.include("study_table.html", header=header, rows=rows, caption=caption, ours=OURS)


def _cell(score: Facts | None, name: str) -> Cell:
    return (score_text(score, name), interval_text(score, name)) if score else ("–", "")


def _score_table(page: Page, rows: list[Facts], caption: str) -> None:
    cells = [[(row["method"], ""), *(_cell(row[name], name) for name in SCORE_NAMES)] for row in rows]
    _table(page, ["method", *SCORE_NAMES.values()], cells, caption)


def _cost_cells(row: Facts) -> list[Cell]:
    first, then, later = row["budget"].partition(", then ")
    return [
        (row["method"], row["title"]),
        (first or "–", then.lstrip(", ") + later),
        _cell(row.get("r2_above_location"), "r2"),
        (size_text(row["size_bytes"]), ""),
        (f"{row['cpu_s']:,.1f} s", f"{row['wall_s']:,.1f} s wall"),
    ]


def _bars(
    page: Page, name: str, caption: str, panels: dict[str, dict[str, Facts]], spec: str = ".2f"
) -> None:
    with page.figure(name, caption, 1 + 0.3 * max(map(len, panels.values()))) as figure:
        for axes, (label, scores) in zip(
            figure.subplots(1, len(panels), sharey=True), panels.items(), strict=True
        ):
            intervals = {method: Interval(**score) for method, score in scores.items()}
            draw_intervals(axes, intervals, label, ours=OURS if OURS in scores else "", spec=spec)


def _scores(page: Page, facts: Facts, rows: list[Facts]) -> None:
    by = facts["held_out"]["by"]
    page.heading("Spatial cross-validation")
    panels = {
        SCORE_NAMES[name]: {row["method"]: row[name] for row in rows} for name in ("r2", "within_regions")
    }
    caption = "R² rewards a broad gradient. Ranking neighbouring cells takes correlation within regions."
    _bars(page, "scores", caption, panels)
    _score_table(
        page,
        rows,
        f"In small type: 95% bootstrap intervals, from drawing whole {by} {RESAMPLES:,} times. "
        "A method that scores whole pictures gives every tile its site's bin. "
        "Chance finds 20% of the neediest fifth.",
    )
    page.heading("Methods and their cost")
    _table(
        page,
        ["method", "budget", "R² above location alone", "size", "CPU time"],
        [_cost_cells(row) for row in rows],
        "A size is that of one fold's weights. A time covers all folds and any training beforehand.",
    )


def _leak(page: Page, rows: list[Facts]) -> None:
    page.heading("The paper's leaky split")
    page.note(LEAKY_WARNING)
    _score_table(page, rows, "Leaky scores. Do not quote them as skill.")
    if paired := [row for row in rows if "flattered_by" in row]:
        panels = {
            f"gain in {SCORE_NAMES[name]}": {row["method"]: row["flattered_by"][name] for row in paired}
            for name in ("tile_bin", "r2")
        }
        _bars(
            page,
            "flattery",
            "The optimism of data leakage: the leaky score minus the held-out one.",
            panels,
            "+.2f",
        )
    if reported := [row for row in rows if row["paper_accuracy"]]:
        page.table(
            ["method", "the paper, on its data", "here, leaky"],
            (
                [row["method"], f"{row['paper_accuracy']:.1%}", score_text(row["tile_bin"], "tile_bin")]
                for row in reported
            ),
            "Right bins. The imagery, the survey and the budget all differ from the paper's.",
        )


def _drivers(page: Page, by_method: dict[str, Predictions], sites: Sites) -> None:
    shown = {name: predictions.extremes for name, predictions in by_method.items() if predictions.extremes}
    if not shown:
        return
    page.heading("What drives a prediction")
    page.text(
        "The held-out tiles or pictures that each network rates lowest (left) and highest (right), with the "
        "predicted and, in brackets, the surveyed value. Beneath each is its saliency: how far need falls "
        "when a patch is painted in the typical colour. Red patches raise need, and blue ones lower it."
    )
    for name, extremes in sorted(shown.items(), key=lambda item: item[0] != OURS):
        with page.figure(f"drivers-{name}", f"{METHODS[name].title}.", 2.05) as figure:
            draw_saliency(figure, extremes, sites.value)


def study_report(facts: Facts, by_method: dict[str, Predictions], sites: Sites) -> Page:
    held_out, leaky = rows_by_split(facts)
    page = Page(f"Predicting {facts['target']}: every method on the same folds", summary(facts))
    best = max(held_out, key=lambda row: row["r2"]["value"])
    named = {
        row["method"]: row for row in (best, *held_out) if row is best or row["method"] in (OURS, "location")
    }
    page.headlines(
        {
            f"R² of {name}{', the best' if row is best else ''}": score_text(row["r2"], "r2")
            for name, row in named.items()
        }
    )
    if notes := " ".join(cautions(facts)):
        page.note(notes)
    _scores(page, facts, held_out)
    if leaky:
        _leak(page, leaky)
    page.heading("Every site")
    height_in = 0.5 + 2.6 * -(-len(by_method) // PANELS_A_ROW)
    with page.figure(
        "predictions", "Each dot is a site, predicted by the fold that held it out.", height_in
    ) as figure:
        draw_predictions(figure, sites.value, by_method, facts["target"])
    _drivers(page, by_method, sites)
    return page
