"""Full-size models against the values that the papers' authors published."""

import numpy as np
import pandas as pd
import pytest

from configs.schema.likelihood import LikelihoodConfig
from datamodules.corpora.passages import Passage
from datamodules.corpora.questions import Question
from experiments.commands.likelihood import likelihood
from experiments.word_signals import word_signals

pytestmark = pytest.mark.slow


def read(path):
    return pd.read_csv(path, keep_default_na=False, na_values=[""])


def signals_of(table, key, model, signals):
    passages = [Passage.from_words(str(id), words.tolist()) for id, words in table.groupby(key)["word"]]
    return word_signals(model, [Question(passage.id, passage) for passage in passages], signals)[1]


def test_gpt2s_surprisal_on_provo(real_data):
    published = read(real_data / "provo_surprisal/gpt2.csv")
    found = signals_of(published, "passage", "gpt2", ["surprisal"])
    errors = np.abs(found["surprisal"] - published["surprisal_corrected"])
    print(f"within 0.01 nats: {(errors < 0.01).mean():.2%}; largest error {errors.max():.5f}")
    assert (errors < 0.01).mean() >= 0.99


def test_gpt2s_attention_entropy_and_shift_on_a_long_story(real_data):
    published = read(real_data / "decoder_attention/story1.csv.gz")
    found = signals_of(published, "passage", "gpt2", ["attention_entropy", "attention_shift"])
    for name, column in [("attention_entropy", "nae"), ("attention_shift", "manhattan")]:
        ours, theirs = found[name][:, -1].sum(1), published[column]
        r = np.corrcoef(ours[:849], theirs[:849])[0, 1]
        print(f"{name}: r = {r:.7f}, and {np.corrcoef(ours, theirs)[0, 1]:.7f} with the second window")
        assert r >= 0.999


@pytest.mark.parametrize(
    ("column", "model", "rho"),
    [
        ("distilbert", "distilbert/distilbert-base-uncased", 0.64),
        ("bert", "google-bert/bert-base-uncased", 0.68),
    ],
)
def test_saliency_ranks_zucos_words_as_published(real_data, column, model, rho):
    table = read(real_data / "saliency/zuco.csv.gz").dropna(subset=f"{column}_saliency_raw")
    table["ours"] = signals_of(table, "sentence", model, ["saliency"])["saliency"]
    ranks = table.groupby("sentence")[["ours", "human"]].corr("spearman").xs("ours", level=1)["human"]
    r = table["ours"].corr(table[f"{column}_saliency_raw"])
    print(f"{column}: mean rho {ranks.mean():.4f} over {ranks.count()} sentences; r with theirs {r:.5f}")
    assert ranks.mean() == pytest.approx(rho, abs=0.01)
    assert r > 0.99


def test_gpt2s_surprisal_gains_what_was_published_on_provo(real_data, tmp_path):
    """With the authors' own lengths and frequencies. wordfreq's make a stronger baseline."""
    gaze, own = (read(real_data / "provo_surprisal" / name) for name in ("gaze.csv.gz", "baseline.csv.gz"))
    gaze.join(own[["length", "unigram_surprisal"]]).to_csv(tmp_path / "provo.csv", index=False)
    columns = {"length_column": "length", "frequency_column": "unigram_surprisal"}
    corpus = [str(tmp_path / "provo.csv")]
    report = likelihood(LikelihoodConfig(corpus=corpus, model=["gpt2"], out=str(tmp_path), **columns))
    print(report.answer.claim)
    assert report.ranking.gains["delta_ll"].item() == pytest.approx(0.0357, abs=0.003)
