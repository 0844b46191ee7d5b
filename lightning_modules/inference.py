"""Running a model over a data set outside training, and what to say when memory runs out."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain

from configs.errors import InputError
from datamodules.batching.dataset import Dataset
from datamodules.batching.loaders import EvaluationRounds, Worker
from lightning_modules import hardware
from lightning_modules.tasks.base import Outputs, TaskModule, require_numbers

MEMORY_ADVICE = "Close other programs that use it, or give fewer questions at a time."


def infer_all(module: TaskModule, dataset: Dataset) -> Outputs:
    """The outputs for every chosen question, from this process alone."""
    with if_out_of_memory():
        outputs = module.infer(chain.from_iterable(EvaluationRounds(dataset, lone_worker(module))))
    return require_numbers(outputs)


def lone_worker(module: TaskModule) -> Worker:
    _, tokens = hardware.token_budgets(module.backbone, module.device, module.compute_dtype)
    return Worker(tokens)


@contextmanager
def if_out_of_memory(advice: str = MEMORY_ADVICE) -> Iterator[None]:
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        if not hardware.is_out_of_memory(error):
            raise
        raise InputError(f"Out of memory. {advice}") from error
