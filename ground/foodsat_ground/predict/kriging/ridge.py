"""Need from features of the imagery, and the night lights: ridge regression on whole sites."""

from dataclasses import dataclass

import numpy as np
from sklearn.linear_model import Ridge

from foodsat_ground.data.grid import Floats
from foodsat_ground.predict.kriging.gaussian_process import COVARIATE_PRIOR

PENALTY = 0.6


@dataclass(frozen=True, eq=False)
class ImageryRidge:
    """value = `intercept` + features @ `coefficients` + covariates @ `slopes`"""

    intercept: float
    coefficients: Floats
    slopes: Floats

    @classmethod
    def fit(cls, features: Floats, covariates: Floats, values: Floats, weights: Floats) -> "ImageryRidge":
        scale = np.sqrt(COVARIATE_PRIOR / max(1, covariates.shape[1]))
        columns = np.column_stack([features, scale * covariates])
        ridge = Ridge(PENALTY).fit(columns, values, weights / weights.mean())
        coefficients, slopes = np.split(ridge.coef_, [features.shape[1]])
        return cls(float(ridge.intercept_), coefficients, scale * slopes)

    def predict(self, features: Floats, covariates: Floats) -> Floats:
        return self.intercept + features @ self.coefficients + covariates @ self.slopes
