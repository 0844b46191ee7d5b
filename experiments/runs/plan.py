"""What a run will read, and the identity that follows from it. Needs no torch, so a sweep can ask cheaply."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

from configs.schema.train import TrainConfig
from datamodules.corpora.eye_tracking import corpus_checksum
from datamodules.corpora.questions import QuestionSource
from datamodules.files.storage import digest
from datamodules.gaze.source import GazeSource
from datamodules.stored.settings import Settings, settings_of
from experiments.gaze_sources import gaze_source
from experiments.own_code import own_checksum
from experiments.runs.data_files import classes_in, gaze_corpora, question_files
from lightning_modules.model_files import ModelFiles

# These say where or how a run is carried out, not what it finds. Files count by their content.
NOT_SETTINGS = re.compile(
    r"run_dir|runs_dir|checkpoint_minutes|(logger|sweep|snapshots)\..*|model\.revision|predictor\.pretrain"
    r"|data\.(path|train|val|test)|gaze\.(path|checkpoint|weights|text)"
    r"|trainer\.(?!max_steps|max_epochs|precision|gradient_clip_val).*"
)
TRAINING_ONLY = re.compile(r"batch_size|lr|warmup|weight_decay|trainer\.(?!precision).*")
SHORT_NAMES = {
    "bert-base-cased": "bert",
    "albert-base-v2": "albert",
    "roberta-base": "roberta",
    "all-minilm-l6-v2": "minilm",
}


@dataclass(frozen=True)
class Plan:
    config: TrainConfig
    model: ModelFiles
    gaze: GazeSource
    sources: dict[str, QuestionSource]
    """The question files, by role."""
    corpora: dict[str, Path]
    """In their place, the eye-tracking files that a gaze predictor learns from."""

    @classmethod
    def of(cls, config: TrainConfig) -> Self:
        data = config.data
        sources = {} if data.predicts_gaze else question_files(config)
        corpora = gaze_corpora(config) if data.predicts_gaze else {}
        if data.label:
            config = replace(config, data=replace(data, classes=classes_in(sources, data)))
        gaze = gaze_source(config)
        return cls(config, ModelFiles.find(config.model.name, config.model.revision), gaze, sources, corpora)

    @cached_property
    def checksums(self) -> dict[str, str]:
        corpora = {role: corpus_checksum([path], self.config.gaze) for role, path in self.corpora.items()}
        return corpora | {role: source.checksum() for role, source in self.sources.items()}

    @cached_property
    def settings(self) -> Settings:
        """All that decides the result, by dotted key."""
        config = self.config
        settings = {key: value for key, value in settings_of(config).items() if self._decides(key)}
        data = {role: checksum for role, checksum in self.checksums.items() if role not in ("probe", "test")}
        settings |= {
            "model.name": self.model.name if self.model.revision else Path(config.model.name).resolve().name,
            "model.content": self.model.content[:16],
            "data.content": digest(data)[:16],
            "gaze.content": digest(self.gaze.content)[:16],
        }
        if config.mask._target_:
            settings["mask.content"] = own_checksum(config.mask._target_)[:16]
        return settings

    @cached_property
    def hash(self) -> str:
        """Snapshots leave the result as it is, but a run with other snapshots is not one to skip."""
        snapshots = {
            key.removeprefix("snapshots."): value
            for key, value in settings_of(self.config).items()
            if key.startswith("snapshots.")
        }
        snapshots["questions"] = self.checksums.get("probe")
        return digest(self.settings, snapshots if self.config.snapshots.count else None)[:8]

    @property
    def group_hash(self) -> str:
        """The same for runs that differ only in their seed and fold."""
        return digest(
            {key: value for key, value in self.settings.items() if key != "data.fold"} | {"seed": None}
        )[:6]

    @property
    def labels(self) -> list[str]:
        """The data, the model and the mask, in short."""
        mask = self.config.mask
        model = self.settings["model.name"].rpartition("/")[2].lower()
        model = SHORT_NAMES.get(model, model) + "_random" * self.config.model.random_weights
        names = self.config.data.name, model, mask.name + f"_{mask.control}" * (mask.control != "none")
        return [re.sub(r"[^\w.-]+", "_", name) for name in names]

    @property
    def folder(self) -> Path:
        fold = [f"fold{self.config.data.fold}"] if self.config.data.folds else []
        name = "-".join([*self.labels, *fold, f"seed{self.config.seed}", self.hash])
        return Path(self.config.run_dir or Path(self.config.runs_dir, name)).expanduser()

    def _decides(self, key: str) -> bool:
        config = self.config
        unused = (
            (key.startswith("mask.") and key != "mask.name" and not config.mask.uses_gaze)
            or (key.startswith("predictor.") and not config.data.predicts_gaze)
            or (key == "trainer.max_epochs" and config.trainer.max_steps is not None)
            or (TRAINING_ONLY.fullmatch(key) and not config.fit)
        )
        return not unused and not NOT_SETTINGS.fullmatch(key)
