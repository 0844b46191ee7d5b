"""Eye-tracking files, read into the word table, averaged over readers and joined to a data set's text."""

from datamodules.corpora.eye_tracking.averaging import average_readers, choose_condition
from datamodules.corpora.eye_tracking.corpus import Corpus, corpus_checksum, corpus_files, read_corpus
from datamodules.corpora.eye_tracking.joining import WordJoin, join_words
from datamodules.corpora.eye_tracking.matching import Joined, join_questions
from datamodules.corpora.eye_tracking.texts import corpus_passages, corpus_questions
from datamodules.corpora.eye_tracking.word_table import (
    CMCL_MEASURES,
    MEASURES,
    predicted_table,
    write_word_table,
)

__all__ = [
    "CMCL_MEASURES",
    "MEASURES",
    "Corpus",
    "Joined",
    "WordJoin",
    "average_readers",
    "choose_condition",
    "corpus_checksum",
    "corpus_files",
    "corpus_passages",
    "corpus_questions",
    "join_questions",
    "join_words",
    "predicted_table",
    "read_corpus",
    "write_word_table",
]
