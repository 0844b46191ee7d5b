import json
import os
import socket
import subprocess
import sys

import pytest

from configs.errors import InputError
from datamodules.corpora.qa import file_source, gaze_qa, locate, onestop
from datamodules.files.storage import checksum


def test_the_sample_holds_both_kinds_and_shares_no_passage():
    train, validation = (locate("sample", split).read() for split in ("train", "validation"))
    assert not train.repairs + validation.repairs
    assert {bool(question.options) for question in validation.questions} == {True, False}
    assert not {q.passage.text for q in train.questions} & {q.passage.text for q in validation.questions}


@pytest.mark.parametrize(
    "names",
    [("train-v1.1.json", "dev-v1.1.json"), ("plain_text/Train.jsonl", "plain_text/validation-0.jsonl")],
)
def test_splits_are_found_by_file_name(names, save, span_row, tmp_path):
    for split, name in zip(("train", "validation"), names, strict=True):
        save([span_row | {"id": split}], name)
        assert locate("squad", split, path=tmp_path).read().questions[0].id == split


def test_one_file_never_serves_as_both_splits(save, span_row):
    assert locate("squad", "validation", path=save([span_row], "dev.json")).read().questions
    for name in ("dev.json", "train_dev.json"):
        with pytest.raises(InputError, match=r"no file named for the train split.*data\.train="):
            locate("squad", "train", path=save([span_row], name))


def test_bad_choices_are_answered_with_the_good_ones(save, tmp_path):
    save([], "train-v1.1.json")
    save([], "train-v2.0.json")
    for name, split, options, message in [
        ("squat", "train", {}, "Choose from: sample, sample_choice, squad"),
        ("squad", "test", {}, "Choose from: train, validation"),
        ("race", "train", {"level": "Adv"}, "Choose from: all, middle, high"),
        ("squad", "train", {"path": tmp_path / "absent"}, "absent does not exist"),
        ("squad", "train", {}, "several train files: train-v1.1.json, train-v2.0.json"),
    ]:
        with pytest.raises(InputError, match=message):
            locate(name, split, **{"path": tmp_path} | options)


def test_a_checksum_ignores_where_the_file_lies(save):
    first, moved, changed = (
        file_source(save(*file)).checksum() for file in [("1", "a"), ("1", "b"), ("2", "c")]
    )
    assert first == moved != changed


def test_a_hub_split_is_fetched_once_and_again_if_damaged(monkeypatch, tmp_path):
    import datasets
    import huggingface_hub

    row = {"article": "Text.", "question": "Why?", "options": ["x", "y"], "answer": "B"}
    rows, calls = [row | {"example_id": "high1.txt"}, row | {"example_id": "middle1.txt"}], []

    def load_dataset(*names, split):
        calls.append((*names, split))
        return datasets.Dataset.from_list(rows)

    monkeypatch.setenv("GAZETUNE_CACHE", str(tmp_path))
    monkeypatch.setattr(datasets, "load_dataset", load_dataset)
    monkeypatch.setattr(huggingface_hub, "dataset_info", lambda *_, **__: None)
    assert [q.id for q in locate("race", "test", level="middle").read().questions] == ["middle1.txt-0"]
    source = locate("race", "test")
    assert calls == [("ehovy/race", "all", "test")]

    source.path.write_text(source.path.read_text().splitlines()[0])
    assert len(locate("race", "test").read().questions) == 2
    assert len(calls) == 2


def test_an_unreachable_hub_is_not_retried(tmp_path, request):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        environment = {
            "HF_ENDPOINT": f"http://127.0.0.1:{closed.getsockname()[1]}",
            "HF_HOME": str(tmp_path),
            "HF_HUB_OFFLINE": "0",
            "HF_HUB_DISABLE_TELEMETRY": "1",
            "GAZETUNE_CACHE": str(tmp_path),
            "no_proxy": "127.0.0.1",
        }
        result = subprocess.run(
            [sys.executable, "-c", "from datamodules.corpora.qa import locate; locate('squad', 'train')"],
            env=os.environ | environment,
            cwd=request.config.rootpath,
            capture_output=True,
            text=True,
        )
    assert "InputError: Could not download rajpurkar/squad" in result.stderr
    assert "data.path=" in result.stderr
    assert "Retrying" not in result.stderr


def test_pinned_checksums_are_those_of_the_releases(real_data):
    assert gaze_qa.RELEASE["train"].sha256 == checksum(real_data / "gaze_qa" / "train_eye.pkl")
    assert gaze_qa.RELEASE["validation"].sha256 == checksum(real_data / "gaze_qa" / "val_eye.pkl")
    assert onestop.RELEASE.sha256 == checksum(real_data / "onestop" / "onestop_qa.json")


def test_squad_dev_is_read_unchanged(real_data):
    articles = json.loads((real_data / "squad" / "dev-v1.1.json").read_bytes())["data"]
    expected = [
        (qa["id"], paragraph["context"], qa["question"], [answer["text"] for answer in qa["answers"]])
        for article in articles
        for paragraph in article["paragraphs"]
        for qa in paragraph["qas"]
    ]
    found = locate("squad", "validation", path=real_data / "squad").read()
    assert [(q.id, q.passage.text, q.text, [a.text for a in q.answers]) for q in found.questions] == expected
    assert len(expected) == 10570
    assert not found.repairs
