import json

import pytest

from configs.errors import InputError
from datamodules.files.outputs import CONTENTS, PAGE_MARK, check_output, check_report, writing, writing_report


def write(path, text):
    with writing(path) as scratch:
        scratch.write_text(text)


def report(folder, **files):
    with writing_report(folder) as scratch:
        for name, text in files.items():
            (scratch / name).write_text(text)


def visible(folder):
    return {path.name: path.read_text() for path in folder.glob("[!.]*")}


def test_only_an_unchanged_output_is_replaced(tmp_path):
    out = tmp_path / "words.csv"
    write(out, "first")
    write(out, "second")
    assert out.read_text() == "second"
    with pytest.raises(InputError, match="would be replaced"):
        check_output(out, inputs=[out])
    out.write_text("edited by hand")
    with pytest.raises(InputError, match="would be replaced"):
        write(out, "third")
    assert visible(tmp_path) == {"words.csv": "edited by hand"}


def test_a_report_replaces_the_earlier_one_and_nothing_else(tmp_path):
    report(tmp_path, page="1", stale="1")
    (tmp_path / "notes").write_text("mine")
    report(tmp_path, page="2")
    assert visible(tmp_path) == {"page": "2", "notes": "mine"}
    with pytest.raises(InputError, match="notes exists"):
        report(tmp_path, page="3", notes="3")
    assert visible(tmp_path) == {"page": "2", "notes": "mine"}


def test_a_failed_report_leaves_the_earlier_one_whole(tmp_path):
    report(tmp_path, page="1", table="1")
    with pytest.raises(ZeroDivisionError), writing_report(tmp_path) as scratch:
        (scratch / "page").write_text("2")
        raise ZeroDivisionError
    assert visible(tmp_path) == {"page": "1", "table": "1"}
    assert not list(tmp_path.glob(".partial*"))


def test_a_report_without_contents_is_known_by_its_page(tmp_path):
    (tmp_path / "page.html").write_text("<title>My thesis</title>")
    with pytest.raises(InputError, match="would be replaced"):
        check_report(tmp_path, ["page.html"], "page.html")
    (tmp_path / "page.html").write_bytes(PAGE_MARK)
    check_report(tmp_path, ["page.html"], "page.html")


def test_the_contents_cannot_name_a_file_outside_the_folder(tmp_path):
    (tmp_path / "outside").write_text("mine")
    report(tmp_path / "report", page="1")
    (tmp_path / "report" / CONTENTS).write_text(json.dumps({"files": ["page", "../outside"]}))
    report(tmp_path / "report", page="2")
    assert (tmp_path / "outside").read_text() == "mine"
