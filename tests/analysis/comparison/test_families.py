"""Which runs and questions are compared with which."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score

from configs.schema.compare import Passages
from datamodules.corpora.qa import read_questions
from tests.analysis.comparison.made_up import in_folds, made_up, report_of


def mean_of(runs, metric="exact_match", rows=slice(None)):
    return np.mean([run.scores[metric].iloc[rows] for run in runs])


def conditions(report):
    (section,) = report.sections
    return " ".join(section.verdict.conditions)


@pytest.mark.parametrize(
    ("first", "second", "titles"),
    [
        ({}, {"lr": 1e-4}, ["lr=2e-05", "lr=0.0001"]),
        (
            {"trainer.precision": "32-true"},
            {"trainer.precision": "bf16-mixed"},
            ["trainer.precision=32-true", "trainer.precision=bf16-mixed"],
        ),
    ],
)
def test_other_settings_are_never_pooled(first, second, titles):
    report = report_of(made_up("none", others=first), made_up("standard_trt", gain=0.4, others=second))
    assert list(report.verdicts) == [f"tiny on quiz ({title})" for title in titles]
    assert report.sections[1].verdict.headline.startswith("No baseline")
    assert report.tables["differences"].empty


def test_a_checksum_is_in_the_title_only_where_the_name_does_not_tell_families_apart():
    models = [("tiny", "a"), ("tiny", "b"), ("large", "c")]
    arms = [made_up("none", [0], others={"model.name": name, "model.content": 16 * c}) for name, c in models]
    titles = [*(f"tiny on quiz (model.content={letter * 10})" for letter in "ab"), "large on quiz"]
    assert list(report_of(*arms).verdicts) == titles


def test_a_title_leaves_out_the_settings_that_most_families_share():
    rates = {"a": 0.1, "b": 0.1, "c": 0.5}
    arms = [made_up("none", [0], others={"model.name": name, "lr": lr}) for name, lr in rates.items()]
    assert list(report_of(*arms).verdicts) == ["a on quiz", "b on quiz", "c on quiz (lr=0.5)"]


def test_a_scale_sweep_is_in_order_and_each_mask_meets_its_own_control():
    arms = [made_up("standard_trt", [0], scale=scale) for scale in (10.0, 0.1, 2.0)]
    arms += [made_up("standard_trt", [1], scale=scale) for scale in (10, 0.1, 2)]
    tables = report_of(*arms, made_up("standard_trt", [0, 1], scale=2.0, control="shuffled")).tables
    two, control = "standard_trt (scale=2)", "standard_trt (scale=2), shuffled control"
    labels = ["standard_trt (scale=0.1)", two, control, "standard_trt (scale=10)"]
    assert tables["scores"]["mask"].unique().tolist() == labels
    assert tables["differences"][["mask", "against"]].values.tolist() == [[two, control]]


def test_unequal_seeds_give_the_difference_of_the_means():
    plain, masked = made_up("none", range(5)), made_up("standard_trt", [3, 4, 7], 0.4)
    (row,) = report_of(plain, masked).tables["differences"].itertuples()
    assert (row.paired, row.difference) == (False, pytest.approx(mean_of(masked) - mean_of(plain)))


def test_folds_are_joined_so_that_each_seed_scores_every_question_once():
    plain, masked = in_folds("none"), in_folds("standard_trt", gain=0.4)
    report = report_of(plain, masked[::-1])
    assert "400 questions on 100 passages, joined from all 4 folds" in conditions(report)
    assert report.tables["scores"]["seeds"].unique().tolist() == [3]
    (row,) = report.tables["differences"].itertuples()
    assert row.difference == pytest.approx(mean_of(masked) - mean_of(plain))
    assert len(report.tables["runs"]) == 24


def test_a_seed_that_lacks_a_fold_is_left_out_and_said_to_be():
    report = report_of(in_folds("none", [0, 2]), in_folds("standard_trt", [0, 2])[:-1])
    assert report.tables["scores"].groupby("mask")["seeds"].first().tolist() == [3, 2]
    assert "lack a fold" in report.notes[0]
    assert "200 questions on 50 passages, joined from folds 0 and 2 of 4" in conditions(report)


def test_on_a_test_file_the_folds_models_are_averaged_and_its_questions_count_once():
    def scored(name, gain):
        runs = []
        for fold in 0, 1:
            settings = {"data.folds": 2, "data.fold": fold, "data.scored": 16 * "a"}
            runs += made_up(name, gain=gain + 0.1 * fold, others=settings)
        return [replace(run, split="test") for run in runs]

    plain, masked = scored("none", 0), scored("standard_trt", 0.4)
    report = report_of(plain, masked)
    assert list(report.verdicts) == ["tiny on quiz, scored on test"]
    assert "400 questions on 100 passages, averaged over the models of all 2 folds" in conditions(report)
    assert report.tables["differences"]["difference"][0] == pytest.approx(mean_of(masked) - mean_of(plain))
    assert len(report.tables["questions"]) == 12 * 400


def test_a_gain_on_training_passages_alone_does_not_win_the_verdict():
    plain = made_up("none", seen=280)
    masked = made_up("standard_trt", gain=np.where(np.arange(400) < 280, 1, 0), seen=280)
    report = report_of(plain, masked)
    (row,) = report.tables["differences"].itertuples()
    assert (row.outcome, row.questions) == ("unclear", 120)
    for found, rows in [(row.difference, slice(280, None)), (row.difference_seen, slice(280))]:
        assert found == pytest.approx(mean_of(masked, rows=rows) - mean_of(plain, rows=rows))
    assert "120 questions on 30 passages" in conditions(report)
    assert "Set aside: 280 questions" in conditions(report)
    shown = report.sections[0].tested_scores.as_text()
    assert shown["Seen passages"][1].startswith(f"{mean_of(masked, rows=slice(280)):.2f} ±")

    everything = report_of(plain, masked, passages=Passages.all)
    assert everything.tables["differences"]["outcome"].tolist() == ["better"]
    assert "That includes 280 questions on training passages" in conditions(everything)


def test_where_every_passage_was_seen_the_verdict_says_so():
    assert "Every passage also occurs in training" in conditions(report_of(made_up("none", seen=400)))


def test_log_likelihood_finds_a_gain_that_right_or_wrong_cannot():
    plain, masked = made_up("none"), made_up("standard_trt", gain=0.03)
    assert report_of(plain, masked).tables["differences"]["outcome"].tolist() == ["unclear"]
    report = report_of(plain, masked, metric="log_likelihood")
    (row,) = report.tables["differences"].itertuples()
    expected = mean_of(masked, "log_likelihood") - mean_of(plain, "log_likelihood")
    assert (row.outcome, row.difference) == ("better", pytest.approx(expected))
    assert f"{expected:+.3f} [" in report.sections[0].verdict.evidence[0]
    assert "nats" in report.sections[0].verdict.evidence[0]


def test_macro_f1_is_that_of_each_seeds_joined_predictions():
    runs = in_folds("none") + in_folds("standard_trt", gain=0.5)
    for run in runs:
        labels = np.array(["bad", "good", "good", "neutral"] * 25)
        run.details["gold"] = labels
        run.details["prediction"] = np.where(run.scores["exact_match"] > 0, labels, "good")
        run.metrics["macro_f1"] = 0.0
    report = report_of(runs, metric="macro_f1")
    by_seed = report.tables["questions"].groupby(["mask", "seed"])
    expected = by_seed.apply(lambda rows: 100 * f1_score(rows["gold"], rows["prediction"], average="macro"))
    (row,) = report.tables["differences"].itertuples()
    assert row.difference == pytest.approx(expected["standard_trt"].mean() - expected["none"].mean())
    assert "standard_trt raises macro-F1" in report.sections[0].verdict.headline
    assert "can give the label away" in conditions(report)


def test_the_long_table_has_each_runs_own_answer_to_each_question():
    runs = in_folds("none", seeds=[0, 1]) + in_folds("standard_trt", seeds=[0, 1], control="shuffled")
    table = report_of(runs).tables["questions"]
    assert table.groupby("question")["passage"].nunique().max() == 1
    assert table["passage"].nunique() == 100
    for run in runs:
        own = table[table["run"] == run.folder.name].set_index("question")
        expected = run.scores.join(run.details).drop(columns="passage")
        pd.testing.assert_frame_equal(own[expected.columns], expected, check_dtype=False)
        assert own[["seed", "fold"]].drop_duplicates().values.tolist() == [
            [run.seed, run.settings["data.fold"]]
        ]


def test_onestops_reading_levels_of_a_paragraph_are_one_passage(real_data):
    questions = read_questions(real_data / "onestop/onestop_qa.json").questions[:400]
    (run,) = made_up("none", [0])
    run.scores.index = run.details.index = pd.Index([each.id for each in questions], name="question")
    run.scores["passage"] = [each.passage.id for each in questions]
    assert "on 45 passages" in conditions(report_of([run]))  # Nine questions to a paragraph.
