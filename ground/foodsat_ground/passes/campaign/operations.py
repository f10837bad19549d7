"""One policy's side of a run: what the ground uploads, and what the satellites then capture."""

from collections.abc import Mapping

import numpy as np

from foodsat_ground.passes.campaign.baselines import best_flight
from foodsat_ground.passes.campaign.campaign import Campaign, RunSky
from foodsat_ground.passes.campaign.eyes import watch_for
from foodsat_ground.passes.campaign.grading import Grader
from foodsat_ground.passes.fleet.pilots import Orders, PassFlown, PolicyOrders, Rests
from foodsat_ground.passes.opportunities.layout import OrbitPass, Pass
from foodsat_ground.passes.problem import DAY_MS, Overflight
from foodsat_ground.passes.solver.table import Allowance
from foodsat_ground.passes.terrain import Indices
from foodsat_ground.weather.opacity import Opacity, is_cloudy

# An upload shares out anew the allowances of its own passes, and of those that start this soon after it.
# To reconsider all later passes at every upload would take time as the square of the campaign's length.
RESHARED_MS = 2 * DAY_MS
NOTHING = PassFlown(np.zeros(0, np.int32), None)


class Operator:
    """Flies one policy through a run, and plans its uploads on the logs that are down."""

    def __init__(self, campaign: Campaign, name: str, first_orders: Mapping[Pass, Orders]) -> None:
        self.campaign, self.name = campaign, name
        self.orders, self.allowances = dict(first_orders), dict(campaign.first_allowances)
        self.grader, self._rests = Grader(campaign), Rests()
        # What the ground knows to be captured. It is needed only for further uploads.
        self.known = campaign.planner.nothing_known() if campaign.options.replan_every_h else None
        self.reported: set[Pass] = set()
        self._logs_on_board: dict[OrbitPass, tuple[Indices, int]] = {}  # the clear spots, and all captures

    def upload(self, number: int) -> None:
        """Plan the passes that fly on this upload."""
        campaign, numbers = self.campaign, self.campaign.upload_numbers
        assert self.known
        self._read_logs(campaign.upload_unix_ms(number))
        self._share_out(number)
        pending = {
            each: self.orders[each] for each in numbers if each in self.orders and each not in self.reported
        }
        layouts = [layout for layout in numbers if numbers[layout] == number]
        self.orders |= campaign.orders_of(
            self.name, layouts, self.allowances, self.known, pending, campaign.interruption.checked
        )

    def _read_logs(self, now_unix_ms: float) -> None:
        assert self.known
        for layout, (spots, captures) in list(self._logs_on_board.items()):
            if layout.satellite.next_contact(layout.end_unix_ms) <= now_unix_ms:
                kept = spots[self.grader.downlinks.clear_ones_kept(layout)]
                self.known.take(self.campaign.problem.overflight(layout), kept)
                self.allowances[layout] = self.allowances[layout]._replace(captures=captures)
                self.reported.add(layout)
                del self._logs_on_board[layout]

    def _share_out(self, number: int) -> None:
        """Give the next passes what the earlier ones left unspent, and what is not promised to later ones."""
        campaign, soon, fixed = self.campaign, [], {}
        assert self.known
        horizon_ms = campaign.upload_unix_ms(number) + RESHARED_MS
        for layout, own in campaign.upload_numbers.items():
            if own == number or (own > number and layout.start_unix_ms < horizon_ms):
                soon.append(layout)
            elif own > number or layout in self.orders:
                fixed[layout] = self.allowances[layout]
        self.allowances |= campaign.planner.allowances(soon, self.known, fixed)

    def skip(self, layout: Pass) -> None:
        """Note a pass in which no policy may capture, since it can end a chain of passes."""
        self._rests.before(layout)

    def fly(
        self, overflight: Overflight, opacity: Opacity, sky: RunSky, index: int, ours: Allowance
    ) -> PassFlown:
        """`index` is the pass's place in the run. The clairvoyant flight has no plan, and spends `ours`."""
        campaign, layout, clear = self.campaign, overflight.layout, ~is_cloudy(opacity)
        rest, orders = self._rests.before(layout), self.orders.get(layout)
        if isinstance(orders, PolicyOrders):
            seed = *sky.seed, index
            watch = watch_for(layout, opacity, campaign.imagery, campaign.options, seed, sky.around)
            flown = orders.fly(clear, rest, watch)
        elif orders:
            flown = orders.fly(clear, rest)
        elif self.name == "clairvoyant" and ours.captures:
            flown = best_flight(layout, self.grader.priorities_left(overflight) * clear, ours, rest)
        else:
            return NOTHING
        self._rests.after(layout, flown)
        if self.known and orders and isinstance(layout, OrbitPass):
            self._logs_on_board[layout] = flown.spots[clear[flown.spots]], len(flown.spots)
        return flown
