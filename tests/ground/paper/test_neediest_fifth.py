import numpy as np
import pytest

from foodsat_ground.paper.study.predictions import Predictions
from foodsat_ground.paper.study.scoring import resampled_scores
from foodsat_ground.predict.validation.scores import bin_of


@pytest.mark.parametrize(("count", "decimals"), [(24, 9), (35, 9), (101, 2)])
def test_perfect_ranking_finds_all_and_a_constant_a_fifth_in_every_resample(count, decimals):
    truth = np.random.default_rng(0).uniform(0.1, 0.5, count).round(decimals)
    for need, share in ((truth, 1), (np.full(count, 0.3), 0.2)):
        predictions = Predictions(need, bin_of(need), np.eye(6)[bin_of(need)])
        found = resampled_scores(truth, [predictions], np.arange(count) % 12, 0.3)[0]["neediest_fifth"]
        # A resample has no score where its neediest site alone is drawn more often than a fifth holds.
        assert found[0] == pytest.approx(share) and found[np.isfinite(found)] == pytest.approx(share)
