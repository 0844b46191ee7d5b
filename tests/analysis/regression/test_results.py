import weakref
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.linear_model import LinearRegression
from sklearn.metrics import r2_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict

from analysis.regression.models import Model
from analysis.regression.reporting.sentences import conclusions, side_conclusions, warnings
from analysis.regression.results import analyze
from analysis.regression.study import prepare_study
from configs.errors import InputError
from configs.schema.regress import RegressionOptions
from datamodules.corpora.snapshots import save_snapshot

QUICK = RegressionOptions(permutations=19, resamples=100)


def one(table, **values):
    (row,) = table[(table[list(values)] == pd.Series(values)).all(axis=1)].itertuples()
    return row


def held_out(results, x, y, score):
    """scikit-learn's mean score on the folds that `passages.csv` names."""
    passage = results.study.words["passage"]
    folds = passage.map(results.tables["passages"].groupby("question_id")["fold"].first())
    x, y = (pd.DataFrame(values).groupby(passage).transform(stats.zscore).to_numpy() for values in (x, y))
    predicted = cross_val_predict(LinearRegression(), x, y, cv=PredefinedSplit(folds))
    return np.mean(
        [score(y[rows, 0], predicted[rows, 0]) for rows in passage.groupby(passage).indices.values()]
    )


def pearson(a, b):
    return stats.pearsonr(a, b)[0]


def test_the_tables_equal_scikit_learn_from_the_raw_gaze(results, synthetic):
    right = synthetic.gaze.query("condition == 'question_first' and correct == 1")
    gaze = right.groupby(["passage", "word_index"], sort=False)["trt"].mean().to_numpy()
    attention = synthetic.snapshots[-1].attention.reshape(len(gaze), -1).astype(float)
    own = {"condition": "question_first", "model": "run", "features": "attention"}
    row = one(results.tables["regression"], **own, group="all", step=20, controls="none")
    assert row.r == pytest.approx(held_out(results, attention, gaze, pearson), abs=1e-6)
    alone = one(results.tables["variance"], **own).alone
    assert alone == pytest.approx(held_out(results, attention, gaze, r2_score), abs=1e-6)
    head = one(
        results.tables["heads"], model="run", group="all", features="relevance", step=20, layer=2, head=1
    )
    assert head.r == pytest.approx(
        held_out(results, 1.0 * synthetic.relevant, attention[:, 3], pearson), abs=1e-6
    )
    table = results.tables["regression"]
    assert table["q"].tolist() == pytest.approx(stats.false_discovery_control(table["p"]))


def test_the_reading_goal_is_found_only_where_it_was_planted(results):
    own = {"group": "all", "features": "relevance", "controls": "textual+layout"}
    first, last = (one(results.tables["regression"], **own, condition=c) for c in results.study.conditions)
    assert first.p == 1 / 200 and first.r > 0.4
    assert last.p > 0.05
    contrast = one(results.tables["contrasts"], **own, contrast="condition")
    assert contrast.difference == pytest.approx(max(last.r, 0) - first.r) and contrast.high < 0


def test_paired_contrasts_are_differences_of_scores(results):
    own = {"condition": "question_first", "group": "all", "model": "run", "controls": "textual+layout"}
    scores = results.tables["regression"]
    trained = one(scores, **own, features="attention", step=20).r
    rivals = {
        "random_weights": {"features": "random_weights"},
        "step 0": {"features": "attention", "step": 0},
    }
    for versus, rival in rivals.items():
        contrast = one(results.tables["contrasts"], **own, versus=versus)
        assert contrast.difference == pytest.approx(trained - max(one(scores, **own, **rival).r, 0))
        assert contrast.low > 0.3
    assert (
        "run's attention predicts gaze better than its random-weights twin" in conclusions(results)[0].verdict
    )
    change = one(results.tables["layer_changes"], group="all", features="relevance", layer=2)
    assert change.low > 0.4


