"""Putting the data, the module and the callbacks together in a Lightning trainer."""

import logging
import os
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import lightning as L
import numpy as np
import pandas as pd
import safetensors

from callbacks.checkpoints import AtomicCheckpointIO, Checkpoints
from callbacks.collapse import CollapseWarning
from callbacks.history import History
from callbacks.progress import Progress
from callbacks.scoring import LostValidation
from callbacks.snapshots import AttentionSnapshots, snapshot_steps
from configs.errors import InputError
from configs.schema.corpus import TimeUnit
from datamodules.batching.module import ReadingData
from datamodules.batching.sentences import Sentences
from datamodules.files.storage import atomic
from datamodules.files.tables import write_table
from experiments.gaze_sources import store_gaze
from experiments.memory import if_out_of_memory
from experiments.own_code import hook_class
from experiments.runs import outcome
from experiments.runs.datasets import prepare
from experiments.runs.folder import RunFolder
from experiments.runs.tracking import Tracker, track
from experiments.terminal.console import print_scores, quieten_libraries
from lightning_modules import hardware
from lightning_modules.model_files import ModelFiles, write_manifest
from lightning_modules.pretrained import Pretrained
from lightning_modules.tasks.gaze_prediction import GazeModule

log = logging.getLogger(__name__)

TRAINING_ADVICE = (
    "Split each batch with trainer.accumulate_grad_batches=4 or more, "
    "which keeps the result, or lower max_length. Repeat the command to resume."
)
SCORING_ADVICE = "Repeat the command once other programs have freed some. Only the scoring is left to do."


