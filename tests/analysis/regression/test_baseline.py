"""The control set `baseline`, and results that depend on the data alone."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.linear_model import LinearRegression
from sklearn.preprocessing import SplineTransformer

from analysis.regression.inputs.baseline import baseline_features, splines
from analysis.regression.models import Model
from analysis.regression.results import analyze
from analysis.regression.study import prepare_study
from analysis.words.text import describe_text
from configs.schema.regress import RegressionOptions, Target
from datamodules.corpora.passages import Passage
from datamodules.corpora.questions import Question

OPTIONS = RegressionOptions(target=Target.trt, permutations=19, resamples=100)


def test_the_splines_span_those_of_scikit_learn():
    values = np.random.default_rng(0).gamma(2, size=300)
    theirs = SplineTransformer(5, knots="quantile").fit_transform(values[:, None])
    ours = splines(values)
    assert ours.shape == theirs.shape
    assert LinearRegression().fit(ours, theirs).score(ours, theirs) == pytest.approx(1)


def test_flags_and_neighbours_stay_within_a_passage():
    texts = {"a": "Rain fell, and then stopped.", "b": "“We left” at noon"}
    features = baseline_features(
        describe_text([Question(id, Passage(id, text)) for id, text in texts.items()])
    )
    flagged = {name: np.flatnonzero(features[name]).tolist() for name in features}
    assert flagged["first_word"] == flagged["capital"] == [0, 5] and flagged["last_word_but_one"] == [3, 7]
    assert flagged["trailing_punctuation"] == [1, 4, 6]
    mean_length = 34 / 9
    assert features["next_length"].tolist() == pytest.approx([4, 3, 4, 7, mean_length, 4, 2, 4, mean_length])


def test_a_curve_of_length_fools_the_linear_controls_but_not_the_baseline(synthetic, tmp_path):
    random, curve = np.random.default_rng(0), abs(synthetic.length - 5.0)
    gaze = synthetic.words.assign(
        trt=200 + 40 * curve + 40 * synthetic.cue + random.normal(0, 15, len(curve))
    )
    signals = {"curve": curve + random.normal(0, 0.3, len(curve)), "cue": synthetic.cue}
    study = prepare_study(synthetic.questions, synthetic.corpus(tmp_path, gaze), OPTIONS)
    tables = analyze(study, [Model.from_signals("m", synthetic.probe, signals)]).tables
    r = tables["regression"].query("group == 'all'").set_index(["features", "controls"])["r"]
    assert r["curve", "textual+layout"] > 0.7 and r["curve", "baseline"] < 0.1 and r["cue", "baseline"] > 0.4

    passage = study.words["passage"]
    folds = passage.map(tables["passages"].groupby("question_id")["fold"].first())
    columns = study.words[study.feature_sets["baseline"]].assign(tokens=synthetic.probe.words["tokens"])
    by_passage = columns.assign(y=gaze["trt"], x=synthetic.cue).groupby(passage)
    z = by_passage.transform(lambda v: stats.zscore(v) if v.nunique() > 1 else 0.0 * v)
    scores = []
    for fold in range(5):
        train = z[folds != fold]
        rest = z["y"] - LinearRegression().fit(train[list(columns)], train["y"]).predict(z[list(columns)])
        scores += z["x"][folds == fold].groupby(passage).corr(rest).tolist()
    assert r["cue", "baseline"] == pytest.approx(np.mean(scores), abs=1e-6)


@pytest.mark.parametrize("with_questions", [True, False])
def test_the_order_of_the_rows_changes_no_number(synthetic, tmp_path, with_questions):
    def tables(gaze, questions):
        study = prepare_study(
            questions if with_questions else None, synthetic.corpus(tmp_path, gaze), OPTIONS
        )
        model = Model.from_attention("m", synthetic.probe, synthetic.snapshots[-1].attention)
        return analyze(study, [model]).tables

    ordered = tables(synthetic.gaze, synthetic.questions)
    shuffled = tables(synthetic.gaze.sample(frac=1, random_state=0), synthetic.questions[::-1])
    assert ordered.keys() == shuffled.keys() > {"regression", "contrasts", "ceiling"}
    for name, table in ordered.items():
        labels = list(table.select_dtypes(exclude=float))
        one, other = (
            t.sort_values(labels, ignore_index=True, kind="stable") for t in (table, shuffled[name])
        )
        pd.testing.assert_frame_equal(one, other, atol=1e-9, obj=name)
