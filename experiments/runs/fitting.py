"""Putting the data, the module and the callbacks together in a Lightning trainer."""

import logging
import os
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import lightning as L
import numpy as np
import pandas as pd
import torch

from callbacks.checkpoints import Checkpoints
from callbacks.collapse import CollapseWarning
from callbacks.history import History
from callbacks.progress import Progress
from callbacks.scoring import LostValidation
from callbacks.snapshots import AttentionSnapshots, snapshot_steps
from configs.errors import InputError
from datamodules.batching.module import ReadingData
from datamodules.files.storage import write_json
from datamodules.files.tables import write_table
from experiments.own_code import hook_class
from experiments.runs import outcome
from experiments.runs.datasets import prepare
from experiments.runs.folder import RunFolder
from experiments.runs.model_folder import save_model
from experiments.runs.tracking import Tracker, track
from experiments.runs.trainer import new_trainer
from experiments.terminal.console import quieten_libraries
from lightning_modules import hardware
from lightning_modules.inference import if_out_of_memory
from lightning_modules.model_files import ModelFiles
from lightning_modules.pretrained import Pretrained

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
        # A run that was stopped after saving its model has only its scoring left.
        self.trained = folder.model.exists()
        files = ModelFiles.find(str(folder.model)) if self.trained else self.plan.model
        files.check_weights()
        self.pretrained = Pretrained(files)
        self.precision = hardware.resolve_precision(folder.precision, self.device, self.pretrained.model_type)
        own_device = new_trainer(config.trainer, self.precision).strategy.root_device
        if own_device.type == "cuda":  # A gaze predictor runs before Lightning has placed this process.
            torch.cuda.set_device(own_device)
        hook = hook_class(config.mask._target_)
        self.datasets = prepare(self.plan, self.pretrained.input_format(config))
        model = replace(config.model, random_weights=config.model.random_weights and not self.trained)
        self.module = self.pretrained.module(replace(config, model=model), hook)
        self.module.compute_dtype = hardware.DTYPES[self.precision]
        if not self.module.has_trained_head:
            self.module.prepare_new_head(self.datasets.train or self.datasets.validation)
        self.history = History(config.trainer.log_every_n_steps)
        self.checkpoints = Checkpoints(folder.checkpoint, config.checkpoint_minutes, self.history.every)

    def run(self) -> dict[str, float]:
        trainer = new_trainer(self.config.trainer, self.precision, self.datasets.steps, self._callbacks())
        data = self._data()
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
            return outcome.store(self.folder.path, self.module, self.datasets, tracker)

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
        self.checkpoints.stop_if_asked(trainer)

    def _save_model(self, path: Path) -> None:
        config = self.module.config_to_store(self.config, self.datasets.train)
        save_model(path, self.pretrained, self.module, config, self.datasets.clues)

    def _introduce(self, trainer: L.Trainer) -> None:
        config, train, validation = self.config, self.datasets.train, self.datasets.validation
        if config.fit and config.batch_size < trainer.world_size:
            raise InputError(
                f"batch_size={config.batch_size} is global, and too small for {trainer.world_size} devices."
            )
        unit = validation.input_format.unit
        work = f"{self.datasets.steps:,} steps on {len(train):,} {unit}, then " if train else ""
        where = f"{self.device.type} x {trainer.world_size}, {self.precision}"
        log.info("%s: %sscoring %s %s (%s)", self.plan.model.name, work, f"{len(validation):,}", unit, where)
        if not config.fit and not self.module.has_trained_head:
            log.warning("This model has no trained head for the task, so its scores are those of guessing.")
        splits = {"train": train, "validation": validation}
        dropped = {name: split.dropped for name, split in splits.items() if split and split.dropped}
        if dropped:
            write_json(self.folder.path / "dropped.json", dropped)

    def _report_bias(self, tracker: Tracker) -> None:
        dataset = self.datasets.validation
        if dataset.gaze is None:  # It is scored without gaze.
            dataset = self.datasets.train or dataset
        rows = np.concatenate([dataset.rows(index) for index in dataset.chosen[:16]])
        size = self.module.mask.bias_size(dataset.batch(rows))
        if size:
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

    def _callbacks(self) -> list[L.Callback]:
        config, datasets, history = self.config, self.datasets, self.history
        callbacks: list[L.Callback] = [history, LostValidation(history, config.trainer.val_check_interval)]
        if config.trainer.enable_progress_bar:
            callbacks.append(Progress(history))
        train = datasets.train
        if train and train.input_format.inputs_compete:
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
        return [*callbacks, self.checkpoints]
