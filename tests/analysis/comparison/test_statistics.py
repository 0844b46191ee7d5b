import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import f1_score

from analysis.comparison.inputs.metrics import macro_f1_by_question
from analysis.comparison.statistics.corrections import ALPHA, Bonferroni, Dunnett
from analysis.comparison.statistics.decisions import Decision, decide
from analysis.comparison.statistics.difference import Difference, ScoreTable
from analysis.comparison.statistics.run_variance import Variance
from benchmarks.compare_calibration import FOLDS, TYPICAL, WORLDS, false_claims, found, studies

PASSAGES = np.repeat(np.arange(20), 3)
NO_VARIANCE = Variance(0.0, 19.0)


def flat(means):
    """Runs that score the same on every question."""
    return np.repeat(np.array(means, float)[:, None], len(PASSAGES), axis=1)


def table_of(*arms, paired=True, **options):
    seeds = [np.arange(len(arm)) + (0 if paired else 100 * number) for number, arm in enumerate(arms)]
    return ScoreTable(arms, seeds, PASSAGES, **options)


def test_one_mask_with_only_seed_variance_is_the_paired_t_test():
    plain, mask = [77.5, 78.0, 78.8, 76.1], [78.1, 80.3, 79.2, 77.0]
    (decision,) = decide(table_of(flat(plain), flat(mask)), 0, {1: []}).values()
    expected = stats.ttest_rel(mask, plain)
    assert decision.p_adjusted == pytest.approx(expected.pvalue)
    assert decision.difference.estimate + decision.margin == pytest.approx(
        expected.confidence_interval().high
    )
    assert decision.level == pytest.approx(95)


def test_unpaired_masks_with_only_seed_variance_are_scipys_dunnett_test():
    plain, *masks = np.c_[[70, 72, 70.5, 69]] + np.outer([1, 1.2, 0.8, 1.1], [-2, -1, 0, 1, 2])
    table = table_of(*map(flat, [plain, *masks]), paired=False)
    decisions = decide(table, 0, {1: [], 2: [], 3: []}).values()
    expected = stats.dunnett(*masks, control=plain, rng=0)
    assert [each.p_adjusted for each in decisions] == pytest.approx(expected.pvalue, abs=1e-3)
    highs = [each.difference.estimate + each.margin for each in decisions]
    assert highs == pytest.approx(expected.confidence_interval().high, abs=0.02)


@pytest.mark.parametrize(("tests", "freedom", "critical"), [(2, 5, 3.03), (3, 12, 2.68), (9, 20, 2.95)])
def test_critical_values_are_those_of_dunnetts_table(tests, freedom, critical):
    assert Dunnett(tests).critical(freedom) == pytest.approx(critical, abs=0.006)


def test_seven_arms_and_three_seeds_give_the_residual_of_a_two_way_table_on_12_degrees_of_freedom():
    rng = np.random.default_rng(0)
    means = 70 + rng.normal(0, 1, (7, 3)) + rng.normal(0, 5, 3)
    residuals = means - means.mean(axis=0) - means.mean(axis=1, keepdims=True) + means.mean()
    runs = table_of(*map(flat, means)).difference(1, 0).runs
    assert runs == pytest.approx((2 / 3 * np.square(residuals).sum() / 12, 12))


def test_an_arm_that_collapses_neither_lends_nor_borrows_its_variance():
    steady = list(map(flat, 70 + np.random.default_rng(0).normal(0, 1, (5, 3))))
    collapsing = flat([70, 20, 71])
    table = table_of(*steady, collapsing)
    assert table.difference(1, 0) == table_of(*steady).difference(1, 0)
    assert table.unstable(5, 0) == [5]
    own = stats.ttest_rel(collapsing[:, 0], steady[0][:, 0])
    assert Decision(table.difference(5, 0), Bonferroni(1)).p == pytest.approx(own.pvalue)


@pytest.mark.parametrize("paired", [True, False])
def test_with_only_passage_variance_it_is_the_t_test_on_passages(paired):
    gains = np.random.default_rng(0).normal(2, 5, 20)
    arms = flat([0, 0, 0]), np.tile(gains[PASSAGES], (3, 1))
    (decision,) = decide(table_of(*arms, paired=paired), 0, {1: []}).values()
    assert decision.p == pytest.approx(stats.ttest_1samp(gains, 0).pvalue)
    assert decision.passage_margin == pytest.approx(decision.margin)
    across_folds = table_of(*arms, paired=paired, across_folds=True).difference(1, 0)
    assert across_folds.error == pytest.approx(2**0.5 * stats.sem(gains))


