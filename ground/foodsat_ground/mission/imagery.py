"""Whether a plan's flights can use the imagery that a mission file offers them by default."""

from collections.abc import Iterable

from foodsat_ground.mission.settings import PlanSettings
from foodsat_ground.passes.spacecraft import Spacecraft


def has_use_for_imagery(plan: PlanSettings, designs: Iterable[Spacecraft], scores_captures: bool) -> bool:
    """On an orbit, pixels serve only to find cloud: ahead, or in the captures that await the downlink."""
    if not plan.has_orbits:
        return True
    return plan.cloud and any(each.lookahead or (scores_captures and each.station) for each in designs)
