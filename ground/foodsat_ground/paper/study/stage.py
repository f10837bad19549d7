"""`foodsat compare`: every method on the same folds."""

from pathlib import Path

import numpy as np

from foodsat_ground.data.files.folders import check_own_folder, whole_folder
from foodsat_ground.data.files.text import json_text
from foodsat_ground.data.grid import Floats
from foodsat_ground.paper.study.methods import METHODS, Method
from foodsat_ground.paper.study.report import OWN_PICTURES, study_report
from foodsat_ground.paper.study.runner import Finished, Runner
from foodsat_ground.paper.study.scoring import SCORE_NAMES, resampled_scores, with_interval
from foodsat_ground.paper.study.settings import CompareSettings, SplitName
from foodsat_ground.predict.examples.dataset import SitePictures, whole_tiles
from foodsat_ground.predict.examples.opening import Opened, open_examples
from foodsat_ground.predict.validation.scores import BIN_NAMES, Indices, bin_of
from foodsat_ground.report.page import REPORT
from foodsat_ground.settings import did_you_mean
from foodsat_ground.stage import Facts
from foodsat_shared import FoodsatError
from foodsat_shared.tables import write_csv

KIND, FORMAT = "study", 1
FACTS, CACHE = "study.json", "cache"
# Every method is measured against the best baseline that needs no imagery.
BASELINE = "location"

Results = dict[tuple[str, SplitName], Finished]


def _asked_for(settings: CompareSettings) -> set[str]:
    names = {name.lower().replace("_", "-") for name in settings.methods}
    if unknown := names - set(METHODS):
        name = min(unknown)
        mend = did_you_mean(name, METHODS) or f"The methods are {', '.join(METHODS)}."
        raise FoodsatError(f"--methods: there is no method {name!r}. {mend}")
    return names


def _choose(runner: Runner, asked: set[str]) -> tuple[list[Method], dict[str, str]]:
    """Return the methods to run, and why each of the others cannot."""
    wanted = [method for name, method in METHODS.items() if name in asked or not asked]
    lacking = {
        method.name: cause
        for method in wanted
        if not runner.cached(method, "places") and (cause := runner.lacks(method))
    }
    if asked and lacking:
        name, cause = next(iter(lacking.items()))
        raise FoodsatError(f"--methods: {name} cannot run: {cause}")
    return [method for method in wanted if method.name not in lacking], lacking


def _run_all(runner: Runner, chosen: list[Method], splits: list[SplitName]) -> Results:
    results = {}
    for split in splits:
        for name, method in METHODS.items():
            if finished := runner.cached(method, split) or (method in chosen and runner.run(method, split)):
                results[name, split] = finished
    return results


def _rows(results: Results, truth: Floats, groups: Indices, threshold: float) -> list[Facts]:
    predictions = [finished.predictions for finished in results.values()]
    scores = dict(zip(results, resampled_scores(truth, predictions, groups, threshold), strict=True))
    rows = []
    for (name, split), finished in results.items():
        method, own = METHODS[name], scores[name, split]
        row: Facts = {"method": name, "title": method.title, "sees": method.sees}
        row |= {"split": split, "leaky": split == "paper"}
        row |= {score: with_interval(values) for score, values in own.items()}
        if (BASELINE, split) in scores:
            row["r2_above_location"] = with_interval(own["r2"] - scores[BASELINE, split]["r2"])
        if split == "paper" and (name, "places") in scores:
            held_out = scores[name, "places"]
            row["flattered_by"] = {score: with_interval(own[score] - held_out[score]) for score in own}
        row |= {"size_bytes": finished.predictions.size_bytes, "paper_accuracy": method.paper_accuracy}
        rows.append(row | finished.facts)
    return rows


def _median_threshold(truth: Floats) -> float:
    median = np.median(truth)
    if median == truth.min():  # no site would be secure, so take the next value up
        median = truth[truth > median].min()
    return float(f"{median:.2g}")


def _survey_facts(opened: Opened, settings: CompareSettings, threshold: float) -> Facts:
    sites, split, pictures = opened.examples.sites, opened.split, opened.examples.pictures
    return {
        "target": settings.target,
        "threshold": threshold,
        "insecure_share": float(np.mean(sites.value >= threshold)),
        "split": settings.split,
        "shuffled": settings.shuffle,
        "sites": len(sites),
        "sites_by_bin": dict(
            zip(BIN_NAMES, np.bincount(bin_of(sites.value), minlength=len(BIN_NAMES)).tolist(), strict=True)
        ),
        "left_out": opened.left_out,
        "held_out": split.facts(),
        "tile_px": pictures.tile_px,
        "window_px": pictures.pixels.shape[1],
        "pixel_size_m": opened.pixels.pixel_size_m,
        "night_lights": opened.lights is not None,
        "seed": settings.seed,
    }


def _write_tables(draft: Path, facts: Facts, results: Results, runner: Runner) -> None:
    table = [
        {name: row[name] for name in ("method", "split", "leaky", "budget", "size_bytes", "cpu_s", "wall_s")}
        | {
            score + end: row[score][part]
            for score in SCORE_NAMES
            for part, end in (("value", ""), ("low", "_low"), ("high", "_high"))
        }
        for row in facts["methods"]
    ]
    write_csv(draft / "table.csv", list(table[0]), table)
    sites = runner.examples.sites
    columns = {"site": sites.name, "surveyed": sites.value}
    columns |= {
        name: each.predictions.need.round(5) for (name, split), each in results.items() if split == "places"
    }
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    write_csv(
        draft / "predictions.csv", list(columns), (dict(zip(columns, row, strict=True)) for row in rows)
    )
    (draft / FACTS).write_text(json_text({"kind": KIND, "format": FORMAT, **facts}, indent=1), "utf-8")


def _check_several_tiles(pictures: SitePictures) -> None:
    if whole_tiles(pictures.valid, pictures.tile_px).sum(axis=(1, 2)).max() < 2:
        raise FoodsatError(
            "--split paper: it splits each picture's tiles, and these have one. Raise --window-px."
        )


def compare(out: Path, settings: CompareSettings) -> Facts:
    asked = _asked_for(settings)
    check_own_folder(out, (FACTS, REPORT, "table.csv", "predictions.csv"), settings.input_paths())
    opened = open_examples(settings, out)
    if settings.split == "paper":
        _check_several_tiles(opened.examples.pictures)
    runner = Runner(opened, settings, out / CACHE)
    chosen, not_run = _choose(runner, asked)
    results = _run_all(runner, chosen, ["places", "paper"] if settings.split == "paper" else ["places"])
    truth = runner.examples.sites.value
    threshold = settings.threshold or _median_threshold(truth)
    facts = _survey_facts(opened, settings, threshold)
    facts |= {"methods": _rows(results, truth, opened.split.groups, threshold), "not_run": not_run}
    by_method = {name: each.predictions for (name, split), each in results.items() if split == "places"}
    page = study_report(facts, by_method, runner.examples.sites)
    with whole_folder(out, lambda name: bool(OWN_PICTURES.fullmatch(name))) as draft:
        page.save(draft)
        _write_tables(draft, facts, results, runner)
    return facts | {"report": out / REPORT}
