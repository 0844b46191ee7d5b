"""What a task makes of a model's outputs: its predictions and their scores."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from datamodules.batching.dataset import Dataset


@dataclass
class Evaluation:
    predictions: dict[str, Any]
    """By question id, in the order of the data set."""
    probabilities: NDArray[np.float64] | None = None
    """[questions]: how likely the model finds each prediction."""
    metrics: dict[str, float] = field(default_factory=dict)
    scores: pd.DataFrame | None = None
    """A row for each question: each metric in percent, and the gold answer's `log_likelihood` in nats."""

    @classmethod
    def of_picks(cls, logits: Sequence[NDArray], names: Sequence[str], dataset: Dataset) -> Self:
        """For a task that picks one of some answers. Each question has a logit for its first `names`."""
        questions = dataset.chosen_questions
        logs = [own - np.logaddexp.reduce(own.astype(float)) for own in logits]
        picks = [names[own.argmax()] for own in logs]
        ids = [question.id for question in questions]
        evaluation = cls(dict(zip(ids, picks, strict=True)), np.exp([own.max() for own in logs]))
        gold = [dataset.input_format.gold(question) for question in questions]
        if all(gold):
            likelihoods = [own[names.index(right)] for own, right in zip(logs, gold, strict=True)]
            evaluation.score({"accuracy": 100.0 * np.equal(picks, gold)}, np.array(likelihoods))
        return evaluation

    def score(self, percents: dict[str, NDArray], log_likelihood: NDArray) -> None:
        """Add each question's scores, and their means as the metrics."""
        self.scores = pd.DataFrame(percents | {"log_likelihood": log_likelihood})
        self.metrics |= {name: float(values.mean()) for name, values in percents.items()}
