"""What is analysed: the questions, their words' features, and the gaze on them under each condition."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from analysis.regression.features import LAYOUT
from analysis.regression.human import TARGETS, Condition, has_boxes, measure, passage_gaze, split_halves
from analysis.regression.text import describe_words, labels_of
from configs.errors import InputError
from configs.schema.regress import RegressionOptions
from datamodules.corpora.eye_tracking import (
    Corpus,
    average_readers,
    corpus_passages,
    corpus_questions,
    join_questions,
)
from datamodules.corpora.questions import Question

NO_CONDITION = "all"


class Mismatch(InputError):
    """Too little of the corpus belongs to the questions."""


@dataclass
class Study:
    questions: list[Question]
    words: pd.DataFrame
    """The questions' words end to end: `passage` (the question id), `word_index`, `word`, `text` (a number
    that equal texts share), `type`, and the features that need no display."""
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
        questions, gaze = _own_questions(corpus, averaged)
    else:
        questions, gaze = _join(averaged, questions, options.folds, notes)
    study = _study(questions, gaze, options, notes)
    study.feature_sets = {"textual": study.feature_sets["textual"], "layout": LAYOUT} | study.feature_sets
    notes.append(_gaze_rules(table, options))
    for name, words in gaze.groupby("condition"):
        readings = table[table["condition"] == name]
        halves = split_halves(readings, averaged[averaged["condition"] == name], options)
        study.conditions[name or NO_CONDITION] = _condition(study, words, halves)
    return study


def counted(counts: Counter[str], place: str = "") -> list[str]:
    """One note from phrases that read after their count."""
    listing = "; ".join(f"{count:,} {phrase}" for phrase, count in counts.items() if count)
    return [f"{place + ': ' if place not in ('', NO_CONDITION) else ''}{listing}."] if listing else []


def _study(
    questions: list[Question], gaze: pd.DataFrame, options: RegressionOptions, notes: list[str]
) -> Study:
    if not questions:
        raise InputError("There is nothing to analyse. Give questions, a corpus, or both.")
    words, feature_sets, relevance = describe_words(questions, gaze, options, notes)
    if (texts := words["text"].nunique()) < options.folds:
        raise too_few(texts, options.folds)
    if unknown := [id for id in options.passages if id not in set(words["passage"])]:
        raise InputError(
            f"passages= names {unknown[0]}, which is not analysed. Ids look like {questions[0].id}."
        )
    return Study(questions, words, feature_sets, relevance, options, notes=notes)


def too_few(texts: int, folds: int, why: str = "") -> InputError:
    remedy = f"Set folds={texts}, or add passages" if texts > 1 else "Add passages"
    return InputError(
        f"{folds} folds need {folds} different texts, but only {texts} can be used. {why}{remedy}."
    )


def _measured(corpus: Corpus, notes: list[str]) -> pd.DataFrame:
    predicted = corpus.table["source"] == "predicted"
    if predicted.all():
        raise InputError(
            "The corpus holds predicted gaze, which is no evidence about readers. Give measured gaze."
        )
    notes += counted(corpus.repairs + Counter({"rows of predicted gaze left out": predicted.sum()}), "Corpus")
    return corpus.table[~predicted] if predicted.any() else corpus.table


def _own_questions(corpus: Corpus, averaged: pd.DataFrame) -> tuple[list[Question], pd.DataFrame]:
    """The corpus's own words. Where conditions differ in a passage's words, each version is a passage."""
    asked = {question.passage: question for question in corpus_questions(corpus)}
    items = averaged.groupby(["condition", "passage"], sort=False)
    questions: dict[str, Question] = {}
    ids = []
    for (condition, id), passage in zip(items.size().index, corpus_passages(averaged), strict=True):
        if id in questions and questions[id].passage != passage:
            id = f"{id} ({condition})"
        own = asked.get(passage, Question(id, passage))
        questions.setdefault(id, Question(id, passage, own.text, type=own.type, evidence=own.evidence))
        ids.append(id)
    passage_ids = np.array(ids, dtype=object)[items.ngroup()]
    words = averaged.assign(item=averaged["passage"], passage=passage_ids, word_index=items.cumcount())
    return list(questions.values()), words


def _join(
    averaged: pd.DataFrame, questions: Sequence[Question], folds: int, notes: list[str]
) -> tuple[list[Question], pd.DataFrame]:
    joins = {name: join_questions(words, questions) for name, words in averaged.groupby("condition")}
    gaze = pd.concat([joined.words for joined in joins.values()], ignore_index=True)
    matched = set(gaze["passage"])
    refusals = [why for joined in joins.values() for why in joined.unmatched.values() if "recording" in why]
    example = f" For example, {refusals[0]}." if refusals else ""
    if len(matched) < min(folds, averaged["passage"].nunique()):
        raise Mismatch(
            f"Only {len(matched)} of the {len(questions):,} questions match any of the corpus's "
            f"{averaged['passage'].nunique():,} passages, and {folds} folds need {folds}.{example}"
        )
    for name, joined in joins.items():
        unused = Counter({"recorded passages that match no question left out": len(joined.unused)})
        notes += counted(unused + joined.repairs, name)
    if without := len(questions) - len(matched):
        notes.append(f"{without:,} of {len(questions):,} questions have no gaze and are left out.{example}")
    return [question for question in questions if question.id in matched], gaze


def _condition(study: Study, words: pd.DataFrame, halves: pd.Series) -> Condition:
    starts = study.words.drop_duplicates("passage").reset_index().set_index("passage")["index"]
    words = words.set_axis(starts[words["passage"]].to_numpy() + words["word_index"].to_numpy()).sort_index()
    passages = {question.id: question.passage for question in study.questions}
    parts, simulated = [], 0
    for id, own in words.groupby("passage", sort=False):
        paragraphs = labels_of(own, "paragraph")
        paragraphs = passages[id].paragraph_numbers() if paragraphs is None else paragraphs
        parts.append(passage_gaze(own, paragraphs, study.options.target))
        simulated += not has_boxes(own)
    gaze = pd.concat(parts).join(words.filter(["trt"]))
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
