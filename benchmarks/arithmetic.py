"""How long a piece of work would take if it were nothing but matrix products at the device's best rate."""

from collections.abc import Iterable

import torch

from benchmarks.passes import seconds
from datamodules.batching.batch import Batch
from lightning_modules.cpu_kernels.linear import Linear, reusing_weights
from lightning_modules.hardware import choose_device, compute_dtype
from lightning_modules.pretrained import Pretrained


def peak_rate() -> float:
    """Operations a second in one large product, at the best of many tries."""
    device = choose_device()
    inputs, outputs = (8192, 8192) if device.type == "cuda" else (1024, 1024)
    layer = Linear(torch.nn.Linear(inputs, outputs, device=device, dtype=compute_dtype(device)))
    rows = torch.randn(8192, inputs).to(layer.weight)
    with torch.no_grad(), reusing_weights():
        return 2 * rows.numel() * outputs / min(seconds(lambda: layer(rows)) for _ in range(200))


def forward_operations(pretrained: Pretrained, batches: Iterable[Batch], cls_only: bool = False) -> float:
    """In the layers' products, without padding. A training step has three times as many."""
    model = pretrained.architecture
    width, inner = model.hidden_size, getattr(model, "intermediate_size", None) or model.hidden_dim

    def layer(queries: int, keys: int) -> int:
        return 4 * width * (width * (queries + keys) + inner * queries + queries * keys)

    return sum(
        (model.num_hidden_layers - 1) * layer(length, length) + layer(1 if cls_only else length, length)
        for batch in batches
        for length in batch.lengths
    )
