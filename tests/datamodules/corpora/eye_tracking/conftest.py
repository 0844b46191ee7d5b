import pytest

from configs.schema.corpus import CorpusOptions
from datamodules.corpora.eye_tracking import average_readers, read_corpus


@pytest.fixture
def read(tmp_path):
    """Read made-up rows as a file."""

    def read(content, name="gaze.csv", encoding="utf-8", **options):
        (tmp_path / name).write_text(content, encoding, newline="")
        return read_corpus([tmp_path / name], CorpusOptions(**options))

    return read


@pytest.fixture
def average(read):
    return lambda content, **options: average_readers(
        read(content, **options).table, CorpusOptions(**options)
    )
