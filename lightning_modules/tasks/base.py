"""What every task shares: the optimizer, a training step and evaluation over processes."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from functools import partial
from typing import Any, ClassVar, cast

import lightning as L
import numpy as np
import torch
from lightning.pytorch.core.optimizer import LightningOptimizer
from numpy.typing import NDArray
from torch import Tensor, nn
from transformers import get_linear_schedule_with_warmup

from configs.errors import InputError
from configs.schema.train import TrainConfig
from datamodules.batching.batch import Batch
from datamodules.batching.dataset import Dataset
from datamodules.batching.fixed_shapes import FixedShapes
from datamodules.batching.input_formats import InputFormat
from datamodules.batching.loaders import TrainingSteps
from lightning_modules.backbone.network import Backbone, ClsRecorder, evaluating
from lightning_modules.mask import Mask
from lightning_modules.steps.compiled import compiled
from lightning_modules.steps.graphed import GraphedStep, Losses
from lightning_modules.steps.requirements import check_graphable
from lightning_modules.tasks.evaluation import Evaluation

Outputs = dict[int, NDArray]
"""What a task keeps of each input, by its row."""


class TaskModule(L.LightningModule):
    """A Lightning batch is one optimizer step: a list of pieces, as many as memory requires."""

    input_format: ClassVar[type[InputFormat]]
    readout_only: ClassVar[bool] = False
    head: nn.Module
    has_trained_head = False
    evaluation: Evaluation

    def __init__(self, backbone: Backbone, mask: Mask, config: TrainConfig) -> None:
        super().__init__()
        self.backbone, self.mask, self.config = backbone, mask, config
        self.compute_dtype = torch.float32
        self.automatic_optimization = False
        self._outputs: Outputs = {}
        self._compiled: Callable[[Batch], Losses] | None = None
        self._graphed: GraphedStep | None = None

    def logits(self, hidden: Tensor, batch: Batch) -> Tensor:
        raise NotImplementedError

    def loss(self, logits: Tensor, batch: Batch) -> Tensor:
        """[inputs]: each one's part of the loss."""
        raise NotImplementedError

    def answer_logit(self, logits: Tensor, batch: Batch) -> Tensor:
        """[inputs]: the logit of the gold answer; in multiple choice, of the input's own option."""
        raise InputError("This model answers no questions, so no answer has a logit.")

    def keep(self, logits: Tensor, batch: Batch) -> Tensor:
        """[inputs, ...]: all that `conclude` needs."""
        return logits

    def conclude(self, outputs: Outputs, dataset: Dataset) -> Evaluation:
        """The predictions for the data set's questions, and their scores where the answers are known."""
        raise NotImplementedError

    def prepare_new_head(self, dataset: Dataset) -> None:
        """Called before training starts, unless the model's files held a trained head."""

    def config_to_store(self, config: TrainConfig, training: Dataset | None) -> TrainConfig:
        """The settings that are saved with the model."""
        return config

    def autocast(self) -> torch.autocast:
        enabled = self.compute_dtype != torch.float32
        return torch.autocast(self.device.type, self.compute_dtype if enabled else None, enabled)

    def full_precision(self) -> torch.autocast:
        return torch.autocast(self.device.type, enabled=False)

    def forward(self, batch: Batch, recorder: ClsRecorder | None = None) -> Tensor:
        with self.autocast():
            hidden = self.backbone(batch, self.mask(batch), readout_only=self.readout_only, observer=recorder)
        with self.full_precision():  # In bf16, close candidates would tie.
            return self.logits(hidden.float(), batch)

    def on_train_start(self) -> None:
        steps, options = cast(TrainingSteps, self.trainer.train_dataloader), self.config.trainer
        self.backbone.kernels.use_flash = options.cuda_graphs or options.compile
        if options.compile:
            self._compiled = compiled(self.losses)
        if options.cuda_graphs:
            check_graphable(options, steps, self.device, self.compute_dtype)
            optimizer, (like,) = self.trainer.optimizers[0], steps.at(0)
            whole = partial(self.whole_step, optimizer=optimizer)
            self._graphed = GraphedStep(whole, optimizer, FixedShapes.of(steps), like)

    def on_train_end(self) -> None:
        self._compiled = self._graphed = None

    def training_step(self, pieces: list[Batch], step: int) -> Losses:
        # Seeding each step by its number makes dropout independent of interruptions and of snapshots.
        seed = int(np.random.SeedSequence([self.config.seed, step, self.global_rank]).generate_state(1)[0])
        torch.default_generator.manual_seed(seed)
        if self.device.type == "cuda":
            torch.cuda.manual_seed(seed)
        losses = self._accumulate(pieces) if self._graphed is None else self._graphed(*pieces)
        optimizer = cast(LightningOptimizer, self.optimizers())
        optimizer.step()  # After a graph there are no gradients, and this only lets Lightning count the step.
        optimizer.zero_grad()
        cast(torch.optim.lr_scheduler.LRScheduler, self.lr_schedulers()).step()
        return losses

    def losses(self, batch: Batch) -> Losses:
        """This batch's share of the step's `loss`, and of its `auxiliary_loss` if the mask has one."""
        recorder = ClsRecorder(batch) if self.mask.auxiliary else None
        losses = {"loss": self.loss(self(batch, recorder), batch)}
        if recorder is not None:
            divergence = self.mask.divergence(batch, recorder.logits)
            counted = batch.targets[:, 1] if self.input_format.inputs_compete else 1  # Only the right option.
            losses["auxiliary_loss"] = divergence * counted
        return {name: (loss * batch.weights).sum() for name, loss in losses.items()}

    def whole_step(self, batch: Batch, optimizer: torch.optim.Optimizer) -> Losses:
        """Forward, backward, clipping and the update, without Lightning and with no wait for the device."""
        losses = self._learn(batch, Tensor.backward)
        self._clip(optimizer)
        optimizer.step()
        optimizer.zero_grad()
        return losses

    def _accumulate(self, pieces: list[Batch]) -> Losses:
        totals: dict[str, Any] = {}
        hold_back = getattr(self.trainer.strategy, "block_backward_sync", nullcontext)
        for piece in pieces:
            with nullcontext() if piece is pieces[-1] else hold_back():
                losses = self._learn(piece.to(self.device), self.manual_backward)
            totals = {name: totals.get(name, 0) + loss for name, loss in losses.items()}
        return totals

    def _learn(self, batch: Batch, backward: Callable[[Tensor], None]) -> Losses:
        with self.full_precision():  # `forward` turns autocast on where it is wanted.
            losses = (self._compiled or self.losses)(batch)
            backward(losses["loss"] + self.mask.auxiliary * losses.get("auxiliary_loss", 0))
        return {name: loss.detach() for name, loss in losses.items()}

    def configure_optimizers(self) -> Any:
        weights = [*self.backbone.parameters(), *self.head.parameters()]
        groups: list[dict] = [
            {
                "params": [weight for weight in weights if weight.ndim > 1],
                "weight_decay": self.config.weight_decay,
            },
            {"params": [weight for weight in weights if weight.ndim <= 1]},
            {"params": list(self.mask.parameters()), "lr": self.config.mask.lr},
        ]
        optimizer = torch.optim.AdamW(groups, lr=self.config.lr, weight_decay=0, fused=True)
        schedule = get_linear_schedule_with_warmup(optimizer, self.config.warmup, self.trainer.max_steps)
        return [optimizer], [schedule]

    def on_before_optimizer_step(self, optimizer: torch.optim.Optimizer) -> None:
        scaler = getattr(self.trainer.precision_plugin, "scaler", None)
        if scaler is not None:  # Lightning leaves fp16's loss scale in the gradients of a fused optimizer.
            scaler.unscale_(optimizer)
        if self._graphed is None:
            self._clip(optimizer)

    def _clip(self, optimizer: torch.optim.Optimizer) -> None:
        limit = self.config.trainer.gradient_clip_val
        if not limit:
            return
        norm = total_norm([weight.grad for weight in self.parameters() if weight.grad is not None])
        # The fused kernel divides by this as it reads the gradients, which saves a pass over them.
        optimizer.grad_scale = ((norm + 1e-6) / limit).clamp(min=1)  # type: ignore[attr-defined]

    def infer(self, batches: Iterable[Batch]) -> Outputs:
        """This process's outputs for some batches, without dropout."""
        with evaluating(self):
            moved = (batch.to(self.device) for batch in batches)
            kept = [(batch.rows.tolist(), self.keep(self(batch), batch)) for batch in moved]
        return {
            row: output
            for rows, outputs in kept
            for row, output in zip(rows, outputs.cpu().numpy(), strict=True)
        }

    def validation_step(self, batches: Sequence[Batch]) -> None:
        self._outputs |= self.infer(batches)

    def on_validation_epoch_end(self) -> None:
        outputs, self._outputs = gather(self._outputs), {}
        self.evaluation = self.conclude(require_numbers(outputs), self.trainer.datamodule.validation)  # type: ignore[attr-defined]


