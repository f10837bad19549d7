"""What a plan of a route takes."""

from pydantic import Field

from foodsat_ground.settings.base import Cell
from foodsat_ground.settings.plan.common import PlanOptions

MAX_LOOK_AHEAD = 32


class RouteOptions(PlanOptions):
    start: Cell | None = Field(
        None, description="Route: ROW,COL to start from. By default a seeded far cell."
    )
    goal: Cell | None = Field(None, description="Route: ROW,COL to end at. By default the neediest cell.")
    horizon: int | None = Field(
        None, ge=0, description="Route: the most moves. By default twice the fewest that reach the goal."
    )
    discount: float | None = Field(
        None,
        gt=0,
        le=0.999,
        description="Route: also solve the paper's discounted reward with this γ, on the ground only.",
    )
