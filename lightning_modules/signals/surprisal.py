"""How unexpected each word is to a causal language model."""

import math
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from transformers import AutoModelForCausalLM, AutoTokenizer

from configs.errors import InputError
from datamodules.batching.tokens import align
from datamodules.corpora.passages import Passage
from lightning_modules.hardware import choose_device

LONGEST_WINDOW = 1024  # tokens: the logits take a row as long as the vocabulary for each


class Surprisal:
    """A word's surprisal is the sum over its tokens of -log2 p(token | the passage so far)."""

    def __init__(self, model: Any, tokenizer: Any) -> None:
        self.model, self.tokenizer = model.eval(), tokenizer
        self.window = min(getattr(model.config, "max_position_embeddings", LONGEST_WINDOW), LONGEST_WINDOW)
        self.start = tokenizer.eos_token_id if tokenizer.bos_token_id is None else tokenizer.bos_token_id
        if self.start is None or self._reads_ahead():
            raise InputError(
                f"{model.config.name_or_path} is not a causal language model with a start token. "
                "Try surprisal=distilbert/distilgpt2."
            )

    @classmethod
    def load(cls, name: str) -> Self:
        """From a hub id or a folder."""
        try:
            model = AutoModelForCausalLM.from_pretrained(name, trust_remote_code=False)
            tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        except (OSError, ValueError) as error:
            raise InputError(
                f"surprisal={name}: {str(error).splitlines()[0]} Name a causal language model or its folder."
            ) from error
        return cls(model.to(choose_device()), tokenizer)

    def __call__(self, passages: Sequence[Passage]) -> list[NDArray[np.float64]]:
        """[words] in bits for each passage. A text that occurs twice is read once."""
        distinct = {(passage.text, passage.fixed_spans): passage for passage in passages}
        bits = {key: self._words(passage) for key, passage in distinct.items()}
        return [bits[passage.text, passage.fixed_spans] for passage in passages]

    def _words(self, passage: Passage) -> NDArray[np.float64]:
        encoding = self.tokenizer(
            passage.text,
            add_special_tokens=False,
            split_special_tokens=True,
            return_offsets_mapping=True,
            verbose=False,
        )
        ids = encoding["input_ids"]
        offsets = np.array(encoding["offset_mapping"], dtype=np.int64).reshape(-1, 2)
        words, _ = align(offsets, np.array([len(ids)]), [passage])
        return np.bincount(words, self._tokens(ids), minlength=len(passage.spans)).astype(np.float64)

    def _tokens(self, ids: list[int]) -> list[float]:
        """Past the first window, each token has at least half a window of context."""
        sequence, bits = torch.tensor([self.start, *ids]), list[float]()
        while len(bits) < len(ids):
            begin = 0 if not bits else len(bits) - self.window // 2
            window = sequence[begin : begin + self.window + 1].to(self.model.device)
            nats = torch.nn.functional.cross_entropy(self._logits(window[:-1]), window[1:], reduction="none")
            bits += (nats[len(bits) - begin :] / math.log(2)).tolist()
        return bits

    @torch.inference_mode()
    def _logits(self, ids: Tensor) -> Tensor:
        return self.model(ids[None].to(self.model.device)).logits[0].float()

    def _reads_ahead(self) -> bool:
        """transformers also loads masked models, such as RoBERTa, under its causal classes."""
        first, second = (self._logits(torch.tensor([self.start, following]))[0] for following in (1, 2))
        return not torch.allclose(first, second)
