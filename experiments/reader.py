"""A trained run or any supported model, ready to answer questions and to show its attention."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from configs.errors import InputError
from configs.schema.execution import TrainerConfig
from configs.schema.train import GazeConfig, MaskConfig, Missing, ModelConfig, Task, TrainConfig
from datamodules.batching.dataset import Dataset
from datamodules.batching.input_formats import InputFormat
from datamodules.batching.loaders import EvaluationRounds, Worker
from datamodules.batching.preparation import Preparation
from datamodules.batching.sentences import Sentences
from datamodules.corpora.eye_tracking import CMCL_MEASURES
from datamodules.corpora.passages import Passage
from datamodules.corpora.questions import Question, QuestionSet
from datamodules.corpora.snapshots import Probe
from datamodules.stored.runs import RECORD, read_record
from experiments.compose import model_name
from experiments.gaze_sources import gaze_source, lexical_baseline, stored_gaze
from experiments.memory import if_out_of_memory
from experiments.own_code import hook_checksum, hook_class
from experiments.terminal.console import quieten_libraries
from lightning_modules import hardware
from lightning_modules.model_files import ModelFiles
from lightning_modules.pretrained import Pretrained
from lightning_modules.signals.probing import describe_probe, probed_rows, token_maps, word_attention
from lightning_modules.tasks.base import Outputs, TaskModule, require_numbers
from lightning_modules.tasks.gaze_prediction import GazeModule

log = logging.getLogger(__name__)

MEMORY_ADVICE = "Close other programs that use it, or give fewer questions at a time."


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
        """By question id, the answer's text or the option's letter, under the bias that it learnt with."""
        found = questions if isinstance(questions, QuestionSet) else QuestionSet(list(questions))
        name, task = self.pretrained.files.name, self.config.data.task
        if not self.module.has_trained_head or task == Task.gaze:
            raise InputError(
                f"{name} has not been trained to answer questions. Name a run folder or a QA model."
            )
        _check_questions(found.questions, self.pretrained.input_format(self.config), name)
        if not found.questions:
            return {}
        dataset = self._dataset(found, self.biased)
        return self.module.conclude(self._infer(dataset), dataset).predictions

    def attention(self, questions: Sequence[Question]) -> tuple[Probe, NDArray[np.float32]]:
        """The passages' words, and their CLS attention as [words, layers, heads] with the bias off."""
        dataset = self._dataset(QuestionSet(list(questions)), biased=False)
        probe = describe_probe(dataset, biased=False)
        with if_out_of_memory(MEMORY_ADVICE):
            return probe, word_attention(self.module, dataset, probe, self._worker)

    def attention_maps(self, question: Question, biased: bool) -> tuple[list[str], NDArray[np.float32]]:
        """One input's tokens, and its attention as [layers, heads, queries, keys]."""
        biased = biased and self.biased
        dataset = self._dataset(QuestionSet([question]), biased)
        batch = dataset.batch(probed_rows(dataset))
        return dataset.input_format.tokenizer.pieces(batch.ids.tolist()), token_maps(
            self.module, batch, biased
        )

    def gaze(self, texts: Sequence[Sequence[str]]) -> NDArray[np.float32]:
        """For a gaze predictor: [all words, 5], the CMCL measures of the texts' words."""
        assert isinstance(self.module, GazeModule)
        unknown = np.full((sum(map(len, texts)), len(CMCL_MEASURES)), np.nan, np.float32)
        passages = [Passage.from_words(str(index), words) for index, words in enumerate(texts)]
        input_format = self.pretrained.input_format(self.config)
        sentences = Sentences.build(passages, unknown, input_format, lexical_baseline(self.config))
        return self.module.word_values(self._infer(sentences), sentences)

    @property
    def _worker(self) -> Worker:
        return Worker(
            hardware.token_budgets(self.module.backbone, self.module.device, self.module.compute_dtype)[1]
        )

    def _infer(self, dataset: Dataset) -> Outputs:
        with if_out_of_memory(MEMORY_ADVICE):
            outputs = self.module.infer(chain.from_iterable(EvaluationRounds(dataset, self._worker)))
        return require_numbers(outputs)

    def _dataset(self, found: QuestionSet, biased: bool) -> Dataset:
        if biased and self.module.mask.hook is None:
            raise InputError(
                f"{self.pretrained.files.name} was trained with a hook of someone's own, and a run folder "
                f"never runs code by itself. If you trust it, add hook={self.config.mask._target_}."
            )
        # A model that was trained for neither task takes questions in their own format.
        task = self.config.data.task
        if task == Task.gaze or not (self.module.has_trained_head or self.pretrained.files.stored_config()):
            task = Task.choice if any(question.options for question in found.questions) else Task.span
        gaze = gaze_source(self.config) if biased else None
        return Preparation(self.pretrained.input_format(self.config, task), gaze).questions(found, "input")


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
    """
    quieten_libraries()
    folder = Path(source).expanduser()
    if step is not None:
        source = _snapshot_model(folder, step)
    pretrained = Pretrained(ModelFiles.find(str(source) if folder.is_dir() else model_name(str(source))))
    if (config := pretrained.files.stored_config()) is None:
        config = TrainConfig(max_length=min(pretrained.longest_input, 512))
    else:
        config.gaze = stored_gaze(config.gaze, Path(pretrained.files.name))
        if config.gaze.missing == Missing.drop:  # A question that is asked must not go unanswered.
            config.gaze.missing = Missing.error
    if gaze is not None:
        config.gaze = replace(gaze, weights=gaze.weights or config.gaze.weights)
    config.max_length = max_length or config.max_length
    if hook is not None and hook != config.mask._target_:
        raise InputError(f"{source} was not trained with the hook {hook}.")
    if hook is not None and (folder / RECORD).exists():
        trained_with = read_record(folder / RECORD)["settings"].get("mask.content", "")
        if not hook_checksum(hook).startswith(trained_with):
            log.warning(
                "The file of %s has changed since %s was trained, so its bias may differ.", hook, source
            )
    built = replace(
        config, seed=seed, model=ModelConfig(random_weights=random_weights), gaze=GazeConfig(name="lexical")
    )
    if config.mask._target_ and hook is None:
        built.mask = MaskConfig()
    module = pretrained.module(built, hook_class(hook)).to(hardware.choose_device()).eval()
    module.compute_dtype = hardware.compute_dtype(module.device, TrainerConfig(precision=precision).precision)
    return LoadedModel(pretrained, module, config)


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
        if input_format.inputs_compete and len(question.options) < 2:
            raise InputError(
                f"{name} needs options, two or more as in options=[red,green], which '{question.id}' lacks."
            )
        if not input_format.inputs_compete and (question.options or not question.text):
            raise InputError(f"{name} takes a question without options, unlike '{question.id}'.")
