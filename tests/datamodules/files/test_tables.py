import gzip
import zipfile

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from configs.errors import InputError
from datamodules.files import limits
from datamodules.files.tables import WRITTEN_SUFFIXES, read_table, separated, write_table
from datamodules.files.tables.cells import to_flags, to_numbers

AWKWARD = ["None", "NA", ".", '"', '"a"', "=1+1", "'=1+1", "-", "-2+3", "@x", "'tis", "a,b;c", "café", "007"]


def cells(*texts):
    return pd.Series(texts, range(2, len(texts) + 2), dtype="category", name="trt")


@pytest.mark.parametrize("suffix", WRITTEN_SUFFIXES)
def test_written_text_reads_back_exactly(tmp_path, suffix):
    words = [*AWKWARD, "two\nlines", "a\tb", ""]
    path = tmp_path / f"t{suffix}"
    write_table(pd.DataFrame({"n": range(len(words)), "=word": words}), path)
    table = read_table(path)
    assert table.iloc[:, 1].tolist() == words
    assert list(table) == ["n", "=word"]
    assert to_numbers(table["n"]).tolist() == list(range(len(words)))


@given(words=st.lists(st.text("'=+-@a1\"\t\r\n,; é", max_size=5), min_size=1, max_size=6))
def test_any_text_survives_separated_files(tmp_path_factory, words):
    for name in ("t.csv", "t.tsv"):
        path = tmp_path_factory.getbasetemp() / name
        write_table(pd.DataFrame({"n": range(len(words)), "word": words}), path)
        assert read_table(path, ["n", "word"])["word"].tolist() == words


def test_no_spreadsheet_sees_a_formula(tmp_path):
    frame = pd.DataFrame({"word": ["=1+1", "@SUM(A1)", "-"], "r": [-0.5, 1, 2]})
    write_table(frame, tmp_path / "t.csv")
    write_table(frame, tmp_path / "t.xlsx")
    assert (tmp_path / "t.csv").read_text().replace('"', "").split() == [
        "word,r",
        "'=1+1,-0.5",
        "'@SUM(A1),1",
        "-,2",
    ]
    cell = openpyxl.load_workbook(tmp_path / "t.xlsx").active["A2"]
    assert (cell.value, cell.data_type) == ("=1+1", "s")


def test_a_failed_write_keeps_the_old_file(tmp_path):
    path = tmp_path / "t.xlsx"
    path.write_text("old")
    with pytest.raises(InputError, match="control characters"):
        write_table(pd.DataFrame({"word": ["\x01"]}), path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "latin-1"])
def test_an_accent_far_into_the_file_reads_right(tmp_path, monkeypatch, encoding):
    monkeypatch.setattr(separated, "BLOCK_BYTES", 1024)
    words = ["plain"] * 500 + ["café", "así"] * 500
    path = tmp_path / "t.csv"
    path.write_text("n,word\n" + "".join(f"1,{w}\n" for w in words), encoding)
    assert read_table(path, ["word"])["word"].tolist() == words


@pytest.mark.parametrize(
    "saved",
    [
        ['"Hi,', '"', '"so"', "x"],  # Data Viewer
        ['"""Hi,"', '""""', '"""so"""', "x"],  # Excel
        ['""Hi,"', '"""', '""so""', '"x"'],  # every string wrapped, nothing doubled
    ],
)
def test_quotation_marks_in_tab_separated_text(tmp_path, saved):
    path = tmp_path / "t.xls"
    path.write_text("n\tword\n" + "".join(f"1\t{cell}\n" for cell in saved))
    assert read_table(path, ["n", "word"])["word"].tolist() == ['"Hi,', '"', '"so"', "x"]


