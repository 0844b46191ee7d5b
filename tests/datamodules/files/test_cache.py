import os
import random
from types import SimpleNamespace

import numpy as np
import pytest

from configs.errors import InputError
from datamodules.batching.preparation import Preparation
from datamodules.corpora.qa import locate
from datamodules.files.cache import cached, to_array
from datamodules.gaze.source import GazeSource
from experiments.compose import compose

VALUES = np.arange(9000)


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.setenv("GAZETUNE_CACHE", str(tmp_path))
    fetch()
    return next(tmp_path.rglob("*.npz"))


def fetch():
    return cached("key", lambda: {"values": VALUES})["values"].tolist()


def test_no_damage_to_a_header_changes_the_arrays(file):
    whole, rng = file.read_bytes(), random.Random(0)
    file.write_bytes(whole.replace(b"(9000,)", b"(1000,)"))
    assert fetch() == VALUES.tolist()
    for _ in range(100):
        content = bytearray(whole)
        content[rng.randrange(-150, 400)] ^= 1 << rng.randrange(8)
        file.write_bytes(content)
        assert fetch() == VALUES.tolist()


def test_a_pickle_in_the_cache_is_not_run(file, tmp_path):
    class Maker:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    np.savez(file, names=to_array(["values"]), values=np.array([Maker()]))
    assert fetch() == VALUES.tolist()
    assert not (tmp_path / "made").exists()


def test_a_cache_folder_that_cannot_be_made_is_named(file, monkeypatch):
    monkeypatch.setenv("GAZETUNE_CACHE", str(file))
    with pytest.raises(InputError, match="Set GAZETUNE_CACHE"):
        fetch()


def test_another_predictor_or_measure_never_meets_cached_gaze(file, build, sample):
    input_format, source = build(sample["span"])[1].input_format, locate("sample", "validation")

    def gaze(checksum, scale, mask="standard_trt"):
        def predict(texts):
            return np.tile(np.float32([1, 2, 3, 4, 5]) * scale, (sum(map(len, texts)), 1))

        config, predictor = compose([f"mask={mask}"]), SimpleNamespace(checksum=checksum, predict=predict)
        preparation = Preparation(input_format, GazeSource(config.gaze, predictor, config.mask))
        return set(preparation.split("train", source, source.checksum(), 2, keep_questions=False).gaze.values)

    assert gaze("first", 1) == gaze("first", 10) == {4}
    assert gaze("second", 10) == {40}
    assert gaze("first", 1, "standard_ffd") == {2}
