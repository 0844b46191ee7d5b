import csv
import io

import pandas as pd
import pytest

from configs.errors import InputError
from configs.schema.corpus import CorpusOptions, TimeUnit
from datamodules.corpora.eye_tracking import corpus_checksum, read_corpus, write_word_table

WORDS = ["None", "NA", ".", '"', "null", "café", '"Well,', "=1+1"]
TIMES = [210.5, 0, 180, 1250, 90.25, 300, 0, 150]
HEADERS = {
    "word table": ["reader", "passage", "word_index", "word", "trt"],
    "Data Viewer interest areas": [
        "RECORDING_SESSION_LABEL",
        "passage",
        "IA_ID",
        "IA_LABEL",
        "IA_DWELL_TIME",
    ],
}
HEAD = "reader,passage,word_index,word,trt\n"
VIEWER = (
    "RECORDING_SESSION_LABEL,TRIAL_INDEX,IA_ID,IA_LABEL,IA_DWELL_TIME,IA_FIRST_FIXATION_DURATION,IA_SKIP\n"
)


def saved(
    header, separator=",", decimal=".", newline="\n", case=str, title="", gap="", quoting=csv.QUOTE_MINIMAL
):
    file = io.StringIO()
    quote = None if quoting == csv.QUOTE_NONE else '"'
    writer = csv.writer(file, delimiter=separator, lineterminator="\0", quoting=quoting, quotechar=quote)
    writer.writerow(map(case, header))
    for index, (word, time) in enumerate(zip(WORDS, TIMES, strict=True), 1):
        writer.writerow(["ann", "p", index, word, str(time).replace(".", decimal)])
    return title + file.getvalue().replace("\0", newline + gap)


def trial(reader, passage, text, time=200):
    return "".join(f"{reader},{passage},{i},{word},{time}\n" for i, word in enumerate(text.split()))


@pytest.mark.parametrize("layout", HEADERS)
@pytest.mark.parametrize(
    ("form", "encoding"),
    [
        ({}, "utf-8"),
        ({}, "utf-8-sig"),
        ({}, "latin-1"),
        ({"separator": ";", "decimal": ","}, "utf-8"),
        ({"decimal": ",", "quoting": csv.QUOTE_ALL}, "utf-8"),
        ({"newline": "\r\n"}, "utf-8"),
        ({"newline": "\r"}, "utf-8"),
        ({"case": str.title}, "utf-8"),
        ({"gap": "\n,,,,\n"}, "utf-8"),
        ({"title": 'My "study, word by word\n\n'}, "utf-8"),
        ({"separator": "\t"}, "utf-8"),
        ({"separator": "\t", "quoting": csv.QUOTE_NONE, "newline": "\r\n"}, "utf-16"),
        (
            {"separator": ";", "decimal": ",", "title": "sep=;\r\n", "case": str.lower, "gap": "\r\n"},
            "utf-8-sig",
        ),
    ],
)
def test_every_saved_form_gives_the_same_table(read, layout, form, encoding):
    corpus = read(saved(HEADERS[layout], **form), "report.xls", encoding)
    assert corpus.layouts == (layout,)
    assert corpus.table["word"].tolist() == WORDS
    assert corpus.table["trt"].tolist() == TIMES
    assert corpus.table["word_index"].tolist() == list(range(8))
    assert not corpus.repairs


@pytest.mark.parametrize("suffix", [".csv", ".tsv.gz", ".xlsx", ".parquet"])
def test_the_written_table_reads_back(read, tmp_path, suffix):
    table = read(saved(HEADERS["Data Viewer interest areas"])).table
    path = tmp_path / f"clean{suffix}"
    write_word_table(table, path)
    again = read_corpus([path], CorpusOptions()).table
    pd.testing.assert_frame_equal(again, table, check_categorical=False)


