import numpy as np
import pytest
from scipy import stats

from analysis.regression.statistics import Sample, bootstrap_difference, false_discovery_rates, mean_interval


def sample(values):
    return Sample.of(values, np.arange(len(values)))


def test_the_interval_is_students_where_every_text_has_one_passage():
    values = np.random.default_rng(0).normal(0.1, 0.3, 17)
    expected = stats.ttest_1samp(values, 0)
    estimate = mean_interval(sample(np.append(values, np.nan)))
    assert estimate == pytest.approx((values.mean(), *expected.confidence_interval(), expected.pvalue))


def test_repeating_a_text_adds_no_certainty():
    values = np.random.default_rng(0).normal(size=12)
    repeated = Sample.of(np.tile(values, 4), np.tile(np.arange(12), 4))
    assert mean_interval(repeated) == pytest.approx(mean_interval(sample(values)))


def test_the_bootstrap_agrees_with_scipys_bca_on_skewed_data():
    random = np.random.default_rng(1)
    first, second = random.lognormal(-0.05, 1, 25), random.lognormal(0, 0.4, 40)

    def scipy_interval(level, method="BCa"):
        return stats.bootstrap(
            (first, second),
            lambda a, b, axis: a.mean(axis) - b.mean(axis),
            n_resamples=100_000,
            confidence_level=level,
            method=method,
            rng=np.random.default_rng(2),
        ).confidence_interval

    estimate = bootstrap_difference(sample(first), sample(second), resamples=100_000)
    assert (estimate.low, estimate.high) == pytest.approx(scipy_interval(0.95), abs=0.01)
    assert estimate.high != pytest.approx(scipy_interval(0.95, "percentile").high, abs=0.02)
    assert 0.001 < estimate.p < 0.5
    assert scipy_interval(1 - estimate.p).low == pytest.approx(0, abs=0.01)


def test_constant_scores_give_numbers():
    same = sample(np.ones(6))
    assert bootstrap_difference(same, same) == (0, 0, 0, 1)
    assert mean_interval(sample(np.zeros(6))) == (0, 0, 0, 1)


def test_false_discovery_rates_worked_by_hand():
    assert false_discovery_rates([0.04, 0.01, 0.03, 0.5]) == pytest.approx([0.16 / 3, 0.04, 0.16 / 3, 0.5])
    assert false_discovery_rates([0.2]).tolist() == [0.2]
