"""Small made-up files, written to each corpus's description."""

import sys
import zipfile
from functools import partial
from unittest.mock import MagicMock

import h5py
import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from configs.errors import InputError
from configs.schema.corpus import CorpusOptions
from datamodules.corpora.eye_tracking import corpus_checksum, corpus_questions, read_corpus
from datamodules.corpora.eye_tracking.files import PUBLIC
from datamodules.files.downloads import Download

ONESTOP = """\
participant_id,article_batch,article_id,paragraph_id,difficulty_level,question_preview,\
repeated_reading_trial,question,critical_span_indices,IA_ID,IA_LABEL,IA_DWELL_TIME
a,1,2,3,Adv,True,False,Who?,"[(0,1)]",1,Wolves,100
a,1,2,3,Adv,True,False,Who?,"[(0,1)]",2,ran,200
b,1,2,3,Adv,False,True,What?,"[(1,2)]",1,Wolves,300
b,1,2,3,Adv,False,True,What?,"[(1,2)]",2,ran,400
"""
PROVO = """\
Participant_ID,Text_ID,Word_Unique_ID,Word,IA_ID,IA_LABEL,IA_DWELL_TIME
s,1,,,1,ItÕs ,90
s,1,Q,x,2,café,0
"""
ZUCO = [
    [
        {"content": "Café", "nFixations": 2, "FFD": 100, "GD": 150, "TRT": 150},
        {"content": "a", "nFixations": [], "FFD": [], "GD": [], "TRT": []},
    ],
    None,
    [{"content": "Yes.", "nFixations": 1, "FFD": 90, "GD": 90, "TRT": 90}],
]


def load(path):
    return read_corpus([path], CorpusOptions())


def rows(corpus, *columns):
    return corpus.table[list(columns)].to_numpy().tolist()


def test_onestop_keeps_questions_and_conditions_apart(read):
    corpus = read(ONESTOP)
    assert corpus.conditions == ["question_after_repeated", "question_first"]
    what, who = corpus_questions(corpus)
    assert who.id != what.id
    assert (who.text, who.evidence, what.text, what.evidence) == ("Who?", ((0, 6),), "What?", ((7, 10),))


def test_provo(read):
    assert rows(read(PROVO, encoding="latin-1"), "word", "trt") == [["It’s", 90], ["café", 0]]


def test_cmcl(read):
    corpus = read("sentence_id,word_id,word,nFix,FFD,GPT,TRT,fixProp\n7,2,Go.<EOS>,1,2,-3,4,105\n")
    assert rows(corpus, "passage", "word", "gpt", "unit", "source") == [["7", "Go.", -3, "cmcl", "measured"]]


def test_geco(tmp_path):
    header = [
        "PP_NR",
        "PART",
        "TRIAL",
        "WORD_ID_WITHIN_TRIAL",
        "WORD",
        "WORD_GAZE_DURATION",
        "WORD_TOTAL_READING_TIME",
    ]
    cells = [
        ["pp1", 1, 5, 1, "null", 100, 250],
        ["pp1", 1, 5, 2, 1914, ".", "."],
        ["pp1", 2, 5, 1, "So", 80, 80],
    ]
    pd.DataFrame(cells, columns=header).to_excel(tmp_path / "geco.xlsx", index=False)
    assert rows(load(tmp_path / "geco.xlsx"), "passage", "word", "gd", "trt") == [
        ["1_5", "null", 100, 250],
        ["1_5", "1914", 0, 0],
        ["2_5", "So", 80, 80],
    ]


def test_meco_keeps_languages_apart(read):
    corpus = read(
        "uniform_id,lang,trialid,sentnum,ianum,ia,dur,nfix,firstfix.dur,firstrun.dur,firstrun.gopast\n"
        "en_1,en,1,1,1,In,NA,NA,NA,NA,NA\ndu_1,du,1,1,1,Janus,400,2,150,160,170\n"
    )
    assert rows(corpus, "condition", "trt", "ffd", "gd", "gpt") == [
        ["du", 400, 150, 160, 170],
        ["en", 0, 0, 0, 0],
    ]


