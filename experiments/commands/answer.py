"""`analyze.py answer`: answer new questions with a trained run."""

import json
from dataclasses import asdict, replace
from pathlib import Path

from configs.errors import InputError
from configs.schema.answer import AnswerConfig
from configs.schema.train import GazeConfig
from datamodules.corpora.passages import Passage
from datamodules.corpora.qa import read_questions
from datamodules.corpora.questions import Question, QuestionSet
from datamodules.corpora.storage import write_text
from experiments.console import console, print_table


def run(config: AnswerConfig) -> None:
    if config.out and Path(config.out).exists():
        raise InputError(f"{config.out} exists. Name a new file, or delete it.")
    if config.questions:
        found = read_questions(Path(config.questions), answers_required=False)
    else:
        passage = Passage("passage", config.passage or "")
        found = QuestionSet(
            [Question("question", passage, config.question or "", options=tuple(config.options))]
        )

    from experiments.reader import load_reader

    reader = load_reader(config.run, hook=config.hook)
    defaults = asdict(GazeConfig())
    changed = {key: value for key, value in asdict(config.gaze).items() if value != defaults[key]}
    kept = GazeConfig(weights=reader.config.gaze.weights) if "name" in changed else reader.config.gaze
    reader.config.gaze = replace(kept, **changed)
    answers = reader.answer(found)
    if config.out:
        write_text(Path(config.out), json.dumps(answers, indent=1, ensure_ascii=False) + "\n")
        console.print(f"Wrote {len(answers):,} answers to {config.out}.", soft_wrap=True)
    elif config.questions:
        print_table(
            ("Id", "Question", "Answer"),
            ((q.id, q.text, answers[q.id]) for q in found.questions if q.id in answers),
        )
    else:
        console.print(*answers.values(), soft_wrap=True)
