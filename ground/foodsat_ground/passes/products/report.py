"""The report on a plan: a map, a timeline, battery and storage, and the targets' chances."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from numpy.typing import ArrayLike

from foodsat_ground.data.grid import Floats
from foodsat_ground.data.maps.need_map import NeedMap
from foodsat_ground.passes.coverage.chart import Chart, add_rows
from foodsat_ground.passes.fleet.planner import by_satellite
from foodsat_ground.passes.products.chances import Chances
from foodsat_ground.passes.products.handover import Handover
from foodsat_ground.passes.products.resources import Course, charge_wh, stored_mb
from foodsat_ground.passes.satellite import Satellite
from foodsat_ground.passes.schedule import targets_scheduled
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
    who = plan.fleet[0].name if len(plan.fleet) == 1 else f"{len(plan.fleet):,} satellites"
    page = Page("The plan", f"The passes of {who}, from {first} to {last} UTC.")
    figures = {"passes": f"{len(plan.passes):,}", "captures scheduled": f"{len(plan.schedule):,}"}
    if plan.contact_rows:
        figures["station contacts"] = f"{len(plan.contact_rows):,}"
    if chances:
        figures["targets are expected to be imaged clear"] = (
            f"{chances.chance[:, -1].sum():,.1f} of {len(chances.chance):,}"
        )
    page.headlines(figures)
    if not plan.passes:
        page.note("No pass in this time has anything to capture.")
    elif plan.problem.weather:
        page.text(
            "The schedule is what the policies capture under a sky that is clear, except where a forecast "
            "makes cloud likely. In flight, a satellite that sees cloud ahead departs from the schedule."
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
    header = "start (UTC)", "satellite", "captures scheduled", "captures allowed"
    add_rows(
        page,
        header,
        rows,
        "Each pass has a policy of its own, which may make at most the captures allowed.",
        "corridors.geojson",
    )
    return page


def _add_map(page: Page, plan: Handover, need_map: NeedMap | None) -> None:
    chart = Chart.around(need_map, plan.problem.targets, plan.problem.choices.cell_km)
    scheduled, imaged = targets_scheduled(plan.problem, plan.schedule), plan.problem.targets_imaged
    page.heading("Map")
    with page.figure(
        "map", "The scheduled footprints. A corridor is the ground that a pass can reach.", chart.height_in(1)
    ) as figure:
        axes = figure.subplots()
        chart.draw(axes, "")
        chart.add_outlines(axes, plan.corridors, "pass corridor", "none", style.INK, alpha=0.3)
        chart.add_outlines(axes, plan.corners, "footprint", "white", style.INK)
        chart.add_targets(axes, scheduled, "target in a scheduled footprint", "o", style.ORANGE)
        chart.add_targets(axes, ~scheduled & ~imaged, "target not scheduled", "X", style.VERMILION)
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


class _Resource(NamedTuple):
    title: str
    unit: str
    courses: list[Course | None]  # for each satellite
    limit_name: str
    limits: set[float]


def _resources(plan: Handover) -> list[_Resource]:
    """Return the battery and the storage, where any satellite has them."""
    fleet, crafts = plan.fleet, [satellite.spacecraft for satellite in plan.fleet]
    passes = by_satellite(plan.passes)
    strips = [{layout: plan.strips[layout] for layout in passes.get(satellite, ())} for satellite in fleet]
    reserves = {craft.power.reserve_wh for craft in crafts if craft.power}
    capacities = {craft.storage.capacity_mb for craft in crafts if craft.storage}
    resources = [
        _Resource("Battery", "Wh", list(map(charge_wh, fleet, strips)), "reserve", reserves),
        _Resource("Storage", "MB", list(map(stored_mb, fleet, strips)), "capacity", capacities),
    ]
    return [resource for resource in resources if any(resource.courses)]


def _draw_resource(axes: Axes, fleet: Sequence[Satellite], resource: _Resource) -> None:
    few = len(fleet) <= len(style.SERIES)
    for satellite, course in zip(fleet, resource.courses, strict=True):
        # The space keeps a name that begins with an underscore in the legend.
        look: dict[str, Any] = (
            {"label": f" {satellite.name[:24]}"} if few else {"color": style.BLUE, "alpha": 0.5}
        )
        if course:
            axes.plot(_days(course[0]), course[1], lw=0.9, **look)
    for number, limit in enumerate(sorted(resource.limits)):
        axes.axhline(limit, color=style.MUTED, ls="--", lw=1, label=None if number else resource.limit_name)
    axes.set(title=resource.title, ylabel=resource.unit, ylim=0)
    if axes.get_legend_handles_labels()[0]:
        axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=8, frameon=False, borderaxespad=0)


def _add_timeline(page: Page, plan: Handover) -> None:
    fleet, resources, (first_ms, last_ms) = plan.fleet, _resources(plan), plan.problem.window_unix_ms
    heights_in = [0.7 + 0.2 * min(len(fleet), MOST_SATELLITES_NAMED), *[1.9] * len(resources)]
    caption, end_ms = "Times are UTC.", float(last_ms)
    if resources:
        end_ms = max(satellite.span[1] for satellite in fleet)
        caption += (
            " The battery and the storage are as the schedule leaves them, with a line for each satellite. "
            "The shaded time after the plan's end is for sending the last pictures down."
        )
    page.heading("Timeline")
    with page.figure("timeline", caption, sum(heights_in) + 0.6) as figure:
        every = figure.subplots(len(heights_in), sharex=True, squeeze=False, height_ratios=heights_in)[:, 0]
        _draw_events(every[0], plan)
        for axes, resource in zip(every[1:], resources, strict=True):
            _draw_resource(axes, fleet, resource)
        for axes in every:
            axes.axvspan(*_days([last_ms, end_ms]), color=style.NO_DATA, alpha=0.5, lw=0, zorder=0)
            axes.grid(axis="x")
        every[0].set_xlim(*_days([first_ms, end_ms]))
        every[0].xaxis.set_major_locator(ticks := AutoDateLocator())
        every[0].xaxis.set_major_formatter(ConciseDateFormatter(ticks))


def _add_chances(page: Page, plan: Handover, chances: Chances, unreachable: dict[str, str]) -> None:
    days = np.unique(np.linspace(0, len(chances.days) - 1, MOST_DAYS_SHOWN).round().astype(int))
    targets, imaged = plan.problem.targets, plan.problem.targets_imaged
    windows = np.bincount(plan.access_targets, minlength=len(targets)).tolist()
    rows = []
    for index in np.argsort(chances.chance[:, -1], kind="stable").tolist():
        name, low, high = targets[index].name, chances.low[index, -1], chances.high[index, -1]
        shares = [f"{share:.0%}" for share in chances.chance[index, days]]
        settled = "already imaged" if imaged[index] else "certain" if low else "no chance"
        rows.append([name, windows[index], *shares, f"{low:.0%} to {high:.0%}" if low < high else settled])
    page.heading("Targets")
    caption = "The chance of a clear picture by the end of each day, with the least likely first."
    if chances.runs > 1:
        caption += (
            f" It comes from {chances.runs:,} simulated runs of these policies under generated clouds, "
            "without the mistakes of a real cloud detector."
        )
    header = (
        "target",
        "access windows",
        *(f"by {chances.days[day][5:]}" for day in days),
        "95% interval at the end",
    )
    add_rows(page, header, rows, caption, "chances.csv")
    if unreachable:
        add_rows(page, ("out of reach", "why"), list(unreachable.items()), "", "`foodsat plan --json`")
