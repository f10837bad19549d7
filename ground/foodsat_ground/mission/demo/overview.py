"""The demo's one page. It borrows its pictures from the stages' own reports, and links to those."""

import os
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import quote

from foodsat_ground.data.maps.need_map import read_need_map
from foodsat_ground.mission.demo.panel import add_panel
from foodsat_ground.passes.report.names import OURS
from foodsat_ground.report.intervals import Interval
from foodsat_ground.report.maps import draw_map
from foodsat_ground.report.page import REPORT, WIDTH_IN, Page
from foodsat_ground.route.simulation.results import PAPER
from foodsat_ground.stage import Facts
from foodsat_shared.manifest import NEED_MAP, SCHEDULE

METHODS = {
    "network": "the network that flies",
    "ground_map": "the kriging model",
    "location": "location alone",
}
POLICIES = {
    "straight_down": "looks straight down",
    "blind": "plans, but sees no clouds",
    "greedy": "greedy, and told the clouds exactly",
    "ours": OURS,
}


def overview_page(facts: Facts, folder: Path) -> Page:
    """`folder` is where the page will lie."""
    week = facts["week"]
    bundle, flown, counted = week["build"]["bundle"], week["simulation"], week["coverage"]
    page = Page(
        "From a survey to a week in orbit",
        "foodsat predicts child stunting from satellite pictures, and decides on board where to look next, "
        "under clouds. Everything on this page was computed by the demo.",
    )
    if caveat := week["caveat"] or facts["caveat"]:
        page.note(caveat)
    raw_frame = flown["report"].with_name("raw_frame.png")
    add_panel(page, bundle, raw_frame, counted["report"].with_name("footprints.geojson"))
    _add_need_map(page, week["build"])
    for route in [each for each in facts["simulations"] if each["mission"] == "route"][:1]:
        _add_route(page, route)
        _add_links(page, folder, {"The route's full report": route["report"]})
    products = _add_schedule(page, week["build"])
    _add_links(page, folder, {"The plan's full report": products / REPORT, SCHEDULE: bundle / SCHEDULE})
    _add_flight(page, flown, raw_frame)
    _add_links(page, folder, {"The simulation's full report, which replays each pass": flown["report"]})
    _add_coverage(page, counted, flown)
    _add_links(page, folder, {"The full report on coverage": counted["report"]})
    page.heading("Next")
    page.text(
        "Edit week.toml, cubesat.toml or towns.csv in the demo's folder, and run the demo again. The "
        "network is not trained twice. The manual's tutorial leads on to a plan of your own."
    )
    return page


def _add_links(page: Page, folder: Path, files: Mapping[str, Path]) -> None:
    page.links(
        {words: quote(os.path.relpath(path, folder)) for words, path in files.items() if path.exists()}
    )


def _borrow(page: Page, name: str, picture: Path, caption: str, width_in: float = WIDTH_IN) -> None:
    """The stages of an edited mission may not draw every picture."""
    if picture.exists():
        page.picture(name, picture.read_bytes(), caption, width_in)


def _add_need_map(page: Page, built: Facts) -> None:
    if "map" not in built:
        return
    trained, need_map = built["train"], read_need_map(built["bundle"] / NEED_MAP)
    page.heading("The need map")
    page.text(
        f"A small network learns {trained['target']} from the imagery around {trained['sites']:,} surveyed "
        "sites. On the ground, a kriging model also uses where each site lies, and the better of the two "
        "makes the map. Each R² below comes from sites that were held out of training. Where location alone "
        "does as well, the imagery adds nothing to the ranking."
    )
    page.headlines(
        {f"R², {words}": f"{trained['scores'][name]['r2']:.2f}" for name, words in METHODS.items()}
    )
    caption = f"Cells are {built['map']['cell_km']:.0f} km wide. Grey ground lies beyond the survey's reach."
    layers = {"Predicted need": need_map.need, "Its standard deviation": need_map.std}
    with page.figure("need", caption, 4) as figure:
        for axes, (title, values) in zip(figure.subplots(1, 2), layers.items(), strict=True):
            if values is None:
                axes.remove()
            else:
                draw_map(axes, values, trained["target"], need_map.grid, title=title, percent=True)


