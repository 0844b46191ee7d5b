"""Gaze for any English text, from its words alone."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from datamodules.files.storage import checksum
from lightning_modules.predictors.lexical.features import feature_chunks
from lightning_modules.predictors.lexical.network import Network

SHIPPED_WEIGHTS = Path(__file__).with_name("weights.safetensors")


class LexicalPredictor:
    """The shipped network, or one that `analyze.py fit_lexical` wrote to `path`."""

    def __init__(self, path: str | Path | None = None) -> None:
        self.path = Path(path or SHIPPED_WEIGHTS).expanduser()
        self.network = Network.load(self.path)
        self.checksum = checksum(self.path)

    def predict(self, texts: Sequence[Sequence[str]]) -> NDArray[np.float32]:
        """[all words, 5]: nfix, ffd, gpt, trt and fixprop in CMCL units, the texts end to end."""
        gaze = np.empty((sum(map(len, texts)), len(self.network.output_bias)), dtype=np.float32)
        done = 0
        for features in feature_chunks(texts):
            gaze[done : done + len(features)] = self.network(features)
            done += len(features)
        return gaze
