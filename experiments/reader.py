"""A trained run or any supported model, ready to answer questions and to show its attention."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from configs.errors import InputError
from configs.schema.execution import TrainerConfig
from configs.schema.train import Control, GazeConfig, MaskConfig, Missing, ModelConfig, TrainConfig
from datamodules.batching.dataset import Dataset
from datamodules.batching.input_formats import InputFormat
from datamodules.batching.preparation import Preparation
from datamodules.corpora.questions import Question, QuestionSet
from datamodules.corpora.snapshots import Probe
from datamodules.stored.runs import RECORD, read_record
from experiments.compose import model_name
from experiments.gaze_sources import gaze_source
from experiments.own_code import hook_class, own_checksum
from experiments.terminal.console import quieten_libraries
from lightning_modules import hardware
from lightning_modules.inference import if_out_of_memory, infer_all, lone_worker
from lightning_modules.model_files import ModelFiles
from lightning_modules.pretrained import Pretrained
from lightning_modules.signals.probing import describe_probe, probed_rows, token_maps, word_attention
from lightning_modules.tasks.base import TaskModule
from lightning_modules.tasks.evaluation import Evaluation

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class LoadedModel:
    pretrained: Pretrained
    module: TaskModule
    config: TrainConfig

    @property
    def biased(self) -> bool:
        """Whether it was trained with a gaze bias."""
        return self.config.mask.biases

    def answer(self, questions: Sequence[Question] | QuestionSet) -> dict[str, str]:
        """Answer questions under the bias that the model learnt with.

        Args:
            questions: Questions in the model's format. They need no gold answers.

        Returns:
            By question id: the answer's text, the option's letter or the text's class.
        """
        table = self.answer_table(questions)
        return dict(zip(table["id"], table["answer"], strict=True))

    def answer_table(self, questions: Sequence[Question] | QuestionSet) -> pd.DataFrame:
        """As `answer`, in rows of `id`, `question`, `answer`, and the answer's `probability` from 0 to 1."""
        found = questions if isinstance(questions, QuestionSet) else QuestionSet(list(questions))
        name = self.pretrained.files.name
        if not self.module.has_trained_head or self.config.data.predicts_gaze:
            raise InputError(
                f"{name} has not been trained to answer questions. Name a run folder or a QA model."
            )
        if self.config.mask.control == Control.oracle:
            raise InputError(f"{name} is a positive control, whose bias is made from the right answer.")
        _check_questions(found.questions, self.pretrained.input_format(self.config), name)
        if not found.questions:
            return pd.DataFrame(columns=["id", "question", "answer", "probability"])
        evaluation = self.evaluate(self.dataset(found, self.biased))
        return pd.DataFrame(
            {
                "id": list(evaluation.predictions),
                "question": [question.text or question.passage.text for question in found.questions],
                "answer": list(evaluation.predictions.values()),
                "probability": evaluation.probabilities,
            }
        )

    def evaluate(self, dataset: Dataset) -> Evaluation:
        return self.module.conclude(infer_all(self.module, dataset), dataset)

    def attention(self, questions: Sequence[Question]) -> tuple[Probe, NDArray[np.float32]]:
        """The passages' words, and their CLS attention as [words, layers, heads] with the bias off."""
        dataset = self.dataset(QuestionSet(list(questions)), biased=False)
        probe = describe_probe(dataset, biased=False)
        with if_out_of_memory():
            return probe, word_attention(self.module, dataset, probe, lone_worker(self.module))

    def attention_maps(self, question: Question, biased: bool) -> tuple[list[str], NDArray[np.float32]]:
        """One input's tokens, and its attention as [layers, heads, queries, keys]."""
        biased = biased and self.biased
        dataset = self.dataset(QuestionSet([question]), biased)
        batch = dataset.batch(probed_rows(dataset))
        return dataset.input_format.tokenizer.pieces(batch.ids.tolist()), token_maps(
            self.module, batch, biased
        )

    def preparation(self) -> Preparation:
        """Prepares questions as the model's run did for scoring."""
        if self.biased and self.module.mask.hook is None:
            raise InputError(
                f"{self.pretrained.files.name} was trained with a hook of someone's own, and a run folder "
                f"never runs code by itself. If you trust it, add hook={self.config.mask._target_}."
            )
        gaze = replace(gaze_source(self.config), scoring=True, clues=self.pretrained.files.clues())
        return Preparation(self.pretrained.input_format(self.config), gaze)

    def dataset(self, found: QuestionSet, biased: bool) -> Dataset:
        """All the questions as the model's inputs; if `biased`, with their gaze."""
        if biased:
            preparation = self.preparation()
            gaze = preparation.gaze
            if gaze and gaze.config.missing == Missing.drop:  # A question that is asked must be answered.
                gaze = replace(gaze, config=replace(gaze.config, missing=Missing.error))
            return replace(preparation, gaze=gaze).questions(found, "input")
        task = self.config.data.task
        is_trained = self.module.has_trained_head or self.pretrained.files.stored_config()
        if self.config.data.predicts_gaze or not is_trained:  # It takes questions in their own format.
            task = "choice" if any(question.options for question in found.questions) else "span"
        return Preparation(self.pretrained.input_format(self.config, task)).questions(found, "input")


