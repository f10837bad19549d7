"""The methods that the study compares, and what each of them needs."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import Any, Literal

from foodsat_ground.paper.study.learner import Learner, MethodInputs
from foodsat_ground.paper.study.settings import NIGHT_SHARE, RESNET_SHARE, share_of

Prepare = Callable[[MethodInputs], Learner]


@dataclass(frozen=True)
class Method:
    name: str
    title: str
    load: Callable[[], Prepare]
    sees: Literal["no picture", "pictures", "tiles"] = "pictures"
    budget: tuple[float, str] | None = None  # a multiple of --budget, and of what
    night: Literal["no", "optional", "needed"] = "no"
    imagenet: bool = False
    flight: bool = False  # whether it trains the flight network
    distilled: bool = False
    landcover_dense: int | None = None
    paper_accuracy: float | None = None  # what the paper reports, on its own data and split

    def budget_text(self, budget: int) -> str:
        return f"{share_of(budget, self.budget[0]):,} {self.budget[1]}" if self.budget else ""


def _late(module: str, function: str, **options: Any) -> Callable[[], Prepare]:
    """Import only when the method runs, so that a cached comparison needs no TensorFlow."""
    return lambda: partial(getattr(import_module(f"{__package__}.{module}"), function), **options)


_regression, _network = partial(_late, "regression_methods"), partial(_late, "network_methods")
PAPER_BUDGET = (1.0, "tiles a fold")

_ROWS = (
    Method(
        "commonest-bin",
        "The commonest bin (its need is the mean)",
        _regression("commonest_bin"),
        "no picture",
    ),
    Method("latitude", "Latitude alone, ridge", _regression("latitude"), "no picture"),
    Method("location", "Location alone, Gaussian process", _regression("location"), "no picture"),
    Method("colour", "Colour mean and spread, ridge", _regression("colour")),
    Method("random-features", "256 random convolution features, ridge", _regression("random_features")),
    Method(
        "night-transfer",
        "ImageNet ResNet-18 tuned to night lights, 512 features, ridge",
        _network("night_transfer"),
        budget=(NIGHT_SHARE, "pictures once"),
        night="needed",
        imagenet=True,
        paper_accuracy=0.39,
    ),
    *(
        Method(
            f"landcover-{dense}",
            f"Mean of {dense} land-cover features, ridge",
            _network("landcover_features"),
            landcover_dense=dense,
            paper_accuracy=accuracy,
        )
        for dense, accuracy in ((32, 0.311), (256, 0.308))
    ),
    *(
        Method(
            f"paper-{dense}",
            f"The paper's network, dense {dense:,}",
            _network("paper", dense=dense),
            "tiles",
            PAPER_BUDGET,
            paper_accuracy=accuracy,
        )
        for dense, accuracy in ((32, 0.438), (256, 0.45), (1024, 0.465))
    ),
    Method(
        "paper-from-landcover",
        "The paper's network, dense 256, from land-cover weights",
        _network("paper", dense=256),
        "tiles",
        PAPER_BUDGET,
        landcover_dense=256,
        paper_accuracy=0.464,
    ),
    Method(
        "resnet-tiles",
        "ImageNet ResNet-18 on tiles",
        _network("resnet", whole=False),
        "tiles",
        (RESNET_SHARE, "tiles a fold"),
        imagenet=True,
    ),
    Method(
        "resnet-pictures",
        "ImageNet ResNet-18 on whole pictures",
        _network("resnet", whole=True),
        budget=(RESNET_SHARE, "pictures a fold"),
        imagenet=True,
    ),
    Method("flight", "The flight network, int8", _network("flight"), "tiles", flight=True),
    Method(
        "flight-distilled",
        "The flight network, int8, also distilled from the kriging model",
        _network("flight"),
        "tiles",
        night="optional",
        flight=True,
        distilled=True,
    ),
    Method(
        "ground-map",
        "Kriging: location, colour or texture, and any night lights",
        _regression("kriging"),
        night="optional",
    ),
)
METHODS = {method.name: method for method in _ROWS}
