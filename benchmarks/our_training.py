"""`train.py`, waiting for its turn before each step: `python -m benchmarks.our_training [arguments]`."""

from benchmarks.turns import Runner
from experiments.cli import train
from lightning_modules.tasks.base import TaskModule

if __name__ == "__main__":
    TaskModule.on_train_batch_start = Runner()  # type: ignore[method-assign]
    train()
