"""Multiple choice: each option is scored alone, by a linear map of the token that the head reads."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from configs.errors import InputError
from configs.schema.train import TrainConfig
from datamodules.batching.batch import Batch
from datamodules.batching.dataset import Dataset
from datamodules.batching.input_formats import InputFormat, Window, bare_words, token_range, whole_words
from datamodules.batching.tokens import Tokens
from datamodules.corpora.qa import fill_option
from datamodules.corpora.questions import Question
from lightning_modules.backbone.network import Backbone
from lightning_modules.mask import Mask
from lightning_modules.tasks.base import Outputs, TaskModule, new_linear
from lightning_modules.tasks.evaluation import Evaluation


class ChoiceFormat(InputFormat):
    """Passage, then question with option, for each option. Targets: its index, and whether it is right."""

    prompt_first = False
    inputs_compete = True

    def accepts(self, question: Question) -> bool:
        return bool(question.options)

    def check(self, question: Question) -> None:
        if len(question.options) < 2:
            raise InputError(
                f"needs options, two or more as in options=[red,green], which '{question.id}' lacks."
            )

    def gold(self, question: Question) -> str:
        return "" if question.label is None else _letter(question.label)

    def clues(self, question: Question, learnt: dict[str, Any]) -> NDArray:
        """The critical span, or else the words of the right option: first those that no wrong one has."""
        if question.evidence:
            return question.passage.words_within(question.evidence)
        options = Counter(word for option in question.options for word in set(bare_words(option.split())))
        right = set(bare_words(question.answer_text.split()))
        return np.array(
            [(word in right) / max(options[word], 1) for word in bare_words(question.passage.words)]
        )

    def prompts(self, question: Question) -> list[str]:
        return [fill_option(question.text, option) for option in question.options or [question.answer_text]]

    def windows(
        self, question: Question, passages: Tokens, passage: int, prompts: Tokens, own: Sequence[int]
    ) -> Iterator[Window]:
        first, last = token_range(question, passages, passage)
        bounds = prompts.bounds[own[0] : own[-1] + 2]
        longest = int(np.diff(bounds).max())
        limit = self.room(1) * 7 // 8
        if longest > limit:
            self.repairs["questions cut at their start, to keep the option and some passage"] += 1
        end = whole_words(passages.words, first, last, self.room(min(longest, limit)))
        if end < last:
            self.repairs["questions whose passage is cut at max_length"] += 1
        for index, prompt in enumerate(own):
            start, stop = bounds[index : index + 2].tolist()
            yield Window(
                first, end, prompt, max(start, stop - limit), stop, (index, index == (question.label or 0))
            )


class ChoiceModule(TaskModule):
    input_format = ChoiceFormat
    readout_only = True

    def __init__(self, backbone: Backbone, mask: Mask, config: TrainConfig) -> None:
        super().__init__(backbone, mask, config)
        model = backbone.model.config
        self.dropout = nn.Dropout(backbone.head_dropout)
        # A constant would cancel in the softmax over the options.
        self.head = new_linear(model.hidden_size, 1, model.initializer_range, bias=False)

    def logits(self, hidden: Tensor, batch: Batch) -> Tensor:
        """[inputs]"""
        return self.head(self.dropout(hidden)).squeeze(-1)

    def loss(self, logits: Tensor, batch: Batch) -> Tensor:
        option, right = batch.targets.unbind(1)
        question = (option == 0).cumsum(0)
        rivals = torch.where(question[:, None] == question, logits, -torch.inf)
        return (rivals.logsumexp(1) - logits) * right

    def answer_logit(self, logits: Tensor, batch: Batch) -> Tensor:
        return logits

    def conclude(self, outputs: Outputs, dataset: Dataset) -> Evaluation:
        logits = [np.array([outputs[row] for row in dataset.rows(index)]) for index in dataset.chosen]
        letters = [_letter(index) for index in range(max(map(len, logits)))]
        return Evaluation.of_picks(logits, letters, dataset)


def _letter(option: int) -> str:
    return chr(ord("A") + option)
