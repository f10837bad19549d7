"""The settings of `foodsat compare`, and how much each network trains for its `--budget`."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, model_validator

from foodsat_ground.paper.landcover.settings import ResnetWeights
from foodsat_ground.predict.settings import Epochs, ExampleOptions
from foodsat_ground.settings import InputPaths, Seed, split_commas

RESNET_SHARE = 0.5  # in each fold
NIGHT_SHARE = 2.0  # once
LANDCOVER_SHARE = 2.0  # once for each width


def share_of(budget: int, share: float) -> int:
    return max(1, round(budget * share))


SplitName = Literal["places", "paper"]


class CompareSettings(ExampleOptions):
    methods: Annotated[tuple[str, ...], BeforeValidator(split_commas)] = Field(
        (),
        description="Run only these: commonest-bin, latitude, location, colour, random-features, "
        "night-transfer, landcover-32, landcover-256, paper-32, paper-256, paper-1024, paper-from-landcover, "
        "resnet-tiles, resnet-pictures, flight, flight-distilled, ground-map. "
        "Those already finished in --out stay in the table.",
    )
    split: SplitName = Field(
        "places",
        description="`paper` adds the paper's leaky split, and shows how much it inflates the scores.",
    )
    threshold: float | None = Field(
        None,
        gt=0,
        lt=1,
        description="The share from which a site is insecure. The default is the survey's median.",
    )
    budget: int = Field(
        8000,
        ge=1,
        le=10**9,
        description="How many tiles the paper's network trains on in each fold. The other large networks "
        "get a multiple of it, which the table states.",
    )
    epochs: Epochs = Field(None, description="The flight network's epochs, as in `train`.")
    landcover: InputPaths = Field(
        [],
        description="Land-cover pictures to start from, or a run of `train --landcover --network paper`. "
        "It may be repeated, for the widths 32 and 256.",
    )
    resnet_weights: ResnetWeights = None
    shuffle: bool = Field(False, description="Shuffle the labels first. Every method should fall to chance.")
    seed: Seed = 0

    @model_validator(mode="after")
    def _has_inputs(self) -> "CompareSettings":
        if not (self.imagery and self.survey):
            raise ValueError("A comparison needs both --imagery and --survey. Add what is missing.")
        return self
