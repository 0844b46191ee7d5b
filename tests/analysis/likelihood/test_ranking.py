import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.linear_model import LinearRegression

from analysis.likelihood.design import BaselineDesign
from analysis.likelihood.fits import held_out_density, with_spillover
from analysis.likelihood.ranking import SignalLabel, rank
from analysis.likelihood.sentences import answer, name_of
from configs.errors import InputError

TEXTS, WORDS = 20, 30
PASSAGES = np.repeat(np.arange(TEXTS), WORDS)


def world(seed, effects=()):
    """Made-up times that follow one baseline column and, by `effects`, some signals of the word before."""
    random = np.random.default_rng(seed)
    baseline, *signals = random.normal(size=(1 + len(effects), len(PASSAGES), 1))
    target = 200 + 30 * baseline[:, 0] + random.normal(0, 20, len(PASSAGES))
    for effect, signal in zip(effects, signals, strict=True):
        target += effect * np.roll(signal[:, 0], 1)
    named = {SignalLabel(f"m{index}", "s"): signal for index, signal in enumerate(signals)}
    return BaselineDesign(target, baseline, PASSAGES, PASSAGES, spillover=1, folds=5), named


def test_the_density_is_that_of_scikit_learns_fit_to_the_other_folds():
    random = np.random.default_rng(0)
    x, folds = random.normal(50, 9, (90, 3)), np.arange(90) % 3
    y = x @ [1, 2, 0] + random.normal(size=90)
    found = held_out_density(np.hstack([x, x[:, :1], np.ones((90, 1))]), y, folds)
    for fold in range(3):
        held = folds == fold
        predicted = LinearRegression().fit(x[~held], y[~held]).predict(x)
        spread = np.sqrt(np.mean((y - predicted)[~held] ** 2))
        assert found[held] == pytest.approx(stats.norm.logpdf(y, predicted, spread)[held])


def test_the_published_gain_on_provo_comes_from_the_published_predictors(real_data):
    folder = real_data / "provo_surprisal"
    own, gaze, gpt2 = (pd.read_csv(folder / name) for name in ("baseline.csv.gz", "gaze.csv.gz", "gpt2.csv"))
    passages = own["passage"].to_numpy()
    baseline = np.column_stack([own.length, own.unigram_surprisal, own.length * own.unigram_surprisal])
    full = np.column_stack([baseline, gpt2["surprisal_corrected"]])
    rows = own["fold"].notna().to_numpy()
    without, with_surprisal = (
        held_out_density(
            with_spillover(values, passages, 3)[rows], gaze["gd"].to_numpy()[rows], passages[rows] % 10
        )
        for values in (baseline, full)
    )
    assert pd.Series(with_surprisal - without).groupby(passages[rows] % 10).mean().mean() == pytest.approx(
        0.0357, abs=1e-4
    )


def test_spillover_finds_an_effect_of_the_word_before_and_a_twin_takes_it_away():
    design, signals = world(0, effects=[0, 20])
    ranking = rank(design, signals, twins={SignalLabel("m1", "s"): signals["m1", "s"]})
    best, other = ranking.gains.itertuples()
    assert best.model == "m1" and best.low < np.log(2) / 2 < best.high  # It halves the variance.
    assert other.low < 0
    assert ranking.differences["delta_ll"].item() == pytest.approx(best.delta_ll - other.delta_ll)
    assert ranking.twins[["twin_delta_ll", "delta_ll", "q"]].iloc[0].tolist() == [best.delta_ll, 0, 1]
    assert answer(ranking, "time").tone == "open"


def test_a_useless_signal_seldom_passes_and_a_copy_of_the_baseline_never():
    passed = 0
    for seed in range(100):
        design, signals = world(seed, effects=[0])
        row = rank(design, signals, {}).gains.iloc[0]
        passed += row["q"] < 0.05 and row["delta_ll"] > 0
    assert passed <= 5
    copy = rank(design, {SignalLabel("m", "s"): 3 * design.baseline}, {}).gains.iloc[0]
    assert (copy["delta_ll"], copy["q"]) == (0, 1)


def test_every_signal_is_tested_on_the_same_words_and_the_account_adds_up():
    design, signals = world(0, effects=[5, 5])
    signals["m0", "s"][5], design.target[40] = np.nan, np.nan
    ranking = rank(design, signals, {})
    assert ranking.account["words"].tolist() == [600, -20, -1, -2, 577]
    with pytest.raises(InputError, match="a signal is missing, here or in the spillover: 579 words"):
        rank(design, {SignalLabel("m", "s"): np.full((600, 1), np.nan)}, {})


@given(st.integers(0, 1000), st.lists(st.sampled_from([0, 2, 4, 8]), min_size=1, max_size=3), st.booleans())
def test_no_sentence_disagrees_with_its_table(seed, effects, has_twins):
    design, signals = world(seed, effects)
    twins = dict.fromkeys(signals, signals["m0", "s"]) if has_twins else {}
    ranking = rank(design, signals, twins)
    found, best = answer(ranking, "time"), ranking.gains.iloc[0]
    assert ("improves" in found.claim) == (best["q"] < 0.05 and best["delta_ll"] > 0)
    assert ("worsens" in found.claim) == (best["q"] < 0.05 and best["delta_ll"] < 0)
    assert float(re.search(r": (\S+)", found.claim)[1].replace("−", "-")) == round(best["delta_ll"], 4)
    text = " ".join(found.evidence)
    for pair in ranking.differences[ranking.differences["model"] == best["model"]].itertuples():
        assert (f"is ahead of {name_of(pair.other_model, 's')}" in text) == (pair.q < 0.05)
    for twin in ranking.twins.head(1).itertuples():
        assert ("ahead of its twin" in text) == (twin.q < 0.05 and twin.delta_ll > 0)
