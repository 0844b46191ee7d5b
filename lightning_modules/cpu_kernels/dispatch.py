"""Where these kernels take over from PyTorch's."""

import torch
from torch import Tensor


def runs_here(values: Tensor) -> bool:
    """On a CPU, and not within torch.compile, which cannot trace them."""
    return values.is_cpu and not torch.compiler.is_compiling()