def test_columns_map_other_names(read):
    columns = {
        "reader": "Who",
        "passage": "Book+Page",
        "word_index": "N",
        "word": "Token",
        "trt": "Dwell (ms)",
    }
    table = read("Who,Book,Page,N,Token,Dwell (ms)\na,1,2,0,Hi,200\na,1,2,1,you,\n", columns=columns).table
    assert table["passage"].tolist() == ["1_2", "1_2"]
    assert table["trt"].fillna(-1).tolist() == [200, -1]


def test_trials_are_matched_by_their_words_not_their_order(average):
    rows = "a,1,1,One,100,100,0\na,2,1,Two,200,200,0\nb,1,1,Two,400,400,0\nb,2,1,One,300,300,0\n"
    assert average(VIEWER + rows).set_index("word")["trt"].to_dict() == {"One": 200, "Two": 300}


def test_a_first_pass_skip_keeps_its_total_time(read):
    rows = VIEWER + "a,1,1,read,300,120,1\na,1,2,skipped,0,.,1\na,1,3,unknown,250,.,0\n"
    assert read(rows).table[["trt", "ffd"]].fillna(-1).to_numpy().tolist() == [[300, 120], [0, 0], [250, -1]]
    assert read(rows, first_pass_only=True).table.loc[0, ["trt", "ffd"]].tolist() == [300, 0]


def test_a_trial_that_the_tracker_lost_is_absent_not_skipped(average):
    rows = "".join(f"{r},1,{i},w{i},{time},.,0\n" for r, time in (("a", 200), ("b", 0)) for i in range(12))
    assert set(average(VIEWER + rows)["trt"]) == {200}


def test_a_word_broken_at_a_hyphen_for_one_reader(read):
    corpus = read(
        HEAD + trial("a", "p", "a well- known old cat", 100) + trial("b", "p", "a well-known old cat")
    )
    assert corpus.table["word"].tolist() == ["a", "well-known", "old", "cat"] * 2
    assert corpus.table["trt"].tolist() == [100, 200, 100, 100, 200, 200, 200, 200]
    assert corpus.repairs["split words put together"] == 1


def test_seconds_are_converted_when_declared(read):
    table = read(HEAD + "a,p,0,Hi,0.215\n", unit=TimeUnit.seconds).table
    assert table.loc[0, ["trt", "unit"]].tolist() == [215, "ms"]


def test_ids_and_accents_are_the_same_however_they_were_stored(read):
    table = read(HEAD + "7.0,2.0,0,cafe\u0301,200\n").table
    assert table.loc[0, ["reader", "passage", "word"]].tolist() == ["7", "2", "café"]
    assert read(HEAD + "a,1.0,0,x,200\na,1.1,0,y,200\n").table["passage"].tolist() == ["1.0", "1.1"]