def _add_route(page: Page, route: Facts) -> None:
    page.heading("The paper's route")
    page.text(
        "The paper's mission has no orbit. A camera moves from cell to cell towards the neediest one, and "
        "pays least for cells that are needy and clear. The paper's policy looks its move up in a table. "
        "foodsat also searches the cells in view, and so goes round the clouds. The figures are mean costs "
        f"over {route['runs']:,} cloud fields, with 95% intervals, and lower is better."
    )
    costs = {name: route["policies"][name]["cost"] for name in (PAPER, route["ours"])}
    costs["clairvoyant bound"] = route["bound"]
    page.headlines({name: f"{Interval(**cost):.1f}" for name, cost in costs.items()})
    caption = "The paper's seven pictures, for a typical cloud field. The reward is need, scaled from 0 to 1."
    _borrow(page, "route", route["report"].with_name("panel.png"), caption)


def _add_schedule(page: Page, built: Facts) -> Path:
    """Return the folder of the plan's products."""
    plan = built["plans"][0]
    page.heading("A CubeSat's schedule")
    page.text(
        "A satellite is bound to its orbit, slews slowly, and can send only so many pictures down. The "
        "ground finds each daylight pass, shares the battery, storage and downlink among them, and writes a "
        "policy for each. The schedule is what those policies capture under a clear sky."
    )
    page.headlines(
        {
            "passes": f"{len(plan['policies']):,}",
            "captures scheduled": f"{plan['scheduled_captures']:,}",
            "named targets in the schedule": f"{plan['scheduled_targets']:,} of {plan['targets']:,}",
            "of policies to upload": f"{sum(plan['policies'].values()) / 1000:,.0f} kB",
        }
    )
    products: Path = built["bundle"] / (plan.get("products") or "products")
    caption = "The scheduled footprints. Thin lines bound the ground that each pass can reach."
    _borrow(page, "schedule", products / "map.png", caption, 9)
    caption = "Passes and station contacts in UTC, and the battery and storage under the schedule."
    _borrow(page, "timeline", products / "timeline.png", caption)
    return products


def _add_flight(page: Page, flown: Facts, raw_frame: Path) -> None:
    overall = flown["overall"]
    page.heading("The week under clouds")
    page.text(
        f"The flight library flies the week as uploaded, {flown['runs']:,} times, on {flown['sees']}, and "
        f"leaves the schedule where it sees cloud. {flown['clouds']}"
    )
    caption = "A rendered frame of the look-ahead camera, with each footprint as the board judged it. The "
    caption += "satellite flies towards the top."
    _borrow(page, "raw_frame", raw_frame, caption, 8)
    rows = [
        [
            words,
            f"{Interval(**each['share_of_bound']):.0%}",
            f"{each['captures']:,.0f}",
            f"{Interval(**each['share_lost']):.0%}",
        ]
        for name, words in POLICIES.items()
        if (each := overall["policies"].get(name))
    ]
    page.table(
        ["policy", "worth captured, as a share of the bound", "captures", "lost to cloud"],
        rows,
        f"Means with 95% intervals, under {overall['mean_cover']:.0%} mean cover, graded on "
        f"{flown['graded_on']}. All policies meet the same clouds, but foodsat has to find them in "
        "the frames. The bound is the most that the plan's "
        "allowances could capture if all the clouds were known in advance.",
        OURS,
    )


def _add_coverage(page: Page, counted: Facts, flown: Facts) -> None:
    lost = Interval(**flown["overall"]["policies"]["ours"]["share_lost"])
    page.heading("Coverage")
    page.text(
        "Afterwards, the flight log says what was imaged clear, and the next plan starts from what is left. "
        f"The figures below are from run {flown['shown_run']} alone, which was chosen for its pictures. Over "
        f"all {flown['runs']:,} runs, {lost:.0%} of the captures were lost to cloud."
    )
    figures = {"captures were clear": f"{counted['clear_captures']:,} of {counted['captures']:,}"}
    if counted["need_share"] is not None:
        figures["of the map's need imaged clear"] = f"{counted['need_share']:.1%}"
    if counted["targets"]:
        figures["named targets imaged clear"] = f"{counted['targets_reached']:,} of {counted['targets']:,}"
    page.headlines(figures)
    caption = "What was captured, and the need that no clear picture holds yet."
    _borrow(page, "coverage", counted["report"].with_name("map.png"), caption)
