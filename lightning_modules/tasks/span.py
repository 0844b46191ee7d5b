"""Extractive question answering: the answer is a span of the passage."""

import pandas as pd
import torch
from torch import Tensor, nn

from configs.schema.train import TrainConfig
from datamodules.batching.batch import NO_WORD, Batch
from datamodules.batching.dataset import Dataset
from datamodules.batching.input_formats import SpanFormat
from datamodules.corpora.questions import Answer
from lightning_modules.backbone.network import Backbone
from lightning_modules.mask import Mask
from lightning_modules.tasks.base import Evaluation, Outputs, TaskModule, new_linear
from lightning_modules.tasks.span_metrics import span_metrics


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
        return -logits.log_softmax(1).gather(1, batch.targets[:, None]).sum() / 2

    def keep(self, logits: Tensor, batch: Batch) -> Tensor:
        """[inputs, 3]: the best span's score, and its first and last token within the window's passage."""
        in_passage = batch.words != NO_WORD
        score, first, last = best_spans(logits, in_passage, self.config.data.max_answer_length)
        lead = in_passage.int().argmax(1)
        return torch.stack([score, first - lead, last - lead], dim=1)

    def conclude(self, outputs: Outputs, dataset: Dataset) -> Evaluation:
        questions = dataset.chosen_questions
        answers = [self._answer(index, outputs, dataset) for index in dataset.chosen]
        predictions = {question.id: answer.text for question, answer in zip(questions, answers, strict=True)}
        if not all(question.answers for question in questions):
            return Evaluation(predictions, {})
        metrics = span_metrics()
        metrics.update(answers, [question.answers for question in questions])
        names = "exact_match", "f1", "recall", "comprehensiveness"
        scores = pd.DataFrame({name: metrics[name].per_question().numpy() for name in names})  # type: ignore[operator]
        return Evaluation(predictions, {name: metrics[name].compute().item() for name in names}, scores)

    @staticmethod
    def _answer(question: int, outputs: Outputs, dataset: Dataset) -> Answer:
        row = max(dataset.rows(question).tolist(), key=lambda row: outputs[row][0])
        tokens = dataset.inputs.windows["start"][row] + outputs[row][1:].astype(int)
        start, end = dataset.inputs.passages.spans[tokens].diagonal().tolist()
        return Answer(dataset.questions[question].passage.text[start:end], start, end)


def best_spans(logits: Tensor, allowed: Tensor, longest: int) -> tuple[Tensor, Tensor, Tensor]:
    """The score, first token and last token of each input's best span, by exact search.

    `logits` is [inputs, length, 2] and `allowed` [inputs, length].
    """
    starts, ends = logits.masked_fill(~allowed[..., None], -torch.inf).unbind(-1)
    longest = min(longest, allowed.shape[1])
    following = nn.functional.pad(ends, (0, longest - 1), value=-torch.inf).unfold(1, longest, 1)
    score, best = (starts[..., None] + following).flatten(1).max(1)
    return score, best // longest, best // longest + best % longest
