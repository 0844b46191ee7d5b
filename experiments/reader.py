"""A trained run or any supported model, ready to answer questions and to show its attention."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from configs.errors import InputError
from configs.schema.train import GazeConfig, MaskConfig, Missing, ModelConfig, Task, TrainConfig
from datamodules.corpora.eye_tracking import CMCL_MEASURES
from datamodules.corpora.passages import Passage
from datamodules.corpora.questions import Question, QuestionSet
from datamodules.corpora.snapshots import Probe
from datamodules.dataset import Dataset
from datamodules.loaders import EvaluationRounds, Share
from datamodules.preparation import Preparation
from datamodules.sentences import Sentences
from experiments.compose import model_name
from experiments.console import quieten_libraries
from experiments.gaze_sources import GazePredictor, gaze_source, stored_gaze
from experiments.own_hooks import hook_class
from lightning_modules import hardware
from lightning_modules.gaze import GazeModule
from lightning_modules.model_files import ModelFiles
from lightning_modules.models import Pretrained
from lightning_modules.probing import describe_probe, probed_rows, token_maps, word_attention
from lightning_modules.task import Outputs, TaskModule


@dataclass(frozen=True)
class Reader:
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
        layout = self.pretrained.layout(self.config)
        if odd := next(
            (q for q in found.questions if not (q.text or q.options) or not layout.accepts(q)), None
        ):
            needs = "needs options" if task == Task.choice else "takes a question without options"
            raise InputError(f"{name} {needs}, unlike question {odd.id}.")
        if not found.questions:
            return {}
        dataset = self._dataset(found, self.biased)
        return self.module.conclude(self._infer(dataset), dataset).predictions

    def attention(self, questions: Sequence[Question]) -> tuple[Probe, NDArray[np.float32]]:
        """The passages' words, and their CLS attention as [words, layers, heads] with the bias off."""
        dataset = self._dataset(QuestionSet(list(questions)), biased=False)
        probe = describe_probe(dataset, biased=False)
        return probe, word_attention(self.module, dataset, probe, self._share)

    def attention_maps(self, question: Question, biased: bool) -> tuple[list[str], NDArray[np.float32]]:
        """One input's tokens, and its attention as [layers, heads, queries, keys]."""
        biased = biased and self.biased
        dataset = self._dataset(QuestionSet([question]), biased)
        batch = dataset.batch(probed_rows(dataset))
        return dataset.layout.tokenizer.pieces(batch.ids.tolist()), token_maps(self.module, batch, biased)

    def gaze(self, texts: Sequence[Sequence[str]]) -> NDArray[np.float32]:
        """For a gaze predictor: [all words, 5], the CMCL measures of the texts' words."""
        assert isinstance(self.module, GazeModule)
        lexical = (
            GazePredictor(weights=self.config.gaze.weights).lexical if self.config.predictor.lexical else None
        )
        unknown = np.full((sum(map(len, texts)), len(CMCL_MEASURES)), np.nan, np.float32)
        passages = [Passage.from_words(str(index), words) for index, words in enumerate(texts)]
        layout = self.pretrained.layout(self.config)
        sentences = Sentences.build(passages, unknown, layout, lexical.predict if lexical else None)
        return self.module.word_values(self._infer(sentences), sentences)

    @property
    def _share(self) -> Share:
        return Share(
            hardware.token_budgets(self.module.encoder, self.module.device, self.module.compute_dtype)[1]
        )

    def _infer(self, dataset: Dataset) -> Outputs:
        return self.module.infer(chain.from_iterable(EvaluationRounds(dataset, self._share)))

    def _dataset(self, found: QuestionSet, biased: bool) -> Dataset:
        if biased and self.module.guidance.hook is None:
            raise InputError(
                f"{self.pretrained.files.name} was trained with a hook of someone's own, and a run folder "
                f"never runs code by itself. If you trust it, add hook={self.config.mask._target_}."
            )
        # A model that was trained for neither task takes questions in their own format.
        task = self.config.data.task
        if task == Task.gaze or not (self.module.has_trained_head or self.pretrained.files.stored_config()):
            task = Task.choice if any(question.options for question in found.questions) else Task.span
        gaze = gaze_source(self.config) if biased else None
        return Preparation(self.pretrained.layout(self.config, task), gaze).questions(found)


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
) -> Reader:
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
    if step is not None and not (source := Path(source, "snapshots", f"model-{step:06d}")).is_dir():
        raise InputError(f"There is no {source}. Weights are kept only with snapshots.weights=true.")
    pretrained = Pretrained(
        ModelFiles.find(str(source) if Path(source).is_dir() else model_name(str(source)))
    )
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
    built = replace(
        config, seed=seed, model=ModelConfig(random_weights=random_weights), gaze=GazeConfig(name="lexical")
    )
    if config.mask._target_ and hook is None:
        built.mask = MaskConfig()
    module = pretrained.module(built, hook_class(hook)).to(hardware.choose_device()).eval()
    module.compute_dtype = hardware.compute_dtype(module.device, precision)
    return Reader(pretrained, module, config)
