"""Sentence classification: a linear map of the token that the head reads gives each class a logit."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from torch import Tensor, nn

from configs.errors import InputError
from configs.schema.train import TrainConfig
from datamodules.batching.batch import Batch
from datamodules.batching.dataset import Dataset
from datamodules.batching.input_formats import InputFormat, Window, bare_words, token_range, whole_words
from datamodules.batching.tokens import Tokens
from datamodules.corpora.questions import Question
from lightning_modules.backbone.network import Backbone
from lightning_modules.mask import Mask
from lightning_modules.tasks.base import Outputs, TaskModule, new_linear
from lightning_modules.tasks.evaluation import Evaluation


class ClassificationFormat(InputFormat):
    """The text alone, cut at `max_length`. Target: the index of its class."""

    unit = "texts"

    def check(self, question: Question) -> None:
        if question.text or question.options:
            raise InputError(f"classifies a text, and takes no question or options, unlike '{question.id}'.")

    def gold(self, question: Question) -> str:
        return question.category

    def learn_clues(self, training: Callable[[], Sequence[Question]]) -> dict[str, Any]:
        """By class and word: by how many standard deviations more of the word's texts have that class than
        chance would give."""
        texts = training()
        words: dict[str, Counter[str]] = {name: Counter() for name in self.classes}
        for text in texts:
            words[text.category].update(set(bare_words(text.passage.words)))
        counts = pd.DataFrame(words).fillna(0).sort_index()
        sizes = Counter(text.category for text in texts)
        shares = np.array([sizes[name] for name in self.classes]) / len(texts)
        expected = np.outer(counts.sum(axis=1), shares)
        return ((counts - expected) / np.sqrt(expected * (1 - shares))).fillna(0).round(3).to_dict()

    def clues(self, question: Question, learnt: dict[str, Any]) -> NDArray:
        ties = learnt.get(question.category, {})
        return np.array([ties.get(word, 0) for word in bare_words(question.passage.words)])

    def prompts(self, question: Question) -> list[str]:
        return [""]

    def windows(
        self, question: Question, passages: Tokens, passage: int, prompts: Tokens, own: Sequence[int]
    ) -> Iterator[Window]:
        first, last = token_range(question, passages, passage)
        end = whole_words(passages.words, first, last, self.room(0))
        if end < last:
            self.repairs["texts cut at max_length"] += 1
        if question.category and question.category not in self.classes:
            raise InputError(
                f"Text {question.id} has the label '{question.category}', but the model's classes are: "
                f"{', '.join(self.classes)}. Correct the label, or check data.label."
            )
        target = self.classes.index(question.category) if question.category else 0
        yield Window(first, end, own[0], 0, 0, (target, 0))


class ClassificationModule(TaskModule):
    input_format = ClassificationFormat
    readout_only = True

    def __init__(self, backbone: Backbone, mask: Mask, config: TrainConfig) -> None:
        super().__init__(backbone, mask, config)
        model = backbone.model.config
        self.dropout = nn.Dropout(backbone.head_dropout)
        self.head = new_linear(model.hidden_size, len(config.data.classes), model.initializer_range)

    def logits(self, hidden: Tensor, batch: Batch) -> Tensor:
        """[inputs, classes]"""
        return self.head(self.dropout(hidden))

    def loss(self, logits: Tensor, batch: Batch) -> Tensor:
        return nn.functional.cross_entropy(logits, batch.targets[:, 0], reduction="none")

    def answer_logit(self, logits: Tensor, batch: Batch) -> Tensor:
        return logits.gather(1, batch.targets[:, :1]).squeeze(1)

    def conclude(self, outputs: Outputs, dataset: Dataset) -> Evaluation:
        logits = [outputs[dataset.rows(index)[0]] for index in dataset.chosen]
        evaluation = Evaluation.of_picks(logits, self.config.data.classes, dataset)
        if evaluation.scores is not None:
            gold = np.array([question.category for question in dataset.chosen_questions])
            evaluation.metrics["macro_f1"] = _macro_f1(gold, np.array([*evaluation.predictions.values()]))
        return evaluation


def _macro_f1(gold: NDArray, predicted: NDArray) -> float:
    """In percent, over the classes that occur in either."""
    scores = []
    for name in np.union1d(gold, predicted):
        is_gold, is_predicted = gold == name, predicted == name
        scores.append(2 * (is_gold & is_predicted).sum() / (is_gold.sum() + is_predicted.sum()))
    return 100 * float(np.mean(scores))