def test_the_variance_is_that_of_a_crossed_analysis_of_variance():
    rng = np.random.default_rng(1)
    gains = rng.normal(0, 3, (4, 1)) + rng.normal(0, 3, 20) + rng.normal(0, 1, (4, 20))
    seeds, passages = gains.mean(axis=1, keepdims=True), gains.mean(axis=0)
    residual = np.square(gains - seeds - passages + gains.mean()).sum() / (3 * 19)
    expected = (20 * seeds.var(ddof=1) + 4 * passages.var(ddof=1) - residual) / 80
    assert table_of(flat([0] * 4), gains[:, PASSAGES]).difference(1, 0).error ** 2 == pytest.approx(expected)


def test_seeds_that_each_gain_one_other_question_prove_nothing():
    table = table_of(flat([0, 0, 0]), 100 * np.eye(60)[[0, 10, 20]])
    assert decide(table, 0, {1: []})[1, 0].sign == 0


def test_only_a_mask_that_wins_meets_its_controls_and_the_oracle_widens_nothing():
    means = np.random.default_rng(0).normal([[70], [80], [70], [70], [70], [95]], 1, (6, 5))
    decisions = decide(table_of(*map(flat, means)), 0, {1: [3], 2: [4]}, oracles=[5])
    corrections = {pair: each.correction for pair, each in decisions.items()}
    assert corrections == {(1, 0): Dunnett(2), (2, 0): Dunnett(2), (1, 3): Bonferroni(2), (5, 0): Dunnett(1)}


def test_seeds_needed_is_the_first_count_that_passes_the_t_test():
    (decision,) = decide(table_of(flat([0, 0, 0]), flat([-1, 1, 3])), 0, {1: []}).values()  # Mean 1, sd 2.
    expected = next(n for n in range(2, 99) if stats.t.isf(0.025, n - 1) * 2 / np.sqrt(n) < 1)
    assert decision.seeds_needed == expected == 18


def test_no_number_of_seeds_settles_a_gain_on_one_passage():
    gains = np.tile(100.0 * (PASSAGES == 0), (3, 1))
    assert decide(table_of(flat([0, 0, 0]), gains), 0, {1: []})[1, 0].seeds_needed is None


@pytest.mark.parametrize("freedom", [1, 4, 12, 60])
def test_the_detectable_gain_has_a_power_of_four_in_five(freedom):
    decision = Decision(Difference(0.0, Variance(1.0, freedom), NO_VARIANCE, 3), Dunnett(3))
    assert stats.nct.sf(decision.margin, freedom, decision.detectable) == pytest.approx(0.8, abs=1e-6)


def test_the_gain_that_a_study_calls_detectable_is_found_four_times_in_five():
    promised = np.median([decisions[1, 0].detectable for decisions, _ in studies(TYPICAL, 5, True, 0, 50)])
    assert 72 <= found(TYPICAL, 5, promised, 300)[0] <= 90


def test_macro_f1_by_question_has_scikit_learns_mean_and_the_bootstraps_error():
    rng = np.random.default_rng(0)
    gold = rng.choice(["bad", "good", "neutral"], 300, p=[0.6, 0.3, 0.1])
    predicted = np.where(rng.random(300) < 0.6, gold, rng.choice(["bad", "good"], 300))
    values = macro_f1_by_question(gold, predicted)
    assert values.mean() == pytest.approx(100 * f1_score(gold, predicted, average="macro"))
    resamples = rng.integers(300, size=(1000, 300))
    bootstrap = [macro_f1_by_question(gold[rows], predicted[rows]).mean() for rows in resamples]
    assert stats.sem(values) == pytest.approx(np.std(bootstrap), rel=0.1)


@pytest.mark.parametrize(("seeds", "paired"), [(3, True), (5, False)])
@pytest.mark.parametrize("world", WORLDS)
def test_without_an_effect_claims_are_rare(world, seeds, paired):
    allowed = 100 * stats.binom.ppf(0.99, 150, ALPHA) / 150
    assert false_claims(WORLDS[world], seeds, paired, 150)[0] <= allowed


@pytest.mark.parametrize(("world", "seeds", "gain", "share"), [(TYPICAL, 3, 5, 75), (FOLDS, 5, 2, 75)])
def test_a_planted_gain_is_found(world, seeds, gain, share):
    assert found(world, seeds, gain, 150)[0] >= share