def test_a_type_is_modelled_alone_and_pooled_into_its_scope(results, synthetic, tmp_path):
    facts = prepare_study(synthetic.questions[::2], synthetic.corpus(tmp_path), results.study.options)
    own = {"condition": "question_first", "features": "attention", "controls": "none", "step": 20}
    alone = one(analyze(facts, results.models).tables["regression"], **own, group="all")
    for group in "Fact", "local":
        row = one(results.tables["regression"], **own, group=group)
        assert (row.r, row.passages) == pytest.approx((alone.r, 12))


def test_a_model_no_better_than_its_twin_gets_that_verdict(synthetic, tmp_path):
    study = prepare_study(synthetic.questions, synthetic.corpus(tmp_path), QUICK)
    idle = Model.from_attention(
        "idle", replace(synthetic.probe, biased=True), synthetic.snapshots[0].attention
    )
    trained = Model.from_attention("trained", synthetic.probe, synthetic.snapshots[-1].attention)
    results = analyze(study, [replace(idle, twin=idle), trained])
    verdicts = {conclusion.subject: conclusion.verdict for conclusion in conclusions(results)}
    assert "the data do not show whether" in verdicts["idle, attention, question_first"]
    assert verdicts["trained, attention, question_first"].startswith("There is no verdict")
    assert "idle were taken with the gaze bias on" in warnings(results)[0]
    own = {"condition": "question_first", "group": "all", "controls": "textual+layout"}
    assert one(results.tables["contrasts"], **own, model="trained", versus="idle").low > 0


def test_flawed_input_is_counted_and_leaves_no_nan(synthetic, tmp_path):
    gaze = synthetic.gaze.assign(left=lambda t: 50 * t["word_index"], top=0, bottom=20)
    gaze["right"] = gaze["left"] + np.where((gaze["passage"] == "q1") & (gaze["word_index"] < 2), 0, 40)
    gaze.loc[gaze["passage"] == "q2", "trt"] = 0
    gaze.loc[(gaze["passage"] == "q3") & (gaze["word_index"] < 4), "trt"] = np.nan
    questions = [replace(q, answers=(), type="Title") if q.id == "q4" else q for q in synthetic.questions]
    cut = (synthetic.words["passage"] == "q5") & (synthetic.words["word_index"] >= 33)
    attention = synthetic.snapshots[-1].attention.copy()
    attention[:, 0, 0], attention[:, 0, 1] = 0.01, attention[:, 0, 2]
    attention[cut] = np.nan
    probe = replace(synthetic.probe, words=synthetic.probe.words.assign(missing=cut, tokens=1))
    study = prepare_study(questions, synthetic.corpus(tmp_path, gaze), QUICK)
    results = analyze(study, [Model.from_attention("m", probe, attention)])
    account = results.tables["account"].set_index("step")
    for step, words in {
        "words with an empty or missing box": 2,
        "passages whose gaze is constant or covers under 3 words": 40,
        "words with no density": 4,
        "words beyond the length limit of m": 7,
    }.items():
        assert account.loc[step, "rows"] == -2 * words, "once under each condition"
    assert account.iloc[0].tolist() == [len(gaze), 24 * 2 * 4, 4]
    assert account.iloc[-1].tolist() == account.iloc[:-1].sum().tolist() == [2 * (960 - 53), 2 * 23, 3]
    assert "no score on 1 passage in" in " ".join(results.notes) and "Title (1)" in " ".join(results.notes)
    assert not any(table.isna().any(axis=None) for table in results.tables.values())
    own = {"condition": "question_first", "group": "all", "controls": "none"}
    assert one(results.tables["regression"], **own, features="attention").passages == 23
    assert one(results.tables["regression"], **own, features="relevance").passages == 22


