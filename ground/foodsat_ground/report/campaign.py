"""The report on a pass or a campaign of them."""

from foodsat_ground.report import campaign_charts as charts
from foodsat_ground.report.campaign_names import BOUND, OURS, cover_text, titles_of
from foodsat_ground.report.page import Page
from foodsat_ground.report.pass_player import add_player
from foodsat_ground.simulate.campaign import Tallies
from foodsat_ground.simulate.campaign_replay import Replay
from foodsat_ground.simulate.campaign_results import Results
from foodsat_ground.simulate.campaign_setup import Campaign
from foodsat_onboard.log import utc_text


def campaign_page(campaign: Campaign, tallies: Tallies, results: Results, shown: Replay, caveat: str) -> Page:
    runs, passes = tallies.cover.shape
    graded = "true need" if campaign.options.truth else "predicted need"
    need = f"weighted {graded}" if campaign.tasking.terrain.weighted else graded
    page = Page(
        "One pass under clouds" if passes == 1 else f"A campaign of {passes:,} passes",
        _summary(campaign, runs),
    )
    if caveat:
        page.note(caveat)
    if not campaign.options.truth:
        page.note(
            "Every figure here is predicted need: the map that was planned on. Give --truth to grade on another."
        )
    elif share := campaign.patches.share_ungraded:
        page.note(
            f"The truth has no data for {share:.1%} of the ground planned on. Captures there count for no policy."
        )
    _add_overall(page, campaign, results, need)
    _add_bands(page, results, passes)
    page.heading("Need captured over time")
    charts.add_need_over_time(page, tallies, results, shown, need)
    page.heading("Where the captures fell")
    charts.add_capture_maps(page, campaign, results, shown)
    page.heading("Play a pass")
    add_player(page, campaign, results, shown)
    page.heading("How it was flown")
    _add_method(page, campaign, runs, shown)
    return page


def _summary(campaign: Campaign, runs: int) -> str:
    swaths = [layout.swath for layout in campaign.tasking.passes if layout.swath]
    flights = "The pass runs down the rows of the map."
    if swaths:
        names = sorted({swath.satellite for swath in swaths})
        first, last = (utc_text(swath.clock.start_unix_ms)[:10] for swath in (swaths[0], swaths[-1]))
        who = ", ".join(names) if len(names) <= 3 else f"{len(names)} satellites"
        flights = f"{who}, on {first}." if first == last else f"{who}, from {first} to {last}."
    return f"{flights} Each policy meets the same clouds, in {runs:,} run(s). {campaign.sky.sky.description}"


def _add_overall(page: Page, campaign: Campaign, results: Results, need: str) -> None:
    overall, districts, passes = results.overall, campaign.districts, len(campaign.tasking.passes)
    ours, blind = overall.policies["ours"], overall.policies["blind"]
    page.heading("Over all")
    figures = {
        f"of the clairvoyant bound, under {overall.mean_cover:.0%} mean cover": (
            ours.share_of_bound,
            "{:.1%}",
        ),
        "the need of a plan that sees no clouds": (overall.ours_over_blind, "{:.2f}×"),
        "the need of greedy at its best threshold": (overall.ours_over_greedy, "{:.2f}×"),
        f"of captures lost to cloud; {blind.share_lost.value:.0%} without seeing it": (
            ours.share_lost,
            "{:.1%}",
        ),
    }
    page.headlines(
        {name: form.format(each.value) for name, (each, form) in figures.items() if each.value >= 0}
    )
    spec = ",.0f" if overall.bound.value >= 1000 else ".4g" if overall.bound.value < 1 else ".2f"
    rows = [
        [title, f"{each.need:{spec}}", f"{each.share_of_bound:.1%}", f"{each.captures:,.1f}"]
        + [f"{each.share_lost:.1%}", f"{results.districts_reached[name]:.1f}"]
        for name, title in titles_of(passes).items()
        for each in [overall.policies[name]]
    ]
    if passes > 1:
        rows.append([BOUND, f"{overall.bound:{spec}}", "100%", "", "", ""])
    header = ["policy", need, "share of the bound", "captures", "lost to cloud", "districts reached"]
    caption = (
        "Means for one run, with 95% intervals. A district is reached by one clear capture; the map holds "
        f"{districts.count:,} {districts.kind}"
    )
    stand_in = (
        "." if campaign.options.districts else ", which stand in for districts unless --districts names them."
    )
    page.table(header, rows, caption + stand_in, OURS)


def _add_bands(page: Page, results: Results, passes: int) -> None:
    page.heading("By cloud cover")
    page.text(
        "Looking ahead pays most where a pass is cloudy but has gaps. Cover is counted over cells with data."
    )
    charts.add_bands(page, results, passes)
    rows = [
        [
            cover,
            f"{band.passes:,}",
            f"{band.policies['ours'].share_of_bound:.1%}",
            f"{band.ours_over_blind:.2f}",
        ]
        + [
            f"{band.ours_over_greedy:.2f}",
            f"{band.greedy_threshold:.3g}",
            f"{band.policies['blind'].share_lost:.0%}",
        ]
        for cover, band in [*((cover_text(band), band) for band in results.bands), ("all", results.overall)]
    ]
    header = [
        "cover",
        "passes",
        f"{OURS}, of the bound",
        "× sees no clouds",
        "× greedy",
        "greedy's threshold",
    ]
    caption = "In each row, greedy has the threshold that proved best on those very passes."
    if passes > 1:
        caption += " A band's bound is on its passes alone, as if the others had captured nothing."
    page.table([*header, "lost without seeing"], rows, caption, "all")


def _add_method(page: Page, campaign: Campaign, runs: int, shown: Replay) -> None:
    options, passes = campaign.options, campaign.tasking.passes
    titles = titles_of(len(passes))

    def span(name: str) -> str:
        values = [getattr(layout.rules, name) for layout in passes]
        return f"{min(values)}" if min(values) == max(values) else f"{min(values)} to {max(values)}"

    sight = "exact cloud flags"
    if options.imagery:
        sight = (
            f"the network's cloud probability on {options.imagery.name} (gain {options.gain:g}, noise "
            f"{options.noise_levels:g} levels, pointing error {options.pointing_error_px:g} px)"
        )
    lost = f" {options.lost_frames:.0%} of its frames are lost." if options.lost_frames else ""
    details = {
        titles["straight_down"]: "The best cells of the middle column, chosen on the ground.",
        titles["blind"]: "The best flight for one who knows the weather, and sees no cloud.",
        titles[
            "greedy"
        ]: "Sees the next row's clouds exactly, moves to the best clear cell within reach, and "
        "captures it if it is worth the threshold.",
        OURS: f"Flies in libfoodsat, and sees {campaign.tasking.options.look_ahead} rows of {sight}.{lost}",
        titles["clairvoyant"]: "The best flight for one who knows all the clouds of the pass.",
    }
    if len(passes) > 1:
        details[BOUND] = (
            "No flights can capture more, even knowing the clouds of every day. None need reach it."
        )
        details["planning again"] = "Before each pass, every policy learns which of its captures were clear."
    details["limits"] = (
        f"{span('budget')} captures a pass, {span('slew')} columns of slew a row, {span('min_gap')} rows between captures."
    )
    details["replay"] = (
        f"Seed {options.seed}, runs 0 to {runs - 1:,}; runs.csv lists them. The maps, the player and decisions.csv "
        f"show run {shown.run}. Add --show-run N to the same command to see another."
    )
    page.details(details)
