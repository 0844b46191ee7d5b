"""How unexpected a word is to a causal language model (Pimentel & Meister 2024; Oh & Schuler 2024)."""

import torch
from torch import Tensor

from lightning_modules.signals.base import PredictionSignal
from lightning_modules.signals.model import SignalModel
from lightning_modules.signals.model_pass import ModelPass

SPACES = "Ġ", "▁", " "
"""How a vocabulary writes the space that a token begins with."""


class Surprisal(PredictionSignal):
    """-ln p(word | the text so far), in nats.

    Where tokens carry the space before them, the sum over a word's tokens pays for that space, and not for
    the word's own end. So the price of the boundary after the word is added, and of the one before taken off.
    """

    def __init__(self, model: SignalModel) -> None:
        super().__init__(model)
        tokenizer = model.pretrained.stock_tokenizer
        spaced = [id for piece, id in tokenizer.get_vocab().items() if piece.startswith(SPACES)]
        self.space_first = bool(spaced)
        self.spaced = torch.zeros(model.pretrained.architecture.vocab_size, dtype=torch.bool)
        self.spaced[spaced] = True
        self.spaced = self.spaced.to(model.device)
        # Which tokens end the word before them, and which begin a text or a line. The end of the text does
        # both, as in the published values.
        self.classes = torch.stack([self.spaced, ~self.spaced]).float()
        if tokenizer.eos_token_id is not None:
            self.classes[:, tokenizer.eos_token_id] = 1

    def __call__(self, model_pass: ModelPass) -> Tensor:
        token, boundary, no_space = model_pass.measured(self.measure).unbind(1)
        if not self.space_first:
            return token
        words = model_pass.words
        begins, ends = words != words.roll(1), words != words.roll(-1)
        before = torch.where(self.spaced[model_pass.batch.ids], boundary, no_space)
        return token - before.where(begins, 0) + boundary.roll(-1).where(ends, 0)

    def measure(self, log_p: Tensor, came: Tensor) -> Tensor:
        """[n, 3]: -ln p of the token that came, and of each of the two classes of token."""
        of_classes = (self.classes @ log_p.exp().T).T.log()
        return -torch.cat([log_p.gather(1, came[:, None]), of_classes], dim=1)
