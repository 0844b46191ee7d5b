"""The `text` option: all the words of the passages, where a fixation report has only the fixated ones."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from configs.errors import InputError
from configs.schema.corpus import CorpusOptions
from datamodules.corpora.eye_tracking.alignment.similar_texts import shortlist
from datamodules.corpora.eye_tracking.alignment.words import word_key
from datamodules.corpora.eye_tracking.layouts.declaration import Sources
from datamodules.corpora.eye_tracking.layouts.known import LAYOUTS, WORD_TABLE
from datamodules.corpora.eye_tracking.layouts.recognition import known_columns
from datamodules.corpora.eye_tracking.rows.numbering import READING, name_passages
from datamodules.corpora.eye_tracking.rows.parsing import read_cells, typed_rows
from datamodules.corpora.eye_tracking.word_table import MEASURES, group_numbers, present
from datamodules.corpora.plain_text import read_lines
from datamodules.files.tables import open_table
from datamodules.files.tables.sheet import Sheet

Labels = dict[int, str]
"""The interest areas that one trial fixated: the word of each id, in order of id."""


@dataclass(frozen=True, order=True)
class Text:
    id: str
    condition: str
    words: tuple[str, ...]

    @cached_property
    def keys(self) -> list[str]:
        return list(map(word_key, self.words))

    def first_id(self, labels: Labels) -> int:
        """Whether the trial counts its words from 1 or from 0."""
        return max((1, 0), key=lambda first: self._agreement(labels, first))

    def agreement(self, labels: Labels) -> int:
        """How many of the labels stand in their place."""
        return max(self._agreement(labels, 1), self._agreement(labels, 0))

    def _agreement(self, labels: Labels, first: int) -> int:
        inside = [id for id in labels if 0 <= id - first < len(self.words)]
        return sum(self.keys[id - first] == word_key(labels[id]) for id in inside)


class PassageTexts:
    """One id can have several texts, where readers had its words split differently."""

    def __init__(self, path: Path, options: CorpusOptions) -> None:
        self.path = path
        self._texts, self._has_ids = _read_texts(path, options)
        self._by_id: dict[str, list[Text]] = defaultdict(list)
        self._by_place: dict[tuple[int, str], list[int]] = defaultdict(list)
        for number, text in enumerate(self._texts):
            self._by_id[text.id].append(text)
            for place in enumerate(text.keys):
                self._by_place[place].append(number)

    def find(self, trials: Sequence[Labels], passage: str, condition: str) -> list[Text]:
        """The text of each trial of one passage: by its id if the file has that, and else by the words."""
        if self._has_ids and passage in self._by_id:
            candidates = self._by_id[passage]
            candidates = [text for text in candidates if text.condition == condition] or candidates
        else:
            fullest = sorted(trials, key=len)[-5:]
            best = self._best(self._sharing_words(fullest), trials, passage)
            candidates = self._by_id[best.id]
        common = self._best(candidates, trials, passage)
        return [max([common, *candidates], key=lambda text: text.agreement(labels)) for labels in trials]

    def _sharing_words(self, trials: Iterable[Labels]) -> list[Text]:
        numbers: set[int] = set()
        for labels in trials:
            for first in (1, 0):
                hits = [self._by_place.get((id - first, word_key(word))) for id, word in labels.items()]
                numbers |= shortlist([hit for hit in hits if hit])
        return [self._texts[number] for number in sorted(numbers)]

    def _best(self, candidates: Sequence[Text], trials: Sequence[Labels], passage: str) -> Text:
        fixated = " ".join(max(trials, key=len).values())[:60]
        if not candidates:
            raise InputError(f"{self.path} has no passage with '{fixated}'. Add it.")
        if len(candidates) == 1:
            return candidates[0]
        votes = {text: sum(map(text.agreement, trials)) for text in candidates}
        most = max(votes.values())
        best = [text for text in candidates if votes[text] == most]
        best = [text for text in best if text.id == passage] or best
        rivals = [text for text in best if "".join(text.keys) != "".join(best[0].keys)]
        if rivals and 2 * most > sum(map(len, trials)):  # With less, neither is the text, as will be said.
            first, second = (" ".join(text.words)[:40] for text in (best[0], rivals[0]))
            raise InputError(
                f"the fixated words '{fixated}' fit two texts of {self.path} equally well: '{first}' and "
                f"'{second}'. Give both files a column that names the text, and set columns.passage to it."
            )
        return best[0]


def _read_texts(path: Path, options: CorpusOptions) -> tuple[list[Text], bool]:
    """The distinct texts, and whether a column gave their ids."""
    with open_table(path, known_columns(options.columns), options.encoding) as sheet:
        sources = _word_columns(sheet, options)
        if sources and len(sheet.header) > 1:
            rows = name_passages(typed_rows(read_cells(sheet, sources, {}), sources, Counter()), Counter())
        elif path.suffix.lower() == ".txt":
            sources = None
        else:
            raise InputError(f"it needs the columns passage, word_index and word. {sheet.describe()}")
    if sources is None:
        lines = filter(str.strip, read_lines(path, options.encoding))
        return [Text(str(number), "", tuple(line.split())) for number, line in enumerate(lines, 1)], False
    rows["trial"] = group_numbers(rows, present(rows, *READING))
    rows = rows.drop_duplicates(["trial", "word_index", "word"]).sort_values("word_index", kind="stable")
    if rows.duplicated(["trial", "word_index"]).any():
        passage = rows["passage"][rows.duplicated(["trial", "word_index"])].iloc[0]
        raise InputError(f"{path}: passage {passage} has two words under one number. Check columns.passage.")
    ids, words = rows["passage"].to_numpy(), rows["word"].to_numpy()
    conditions = rows["condition"].to_numpy() if "condition" in rows else [""] * len(rows)
    trials = rows.groupby("trial").indices.values()
    texts = {Text(ids[own[0]], conditions[own[0]], tuple(words[own])) for own in trials}
    return sorted(texts), "passage" in sources


def _word_columns(sheet: Sheet, options: CorpusOptions) -> Sources | None:
    """Where the table has its words. The user's mapping holds here too, for the columns that it has."""
    mapping = {name: text for name, text in options.columns.items() if all(map(sheet.has, text.split("+")))}
    wanted = (*READING, "word_index", "word")
    for layout in (WORD_TABLE, *LAYOUTS):
        needed = set(layout.required) - set(MEASURES)
        sources = layout.sources(sheet, mapping)
        if layout.columns and not layout.of_fixations and sources.keys() >= needed | {"word_index"}:
            return {name: parts for name, parts in sources.items() if name in wanted}
    return None
