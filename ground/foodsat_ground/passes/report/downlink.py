"""The report's section on what reached the ground, and how late."""

from collections.abc import Sequence

import numpy as np

from foodsat_ground.passes.campaign.campaign import Campaign
from foodsat_ground.passes.campaign.results import Results
from foodsat_ground.passes.campaign.run import PassRecord
from foodsat_ground.passes.problem import DAY_MS
from foodsat_ground.passes.report.names import COLOURS, OURS, titles_of
from foodsat_ground.report.page import Page


def add_downlink(
    page: Page, campaign: Campaign, results: Results, shown_run: int, shown: Sequence[PassRecord]
) -> None:
    if not results.downlink:
        return
    titles = titles_of(campaign)
    page.heading("What reached the ground")
    order = (
        "Each satellite sends its clear pictures in order of worth, and its cloudy ones last."
        if campaign.options.downlink_order == "worth"
        else "Each satellite sends its pictures in the order in which it took them."
    )
    judged = (
        "The bundle's network scores each rendered picture for cloud."
        if campaign.main_camera
        else "The board is taken to know exactly which pictures are cloudy."
    )
    page.text(f"{order} {judged} A capture counts only if its picture is down by the delivery deadline.")
    rows = [
        [
            title,
            *(format(count, ",.1f") for count in (each.delivered, each.delivered_clear)),
            *(f"{count.value:,.1f}" for count in (each.waiting, each.overwritten, each.no_room)),
            format(each.mean_delay_h, ",.1f"),
            f"{each.longest_delay_h:,.1f}",
        ]
        for name, title in titles.items()
        for each in [results.downlink[name]]
    ]
    header = ["policy", "delivered", "of those, clear", "still waiting", "overwritten", "no room"]
    caption = (
        "The mean number of pictures in a run. A delay is the time from a clear picture's capture until "
        "all of it is down."
    )
    page.table([*header, "mean delay, h", "longest, h"], rows, caption, OURS)

    caption = f"The worth that has reached the ground, in run {shown_run}."
    with page.figure("downlink", caption, 3.2) as figure:
        axes = figure.subplots()
        start_ms = campaign.problem.window_unix_ms[0]
        due_ms = max(satellite.span[1] for satellite in campaign.problem.fleet)
        for name, title in titles.items():
            sent = [
                (down_ms, gain)
                for record in shown
                if (deliveries := record.deliveries[name].get(record.overflight.layout))
                for down_ms, gain in zip(deliveries.down_unix_ms, record.gains[name], strict=True)
                if gain > 0
            ]
            times, gains = np.transpose([(start_ms, 0), *sorted(sent), (due_ms, 0)])
            days = (times - start_ms) / DAY_MS
            axes.step(days, np.cumsum(gains), where="post", color=COLOURS[name], label=title)
        axes.set(xlabel="days from the plan's start", ylabel="worth on the ground")
        axes.grid()
        figure.legend(loc="outside right upper")
