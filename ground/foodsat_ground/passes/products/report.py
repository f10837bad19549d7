"""The report on a plan: a map, a timeline, battery and storage, and the targets' chances."""

from collections import Counter

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from numpy.typing import ArrayLike

from foodsat_ground.data.grid import Floats
from foodsat_ground.data.maps.need_map import NeedMap
from foodsat_ground.passes.coverage.chart import Chart, add_rows
from foodsat_ground.passes.products.chances import Chances
from foodsat_ground.passes.products.handover import Handover
from foodsat_ground.passes.products.resources import charge_wh, stored_mb
from foodsat_ground.passes.settings import DAY_MS
from foodsat_ground.report import style
from foodsat_ground.report.page import Page
from foodsat_shared.times import utc_text

MOST_DAYS_SHOWN, MOST_SATELLITES_NAMED = 7, 40


def _minute(utc: str) -> str:
    return utc[:16].replace("T", " ")


def plan_page(
    plan: Handover, need_map: NeedMap | None, chances: Chances | None, unreachable: dict[str, str]
) -> Page:
    first, last = (_minute(utc_text(moment)) for moment in plan.problem.window_unix_ms)
    page = Page("The plan", f"{len(plan.fleet):,} satellite(s), from {first} to {last} UTC.")
    figures = {"passes": f"{len(plan.passes):,}", "captures scheduled": f"{len(plan.schedule):,}"}
    if plan.contact_rows:
        figures["station contacts"] = f"{len(plan.contact_rows):,}"
    if chances:
        figures["targets expected clear"] = f"{chances.chance[:, -1].sum():,.1f} of {len(chances.chance):,}"
    page.headlines(figures)
    if not plan.passes:
        page.note("No pass in this time has anything to capture.")
    elif plan.problem.weather:
        page.text(
            "The schedule is what the policies capture under a sky that is clear, except where a forecast "
            "makes cloud likely. A board that sees cloud departs from it."
        )
    _add_map(page, plan, need_map)
    if plan.fleet:
        _add_timeline(page, plan)
    if chances:
        _add_chances(page, plan, chances, unreachable)
    page.heading("Passes")
    rows = [
        [_minute(row["start_utc"]), row["satellite"], row["scheduled"], row["most_captures"]]
        for row in plan.pass_rows
    ]
    header = "start (UTC)", "satellite", "captures scheduled", "allowed"
    add_rows(page, header, rows, "Each has a policy of its own.", "corridors.geojson")
    return page


def _add_map(page: Page, plan: Handover, need_map: NeedMap | None) -> None:
    targets, named = plan.problem.targets, {row["target"] for row in plan.schedule}
    scheduled = np.array([target.name in named for target in targets], bool)
    chart, imaged = Chart.around(need_map, targets, plan.problem.choices.cell_km), plan.problem.targets_imaged
    page.heading("Map")
    with page.figure(
        "map", "The scheduled footprints, in their passes' corridors.", chart.height_in(1)
    ) as figure:
        axes = figure.subplots()
        chart.draw(axes, "")
        chart.add_outlines(axes, plan.corridors, "pass corridor", "none", style.INK, alpha=0.3)
        chart.add_outlines(axes, plan.corners, "footprint", "white", style.INK)
        chart.add_targets(axes, scheduled, "target in the schedule", "o", style.ORANGE)
        chart.add_targets(axes, ~scheduled & ~imaged, "other target", "X", style.VERMILION)
        chart.add_targets(axes, ~scheduled & imaged, "target already imaged", "o", "white")
        chart.add_legend(figure)


def _days(unix_ms: ArrayLike) -> Floats:
    """Matplotlib counts days from 1970."""
    return np.asarray(unix_ms, float) / DAY_MS


