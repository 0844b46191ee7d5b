"""What is analysed: the questions, their words' features, and the gaze on them under each condition."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from analysis.pages.wording import count
from analysis.regression.inputs.baseline import baseline_features
from analysis.regression.inputs.conditions import Condition, unanswered_types, word_boxes, word_gaze
from analysis.regression.inputs.ledger import AVERAGED, Ledger
from analysis.regression.inputs.names import ALL, BASELINE
from analysis.regression.inputs.own_columns import chosen_columns, column_features
from analysis.regression.inputs.reader_agreement import split_halves
from analysis.regression.inputs.word_marks import relevance_of, types_of
from analysis.words.features import LAYOUT, TEXTUAL
from analysis.words.notes import counted, too_few
from analysis.words.recordings import join_recordings, own_questions, questions_with_gaze
from analysis.words.targets import gaze_rules, measure, measured
from analysis.words.text import PLACE, describe_text, labels_of
from configs.errors import InputError
from configs.schema.regress import RegressionOptions
from datamodules.corpora.eye_tracking import Corpus, average_readers, own_columns
from datamodules.corpora.eye_tracking.averaging import counted_rows
from datamodules.corpora.eye_tracking.word_table import ITEM
from datamodules.corpora.questions import Question


@dataclass
class Study:
    questions: list[Question]
    words: pd.DataFrame
    """The questions' words end to end: `passage` (the question id), `word_index`, `word`, `text` (a number
    that versions of one text share), `type`, and the features that need no display."""
    options: RegressionOptions
    feature_sets: dict[str, list[str]]
    """The columns, here or in a condition's words, of each set of features that needs no model."""
    ledger: Ledger = field(default_factory=Ledger)
    relevance: str = ""
    """What stands for relevance, such as "the answer span"; empty where nothing does."""
    conditions: dict[str, Condition] = field(default_factory=dict)
    joined: bool = False
    """Whether the corpus was joined to questions, whose ids need not be its own."""
    has_boxes: bool = False
    """Whether the corpus records where its words were on the screen."""
    own_columns: list[str] = field(default_factory=list)
    """The corpus's columns that could be signals or controls."""
    unit: str = ""
    """Of the corpus's durations."""
    gaze_rules: str = ""
    """How the readers' gaze became one value for each word, in sentences."""
    notes: list[str] = field(default_factory=list)

    def add_surprisal(self, nats: ArrayLike, source: str) -> None:
        """Add a feature set, which is also a control. `nats` has a value for each row of `words`."""
        self.words["surprisal"] = nats
        self.feature_sets["surprisal"] = ["surprisal"]
        self.notes.append(f"Surprisal comes from {source}, which saw the passage but no question.")

    def ids_for(self, name: str) -> list[str]:
        """The questions that a name stands for, be it their own id or the corpus's id of their passage."""
        named = self.words["passage"] == name
        for condition in self.conditions.values():
            named[condition.words.index[condition.words["item"] == name]] = True
        return self.words["passage"][named].unique().tolist()


def prepare_study(
    questions: Sequence[Question] | None = None,
    corpus: Corpus | None = None,
    options: RegressionOptions | None = None,
) -> Study:
    """Average the readers' gaze, join it to the text, and work out every feature that needs no model.

    Args:
        questions: From `read_questions`, or a model's `probe.questions`. By default, the corpus's own
            passages. With a corpus, only the questions that have gaze take part.
        corpus: From `read_corpus`. Without one, attention is set against the text and the answers only.
        options: The gaze measure, the folds, and which of the corpus's own columns are signals or controls.

    Returns:
        The study to give to `analyze`.
    """
    options = options or RegressionOptions()
    if corpus is None:
        study = _text_study(list(questions or []), pd.DataFrame(), options)
        study.ledger = Ledger().after("read", study.words.assign(condition="", item=""))
    else:
        study = _gaze_study(questions, corpus, options)
    for name in options.passages:
        if not study.ids_for(name):
            example = study.questions[0].id
            raise InputError(f"passages= names {name}, which is not analysed. Ids look like {example}.")
    return study


def _text_study(questions: list[Question], gaze: pd.DataFrame, options: RegressionOptions) -> Study:
    if not questions:
        raise InputError("There is nothing to analyse. Give questions, a corpus, or both.")
    for question in questions:
        if question.passage.lacks_spaces:
            raise InputError(
                f"The passage of {question.id} has no spaces between its words, so attention cannot be told "
                "by word. Put a space between each two."
            )
    words = describe_text(questions, gaze, options.language, options.frequencies)
    if words["text"].nunique() < options.folds:
        raise too_few(words["text"].nunique(), options.folds)
    study = Study(questions, words, options, {"textual": TEXTUAL})
    study.notes.append(
        f"Word frequencies come from {options.frequencies or f'wordfreq ({options.language})'}."
    )

    types, source = types_of(questions, gaze)
    words["type"] = np.repeat(types, [len(question.passage.words) for question in questions])
    if any(types):
        study.notes.append(f"Question types come from {source}.")

    words["relevance"], relevance = relevance_of(questions, words, gaze, study.notes)
    varies = words.groupby("passage")["relevance"].nunique() > 1
    if words["text"][words["passage"].map(varies)].nunique() >= options.folds:
        study.relevance, study.feature_sets["relevance"] = relevance, ["relevance"]
        study.notes.append(f"Relevance is {relevance}.")
        if not varies.all():
            unmarked = count((~varies).sum(), "passage")
            study.notes.append(f"Relevance has no score on {unmarked} in which no word is marked.")
    return study


