"""The report on coverage."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from matplotlib.dates import ConciseDateFormatter
from matplotlib.ticker import PercentFormatter

from foodsat_ground.passes.coverage.chart import Chart, add_rows
from foodsat_ground.passes.coverage.count import Coverage
from foodsat_ground.passes.flight_log import CLEAR_BELOW
from foodsat_ground.report import style
from foodsat_ground.report.page import Page
from foodsat_ground.stage import Facts
from foodsat_shared.tables import Row

AMOUNTS = {"need": "the need", "people": "the people", "people_in_need": "the people in need"}
MOST_FOOTPRINTS_DRAWN = 3000


def coverage_page(coverage: Coverage, facts: Facts, caveat: str) -> Page:
    first, last = facts["first_capture_utc"], facts["last_capture_utc"]
    when = f", from {first[:10]} to {last[:10]}" if first else ""
    logs = "one flight log" if facts["logs"] == 1 else f"{facts['logs']:,} flight logs"
    page = Page("What was imaged", f"{facts['captures']:,} captures, read from {logs}{when}.")
    figures = {
        f"of {words} imaged clear": f"{facts[f'{name}_share']:.1%}"
        for name, words in AMOUNTS.items()
        if name in coverage.shares
    }
    for name in (each for each in ("targets", "districts") if facts[each]):
        figures[f"{name} reached"] = f"{facts[f'{name}_reached']:,} of {facts[name]:,}"
    page.headlines(figures | {"captures were clear": f"{facts['clear_captures']:,} of {facts['captures']:,}"})
    if caveat:
        page.note(caveat)
    if unseen := facts["unseen_captures"]:
        page.note(
            f"{unseen:,} captures do not count as clear, since their cloud is unknown or their pictures "
            "have not come down."
        )
    if expected := np.count_nonzero(coverage.log.details["is_step"][coverage.clear]):
        page.note(
            f"{expected:,} captures count as clear because the look-ahead camera expected that. No log gives "
            "the cloud in their own pictures."
        )
    page.text(
        f"A capture is clear if its logged cloud is below {CLEAR_BELOW}. Ground counts once, however often "
        "it was captured, and a place is reached only if it lies in a clear footprint."
        + " The need is that of the map which was planned on."
        * bool(coverage.need_map)
    )
    _add_maps(page, coverage)
    if first and coverage.shares:
        _add_progress(page, coverage)
    if coverage.targets:
        page.heading("Targets")
        rows = [
            [row["target"], "yes" * row["required"], _reached(row), row["captures"], row["clear_captures"]]
            for row in sorted(coverage.target_rows, key=lambda row: (row["reached"], -row["required"]))
        ]
        header = "target", "required", "first imaged clear (UTC)", "captures", "clear"
        add_rows(page, header, rows, "The targets that are still to be imaged come first.", "targets.csv")
    _add_plan(page, coverage.pass_rows, facts)
    if coverage.districts:
        page.heading("Districts")
        rows = [
            [row["district"], _reached(row), f"{row['share_imaged']:.1%}"]
            for row in sorted(coverage.district_rows, key=lambda row: -row["share_imaged"])
        ]
        caption = "An area is reached once some of it lies in a clear footprint."
        add_rows(
            page, ("district", "first imaged clear (UTC)", "share imaged"), rows, caption, "districts.csv"
        )
    return page


def _reached(row: Row) -> str:
    return (row["first_clear_utc"] or "reached")[:16].replace("T", " ") if row["reached"] else "not yet"


def _add_maps(page: Page, coverage: Coverage) -> None:
    need_map, imaged, clear = coverage.need_map, coverage.imaged, coverage.log.captures.clear
    reached = np.array([row["reached"] for row in coverage.target_rows], bool)
    chart = Chart.around(need_map, coverage.targets, coverage.usual_km)
    page.heading("Imaged, and left")
    caption = "What was captured, and " + (
        "the need that no clear footprint holds yet." if imaged else "the targets."
    )
    with page.figure("map", caption, chart.height_in(2 if imaged else 1)) as figure:
        panels = figure.subplots(1, 2 if imaged else 1, squeeze=False)[0]
        if imaged and need_map and len(clear) > MOST_FOOTPRINTS_DRAWN:
            share = np.where(np.isnan(need_map.need), np.nan, imaged.share)
            chart.draw(panels[0], "Imaged clear", share, "share of the cell", top=1)
        else:
            chart.draw(panels[0], "Captures")
            chart.add_outlines(
                panels[0], coverage.corners[~clear], "cloudy or unknown", "none", style.VERMILION
            )
            chart.add_outlines(panels[0], coverage.corners[clear], "clear", "white", style.INK)
        if imaged and need_map:
            chart.draw(panels[1], "Need left", need_map.need * (1 - imaged.share))
        chart.add_targets(panels[-1], reached, "target reached", "o", "white")
        chart.add_targets(panels[-1], ~reached, "target left", "X", style.VERMILION)
        chart.add_legend(figure)


def _add_progress(page: Page, coverage: Coverage) -> None:
    unix_s = coverage.log.captures.unix_s
    timed = np.append(True, np.isfinite(unix_s[coverage.clear]))
    times = (1e3 * np.append(np.nanmin(unix_s), unix_s[coverage.clear])[timed]).astype("datetime64[ms]")
    with page.figure("progress", "The share imaged clear, over time in UTC.", 3) as figure:
        axes = figure.subplots()
        for name in (each for each in AMOUNTS if each in coverage.shares):
            axes.step(times, coverage.shares[name][timed], where="post", label=AMOUNTS[name])
        axes.xaxis.set_major_formatter(ConciseDateFormatter(axes.xaxis.get_major_locator()))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.set_ylim(0)
        axes.grid(axis="y")
        axes.legend(loc="upper left")


def _add_plan(page: Page, passes: Sequence[Row], facts: Facts) -> None:
    days: dict[str, Counter[str]] = {}
    keys = "passes", "logged", "scheduled", "captures", "as_scheduled", "clear_captures"
    for row in passes:
        day = days.setdefault(row.get("start_utc", "")[:10] or row["policy"], Counter())
        day.update({key: row.get(key, 1) for key in keys})
    page.heading("Against the plan")
    caption = "A satellite departs from the schedule where it sees cloud. passes.csv has a row for each pass."
    if strays := facts["captures_of_no_pass"]:
        caption += f" Another {strays:,} captures belong to no pass of the bundle, but count as imaged."
    header = "day (UTC)", "passes", "with a log", "captures scheduled", "made", "made as scheduled", "clear"
    page.table(
        header, [[day, *(f"{counts[key]:,}" for key in keys)] for day, counts in days.items()], caption
    )
