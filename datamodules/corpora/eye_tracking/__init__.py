"""Eye-tracking files, read into the word table, averaged over readers and joined to a data set's text."""

from datamodules.corpora.eye_tracking.account import Account
from datamodules.corpora.eye_tracking.alignment.questions import Joined, join_questions
from datamodules.corpora.eye_tracking.alignment.words import WordJoin, join_words, word_key
from datamodules.corpora.eye_tracking.averaging import average_readers, choose_condition
from datamodules.corpora.eye_tracking.corpus import Corpus, read_corpus
from datamodules.corpora.eye_tracking.files import corpus_checksum, corpus_files
from datamodules.corpora.eye_tracking.rows.skips import first_pass_rule
from datamodules.corpora.eye_tracking.texts import corpus_passages, corpus_questions
from datamodules.corpora.eye_tracking.word_table import (
    CMCL_MEASURES,
    MEASURES,
    own_columns,
    predicted_table,
    write_word_table,
)

__all__ = [
    "CMCL_MEASURES",
    "MEASURES",
    "Account",
    "Corpus",
    "Joined",
    "WordJoin",
    "average_readers",
    "choose_condition",
    "corpus_checksum",
    "corpus_files",
    "corpus_passages",
    "corpus_questions",
    "first_pass_rule",
    "join_questions",
    "join_words",
    "own_columns",
    "predicted_table",
    "read_corpus",
    "word_key",
    "write_word_table",
]
