"""The tests against chance and between scores, on real gaze, whose neighbouring words are alike."""

import numpy as np
import pandas as pd
import pytest

from analysis.regression.inputs.design import Design
from analysis.regression.least_squares import zscore
from analysis.regression.permutations import Permutations
from analysis.regression.scoring.contrasts import PassageScores
from analysis.regression.scoring.gaze_regression import GazeRegression
from analysis.regression.statistics import Sample, mean_interval
from analysis.regression.study import prepare_study
from configs.schema.regress import Chance, RegressionOptions, Target
from datamodules.corpora.eye_tracking import read_corpus
from datamodules.corpora.qa import read_questions

SPAN = 25


@pytest.fixture(scope="module")
def words(real_data):
    options, folder = (
        RegressionOptions(target=Target.trt, condition="question_first"),
        real_data / "webqamgaze",
    )
    questions = read_questions(folder / "questions.json").questions
    study = prepare_study(questions, read_corpus([folder / "gaze.csv.gz"], options), options)
    return study.words.join(study.conditions["question_first"].words, how="inner").assign(type="")


def placebo_p(words, chance, trial, planted=0.0):
    """The p-value of a span placed at random in each passage, wrapping round; `planted` is in SDs of gaze."""
    random, passages = (
        np.random.default_rng([SPAN, SPAN, trial]),
        words.groupby("passage", sort=False)["target"],
    )
    span = np.concatenate([np.roll(np.arange(n) < SPAN, random.integers(n)) for n in passages.size()])
    target = words["target"] + planted * span * passages.transform("std")
    design = Design(words.assign(placebo=1.0 * span, target=target), folds=5, seed=trial)
    regression = GazeRegression(design, {"placebo": ["placebo"]}, Permutations(199, chance, trial))
    return next(regression.handcrafted_scores()).p


@pytest.mark.slow
@pytest.mark.parametrize(
    ("chance", "trials", "low", "high"),
    [(Chance.circular, 2000, 0.035, 0.065), (Chance.shuffle, 400, 0.15, 1)],
)
def test_placebo_spans_pass_at_the_nominal_rate_only_under_circular_shifts(words, chance, trials, low, high):
    rate = np.mean([placebo_p(words, chance, trial) <= 0.05 for trial in range(trials)])
    print(f"{chance}: {rate:.1%} of {trials} placebo spans passed")
    assert low <= rate <= high


def test_a_planted_effect_is_found(words):
    assert max(placebo_p(words, Chance.circular, trial, planted=0.3) for trial in range(10)) < 0.05


def false_verdicts(words, heads, signal, trials):
    """How often one of two equally good made-up models is found better. One head holds `signal` of gaze.

    Returns the rate for the report's interval, and for a plain one.
    """
    design, random = Design(words, folds=5, seed=0), np.random.default_rng(0)
    regression, found = GazeRegression(design, {"length": ["length"]}, Permutations(1)), []
    truths = [signal * np.outer(gaze, np.arange(heads) == 0) for gaze in regression.target]
    for _ in range(trials):
        scores = PassageScores({"all": design}, {"model": [0]})
        for name in "attention", "random_weights":
            values = [zscore(truth + random.normal(size=truth.shape)) for truth in truths]
            scores.add(regression.model_scores(name, values), "all", "model")
        (row,) = scores.contrasts(100, 0).itertuples()
        first, second = (score.r for score in scores.scores.values())
        plain = mean_interval(Sample.of(first - second, design.texts))
        found.append((not row.low <= 0 <= row.high, plain.p < 0.05))
    return np.mean(found, axis=0)


def test_equal_models_are_seldom_told_apart():
    passage, gaze = np.repeat(np.arange(15), 40), np.random.default_rng(1).normal(size=600)
    words = pd.DataFrame({"passage": passage, "text": passage, "type": "", "length": 0, "target": gaze})
    ours, plain = false_verdicts(words, heads=8, signal=0.05, trials=200)
    assert ours <= 0.05 < 0.1 <= plain


@pytest.mark.slow
@pytest.mark.parametrize(("heads", "signal"), [(1, 0), (16, 0), (16, 0.03), (16, 0.2)])
def test_equal_models_are_seldom_told_apart_on_real_gaze(words, heads, signal):
    rate, plain = false_verdicts(words, heads, signal, trials=400)
    print(f"{heads} heads, signal {signal}: {rate:.1%} false verdicts, {plain:.1%} by a plain interval")
    assert rate <= 0.05