def test_meco_as_r_data(tmp_path):
    pyreadr = pytest.importorskip("pyreadr")
    frame = pd.DataFrame(
        {"uniform_id": "a", "trialid": 1.0, "ianum": [1, 2], "ia": ["NA", "b"], "dur": [90, None]}
    )
    pyreadr.write_rdata(
        tmp_path / "meco.rda", frame.astype({"uniform_id": object, "ia": object}), compress="gzip"
    )
    assert rows(load(tmp_path / "meco.rda"), "passage", "word", "trt") == [["1", "NA", 90], ["1", "b", 0]]


def test_dundee(tmp_path):
    for reader in "ab":
        (tmp_path / f"s{reader}01ma2p.dat").write_text(
            "WORD TEXT LINE OLEN WLEN XPOS WNUM FDUR OBLP WDLP FXNO TXFR\n"
            '"Are 1 1 4 3 1 1 70 1 1 5 9\n"Are 1 1 4 3 1 1 200 1 1 1 9\n"Are 1 1 4 3 2 1 100 2 2 2 9\n'
            "*Blink -99 0 0 0 0 0 80 0 0 3 0\nNA -99 0 2 2 0 2 0 0 0 0 1\n"
        )
    (tmp_path / "sa01ma1p.dat").write_text("The same fixations in order of time.")
    assert rows(load(tmp_path), "reader", "passage", "word", "trt", "ffd", "gd", "nfix") == [
        [reader, "01", *word]
        for reader in ("sa", "sb")
        for word in (('"Are', 370, 200, 300, 3), ("NA", 0, 0, 0, 0))
    ]


def test_dundee_shows_first_pass_skips(tmp_path):
    lines = ["One 1 1 3 3 1 1 100 1 1 1 9", "two 1 1 3 3 1 2 150 1 1 3 9", "six 1 1 3 3 1 3 200 1 1 2 9"]
    (tmp_path / "sa01ma2p.dat").write_text("\n".join([*lines, "ten 2 1 3 3 1 4 250 1 1 1 9"]))
    assert rows(load(tmp_path), "trt", "gd") == [[100, 100], [150, 0], [200, 200], [250, 250]]


def write_zuco_1(path, compress=True):
    def structure(records):
        return np.array([tuple(r.values()) for r in records], [(name, object) for name in records[0]])

    sentences = structure([{"word": structure(s) if s else np.nan} for s in ZUCO])
    savemat(path, {"sentenceData": sentences}, do_compression=compress)


def write_zuco_2(path):
    with h5py.File(path, "w", userblock_size=512) as file:

        def store(group, name, value):
            data = np.array(list(map(ord, value)), "u2") if isinstance(value, str) else np.array(value, float)
            stored = group.create_dataset(
                name, data=data.reshape(-1, 1) if data.size else np.array([0, 0], "u8")
            )
            if not data.size:
                stored.attrs["MATLAB_empty"] = 1
            return stored.ref

        references = []
        for n, words in enumerate(ZUCO):
            if not words:
                references.append([store(file, f"#refs#/{n}", np.nan)])
                continue
            group = file.create_group(f"#refs#/{n}")
            references.append([group.ref])
            for field in words[0]:
                if len(words) == 1:
                    store(group, field, words[0][field])
                else:
                    cells = [[store(file, f"#refs#/{n}{field}{i}", w[field])] for i, w in enumerate(words)]
                    group.create_dataset(field, data=cells, dtype=h5py.ref_dtype)
        file.create_dataset("sentenceData/word", data=references, dtype=h5py.ref_dtype)


