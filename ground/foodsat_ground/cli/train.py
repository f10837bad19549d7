"""`foodsat train`"""

from collections.abc import Iterable
from pathlib import Path

from pydantic import model_validator

import foodsat_ground as fg
from foodsat_ground.cli.command import command, out_option
from foodsat_ground.cli.detector_words import describe_training
from foodsat_ground.paper.landcover.settings import LandcoverOptions
from foodsat_ground.predict.clouds.settings import DetectorSettings
from foodsat_ground.predict.settings import TrainSettings
from foodsat_ground.settings import Applies, fields_beyond, rules
from foodsat_ground.stage import Facts
from foodsat_shared.words import aligned, number_text

METHODS = {
    "mean": "the mean",
    "location": "location alone",
    "network_float": "flight network, float",
    "network": "flight network, int8",
    "ground_map": "kriging model",
}


class TrainFlags(LandcoverOptions, DetectorSettings, TrainSettings):
    """One command trains on a survey, on clouds or on land cover."""

    APPLIES = rules(
        Applies(fields_beyond(TrainSettings, DetectorSettings), "on a survey", lambda clouds: not clouds),
        Applies("landcover", "without `clouds`", lambda clouds: not clouds),
        Applies(
            fields_beyond(TrainSettings, LandcoverOptions), "on a survey", lambda landcover: not landcover
        ),
        Applies(
            fields_beyond(LandcoverOptions, TrainSettings), "with `landcover`", lambda landcover: landcover
        ),
    )

    @model_validator(mode="after")
    def _check_inputs(self) -> "TrainFlags":
        if not (self.landcover or self.clouds or (self.imagery and self.survey)):
            raise ValueError(
                "Training needs both `imagery` and `survey`, or `landcover`, or `clouds`. Add one."
            )
        self.check_pairs()
        return self


def score_table(facts: Facts) -> Iterable[str]:
    """Takes the facts of `train`, or a model card."""
    specs = {"r2": ".3f", "right_bin": ".1%", "within_groups": ".2f"}
    rows = [["", "R²", "right bin", f"within {facts['held_out']['by']}"]]
    for method, name in METHODS.items():
        rows.append([name, *(number_text(facts["scores"][method][key], spec) for key, spec in specs.items())])
    return aligned(rows)


def _warnings(facts: Facts) -> Iterable[str]:
    if not facts["beats_mean"]:
        yield "The network does not beat the mean. It was kept because you insisted: do not plan with it."
    elif facts["r2"] <= facts["scores"]["location"]["r2"]:
        yield "The network does no better than location alone: its R² may be only a broad gradient."
    if (best := facts["best_possible_r2"]) is not None:
        yield f"Given the survey's sampling noise, a perfect map would score R² {best:.2f}."


def _real_clouds(clouds: Facts) -> str:
    if clouds["balanced_accuracy"] is None:
        return "The real cloud tiles are all cloudy or all clear, so they give no score."
    return (
        f"On held-out quadrants of the real clouds ({clouds['tiles']:,} tiles), balanced accuracy is "
        f"{clouds['balanced_accuracy']:.1%}; a brightness threshold gets "
        f"{clouds['brightness_balanced_accuracy']:.1%}."
    )


def describe_landcover(facts: Facts) -> Iterable[str]:
    pictures, recipe = facts["pictures"], facts["recipe"]
    yield (
        f"Trained the {facts['network']} network ({facts['size_bytes'] / 1024:,.0f} KiB, "
        f"{'int8' if facts['int8'] else 'float32'}) on {pictures['train']:,} pictures in "
        f"{len(facts['classes'])} classes, in {facts['wall_s']:,.0f} s on the {facts['device']}."
    )
    if facts["trials"]:
        yield (
            f"Of {len(facts['trials'])} trials, validation chose a learning rate of "
            f"{recipe['learning_rate']:.2g} and a penalty of {recipe['l2']:.2g}."
        )
    if facts["copies_left_out"]:
        yield f"Left out {facts['copies_left_out']:,} copies of held-out pictures."
    yield (
        f"Right on {facts['accuracy']:.1%} of {pictures['test']:,} test pictures, and "
        f"{facts['validation_accuracy']:.1%} of {pictures['validation']:,} validation pictures."
    )
    if "report" in facts:  # `inspect` describes a run too
        yield f"Training curve and confusion matrix: {facts['report']}"
        yield f"TensorBoard's logs: {facts['out']}/tensorboard"


def describe(facts: Facts) -> Iterable[str]:
    if "classes" in facts:
        yield from describe_landcover(facts)
        return
    if "scenes" in facts:
        yield from describe_training(facts)
        return
    held_out = facts["held_out"]
    yield (
        f"Scores for {facts['target']} at {facts['sites']:,} sites, with {held_out['groups']:,} "
        f"{held_out['by']} held out in {held_out['folds']} folds:"
    )
    yield from score_table(facts)
    yield from _warnings(facts)
    for reason, count in facts["left_out"].items():
        yield f"Rows left out ({reason}): {count:,}"
    if facts["map_from"] == "ground_map":
        seen = "texture" if facts["texture"] else "colour"
        parts = f"location, {seen} and night lights" if facts["night_lights"] else f"location and {seen}"
        covered = facts["scores"]["ground_map"]["within_90_interval"]
        yield f"Maps will use kriging ({parts}), whose 90% intervals held {covered:.0%} of the sites."
    else:
        yield "Maps will use the network, which did better than the kriging model."
    if clouds := facts["real_clouds"]:
        yield _real_clouds(clouds)
    also = ", and on tiles that the kriging model labelled" if facts["distilled"] else ""
    yield f"The network that flies ({facts['network_bytes'] / 1024:.0f} KiB) was trained on all sites{also}."
    yield f"Run: {facts['run']}"


@command(describe, TrainFlags)
@out_option("The run folder")
def main(out: Path, settings: TrainFlags) -> Facts:
    """Give --imagery and --survey for the flight network, --clouds for a cloud detector, or --landcover."""
    if settings.landcover:
        from foodsat_ground.paper.landcover.stage import train_landcover

        return train_landcover(out, settings)
    known = (DetectorSettings if settings.clouds else TrainSettings).model_fields
    options = {name: value for name, value in settings.given().items() if name in known}
    return fg.train_model(out=out, **options).summary
