"""Plans and flies one combination. It needs no bundle, so it can run on another machine."""

from dataclasses import dataclass, replace

import numpy as np

from foodsat_ground.data.grid import Floats
from foodsat_ground.passes.campaign.campaign import Campaign
from foodsat_ground.passes.campaign.downlink import CLEAR, DELIVERED, SUMMED_DELAY_H
from foodsat_ground.passes.campaign.run import CAPTURES, LOST, NEED, fly_runs, prepare
from foodsat_ground.passes.fleet.bidders import Reach
from foodsat_ground.passes.fleet.outlook import Forecaster
from foodsat_ground.passes.fleet.upload import first_upload

MEASURES = ("share", "worth", "captures", "lost_to_cloud", "targets_reached", "districts_reached")
OF_DOWNLINK = {"delivered": DELIVERED, "delivered_clear": CLEAR, "summed_delay_h": SUMMED_DELAY_H}

Runs = dict[str, Floats]  # each measure, with a value for each run


@dataclass(frozen=True)
class Flights:
    campaign: Campaign  # with nothing uploaded yet
    reaches: list[Reach]
    runs: int

    def __call__(self) -> Runs:
        campaign, problem = self.campaign, self.campaign.problem
        rivals = {f"share_{name}": at for at, name in enumerate(campaign.policies) if name != "ours"}
        progress = campaign.interruption.checked
        orders = (
            first_upload(problem, Forecaster(problem), {}, self.reaches, progress).orders
            if problem.passes
            else {}
        )
        if not orders:
            return {name: np.zeros(self.runs) for name in (*MEASURES, *rivals)}
        campaign, ours = replace(campaign, uploaded=orders), campaign.policies.index("ours")
        tallies = fly_runs(campaign, prepare(campaign), range(self.runs))
        scores, sent = tallies.scores.sum(axis=1), tallies.downlinks[:, ours]
        shares = scores[..., NEED] / (campaign.total_worth or 1)
        measures = (
            shares[:, ours],
            *scores[:, ours, [NEED, CAPTURES, LOST]].T,
            tallies.targets_reached[:, ours],
            tallies.districts[:, ours],
        )
        return (
            dict(zip(MEASURES, measures, strict=True))
            | {name: sent[:, column] for name, column in OF_DOWNLINK.items() if sent.any()}
            | {name: shares[:, at] for name, at in rivals.items()}
        )
