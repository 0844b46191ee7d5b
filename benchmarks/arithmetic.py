"""How long a piece of work would take if it were nothing but matrix products at the device's best rate."""

from collections.abc import Iterable
from functools import cache

import torch
import transformers

from benchmarks.passes import seconds
from datamodules.batching.batch import Batch
from lightning_modules.cpu_kernels.linear import Linear, reusing_weights
from lightning_modules.hardware import choose_device, compute_dtype
from lightning_modules.pretrained import Pretrained


@cache
def peak_rate() -> float:
    """Operations a second in one large product, at the best of many tries."""
    device = choose_device()
    inputs, outputs = (8192, 8192) if device.type == "cuda" else (1024, 1024)
    layer = Linear(torch.nn.Linear(inputs, outputs, device=device, dtype=compute_dtype(device)))
    rows = torch.randn(8192, inputs).to(layer.weight)
    with torch.no_grad(), reusing_weights():
        return 2 * rows.numel() * outputs / min(seconds(lambda: layer(rows)) for _ in range(30))


def forward_operations(pretrained: Pretrained, batches: Iterable[Batch], readout_only: bool = False) -> float:
    """In the layers' products, without padding or shared tokens. A training step has three times as many."""
    with torch.device("meta"):
        layers = pretrained.model_type.layers(transformers.AutoModel.from_config(pretrained.architecture))
    weights = sum(weight.numel() for weight in layers[0].parameters() if weight.ndim == 2)
    model = pretrained.architecture
    width = model.hidden_size
    key_width = (
        width * getattr(model, "num_key_value_heads", model.num_attention_heads) // model.num_attention_heads
    )

    total = 0
    for batch in batches:
        borrowed = batch.sharing.borrowed if batch.sharing else [0] * len(batch.lengths)
        for length, skipped in zip(batch.lengths, borrowed, strict=True):
            own = length - skipped
            pairs = own * (length + skipped) // 2 if pretrained.causal else length**2
            layer = 2 * weights * own + 4 * width * pairs
            last = 4 * width * key_width * own + 2 * weights if readout_only else layer
            total += (len(layers) - 1) * layer + last
    return total
