import hashlib
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy

from configs.errors import InputError
from lightning_modules.predictors.lexical.predictor import SHIPPED_WEIGHTS, LexicalPredictor


def test_a_long_rare_word_is_read_longer_than_a_short_common_one():
    gaze = LexicalPredictor().predict([["She", "saw", "a", "phantasmagoria", "at", "the", "fair."]])
    assert gaze.shape == (7, 5)
    assert gaze.dtype == np.float32
    assert np.all(gaze[3] > 2 * gaze[2])


def test_text_unlike_the_training_sentences_gets_sane_values():
    predictor = LexicalPredictor()
    clause = ["and", "the", "children", "walked", "home"]
    run_on = predictor.predict([clause * 60])
    np.testing.assert_allclose(run_on[150:155], predictor.predict([clause * 5])[10:15], rtol=0.35)
    odd = predictor.predict([["See", "https://example.org/" + "x" * 200, "", "\u200b", "🙂", "now."]])
    assert np.all((odd >= 0) & (odd <= 100))
    assert odd[:, 3].argmax() == 1


def test_no_words_give_no_rows():
    assert LexicalPredictor().predict([]).shape == LexicalPredictor().predict([[]]).shape == (0, 5)


def test_the_checksum_is_that_of_the_weights():
    assert LexicalPredictor().checksum == hashlib.sha256(SHIPPED_WEIGHTS.read_bytes()).hexdigest()


def test_the_shipped_weights_carry_their_credit():
    with safetensors.safe_open(SHIPPED_WEIGHTS, "numpy") as file:
        assert "Hollenstein" in file.metadata()["credit"]


def test_other_files_are_refused_by_name(tmp_path):
    (tmp_path / "text").write_text("no weights")
    safetensors.numpy.save_file({"other": np.zeros(1)}, tmp_path / "model")
    safetensors.numpy.save_file(asdict(LexicalPredictor().network), tmp_path / "newer", {"format": "99"})
    for name, remedy in [("absent", "fit_"), ("text", "fit_"), ("model", "fit_"), ("newer", "Upgrade")]:
        with pytest.raises(InputError, match=f"{name}.*{remedy}"):
            LexicalPredictor(tmp_path / name)


def test_the_error_on_cmcl(real_data):
    table = pd.read_csv(real_data / "cmcl2021" / "valid.csv", keep_default_na=False)
    sentences = table["word"].str.removesuffix("<EOS>").groupby(table["sentence_id"]).agg(list).tolist()
    measured = table[["nFix", "FFD", "GPT", "TRT", "fixProp"]].to_numpy()
    assert np.abs(LexicalPredictor().predict(sentences) - measured).mean() <= 3.95
