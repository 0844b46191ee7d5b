"""The files of a question set built from an eye-tracking corpus."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import numpy as np
import pandas as pd

from configs.errors import InputError
from datamodules.corpora.building.answer_spans import Candidate
from datamodules.corpora.eye_tracking import MEASURES, write_word_table
from datamodules.files.outputs import check_output, writing
from datamodules.files.tables import write_table

SPLITS = ("train", "validation")
GAZE, REVIEW = "gaze.csv", "review.csv"
KEPT = "kept"
DESCRIPTION = (
    "Model-written questions. Rules picked the answers, a model wrote the questions, and a second model "
    "answered each back. No person has checked them. The passages and the gaze are the corpus's own."
)


@dataclass
class Draft:
    """A written question, and what became of it."""

    id: str
    candidate: Candidate
    question: str
    answered: str = ""
    """What the checking model made of it."""
    verdict: str = KEPT


def check_folder(out: Path) -> None:
    """A finished set is never replaced: runs were trained on it, and its user may have reworded questions."""
    check_output(out / REVIEW)
    for path in [*(out / f"{split}.json" for split in SPLITS), out / GAZE]:
        if path.exists():
            raise InputError(f"{path} exists, and would be replaced. Move it away, or choose another out=.")


def write_set(
    out: Path,
    drafts: Sequence[Draft],
    held_out: set[str],
    averaged: pd.DataFrame,
    origin: Mapping[str, object],
) -> None:
    """Write the kept questions, those on the `held_out` corpus passages as validation, and their gaze."""
    kept = [draft for draft in drafts if draft.verdict == KEPT]
    with writing(out / GAZE) as scratch:
        write_word_table(_gaze(kept, averaged), scratch)
    for split in SPLITS:
        data = _articles([draft for draft in kept if _split(draft, held_out) == split])
        content = {"version": "1.1", "description": DESCRIPTION, "built_with": origin, "data": data}
        with writing(out / f"{split}.json") as scratch:
            scratch.write_text(json.dumps(content, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")


def write_review(out: Path, drafts: Sequence[Draft], held_out: set[str]) -> pd.DataFrame:
    """A row for every question written, the kept ones first."""
    rows = [
        {
            "id": draft.id,
            "verdict": draft.verdict,
            "split": _split(draft, held_out) if draft.verdict == KEPT else "",
            "model_written_question": draft.question,
            "answer": draft.candidate.answer.text,
            "checker_answer": draft.answered,
            "sentence": draft.candidate.quotes()["sentence"],
        }
        for draft in sorted(drafts, key=lambda draft: draft.verdict != KEPT)
    ]
    review = pd.DataFrame(rows)
    with writing(out / REVIEW) as scratch:
        write_table(review, scratch)
    return review


def _split(draft: Draft, held_out: set[str]) -> str:
    return "validation" if draft.candidate.trial.source in held_out else "train"


def _articles(drafts: Sequence[Draft]) -> list[dict]:
    """SQuAD's layout, with an article for each trial."""
    articles = []
    for passage, asked in groupby(drafts, lambda draft: draft.candidate.trial.passage):
        qas = [
            {
                "id": draft.id,
                "question": draft.question,
                "answers": [
                    {"text": draft.candidate.answer.text, "answer_start": draft.candidate.answer.start}
                ],
            }
            for draft in asked
        ]
        paragraph = {"passage_id": passage.id, "context": passage.text, "qas": qas}
        articles.append({"title": passage.id, "paragraphs": [paragraph]})
    return articles


def _gaze(drafts: Sequence[Draft], averaged: pd.DataFrame) -> pd.DataFrame:
    """The trials' words. What the corpus says of its own questions does not hold for the new ones."""
    trials = list({draft.candidate.trial.passage.id: draft.candidate.trial for draft in drafts}.values())
    table = averaged.iloc[np.concatenate([trial.rows for trial in trials])].assign(
        passage=[trial.passage.id for trial in trials for _ in trial.rows],
        word_index=np.concatenate([np.arange(len(trial.rows)) for trial in trials]),
        sentence=np.concatenate([pd.factorize(trial.sentences)[0] for trial in trials]),
    )
    return table.filter(["passage", "word_index", "word", *MEASURES, "sentence", "source", "unit"])
