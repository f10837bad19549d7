"""A hyperparameter search and the training that follows it, with checkpoints and TensorBoard logs."""

import sys
import time
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from foodsat_ground.data.files.checkpoint import read_checkpoint, write_checkpoint
from foodsat_ground.paper.landcover.classifiers import Classifier, Hyperparameters
from foodsat_ground.paper.landcover.run import TENSORBOARD
from foodsat_ground.paper.landcover.training import Progress, Subset, TensorBoardLog, TrainingRun
from foodsat_ground.paper.stopwatch import Stopwatch
from foodsat_ground.predict.network.tensorflow_setup import tf
from foodsat_ground.progress import track
from foodsat_shared import FoodsatError

EPOCH_SHARE = 0.25
LEARNING_RATE_DECADES = 1.0
L2_DECADES = 2.0
CHECKPOINT_EVERY_S = 60


def trial_hyperparameters(start: Hyperparameters, count: int, seed: int) -> list[Hyperparameters]:
    """Shorten `start`, and draw the other trials log-uniformly around it. More trials extend the list."""
    powers = np.random.default_rng(seed).uniform(-1, 1, (count, 2)) * (LEARNING_RATE_DECADES, L2_DECADES)
    powers[:1] = 0
    values = np.minimum(1, 10**powers * (start.learning_rate, start.l2))
    return [Hyperparameters(EPOCH_SHARE * start.epochs, rate, l2) for rate, l2 in values.tolist()]


class Experiment:
    def __init__(self, classifier: Classifier, train: Subset, validation: Subset, work: Path) -> None:
        self._classifier, self._subsets, self._work = classifier, (train, validation), work
        facts, arrays = read_checkpoint(work / "checkpoint.npz") or ({}, {})
        self.trials: list[dict[str, Any]] = facts.get("trials", [])
        self.stopwatch = Stopwatch(**facts.get("time", {}))
        self.resumed = bool(facts)
        self._unfinished = (Progress(**facts["progress"]), list(arrays.values())) if arrays else None
        if facts:
            print(f"Going on from the checkpoint in {work}.", file=sys.stderr)

    def _save(self, run: TrainingRun | None) -> None:
        facts = {
            "trials": self.trials,
            "time": self.stopwatch.read(),
            "progress": run and asdict(run.progress),
        }
        state = run.trainer.state() if run else []
        write_checkpoint(
            self._work / "checkpoint.npz", facts, {str(at): array for at, array in enumerate(state)}
        )

    def _train(self, hyperparameters: Hyperparameters, name: str) -> TrainingRun:
        run = TrainingRun(self._classifier, hyperparameters, *self._subsets)
        if self._unfinished:
            run.progress, state = self._unfinished
            run.trainer.restore(state)
            self._unfinished = None
        writer = tf.summary.create_file_writer(str(self._work / TENSORBOARD / name))
        log, saved_s = TensorBoardLog(writer, run), time.monotonic()
        for _ in track(range(run.progress.step, run.steps), name):
            run.step()
            if run.diverged:
                break
            if due := run.point_is_due():
                log.record(run.add_point())
            if due or time.monotonic() - saved_s > CHECKPOINT_EVERY_S:
                self._save(run)
                saved_s = time.monotonic()
        writer.close()
        return run

    def _search(self) -> Hyperparameters:
        start, options = self._classifier.hyperparameters, self._classifier.options
        for hyperparameters in trial_hyperparameters(start, options.search, options.seed)[len(self.trials) :]:
            run = self._train(hyperparameters, f"trial-{len(self.trials) + 1}")
            accuracy = 0.0 if run.diverged else run.validate()[1]
            self.trials.append(asdict(hyperparameters) | {"validation_accuracy": accuracy})
            self._save(None)
        best = self.trials[int(np.argmax([trial["validation_accuracy"] for trial in self.trials]))]
        return replace(start, learning_rate=best["learning_rate"], l2=best["l2"])

    def run(self) -> TrainingRun:
        best = self._search() if self._classifier.options.search else self._classifier.hyperparameters
        run = self._train(best, "training")
        if run.diverged:
            raise FoodsatError(
                f"--learning-rate: at {run.hyperparameters.learning_rate:g}, training diverged. Lower it."
            )
        return run
