"""The forward pass and the loss through torch.compile, which also compiles their backward pass."""

from collections.abc import Callable

import torch

from datamodules.batching.batch import Batch
from lightning_modules.backbone import private
from lightning_modules.steps.graphed import Losses


def compiled(
    losses: Callable[[Batch], Losses], backend: str | Callable = "inductor"
) -> Callable[[Batch], Losses]:
    """A batch's sizes are left open, so the runs of a sweep find the same code in PyTorch's cache."""
    whole = torch.compile(losses, fullgraph=True, backend=backend)

    def run(batch: Batch) -> Losses:
        for tensor in batch.tensors():
            private.mark_size_as_changing(tensor, 0)
        for grid in batch.gaze, batch.words, batch.present:
            private.mark_size_as_changing(grid, 1)
        return whole(batch)

    return run
