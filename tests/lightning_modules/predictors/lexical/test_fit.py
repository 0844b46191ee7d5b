import numpy as np
import pytest

from lightning_modules.predictors.lexical.fit import cross_validate, fit_network


@pytest.fixture(scope="module")
def bent_line():
    features = np.random.default_rng(0).uniform(-2, 2, (2000, 3)).astype(np.float32)
    return features, np.column_stack([10 + 5 * np.abs(features[:, 0]), 50 + 20 * features[:, 1]])


def test_the_fit_finds_the_median_whatever_the_outliers(bent_line):
    features, gaze = bent_line
    spoiled = gaze.copy()
    spoiled[::10] += 30
    assert np.abs(fit_network(features, spoiled)(features) - gaze).mean() < 0.5  # Least squares is off by 3.


def test_nothing_is_extrapolated(bent_line):
    features, gaze = bent_line
    network = fit_network(features, gaze)
    edge = features.max(axis=0, keepdims=True)
    np.testing.assert_array_equal(network(edge * 100), network(edge))


def test_cross_validation_hides_whole_passages():
    passages = np.repeat(np.arange(8), 200)
    features = np.eye(8, dtype=np.float32)[passages]
    gaze = (10.0 + 80 * (passages % 2))[:, None].astype(np.float32)
    assert np.abs(fit_network(features, gaze)(features) - gaze).mean() < 2
    assert np.abs(cross_validate(features, gaze, passages) - gaze).mean() > 20
