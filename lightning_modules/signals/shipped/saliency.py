"""How much a model's output depends on each token, by the size of its gradient."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from datamodules.batching.batch import NO_WORD, Batch
from lightning_modules.backbone.network import evaluating
from lightning_modules.signals.base import Signal
from lightning_modules.signals.model import Need
from lightning_modules.signals.model_pass import ModelPass

MASKED_TOKENS = {"cpu": 1024, "cuda": 8192}
"""In one batch of masked copies."""


class Saliency(Signal):
    """Of the right answer for a fine-tuned model, and else by masking (Hollenstein & Beinborn 2021).

    It takes passes of its own, as they need gradients.
    """

    needs = Need(0)

    @classmethod
    def suits(cls, offered: Need) -> bool:
        return Need.ANSWER in offered or Need.MASKED_TOKEN in offered

    @classmethod
    def needs_gold(cls, offered: Need) -> bool:
        return Need.ANSWER in offered

    def __call__(self, model_pass: ModelPass) -> Tensor:
        if Need.ANSWER in self.model.offered:
            return self._of_answer(model_pass.batch)
        return self._by_masking(model_pass.batch)

    def _of_answer(self, batch: Batch) -> Tensor:
        """The norm of the gradient of the answer's logit at each token's embedding."""
        task = self.model.task
        assert task is not None
        with evaluating(task, gradients=True):
            embeddings = task.backbone.embed(batch).requires_grad_()
            with self.model.autocast():
                hidden = task.backbone(batch, readout_only=task.readout_only, embeddings=embeddings)
            logits = task.answer_logit(task.logits(hidden.float(), batch), batch)
            return torch.autograd.grad(logits.sum(), embeddings)[0].norm(dim=-1)

    def _by_masking(self, batch: Batch) -> Tensor:
        """Each passage token is masked in turn. Each masking's scores are divided by their largest."""
        total = torch.zeros(len(batch.ids), device=batch.ids.device)
        with evaluating(self.model.language_model, gradients=True):
            for copies, sources, masks in _masked_copies(batch, MASKED_TOKENS[batch.ids.device.type]):
                scores = self._one_hot_gradient(copies, masks)
                largest = copies.pad(scores).amax(1).clamp(min=torch.finfo(scores.dtype).tiny)
                total.index_add_(0, sources, scores / largest[copies.owners])
        return total

    def _one_hot_gradient(self, copies: Batch, masks: Tensor) -> Tensor:
        """[tokens]: the norm of the gradient of the hidden token's logit at each token's one-hot vector."""
        model, true_ids = self.model.language_model, copies.ids[masks]
        copies.ids[masks] = self.model.pretrained.stock_tokenizer.mask_token_id
        embeddings = model.embed(copies).requires_grad_()
        with self.model.autocast():
            logits = model.head(model(copies, readout_only=True, readout=masks, embeddings=embeddings))
        (gradient,) = torch.autograd.grad(logits.gather(1, true_ids[:, None]).sum(), embeddings)
        return (gradient @ self._gram * gradient).sum(-1).clamp(min=0).sqrt()

    @cached_property
    def _gram(self) -> Tensor:
        """EᵀE of the embedding matrix: |E g|² = gᵀ EᵀE g needs no vector as long as the vocabulary."""
        matrix = self.model.language_model.model.get_input_embeddings().weight.detach()
        return matrix.T @ matrix


def _masked_copies(batch: Batch, most: int) -> Iterator[tuple[Batch, Tensor, Tensor]]:
    """Batches of about `most` tokens, with a copy of its input for each passage token.

    With each come the places in `batch` of its tokens, and the token to mask in each copy.
    """
    device = batch.ids.device
    ids, types, starts = (tensor.cpu().numpy() for tensor in (batch.ids, batch.types, batch.starts))
    inputs, positions = np.nonzero(batch.words.cpu().numpy() != NO_WORD)
    lengths = np.array(batch.lengths)[inputs]
    groups = np.cumsum(lengths) // most
    for own in np.split(np.arange(len(inputs)), np.flatnonzero(np.diff(groups)) + 1):
        sources = np.concatenate([starts[inputs[copy]] + np.arange(lengths[copy]) for copy in own])
        columns = ids[sources], types[sources], np.zeros(len(sources)), np.full(len(sources), NO_WORD)
        copies = Batch.pack(columns, lengths[own], inputs[own], np.zeros(len(own))).to(device)
        masks = copies.starts + torch.from_numpy(positions[own]).to(device)
        yield copies, torch.from_numpy(sources).to(device), masks
