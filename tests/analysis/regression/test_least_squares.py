import numpy as np
import pytest
from scipy import stats
from sklearn.linear_model import LinearRegression
from sklearn.metrics import r2_score

from analysis.regression.least_squares import Fit, assign_folds, cross_validate, moments, zscore
from analysis.regression.permutations import Permutations, permutation_p
from configs.schema.regress import Chance


@pytest.fixture
def passages():
    random = np.random.default_rng(0)
    features = [random.gamma(2, size=(random.integers(20, 60), 8)) for _ in range(23)]
    targets = [x @ np.linspace(-1, 1, 8) + 3 * random.normal(size=len(x)) for x in features]
    return [zscore(x) for x in features], [zscore(y) for y in targets]


def refit(features, targets, folds, fit):
    """[passages, (r, R squared)] from scikit-learn, intercept and all."""
    scores = np.full((len(folds), 2), np.nan)
    for fold in set(folds) - {-1}:
        train = np.flatnonzero((folds != fold) & (folds >= 0))

        def fitted(columns, values, train=train):
            x, y = np.vstack([features[p][:, columns] for p in train]), np.hstack([values[p] for p in train])
            model = LinearRegression().fit(x, y)
            return [model.predict(own[:, columns]) for own in features]

        rest = targets
        if fit.controls:
            rest = [y - part for y, part in zip(targets, fitted(fit.controls, targets), strict=True)]
        predicted = fitted(fit.features, rest)
        for p in np.flatnonzero(folds == fold):
            scores[p] = stats.pearsonr(predicted[p], rest[p])[0], r2_score(rest[p], predicted[p])
    return scores


@pytest.mark.parametrize("fit", [Fit([0]), Fit([0, 1, 2, 3]), Fit([7, 2, 5], [0, 1]), Fit([4, 5], [6, 0, 3])])
@pytest.mark.parametrize("chance", Chance)
def test_scores_equal_scikit_learns_for_the_target_and_its_permutations(passages, fit, chance):
    x, y = passages
    permutations = Permutations(3, chance)
    splits = {"all": assign_folds(range(23), 5), "some": np.append(assign_folds(range(9), 3), [-1] * 14)}
    scores = cross_validate(lambda p: permutations.moments(x[p], y[p], p), splits, [fit])
    for name, folds in splits.items():
        for k in range(4):
            expected = refit(x, [permutations.targets(y[p], p)[k] for p in range(23)], folds, fit)
            np.testing.assert_allclose(np.array(scores[name][0])[:, :, k].T, expected, atol=1e-9)


def test_collinear_and_constant_features_score_as_in_scikit_learn(passages):
    x, y = passages
    x = [zscore(np.column_stack([own, 2 * own[:, 0] + 1, np.full(len(own), 0.1)])) for own in x]
    folds, fit = assign_folds(range(23), 5), Fit(list(range(10)))
    (scores,) = cross_validate(lambda p: moments(x[p], y[p][None]), {"all": folds}, [fit])["all"]
    np.testing.assert_allclose(scores.r[:, 0], refit(x, y, folds, fit)[:, 0], atol=1e-9)


def test_a_passage_with_a_constant_prediction_or_target_has_no_score(passages):
    x, y = passages
    x[3][:, 0], y[5][:] = 0, 0
    splits = {"all": assign_folds(range(23), 5)}
    (scores,) = cross_validate(lambda p: moments(x[p], y[p][None]), splits, [Fit([0])])["all"]
    assert np.flatnonzero(np.isnan(scores.r)).tolist() == [3, 5]


def test_zscore_equals_scipys_however_small_the_values():
    values = np.random.default_rng(0).random((30, 2)).astype(np.float32) * np.float32([1, 1e-25])
    np.testing.assert_allclose(zscore(values), stats.zscore(values.astype(float)), atol=1e-12)


def test_folds_are_even_and_keep_a_text_together():
    texts = np.repeat(list("abcdefghij"), 3)
    folds = assign_folds(texts, 5)
    assert np.bincount(folds).tolist() == [6] * 5
    assert all(len(set(folds[texts == text])) == 1 for text in texts)


def test_circular_shifts_keep_neighbours_together_and_shuffles_do_not():
    target = np.arange(50.0)
    shifted, shuffled = (Permutations(20, chance).targets(target, text=0) for chance in Chance)
    assert (np.diff(shifted) % 50 == 1).all()
    assert (np.diff(shuffled[1:]) == 1).mean() < 0.1
    for targets in shifted, shuffled:
        assert (targets[0] == target).all() and (np.sort(targets) == target).all()


def test_p_counts_the_chance_scores_that_are_at_least_as_large():
    assert permutation_p(np.array([0.3, 0.1, 0.3, 0.5, 0.2])) == 3 / 5
    assert permutation_p(np.append(1.0, np.zeros(500))) == 1 / 501
