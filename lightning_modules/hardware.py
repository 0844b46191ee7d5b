"""What a device can do: its number format, and how many tokens it should take at once."""

import ctypes
import platform

import numpy as np
import torch

from configs.errors import InputError
from lightning_modules.backbone.model_types import ModelType
from lightning_modules.backbone.network import Backbone

CPU_TOKENS = 4096
"""More at once would only take more memory."""
GPU_EVALUATION_TOKENS = 32768
BYTES_PER_WEIGHT = 24
"""The weight, its gradient, AdamW's two moments, half-precision copies and DDP's bucket."""
BYTES_PER_UNIT = {2: 64, 4: 96}
"""What the backward pass needs per token, layer and hidden unit, by the size of a number."""

DTYPES = {"32-true": torch.float32, "bf16-mixed": torch.bfloat16, "16-mixed": torch.float16}


def choose_device(accelerator: str = "auto") -> torch.device:
    if accelerator not in ("auto", "cpu", "cuda", "gpu"):
        raise InputError(f"Unknown trainer.accelerator '{accelerator}'. Choose from: auto, cpu, cuda.")
    if accelerator in ("cuda", "gpu") and not torch.cuda.is_available():
        raise InputError(f"trainer.accelerator={accelerator}, but this PyTorch sees no CUDA device.")
    return torch.device("cuda" if accelerator != "cpu" and torch.cuda.is_available() else "cpu")


def resolve_precision(precision: str, device: torch.device, model_type: ModelType | None = None) -> str:
    """`auto` is bf16 where the model bears it and the hardware has it: emulated, it is slower than fp32."""
    if precision != "auto":
        return precision
    if model_type is not None and model_type.needs_fp32:
        return "32-true"
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16", False)
    return "bf16-mixed" if native else "32-true"


def compute_dtype(
    device: torch.device, precision: str = "auto", model_type: ModelType | None = None
) -> torch.dtype:
    return DTYPES[resolve_precision(precision, device, model_type)]


def token_budgets(
    backbone: Backbone, device: torch.device, dtype: torch.dtype, jobs: int = 1
) -> tuple[int, int]:
    """How many tokens to take at once in training and in evaluation, with `jobs` runs sharing the device."""
    if device.type != "cuda":
        return CPU_TOKENS, CPU_TOKENS
    memory = torch.cuda.get_device_properties(0).total_memory / jobs
    free = 0.8 * memory - _bytes_for_weights(backbone)
    per_token = backbone.size[0] * backbone.hidden_size * BYTES_PER_UNIT[dtype.itemsize]
    tokens = max(512, int(free / per_token))
    return tokens, min(4 * tokens, GPU_EVALUATION_TOKENS)


def is_out_of_memory(error: BaseException) -> bool:
    return isinstance(error, MemoryError | torch.OutOfMemoryError) or "can't allocate memory" in str(error)


def tune_cpu_memory() -> None:
    """Make a process reuse its memory from step to step."""
    # By default glibc returns each large tensor to the system, only to fault it in again in the next step.
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_max = -1, -4
        libc = ctypes.CDLL(None)
        libc.mallopt(trim_threshold, -1)
        libc.mallopt(mmap_max, 0)


def ask_for_huge_pages(backbone: Backbone) -> None:
    """For the memory that training on a CPU is about to take."""
    # NumPy asks Linux for them, and after `tune_cpu_memory` they stay in the heap once the array is gone.
    np.empty(_bytes_for_weights(backbone), np.uint8)


def _bytes_for_weights(backbone: Backbone) -> int:
    return BYTES_PER_WEIGHT * sum(weight.numel() for weight in backbone.parameters())
