"""Seeded damage to small files: each must be read to a sound table or refused with a message."""

import os
import random

import numpy as np
import pytest

from configs.errors import InputError
from configs.schema.corpus import CorpusOptions
from datamodules.corpora.eye_tracking import average_readers, read_corpus
from datamodules.corpora.tables import read_table, write_table

ROUNDS = int(os.environ.get("GAZETUNE_FUZZ_ROUNDS", "25"))
WORDS = list(enumerate(["The", "old", "wolf", "ran", "far", "home."], 1))
SAMPLES = {
    "words.csv": "reader,condition,correct,passage,word_index,word,trt,nfix,unit\n"
    + "".join(f"{r},c,1,p,{i},{w},{i}50.5,1,ms\n" for r in "ab" for i, w in WORDS),
    "areas.xls": "RECORDING_SESSION_LABEL\tTRIAL_INDEX\tIA_ID\tIA_LABEL\tIA_DWELL_TIME\tIA_SKIP\n"
    + "".join(f"{r}\t1\t{i}\t{w}\t{i}50\t0\n" for r in "ab" for i, w in WORDS),
    "fixations.csv": "reader,passage,CURRENT_FIX_INDEX,CURRENT_FIX_INTEREST_AREA_ID,"
    "CURRENT_FIX_INTEREST_AREA_LABEL,CURRENT_FIX_DURATION\n"
    + "".join(f"{r},p,{i},{i},{w},{i}50\n" for r in "ab" for i, w in WORDS),
    "sa01ma2p.dat": "".join(f"{w} 1 1 3 3 1 {i} {i}50 1 1 {i} 9\n" for i, w in WORDS),
}
PIECES = [
    b"",
    b'"',
    b",",
    b"\t",
    b"\n",
    b"\r",
    b".",
    b"-",
    b"\0",
    b"\xff",
    b"9999999",
    b"e99",
    b"NA",
    b" ",
    b"7",
]


def damage(content, rng):
    for _ in range(rng.randint(1, 3)):
        at, lines = rng.randrange(len(content) + 1), content.splitlines(keepends=True) or [b""]
        pierced = content[:at] + rng.choice(PIECES) + content[at + rng.randint(0, 3) :]
        content = rng.choice([pierced] * 6 + [content[:at], content + rng.choice(lines)])
    return content


@pytest.mark.parametrize("name", [*SAMPLES, "words.xlsx", "words.parquet", "words.csv.gz"])
def test_damage_is_survived_or_named(tmp_path, name):
    (tmp_path / "words.csv").write_text(SAMPLES["words.csv"])
    if name in SAMPLES:
        (tmp_path / name).write_text(SAMPLES[name])
    else:
        write_table(read_table(tmp_path / "words.csv"), tmp_path / name)
    path, rng = tmp_path / name, random.Random(0)
    whole = path.read_bytes()
    assert len(average_readers(read_corpus([path], CorpusOptions()).table, CorpusOptions())) == len(WORDS)
    for _ in range(ROUNDS):
        path.write_bytes(damage(whole, rng))
        try:
            corpus = read_corpus([path], CorpusOptions())
        except InputError as error:
            assert name in str(error)
            continue
        averaged = average_readers(corpus.table, CorpusOptions())
        values = averaged[list(corpus.measures)].fillna(0).to_numpy()
        assert np.isfinite(values).all() and (values >= 0).all()
        assert not corpus.table.duplicated(corpus.table.columns[: list(corpus.table).index("word")]).any()
