"""Running the methods of `foodsat compare`, each once for the same inputs."""

import sys
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from foodsat_ground.data.files.checkpoint import read_checkpoint, write_checkpoint
from foodsat_ground.data.files.digest import key_of, recorded, sha256_of
from foodsat_ground.paper.resnet_weights import find_resnet_weights, read_resnet_weights
from foodsat_ground.paper.stopwatch import Stopwatch
from foodsat_ground.paper.study.learner import (
    FoldData,
    MethodInputs,
    labelled_only,
    leaky_site_folds,
    leaky_tile_folds,
    shuffled,
    spatial_folds,
)
from foodsat_ground.paper.study.methods import Method
from foodsat_ground.paper.study.predictions import Predictions, run_method
from foodsat_ground.paper.study.settings import CompareSettings, SplitName
from foodsat_ground.paper.study.transfer import LandcoverStarts, night_examples
from foodsat_ground.predict.examples.opening import Opened
from foodsat_ground.predict.settings import ExampleOptions
from foodsat_ground.progress import track
from foodsat_ground.stage import Facts
from foodsat_shared import FoodsatError

NIGHT_SETTINGS = ("night", "lit_from")


@dataclass(frozen=True, eq=False)
class Finished:
    predictions: Predictions
    facts: Facts


def _content(settings: CompareSettings, names: list[str]) -> list[Any]:
    """A file that was renamed is still the same input."""
    values = recorded([getattr(settings, name) for name in names])
    return [
        value["sha256"] + value.get("companions_sha256", "") if isinstance(value, dict) else value
        for value in values
    ]


class Runner:
    def __init__(self, opened: Opened, settings: CompareSettings, cache: Path) -> None:
        self._opened, self._settings, self._cache = opened, settings, cache
        self._landcover = LandcoverStarts(settings, cache)
        self.examples = shuffled(opened.examples, settings.seed) if settings.shuffle else opened.examples
        common = [name for name in ExampleOptions.model_fields if name not in NIGHT_SETTINGS]
        self._common_key = _content(settings, [*common, "seed", "shuffle"])
        self._night_key = _content(settings, list(NIGHT_SETTINGS))

    @cached_property
    def _imagenet(self) -> Path | FoodsatError:
        try:
            return find_resnet_weights(self._settings.resnet_weights)
        except FoodsatError as error:
            return error

    def lacks(self, method: Method) -> str | None:
        """Say what keeps a method from running, if anything does."""
        if method.night == "needed" and not self._settings.night:
            return "it needs night lights. Add --night."
        if method.landcover_dense and not self._landcover.has(method.landcover_dense):
            return "it needs land-cover pictures, or a run of its width. Add --landcover."
        if method.distilled and not self._opened.imagery.grid.crs:
            return "it learns from the land between sites. Give georeferenced imagery, such as a GeoTIFF."
        if method.imagenet and isinstance(self._imagenet, FoodsatError):
            return str(self._imagenet)
        return None

    def _path(self, method: Method, split: SplitName) -> Path:
        settings, dense = self._settings, method.landcover_dense
        inputs = [
            self._common_key,
            method.night != "no" and self._night_key,
            method.budget and settings.budget,
            method.flight and settings.epochs,
            method.imagenet
            and settings.resnet_weights
            and sha256_of(find_resnet_weights(settings.resnet_weights)),
            dense and self._landcover.has(dense) and self._landcover.key(dense),
        ]
        return self._cache / f"{method.name}-{split}-{key_of(inputs)}.npz"

    def cached(self, method: Method, split: SplitName) -> Finished | None:
        found = read_checkpoint(self._path(method, split))
        return Finished(Predictions.of_arrays(found[1]), found[0] | {"cached": True}) if found else None

    def _folds(self, method: Method, split: SplitName) -> list[FoldData]:
        if split == "places":
            return spatial_folds(self.examples, self._opened.split)
        leaky_folds = leaky_tile_folds if method.sees == "tiles" else leaky_site_folds
        return leaky_folds(self.examples, self._settings.seed)

    def run(self, method: Method, split: SplitName) -> Finished:
        settings, budgets = self._settings, [method.budget_text(self._settings.budget)]
        given = MethodInputs(
            labelled_only(self.examples),
            settings.budget,
            settings.seed,
            settings.epochs,
            self._opened.lights,
            self._opened.imagery,
        )
        self._cache.mkdir(parents=True, exist_ok=True)
        print(f"Running {method.name} ({split})", file=sys.stderr)
        earlier = {}
        if method.imagenet:
            given = replace(given, imagenet=read_resnet_weights(find_resnet_weights(settings.resnet_weights)))
        if method.landcover_dense:
            network, run = self._landcover.load(method.landcover_dense)
            given = replace(given, landcover=network)
            earlier = {name: run[name] for name in ("wall_s", "cpu_s")}
            seen = round(run["recipe"]["epochs"] * run["pictures"]["train"])
            budgets.insert(0, f"{seen:,} land-cover pictures once")
        method.load()  # importing is no part of its time
        stopwatch, folds = Stopwatch(**earlier), self._folds(method, split)
        if method.distilled:
            given = replace(given, unlabelled=self._opened.unlabelled_tiles())
        if method.night == "needed":
            given = replace(given, night=night_examples(self._opened, settings, self._cache))
        # The flight network's training draws bars of its own, and two at once would overwrite each other.
        show_bar = sys.stderr.isatty() and not method.flight
        predictions = run_method(method, given, track(folds, method.name) if show_bar else folds)
        facts = {"budget": ", then ".join(filter(None, budgets)), "folds": len(folds), **stopwatch.read()}
        write_checkpoint(self._path(method, split), facts, predictions.arrays())
        return Finished(predictions, facts | {"cached": False})
