"""The permutation test on real gaze, whose neighbouring words are alike."""

import numpy as np
import pytest

from analysis.regression.design import Design
from analysis.regression.gaze import GazeRegression
from analysis.regression.permutations import Permutations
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