def test_rows_keep_their_numbers_in_the_file(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text("My study, 2026\n\n N ;Word Index;x\n1;a;\n\n  \n;;\n2;b;\n")
    table = read_table(path, ["n", "word_index", "absent"])
    assert table.to_dict("index") == {4: {"n": "1", "word_index": "a"}, 8: {"n": "2", "word_index": "b"}}


def test_a_workbook_with_notes_a_title_and_a_margin(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet("data")
    for row in ([], [None, "Title"], [None, "N", "Word"], [None, 1, "NA"], [], [None, 2.5, 1990]):
        sheet.append(row)
    path = tmp_path / "t.xlsx"
    book.save(path)
    table = read_table(path, ["n", "word"])
    assert table.to_dict("index") == {4: {"n": "1", "word": "NA"}, 6: {"n": "2.5", "word": "1990"}}
    book.copy_worksheet(sheet)["D3"] = "remarks"
    book.save(path)
    with pytest.raises(InputError, match="sheets data, data Copy"):
        read_table(path, ["n", "word"])


def test_an_archive_is_read_without_unpacking(tmp_path):
    folder = tmp_path / "inner"
    folder.mkdir()
    path = folder / "t.csv.zip"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("../t.csv", "n,word\n1,a\n")
        archive.writestr(".DS_Store", "x")
        archive.writestr("__MACOSX/._t.csv", "x")
    assert read_table(path, ["word"])["word"].tolist() == ["a"]
    assert sorted(tmp_path.rglob("*")) == [folder, path]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "no header"),
        (b"a,b\n1,2\n", "none of the columns n, word. Its columns are: a, b"),
        (b"n,word\n1,a\n2,b,c\n", "row 3: 3 cells"),
        (b"n,word,word\n1,a,b\n", "several columns named word"),
        (gzip.compress(b"n,word\n1,a\n" * 99)[:-9], "corrupt or cut short"),
        (b"PAR1 and no more", "corrupt or cut short"),
        (b"PK\x03\x04 and no more", "corrupt"),
    ],
)
def test_a_bad_file_is_named(tmp_path, content, message):
    path = tmp_path / "t.csv"
    path.write_bytes(content)
    with pytest.raises(InputError, match=f"t.csv.*{message}"):
        read_table(path, ["n", "word"])


@pytest.mark.parametrize("suffix", [".csv", ".csv.gz", ".parquet", ".xlsx"])
def test_too_many_rows_are_refused(tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(limits.ROWS, "most", 10)
    path = tmp_path / f"t{suffix}"
    write_table(pd.DataFrame({"n": range(11)}), path)
    with pytest.raises(InputError, match="limit of 10 rows"):
        read_table(path, ["n"])


def test_an_endless_row_and_a_stray_far_cell_are_refused(tmp_path):
    path = tmp_path / "t.csv.gz"
    path.write_bytes(gzip.compress(b"n,word\n1," + b"a" * (9 << 20), 1))
    with pytest.raises(InputError, match="bytes in a row"):
        read_table(path, ["n"])
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "n", 1
    path = tmp_path / "t.xlsx"
    book.save(path)
    with pytest.raises(InputError, match="100,000,000 cells"):
        read_table(path, ["n"])


def test_numbers():
    assert to_numbers(cells("1,5", " 2 ", "1.5e2", "-,5", "0,125")).tolist() == [1.5, 2, 150, -0.5, 0.125]
    assert to_numbers(cells("1\xa0250,5", "250")).tolist() == [1250.5, 250]
    assert to_numbers(cells("", ".", "NA", "#N/A")).isna().all()
    assert to_flags(cells("TRUE", "no", "1", "0.0")).tolist() == [1, 0, 1, 0]


@pytest.mark.parametrize(
    ("cell", "message"),
    [("1,234", "thousands"), ("1.234", "thousands"), ("1.234,5", "not a number"), ("inf", "not a number")],
)
def test_a_doubtful_number_is_named(cell, message):
    with pytest.raises(InputError, match=f"row 3, column trt: '{cell}' .*{message}"):
        to_numbers(cells("250", cell, "238,5" if "." in cell else "238.5"))


def test_a_workbooks_error_cell_is_not_an_empty_one(tmp_path):
    book = openpyxl.Workbook()
    for cell in ("trt", 250, "#DIV/0!"):
        book.active.append([cell])
    path = tmp_path / "t.xlsx"
    book.save(path)
    with pytest.raises(InputError, match="row 3, column trt: '#DIV/0!' is not a number"):
        to_numbers(read_table(path, ["trt"])["trt"])


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"use_dictionary": False},
        {"use_dictionary": False, "column_encoding": {"word": "DELTA_BYTE_ARRAY"}},
    ],
)
def test_parquet_in_any_encoding(tmp_path, options):
    table = pa.table({"n": [1.0, 2.5, None, 1.0], "word": ["a", None, "", "a"], "none": [None] * 4})
    path = tmp_path / "t.parquet"
    pq.write_table(table, path, row_group_size=3, **options)
    assert read_table(path).to_numpy().tolist() == [["1", "a", ""], ["2.5", "", ""], ["1", "a", ""]]
