"""The steps from one file to its rows of the word table."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import pandas as pd

from configs.schema.corpus import CorpusOptions
from datamodules.corpora.eye_tracking.layouts.declaration import CorpusLayout
from datamodules.corpora.eye_tracking.layouts.recognition import layout_by_name
from datamodules.corpora.eye_tracking.merging import with_reader
from datamodules.corpora.eye_tracking.rows.fixations import measure_words
from datamodules.corpora.eye_tracking.rows.numbering import name_passages
from datamodules.corpora.eye_tracking.rows.parsing import read_rows
from datamodules.corpora.eye_tracking.rows.passage_texts import PassageTexts
from datamodules.corpora.eye_tracking.rows.skips import apply_first_pass_rule, lost_trials, settle_skips
from datamodules.corpora.eye_tracking.rows.values import in_milliseconds, without_impossible_values
from datamodules.corpora.eye_tracking.word_table import MEASURES
from datamodules.files.errors import at
from datamodules.files.limits import PASSAGE_WORDS


@dataclass
class CorpusFile:
    path: Path
    layout: CorpusLayout
    rows: pd.DataFrame
    """A row per word, also where the file has one per fixation."""
    rows_read: int
    readers: set[str]

    @classmethod
    def read(
        cls, path: Path, name: str, options: CorpusOptions, texts: PassageTexts | None, repairs: Counter[str]
    ) -> Self:
        """`name` stands for the reader, in a layout that has a file for each."""
        layout = layout_by_name(path)
        if layout and layout.parse:
            rows = layout.parse(path, repairs)
        else:
            layout, rows = read_rows(path, options, repairs)
        if layout.by_reader and "reader" not in rows:
            rows = with_reader(rows, name)
        rows_read, readers = len(rows), set(rows["reader"].unique() if "reader" in rows else ())
        with at(path):
            rows = in_milliseconds(rows, options)
            if layout.of_fixations:
                rows = measure_words(rows, texts, repairs)
            else:
                rows = name_passages(rows, repairs)
            # Aligning two versions of a passage takes time by the product of their lengths.
            if rows["word_index"].nunique() > PASSAGE_WORDS.most:
                PASSAGE_WORDS.check(rows.groupby("passage")["word_index"].nunique().max())
        return cls(path, layout, rows, rows_read, readers)

    def take_rows(self) -> pd.DataFrame:
        """Hand the rows over, so that they are not held twice."""
        rows, self.rows = self.rows, pd.DataFrame()
        return rows

    def settled(self, rows: pd.DataFrame, options: CorpusOptions, repairs: Counter[str]) -> pd.DataFrame:
        """The steps that need to know whether the rows are a reader's, which the other files may decide.

        The result marks the trials that the tracker lost in a column `lost`.
        """
        empty_is_skip = options.empty_is_skip
        if empty_is_skip is None and self.layout.by_reader:
            empty_is_skip = True
        # In a table that was written for us, zeros stand even where they fill a whole trial.
        is_export = self.layout.by_reader or not options.columns.keys().isdisjoint(MEASURES)
        with at(self.path):
            rows = settle_skips(rows, empty_is_skip, repairs)
            rows["lost"] = lost_trials(rows) if is_export and "reader" in rows else False
            return apply_first_pass_rule(without_impossible_values(rows, repairs), options)
