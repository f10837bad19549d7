"""What one policy's captures in a run are worth. Only a clear picture that reaches the ground pays."""

from dataclasses import dataclass

import numpy as np

from foodsat_ground.data.grid import Floats
from foodsat_ground.passes.campaign.campaign import Campaign
from foodsat_ground.passes.campaign.downlink import DELIVERED, Downlinks
from foodsat_ground.passes.fleet.ledger import Ledger
from foodsat_ground.passes.fleet.pilots import Flags, PassFlown
from foodsat_ground.passes.opportunities.layout import OrbitPass, Pass
from foodsat_ground.passes.problem import Overflight
from foodsat_ground.passes.terrain import Indices
from foodsat_ground.weather.opacity import Opacity, cloud_levels, is_cloudy


@dataclass(frozen=True)
class Grades:
    """Those of one pass, with an entry for each capture."""

    spots: Indices
    clear: Flags
    gains: Floats
    gross: Floats  # what each would gain if nothing had been captured before


class Grader:
    def __init__(self, campaign: Campaign) -> None:
        self._campaign = campaign
        self.grades: dict[Pass, Grades] = {}
        self.downlinks = Downlinks(campaign.problem.to_fly, campaign.options.downlink_order == "worth")
        self._start_afresh()

    def _start_afresh(self) -> None:
        campaign = self._campaign
        self._ledger = Ledger.empty(*campaign.true_worth)
        # The last entry stands for ground that lies in no square.
        self._squares = np.zeros(campaign.districts.count + 1 if campaign.districts else 1, bool)
        self._places = np.zeros(campaign.places_held.count, bool)

    @property
    def targets_reached(self) -> Flags:
        """Those that the logs showed imaged before the plan was made count too."""
        problem = self._campaign.problem
        return self._places[: len(problem.targets)] | problem.targets_imaged

    @property
    def districts_reached(self) -> int:
        named = self._places[len(self._campaign.problem.targets) :]
        return int(np.count_nonzero(self._squares[:-1]) + np.count_nonzero(named))

    def priorities_left(self, overflight: Overflight) -> Floats:
        """Return what each spot is still worth, with the precedence that a required target has."""
        problem, targets = self._campaign.problem, overflight.targets
        worth = self._ledger.worth_left(overflight)
        precedence = (problem.target_priority - problem.target_worth)[targets]
        worth[overflight.cells :] += precedence * (self._ledger.targets_taken[targets] == 0)
        return worth

    def grade(self, overflight: Overflight, flown: PassFlown, opacity: Opacity) -> Floats:
        """Return each capture's gain. `settle` changes that array if a clear picture never comes down."""
        spots, layout = flown.spots, overflight.layout
        clear = ~is_cloudy(opacity[spots])
        grades = self.grades[layout] = Grades(spots, clear, *np.zeros((2, len(spots))))
        self._credit(overflight, grades, clear)
        if len(spots) and isinstance(layout, OrbitPass) and layout.satellite.spacecraft.station:
            camera = self._campaign.main_camera
            cloud = camera.cloud_levels(layout, spots, opacity) if camera else cloud_levels(opacity[spots])
            self.downlinks.store(layout, flown, cloud, clear)
        return grades.gains

    def settle(self) -> None:
        """Send what was captured. If a clear picture stays on board, grade all again without it."""
        self.downlinks.send()
        down = {layout: each.fates == DELIVERED for layout, each in self.downlinks.deliveries.items()}
        if any((self.grades[layout].clear & ~flags).any() for layout, flags in down.items()):
            self._start_afresh()
            for layout, grades in self.grades.items():
                overflight = self._campaign.problem.overflight(layout)
                self._credit(overflight, grades, grades.clear & down.get(layout, True))

    def _credit(self, overflight: Overflight, grades: Grades, pays: Flags) -> None:
        campaign, spots = self._campaign, grades.spots[pays]
        grades.gains[:] = grades.gross[:] = 0
        grades.gains[pays], grades.gross[pays] = self._ledger.take(overflight, spots).T
        central_patches = overflight.inner_patches[spots[spots < overflight.cells]]
        self._squares[campaign.patch_districts[central_patches]] = True
        self._places[campaign.places_held.by(overflight.layout, spots)] = True
