"""Settings of `foodsat train --landcover`."""

from typing import Annotated, Literal

from pydantic import Field

from foodsat_ground.predict.settings import Epochs, LearningRate
from foodsat_ground.settings import Applies, InputPath, Seed, Settings, rules

# The tile that the flight-size network's convolutions reduce to one score.
VOTER_PX = 12
PAPER_ONLY = ("dense", "initialiser", "near_infrared")

Network = Literal["paper", "flight", "resnet"]
Initialiser = Literal["xavier", "he"]
ResnetWeights = Annotated[
    InputPath | None,
    Field(
        description="A folder with the model.safetensors of timm/resnet18.a1_in1k. "
        "Without it, that file comes from Hugging Face."
    ),
]


class LandcoverOptions(Settings):
    APPLIES = rules(
        Applies(" ".join(PAPER_ONLY), "with `network paper`", lambda network: network == "paper"),
        Applies("resnet_weights", "with `network resnet`", lambda network: network == "resnet"),
    )

    seed: Seed = 0
    epochs: Epochs = None
    learning_rate: LearningRate = None
    landcover: InputPath | None = Field(
        None,
        description="Learn land cover from SAT-6 (its .mat file, or the folder of its CSV files), or from a "
        "folder or zip with a folder for each class.",
    )
    network: Network = Field("flight", description="Land cover: the network to train.")
    dense: int = Field(32, ge=1, le=4096, description="Land cover: the width of the paper's dense layer.")
    initialiser: Initialiser = Field("xavier", description="Land cover: how the paper's network starts.")
    l2: float | None = Field(
        None, ge=0, le=1, description="Land cover: the penalty on weights. Each network has its own default."
    )
    coarsen: float = Field(
        1.0, ge=1, le=64, description="Land cover: lower the resolution by this factor. The paper's is 2.4."
    )
    near_infrared: bool = Field(
        False, description="Land cover: give the paper's network SAT-6's fourth band."
    )
    search: int = Field(
        0,
        ge=0,
        le=1000,
        description="Land cover: first try N learning rates and penalties on validation data.",
    )
    resnet_weights: ResnetWeights = None