def find_model(source: str | Path, step: int | None = None) -> Pretrained:
    """The files of a run, of one of its snapshot steps or of any other model, with no weights loaded yet."""
    quieten_libraries()
    folder = Path(source).expanduser()
    if step is not None:
        source = _snapshot_model(folder, step)
    return Pretrained(ModelFiles.find(str(source) if folder.is_dir() else model_name(str(source))))


def load_reader(
    source: str | Path,
    *,
    step: int | None = None,
    gaze: GazeConfig | None = None,
    hook: str | None = None,
    random_weights: bool = False,
    seed: int = 0,
    max_length: int | None = None,
    precision: str = "auto",
    accelerator: str = "auto",
) -> LoadedModel:
    """Restore a run whole (encoder, head, hook and gaze source), or load any other supported model.

    Args:
        source: A run folder, a model folder, a hub id or a short name such as `bert`.
        step: A snapshot step of a run with `snapshots.weights=true`, in place of its final weights.
        gaze: Another gaze source than the run's own.
        hook: The class of a run's own hook. It is imported only when named here.
        random_weights: Keep the architecture and the input format, and draw the weights anew from `seed`.
        max_length: Tokens in one input. By default the run's, or all that the model takes.
        precision: As `trainer.precision`.
        accelerator: As `trainer.accelerator`.

    Returns:
        The model. `answer(questions)` gives the answers by question id, and `attention(questions)` the words
        with their CLS attention as [words, layers, heads].
    """
    pretrained = find_model(source, step)
    pretrained.files.check_weights()
    config = pretrained.files.stored_config() or TrainConfig(max_length=min(pretrained.longest_input, 512))
    if gaze is not None:
        config.gaze = replace(gaze, weights=gaze.weights or config.gaze.weights)
    config.max_length = max_length or config.max_length
    if hook is not None:
        _check_hook(hook, config, Path(source).expanduser())
    built = replace(
        config, seed=seed, model=ModelConfig(random_weights=random_weights), gaze=GazeConfig(name="lexical")
    )
    if config.mask._target_ and hook is None:
        built.mask = MaskConfig()
    module = pretrained.module(built, hook_class(hook)).to(hardware.choose_device(accelerator)).eval()
    module.compute_dtype = hardware.compute_dtype(
        module.device, TrainerConfig(precision=precision).precision, pretrained.model_type
    )
    return LoadedModel(pretrained, module, config)


def _check_hook(hook: str, config: TrainConfig, run: Path) -> None:
    if hook != config.mask._target_:
        raise InputError(f"{run} was not trained with the hook {hook}.")
    if (run / RECORD).exists():
        trained_with = read_record(run / RECORD)["settings"].get("mask.content", "")
        if not own_checksum(hook).startswith(trained_with):
            log.warning("The file of %s has changed since %s was trained, so its bias may differ.", hook, run)


def _snapshot_model(run: Path, step: int) -> Path:
    kept = {
        int(path.name.partition("-")[2]): path for path in sorted(run.glob("snapshots/model-[0-9]*[0-9]"))
    }
    if step not in kept:
        steps = ", ".join(map(str, kept))
        remedy = f"Choose from: {steps}." if kept else "Only a run with snapshots.weights=true keeps them."
        raise InputError(f"{run} has no weights for step {step}. {remedy}")
    return kept[step]


def _check_questions(questions: Sequence[Question], input_format: InputFormat, name: str) -> None:
    """Questions made in Python or on the command line have passed through no file reader."""
    uses = Counter(question.id for question in questions)
    for question in questions:
        if uses[question.id] > 1:
            raise InputError(f"The question id {question.id} is used twice. Give each question its own.")
        try:
            input_format.check(question)
        except InputError as error:
            raise InputError(f"{name} {error}") from None
