"""`analyze.py answer`: answer new questions with a trained run."""

import json
from pathlib import Path

from configs.errors import InputError
from configs.schema.answer import AnswerConfig
from datamodules.corpora.passages import Passage
from datamodules.corpora.qa import read_questions
from datamodules.corpora.questions import Question, QuestionSet
from datamodules.files.storage import write_text
from experiments.terminal.console import console, print_table


def run(config: AnswerConfig) -> None:
    out = Path(config.out).expanduser() if config.out else None
    if out and out.exists():
        raise InputError(f"{out} exists. Name a new file, or delete it.")
    if config.questions:
        found = read_questions(Path(config.questions).expanduser(), answers_required=False)
    else:
        passage = Passage("passage", config.passage or "")
        found = QuestionSet(
            [Question("question", passage, config.question or "", options=tuple(config.options))]
        )

    from experiments.reader import load_reader

    reader = load_reader(config.run, hook=config.hook)
    reader.config.gaze = config.gaze.applied_to(reader.config.gaze)
    answers = reader.answer(found)
    if out:
        write_text(out, json.dumps(answers, indent=1, ensure_ascii=False) + "\n")
        console.print(f"Wrote {len(answers):,} answers to {out}.", soft_wrap=True)
    elif config.questions:
        print_table(
            ("Id", "Question", "Answer"),
            ((q.id, q.text, answers[q.id]) for q in found.questions if q.id in answers),
        )
    else:
        console.print(*answers.values(), soft_wrap=True)
