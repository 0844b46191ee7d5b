"""A model as signals see it, and what it can give them."""

from dataclasses import dataclass
from enum import Flag, auto
from functools import cached_property

import torch

from lightning_modules.backbone.network import Backbone, LanguageModel
from lightning_modules.pretrained import Pretrained
from lightning_modules.signals.other_decoders import CAUSAL_HEADS, OtherDecoder
from lightning_modules.tasks.base import TaskModule

LANGUAGE_HEADS = *CAUSAL_HEADS, "ForMaskedLM", "ForPreTraining"
"""How the names of the transformers classes end that save a language-modelling head."""


class Need(Flag):
    """What a signal can ask of a model. Join several with `|`."""

    READOUT_ATTENTION = auto()
    """The attention from the one token that a task's head reads. Every supported family has it."""
    ATTENTION = auto()
    """The attention from every token. Every supported family has it."""
    HIDDEN = auto()
    """The final vector of every token. Every supported family has them."""
    CAUSAL = auto()
    """Each token sees only those before it."""
    NEXT_TOKEN = auto()
    """A causal language model's head."""
    MASKED_TOKEN = auto()
    """A masked language model's head."""
    ANSWER = auto()
    """A head that was trained for a task."""


def offered_by(pretrained: Pretrained) -> Need:
    """Told from the model's config, so that no weights are loaded."""
    if isinstance(pretrained, OtherDecoder):
        return Need.NEXT_TOKEN | Need.CAUSAL
    offered = Need.READOUT_ATTENTION | Need.ATTENTION | Need.HIDDEN
    if pretrained.causal:
        offered |= Need.CAUSAL
    run = pretrained.files.stored_config()
    if run is not None:
        return offered if run.data.task == "gaze" else offered | Need.ANSWER
    saved_as = "".join(pretrained.architecture.architectures or [])
    if saved_as.endswith(LANGUAGE_HEADS):
        offered |= Need.NEXT_TOKEN if pretrained.causal else Need.MASKED_TOKEN
    if saved_as.endswith("ForQuestionAnswering"):
        offered |= Need.ANSWER
    return offered


def size_of(pretrained: Pretrained) -> tuple[int, int]:
    """How many layers and heads. A decoder of another family may have no heads."""
    config = pretrained.architecture
    return getattr(config, "num_hidden_layers", 1), getattr(config, "num_attention_heads", 1)


@dataclass
class SignalModel:
    pretrained: Pretrained
    task: TaskModule | None
    """None for a causal language model, which is read through `language_model` alone."""
    device: torch.device
    dtype: torch.dtype
    random_weights: bool = False
    seed: int = 0

    @cached_property
    def offered(self) -> Need:
        return offered_by(self.pretrained)

    @cached_property
    def language_model(self) -> LanguageModel:
        return self.pretrained.language_model(self.random_weights, self.seed).to(self.device)

    @property
    def backbone(self) -> Backbone:
        return self.language_model if self.task is None else self.task.backbone

    def autocast(self) -> torch.autocast:
        """For the network alone: a signal's own arithmetic stays in fp32."""
        enabled = self.dtype != torch.float32
        return torch.autocast(self.device.type, self.dtype if enabled else None, enabled)
