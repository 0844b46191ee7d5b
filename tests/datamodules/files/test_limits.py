"""Input at the real limits, each read by a process with capped memory and processor time."""

import gzip
import json
import re
import subprocess
import sys
import tarfile
import zipfile

import h5py
import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from datamodules.files import limits

MB = 1 << 20
HEAD = b"reader,passage,word_index,word,trt\n"
FIXATIONS = (
    "reader,passage,CURRENT_FIX_INTEREST_AREA_ID,CURRENT_FIX_INTEREST_AREA_LABEL,CURRENT_FIX_DURATION\n"
)
CAPPED = """
import resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (3 << 30, 3 << 30))
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
from pathlib import Path
from configs.errors import InputError
from configs.schema.corpus import CorpusOptions
from datamodules.corpora.eye_tracking import average_readers, join_questions, read_corpus
from datamodules.corpora.language.frequency_list import listed_frequencies
from datamodules.corpora.plain_text import read_passages
from datamodules.corpora.qa import locate, read_questions
from datamodules.files.records import read_json
path = Path(sys.argv[2])
def corpus(**options):
    return average_readers(read_corpus([path], CorpusOptions(**options)).table, CorpusOptions())
def joined():
    asked = read_questions(path.with_suffix(".json"), answers_required=False)
    return join_questions(corpus(), asked.questions)
try:
    print(eval(sys.argv[1]))
except InputError as error:
    print(error)
"""
CORPUS, QUESTIONS = "corpus()", "read_questions(path)"


@pytest.fixture
def capped(request):
    if sys.platform != "linux":
        pytest.skip("the caps are Linux's")

    def capped(expression, path):
        command = [sys.executable, "-c", CAPPED, expression, path]
        done = subprocess.run(
            command, cwd=request.config.rootpath, capture_output=True, text=True, timeout=900
        )
        assert done.returncode == 0, done.stderr[-500:]
        return done.stdout.strip()

    return capped


def test_the_manual_states_each_limit(request):
    page = (request.config.rootpath / "docs/limits.md").read_text()
    scale = {"": 1, " MiB": MB, " GiB": 1 << 30}
    stated = re.findall(r"\| ([\d,]+)( [MG]iB|) \|$", page, re.MULTILINE)
    assert sorted(int(number.replace(",", "")) * scale[unit] for number, unit in stated) == sorted(
        limit.most for limit in vars(limits).values() if isinstance(limit, limits.Limit)
    )


def sparse(size):
    def write(path):
        with path.open("wb") as file:
            file.truncate(size)

    return write


def repeated(head, block, times):
    return lambda path: path.write_bytes(gzip.compress(head) + gzip.compress(block) * times)


def text(lines):
    return lambda path: path.write_text("".join(lines()))


def parquet(cell_bytes, rows):
    def write(path):
        same = pa.DictionaryArray.from_arrays(np.zeros(rows, np.int32), ["a" * cell_bytes])
        columns = dict.fromkeys(("passage", "word", "context", "question"), same)
        table = pa.table(columns | dict.fromkeys(("word_index", "trt"), np.ones(rows, np.int8)))
        pq.write_table(table, path, store_schema=False, dictionary_pagesize_limit=1 << 30, compression="zstd")

    return write


def workbook(rows, shared="a"):
    """With no declared size, as programs that stream their rows write it."""

    def write(path):
        openpyxl.Workbook().save(path)
        with zipfile.ZipFile(path) as archive:
            parts = {name: archive.read(name) for name in archive.namelist()}
        parts["xl/sharedStrings.xml"] = f"<sst><si><t>{shared}</t></si></sst>"
        cells = "".join(f'<row r="{n}"><c r="{column}{n}" t="s"><v>0</v></c></row>' for column, n in rows())
        parts["xl/worksheets/sheet1.xml"] = f"<worksheet><sheetData>{cells}</sheetData></worksheet>"
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, data in parts.items():
                archive.writestr(name, data)

    return write


def zuco(path):
    with h5py.File(path, "w") as file:
        file.create_dataset("sentenceData/word", (1 << 30, 1), h5py.ref_dtype, chunks=(1024, 1))


def race(path):
    member = tarfile.TarInfo("RACE/train/high/1.txt")
    member.size = 4 << 30
    repeated(member.tobuf(), bytes(4 * MB), 1024)(path)