@pytest.mark.parametrize("write", [write_zuco_1, partial(write_zuco_1, compress=False), write_zuco_2])
def test_zuco_counts_samples_of_two_milliseconds(tmp_path, write):
    path = tmp_path / "resultsZAB_SR.mat"
    write(path)
    corpus = load(path)
    assert rows(corpus, "reader", "passage", "word", "trt", "ffd", "nfix") == [
        ["ZAB", "SR-0", "Café", 300, 200, 2],
        ["ZAB", "SR-0", "a", 0, 0, 0],
        ["ZAB", "SR-2", "Yes.", 180, 180, 1],
    ]
    assert corpus.repairs == {"sentences with no recording dropped": 1}
    whole = path.read_bytes()
    for length in range(0, len(whole) - 8, len(whole) // 20):
        path.write_bytes(whole[:length])
        with pytest.raises(InputError, match=r"resultsZAB_SR\.mat: it is corrupt"):
            load(path)


def write_download(resource, path):
    """A made-up file with the name, the packing and the data frame that pymovements declares."""
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr(resource.filename_pattern, ONESTOP)
            archive.writestr(f"__MACOSX/._{resource.filename_pattern}", "")
        return
    words = pd.Series(["Wolves", "ran"] * 2, dtype=object)
    readers = {"uniform_id": ["a", "a", "b", "b"], "lang": ["du", "du", "fi", "fi"]}
    frame = pd.DataFrame(readers, dtype=object).assign(
        trialid=[1, 1, 2, 2], itemid=7, wordnum=[1, 2, 1, 2], word=words, dur=[300, 400, 100, 200]
    )
    pytest.importorskip("pyreadr").write_rdata(path, frame, resource.load_kwargs["r_dataframe_key"])


@pytest.mark.parametrize("name", [name for name, source in PUBLIC.items() if isinstance(source, str)])
def test_each_download_is_read_as_pymovements_defines_it(name, monkeypatch):
    library = pytest.importorskip("pymovements").DatasetLibrary
    (resource,) = library.get(PUBLIC[name]).resources.filter("precomputed_reading_measures")

    def download(source, target_dirpath):
        assert source.url == resource.source.url
        target_dirpath.mkdir(parents=True, exist_ok=True)
        write_download(resource, target_dirpath / source.filename)
        return target_dirpath / source.filename

    monkeypatch.setattr(type(resource.source), "download", download)
    corpus = load(name.upper())
    assert corpus.table["word"].tolist() == ["Wolves", "ran"] * 2
    assert corpus.table["trt"].tolist() == [300, 400, 100, 200]
    if name != "onestop":
        assert (corpus.conditions, set(corpus.table["passage"])) == ([""], {"7"})

    monkeypatch.setattr(type(resource.source), "download", MagicMock(side_effect=RuntimeError("cut")))
    with pytest.raises(InputError, match=rf"Could not download {name} \(cut\).*{resource.source.url}"):
        load(name)


def test_a_download_without_pymovements_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "pymovements", None)
    with pytest.raises(InputError, match=r"gazetune\[corpora\]"):
        load("onestop")


def test_provo_is_downloaded_from_its_own_address(tmp_path, monkeypatch):
    (tmp_path / "download").write_text(PROVO, "latin-1")
    asked = []
    monkeypatch.setattr(
        Download, "fetch", lambda source, _: asked.append(source.url) or tmp_path / "download"
    )
    assert rows(load("provo"), "word", "trt") == [["It’s", 90], ["café", 0]]
    assert asked == ["https://osf.io/download/a32be/"]


def test_a_damaged_zuco_file_gives_its_own_values_or_is_named(tmp_path, damaged):
    """Only the older format has checksums, which leave no room for another value."""
    path = tmp_path / "resultsZAB_SR.mat"
    write_zuco_1(path)
    whole, refused = rows(load(path), "word", "trt"), 0
    for content in damaged(path.read_bytes()):
        path.write_bytes(content)
        try:
            assert rows(load(path), "word", "trt") == whole
        except InputError as error:
            assert path.name in str(error)
            refused += 1
    assert refused


def test_checksums_are_those_of_version_0_1_except_for_zuco(tmp_path):
    options = CorpusOptions(first_pass_only=False)
    for name in ("gaze.csv", "resultsZAB_SR.mat"):
        (tmp_path / name).write_text("never parsed")
    assert corpus_checksum([tmp_path / "gaze.csv"], options).startswith("6e01b1c80bd8")
    assert not corpus_checksum([tmp_path / "resultsZAB_SR.mat"], options).startswith("f6bf19441b28")
