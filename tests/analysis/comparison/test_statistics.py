import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from analysis.comparison.statistics import ALPHA, Difference, Spread, difference, judge
from benchmarks.compare_calibration import TYPICAL, WORLDS, rates

PASSAGES = np.repeat(np.arange(20), 3)


def flat(means):
    """Runs that score the same on every question."""
    return np.repeat(np.array(means, float)[:, None], len(PASSAGES), axis=1)


def with_p(p):
    """A difference with a standard error of 1 on 4 degrees of freedom."""
    return Difference(stats.t.isf(p / 2, 4), (Spread(5, 5.0, 0.0),), 0.0, 50.0)


def test_with_only_seed_variance_it_is_the_paired_t_test():
    mask, plain = [78.1, 80.3, 79.2, 77.0], [77.5, 78.0, 78.8, 76.1]
    found, expected = difference(flat(mask), flat(plain), PASSAGES, True), stats.ttest_rel(mask, plain)
    (finding,) = judge([found])
    assert finding.p == pytest.approx(expected.pvalue)
    assert (finding.low, finding.high) == pytest.approx(expected.confidence_interval())


def test_unpaired_seeds_have_welchs_standard_error_and_no_smaller_p():
    mask, plain = [78.1, 80.3, 79.2], [77.5, 78.0, 78.8, 76.1, 77.7]
    found = difference(flat(mask), flat(plain), PASSAGES, False)
    welch = stats.ttest_ind(mask, plain, equal_var=False)
    assert found.estimate / np.sqrt(sum(v for v, _ in found.terms())) == pytest.approx(welch.statistic)
    assert found.p_value() > welch.pvalue


@pytest.mark.parametrize("paired", [True, False])
def test_with_only_passage_variance_it_is_the_t_test_on_passages(paired):
    gains = np.random.default_rng(0).normal(2, 5, 20)
    found = difference(np.tile(gains[PASSAGES], (3, 1)), flat([0, 0, 0]), PASSAGES, paired)
    assert found.p_value() == pytest.approx(stats.ttest_1samp(gains, 0).pvalue)
    assert found.passage_margin(ALPHA) == pytest.approx(found.margin(ALPHA))


def test_the_variance_is_that_of_a_crossed_analysis_of_variance():
    rng = np.random.default_rng(1)
    gains = rng.normal(0, 3, (4, 1)) + rng.normal(0, 3, 20) + rng.normal(0, 1, (4, 20))
    seeds, passages = gains.mean(axis=1, keepdims=True), gains.mean(axis=0)
    residual = np.square(gains - seeds - passages + gains.mean()).sum() / (3 * 19)
    expected = (20 * seeds.var(ddof=1) + 4 * passages.var(ddof=1) - residual) / 80
    found = difference(gains[:, PASSAGES], flat([0] * 4), PASSAGES, True)
    assert sum(variance for variance, _ in found.terms()) == pytest.approx(expected)


def test_seeds_that_each_gain_one_other_question_prove_nothing():
    assert difference(100 * np.eye(60)[[0, 10, 20]], flat([0, 0, 0]), PASSAGES, True).p_value() > ALPHA


def test_equal_runs_do_not_differ():
    (finding,) = judge([difference(flat([70, 71]), flat([70, 71]), PASSAGES, True)])
    assert finding == (0, 0, 1, 1)


def test_holm_by_hand():
    findings = judge([with_p(p) for p in (0.04, 0.01, 0.3, 0.015)])
    assert [each.p_holm for each in findings] == pytest.approx([0.08, 0.04, 0.3, 0.045])
    margins = [(each.high - each.low) / 2 for each in findings]
    assert margins == pytest.approx(stats.t.isf(ALPHA / 2 / np.array([4, 4, 4, 3]), 4))


@given(st.lists(st.floats(1e-4, 0.06), min_size=1, max_size=8))
def test_an_interval_leaves_out_zero_exactly_when_the_difference_is_claimed(p_values):
    for finding in judge([with_p(p) for p in p_values]):
        assert finding.significant == (finding.low > 0) or finding.low == pytest.approx(0, abs=1e-6)


def test_seeds_needed_is_the_first_count_that_passes_the_t_test():
    found = difference(flat([-1, 1, 3]), flat([0, 0, 0]), PASSAGES, True)  # Mean 1, standard deviation 2.
    expected = next(n for n in range(2, 99) if stats.t.isf(0.025, n - 1) * 2 / np.sqrt(n) < 1)
    assert found.seeds_needed(0.05) == expected == 18


def test_no_number_of_seeds_settles_a_gain_on_one_passage():
    gains = np.tile(100.0 * (PASSAGES == 0), (3, 1))
    assert difference(gains, flat([0, 0, 0]), PASSAGES, True).seeds_needed(0.05) is None


@pytest.mark.parametrize("paired", [True, False])
@pytest.mark.parametrize("seeds", [3, 5])
@pytest.mark.parametrize("world", WORLDS)
def test_without_an_effect_claims_are_rare(world, seeds, paired):
    trials = 300
    allowed = 100 * stats.binom.ppf(0.99, trials, ALPHA) / trials
    assert rates(WORLDS[world], seeds, paired, 0, trials)["false claim"] <= allowed


@pytest.mark.parametrize(("seeds", "gain"), [(3, 20), (5, 8)])
def test_a_planted_effect_is_found_and_covered(seeds, gain):
    found = rates(TYPICAL, seeds, True, gain, 200)
    assert found["found"] >= 90
    assert found["covered"] >= 93
