"""Cross-validating one method, to get its out-of-fold predictions."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foodsat_ground.data.grid import Floats
from foodsat_ground.paper.study.learner import Fitted, FoldData, MethodInputs, means_by_owner, whole_pictures
from foodsat_ground.paper.study.methods import Method
from foodsat_ground.paper.study.saliency import Extremes
from foodsat_ground.predict.examples.dataset import Tiles, whole_tiles
from foodsat_ground.predict.validation.scores import BIN_NAMES, Indices

COLOUR_PICTURES = 64


@dataclass(eq=False)
class Predictions:
    """Each site's prediction, from the fold that held it out."""

    need: Floats
    bin: Indices
    tile_bins: Floats  # [sites, bins]: how many of the site's tiles were put in each bin
    extremes: Extremes | None = None
    size_bytes: int = 0

    def arrays(self) -> dict[str, NDArray[Any]]:
        shown = (
            {f"shown_{name}": array for name, array in vars(self.extremes).items()} if self.extremes else {}
        )
        return {
            "need": self.need,
            "bin": self.bin,
            "tile_bins": self.tile_bins,
            "size": np.array(self.size_bytes),
            **shown,
        }

    @classmethod
    def of_arrays(cls, arrays: dict[str, NDArray[Any]]) -> "Predictions":
        extremes = (
            Extremes(*(arrays[f"shown_{part.name}"] for part in fields(Extremes)))
            if "shown_need" in arrays
            else None
        )
        return cls(arrays["need"], arrays["bin"], arrays["tile_bins"], extremes, int(arrays["size"]))


def _test_pixels(data: FoldData, tiles: bool) -> Iterator[tuple[Tiles, Indices]]:
    test = data.test
    chosen = test.pictures_of(data.fold.test)
    reads = (
        test.tiles_of(chosen)
        if tiles
        else ((whole_pictures(test.pictures, some), some) for some in test.in_reads(chosen))
    )
    return ((pixels, test.pictures.site[picture]) for pixels, picture in reads)


def _typical_colour(data: FoldData) -> Floats:
    chosen = data.fold.train_pictures
    sample = whole_pictures(data.test.pictures, chosen[:: len(chosen) // COLOUR_PICTURES + 1])
    return sample.mean(axis=(0, 1, 2))


def _predict_from_pixels(fitted: Fitted, data: FoldData, tiles: bool, predictions: Predictions) -> None:
    """Enter the fold's test sites in `predictions`, from their tiles or else their whole pictures."""
    of_pixels, test = fitted.of_pixels, data.fold.test
    assert of_pixels
    outputs, sites, extremes = [], [], None
    for pixels, site in _test_pixels(data, tiles):
        outputs.append(of_pixels(pixels))
        sites.append(site)
        unexplained = Extremes(pixels, fitted.need_of(outputs[-1]), site, np.empty((len(site), 0)))
        extremes = Extremes.among([extremes, unexplained] if extremes else [unexplained])
    assert extremes

    output, site = np.concatenate(outputs), np.concatenate(sites)
    mean = means_by_owner(output, site)
    predictions.need[test], predictions.bin[test] = fitted.need_of(mean), fitted.bin_of(mean)
    if tiles:
        np.add.at(predictions.tile_bins, (site, fitted.bin_of(output)), 1)

    explained = extremes.explained(lambda pixels: fitted.need_of(of_pixels(pixels)), _typical_colour(data))
    earlier = predictions.extremes
    predictions.extremes = Extremes.among([explained, earlier] if earlier else [explained])


def run_method(method: Method, given: MethodInputs, folds: Iterable[FoldData]) -> Predictions:
    count, pictures = len(given.examples.sites), given.examples.pictures
    predictions = Predictions(
        np.full(count, np.nan), np.zeros(count, np.intp), np.zeros((count, len(BIN_NAMES)))
    )
    learn = method.load()(given)
    for data in folds:
        fitted, test = learn(data), data.fold.test
        predictions.size_bytes = max(predictions.size_bytes, fitted.size_bytes)
        if fitted.of_sites:
            outputs = fitted.of_sites(test)
            predictions.need[test], predictions.bin[test] = fitted.need_of(outputs), fitted.bin_of(outputs)
        else:
            _predict_from_pixels(fitted, data, method.sees == "tiles", predictions)
    if method.sees != "tiles":
        # Every tile takes its site's bin.
        tile_counts = whole_tiles(pictures.valid, pictures.tile_px).sum(axis=(1, 2))
        predictions.tile_bins[np.arange(count), predictions.bin] = np.bincount(pictures.site, tile_counts)
    return predictions
