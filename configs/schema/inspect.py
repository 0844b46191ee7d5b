"""The options of `analyze.py inspect`."""

from dataclasses import dataclass

from configs.schema.corpus import CorpusOptions


@dataclass(kw_only=True)
class InspectConfig(CorpusOptions):
    corpus: list[str]
    """An eye-tracking file, a folder of them or a public corpus's name; several as [a.csv,b.csv]."""
    questions: str | None = None
    """A question file to join the corpus to, to see how much of it is covered."""
    out: str | None = None
    """Where to write the word table, a row per reader and word: .csv, .tsv, .csv.gz, .xlsx or .parquet."""