@pytest.mark.parametrize("with_questions", [True, False])
def test_accuracy_includes_questions_that_nobody_got_right(synthetic, tmp_path, with_questions):
    gaze = synthetic.gaze.assign(
        question_type=lambda t: np.where(t["passage"].str[-1].astype(int) % 2, "Theme", "Fact")
    )
    gaze.loc[gaze["passage"].isin(["q0", "q2"]), "correct"] = 0
    study = prepare_study(
        synthetic.questions if with_questions else None, synthetic.corpus(tmp_path, gaze), QUICK
    )
    model = Model.from_attention("m", synthetic.probe, synthetic.snapshots[0].attention)
    table = analyze(study, [model]).tables["accuracy"]
    found = [
        one(table, condition="question_first", group=group).correct for group in ("all", "local", "global")
    ]
    assert found == pytest.approx([75 * 22 / 24, 75 * 10 / 12, 75])


def test_readers_who_avoid_the_answer_are_not_said_to_seek_it(synthetic, tmp_path):
    gaze = synthetic.gaze.query("condition == 'question_first'").assign(trt=lambda t: 2000 - t["trt"])
    options = replace(QUICK, target="trt", permutations=99)
    study = prepare_study(synthetic.questions, synthetic.corpus(tmp_path, gaze), options)
    model = Model.from_attention("m", synthetic.probe, synthetic.snapshots[0].attention)
    readers = side_conclusions(analyze(study, [model]))[0]
    assert "baseline, the answer span predicts gaze" in " ".join(readers.evidence)
    assert "the most relevant words is −" in " ".join(readers.evidence)


def test_a_snapshot_of_another_model_is_refused_at_once(synthetic, tmp_path):
    last = synthetic.snapshots[-1]
    save_snapshot(synthetic.save_run(tmp_path) / "snapshots", replace(last, attention=last.attention[:, :1]))
    with pytest.raises(InputError, match=r"step 20 has the shape \[960, 1, 3\]"):
        Model.from_run(tmp_path)


def test_snapshots_are_streamed(synthetic):
    loaded, most = [], []

    def at(step):
        most.append(sum(reference() is not None for reference in loaded))
        attention = synthetic.snapshots[0].attention.copy()
        loaded.append(weakref.ref(attention))
        return replace(synthetic.snapshots[0], step=step, attention=attention)

    analyze(prepare_study(synthetic.questions), [Model("m", synthetic.probe, range(6), at)])
    assert len(most) >= 6 and max(most) <= 1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            lambda words, a: (words.assign(passage="x" + words["passage"]), a),
            "holds 0 of the 24 .* model=RUN",
        ),
        (lambda words, a: (words.replace({"word": {"river.": "lake."}}), a), "is 'river.', but 'lake.'"),
        (lambda words, a: (words, a[1:]), r"shape \[959, 2, 3\]"),
        (lambda words, a: (words, a * np.nan), "not finite"),
    ],
)
def test_attention_that_does_not_fit_the_study_is_refused(synthetic, change, message):
    words, attention = change(synthetic.probe.words, synthetic.snapshots[0].attention)
    with pytest.raises(InputError, match=message):
        model = Model.from_attention("m", replace(synthetic.probe, words=words), attention)
        analyze(prepare_study(synthetic.questions), [model])


def test_tables_name_a_passage_as_the_corpus_does(synthetic, tmp_path):
    gaze = synthetic.gaze.assign(passage="item-" + synthetic.gaze["passage"])
    study = prepare_study(
        synthetic.questions, synthetic.corpus(tmp_path, gaze), replace(QUICK, passages=["item-q7"])
    )
    tables = analyze(study, [Model.from_attention("m", synthetic.probe, synthetic.attention(1))]).tables
    for table in tables["passages"], tables["examples"]:
        assert (table["passage"] == "item-" + table["question_id"]).all()
    shown = tables["examples"].merge(
        gaze.drop_duplicates(["passage", "word_index"]), on=["passage", "word_index"]
    )
    assert len(shown) == len(tables["examples"]) and (shown["word_x"] == shown["word_y"]).all()
    assert shown["passage"][0] == "item-q7"
