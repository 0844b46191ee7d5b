"""The options of `analyze.py build_qa`."""

import re
from dataclasses import dataclass

from configs.errors import InputError
from configs.schema.corpus import CorpusOptions

PLACEHOLDER = re.compile(r"\{(\w+)\}")
PLACEHOLDERS = ("answer", "sentence", "before", "after")


@dataclass(kw_only=True)
class BuildQaConfig(CorpusOptions):
    corpus: list[str]
    """Eye-tracking files of English text: one, or several as in corpus=[first.csv,second.csv]."""
    out: str
    """The folder for the questions, their gaze and the review table."""
    first_pass_only: bool | None = False
    """Set ffd, gd and gpt to 0 for a word that was skipped on the first pass and read later."""
    writer: str = "google/flan-t5-base"
    """The sequence-to-sequence model that writes the questions: a hub id or a folder."""
    prompt: str = 'Write a question about the text whose answer is "{answer}". Text: {sentence}'
    """What the writer is given. {before} and {after} are the sentence's text on each side of the answer."""
    checker: str = "distilbert/distilbert-base-cased-distilled-squad"
    """The span model that must answer a question back for it to be kept: a hub id, a folder or a run."""
    max_words: int = 299
    """The most words in a trial."""
    per_trial: int = 5
    """The most questions to write for a trial."""
    limit: int | None = None
    """Use only the first N trials."""
    seed: int = 0
    """For the split into training and validation."""

    def __post_init__(self) -> None:
        for key, lowest in (("max_words", 5), ("per_trial", 1), ("limit", 2), ("seed", 0)):
            value = getattr(self, key)
            if value is not None and value < lowest:
                raise InputError(f"{key}={value}: choose {lowest} or more.")
        used = set(PLACEHOLDER.findall(self.prompt))
        if "answer" not in used or not used.issubset(PLACEHOLDERS) or len(used) < 2:
            raise InputError(
                f"prompt={self.prompt}: it needs {{answer}} with {{sentence}}, or with {{before}} and "
                "{after}, and has no other placeholders."
            )
