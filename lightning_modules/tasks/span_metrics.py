"""Scores for span answers, as torchmetrics that keep each question's value."""

import re
import string
from collections import Counter
from collections.abc import Sequence

import torch
from torch import Tensor
from torchmetrics import Metric, MetricCollection
from torchmetrics.utilities import dim_zero_cat

from datamodules.corpora.questions import Answer

_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
_ARTICLES = re.compile(r"\b(?:a|an|the)\b")


def normalise_answer(text: str) -> str:
    """By SQuAD v1.1's rules: lower case, with no punctuation, articles or extra white space."""
    return " ".join(_ARTICLES.sub(" ", text.lower().translate(_NO_PUNCTUATION)).split())


class SpanMetric(Metric):
    """The mean over questions, in percent."""

    higher_is_better = True
    full_state_update = False
    values: list[Tensor]

    def __init__(self) -> None:
        # Answers are gathered before scoring, since a question's windows may be on several processes.
        super().__init__(sync_on_compute=False)
        self.add_state("values", default=[], dist_reduce_fx="cat")

    def score(self, predicted: Answer, gold: Sequence[Answer]) -> float:
        raise NotImplementedError

    def update(self, predicted: Sequence[Answer], gold: Sequence[Sequence[Answer]]) -> None:
        scores = [100.0 * self.score(*pair) for pair in zip(predicted, gold, strict=True)]
        self.values.append(torch.tensor(scores, dtype=torch.float64))

    def per_question(self) -> Tensor:
        return dim_zero_cat(self.values)

    def compute(self) -> Tensor:
        return self.per_question().mean()


class ExactMatch(SpanMetric):
    def score(self, predicted: Answer, gold: Sequence[Answer]) -> float:
        return normalise_answer(predicted.text) in {normalise_answer(answer.text) for answer in gold}


class F1(SpanMetric):
    """Word overlap with the closest gold answer."""

    def score(self, predicted: Answer, gold: Sequence[Answer]) -> float:
        ours, *theirs = (Counter(normalise_answer(answer.text).split()) for answer in (predicted, *gold))
        return max(2 * (ours & words).total() / max(ours.total() + words.total(), 1) for words in theirs)


class Recall(SpanMetric):
    """The share of the first gold answer's characters that the prediction covers, by position."""

    def score(self, predicted: Answer, gold: Sequence[Answer]) -> float:
        covered = min(predicted.end, gold[0].end) - max(predicted.start, gold[0].start)
        return max(covered, 0) / (gold[0].end - gold[0].start)


class Comprehensiveness(Recall):
    """Whether it covers them all."""

    def score(self, predicted: Answer, gold: Sequence[Answer]) -> float:
        return super().score(predicted, gold) == 1


def span_metrics() -> MetricCollection:
    metrics = {"exact_match": ExactMatch, "f1": F1, "recall": Recall, "comprehensiveness": Comprehensiveness}
    return MetricCollection({name: metric() for name, metric in metrics.items()}, compute_groups=False)