def _gaze_study(questions: Sequence[Question] | None, corpus: Corpus, options: RegressionOptions) -> Study:
    table, account = measured(corpus, options)
    averaged = average_readers(table, options)
    if averaged.empty:
        raise InputError(
            "No reader in the corpus answered correctly. Set correct_only=false to use them all."
        )
    measure(averaged, options.target)
    ledger = Ledger.continuing(account, table.filter([*ITEM, "reader"])[counted_rows(table, options)])
    ledger = ledger.after(AVERAGED, averaged.assign(item=averaged["passage"]))

    notes = counted(corpus.other_repairs, "Repairs to the corpus")
    if questions is None:
        read, gaze = own_questions(corpus, averaged)
    else:
        read, gaze, ledger = _joined(averaged, questions, options.folds, ledger, notes)
    study = _text_study(read, gaze, options)
    study.ledger, study.notes, study.joined = ledger, notes + study.notes, questions is not None
    study.unit, study.gaze_rules = averaged["unit"].iloc[0], gaze_rules(table, options, options.target)
    study.own_columns = own_columns(table)

    usable = _usable_words(study, gaze, chosen_columns(study.own_columns, options))
    for name, own in gaze.groupby("condition"):
        readings, passages = table[table["condition"] == name], own.groupby("passage").first()
        halves = split_halves(readings, averaged[averaged["condition"] == name], options)
        study.conditions[name or ALL] = Condition(
            words=usable[usable["condition"] == name]
            .set_index("row")
            .rename_axis(None)
            .drop(columns="passage"),
            accuracy=100 * passages.get("accuracy", pd.Series(dtype=float)).dropna(),
            unanswered=unanswered_types(readings, questions, options),
            split_half=passages["item"].map(halves).dropna(),
        )
    return study


def _joined(
    averaged: pd.DataFrame, questions: Sequence[Question], folds: int, ledger: Ledger, notes: list[str]
) -> tuple[list[Question], pd.DataFrame, Ledger]:
    """The questions that have gaze, and that gaze on their own words."""
    joins = join_recordings(averaged, questions, folds)
    gaze = pd.concat([joined.words for joined in joins.values()], ignore_index=True)
    recordings = averaged.assign(item=averaged["passage"])
    used = recordings.merge(gaze[["condition", "item"]].drop_duplicates())
    ledger = ledger.after("passages that match no question", used)
    ledger = ledger.after("aligning to the questions' text", gaze[gaze["item_index"].notna()])

    repairs = sum((joined.repairs for joined in joins.values()), Counter[str]())
    notes += counted(repairs, "Aligning to the questions' text, in detail")
    return questions_with_gaze(questions, joins, notes), gaze, ledger


def _usable_words(study: Study, gaze: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    """The words that have all that a regression on gaze needs. The study gains the sets that they support."""
    options, passages = study.options, {question.id: question.passage for question in study.questions}
    paragraphs = np.empty(len(gaze))
    for rows in gaze.groupby("condition").indices.values():
        paragraphs[rows] = labels_of(
            gaze.iloc[rows], "paragraph", lambda id: passages[id].paragraph_numbers()
        )
    boxes, simulated = word_boxes(gaze, paragraphs)
    if simulated:
        study.notes.append(
            f"The corpus has no word boxes for {count(simulated, 'passage')}, so the display of Zou and Ding "
            "stands in for the real one."
        )

    curves = baseline_features(study.words)
    study.words = study.words.join(curves)
    study.has_boxes = simulated < gaze.groupby(["condition", "passage"]).ngroups
    baseline = [*TEXTUAL, *curves, *(LAYOUT if study.has_boxes else [])]
    study.feature_sets = {"textual": TEXTUAL, "layout": LAYOUT} | study.feature_sets | {BASELINE: baseline}

    words = word_gaze(gaze, boxes, paragraphs, options.target)
    words = words.join(gaze.filter(["condition", "passage", "item", "item_index", "trt"]))
    words["row"] = gaze[PLACE].merge(study.words[PLACE].reset_index(), how="left")["index"].to_numpy()
    requirements = {
        f"words with no {options.target}": measure(gaze, options.target).notna(),
        "words with an empty or missing box": words["area"].notna(),
    }
    for name in columns:
        features = column_features(gaze, name)
        words = words.join(features)
        requirements[f"words with no {name}"] = np.isfinite(features).all(axis=1)
        study.feature_sets.setdefault(BASELINE if name in options.controls else name, []).extend(features)
    for step, met in requirements.items():
        words = words[met[words.index]]
        study.ledger = study.ledger.after(step, words)
    return words.astype({"item_index": int}).sort_values("row", kind="stable")
