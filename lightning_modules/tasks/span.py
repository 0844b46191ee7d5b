"""Extractive question answering: the answer is a span of the passage."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from configs.errors import InputError
from configs.schema.train import TrainConfig
from datamodules.batching.batch import NO_WORD, Batch
from datamodules.batching.dataset import Dataset
from datamodules.batching.input_formats import InputFormat, Window, token_range
from datamodules.batching.tokens import Tokens
from datamodules.corpora.questions import Answer, Question
from lightning_modules.backbone.network import Backbone
from lightning_modules.mask import Mask
from lightning_modules.tasks.base import Outputs, TaskModule, new_linear
from lightning_modules.tasks.evaluation import Evaluation
from lightning_modules.tasks.span_metrics import span_metrics

UNREACHABLE = -30.0
"""The log-likelihood, in every run, of an answer that no single window holds."""


class SpanFormat(InputFormat):
    """Question, then passage, in sliding windows. Targets: the answer's first and last token, or CLS."""

    needs_spans = True

    def accepts(self, question: Question) -> bool:
        return not question.options

    def check(self, question: Question) -> None:
        if question.options or not question.text:
            raise InputError(f"takes a question without options, unlike '{question.id}'.")

    def gold(self, question: Question) -> str:
        return question.answers[0].text if question.answers else ""

    def clues(self, question: Question, learnt: dict[str, Any]) -> NDArray:
        return question.passage.words_within([(answer.start, answer.end) for answer in question.answers[:1]])

    def windows(
        self, question: Question, passages: Tokens, passage: int, prompts: Tokens, own: Sequence[int]
    ) -> Iterator[Window]:
        first, last = token_range(question, passages, passage)
        prompt_start, prompt_end = prompts.bounds[own[0] : own[0] + 2].tolist()
        if prompt_end - prompt_start > self.max_length // 2:
            prompt_end = prompt_start + self.max_length // 2
            self.repairs["questions cut to half of max_length"] += 1
        room = self.room(prompt_end - prompt_start)
        overlap = min(self.overlap, room // 2)
        lead = sum(map(len, self.tokenizer.pair.specials[:2])) + prompt_end - prompt_start
        answer = _answer_tokens(question, passages.spans[first:last]) + first
        found = not question.answers
        for start in range(first, max(last - overlap, first + 1), room - overlap):
            end = min(start + room, last)
            holds = start <= answer[0] <= answer[1] < end
            found |= holds
            targets = tuple(answer - start + lead) if holds else (0, 0)
            yield Window(start, end, own[0], prompt_start, prompt_end, targets)
        if not found:
            self.repairs["answers that no single window holds"] += 1


class SpanModule(TaskModule):
    input_format = SpanFormat

    def __init__(self, backbone: Backbone, mask: Mask, config: TrainConfig) -> None:
        super().__init__(backbone, mask, config)
        model = backbone.model.config
        self.dropout = nn.Dropout(getattr(model, "qa_dropout", 0.0))
        self.head = new_linear(model.hidden_size, 2, model.initializer_range)

    def logits(self, hidden: Tensor, batch: Batch) -> Tensor:
        """[inputs, length, 2]: for each token as the answer's first and as its last."""
        return batch.pad(self.head(self.dropout(hidden)), -torch.inf)

    def loss(self, logits: Tensor, batch: Batch) -> Tensor:
        return -logits.log_softmax(1).gather(1, batch.targets[:, None]).mean((1, 2))

    def answer_logit(self, logits: Tensor, batch: Batch) -> Tensor:
        return logits.gather(1, batch.targets[:, None]).sum((1, 2))

    def keep(self, logits: Tensor, batch: Batch) -> Tensor:
        """[inputs, 5]: the best span's first and last token within the window's passage, and its score; the
        gold span's score; and the log of the summed exponential of all spans' scores."""
        in_passage = batch.words != NO_WORD
        score, first, last = best_spans(logits, in_passage, self.config.data.max_answer_length)
        lead = in_passage.int().argmax(1)
        logits = logits.masked_fill(~in_passage[..., None], -torch.inf)
        gold = self.answer_logit(logits, batch)
        return torch.stack([first - lead, last - lead, score, gold, logits.logsumexp(1).sum(-1)], dim=1)

    def conclude(self, outputs: Outputs, dataset: Dataset) -> Evaluation:
        questions = dataset.chosen_questions
        answers, probabilities, likelihoods = zip(
            *(self._decode(index, outputs, dataset) for index in dataset.chosen), strict=True
        )
        predictions = {question.id: answer.text for question, answer in zip(questions, answers, strict=True)}
        evaluation = Evaluation(predictions, np.array(probabilities))
        if all(question.answers for question in questions):
            metrics = span_metrics()
            metrics.update(answers, [question.answers for question in questions])
            names = "exact_match", "f1", "recall", "comprehensiveness"
            scores = {name: metrics[name].per_question().numpy() for name in names}  # type: ignore[operator]
            evaluation.score(scores, np.array(likelihoods))
        return evaluation

    @staticmethod
    def _decode(question: int, outputs: Outputs, dataset: Dataset) -> tuple[Answer, float, float]:
        """The best answer, its probability, and the log-probability of the gold one.

        One softmax runs over the spans of all the question's windows.
        """
        rows = dataset.rows(question)
        kept = np.array([outputs[row] for row in rows.tolist()], float)
        spans = dataset.inputs.windows["start"][rows, None] + kept[:, :2].astype(int)
        scores, gold_scores, totals = kept[:, 2:].T
        best, total = spans[scores.argmax()], np.logaddexp.reduce(totals)
        probability = np.exp(scores[(spans == best).all(1)] - total).sum()
        likelihood = np.logaddexp.reduce(gold_scores) - total
        start, end = dataset.inputs.passages.spans[best].diagonal().tolist()
        answer = Answer(dataset.questions[question].passage.text[start:end], start, end)
        return answer, probability, likelihood if np.isfinite(likelihood) else UNREACHABLE


def best_spans(logits: Tensor, allowed: Tensor, longest: int) -> tuple[Tensor, Tensor, Tensor]:
    """The score, first token and last token of each input's best span, by exact search.

    `logits` is [inputs, length, 2] and `allowed` [inputs, length].
    """
    starts, ends = logits.masked_fill(~allowed[..., None], -torch.inf).unbind(-1)
    longest = min(longest, allowed.shape[1])
    following = nn.functional.pad(ends, (0, longest - 1), value=-torch.inf).unfold(1, longest, 1)
    score, best = (starts[..., None] + following).flatten(1).max(1)
    return score, best // longest, best // longest + best % longest


def _answer_tokens(question: Question, spans: NDArray[np.int32]) -> NDArray[np.int64]:
    """The first and last token of the first gold answer; a negative pair without one."""
    if question.answers:
        _, start, end = question.answers[0]
        inside = np.flatnonzero((spans[:, 1] > start) & (spans[:, 0] < end))
        if len(inside):
            return inside[[0, -1]]
    return np.array([-1, -1])
