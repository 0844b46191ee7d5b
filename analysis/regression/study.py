"""What is analysed: the questions, their words' features, and the gaze on them under each condition."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import pandas as pd
from numpy.typing import ArrayLike

from analysis.regression.inputs.conditions import Condition, unanswered_types, word_boxes, word_gaze
from analysis.regression.inputs.reader_agreement import split_halves
from analysis.regression.inputs.word_marks import describe_words
from analysis.words.features import LAYOUT
from analysis.words.notes import NO_CONDITION, counted, too_few
from analysis.words.recordings import given_questions, own_questions
from analysis.words.targets import TARGETS, measure
from analysis.words.text import labels_of
from configs.errors import InputError
from configs.schema.regress import RegressionOptions
from datamodules.corpora.eye_tracking import Corpus, average_readers
from datamodules.corpora.questions import Question


@dataclass
class Study:
    questions: list[Question]
    words: pd.DataFrame
    """The questions' words end to end: `passage` (the question id), `word_index`, `word`, `text` (a number
    that versions of one text share), `type`, and the features that need no display."""
    feature_sets: dict[str, list[str]]
    """The columns of each hand-crafted set that the data supports."""
    relevance: str
    """What stands for relevance, such as "the answer span"; empty where nothing does."""
    options: RegressionOptions
    conditions: dict[str, Condition] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def add_surprisal(self, bits: ArrayLike, source: str) -> None:
        """`bits` has a value for each row of `words`."""
        self.words["surprisal"] = bits
        self.feature_sets["surprisal"] = ["surprisal"]
        self.notes.append(f"Surprisal comes from {source}, which saw the passage but no question.")


def prepare_study(
    questions: Sequence[Question] | None = None,
    corpus: Corpus | None = None,
    options: RegressionOptions | None = None,
) -> Study:
    """From questions, a corpus, or both. With both, only the questions that have gaze take part."""
    options, notes = options or RegressionOptions(), list[str]()
    if corpus is None:
        return _study(list(questions or []), pd.DataFrame(), options, notes)
    table = _measured(corpus, notes)
    averaged = average_readers(table, options)
    if averaged.empty:
        raise InputError(
            "No reader in the corpus answered correctly. Set correct_only=false to use them all."
        )
    measure(averaged, options.target)
    if questions is None:
        read, gaze = own_questions(corpus, averaged)
    else:
        read, gaze = given_questions(averaged, questions, options.folds, notes)
    study = _study(read, gaze, options, notes)
    study.feature_sets = {"textual": study.feature_sets["textual"], "layout": LAYOUT} | study.feature_sets
    notes.append(_gaze_rules(table, options))
    for name, words in gaze.groupby("condition"):
        readings = table[table["condition"] == name]
        halves = split_halves(readings, averaged[averaged["condition"] == name], options)
        unanswered = unanswered_types(readings, questions, options)
        study.conditions[name or NO_CONDITION] = _condition(study, words, halves, unanswered)
    return study


def _study(
    questions: list[Question], gaze: pd.DataFrame, options: RegressionOptions, notes: list[str]
) -> Study:
    if not questions:
        raise InputError("There is nothing to analyse. Give questions, a corpus, or both.")
    if unspaced := next((question for question in questions if question.passage.lacks_spaces), None):
        raise InputError(
            f"The passage of {unspaced.id} has no spaces between its words, so attention cannot be told by "
            "word. Put a space between each two."
        )
    words, feature_sets, relevance = describe_words(questions, gaze, options, notes)
    if (texts := words["text"].nunique()) < options.folds:
        raise too_few(texts, options.folds)
    if unknown := [id for id in options.passages if id not in set(words["passage"])]:
        raise InputError(
            f"passages= names {unknown[0]}, which is not analysed. Ids look like {questions[0].id}."
        )
    return Study(questions, words, feature_sets, relevance, options, notes=notes)


def _measured(corpus: Corpus, notes: list[str]) -> pd.DataFrame:
    predicted = corpus.table["source"] == "predicted"
    if predicted.all():
        raise InputError(
            "The corpus holds predicted gaze, which is no evidence about readers. Give measured gaze."
        )
    notes += counted(corpus.repairs + Counter({"rows of predicted gaze left out": predicted.sum()}), "Corpus")
    return corpus.table[~predicted] if predicted.any() else corpus.table


def _condition(study: Study, words: pd.DataFrame, halves: pd.Series, unanswered: list[str]) -> Condition:
    starts = study.words.drop_duplicates("passage").reset_index().set_index("passage")["index"]
    words = words.set_axis(starts[words["passage"]].to_numpy() + words["word_index"].to_numpy()).sort_index()
    passages = {question.id: question.passage for question in study.questions}
    paragraphs = labels_of(words, "paragraph", lambda id: passages[id].paragraph_numbers())
    boxes, simulated = word_boxes(words, paragraphs)
    gaze = word_gaze(words, boxes, paragraphs, study.options.target).join(words.filter(["trt"]))
    recorded = measure(words, study.options.target).notna()
    counts = {
        "passages without boxes laid out as on the paper's display": simulated,
        "words without gaze left out": (~recorded).sum(),
        "words with an empty or missing box left out": (recorded & gaze["area"].isna()).sum(),
    }
    study.notes += counted(Counter(counts), words["condition"].iloc[0])
    first = words.groupby("passage").first()
    return Condition(
        words=gaze[recorded & gaze["area"].notna()],
        accuracy=100 * first["accuracy"].dropna() if "accuracy" in first else pd.Series(dtype=float),
        unanswered=unanswered,
        split_half=first["item"].map(halves).dropna(),
        unit=first["unit"].iloc[0],
    )


def _gaze_rules(table: pd.DataFrame, options: RegressionOptions) -> str:
    rules = [f"The target is the {TARGETS[options.target]}"]
    if "reader" in table:
        correct_only = options.correct_only and "correct" in table
        rules[0] += (
            f", averaged over {'the readers who answered correctly' if correct_only else 'all readers'}"
        )
        rules.append(f"A skipped word {'counts as 0' if options.skips_as_zero else 'does not count'}")
    if options.target in ("ffd", "gd", "gpt", "rereading"):
        fate = "has 0 for its first-pass measures" if options.first_pass_only else "keeps its measures"
        rules.append(f"A word skipped on the first pass and read later {fate}")
    return ". ".join(rules) + "."