class Fitting:
    def __init__(self, folder: RunFolder) -> None:
        quieten_libraries()
        hardware.tune_cpu_memory()
        self.folder, self.plan, self.config = folder, folder.plan, folder.plan.config
        config = self.config
        self.device = hardware.choose_device(config.trainer.accelerator)
        self.precision = hardware.resolve_precision(config.trainer.precision, self.device)
        # A run that was stopped after saving its model has only its scoring left.
        self.trained = folder.model.exists()
        self.pretrained = Pretrained(ModelFiles.find(str(folder.model)) if self.trained else self.plan.model)
        hook = hook_class(config.mask._target_)
        self.datasets = prepare(self.plan, self.pretrained.input_format(config))
        model = replace(config.model, random_weights=config.model.random_weights and not self.trained)
        self.module = self.pretrained.module(replace(config, model=model), hook)
        self.module.compute_dtype = hardware.DTYPES[self.precision]
        if isinstance(self.module, GazeModule) and not self.module.has_trained_head:
            sentences = self.datasets.train or self.datasets.validation
            assert isinstance(sentences, Sentences)
            self.module.head.calibrate(sentences)
        self.history = History(config.trainer.log_every_n_steps)

    def run(self) -> dict[str, float]:
        trainer, data = self._trainer(), self._data()
        with ExitStack() as stack:
            tracker = Tracker()
            if trainer.is_global_zero:
                stack.enter_context(self.folder.claim(precision=self.precision, processes=trainer.world_size))
                self._introduce(trainer)
                tracker = stack.enter_context(track(self.plan))
                self.history.sink = tracker.log
                self._report_bias(tracker)
            if self.config.fit and not self.trained:
                with if_out_of_memory(TRAINING_ADVICE):
                    self._fit(trainer, data)
            trainer.limit_val_batches = 1.0
            with if_out_of_memory(SCORING_ADVICE):
                trainer.validate(self.module, data, verbose=False)
            if not trainer.is_global_zero:
                return self.module.evaluation.metrics
            self.folder.checkpoint.unlink(missing_ok=True)
            metrics = outcome.store(self.folder, self.module, self.datasets, tracker)
        print_scores(metrics, self.folder.path)
        return metrics

    def _fit(self, trainer: L.Trainer, data: ReadingData) -> None:
        checkpoint = self.folder.checkpoint if self.folder.checkpoint.exists() else None
        if checkpoint:
            log.info("Resuming from %s", checkpoint)
        if self.device.type == "cpu":
            hardware.ask_for_huge_pages(self.module.backbone)
        trainer.fit(self.module, data, ckpt_path=checkpoint)
        if trainer.is_global_zero:
            curves = pd.DataFrame.from_dict(self.history.rows, orient="index").sort_index()
            write_table(curves.rename_axis("step").reset_index(), self.folder.path / "history.csv")
            self._save_model(self.folder.model)
            losses = self.history.series("train/loss")
            log.info(
                "Training loss: %.3f at step 1, %.3f at the end.", losses[1], losses[trainer.global_step]
            )

    def _save_model(self, path: Path) -> None:
        with atomic(path) as scratch:
            try:
                self.pretrained.save(self.module, scratch)
            except safetensors.SafetensorError as error:  # Its way of reporting a full disk.
                raise OSError(str(error)) from error
            gaze = store_gaze(self.config.gaze, scratch)
            if isinstance(self.datasets.train, Sentences):
                gaze.unit = TimeUnit(self.datasets.train.unit)
            write_manifest(scratch, replace(self.config, gaze=gaze))

    def _introduce(self, trainer: L.Trainer) -> None:
        config, train, validation = self.config, self.datasets.train, self.datasets.validation
        if config.fit and config.batch_size < trainer.world_size:
            raise InputError(
                f"batch_size={config.batch_size} is global, and too small for {trainer.world_size} devices."
            )
        unit = "sentences" if isinstance(validation, Sentences) else "questions"
        work = f"{self.datasets.steps:,} steps on {len(train):,} {unit}, then " if train else ""
        where = f"{self.device.type} x {trainer.world_size}, {self.precision}"
        log.info("%s: %sscoring %s %s (%s)", self.plan.model.name, work, f"{len(validation):,}", unit, where)
        if not config.fit and not self.module.has_trained_head:
            log.warning("This model has no trained head for the task, so its scores are those of guessing.")
        splits = {"train": train, "validation": validation}
        if dropped := {name: split.dropped for name, split in splits.items() if split and split.dropped}:
            self.folder.write_json("dropped.json", dropped)

    def _report_bias(self, tracker: Tracker) -> None:
        validation = self.datasets.validation
        rows = np.concatenate([validation.rows(index) for index in validation.chosen[:16]])
        if size := self.module.mask.bias_size(validation.batch(rows)):
            tracker.log({name: float(value) for name, value in size.items()}, 0)
            log.info(
                "The %s bias, from %s gaze, spans %.3g logits in an input (standard deviation %.3g).",
                *(self.config.mask.name, self.config.gaze.name, size["bias/span"], size["bias/sd"]),
            )

    def _data(self) -> ReadingData:
        sharing = int(os.environ.get("GAZETUNE_JOBS_PER_GPU", 1))
        budgets = hardware.token_budgets(
            self.module.backbone, self.device, self.module.compute_dtype, sharing
        )
        return ReadingData(self.datasets.stages, self.datasets.validation, self.config, *budgets)

    def _trainer(self) -> L.Trainer:
        options = self.config.trainer
        try:
            return L.Trainer(
                accelerator=self.device.type,
                strategy=options.strategy,
                devices=options.devices.strip("[]") + "," * options.devices.startswith("["),
                num_nodes=options.num_nodes,
                precision=self.precision,  # type: ignore[arg-type]
                deterministic=options.deterministic,
                max_steps=self.datasets.steps or -1,
                max_epochs=1,  # The loader yields all the steps, over however many passes through the data.
                val_check_interval=options.val_check_interval,
                check_val_every_n_epoch=None if options.val_check_interval else 1,
                limit_val_batches=1.0 if options.val_check_interval else 0,
                num_sanity_val_steps=0,
                inference_mode=False,  # Tensors that validation caches may be used again in training.
                use_distributed_sampler=False,
                callbacks=self._callbacks(),
                plugins=[AtomicCheckpointIO()],
                default_root_dir=self.folder.path,
                logger=False,
                enable_checkpointing=False,
                enable_progress_bar=False,
                enable_model_summary=False,
            )
        except (ValueError, TypeError, L.fabric.utilities.exceptions.MisconfigurationException) as error:
            raise InputError(f"The trainer's devices or strategy cannot be used: {error}") from error

    def _callbacks(self) -> list[L.Callback]:
        config, datasets, history = self.config, self.datasets, self.history
        callbacks: list[L.Callback] = [history, LostValidation(history, config.trainer.val_check_interval)]
        if config.trainer.enable_progress_bar:
            callbacks.append(Progress(history))
        if (train := datasets.train) and train.input_format.inputs_compete:
            options = np.bincount(train.inputs.windows["question"])[train.chosen]
            callbacks.append(CollapseWarning(history, float(np.log(options).mean()), config.warmup))
        if datasets.probe is not None:
            snapshots = AttentionSnapshots(
                self.folder.path / "snapshots",
                datasets.probe,
                snapshot_steps(datasets.steps, config.snapshots.count),
                history,
                biased=config.snapshots.bias and config.mask.biases,
                save_model=self._save_model if config.snapshots.weights else None,
            )
            callbacks.append(snapshots)
        return [*callbacks, Checkpoints(self.folder.checkpoint, config.checkpoint_minutes, history.every)]
