"""Seeded damage to small files: each must be read to a sound table or refused with a message."""

import zipfile

import numpy as np
import pytest

from configs.errors import InputError
from configs.schema.corpus import CorpusOptions
from datamodules.corpora.eye_tracking import average_readers, read_corpus
from datamodules.files.tables import read_table, write_table

WORDS = list(enumerate(["The", "old", "wolf", "ran", "far", "home."], 1))
SAMPLES = {
    "words.csv": "reader,condition,correct,passage,word_index,word,trt,nfix,unit\n"
    + "".join(f"{r},c,1,p,{i},{w},{i}50.5,1,ms\n" for r in "ab" for i, w in WORDS),
    "areas.xls": "RECORDING_SESSION_LABEL\tTRIAL_INDEX\tIA_ID\tIA_LABEL\tIA_DWELL_TIME\tIA_SKIP\n"
    + "".join(f"{r}\t1\t{i}\t{w}\t{i}50\t0\n" for r in "ab" for i, w in WORDS),
    "fixations.csv": "reader,passage,CURRENT_FIX_INDEX,CURRENT_FIX_INTEREST_AREA_ID,"
    "CURRENT_FIX_INTEREST_AREA_LABEL,CURRENT_FIX_DURATION\n"
    + "".join(f"{r},p,{i},{i},{w},{i}50\n" for r in "ab" for i, w in WORDS),
    "onestop.csv": "participant_id,article_batch,article_id,paragraph_id,difficulty_level,question_preview,"
    "question,is_correct,critical_span_indices,IA_ID,IA_LABEL,IA_DWELL_TIME\n"
    + "".join(f'{r},1,2,3,Adv,True,Who?,True,"[(1,3)]",{i},{w},{i}50\n' for r in "ab" for i, w in WORDS),
    "sa01ma2p.dat": "".join(f"{w} 1 1 3 3 1 {i} {i}50 1 1 {i} 9\n" for i, w in WORDS),
}


def assert_sound_or_refused(path, named=None, **options):
    try:
        corpus = read_corpus([path], CorpusOptions(**options))
    except InputError as error:
        assert (named or path.name) in str(error)
        return
    averaged = average_readers(corpus.table, CorpusOptions())
    values = averaged[list(corpus.measures)].fillna(0).to_numpy()
    assert np.isfinite(values).all() and (values >= 0).all()
    assert not corpus.table.duplicated(corpus.table.columns[: list(corpus.table).index("word")]).any()


@pytest.fixture
def save(tmp_path):
    def save(name):
        source = tmp_path / "words.csv"
        source.write_text(SAMPLES["words.csv"])
        if name in SAMPLES:
            (tmp_path / name).write_text(SAMPLES[name])
        elif name.endswith(".zip"):
            with zipfile.ZipFile(tmp_path / name, "w", zipfile.ZIP_DEFLATED) as archive:
                archive.writestr(zipfile.ZipInfo(source.name), source.read_bytes())
        else:
            write_table(read_table(source), tmp_path / name)
        return tmp_path / name

    return save


@pytest.mark.parametrize("name", [*SAMPLES, "words.xlsx", "words.parquet", "words.csv.gz", "words.zip"])
def test_damage_is_survived_or_named(save, damaged, name):
    path = save(name)
    assert len(average_readers(read_corpus([path], CorpusOptions()).table, CorpusOptions())) == len(WORDS)
    for content in damaged(path.read_bytes()):
        path.write_bytes(content)
        assert_sound_or_refused(path)


def test_damage_inside_a_workbook_is_survived_or_named(save, damaged):
    path = save("words.xlsx")
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    sheet = "xl/worksheets/sheet1.xml"
    for content in damaged(parts[sheet]):
        with zipfile.ZipFile(path, "w") as archive:
            for name, data in (parts | {sheet: content}).items():
                archive.writestr(name, data)
        assert_sound_or_refused(path)


@pytest.mark.parametrize("name", ["text.txt", "words.csv"])
def test_a_damaged_text_for_fixations_is_survived_or_named(save, damaged, tmp_path, name):
    report, whole = save("fixations.csv"), SAMPLES.get(name, " ".join(word for _, word in WORDS))
    for content in damaged(whole.encode()):
        (tmp_path / name).write_bytes(content)
        assert_sound_or_refused(report, tmp_path.name, text=str(tmp_path / name))
