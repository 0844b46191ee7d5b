"""`analyze.py build_qa`: build a question set from an eye-tracking corpus."""

import logging
import shlex
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd
from rich.progress import track

from configs.errors import InputError
from configs.schema.build_qa import PLACEHOLDER, BuildQaConfig
from datamodules.corpora.building.answer_spans import Candidate, pick_answers
from datamodules.corpora.building.built_set import (
    GAZE,
    KEPT,
    REVIEW,
    Draft,
    check_folder,
    write_review,
    write_set,
)
from datamodules.corpora.building.trials import Trial, cut_trials, text_families, validation_sources
from datamodules.corpora.eye_tracking import MEASURES, average_readers, corpus_passages
from datamodules.corpora.language.detection import why_not_in
from datamodules.corpora.questions import Question
from datamodules.files.tables import open_table
from datamodules.gaze.measured import read_one_condition
from experiments.terminal.console import console, print_table

if TYPE_CHECKING:
    from experiments.reader import LoadedModel
    from lightning_modules.predictors.question_writer import QuestionWriter

log = logging.getLogger(__name__)


def build_qa(config: BuildQaConfig) -> pd.DataFrame:
    """Write a question set into the folder `config.out`.

    Returns:
        The review table: a row for every question written, with its `verdict` and, if kept, its `split`.
    """
    out = Path(config.out).expanduser()
    check_folder(out)
    averaged, trials = _read_trials(config)
    candidates = {
        f"{trial.passage.id}/q{number}": candidate
        for trial in trials
        for number, candidate in enumerate(pick_answers(trial, config.per_trial), 1)
    }
    asked = {candidate.trial.source for candidate in candidates.values()}
    if sum(bool(family & asked) for family in text_families(trials)) < 2:
        raise InputError(
            f"{', '.join(config.corpus)}: a split by passage takes two different texts with something to ask "
            "about. Bring more passages, or raise limit=."
        )
    # Only now, so that bad input does not wait for torch.
    from experiments.reader import load_reader
    from lightning_modules.predictors.question_writer import QuestionWriter

    checker = load_reader(config.checker)
    # A model that cannot answer span questions is refused here, before the long work.
    checker.answer([Question("'Who?'", trials[0].passage, "Who?")])

    drafts = _write_questions(candidates, QuestionWriter(config.writer), config.prompt)
    _check_questions(drafts, checker)
    kept = [draft.candidate.trial for draft in drafts if draft.verdict == KEPT]
    counts = Counter(trial.source for trial in kept)
    held_out = validation_sources(trials, counts, config.seed)
    review = write_review(out, drafts, held_out)
    if not held_out:
        raise InputError(
            f"Too few texts kept a question for a split by passage. {out / REVIEW} shows why. "
            "Bring more passages, raise limit= or per_trial=, or try another writer= or prompt=."
        )
    # A file's name may be a participant's, and the set is meant to be shared.
    origin = {key: value for key, value in asdict(config).items() if key not in ("corpus", "text", "out")}
    write_set(out, drafts, held_out, averaged, origin)
    return review


def run(config: BuildQaConfig) -> pd.DataFrame:
    review, out = build_qa(config), Path(config.out).expanduser()
    verdicts, splits = review["verdict"].value_counts(), Counter(review["split"])
    rows = [(verdict, f"{count:,}", f"{count / len(review):.0%}") for verdict, count in verdicts.items()]
    print_table(("Verdict", "Questions", "Share"), rows)
    with open_table(out / GAZE, MEASURES) as gaze:
        mask = next((f"standard_{name}" for name in ("trt", "ffd") if gaze.has(name)), "none")
    command = ["data=squad", f"data.path={out}", "gaze=measured", f"gaze.path={out / GAZE}", f"mask={mask}"]
    console.print(
        f"Wrote {splits['train']:,} training and {splits['validation']:,} validation questions. "
        f"They are model-written: read them in {out / REVIEW}. Then train with:",
        f"python train.py {shlex.join(command)}",
        sep="\n",
        soft_wrap=True,
    )
    return review


def _read_trials(config: BuildQaConfig) -> tuple[pd.DataFrame, list[Trial]]:
    name = ", ".join(config.corpus)
    corpus = read_one_condition(config.corpus, config, "condition")
    averaged = average_readers(corpus.table, config)
    reason = why_not_in("en", [passage.words for passage in corpus_passages(averaged)])
    if reason:
        raise InputError(
            f"{name}: {reason}. Answers can be picked only in English, so bring an English corpus."
        )
    trials = cut_trials(averaged, config.max_words, corpus.repairs)
    for repair, count in (+corpus.repairs).items():
        log.info("%s %s.", f"{count:,}", repair)
    if not trials:
        raise InputError(
            f"{name}: no sentence has {config.max_words} words or fewer. Give the words their punctuation, "
            "add a sentence column, or raise max_words=."
        )
    if {"question", "accuracy", "relevance"} & set(averaged):
        log.info(
            "These readers had questions of their own, which may have drawn their gaze. The new ones differ."
        )
    return averaged, trials[: config.limit]


def _write_questions(candidates: dict[str, Candidate], writer: QuestionWriter, prompt: str) -> list[Draft]:
    prompts = [_fill(prompt, candidate.quotes()) for candidate in candidates.values()]
    questions = dict(track(writer.write(prompts), "Writing questions", len(prompts), console=console))
    return [
        Draft(id, candidate, questions[index]) for index, (id, candidate) in enumerate(candidates.items())
    ]


def _fill(prompt: str, quotes: dict[str, str]) -> str:
    return PLACEHOLDER.sub(lambda match: quotes[match[1]], prompt)


def _check_questions(drafts: Sequence[Draft], checker: LoadedModel) -> None:
    """Give each draft its verdict. The checker sees only those that the cheaper rules pass."""
    from lightning_modules.tasks.span_metrics import normalise_answer

    for draft in drafts:
        if not draft.question.endswith("?"):
            draft.verdict = "not a question"
        elif f" {normalise_answer(draft.candidate.answer.text)} " in f" {normalise_answer(draft.question)} ":
            draft.verdict = "gives its answer away"
    passed = [draft for draft in drafts if draft.verdict == KEPT]
    if not passed:
        return
    answers = checker.answer(
        [Question(draft.id, draft.candidate.trial.passage, draft.question) for draft in passed]
    )
    for draft in passed:
        draft.answered = answers[draft.id]
        if normalise_answer(draft.answered) != normalise_answer(draft.candidate.answer.text):
            draft.verdict = "answered otherwise"