def require_numbers(outputs: Outputs) -> Outputs:
    """NaN would be decoded as the first span or option, and look like a poor score."""
    if any(np.isnan(output).any() for output in outputs.values()):
        raise InputError(
            "The model's outputs are NaN, so nothing was scored. Train with a lower lr or mask.scale, "
            "or with trainer.precision=32-true. A hook of your own must return finite values."
        )
    return outputs


def total_norm(gradients: list[Tensor]) -> Tensor:
    if not gradients[0].is_cpu:
        return nn.utils.get_total_norm(gradients)
    # On a CPU a dot product is twice as fast as torch's norm, and more exact.
    with torch.autocast("cpu", enabled=False):
        return torch.stack([gradient.flatten() @ gradient.flatten() for gradient in gradients]).sum().sqrt()


def gather(outputs: Outputs) -> Outputs:
    """The outputs of all processes, on every one."""
    if not torch.distributed.is_initialized():
        return outputs
    parts: list[Any] = [None] * torch.distributed.get_world_size()
    torch.distributed.all_gather_object(parts, outputs)
    return {row: output for part in parts for row, output in part.items()}


def new_linear(inputs: int, outputs: int, deviation: float, *, bias: bool = True) -> nn.Linear:
    """Initialised as transformers does a head."""
    layer = nn.Linear(inputs, outputs, bias=bias)
    nn.init.normal_(layer.weight, std=deviation)
    if bias:
        nn.init.zeros_(layer.bias)
    return layer
