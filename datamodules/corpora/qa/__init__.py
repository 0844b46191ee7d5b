"""Question data sets and files, each parsed into a `QuestionSet`."""

from datamodules.corpora.qa.files import read_questions
from datamodules.corpora.qa.options import fill_option
from datamodules.corpora.qa.sources import Source, file_source, locate

__all__ = ["Source", "file_source", "fill_option", "locate", "read_questions"]
