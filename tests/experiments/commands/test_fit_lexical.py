import numpy as np
import pandas as pd
import pytest
import safetensors

from configs.errors import InputError
from configs.schema.fit_lexical import FitLexicalConfig
from experiments.commands.fit_lexical import log, run
from lightning_modules.predictors.lexical.predictor import LexicalPredictor

WORDS = ["a", "of", "the", "road", "house", "garden", "evening", "mountain", "beautiful"]
MEASURES = ["nfix", "ffd", "gpt", "trt", "fixprop"]


@pytest.fixture
def table():
    """Made-up gaze: a word's length times 1, 2, 3, 4 and 5."""
    words = np.random.default_rng(0).choice(WORDS, 1000)
    gaze = {name: np.char.str_len(words) * times for times, name in enumerate(MEASURES, 1)}
    place = {"passage": np.arange(1000) // 10, "word_index": np.arange(1000) % 10}
    return pd.DataFrame(place | {"word": words, "unit": "cmcl"} | gaze)


def fit(table, folder, **options):
    table.to_csv(folder / "gaze.csv", index=False)
    run(FitLexicalConfig(corpus=[str(folder / "gaze.csv")], out=str(folder / "new.safetensors"), **options))
    return folder / "new.safetensors"


def test_the_written_network_has_learnt_each_measure(table, tmp_path, monkeypatch):
    notes = []
    monkeypatch.setattr(log, "info", lambda text, *values: notes.append(text % values))
    out = fit(table.assign(gpt=table["gpt"].mask(table.index < 3)), tmp_path, credit="Made up")
    words = ["the", "beautiful", "garden", "of", "a", "house", "of", "the", "mountain", "road"]
    expected = np.outer([len(word) for word in words], [1, 2, 3, 4, 5])
    np.testing.assert_allclose(LexicalPredictor(out).predict([words]), expected, atol=1)
    assert "3 words left out for an empty measure" in notes[0]
    with safetensors.safe_open(out, "numpy") as file:
        assert file.metadata() == {"format": "1", "credit": "Made up"}


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda table: table.drop(columns="gpt"), "needs nfix, ffd, gpt"),
        (lambda table: table.assign(unit="ms", ffd=200, gpt=300, trt=300, fixprop=0.5), "CMCL's scale"),
        (lambda table: table.head(30), "3 passages are too few"),
        (lambda table: table.assign(word="слово"), "than 'en'"),
    ],
)
def test_unfit_gaze_is_refused(table, tmp_path, spoil, message):
    with pytest.raises(InputError, match=f"gaze.csv.*{message}"):
        fit(spoil(table), tmp_path)


def test_nothing_is_overwritten(table, tmp_path):
    (tmp_path / "new.safetensors").write_text("precious")
    with pytest.raises(InputError, match="exists"):
        fit(table, tmp_path)
    assert (tmp_path / "new.safetensors").read_text() == "precious"


@pytest.mark.slow
def test_the_command_gives_the_shipped_network(real_data, tmp_path):
    out = tmp_path / "again.safetensors"
    run(FitLexicalConfig(corpus=[str(real_data / "cmcl2021" / "train.csv")], out=str(out)))
    # Rounding differs between processors, and training amplifies it.
    assert np.abs(LexicalPredictor(out).predict([WORDS]) - LexicalPredictor().predict([WORDS])).mean() < 0.5
