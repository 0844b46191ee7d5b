"""Multiple choice: each option is scored alone, by a linear map of its final CLS vector."""

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from configs.schema.train import TrainConfig
from datamodules.batching.batch import Batch
from datamodules.batching.dataset import Dataset
from datamodules.batching.input_formats import ChoiceFormat
from lightning_modules.backbone.network import Backbone
from lightning_modules.mask import Mask
from lightning_modules.tasks.base import Evaluation, Outputs, TaskModule, new_linear


class ChoiceModule(TaskModule):
    input_format = ChoiceFormat
    cls_only = True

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
        return ((rivals.logsumexp(1) - logits) * right).sum()

    def conclude(self, outputs: Outputs, dataset: Dataset) -> Evaluation:
        questions = dataset.chosen_questions
        picks = [int(np.argmax([outputs[row] for row in dataset.rows(index)])) for index in dataset.chosen]
        predictions = {
            question.id: chr(ord("A") + pick) for question, pick in zip(questions, picks, strict=True)
        }
        labels = [question.label for question in questions]
        if None in labels:
            return Evaluation(predictions, {})
        scores = pd.DataFrame({"accuracy": 100.0 * (np.array(picks) == labels)})
        return Evaluation(predictions, {"accuracy": float(scores["accuracy"].mean())}, scores)
