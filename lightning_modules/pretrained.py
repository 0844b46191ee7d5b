"""Building a task module from a model's files, and saving one."""

import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
import transformers

from configs.errors import InputError
from configs.schema.train import Task, TrainConfig
from datamodules.batching.input_formats import InputFormat
from datamodules.batching.tokens import Tokenizer
from lightning_modules.backbone.families import family_of
from lightning_modules.backbone.network import Backbone
from lightning_modules.hooks import BiasHook, check_options, check_output
from lightning_modules.mask import Mask
from lightning_modules.model_files import TASK_WEIGHTS, ModelFiles, with_current_names
from lightning_modules.tasks.base import TaskModule
from lightning_modules.tasks.choice import ChoiceModule
from lightning_modules.tasks.gaze_prediction import GazeModule
from lightning_modules.tasks.span import SpanModule

MODULES: dict[Task, type[TaskModule]] = {
    Task.span: SpanModule,
    Task.choice: ChoiceModule,
    Task.gaze: GazeModule,
}


@dataclass
class Pretrained:
    """A model's parts, each loaded when first needed, so that bad input is found before the weights load."""

    files: ModelFiles

    @cached_property
    def architecture(self) -> Any:
        architecture = self._load(transformers.AutoConfig)
        # Left to itself, a config.json can name an attention kernel or a quantizer, whose code is downloaded.
        architecture._attn_implementation = "eager"
        family_of(architecture, self.files.name)
        if getattr(architecture, "quantization_config", None):
            raise InputError(f"{self.files.name} is quantized. Use the model that it was made from.")
        return architecture

    @cached_property
    def stock_tokenizer(self) -> Any:
        tokenizer = self._load(transformers.AutoTokenizer, config=self.architecture)
        if not tokenizer.is_fast or len(tokenizer) <= len(tokenizer.all_special_ids):
            raise InputError(
                f"{self.files.name} has no tokenizer that gives offsets. Add its tokenizer.json."
            )
        return tokenizer

    @cached_property
    def tokenizer(self) -> Tokenizer:
        return Tokenizer(self.stock_tokenizer.backend_tokenizer)

    @property
    def longest_input(self) -> int:
        first = family_of(self.architecture, self.files.name).first_position(self.architecture)
        return self.architecture.max_position_embeddings - first

    def input_format(self, config: TrainConfig, task: Task | None = None) -> InputFormat:
        if config.max_length > self.longest_input:
            raise InputError(
                f"max_length={config.max_length}: {self.files.name} takes {self.longest_input} at most."
            )
        return MODULES[task or config.data.task].input_format(
            self.tokenizer, config.max_length, config.data.overlap
        )

    def module(self, config: TrainConfig, hook_class: type[BiasHook] | None = None) -> TaskModule:
        """The head and hook keep their trained weights where the files hold some for this task and mask."""
        if hook_class is not None:
            check_options(hook_class, config.mask.options)
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(config.seed)
            model, trained = self._encoder_and_head(config)
            backbone = Backbone(model)
            module = MODULES[config.data.task](backbone, Mask(config.mask, backbone.size, hook_class), config)
            if hook_class is not None and module.mask.hook is not None:
                check_output(module.mask.hook, backbone.size)
        module.has_trained_head = any(name.startswith("head.") for name in trained)
        own = module.state_dict()
        if odd := [name for name in trained if name not in own or own[name].shape != trained[name].shape]:
            raise InputError(
                f"{self.files.name} holds a trained {odd[0]} that does not fit. If the hook has changed, "
                "restore it, or train it anew under another mask.name."
            )
        module.load_state_dict(trained, strict=False)
        if config.model.dropout is not None:
            for part in module.modules():
                if isinstance(part, torch.nn.Dropout):
                    part.p = config.model.dropout
        return module

    def _encoder_and_head(self, config: TrainConfig) -> tuple[Any, dict[str, torch.Tensor]]:
        # This class has no pooler, which no task here uses, and it brings the span head of a QA model.
        auto = transformers.AutoModelForQuestionAnswering
        if config.model.random_weights:
            return auto.from_config(self.architecture, dtype=torch.float32).base_model, {}
        model, report = self._load(
            auto, config=self.architecture, dtype=torch.float32, use_kernels=False, output_loading_info=True
        )
        if lacking := sorted(name for name in report["missing_keys"] if not name.startswith("qa_outputs.")):
            raise InputError(
                f"{self.files.name} lacks {len(lacking)} of its encoder's weights, such as {lacking[0]}."
            )
        trained = {}
        if (stored := self.files.stored_config()) is not None:
            with self._reading():
                weights = with_current_names(
                    safetensors.torch.load_file(Path(self.files.name) / TASK_WEIGHTS)
                )
            same = {
                "head": stored.data.task == config.data.task,
                "mask": stored.mask.name == config.mask.name,
            }
            trained = {name: weight for name, weight in weights.items() if same.get(name.partition(".")[0])}
        elif config.data.task == Task.span and not report["missing_keys"]:
            trained = model.qa_outputs.state_dict(prefix="head.")
        return model.base_model, trained

    def save(self, module: TaskModule, folder: Path) -> None:
        """The encoder and tokenizer as transformers stores them, and the head and hook beside them."""
        with _quiet():
            module.backbone.model.save_pretrained(folder)
        self.stock_tokenizer.save_pretrained(folder)
        own = {
            name: weight for name, weight in module.state_dict().items() if not name.startswith("backbone.")
        }
        safetensors.torch.save_file(own, folder / TASK_WEIGHTS)

    def _load(self, auto: Any, **options: Any) -> Any:
        with self._reading(), _quiet():
            return auto.from_pretrained(
                self.files.name, revision=self.files.revision, trust_remote_code=False, **options
            )

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except pickle.UnpicklingError as error:
            raise InputError(
                f"The weights of {self.files.name} are damaged or hold code, which is never run. "
                "Use a copy with model.safetensors."
            ) from error
        except Exception as error:  # A damaged file can raise any type, and tokenizers raise the bare one.
            reason = str(error).strip().partition("\n")[0] or type(error).__name__
            raise InputError(f"Could not load the model {self.files.name}: {reason}") from error


@contextmanager
def _quiet() -> Iterator[None]:
    """Transformers would warn of the pre-training head that is left out on purpose."""
    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()
    try:
        yield
    finally:
        transformers.logging.set_verbosity(verbosity)
