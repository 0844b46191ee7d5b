"""Lightning's trainer, set up for this machine or cluster."""

import os
from collections.abc import Sequence
from typing import Any

import lightning as L
from lightning.fabric.utilities.exceptions import MisconfigurationException
from lightning.pytorch.plugins.environments import LightningEnvironment, SLURMEnvironment

from callbacks.checkpoints import AtomicCheckpointIO
from configs.errors import InputError
from configs.schema.execution import TrainerConfig
from lightning_modules import hardware


def new_trainer(
    options: TrainerConfig, precision: str, steps: int = 0, callbacks: Sequence[L.Callback] = ()
) -> L.Trainer:
    try:
        trainer = L.Trainer(
            accelerator=hardware.choose_device(options.accelerator).type,
            strategy=options.strategy,
            devices=options.devices.strip("[]") + "," * options.devices.startswith("["),
            num_nodes=options.num_nodes,
            precision=precision,  # type: ignore[arg-type]
            deterministic=options.deterministic,
            max_steps=steps or -1,
            max_epochs=1,  # The loader yields all the steps, over however many passes through the data.
            val_check_interval=options.val_check_interval,
            check_val_every_n_epoch=None if options.val_check_interval else 1,
            limit_val_batches=1.0 if options.val_check_interval else 0,
            num_sanity_val_steps=0,
            inference_mode=False,  # Tensors that validation caches may be used again in training.
            use_distributed_sampler=False,
            callbacks=list(callbacks),
            plugins=[AtomicCheckpointIO(), *_slurm_environment()],
            # Under SLURM, Lightning would load any hpc_ckpt that it finds here, even to validate.
            default_root_dir=os.devnull,
            logger=False,
            enable_checkpointing=False,
            enable_progress_bar=options.enable_progress_bar,
            enable_model_summary=False,
        )
    except (ValueError, TypeError, RuntimeError, MisconfigurationException) as error:
        raise InputError(f"The trainer's devices or strategy cannot be used: {error}") from error
    _check_tasks(trainer)
    # Under DDP this would wait for the GPU in every step. `Checkpoints` agrees on signals less often.
    trainer.fit_loop.epoch_loop._broadcast_sigterm_tensor = lambda: None  # type: ignore[method-assign]
    return trainer


def _slurm_environment() -> list[Any]:
    """A job with one task starts a process for each device itself, as it does off a cluster."""
    if not SLURMEnvironment.detect():
        return []
    return [SLURMEnvironment(auto_requeue=False) if _slurm_tasks() > 1 else LightningEnvironment()]


def _check_tasks(trainer: L.Trainer) -> None:
    tasks, devices = _slurm_tasks(), trainer.num_devices * trainer.num_nodes
    if tasks and tasks != devices and (tasks > 1 or trainer.num_nodes > 1):
        raise InputError(
            f"SLURM gave this job {tasks} tasks, but trainer.devices and trainer.num_nodes ask for {devices} "
            "processes. Set --ntasks-per-node to trainer.devices, and --nodes to trainer.num_nodes."
        )


def _slurm_tasks() -> int:
    return int(os.environ["SLURM_NTASKS"]) if SLURMEnvironment.detect() else 0