def _draw_events(axes: Axes, plan: Handover) -> None:
    lines = {satellite.name: line for line, satellite in enumerate(plan.fleet)}
    passes = [
        (one.start_unix_ms, lines[name]) for one in plan.passes if (name := one.satellite.name) in lines
    ]
    contacts = [(start_ms, lines[one.name]) for one in plan.fleet for start_ms in one.contacts[:, 0]]
    for events, label, colour, shift in (
        (passes, "pass", style.BLUE, -0.4),
        (contacts, "contact", style.ORANGE, 0),
    ):
        if events:
            unix_ms, line = np.transpose(events)
            axes.vlines(_days(unix_ms), line + shift, line + shift + 0.4, colors=colour, lw=2, label=label)
    if passes or contacts:
        axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False, borderaxespad=0)
    step = -(-len(lines) // MOST_SATELLITES_NAMED)
    axes.set_yticks(range(len(lines))[::step], [name[:24] for name in lines][::step])
    axes.set(title="Passes and contacts", ylim=(len(lines) - 0.4, -0.6))


def _add_timeline(page: Page, plan: Handover) -> None:
    fleet = plan.fleet
    strips = [
        {layout: own for layout, own in plan.strips.items() if layout.satellite is one} for one in fleet
    ]
    powers, stores = [one.spacecraft.power for one in fleet], [one.spacecraft.storage for one in fleet]
    panels = [
        (
            "Battery",
            "Wh",
            list(map(charge_wh, fleet, strips)),
            "reserve",
            {one.reserve_wh for one in powers if one},
        ),
        (
            "Storage",
            "MB",
            list(map(stored_mb, fleet, strips)),
            "capacity",
            {one.capacity_mb for one in stores if one},
        ),
    ]
    panels = [panel for panel in panels if any(panel[2])]
    heights_in = [0.7 + 0.2 * min(len(fleet), MOST_SATELLITES_NAMED), *[1.9] * len(panels)]
    first_ms, last_ms = plan.problem.window_unix_ms
    caption = "Times are UTC. The shaded time after the plan's end is for sending the last pictures down."
    caption += " Battery and storage follow the schedule, with a line for each satellite." * bool(panels)
    page.heading("Timeline")
    with page.figure("timeline", caption, sum(heights_in) + 0.6) as figure:
        every = figure.subplots(len(heights_in), sharex=True, squeeze=False, height_ratios=heights_in)[:, 0]
        _draw_events(every[0], plan)
        for axes, (title, unit, courses, limit, levels) in zip(every[1:], panels, strict=True):
            for satellite, course in zip(fleet, courses, strict=True):
                few = len(fleet) <= len(style.SERIES)
                look = {"label": f" {satellite.name[:24]}"} if few else {"color": style.BLUE, "alpha": 0.5}
                if course:
                    axes.plot(_days(course[0]), course[1], lw=0.9, **look)
            for number, level in enumerate(sorted(levels)):
                axes.axhline(level, color=style.MUTED, ls="--", lw=1, label=None if number else limit)
            axes.set(title=title, ylabel=unit, ylim=0)
            if axes.get_legend_handles_labels()[0]:
                axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=8, frameon=False, borderaxespad=0)
        end_ms = max(one.span[1] if panels else last_ms for one in fleet)
        for axes in every:
            axes.axvspan(*_days([last_ms, end_ms]), color=style.NO_DATA, alpha=0.5, lw=0, zorder=0)
            axes.grid(axis="x")
        every[0].set_xlim(*_days([first_ms, end_ms]))
        every[0].xaxis.set_major_locator(ticks := AutoDateLocator())
        every[0].xaxis.set_major_formatter(ConciseDateFormatter(ticks))


def _add_chances(page: Page, plan: Handover, chances: Chances, unreachable: dict[str, str]) -> None:
    days = np.unique(np.linspace(0, len(chances.days) - 1, MOST_DAYS_SHOWN).round().astype(int))
    targets, windows = plan.problem.targets, Counter(row["target"] for row in plan.access_rows)
    rows = []
    for index in np.argsort(chances.chance[:, -1], kind="stable").tolist():
        name, low, high = targets[index].name, chances.low[index, -1], chances.high[index, -1]
        shares = [f"{share:.0%}" for share in chances.chance[index, days]]
        settled = (
            "already imaged" if plan.problem.targets_imaged[index] else "certain" if low else "no chance"
        )
        rows.append([name, windows[name], *shares, f"{low:.0%} to {high:.0%}" if low < high else settled])
    page.heading("Targets")
    caption = "The chance of a clear picture by the end of each day, with the least likely first."
    if chances.runs > 1:
        caption += f" It comes from {chances.runs:,} flights of these policies under fresh clouds."
    header = "target", "windows", *(f"by {chances.days[day][5:]}" for day in days), "95% interval at the end"
    add_rows(page, header, rows, caption, "chances.csv")
    if unreachable:
        add_rows(page, ("out of reach", "why"), list(unreachable.items()), "", "`foodsat plan --json`")
