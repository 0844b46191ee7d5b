import io
import logging
import os
import signal
import subprocess
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, max_examples=50, deadline=None, database=None)
settings.load_profile("seeded")

ROOT = Path(__file__).parents[1]
FAMILY_MODELS = {
    "bert": "google-bert/bert-base-cased",
    "albert": "albert/albert-base-v2",
    "roberta": "FacebookAI/roberta-base",
    "distilbert": "distilbert/distilbert-base-cased-distilled-squad",
    "xlm-roberta": "FacebookAI/xlm-roberta-base",
    "modernbert": "answerdotai/ModernBERT-base",
    "gpt2": "openai-community/gpt2",
    "llama": "HuggingFaceTB/SmolLM2-135M",
    "gpt_neox": "EleutherAI/pythia-70m",
}
REAL_DATA = Path(os.environ.get("GAZETUNE_TEST_DATA", ROOT.parent / "shared" / "data"))


@pytest.fixture(scope="session")
def real_data():
    """The folder of public corpora, which the project does not ship."""
    if not REAL_DATA.is_dir():
        pytest.skip("set GAZETUNE_TEST_DATA to a folder with the public corpora")
    return REAL_DATA


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["GAZETUNE_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session", autouse=True)
def no_wandb_account():
    """A developer who is logged in must not find test runs in their account."""
    os.environ["WANDB_MODE"] = "offline"


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """The folder of a very small random model of a family, with that family's real tokenizer."""

    @cache
    def build(family="bert", layers=2):
        import torch
        import transformers

        name = FAMILY_MODELS[family]
        sizes = {"hidden_size": 32, "num_attention_heads": 4, "num_hidden_layers": layers}
        sizes |= {"hidden_dim" if family == "distilbert" else "intermediate_size": 64}
        sizes |= {"embedding_size": 16} if family == "albert" else {}
        sizes |= {"num_key_value_heads": 2, "head_dim": 8} if family == "llama" else {}
        if family == "modernbert":  # The last layer is a local one, and its window is shorter than any input.
            kinds = ["sliding_attention", "full_attention"] * layers
            sizes |= {"layer_types": kinds[:layers][::-1], "local_attention": 16}
        if family == "gpt2":
            sizes = {"n_embd": 32, "n_head": 4, "n_layer": layers, "n_inner": 64}
        # Weights this large make attention far from uniform, so that a wrong mask shows.
        config = transformers.AutoConfig.from_pretrained(name, initializer_range=0.2, **sizes)
        folder = tmp_path_factory.mktemp("models") / f"tiny-{family}"
        torch.manual_seed(0)
        auto = transformers.AutoModelForQuestionAnswering
        if family in ("gpt2", "llama", "gpt_neox"):
            auto = transformers.AutoModelForCausalLM
        elif family == "modernbert":
            auto = transformers.AutoModelForMaskedLM
        auto.from_config(config, dtype=torch.float32).save_pretrained(folder)
        transformers.AutoTokenizer.from_pretrained(name).save_pretrained(folder)
        return folder

    return build


@pytest.fixture(scope="module")
def tokenizers_loaded_once():
    """Loading a tokenizer takes far longer than a tiny model's signals."""
    from experiments import word_signals

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(word_signals, "find_model", cache(word_signals.find_model))
        yield


@pytest.fixture
def gpu_kernels(monkeypatch):
    """Make the modules that a test builds take the path that a GPU takes."""
    monkeypatch.setattr("lightning_modules.pretrained.SPEED_UPS", [])


@pytest.fixture(scope="session")
def build(tiny):
    """A module in eval mode and a data set of the given questions, for the given arguments of train.py."""
    from datamodules.batching.preparation import Preparation
    from datamodules.corpora.questions import QuestionSet
    from experiments.compose import compose
    from experiments.gaze_sources import gaze_source
    from lightning_modules.model_files import ModelFiles
    from lightning_modules.pretrained import Pretrained

    @cache
    def load(folder):
        return Pretrained(ModelFiles.find(str(folder)))

    def build(questions, *arguments, family="bert", layers=2):
        task = ["data=sample_choice"] if questions[0].options else []
        config, pretrained = compose([*task, *arguments]), load(tiny(family, layers))
        dataset = Preparation(pretrained.input_format(config), gaze_source(config)).questions(
            QuestionSet(questions)
        )
        return pretrained.module(config).eval(), dataset

    return build


@pytest.fixture(scope="session")
def sample():
    """Some questions of each format on passages of different lengths."""
    from datamodules.corpora.qa import locate

    questions = locate("sample", "validation").read().questions
    return {
        "span": [question for question in questions if not question.options][::5][:3],
        "choice": [question for question in questions if question.options][::2][:2],
    }


@pytest.fixture(scope="session")
def quick(tiny):
    """Arguments for a run of a second or two."""
    return [
        f"model.name={tiny()}",
        *["data.limit=13", "batch_size=4", "trainer.max_steps=6", "lr=1e-3", "trainer.precision=32-true"],
        *["trainer.accelerator=cpu", "snapshots.count=3", "logger=none"],
    ]


@pytest.fixture
def train(quick, tmp_path):
    """Runs in this process, and returns the run folder."""
    from experiments import training
    from experiments.compose import compose
    from experiments.runs.plan import Plan

    def train(*arguments):
        config = compose([*quick, f"runs_dir={tmp_path / 'runs'}", *arguments])
        training.train(config)
        return Plan.of(config).folder

    return train


@pytest.fixture
def start(tmp_path):
    """Starts `train.py` or `analyze.py` as a user would, from another folder, and ends it with the test."""
    processes = []

    def start(script, *arguments, env=(), **options):
        process = subprocess.Popen(
            [sys.executable, ROOT / script, *map(str, arguments)],
            cwd=tmp_path,
            env=os.environ | {"OMP_NUM_THREADS": "1"} | dict(env),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
            **options,
        )
        processes.append(process)
        return process

    yield start
    for process in processes:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.communicate()


@pytest.fixture
def command(start):
    """Runs a script to its end, checks its exit code and returns what it printed."""

    def command(*arguments, code=0, **options):
        process = start(*arguments, **options)
        output = process.communicate(timeout=900)[0]
        assert process.returncode == code, output
        assert "Traceback" not in output, output
        return output

    return command


@pytest.fixture(scope="session")
def weights():
    """All the trained weights of a run folder."""
    from safetensors.torch import load_file

    return lambda run: load_file(run / "model/model.safetensors") | load_file(run / "model/task.safetensors")


@pytest.fixture
def messages(caplog):
    """What the project logged, whether or not a command has set up its printing."""
    from experiments.terminal.console import PACKAGES

    loggers = [logging.getLogger(package) for package in PACKAGES]
    handler = logging.StreamHandler(stream := io.StringIO())
    for logger in loggers:
        caplog.set_level(logging.INFO, logger.name)
        logger.addHandler(handler)
    yield stream.getvalue
    for logger in loggers:
        logger.removeHandler(handler)
