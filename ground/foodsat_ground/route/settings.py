"""The settings of searching for a route and of planning one."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from foodsat_ground.settings import Applies, Cell, Seed, Settings, rules
from foodsat_ground.tasking.settings import PlanOptions

MAX_SAMPLES = 10**7

Cost = Literal["moves", "need", "distance"]
Neighbours = Annotated[Literal[4, 8], BeforeValidator(lambda given: {"4": 4, "8": 8}.get(str(given), given))]


class RouteSettings(Settings):
    APPLIES = rules(
        Applies("draws sigma correlation_cells", "with `samples`", lambda samples: samples),
        Applies(
            "correlation_cells",
            "on correlated draws, which `draws independent` makes only for a report",
            lambda draws, has_report: draws != "independent" or has_report,
        ),
    )

    start: Cell | None = Field(None, description="ROW,COL to start from. By default a random far cell.")
    goal: Cell | None = Field(None, description="ROW,COL to end at. By default the neediest cell.")
    cost: Cost = Field("moves", description="Minimise the moves, the shortfall of need, or the distance.")
    neighbours: Neighbours = Field(4, description="8 allows diagonal moves, which cut no corner.")
    samples: int | None = Field(
        None, ge=2, le=MAX_SAMPLES, description="Also search this many Monte Carlo draws of the map's errors."
    )
    draws: Literal["correlated", "independent"] | None = Field(
        None,
        description="Spatially correlated errors (the default, if known), or the paper's independent ones.",
    )
    sigma: float | None = Field(
        None,
        ge=0,
        description="The errors' standard deviation, in the map's units, in place of the map's own.",
    )
    correlation_cells: float | None = Field(
        None, gt=0, le=1e6, description="The distance over which the errors' correlation falls to 1/e."
    )
    seed: Seed = 0


MAX_LOOK_AHEAD = 32


class RouteOptions(PlanOptions):
    start: Cell | None = Field(
        None, description="Route: ROW,COL to start from. By default a random far cell."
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
