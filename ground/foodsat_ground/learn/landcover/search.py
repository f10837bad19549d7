"""The recipes that a hyperparameter search tries."""

import numpy as np

from foodsat_ground.learn.landcover.classifiers import Recipe

EPOCH_SHARE = 0.25
LEARNING_RATE_DECADES = 1.0
L2_DECADES = 2.0


def trial_recipes(start: Recipe, count: int, seed: int) -> list[Recipe]:
    """Shorten `start`, and draw the other trials log-uniformly around it. More trials extend the list."""
    powers = np.random.default_rng(seed).uniform(-1, 1, (count, 2)) * (LEARNING_RATE_DECADES, L2_DECADES)
    powers[:1] = 0
    values = np.minimum(1, 10**powers * (start.learning_rate, start.l2))
    return [Recipe(EPOCH_SHARE * start.epochs, rate, l2) for rate, l2 in values.tolist()]
