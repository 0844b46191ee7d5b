"""A whole training step as a CUDA graph: one launch, where a GPU would otherwise wait for a thousand."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import torch
from torch import Tensor

from datamodules.batching.batch import Batch
from datamodules.batching.fixed_shapes import FixedShapes

Losses = dict[str, Tensor]


class Recording(NamedTuple):
    graph: torch.cuda.CUDAGraph
    batch: Batch
    """The tensors that the graph reads."""
    losses: Losses
    """Those that it writes."""


class GraphedStep:
    """Records `step` once for each token budget, and then replays it.

    `step` runs forward and backward on a batch, updates the weights with `optimizer`, which is a fused one,
    and drops the gradients. A replay runs none of its Python.
    """

    def __init__(
        self, step: Callable[[Batch], Losses], optimizer: Any, shapes: FixedShapes, like: Batch
    ) -> None:
        self.optimizer, self.shapes = optimizer, shapes
        device = optimizer.param_groups[0]["params"][0].device
        self.rates = [torch.zeros((), device=device) for _ in optimizer.param_groups]
        # With the largest first, the others fit into the memory that it took.
        blanks = [shapes.blank(like, budget).to(device) for budget in reversed(shapes.budgets)]
        self.recordings: dict[int, Recording] = {}
        stream, memory = torch.cuda.Stream(device), torch.cuda.graph_pool_handle()
        stream.wait_stream(torch.cuda.current_stream(device))
        with rates_as_tensors(optimizer, self.rates):
            with torch.cuda.stream(stream), without_updates(optimizer, device):
                for blank in blanks:  # What happens only once, such as compiling, must not be recorded.
                    step(blank)
            for blank in blanks:
                graph = torch.cuda.CUDAGraph()
                with torch.cuda.graph(graph, memory, stream, capture_error_mode="thread_local"):
                    self.recordings[len(blank.ids)] = Recording(graph, blank, step(blank))

    def __call__(self, batch: Batch) -> Losses:
        """Take one step on a batch that is on the host."""
        filled = self.shapes.fill(batch)
        recording = self.recordings[len(filled.ids)]
        for target, source in zip(recording.batch.tensors(), filled.tensors(), strict=True):
            target.copy_(source.pin_memory(), non_blocking=True)
        for rate, group in zip(self.rates, self.optimizer.param_groups, strict=True):
            rate.fill_(group["lr"])
        recording.graph.replay()
        return {name: loss.clone() for name, loss in recording.losses.items()}


@contextmanager
def rates_as_tensors(optimizer: Any, rates: list[Tensor]) -> Iterator[None]:
    """A graph would keep a float forever. Afterwards the schedule and checkpoints find their floats again."""
    groups = optimizer.param_groups
    before = [{"lr": group["lr"], "capturable": group["capturable"]} for group in groups]
    for group, rate in zip(groups, rates, strict=True):
        group.update(lr=rate, capturable=True)
    try:
        yield
    finally:
        for group, settings in zip(groups, before, strict=True):
            group.update(settings)


@contextmanager
def without_updates(optimizer: Any, device: torch.device) -> Iterator[None]:
    """A fused optimizer that is told of an overflow makes its state, and changes nothing."""
    optimizer.found_inf = torch.ones((), device=device)
    try:
        yield
    finally:
        del optimizer.found_inf
