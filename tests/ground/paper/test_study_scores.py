import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import accuracy_score, r2_score

from foodsat_ground.paper.study.predictions import Predictions
from foodsat_ground.paper.study.saliency import Extremes, occlusion
from foodsat_ground.paper.study.scoring import resampled_scores, with_interval
from foodsat_ground.predict.validation.scores import bin_of


def outcome_of(need):
    return Predictions(need, bin_of(need), np.eye(6)[bin_of(need)])


def scores_of(truth, predictions, groups):
    return resampled_scores(truth, [predictions], groups, 0.3)[0]


def made_survey(seed, regions=20, sites=10):
    rng, groups = np.random.default_rng(seed), np.repeat(np.arange(regions), sites)
    truth = rng.uniform(0.15, 0.5, regions)[groups] + rng.normal(0, 0.03, len(groups))
    return truth, truth + rng.normal(0, 0.05, regions)[groups] + rng.normal(0, 0.03, len(groups)), groups


def scores_by_libraries(truth, need, groups):
    table = pd.DataFrame({"truth": truth, "need": need})
    within = (table - table.groupby(groups).transform("mean")).corr().iloc[0, 1]
    fifth = len(truth) // 5
    return {
        "site_bin": accuracy_score(bin_of(truth), bin_of(need)),
        "secure": accuracy_score(truth >= 0.3, need >= 0.3),
        "r2": r2_score(truth, need),
        "within_regions": within,
        "neediest_fifth": len(set(truth.argsort()[-fifth:]) & set(need.argsort()[-fifth:])) / fifth,
    }


@pytest.mark.parametrize("seed", range(3))
def test_scores_are_those_of_scikit_learn_and_pandas(seed):
    truth, need, groups = made_survey(seed)
    scores = scores_of(truth, outcome_of(need), groups)
    for name, expected in scores_by_libraries(truth, need, groups).items():
        assert scores[name][0] == pytest.approx(expected), name


def test_intervals_are_those_of_drawing_whole_regions():
    truth, need, groups = made_survey(0)
    rng, drawn = np.random.default_rng(1), []
    for _ in range(400):
        sites = np.concatenate([np.flatnonzero(groups == group) for group in rng.integers(20, size=20)])
        drawn.append(1 - np.mean((truth - need)[sites] ** 2) / truth[sites].var())
    found = with_interval(scores_of(truth, outcome_of(need), groups)["r2"])
    assert [found["low"], found["high"]] == pytest.approx(np.percentile(drawn, [2.5, 97.5]), abs=0.06)


def test_methods_that_are_scored_together_keep_their_own_scores():
    truth, need, groups = made_survey(0)
    perfect, noisy = resampled_scores(truth, [outcome_of(truth), outcome_of(need)], groups, 0.3)
    assert (perfect["r2"] == 1).all() and noisy["r2"][0] == pytest.approx(r2_score(truth, need))


def test_a_resample_whose_sites_share_one_value_has_no_r2():
    truth, groups = np.array([0.1, 0.1, 0.3, 0.4]), np.array([0, 0, 1, 1])
    r2 = scores_of(truth, outcome_of(truth + 0.01), groups)["r2"]
    assert np.isnan(r2).mean() == pytest.approx(0.25, abs=0.05) and np.nanmin(r2) > 0.9


def test_tile_accuracy_counts_tiles():
    predictions = Predictions(
        np.array([0.15, 0.45]), np.array([2, 5]), np.array([[0, 0, 1, 0, 0, 0], [0, 0, 0, 0, 2, 1]])
    )
    assert scores_of(predictions.need, predictions, np.arange(2))["tile_bin"][0] == 2 / 4


def test_constant_finds_a_fifth_of_the_neediest_whatever_the_order():
    truth, _, groups = made_survey(0)
    scores = scores_of(np.sort(truth)[::-1], outcome_of(np.full(len(truth), 0.3)), groups)
    assert scores["neediest_fifth"] == pytest.approx(0.2) and scores["within_regions"][0] == 0


@pytest.mark.parametrize(("count", "decimals"), [(24, 9), (35, 9), (101, 2)])
def test_perfect_ranking_finds_all_and_a_constant_a_fifth_in_every_resample(count, decimals):
    truth = np.random.default_rng(0).uniform(0.1, 0.5, count).round(decimals)
    for need, share in ((truth, 1), (np.full(count, 0.3), 0.2)):
        found = scores_of(truth, outcome_of(need), np.arange(count) % 12)["neediest_fifth"]
        # A resample has no score where its neediest site alone is drawn more often than a fifth holds.
        assert found[0] == pytest.approx(share) and found[np.isfinite(found)] == pytest.approx(share)


def test_occlusion_finds_the_pixel_that_a_model_reads():
    saliency = occlusion(
        np.full((12, 12, 3), 200, np.uint8), lambda tiles: tiles[:, 3, 10, 0] / 255, np.full(3, 98)
    )
    assert np.argwhere(saliency).tolist() == [[1, 5]] and saliency[1, 5] == pytest.approx(0.4)


def test_extremes_are_the_two_ends_with_each_site_once():
    need = np.random.default_rng(0).permutation(100) / 100
    part = Extremes(
        np.zeros((100, 12, 12, 3), np.uint8), need, (need * 100).round().astype(int) // 2, np.empty((100, 0))
    )
    assert (100 * Extremes.among([part]).need).round().tolist() == [*range(0, 12, 2), *range(89, 100, 2)]
