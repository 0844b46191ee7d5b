"""Choosing the words of an English trial that a question could ask for.

The choice rests on the text alone. Were it to look at gaze, gaze would give the answers away.
"""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from datamodules.corpora.building.trials import Trial
from datamodules.corpora.language.frequency import zipf_frequencies
from datamodules.corpora.passages import Span, ends_sentence
from datamodules.corpora.qa.spans import occurrences
from datamodules.corpora.questions import Answer

SHORTEST_SENTENCE = 5
COMMON_ZIPF = 3.5
"""A word this frequent owes its capital to the start of the sentence, unless a second capital follows."""

_WORDS_OF_KIND = {
    "d": "a an the his her its their my our your",
    "9": """two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
        seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety hundred thousand
        million billion dozen""",
    "p": "about at by for from in into of on with",
    "-": """i im ive id ill me you he him she it we us they them this that these those who whom whose which
        what when where why how and or but nor if as than so because while though although until since to up
        down out off over under after before between through during against without upon among around is are
        was were be been being am has have had having do does did will would shall should can could may
        might must not no yes oh ah very too also only just even still then there here now again all any
        some each every both such own other more most much many one rather however never ever always often
        once twice enough together well indeed perhaps almost quite anyone someone himself herself itself
        myself themselves""",
}
_KINDS = {"": "-"} | {word: kind for kind, words in _WORDS_OF_KIND.items() for word in words.split()}

# Matched against one letter per word: Name, 9 for a number, determiner, preposition, verb or adverb by its
# ending, word of any other content, - for the rest. A comma follows a word that punctuation closes.
_PHRASES = (
    re.compile(r"(?<![N9] )(?:[N9] ){0,3}(?:N|9(?: w)?)(?! [N9])"),  # John Cavendish; fifteen years
    re.compile(r"(?<=[dp] )(?:[vwN] ){0,2}w(?! [wN])"),  # (the) ruined boathouse; (with) great care
)
_CORE = re.compile(r"[$£€]?\w(?:.*\w)?%?")


class Candidate(NamedTuple):
    """An answer that still needs its question."""

    trial: Trial
    answer: Answer
    sentence: Span

    def quotes(self) -> dict[str, str]:
        """The answer, its sentence, and that sentence's text before and after it."""
        text, (start, end) = self.trial.passage.text, self.sentence
        stop = "." if text[end - 1].isalnum() else ""  # Some corpora lack punctuation.
        before, after = text[start : self.answer.start], text[self.answer.end : end] + stop
        sentence = before + self.answer.text + after
        return {"answer": self.answer.text, "sentence": sentence, "before": before, "after": after}


def pick_answers(trial: Trial, most: int) -> list[Candidate]:
    """Up to `most` answers that do not overlap, in text order: names and numbers, then the rarest phrases.

    Each occurs once in the trial, so that a model that answers with its text has found the same span.
    """
    text = trial.passage.text
    phrases = [phrase for sentence in _sentences(trial) for phrase in _phrases(trial, sentence)]
    picked: list[Candidate] = []
    for _, candidate in sorted(phrases, key=lambda phrase: phrase[0]):
        answer = candidate.answer
        once = len(occurrences(answer.text, text, match_case=False)) == 1
        if once and all(answer.end <= other.start or answer.start >= other.end for _, other, _ in picked):
            picked.append(candidate)
    return sorted(picked[:most], key=lambda candidate: candidate.answer.start)


def _sentences(trial: Trial) -> list[NDArray[np.int64]]:
    """The character spans ([words, 2]) of each sentence that is long enough to ask about."""
    sentences = np.split(trial.passage.spans, np.flatnonzero(np.diff(trial.sentences)) + 1)
    return [spans for spans in sentences if len(spans) >= SHORTEST_SENTENCE]


def _phrases(trial: Trial, spans: NDArray[np.int64]) -> Iterator[tuple[tuple[int, float], Candidate]]:
    """A sentence's phrases without the punctuation around them, each with its rank: lower is better."""
    text = trial.passage.text
    cores = [_core(text, *span) for span in spans]
    words = [text[start:end] for start, end in cores]
    zipf = zipf_frequencies(words)
    gaps = [text[end:start] for (_, end), (start, _) in pairwise(cores)] + ["."]
    letters = ""
    for index, (word, gap) in enumerate(zip(words, gaps, strict=True)):
        may_be_name = index > 0 or zipf[0] < COMMON_ZIPF or (gap.isspace() and words[1].istitle())
        runs_on = gap.isspace() or (gap == ". " and not ends_sentence(f"{word}."))
        letters += _kind(word, may_be_name) + (" " if runs_on else ",")
    sentence = int(spans[0, 0]), int(spans[-1, 1])
    for preference, pattern in enumerate(_PHRASES):
        for phrase in pattern.finditer(letters):
            first, last = phrase.start() // 2, phrase.end() // 2
            start, end = cores[first][0], cores[last][1]
            rank = preference, float(zipf[first : last + 1].min())
            yield rank, Candidate(trial, Answer(text[start:end], start, end), sentence)


def _core(text: str, start: int, end: int) -> tuple[int, int]:
    match = _CORE.search(text, start, end)
    return match.span() if match else (start, start)


def _kind(word: str, may_be_name: bool) -> str:
    lower = word.casefold()
    kind = _KINDS.get(re.sub("['’]", "", lower))
    if kind:
        return kind
    if any(map(str.isdigit, word)):
        return "9"
    if word[:1].isupper() and may_be_name:
        return "N"
    return "v" if lower.endswith(("ed", "ly")) else "w"
