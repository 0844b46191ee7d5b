"""Building a task module from a model's files, and saving one."""

import pickle
import pkgutil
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
from configs.schema.train import TrainConfig
from datamodules.batching.input_formats import InputFormat
from datamodules.batching.tokens import Tokenizer
from lightning_modules.backbone.model_types import ModelType, model_type_of
from lightning_modules.backbone.network import Backbone, LanguageModel
from lightning_modules.hooks import BiasHook, check_options, check_output
from lightning_modules.mask import Mask
from lightning_modules.model_files import TASK_WEIGHTS, ModelFiles, with_current_names
from lightning_modules.tasks.base import TaskModule
from lightning_modules.tasks.table import task_named

SPEED_UPS: list[str] = [
    "lightning_modules.cpu_kernels.install:install",
]
"""Functions that put faster equivalents into a new module and its backbone. Any may be left out."""


@dataclass
class Pretrained:
    """A model's parts, each loaded when first needed, so that bad input is found before the weights load."""

    files: ModelFiles

    @cached_property
    def architecture(self) -> Any:
        architecture = self._load(transformers.AutoConfig)
        # Left to itself, a config.json can name an attention kernel or a quantizer, whose code is downloaded.
        architecture._attn_implementation = "eager"
        model_type_of(architecture, self.files.name)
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
        stock = self.stock_tokenizer
        if not self.causal:
            return Tokenizer(stock.backend_tokenizer)
        start = stock.eos_token_id if stock.bos_token_id is None else stock.bos_token_id
        if start is None:
            raise InputError(
                f"{self.files.name} has no token to start an input. Set bos_token in tokenizer_config.json."
            )
        return Tokenizer(stock.backend_tokenizer, start)

    @property
    def model_type(self) -> ModelType:
        return model_type_of(self.architecture, self.files.name)

    @property
    def causal(self) -> bool:
        return self.model_type.causal

    @property
    def longest_input(self) -> int:
        return self.architecture.max_position_embeddings - self.model_type.first_position(self.architecture)

    def input_format(self, config: TrainConfig, task: str | None = None) -> InputFormat:
        if config.max_length > self.longest_input:
            raise InputError(
                f"max_length={config.max_length}: {self.files.name} takes {self.longest_input} at most."
            )
        return task_named(task or config.data.task).input_format(
            self.tokenizer, config.max_length, config.data.overlap, config.data.classes
        )

    def module(self, config: TrainConfig, hook_class: type[BiasHook] | None = None) -> TaskModule:
        """The head and hook keep their trained weights where the files hold some for this task and mask."""
        if hook_class is not None:
            check_options(hook_class, config.mask.options)
        with _seeded(config.seed):
            model, trained = self._model_and_head(config)
            backbone = Backbone(model)
            module = task_named(config.data.task)(
                backbone, Mask(config.mask, backbone.size, hook_class), config
            )
            if hook_class is not None and module.mask.hook is not None:
                check_output(module.mask.hook, backbone.size)
        module.has_trained_head = any(name.startswith("head.") for name in trained)
        own = module.state_dict()
        odd = [name for name in trained if name not in own or own[name].shape != trained[name].shape]
        if odd:
            raise InputError(
                f"{self.files.name} holds a trained {odd[0]} that does not fit. If the hook has changed, "
                "restore it, or train it anew under another mask.name."
            )
        module.load_state_dict(trained, strict=False)
        if config.model.dropout is not None:
            _set_dropout(module, config.model.dropout)
        _speed_up(module, backbone)
        return module

    def language_model(self, random_weights: bool = False, seed: int = 0) -> LanguageModel:
        """The backbone with its causal or masked head, in evaluation mode. `seed` is for `random_weights`."""
        auto = transformers.AutoModelForCausalLM if self.causal else transformers.AutoModelForMaskedLM
        with _seeded(seed):
            stock, missing = self._model(auto, random_weights)
        if missing:
            raise InputError(
                f"{self.files.name} was saved without its language-modelling head ({missing[0]} is missing), "
                "so it cannot predict words. Use the pre-trained model that it was made from."
            )
        model = LanguageModel(stock)
        _speed_up(model, model)
        return model.eval()

    def _model(self, auto: Any, random_weights: bool) -> tuple[Any, list[str]]:
        """A stock model, and the names of those weights of its head that the files lack."""
        if random_weights:
            return auto.from_config(self.architecture, dtype=torch.float32), []
        model, report = self._load(
            auto, config=self.architecture, dtype=torch.float32, use_kernels=False, output_loading_info=True
        )
        missing = sorted(report["missing_keys"])
        prefix = "" if model.base_model is model else f"{model.base_model_prefix}."
        lacking = [name for name in missing if name.startswith(prefix)]
        if lacking:
            raise InputError(f"{self.files.name} lacks {len(lacking)} of its weights, such as {lacking[0]}.")
        return model, missing

    def _model_and_head(self, config: TrainConfig) -> tuple[Any, dict[str, torch.Tensor]]:
        auto = getattr(transformers, self.model_type.auto_class)
        model, missing = self._model(auto, config.model.random_weights)
        if config.model.random_weights:
            return model.base_model, {}
        trained = {}
        stored = self.files.stored_config()
        if stored is not None:
            with self._reading():
                weights = with_current_names(
                    safetensors.torch.load_file(Path(self.files.name) / TASK_WEIGHTS)
                )
            same = {
                "head": (stored.data.task, stored.data.classes) == (config.data.task, config.data.classes),
                "mask": stored.mask.name == config.mask.name,
            }
            trained = {name: weight for name, weight in weights.items() if same.get(name.partition(".")[0])}
        elif config.data.task == "span" and hasattr(model, "qa_outputs") and not missing:
            trained = model.qa_outputs.state_dict(prefix="head.")
        return model.base_model, trained

    def save(self, module: TaskModule, folder: Path) -> None:
        """The backbone and tokenizer as transformers stores them, and the head and hook beside them."""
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


def _speed_up(module: torch.nn.Module, backbone: Backbone) -> None:
    for name in SPEED_UPS:
        pkgutil.resolve_name(name)(module, backbone)


def _set_dropout(module: torch.nn.Module, rate: float) -> None:
    part: Any
    for part in module.modules():
        if isinstance(part, torch.nn.Dropout):
            part.p = rate
        elif isinstance(
            getattr(part, "attention_dropout", None), int | float
        ):  # A bare number in some models.
            part.attention_dropout = rate


@contextmanager
def _seeded(seed: int) -> Iterator[None]:
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield


@contextmanager
def _quiet() -> Iterator[None]:
    """Transformers would warn of the pre-training head that is left out on purpose."""
    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()
    try:
        yield
    finally:
        transformers.logging.set_verbosity(verbosity)
