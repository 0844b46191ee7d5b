"""A synthetic study with known effects. None of it is human data."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from analysis.regression.models import Model
from analysis.regression.report import write_report
from analysis.regression.results import analyze
from analysis.regression.study import prepare_study
from configs.schema.regress import RegressionOptions, Target
from datamodules.corpora.eye_tracking import read_corpus
from datamodules.corpora.passages import Passage
from datamodules.corpora.questions import Answer, Question
from datamodules.corpora.snapshots import Probe, Snapshot, save_probe, save_snapshot

VOCABULARY = ["a", "of", "the", "was", "with", "river.", "people", "morning", "together.", "understand"]
HOSTILE = ["</script><script>window.hacked=1</script>", "=1+1", "$x_$", "None"]
WORDS, STEPS = 40, (0, 3, 20)


class Synthetic:
    """Gaze follows word length, a hidden cue and, when the question comes first, the answer.

    The first layer follows word length. In training, the last layer takes up the answer and the cue.
    """

    def __init__(self, passages=24):
        self.random = np.random.default_rng(0)
        self.questions = [self._question(number) for number in range(passages)]
        rows = [(q.id, *word) for q in self.questions for word in enumerate(q.passage.words)]
        self.words = pd.DataFrame(rows, columns=["passage", "word_index", "word"])
        self.length = self.words["word"].str.len().clip(upper=10).to_numpy()
        self.relevant = np.concatenate([q.passage.words_within([q.answers[0][1:]]) for q in self.questions])
        self.cue = self.random.random(len(self.words))
        self.probe = Probe(self.questions, self.words.assign(tokens=1 + self.length // 6, missing=False))
        self.gaze = pd.concat(
            [self._reading(reader, goal) for goal in (False, True) for reader in range(4)], ignore_index=True
        )
        self.snapshots = [Snapshot(s, self.attention(s / STEPS[-1]), {"exact_match": 3.0 * s}) for s in STEPS]

    def attention(self, trained):
        weights = self.random.random((len(self.words), 2, 3))
        weights[:, 0] += self.length[:, None] / 10
        weights[:, 1] += trained * (self.relevant + self.cue)[:, None]
        return weights.astype(np.float32) / 100

    def corpus(self, folder, gaze=None, **options):
        (self.gaze if gaze is None else gaze).to_csv(folder / "gaze.csv", index=False)
        return read_corpus([folder / "gaze.csv"], RegressionOptions(**options))

    def save_run(self, run):
        save_probe(run / "snapshots", self.probe)
        for snapshot in self.snapshots:
            save_snapshot(run / "snapshots", snapshot)
        return run

    def _question(self, number):
        words = self.random.choice(VOCABULARY, WORDS).tolist()
        if number == 0:
            words[: len(HOSTILE)] = HOSTILE
        passage, first = Passage(f"p{number}", " ".join(words)), self.random.integers(WORDS - 6)
        start, end = int(passage.spans[first, 0]), int(passage.spans[first + 5, 1])
        answers = (Answer(passage.text[start:end], start, end),)
        return Question(
            f"q{number}", passage, f"<b>Question</b> {number}?", answers, type=["fact", "Theme"][number % 2]
        )

    def _reading(self, reader, goal):
        trt = (
            20 * self.length
            + 150 * self.cue
            + 150 * goal * self.relevant
            + self.random.gamma(2, 60, len(self.cue))
        )
        condition, correct = "question_first" if goal else "question_last", int(reader > 0)
        return self.words.assign(
            reader=f"reader{reader}", condition=condition, correct=correct, trt=trt.round()
        )


@pytest.fixture(scope="session")
def synthetic():
    return Synthetic()


@pytest.fixture(scope="session")
def results(synthetic, tmp_path_factory):
    folder = tmp_path_factory.mktemp("synthetic")
    options = RegressionOptions(target=Target.trt, permutations=199, resamples=500, passages=["q0"])
    study = prepare_study(synthetic.questions, synthetic.corpus(folder), options)
    twin = Model.from_attention("twin", synthetic.probe, synthetic.attention(0))
    run = replace(Model.from_run(synthetic.save_run(folder / "run")), twin=twin)
    signals = {"cls": synthetic.attention(0.5), "surprisal": 10 * synthetic.cue}
    return analyze(study, [run, Model.from_signals("other", synthetic.probe, signals)])


@pytest.fixture(scope="session")
def report(results, tmp_path_factory):
    out = tmp_path_factory.mktemp("report")
    write_report(results, out, corpus="<i>lab</i>/gaze.csv", command="python analyze.py regress run=run")
    return out
