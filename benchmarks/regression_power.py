"""What rise in likeness to people could a corpus show?

python -m benchmarks.regression_power GAZE_FILE QUESTIONS_FILE MODEL TUNED_MODEL

It measures the rise from a model to its fine-tuned form, and the smallest rise that the test would find.
Zou and Ding explain their rise by a last layer that learns to attend to the relevant words. So it also
measures the rise from a made-up extra head, which attends to exactly those.
"""

import argparse

import numpy as np
from scipy import stats

from analysis.regression.models import Model
from analysis.regression.results import analyze
from analysis.regression.study import prepare_study
from configs.schema.regress import RegressionOptions, Target
from datamodules.corpora.eye_tracking import read_corpus
from datamodules.corpora.qa import read_questions
from experiments.word_signals import word_signals

POWER = 0.8


def smallest_found(low: float, high: float, texts: int) -> float:
    """The true difference that a two-sided test at 5% finds four times in five, given its 95% interval."""
    critical = stats.t.ppf(0.975, texts - 1)
    standard_error = (high - low) / (2 * critical)
    return (critical + stats.t.ppf(POWER, texts - 1)) * standard_error


def main(corpus: str, questions: str, model: str, tuned: str, condition: str | None) -> None:
    options = RegressionOptions(target=Target["trt"], condition=condition, permutations=1, resamples=100)
    study = prepare_study(read_questions(questions).questions, read_corpus([corpus], options), options)
    probe, before = word_signals(model, study.questions, ["cls"])
    tuned_probe, after = word_signals(tuned, study.questions, ["cls"])

    every_head = before["cls"].reshape(len(study.words), -1)
    with_extra_head = np.column_stack([every_head, study.words["relevance"]])[:, None]
    models = [
        Model.from_signals("before", probe, {"heads": before["cls"]}),
        Model.from_signals("fine-tuning", tuned_probe, {"heads": after["cls"]}),
        Model.from_signals("a head on the relevant words", probe, {"heads": with_extra_head}),
    ]
    results = analyze(study, models)

    passages = results.tables["account"]["trials"].iloc[-1]
    print(f"{passages} passages, {results.texts} texts. Relevance is {study.relevance}.")
    rises = results.tables["contrasts"].query(
        "group == 'all' and controls in ['none', 'baseline'] and versus == 'before'"
    )
    for row in rises.itertuples():
        smallest = smallest_found(row.low, row.high, results.texts)
        print(
            f"{row.condition}, controls {row.controls}, {row.model}: {row.difference:+.3f} "
            f"[{row.low:+.3f}, {row.high:+.3f}]; smallest found {smallest:.3f}"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name in "corpus", "questions", "model", "tuned":
        parser.add_argument(name)
    parser.add_argument("--condition")
    main(**vars(parser.parse_args()))