def test_repairs_are_counted(read):
    corpus = read(HEAD + "a,p,0,x,200\na,p,0,x,200\na,p,3,y,100\nb,p,0,x,50\n")
    assert corpus.table["word_index"].tolist() == [0, 1, 0]
    assert corpus.repairs == {
        "duplicate rows dropped": 1,
        "gaps in the word numbers closed": 2,
        "words with no row for a reader, taken as not recorded": 1,
    }


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (
            "who,token,ms\na,b,1\n",
            {},
            "columns are: who, token, ms.*columns.passage=NAME.*columns.word=token columns.trt=ms",
        ),
        ("IA_ID,IA_LABEL,IA_DWELL_TIME\n1,a,200\n", {}, "no column tells the passages apart"),
        (HEAD, {}, "no rows"),
        (HEAD.strip(), {}, "no rows"),
        (HEAD + "a,p,0,x,0.2\n", {}, "looks like seconds.*unit=seconds"),
        (HEAD + "a,p,0,x,200\n", {"unit": TimeUnit.seconds}, "comes to 200000 ms"),
        (HEAD + "a,p,0,x,200\na,p,0,x,300\n", {}, "rows 2 and 3 are duplicates"),
        (HEAD + "a,p,0,x,200\na,p,1,y,-1\n", {}, "row 3, column trt: -1 is negative"),
        (HEAD + "a,p,0,x,fast\n", {}, "row 2, column trt: 'fast' is not a number"),
        (HEAD + "a,p,0.5,x,200\n", {}, "no word number"),
        (HEAD + "a,p,,x,200\n", {}, "no word number"),
        (HEAD + "a,,0,x,200\n", {}, "names no passage"),
        (HEAD + "a,p,0,x,200\nTotal,,,,200\n", {}, "row 3.*row of totals"),
        (HEAD + "a,p,0,x,200\nb,,0,x,200\n", {"columns": {"passage": "reader+passage"}}, "names no passage"),
        (HEAD + "ann,p,0,x,200\nAnn,p,1,y,200\n", {}, "readers 'ann' and 'Ann' differ only in letter case"),
        (HEAD + "a,p,0,x,200\nb,P,0,x,200\n", {}, "passages 'p' and 'P' differ only"),
        (f"condition,{HEAD}easy,a,p,0,x,200\nEasy,b,p,0,x,200\n", {"condition": "easy"}, "differ only"),
        *(
            (f"{name},{HEAD}0,a,p,0,x,200\n,a,p,1,y,200\n", {}, f"row 3, column {name}: '' is empty, unlike")
            for name in ("condition", "correct", "question")
        ),
        (HEAD.replace(",", " ") + "a p 0 x 200\n", {}, "Separate columns by commas"),
        (HEAD + "a,p,0,,200\n", {}, "column word is empty"),
        (HEAD + "a,p,0,x,\n", {}, "every gaze measure is empty"),
        (HEAD + 'a,p,0,"Hi,200\na,p,1,you",200\n', {}, "stray quotation mark"),
        (HEAD + trial("a", 1, "the cat sat") + trial("b", 1, "the old dog"), {}, "word 2 is '(cat|old)'"),
        (HEAD + "a,p,0,x,200\n", {"columns": {"trt": "Dwell"}}, "no column Dwell"),
        (HEAD + "a,p,0,x,200\n", {"condition": "hard"}, "no condition 'hard'"),
        (HEAD + "a,p,0,x,200\n", {"first_pass_only": True}, "columns.first_pass_skip"),
    ],
)
def test_bad_input_is_named(read, text, options, message):
    with pytest.raises(InputError, match=f"gaze.csv.*{message}"):
        read(text, **options)


def test_files_share_a_passage_only_if_its_text_is_the_same(tmp_path):
    (tmp_path / "ann.csv").write_text(HEAD + trial("ann", 1, "the cat sat") + trial("ann", 2, "only here"))
    (tmp_path / "bob.csv").write_text(HEAD + trial("bob", 1, "the cat sat"))
    (tmp_path / "other.csv").write_text(HEAD + trial("ann", 1, "a dog ran off"))
    (tmp_path / "README.txt").write_text("Not data.")
    table = read_corpus([tmp_path], CorpusOptions()).table
    assert table.groupby("passage")["reader"].nunique().to_dict() == {"ann:1": 2, "2": 1, "other:1": 1}


def test_the_checksum_follows_content_and_options(tmp_path):
    for name in ("a.csv", "b.csv", "text.txt"):
        (tmp_path / name).write_text("never parsed")

    def checksum(name="a.csv", **options):
        return corpus_checksum([tmp_path / name], CorpusOptions(text=str(tmp_path / "text.txt"), **options))

    seen = [checksum(), checksum(skips_as_zero=False)]
    assert checksum("b.csv") == seen[0]
    for name in ("a.csv", "text.txt"):
        (tmp_path / name).write_text("changed")
        seen.append(checksum())
    assert len(set(seen)) == 4


def test_a_reading_without_a_condition_may_stand_beside_one_with(read):
    assert read(f"condition,{HEAD}easy,a,p,0,x,200\n,a,p,0,x,300\n").conditions == ["", "easy"]


def test_exports_joined_end_to_end(read):
    corpus = read("".join(f"\ufeff{HEAD}{trial(reader, 1, 'the cat')}" for reader in "ab"))
    assert corpus.table["reader"].tolist() == ["a", "a", "b", "b"]
