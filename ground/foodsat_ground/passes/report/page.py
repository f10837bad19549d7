"""The report on a pass or a campaign of them."""

from collections.abc import Sequence

import numpy as np

from foodsat_ground.passes.campaign.campaign import Campaign
from foodsat_ground.passes.campaign.results import Results
from foodsat_ground.passes.campaign.run import PassRecord, Tallies
from foodsat_ground.passes.report import charts, method
from foodsat_ground.passes.report.capture_maps import add_capture_maps
from foodsat_ground.passes.report.downlink import add_downlink
from foodsat_ground.passes.report.names import BOUND, OURS, cover_text, three_digits, titles_of
from foodsat_ground.passes.report.player import add_player
from foodsat_ground.passes.report.raw_frame import add_raw_frame
from foodsat_ground.report.page import Page
from foodsat_shared.times import utc_text

LISTED_TARGETS = 40


def campaign_page(
    campaign: Campaign,
    tallies: Tallies,
    results: Results,
    shown_run: int,
    shown: Sequence[PassRecord],
    caveat: str,
) -> Page:
    passes, runs, gain = len(campaign.uploaded), len(tallies.cover), _gain_name(campaign)
    one_pass = "One pass under clouds" if campaign.sky else "One pass"
    page = Page(one_pass if passes == 1 else f"A campaign of {passes:,} passes", _summary(campaign, runs))
    if caveat:
        page.note(caveat)
    page.heading("Results")
    _add_headlines(page, campaign, results)
    page.note(" ".join(filter(None, (method.caveats(campaign, runs), _grading_note(campaign)))))
    page.text(_bound_meaning(campaign))
    _add_policies(page, campaign, results, gain)
    if campaign.sky:
        _add_bands(page, campaign, results)
    page.heading("Captured over time")
    charts.add_gain_over_time(page, campaign, tallies, shown_run, shown, gain)
    add_downlink(page, campaign, results, shown_run, shown)
    page.heading("Where the captures fell")
    add_capture_maps(page, campaign, shown_run, shown)
    add_raw_frame(page, campaign, shown_run, shown)
    page.heading("Play a pass")
    add_player(page, campaign, shown_run, shown)
    if campaign.problem.targets:
        _add_targets(page, campaign, tallies)
    if campaign.problem.fleet:
        page.heading("The spacecraft")
        method.add_spacecraft(page, campaign)
    page.heading("How it was flown")
    page.details(method.policy_details(campaign) | method.run_details(campaign, shown_run))
    return page


def _gain_name(campaign: Campaign) -> str:
    terrain = campaign.problem.terrain
    if not terrain or campaign.problem.targets:
        return "worth"
    return "weighted " * terrain.weighted + ("true need" if campaign.options.truth else "predicted need")


def _grading_note(campaign: Campaign) -> str | None:
    if campaign.problem.terrain and not campaign.options.truth:
        return "Captures are valued by the need map that was planned on, as if it had no error; see --truth."
    if share := campaign.share_without_truth:
        return (
            f"The map of true need has no data for {share:.1%} of the area, where the predicted need counts."
        )
    return None


def _bound_meaning(campaign: Campaign) -> str:
    knowing = ", even knowing every cloud in advance" * bool(campaign.sky)
    bound = f"The upper bound is the most that any flight could capture within the pass's limits{knowing}."
    if campaign.problem.on_orbit:
        bound = (
            f"No policy can capture more than the upper bound{knowing}, if no pass makes more captures than "
            "the plan allows it. The bound need not be attainable, and other allowances might give more."
        )
    return f"{bound} The total is all the worth that is still to be captured, in reach of a pass or not."


def _summary(campaign: Campaign, runs: int) -> str:
    flights = "The pass runs down the rows of the map."
    if campaign.problem.on_orbit:
        names = sorted({orders.policy.satellite for orders in campaign.uploaded.values()})
        days = sorted(utc_text(layout.start_unix_ms)[:10] for layout in campaign.uploaded)
        who = ", ".join(names) if len(names) <= 3 else f"{len(names)} satellites"
        when = f"on {days[0]}" if days[0] == days[-1] else f"from {days[0]} to {days[-1]}"
        uploads = "one upload" if campaign.upload_count == 1 else f"{campaign.upload_count:,} uploads"
        flights = f"Simulated flights of {who}, {when}, on {uploads}."
    if not campaign.sky:
        return flights
    count = "the one run" if runs == 1 else f"each of {runs:,} runs"
    return f"{flights} In {count}, {OURS} and its baselines fly under the same clouds."


