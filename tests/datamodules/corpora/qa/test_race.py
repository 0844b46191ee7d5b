import io
import json
import random
import tarfile
from collections import Counter

import pytest

from configs.errors import InputError
from datamodules.corpora.qa import file_source, locate, read_questions
from datamodules.files import limits


def passage(id, count=2):
    lists = {"questions": ["Why _ ?"] * count, "options": [["w", "x", "y", "z"]] * count}
    return json.dumps({"id": id, "article": f"About {id}", "answers": ["D", "A"][:count], **lists}).encode()


FILES = {
    "RACE/train/middle/2.txt": passage("middle2.txt", 1),
    "RACE/train/middle/._2.txt": b"\0\5\26\7",
    "RACE/train/high/1.txt": passage("high1.txt"),
    "RACE/train/high/3.txt": passage("high3.txt", 0),
    "RACE/dev/high/4.txt": passage("high4.txt", 1),
    "RACE/test/middle/5.txt": passage("middle5.txt", 1),
}


def archive(files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as tar:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


@pytest.fixture
def copies(save, tmp_path):
    for name, data in FILES.items():
        save(data, f"tree/{name}")
    save(archive(FILES), "packed/RACE.tar.gz")
    return tmp_path


@pytest.mark.parametrize("where", ["tree", "tree/RACE", "packed", "packed/RACE.tar.gz"])
def test_tree_and_archive_give_the_same_questions(where, copies):
    def read(split, level="all"):
        return locate("race", split, path=copies / where, level=level).read()

    assert [(q.id, q.passage.id, q.level, q.answer_text) for q in read("train").questions] == [
        ("high1.txt-0", "high1.txt", "high", "z"),
        ("high1.txt-1", "high1.txt", "high", "w"),
        ("middle2.txt-0", "middle2.txt", "middle", "z"),
    ]
    assert read("train").repairs == {"passages without questions dropped": 1}
    assert [q.id for q in read("train", "middle").questions] == ["middle2.txt-0"]
    assert [q.id for q in read("validation").questions + read("test").questions] == [
        "high4.txt-0",
        "middle5.txt-0",
    ]
    with pytest.raises(InputError, match="no questions of level middle"):
        read("validation", "middle")


def test_one_file_or_folder_is_read_alone(copies):
    folder = copies / "tree/RACE/train/high"
    assert read_questions(folder / "1.txt").questions == file_source(folder).read().questions


@pytest.mark.parametrize("where", ["tree", "packed"])
def test_the_checksum_follows_split_level_and_content_without_parsing(where, copies, save):
    def checksum(split="train", level="all"):
        return locate("race", split, path=copies / where, level=level).checksum()

    before = checksum()
    assert checksum() == before
    assert len({before, checksum("test"), checksum(level="high")}) == 3
    save("broken", "tree/RACE/train/high/1.txt")
    save("broken", "packed/RACE.tar.gz")
    assert checksum() != before


def test_a_bad_member_is_named(save):
    uneven = json.loads(passage("high1.txt")) | {"answers": ["A"]}
    for data, message in [
        (json.dumps(uneven).encode(), "2 questions.* 1 answers"),
        (b"", "empty"),
        (b"{", "JSON"),
    ]:
        path = save(archive(FILES | {"RACE/train/high/1.txt": data}), "RACE.tar.gz")
        with pytest.raises(InputError, match=f"RACE.tar.gz: RACE/train/high/1.txt: .*{message}"):
            locate("race", "train", path=path).read()


def test_a_damaged_archive_never_gives_other_questions(save):
    whole, rng = archive(FILES), random.Random(0)
    expected = locate("race", "train", path=save(whole, "RACE.tgz")).read()
    for position in range(len(whole)):
        with pytest.raises(InputError):
            locate("race", "train", path=save(whole[:position], "RACE.tgz")).read()
        flipped = bytearray(whole)
        flipped[position] ^= 1 << rng.randrange(8)
        try:
            assert locate("race", "train", path=save(bytes(flipped), "RACE.tgz")).read() == expected
        except InputError as error:
            assert "RACE.tgz" in str(error)


def test_an_archive_writes_nothing(save, tmp_path, monkeypatch):
    path = save(archive({"../train/high/1.txt": passage("high1.txt")}), "inner/RACE.tgz")
    monkeypatch.chdir(path.parent)
    assert len(locate("race", "train", path=path).read().questions) == 2
    assert set(tmp_path.rglob("*")) == {path, path.parent}


def test_an_archive_is_limited_by_what_it_unpacks_to(save, monkeypatch):
    path = save(archive({"RACE/dev/big.bin": bytes(200_000)} | FILES), "RACE.tgz")
    monkeypatch.setattr(limits.HELD_BYTES, "most", 100_000)
    with pytest.raises(InputError, match="limit of 100,000 bytes"):
        locate("race", "train", path=path).read()


@pytest.mark.parametrize(
    ("split", "middle", "high", "empty"),
    [("train", 25421, 62445, 2), ("validation", 1436, 3451, 0), ("test", 1436, 3498, 0)],
)
def test_the_release(split, middle, high, empty, real_data):
    found = locate("race", split, path=real_data / "race").read()
    assert Counter(question.level for question in found.questions) == {"middle": middle, "high": high}
    assert found.repairs.total() == empty
