import json
import sys

import pandas as pd
import pytest

from experiments.cli import analyze

REPORT = "RECORDING_SESSION_LABEL\tTRIAL_INDEX\tIA_ID\tIA_LABEL\tIA_DWELL_TIME\n" + "".join(
    f"{reader}\t1\t{index}\t{word}\t{time}\n"
    for reader, times in (("ann", (200, 0)), ("bob", (100, 300)))
    for index, word, time in zip((1, 2), ("[bold]Wolves", "ran."), times, strict=True)
)


@pytest.fixture
def inspect(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "export.xls").write_text(REPORT, "utf-16")

    def inspect(*arguments):
        monkeypatch.setattr(sys, "argv", ["analyze.py", "inspect", *arguments])
        analyze()
        return " ".join(capsys.readouterr().out.split())

    return inspect


def test_it_prints_what_it_understood_and_writes_the_table(inspect, tmp_path):
    printed = inspect("corpus=export.xls", "out=clean.csv")
    for fact in ("Data Viewer", "Readers 2", "Skip rate 25.0%", "Begins [bold]Wolves ran.", "all 1 2 150.00"):
        assert fact in printed
    header, first, *rest = (tmp_path / "clean.csv").read_text().splitlines()
    assert header.replace('"', "") == "reader,passage,word_index,word,trt,source,unit"
    assert first.replace('"', "").endswith(",0,[bold]Wolves,200,measured,ms")
    assert len(rest) == 3


def test_it_reports_the_join(inspect, tmp_path):
    question = {"id": "q", "question": "Who?", "answers": [{"text": "ran", "answer_start": 13}]}
    paragraph = {"context": "[bold]Wolves ran.", "qas": [question]}
    (tmp_path / "qa.json").write_text(json.dumps({"data": [{"title": "t", "paragraphs": [paragraph]}]}))
    assert "Questions with gaze 1 of 1 Same word 100.00%" in inspect("corpus=export.xls", "questions=qa.json")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("corpus=clean.csv", "out=./clean.csv"), "is an input"),
        (("corpus=.", "out=new.csv"), "would be read as a part"),
        (("corpus=clean.csv", "out=new.doc"), "End its name in"),
    ],
)
def test_it_never_writes_over_its_input(inspect, tmp_path, arguments, message):
    (tmp_path / "clean.csv").write_text("mine")
    with pytest.raises(SystemExit, match=message):
        inspect(*arguments)
    assert (tmp_path / "clean.csv").read_text() == "mine"


def test_it_replaces_its_own_table_but_no_other_file(inspect, tmp_path):
    (tmp_path / "raw.csv").write_text("mine")
    with pytest.raises(SystemExit, match="exists, and would be replaced"):
        inspect("corpus=export.xls", "out=raw.csv")
    assert (tmp_path / "raw.csv").read_text() == "mine"
    inspect("corpus=export.xls", "out=clean.csv")
    inspect("corpus=export.xls", "out=clean.csv", "columns.condition=TRIAL_INDEX")
    assert "condition" in (tmp_path / "clean.csv").read_text()


def test_a_short_passage_begins_once_and_own_columns_pass_through(inspect, tmp_path):
    rows = [
        f"{reader},p,{index},{word},200,0.25" for reader in "ab" for index, word in enumerate(["Go", "on."])
    ]
    (tmp_path / "mine.csv").write_text("\n".join(["reader,passage,word_index,word,trt,cloze", *rows]))
    printed = inspect("corpus=mine.csv", "out=clean.csv")
    assert "Own columns cloze" in printed
    assert "Begins Go on. Means" in printed
    assert pd.read_csv(tmp_path / "clean.csv")["cloze"].tolist() == [0.25] * 4