def _add_headlines(page: Page, campaign: Campaign, results: Results) -> None:
    overall, targets = results.overall, len(campaign.problem.targets)
    ours, cover = overall.policies["ours"], f", under {overall.mean_cover:.0%} mean cloud cover"
    figures = {
        f"of the upper bound{cover * bool(campaign.sky)}": (ours.share_of_bound, ".1%"),
        "of the total that there is to capture": (ours.share_of_total, ".1%"),
    }
    if targets:
        before = np.count_nonzero(campaign.problem.targets_imaged)
        earlier = f", with the {before:,} imaged before this plan" * bool(before)
        figures[f"of {targets:,} targets reached{earlier}"] = results.targets_reached["ours"], ",.1f"
    figures["times what greedy captures"] = overall.ours_over_greedy, ".2f"
    if campaign.sky:
        figures["times what a plan that sees no clouds captures"] = overall.ours_over_blind, ".2f"
    if campaign.sky and not targets:
        figures["of captures lost to cloud"] = ours.share_lost, ".1%"
    texts = {name: format(each, spec) for name, (each, spec) in figures.items() if each.value >= 0}
    # A narrow box may break its line before the interval.
    page.headlines({name: text.replace("\N{NO-BREAK SPACE}±", " ±") for name, text in texts.items()})


def _add_policies(page: Page, campaign: Campaign, results: Results, gain: str) -> None:
    overall, districts, titles = results.overall, campaign.districts, titles_of(campaign)
    spec = ",.0f" if overall.bound.value >= 100 else ".2f" if overall.bound.value >= 1 else ".3g"
    each = [overall.policies[name] for name in titles]
    columns = {
        "policy": list(titles.values()),
        gain: [format(one.need, spec) for one in each],
        "share of the bound": [format(one.share_of_bound, ".1%") for one in each],
        "share of the total": [format(one.share_of_total, ".1%") for one in each],
        "captures": [f"{one.captures:,.1f}" for one in each],
    }
    caption = "What each policy captures in a run, on average, with 95% intervals. " * (overall.runs > 1)
    caption += f"The total {gain} is {three_digits(results.total_worth)}."
    if campaign.sky:
        columns["lost to cloud"] = [format(one.share_lost, ".1%") for one in each]
    if campaign.problem.targets:
        columns["targets reached"] = [format(results.targets_reached[name], ",.1f") for name in titles]
    if districts:
        columns["districts reached"] = [format(results.districts_reached[name], ",.1f") for name in titles]
        caption += f" One clear capture reaches a district, and the map holds {districts.count:,}."
        if not campaign.options.districts:
            caption += f" Since --districts is not given, {districts.kind} stand in for them."
    rows = list(zip(*columns.values(), strict=True))
    if BOUND not in titles.values():
        share = f"{overall.bound.value / results.total_worth:.1%}" if results.total_worth else ""
        rows.append((BOUND, format(overall.bound, spec), "100.0%", share, *[""] * (len(columns) - 4)))
    page.table(list(columns), rows, caption, OURS)


def _add_bands(page: Page, campaign: Campaign, results: Results) -> None:
    page.heading("By cloud cover")
    page.text(
        "The runs are grouped by their cloud cover. That is the cloudy share of all the footprints and "
        "targets that the passes could capture. The figures of a group with few runs are rough."
    )
    charts.add_bands(page, campaign, results)
    bands = [*results.bands, results.overall] if len(results.bands) > 1 else [results.overall]
    rows = [
        [
            "all" if band is results.overall else cover_text(band),
            f"{band.runs:,}",
            format(band.policies["ours"].share_of_bound, ".1%"),
            format(band.policies["ours"].share_of_total, ".1%"),
            format(band.ours_over_blind, ".2f"),
            format(band.ours_over_greedy, ".2f"),
        ]
        for band in bands
    ]
    header = ["cover", "runs", "share of the bound", "of the total", "times sees no clouds", "times greedy"]
    page.table(
        header,
        rows,
        f"What {OURS} captures, with 95% intervals. The last row takes all runs together.",
        "all",
    )


def _add_targets(page: Page, campaign: Campaign, tallies: Tallies) -> None:
    problem, reached = campaign.problem, tallies.targets.mean(axis=0)
    visited = np.concatenate([np.unique(layout.visits["target"]) for layout in problem.to_fly])
    passes = np.bincount(visited, minlength=len(reached))
    imaged = problem.targets_imaged
    rows = [
        [
            problem.targets[number].name + " (required)" * problem.targets[number].required,
            three_digits(problem.target_worth[number]),
            f"{passes[number]:,}",
            "already imaged" if imaged[number] else f"{reached[number]:.0%}",
        ]
        for number in np.lexsort((reached, -problem.target_priority, imaged))[:LISTED_TARGETS]
    ]
    caption = f"A target is reached when {OURS} captures it clear, and the picture comes down."
    if before := np.count_nonzero(imaged):
        caption += f" Flight logs showed {before:,} imaged before this plan, and those count as reached."
    if len(rows) < len(reached):
        caption += f" These are the {len(rows)} of {len(reached):,} with the highest priority."
    page.heading("Targets")
    page.table(
        ["target", "worth left", "passes that can reach it", "runs in which it is reached"], rows, caption
    )
