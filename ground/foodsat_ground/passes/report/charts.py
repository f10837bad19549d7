"""The charts of a campaign's report."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.ticker import PercentFormatter

from foodsat_ground.passes.campaign.campaign import Campaign
from foodsat_ground.passes.campaign.results import Results
from foodsat_ground.passes.campaign.run import NEED, PassRecord, Tallies
from foodsat_ground.passes.campaign.spots import rows_of
from foodsat_ground.passes.report.names import COLOURS, OURS, cover_text, titles_of
from foodsat_ground.report.intervals import Interval, draw_intervals, mean_interval
from foodsat_ground.report.page import Page

MOST_POINTS = 300


def _within_one(share: Interval) -> Interval:
    return Interval(*np.clip([share.value, share.low, share.high], 0, 1))


def add_bands(page: Page, campaign: Campaign, results: Results) -> None:
    caption = "What each policy captures, as a share of the upper bound, with 95% intervals."
    with page.figure("cover", caption, 2.7) as figure:
        panels = figure.subplots(1, len(results.bands), sharey=True, squeeze=False)[0]
        for axes, band in zip(panels, results.bands, strict=True):
            shares = {
                title: _within_one(band.policies[name].share_of_bound)
                for name, title in titles_of(campaign).items()
            }
            draw_intervals(axes, shares, "share of the bound", ours=OURS, spec=".0%")
            axes.set(title=f"{cover_text(band)} cover", xlim=(0, 1.25), xticks=[0, 0.5, 1])
            axes.xaxis.set_major_formatter(PercentFormatter(1))


def _draw_by_pass(axes: Axes, campaign: Campaign, tallies: Tallies, name: str, line: dict[str, Any]) -> None:
    starts = np.array([layout.start_unix_ms for layout in campaign.problem.to_fly], "datetime64[ms]")
    drawn = np.unique(np.linspace(0, len(starts) - 1, MOST_POINTS).astype(int))
    sums = tallies.scores[:, :, tallies.policies.index(name), NEED].cumsum(axis=1)[:, drawn]
    totals = [(each.value, each.low, each.high) for each in map(mean_interval, sums.T)]
    mean, low, high = np.array([(0, 0, 0), *totals, totals[-1]]).T
    # The last level is held for a while, or it would not show.
    times = np.array([starts[0], *starts[drawn], starts[-1] + (starts[-1] - starts[0]) // 20])
    axes.fill_between(times, low, high, step="post", color=line["color"], alpha=0.18, linewidth=0)
    axes.step(times, mean, where="post", **line)
    axes.xaxis.set_major_formatter(ConciseDateFormatter(AutoDateLocator()))


def _draw_by_row(axes: Axes, record: PassRecord, name: str, line: dict[str, Any]) -> None:
    layout = record.overflight.layout
    gains = np.bincount(rows_of(layout, record.flown[name].spots), record.gains[name], layout.shape[0])
    axes.plot(np.append(0, gains.cumsum()), drawstyle="steps-post", **line)


def add_gain_over_time(
    page: Page, campaign: Campaign, tallies: Tallies, shown_run: int, shown: Sequence[PassRecord], gain: str
) -> None:
    many = len(campaign.problem.to_fly) > 1
    caption = f"The {gain} that each policy has captured so far, "
    caption += "pass by pass." if many else f"row by row, in run {shown_run}."
    if many and len(tallies.cover) > 1:
        caption += " A line is the mean over the runs, and its band is the 95% interval."
    with page.figure("time", caption, 3.8) as figure:
        axes = figure.subplots()
        for name, title in reversed(titles_of(campaign).items()):
            line: dict[str, Any] = {
                "zorder": 3 if name == "ours" else 2,
                "color": COLOURS[name],
                "label": title,
                "linestyle": "--" if name == "clairvoyant" else "-",
            }
            if many:
                _draw_by_pass(axes, campaign, tallies, name, line)
            else:
                _draw_by_row(axes, shown[0], name, line)
        axes.set(xlabel="UTC" if many else "row", ylabel=f"{gain} captured")
        axes.set_ylim(bottom=0)
        axes.grid(axis="y")
        axes.legend(loc="upper left")
