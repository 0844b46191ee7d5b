"""Where the time goes, by kind of work: a CPU's operators, or a GPU's kernels."""

import re
from collections import Counter

import torch
from torch.profiler import ProfilerActivity, profile

KINDS = {
    "attention": r"bmm|softmax|flash|fmha|BlockAttention",
    "linear layers": r"convolution|::mm|addmm|gemm|nvjet|cutlass|splitKreduce",
    "optimizer": r"adam|::dot|multi_tensor",
    "GELU": r"gelu",
    "copies": r"copy|index_select|mkldnn|to_dense|::cat|Memcpy",
}
"""Parts of their names. The first kind that matches counts."""


def new_profiler() -> profile:
    return profile(activities=[ProfilerActivity.CUDA if torch.cuda.is_available() else ProfilerActivity.CPU])


def describe(profiler: profile) -> str:
    """Each kind's share of the time, for a profiler that has stopped."""
    spent = Counter(dict.fromkeys([*KINDS, "the rest"], 0))
    for event in profiler.key_averages():
        kinds = (kind for kind, pattern in KINDS.items() if re.search(pattern, event.key, re.IGNORECASE))
        own = event.self_device_time_total if torch.cuda.is_available() else event.self_cpu_time_total
        spent[next(kinds, "the rest")] += own
    return ", ".join(f"{kind} {own / spent.total():.0%}" for kind, own in spent.items() if own)
