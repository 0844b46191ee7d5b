"""Surprisal and entropy from a causal language model of any family, run just as transformers runs it."""

from functools import cached_property
from typing import Any

import torch
import transformers
from torch import Tensor, nn

from configs.errors import InputError
from datamodules.batching.batch import Batch
from lightning_modules.backbone.model_types import MODEL_TYPES
from lightning_modules.pretrained import Pretrained

CAUSAL_HEADS = "ForCausalLM", "LMHeadModel"
"""How the names of the transformers classes end that save a causal language model."""
UNSTATED_CONTEXT = 1024


class OtherDecoder(Pretrained):
    """A family that the backbone does not support. Its predictions need no attention function of ours."""

    @classmethod
    def or_supported(cls, pretrained: Pretrained) -> Pretrained:
        other = cls(pretrained.files)
        config = other.architecture
        is_causal = "".join(config.architectures or []).endswith(CAUSAL_HEADS)
        is_quantized = getattr(config, "quantization_config", None)
        return (
            other if is_causal and config.model_type not in MODEL_TYPES and not is_quantized else pretrained
        )

    @cached_property
    def architecture(self) -> Any:
        architecture = self._load(transformers.AutoConfig)
        architecture._attn_implementation = "eager"  # A config.json can name a kernel to download.
        return architecture

    @property
    def causal(self) -> bool:
        return True

    @property
    def longest_input(self) -> int:
        return getattr(self.architecture, "max_position_embeddings", UNSTATED_CONTEXT)

    def language_model(self, random_weights: bool = False, seed: int = 0) -> Any:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            stock, missing = self._model(transformers.AutoModelForCausalLM, random_weights)
        if missing or _reads_ahead(stock.eval()):
            raise InputError(f"{self.files.name} is not a whole causal language model. Try gpt2 or smollm.")
        return _WholeModel(stock)


class _WholeModel(nn.Module):
    """Stands in for a `LanguageModel`. Its final vectors are the logits, as some families rescale those."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model, self.head = model, nn.Identity()

    def forward(self, batch: Batch, **unused: object) -> Tensor:
        inputs = batch.ids.split(batch.lengths)
        return torch.cat([self.model(ids[None], use_cache=False).logits[0] for ids in inputs])


@torch.no_grad()
def _reads_ahead(model: Any) -> bool:
    """transformers also saves masked models, such as ELECTRA, under its causal classes."""
    first, second = (model(torch.tensor([[2, following]])).logits[0, 0] for following in (3, 4))
    return not torch.allclose(first, second, atol=1e-5)
