"""`analyze.py answer`: answer new questions with a trained run."""

import logging
from pathlib import Path

import pandas as pd

from configs.schema.answer import AnswerConfig
from datamodules.corpora.labelled_texts import LabelledTexts
from datamodules.corpora.passages import Passage
from datamodules.corpora.qa import read_questions
from datamodules.corpora.questions import Question, QuestionSet
from datamodules.files.outputs import check_output, writing
from datamodules.files.storage import write_json
from datamodules.files.tables import WRITTEN_SUFFIXES, write_table
from experiments.terminal.console import console, print_table
from lightning_modules.model_files import ModelFiles

log = logging.getLogger(__name__)


def answer(config: AnswerConfig) -> pd.DataFrame:
    """A row for each question: `id`, `question`, `answer`, and the answer's `probability` from 0 to 1."""
    out = Path(config.out).expanduser() if config.out else None
    if out:
        check_output(out, filter(None, [config.questions]))
    found = _questions(config)

    from experiments.reader import load_reader

    model = load_reader(config.run, hook=config.hook)
    model.config.gaze = config.gaze.applied_to(model.config.gaze)
    table = model.answer_table(found)
    if out:
        with writing(out) as scratch:
            if out.name.lower().endswith(WRITTEN_SUFFIXES):
                write_table(table, scratch)
            else:
                write_json(scratch, dict(zip(table["id"], table["answer"], strict=True)))
    return table


def run(config: AnswerConfig) -> None:
    table = answer(config)
    if config.out:
        console.print(f"Wrote {len(table):,} answers to {config.out}.", soft_wrap=True)
    elif config.questions:
        print_table(("Id", "Question", "Answer", "Probability"), table.itertuples(index=False))
    else:
        console.print(table["answer"].item(), soft_wrap=True)
        log.info("The model gives this answer a probability of %.2f.", table["probability"].item())


def _questions(config: AnswerConfig) -> QuestionSet:
    if not config.questions:
        passage = Passage("passage", config.passage or "")
        return QuestionSet(
            [Question("question", passage, config.question or "", options=tuple(config.options))]
        )
    path = Path(config.questions).expanduser()
    stored = ModelFiles.find(config.run).stored_config() if Path(config.run).expanduser().is_dir() else None
    if stored and stored.data.label:
        return LabelledTexts(path, stored.data.label, labels_required=False).read()
    return read_questions(path, answers_required=False)