PAST_A_LIMIT = {
    "huge.csv": (sparse(17 << 30), CORPUS, "bytes of separated text"),
    "rows.csv.gz": (repeated(HEAD, b"a,p,1,x,200\n" * 10**5, 3000), CORPUS, "20,000,000 rows"),
    "accents.csv.gz": (repeated(HEAD, "a,p,1,é,200\n".encode() * 10**5, 3000), CORPUS, "20,000,000 rows"),
    "blank.csv.gz": (repeated(HEAD + "a,p,1,é,200\n".encode(), b" \n" * 10**6, 19), CORPUS, "1 cells"),
    "line.csv.gz": (repeated(HEAD, b"a" * MB, 8000), CORPUS, "bytes in a row"),
    "quote.csv.gz": (repeated(HEAD + b'a,p,0,"', b"a,p,1,x,200\n" * 10**5, 99), CORPUS, "bytes in a row"),
    "cells.csv.gz": (
        repeated(HEAD, "".join(f"a,p,1,{'é' * MB}{n},2\n" for n in range(8)).encode(), 80),
        CORPUS,
        "1,073,741,824 bytes",
    ),
    "word.csv.gz": (repeated(HEAD, b"a,p,1,%b,200\n" % (b"a" * MB), 1), CORPUS, "2,000 characters"),
    "index.csv.gz": (repeated(HEAD, b"a,p,1e18,x,200\n", 1), CORPUS, "no word number"),
    "book.csv": (
        text(lambda: (HEAD.decode(), *(f"a,p,{n},x,200\n" for n in range(200_001)))),
        CORPUS,
        "words in a passage",
    ),
    "areas.csv": (
        text(lambda: (FIXATIONS, *(f"a,{n},99999,x,200\n" for n in range(20_000)))),
        CORPUS,
        "20,000,000 rows",
    ),
    "rows.parquet": (parquet(1, 20_000_001), CORPUS, "20,000,000 rows"),
    "words.parquet": (parquet(MB, 100_000), CORPUS, "2,000 characters"),
    "far.xlsx": (workbook(lambda: [("A", 1), ("XFD", 1_048_576)]), CORPUS, "100,000,000 cells"),
    "shared.xlsx": (
        workbook(lambda: (("A", n) for n in range(1, 200_000)), "a" * 32_000),
        CORPUS,
        "bytes once unpacked",
    ),
    "packed.rda": (repeated(b"RDX3\n", bytes(4 * MB), 4000), CORPUS, "1,073,741,824 bytes"),
    "huge.mat": (sparse(9 << 30), CORPUS, "bytes in a ZuCo file"),
    "hollow.mat": (zuco, CORPUS, "1,073,741,824 bytes"),
    "sa01ma2p.dat": (sparse(5 << 30), CORPUS, "bytes of plain text"),
    "huge.txt": (sparse(5 << 30), "read_passages(path)", "bytes of plain text"),
    "book.txt": (text(lambda: "a " * 200_001), "len(read_passages(path))", "words in a passage"),
    "counts.txt": (sparse(5 << 30), "listed_frequencies(['a'], path)", "bytes of plain text"),
    "run.json": (sparse(5 << 30), "read_json(path)", "1,073,741,824 bytes"),
    "huge.json": (sparse(5 << 30), QUESTIONS, "1,073,741,824 bytes"),
    "deep.json": (text(lambda: "[" * 10**7), QUESTIONS, "broken JSON"),
    "question.json": (
        text(lambda: json.dumps({"context": "ab", "question": "?" * 10**7, "answer": "ab"})),
        f"len({QUESTIONS}.questions)",
        "1,000,000 characters",
    ),
    "passages.parquet": (parquet(50 * MB, 1000), QUESTIONS, "past the limit"),
    "questions.parquet": (parquet(1, 2_000_001), QUESTIONS, "2,000,000 questions"),
    "RACE.tar.gz": (race, "locate('race', 'train', path=path).read()", "1,073,741,824 bytes"),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", PAST_A_LIMIT)
def test_input_past_a_limit_is_refused_within_the_caps(capped, tmp_path, name):
    if name.endswith(".rda"):
        pytest.importorskip("pyreadr")
    write, expression, message = PAST_A_LIMIT[name]
    path = tmp_path / name
    write(path)
    printed = capped(expression, path)
    path.unlink()
    assert name in printed and message in printed, printed[:300]


@pytest.mark.slow
def test_a_fault_at_the_top_of_a_long_file_ends_the_process_cleanly(capped, tmp_path):
    """With the reading thread left running, about every second exit crashed or hung."""
    path = tmp_path / "a.csv.gz"
    repeated(HEAD + b"x\n", "a,p,1,é,200\n".encode() * 10**5, 100)(path)
    for _ in range(6):
        assert "row 2: 1 cells" in capped(CORPUS, path)


def save(path, passages, questions=(), **columns):
    words = [passage.split() for passage in passages]
    table = pd.DataFrame({"passage": range(len(words)), "word": words, **columns}).explode("word")
    table.assign(word_index=table.groupby("passage").cumcount(), trt=200).to_csv(path, index=False)
    path.with_suffix(".json").write_text(json.dumps(list(questions)))
    return path


@pytest.mark.slow
def test_many_sentences_in_one_frame_are_matched_within_the_caps(capped, tmp_path):
    texts = [f"It was one of the {n}s that the {n}er saw" for n in range(20_000)]
    path = save(tmp_path / "a.csv", texts, ({"context": text, "question": "?"} for text in texts))
    assert capped("joined().words['passage'].nunique()", path) == "20000"


@pytest.mark.slow
def test_many_questions_on_one_passage_are_matched_within_the_caps(capped, tmp_path):
    text, asked = "The old wolf ran home.", [f"What is number {n}?" for n in range(2000)]
    path = save(
        tmp_path / "a.csv", [text] * 2000, ({"context": text, "question": q} for q in asked), question=asked
    )
    assert capped("joined().words['item'].nunique()", path) == "2000"


@pytest.mark.slow
def test_the_longest_passage_is_joined_within_the_caps(capped, tmp_path):
    words = [f"{n:x}" for n in np.random.default_rng(0).integers(5000, size=limits.PASSAGE_WORDS.most)]
    recorded = " ".join(word + "x" * (n % 50 == 7) for n, word in enumerate(words) if n % 500)
    question = {"id": "0", "context": " ".join(words), "question": "?", "evidence": words[0]}
    assert capped("round(joined().coverage, 2)", save(tmp_path / "a.csv", [recorded], [question])) == "0.98"


@pytest.mark.slow
def test_fixations_find_their_text_among_many_within_the_caps(capped, tmp_path):
    texts = [f"The {n}er saw the {n}s" for n in range(20_000)]
    (tmp_path / "a.txt").write_text("\n".join(texts))
    rows = (
        f"a,{n},{i},{word},200\n" for n, line in enumerate(texts) for i, word in enumerate(line.split(), 1)
    )
    path = tmp_path / "a.csv"
    path.write_text(FIXATIONS + "".join(rows))
    assert capped("len(corpus(text=str(path.with_suffix('.txt'))))", path) == "100000"
